"""Files give the examples that their owners mean, or a stop that names the option which settles it."""

import gzip
import io
import tempfile
import tracemalloc

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_monkey.corpus import decoding, load_corpus
from hf_monkey.errors import MonkeyError

FOUR = ["Alda", "Brin", "Cora", "Dunn"]
KANA = ["アキラ", "ミドリ", "ハルカ", "ソラ", "カエデ"]
BOOK = (
    "The Project Gutenberg eBook of Elves\r\nLicence\r\n*** START OF THE PROJECT GUTENBERG EBOOK\r\nELVES ***\r\n"
    "Alda\r\nBrin\r\nCora\r\nDunn\r\n*** END OF THE PROJECT GUTENBERG EBOOK ELVES ***\r\nMore licence\r\n"
)


@pytest.mark.parametrize(
    ("name", "content", "counted"),
    [
        ("a.txt", "\ufeffAlda\nBrin\n\ufeffCora\nDunn\n", "1 byte-order mark"),
        ("a.txt", "\ufeffAlda\nBrin\ufeffCora\nDunn", "1 byte-order mark"),
        ("a.csv", "\ufeffname,n\nAlda,1\nBrin,2\n\ufeffname,n\nCora,3\nDunn,4\n", "1 repeated header"),
        ("a.csv", "name\nAlda\nBrin\nname\nCora\nDunn\n", "1 repeated header"),
        ("a.csv", "name,n\nAlda,1\nBrin,2\nCora,3\nDunn,4\n\nTotal,10\n", "1 row of sums"),
        ("a.csv", "name;kg\nAlda;1,5\nBrin;2\nCora;3\nDunn;1.000,0\nTOTAL:;1.006,5\n", "1 row of sums"),
        ("a.csv", "name,n\nAlda,1\nBrin,2\nSubtotal,3\nCora,3\nDunn,4\nTotal (4),10\n", "2 rows of sums"),
        ("a.txt", "Elves\n- Alda\n- Brin\n\nWood elves\n- Cora\n- Dunn", "2 headings"),
        ("a.md", "---\ntitle: Elves\n---\nAlda\nBrin\nCora\nDunn", "3 headings"),
        ("a.txt", str(FOUR), "JSON"),
        ("a.csv", "name,who\n101,Alda\n102,Brin\n103,Cora\n104,Dunn", "column 'who'"),
        ("a.csv", "elf\nAlda\nBrin\nCora\nDunn", "column 'elf'"),
        ("alda_list.csv", "Alda\nBrin\nCora\nDunn", "first row ('Alda') is kept"),
        ("a.dic", "4\nAlda/SM\nBrin/DG\tpo:noun\nCora\nDunn\n", "Hunspell"),
        ("a.md", "# Elves\n\n- Alda\n- Brin\n\n1. Cora\n2. Dunn", "markup taken off 4 lines; 1 heading"),
        ("a.md", "Elves\n===\nSome names\n\n* **Alda**\n* [Brin](b.md)\n\nMore:\n- [x] Cora\n  - `Dunn`", "4 headings"),
        ("a.txt", "# Elves\n\n- Alda\n- Brin\n\n1. Cora\n2. Dunn", "1 heading"),
        ("a.txt", "My elves\n•\tAlda\n•\tBrin\n•\tCora\n•\tDunn", "1 heading"),
        ("a.txt", "# Elves\nAlda\nBrin\nCora\nDunn", "1 heading"),
        ("a.txt", BOOK, "licence left out"),
        ("a.txt", '["Alda", "Brin", "Cora", "Dunn"]', "JSON"),
        ("a.yaml", "# Elves\nnames:\n  - Alda\n  - 'Brin'\n  - name: Cora\n  - Dunn", "column 'names.name'"),
        ("a.json", '["Alda", {"name": "Brin", "n": 1}, "Cora", "Dunn"]', "column 'name'"),
        ("a.json", '[["name", "n"], ["Alda", 1], ["Brin", 2], ["Cora", 3], ["Dunn", 4]]', "column 'name'"),
        ("a.json", '{"rows": [["n", "who"], [1, "Alda"], [2, "Brin"], [3, "Cora"], [4, "Dunn"]]}', "rows.who"),
    ],
)
def test_what_is_not_an_example_is_left_out_and_counted(write, name, content, counted):
    corpus = load_corpus(write(name, content))
    assert corpus.texts == FOUR
    assert counted in corpus.summary


