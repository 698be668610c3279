import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from hf_monkey.corpus import clean
from hf_monkey.errors import MonkeyError
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.specs import BOS, EOS

MARKUP = ["<s>", "a</s>b", "<pad> <unk>", "it 's , so .", "[bold]$x$ <script>", "😀 é\t=1+1"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text(max_size=12).map(clean) | st.sampled_from(MARKUP), min_size=1, max_size=5))
def test_the_tokenizer_and_the_bulk_coder_agree_and_lose_nothing(texts):
    alphabet = Alphabet().extended(texts)
    tokenizer, encoded = alphabet.tokenizer(), alphabet.encode(texts)
    ids = tokenizer(texts).input_ids
    assert [row[0] for row in ids] == [BOS] * len(texts)
    assert encoded.ids.tolist() == [token for row in ids for token in [*row[1:], EOS]]
    assert tokenizer.batch_decode(ids, skip_special_tokens=True) == texts
    assert alphabet.decode(encoded.padded(np.arange(len(texts)))) == texts


def test_markup_stays_text_in_a_saved_tokenizer_and_prompts_are_normalised(tmp_path):
    Alphabet().extended(MARKUP).tokenizer().save_pretrained(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    assert [len(tokenizer(text).input_ids) - 1 for text in MARKUP] == list(map(len, MARKUP))
    assert tokenizer("e\u0301").input_ids == tokenizer("é").input_ids


@pytest.mark.parametrize("char", ["c", "Ж", "\U0010ffff", "\0", "\n"])
def test_a_character_that_is_lacking_is_named(char):
    with pytest.raises(MonkeyError, match=f"U\\+{ord(char):04X}"):
        Alphabet("abz").encode(["ab", f"a{char}"])
