"""What a reader without hf-monkey does with pushed models. Run by test_readers.py; prints its findings as JSON."""

import json
import os
import re
import sys
from pathlib import Path

sys.modules["hf_monkey"] = None
if os.environ["PYTHONPATH"]:  # an older transformers, which cannot import this dependency of the newest
    sys.modules["kernels"] = None

import torch  # noqa: E402
import transformers  # noqa: E402
from huggingface_hub import hf_hub_download  # noqa: E402
from transformers import AutoModelForSequenceClassification, AutoTokenizer, set_seed  # noqa: E402


def generator(repo, prompts):
    card, printed = Path(hf_hub_download(repo, "README.md")).read_text("utf-8"), []
    names = {"print": printed.append}
    set_seed(0)
    for _, snippet in re.findall(r"^(`+)python\n(.*?)^\1$", card, re.DOTALL | re.MULTILINE):
        exec(snippet, names)
    generate = names["generate"]
    greedy = generate(prompts, do_sample=False, max_new_tokens=20, batch_size=len(prompts))
    generate.model.save_pretrained(f"again/{repo}")
    return {"printed": printed, "greedy": [answer["generated_text"] for (answer,) in greedy]}


def discriminator(repo, texts, dtype):
    where = {"subfolder": "discriminator", "trust_remote_code": True}
    model = AutoModelForSequenceClassification.from_pretrained(repo, dtype=dtype, **where)
    inputs = AutoTokenizer.from_pretrained(repo, **where)(texts, padding=True, return_tensors="pt")
    return model(**inputs).logits.float().softmax(-1)[:, 1].tolist()


asked = json.loads(sys.argv[1])
found = {repo: generator(repo, asked["prompts"]) for repo in asked["generators"]}
found["verdicts"] = [discriminator("me/lines", asked["texts"], dtype) for dtype in (torch.float32, torch.bfloat16)]
print(json.dumps(found | {"version": transformers.__version__}))