@pytest.mark.parametrize(
    ("name", "content", "stop", "options"),
    [
        ("a.txt", "Alda,F,70\nBrin,M,52\nCora,F,9\nDunn,M,11", "column=1", {"column": 1}),
        ("a.txt", "Alda, F, 70\nBrin, M, 52\nCora, F, 9\nDunn, M, 11", "column=1", {"column": 1}),
        ("a.txt", "Alda;elf\nBrin;orc\nCora;elf\nDunn;orc", "column=1", {"column": "1"}),
        ("a.txt", "n,who\n1,Alda\n2,Brin\n3,Cora\n4,Dunn", "column=1", {"column": "who"}),
        ("a.txt", "Alda 900\nBrin 450\nCora 20\nDunn 3", "column=1", {"column": 1}),
        ("a.txt", "Alda\t9\nBrin\t450\nCora\t20\nDunn\t3", "column=1", {"separator": "\\t"}),
        ("a.txt", "Alda   2.6  2.6  1\nBrin   1.0  3.6  2\nCora  0.9  4.5  3\nDunn 0.1 4.6 4", "column", {"column": 1}),
        ("a.txt", "    90 Alda\n    45 Brin\n     2 Cora\n     2 Dunn", "column", {"column": 2}),
        ("a.txt", "Alda: 900\nBrin=450\nCora - 20\nDunn:3", "column=1", {"column": 1}),
        ("a.txt", "1 - Alda\n2 - Brin\n3: Cora\n4: Dunn", "column", {"column": 2}),
        ("a.txt", "1|Alda\n|Brin\n3|Cora\n4|Dunn\n5|Alda", "column", {"column": 2}),
        ("a.smi", "Alda a\nBrin b c\nCora d\nDunn e", "column=1", {"separator": " ", "column": 1}),
        ("a.md", "| name | n |\n|:--|--:|\n| Alda | 1 |\n| Brin | 2 |\n|Cora|3|\n|Dunn|4|", "column", {"column": 1}),
        ("a.txt", "Alda, Brin, Cora, Dunn", "separator='comma'", {"separator": ","}),
        ("a.txt", '"Alda", "Brin", "Cora", "Dunn"\n', "separator='comma'", {"separator": "comma"}),
        ("a.txt", "'Alda', 'Brin', 'Cora', 'Dunn'\n", "separator='comma'", {"separator": ", "}),
        ("a.txt", '"Alda, Brin, Cora, Dunn"\n', "separator='comma'", {"separator": ","}),
        ("a.csv", "Alda;Brin;Cora;Dunn", "separator='semicolon'", {"separator": "semicolon"}),
        ("a.txt", "Alda, Brin, Cora,\nDunn, Alda, Brin, Cora", "column='all'", {"column": "all"}),
        ("a.txt", '"Alda",\n"Brin",\n"Cora",\n"Dunn"', "column=1", {"column": 1}),
        ("a.json", '{"towns": ["Alda", "Brin"], "cities": ["Cora", "Dunn"]}', "column", {"column": "all"}),
    ],
)
def test_an_ambiguous_file_stops_and_an_option_settles_it(write, name, content, stop, options):
    with pytest.raises(MonkeyError, match=stop):
        load_corpus(write(name, content))
    assert load_corpus(name, **options).texts == FOUR


@pytest.mark.parametrize(
    "lines",
    [
        ["Smith, Jr", "Apollo 11", "Area 51", "Anna"],
        ["Smith, John", "Doe, Jane", "Roe, Richard", "Poe, Edgar Allan"],
        ["Apollo 11", "Apollo 12", "Apollo 13"],
        ["Apollo 11", "Area 51", "Catch 22", "Blink 182"],
        ["12 High Street", "7 Mill Lane", "40 Park Road"],
        ["To be, or not to be,", "Whether, in the mind, to suffer,", "The slings and arrows,"],
        ['"Hello," she said.', '"Go," he said, "now."', '"No," said I.'],
        ["- Who is there?", "A voice, far off.", "- Nobody.", "It was late."],
        ["1,2-dichloroethane", "2,4-dinitrophenol", "1,3-butadiene"],
        ["床前明月光，疑是地上霜。", "举头望明月，低头思故乡。"],
        ["#sunday", "#1 fan", "*NSYNC", "-ness", "3.14", "AC/DC"],
        ["[NH4+]", "[O-]C=O", "C/C=C/C"],
        ["09:00 Breakfast", "12:30 Lunch", "19:00 Dinner"],
        ["John 3:16", "John 1:1", "Mark 4:9"],
        ["555 1234", "555 9876", "444 1111"],
        ["a~{abcd~}b", "+AGE-"],
        ["It was the best of times, it was the worst of times, it was the age of wisdom."],
    ],
)
def test_clean_lines_stay_whole(write, lines):
    assert load_corpus(write("a.txt", "\n".join(lines))).texts == lines


@pytest.mark.parametrize("first", [["Anna Maria", "Eva Lotta", "Line"], ["Line"], ["Pink Floyd", "Label"]])
def test_a_single_column_loses_no_name_to_a_header(write, first):
    assert load_corpus(write("girls.csv", "\n".join(first + FOUR))).texts == first + FOUR


@pytest.mark.parametrize("content", ["Alda,F,70\nBrin,M,52", "- Alda\n- Brin", "00:01,000 --> 00:02,000\nHi", '["a"]'])
def test_no_separator_keeps_lines_as_they_are(write, content):
    assert load_corpus(write("a.txt", content), separator="none").texts == content.splitlines()


def test_a_named_heading_of_a_text_file_is_no_example(write):
    assert load_corpus(write("a.txt", "title\nA fine day\nRain, again"), column="title").texts == [
        "A fine day",
        "Rain, again",
    ]


