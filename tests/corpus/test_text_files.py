import gzip
import os
import unicodedata

import pytest

from hf_monkey.corpus import load_corpus
from hf_monkey.errors import MonkeyError

FRENCH = ["Hélène", "François", "Chloé", "Jérôme", "Noël", "Anaïs", "Benoît", "Thérèse", "André", "Geneviève"]
RUSSIAN = ["Анна", "Борис", "Владимир", "Галина", "Дмитрий", "Елена", "Жанна", "Наталья", "Сергей", "Татьяна"]
JAPANESE = ["さとう", "すずき", "たかはし", "田中", "伊藤", "わたなべ", "山本", "なかむら", "小林", "かとう"]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8", FRENCH),
        ("utf-8-sig", FRENCH),
        ("utf-16", FRENCH),
        ("cp1252", FRENCH),
        ("cp1251", RUSSIAN),
        ("shift_jis", JAPANESE),
    ],
)
def test_encodings_are_detected(write, encoding, names):
    assert load_corpus(write("a.txt", "\n".join(names).encode(encoding))).texts == names


def test_an_accent_far_into_the_file_is_decoded(write):
    assert load_corpus(write("a.txt", "plain\n" * 50_000 + "Zoë\n")).texts == ["plain", "Zoë"]


def test_encoding_overrides_detection(write):
    corpus = load_corpus(write("a.txt", "é"), encoding="cp1252")
    assert corpus.texts == ["Ã©"]
    assert "encoding cp1252" in corpus.summary
    assert load_corpus(write("b.txt", "\ufeffé"), encoding="utf-8").texts == ["é"]


@pytest.mark.parametrize(
    "content",
    [
        "Zoë\r\nAnn\r\n",
        "Zoë\rAnn\r",
        "Zoë\nAnn",
        "\n\nZoë\n \nAnn\n\n",
        " Zoë \t\nAnn\u00a0\n",
        "Zoë\u2028Ann",
        unicodedata.normalize("NFD", "Zoë\nAnn\n"),
    ],
)
def test_line_ends_spaces_and_accents_do_not_matter(write, content):
    assert load_corpus(write("a.txt", content), encoding="utf-8").texts == ["Zoë", "Ann"]


def test_markup_and_magic_numbers_stay_text(write):
    texts = ["BZh91AY", "<s>", "</s>", "[bold]", "$x$", "<script>", "---", "=1+1", '"a, b"', "NA", "ﬁ²"]
    assert load_corpus(write("a.txt", "\n".join(texts))).texts == texts


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("line", ["To be,", "or not", "to be."]),
        ("word", ["To", "be,", "or", "not", "to", "be."]),
        ("paragraph", ["To be, or not", "to be."]),
    ],
)
def test_units(write, unit, expected):
    assert load_corpus(write("a.txt", "To be, \r\n  or not\r\n \r\n\r\nto be.\r\n"), unit=unit).texts == expected


@pytest.mark.parametrize("name", ["b[1].txt", "mes prénoms/a b.txt", "~a.txt", "names", "A.TXT"])
def test_file_names_are_taken_literally(write, name):
    write("b1.txt", "wrong")
    assert load_corpus(write(name, "right")).texts == ["right"]


def test_an_edit_is_seen_even_with_the_same_size_and_time(write, tmp_path):
    first = load_corpus(write("a.txt", "old"))
    stat = (tmp_path / "a.txt").stat()
    os.utime(write("a.txt", "new"), ns=(stat.st_atime_ns, stat.st_mtime_ns))
    second = load_corpus("a.txt")
    assert (first.texts, second.texts) == (["old"], ["new"])


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.txt", "Ann\nBo"), ("a.csv", "name\nAnn\nBo"), ("a.json", '["Ann","Bo"]'), ("a.jsonl", '"Ann"\n"Bo"')],
)
def test_gzip(write, name, content):
    corpus = load_corpus(write(f"{name}.gz", gzip.compress(content.encode())))
    assert (corpus.texts, corpus.name) == (["Ann", "Bo"], "a")


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.txt", "", {}, "a.txt: it is empty"),
        ("a.txt", " \n\n", {}, "a.txt: it is empty"),
        ("a.txt", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), {}, "binary"),
        ("a.txt", b"a\0b", {"encoding": "latin-1"}, "binary"),
        ("a.txt", "a", {"encoding": "utf-9"}, "Unknown encoding"),
        ("a.txt", b"Zo\xeb\n", {"encoding": "utf-8"}, "not valid utf-8"),
        ("a.txt", "a", {"unit": "page"}, "line, word, paragraph"),
        ("a.txt.gz", gzip.compress(b"Ann\n" * 99)[:-9], {}, "damaged gzip"),
        ("a.parquet", "Ann", {}, "not valid Parquet"),
        ("a.xlsx", "Ann", {}, "not a valid workbook"),
        ("a.json", '["a",\n"b",]', {}, "not valid JSON at line 2"),
        ("a.jsonl", '"a"\n"b"\n{"c"\n"d"', {}, "not valid JSON at line 4"),
        ("a.json", '{"a": "b"}', {}, "holds no list"),
        ("a.json", "[]", {}, "empty"),
        ("a.json", '["a\\ud800"]', {}, "lone surrogate"),
        pytest.param("a.json", "[" * 9999, {}, "nested too deeply", id="deep"),
        ("a.csv", "id,name\n", {}, "empty"),
        ("a.csv", "name,city\n,Rome\n,Oslo\n", {}, "empty"),
        ("a.csv", 'id,name\n1,"Ann\n2,Bo\n', {}, "not closed"),
        ("a.csv", 'id,name\n1,"Ann\n2,"Bo"\n', {}, "Line 3 .* closing quotation mark"),
        ("a.csv", "id,name\n1,Ann\n2,Smith, John\n3,Bo\n", {}, "more cells than the rest: 'John'"),
        ("a.csv", "id,name\n1,Ann\n", {"column": "nom"}, "no column 'nom'"),
        ("a.csv", "id,name\n1,Ann\n", {"column": 0}, "no column 0"),
    ],
)
def test_mistakes_are_named_in_two_lines(write, capfd, name, content, options, message):
    with pytest.raises(MonkeyError, match=message) as caught:
        load_corpus(write(name, content), **options)
    assert len(str(caught.value).splitlines()) <= 2
    assert capfd.readouterr() == ("", "")
