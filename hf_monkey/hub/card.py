"""The model card, made from a run's record."""

import re
from pathlib import Path

import jinja2
import yaml

from hf_monkey.console import visible
from hf_monkey.hub.layout import Record
from hf_monkey.models.modeling_recurrent import MonkeyGenerator

# Stands in the card's snippet until a push knows the repository's name.
PLACEHOLDER = "FOLDER_OR_REPO_ID"
FIGURES = {
    "held_out_loss": "Held-out loss (nats per character)",
    "entropy": "Entropy of samples (nats per character)",
    "chrf": "Mean chrF of samples against the corpus",
    "reward": "Mean reward of samples",
    "distinct": "Share of distinct samples",
}
METHODS = {
    "mle": "maximum likelihood",
    "reinforce": "REINFORCE",
    "seqgan": "SeqGAN",
    "markov": "counting, with Kneser-Ney smoothing",
}

# The wheel holds the template beside this file; a checkout holds it in model_cards/.
_HERE = Path(__file__).parent
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader([_HERE, _HERE.parents[1] / "model_cards"]),
    trim_blocks=True,
    keep_trailing_newline=True,
)


def render_card(record: Record, model: MonkeyGenerator) -> str:
    metadata: dict[str, object] = {
        "library_name": "transformers",
        "pipeline_tag": "text-generation",
        "tags": ["hf-monkey", "character-level", *filter(None, [record.method])],
    }
    samples = visible("\n".join(record.samples))
    return _TEMPLATES.get_template("generator.md.jinja").render(
        metadata=yaml.safe_dump(metadata, sort_keys=False).strip(),
        record=record,
        markov=model.config.model_type == "monkey_markov",
        config=model.config,
        weights=sum(weights.numel() for weights in model.parameters()),
        method=METHODS.get(record.method or ""),
        figures={label: record.figures[key] for key, label in FIGURES.items() if key in record.figures},
        settings=yaml.safe_dump(record.settings, sort_keys=False, default_flow_style=None).strip(),
        samples=samples,
        fence="`" * max([3, *(len(run) + 1 for run in re.findall("`+", samples))]),
        placeholder=PLACEHOLDER,
    )