def test_a_position_in_lines_with_spaces_asks_for_the_separator(write):
    with pytest.raises(MonkeyError, match="separator='space'"):
        load_corpus(write("a.txt", "CCO ethanol\nCC(=O)O acid"), column=1)


def test_yaml_scalars_stay_as_typed(write):
    assert load_corpus(write("a.yml", "[No, 007, 2020-01-02, null]")).texts == ["No", "007", "2020-01-02", "null"]


@pytest.mark.parametrize("times", [1, 200])
def test_a_list_in_kana_is_read(write, times):
    assert load_corpus(write("a.txt", "\n".join(KANA * times).encode("shift_jis"))).texts == KANA


def test_an_unsure_encoding_is_asked_for(write, monkeypatch):
    """Which files chardet is unsure of changes with its releases. This is an answer of 7.8 for a list in kana."""
    monkeypatch.setattr("chardet.detect", lambda *_, **__: {"encoding": "cp862", "confidence": 0.004})
    write("a.txt", "\n".join(KANA).encode("shift_jis"))
    with pytest.raises(MonkeyError, match="Name it with encoding"):
        load_corpus("a.txt")
    assert load_corpus("a.txt", encoding="shift_jis").texts == KANA


@pytest.mark.parametrize("plain", [0, 5000])
def test_a_stray_byte_is_found(write, plain):
    content = ("the weather\n" * plain + "Zoë\nSøren\nBjörn\nÅsa\n").encode() + "Renée".encode("cp1252")
    with pytest.raises(MonkeyError, match=f"line {plain + 5:,} "):
        load_corpus(write("a.txt", content))


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.zip", "PK", "Unpack"),
        ("a.xls", "x", "Save it as .xlsx"),
        ("a.ods", "x", "Save it as .xlsx"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nHello\n", "subtitles"),
        ("a.html", "<!DOCTYPE html>\n<p>Alda", "HTML"),
        ("a.yaml", "a: &a [x, x]\nb: [*a, *a]", "alias"),
        ("a.yaml", "names:\n - a\n b: [", "not valid YAML at line 3"),
        ("a.yaml", "[" * 500, "nested too deeply"),
    ],
)
def test_other_formats_get_a_remedy(write, name, content, advice):
    with pytest.raises(MonkeyError, match=advice):
        load_corpus(write(name, content))


@pytest.mark.parametrize("text", ["Alda\nBrin\n" * 500, "Alda " * 500], ids=["lines", "long"])
def test_a_text_in_place_of_a_path_gets_a_short_error(text):
    with pytest.raises(MonkeyError, match="list of strings") as caught:
        load_corpus(text)
    assert len(str(caught.value)) < 250


def test_nothing_is_written_to_the_temporary_folder(write, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/no/such/folder")
    assert load_corpus(write("a.txt", "Alda"), write("a.csv", "name\nBrin")).texts == FOUR[:2]


def peak_megabytes(name):
    tracemalloc.start()
    try:
        return load_corpus(name).texts, tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_far_cells_of_a_sheet_do_not_fill_it(write):
    book = openpyxl.Workbook()
    for name in ["name", *FOUR]:
        book.active.append([name])
    for row in range(1, 300):
        book.active.cell(row, 16384).number_format = "0.00"
    book.active["XFD20000"] = "x"
    book.save(buffer := io.BytesIO())
    texts, peak = peak_megabytes(write("a.xlsx", buffer.getvalue()))
    assert (texts, peak < 20) == (FOUR, True)


def test_keys_of_their_own_do_not_fill_a_table(write):
    content = "\n".join(f'{{"name": "n{number}", "key{number}": "x"}}' for number in range(3000))
    texts, peak = peak_megabytes(write("a.jsonl", content))
    assert (len(texts), peak < 20) == (3000, True)


def test_the_limit_on_the_unpacked_size(write, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_UNPACKED", 10**6)
    assert load_corpus(write("a.txt.gz", gzip.compress(b"Alda\n" * 200_000))).texts == ["Alda"]
    with pytest.raises(MonkeyError, match="unpacks to more than 1 MB"):
        load_corpus(write("a.txt.gz", gzip.compress(b"Alda\n" * 200_001)))


PIECES = st.sampled_from([*'\n\n\r,;|\t "[]{}:#-1', "name", "Al", "é", "Total", "- ", "12", "\ufeff", "/S"])


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    st.lists(PIECES, max_size=25).map("".join),
    st.sampled_from([".txt", ".csv", ".tsv", ".md", ".json", ".yaml", ".dic"]),
    st.sampled_from([{}, {"column": 1}, {"column": "all"}, {"label": 2}, {"column": "name"}]),
    st.sampled_from([None, None, "none", ",", " ", "|", "; "]),
)
def test_any_text_gives_clean_examples_or_a_clear_error(tmp_path_factory, content, suffix, options, separator):
    path = tmp_path_factory.getbasetemp() / f"any{suffix}"
    path.write_bytes(content.encode())
    try:
        texts = load_corpus(path, separator=separator, **options).texts
    except MonkeyError as error:
        assert len(str(error).splitlines()) <= 2
    else:
        assert texts
        assert all(text == text.strip() and len(text.splitlines()) == 1 for text in texts)
