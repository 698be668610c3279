import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_monkey.corpus import MAX_CHARACTERS, MAX_LENGTH, UNITS, clean, load_corpus
from hf_monkey.errors import MonkeyError

TRICKY = st.sampled_from("ae \t\n\r\x0b\x1c\x1f\x85\xa0\u2000\u2028\u3000\u0301\u0323\u212b\u1100\u1161\ufeff")


def plain_split(cell, unit):
    if unit == "word":
        return cell.split()
    if unit == "line":
        return cell.splitlines()
    if unit == "passage":
        return re.split(r"\n\n+", "\n".join(line.rstrip() for line in cell.splitlines()))
    lines = "\n".join(line.strip() for line in cell.splitlines())
    return [paragraph.replace("\n", " ") for paragraph in re.split(r"\n\n+", lines)]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.text(TRICKY | st.characters(codec="utf-8"), max_size=12), max_size=6), st.sampled_from(UNITS))
def test_agrees_with_plain_python(cells, unit):
    cells = [*cells, "x"]
    pieces = (clean(piece) for cell in cells for piece in plain_split(cell, unit))
    assert load_corpus(cells, unit=unit).texts == list(dict.fromkeys(filter(None, pieces)))


def test_clean_is_nfc_not_nfkc():
    assert clean(" e\u0301ﬁ² \n") == "éﬁ²"


def test_repeats_are_found_across_batches():
    cells = [str(number * 7919 % 70_001) for number in range(150_000)]
    assert load_corpus(cells).texts == list(dict.fromkeys(cells))


def test_the_summary_counts_every_change():
    corpus = load_corpus(["é", "e\u0301", " a", "", "  ", "b\nA", "a"])
    assert corpus.summary.splitlines()[0] == (
        "4 examples, 4 distinct characters; 2 repeats and 2 blanks left out; "
        "1 text split into lines; 1 trimmed; 1 normalised to NFC"
    )
    assert "1 paragraph joined" in load_corpus(["a\nb"], unit="paragraph").summary


def test_the_dataset_is_one_column_in_memory():
    dataset = load_corpus(["b", "a", "b"]).dataset
    assert dataset.to_dict() == {"text": ["b", "a"]}
    assert dataset.features["text"].dtype == "string"
    assert dataset.cache_files == []


def test_the_limit_on_length():
    assert load_corpus(["é" * MAX_LENGTH + " "]).texts == ["é" * MAX_LENGTH]
    prose = ["ab " * MAX_LENGTH]
    with pytest.raises(MonkeyError, match=r"29,999 characters.*10,000.*unit='word'"):
        load_corpus(prose)
    assert load_corpus(prose, unit="word").texts == ["ab"]


def test_the_limit_on_distinct_characters():
    characters = [chr(0xF0000 + number) for number in range(MAX_CHARACTERS)]
    assert load_corpus(characters).texts == characters
    with pytest.raises(MonkeyError, match="65,536 distinct characters"):
        load_corpus(characters, ["a"])
