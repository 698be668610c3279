import csv
import datetime
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hf_monkey.corpus import load_corpus
from hf_monkey.errors import MonkeyError

NAMES = ["Ann", "Smith, Jo", "Bo"]
AS_TYPED = ["NA", "Nan", "None", "null", "007", "1e5", "2020-01-02"]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def table(suffix, columns):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    records = [dict(zip(columns, row, strict=True)) for row in rows[1:]]
    if suffix == "xlsx":
        return workbook(data=rows)
    if suffix == "parquet":
        pq.write_table(pa.table(columns), buffer := io.BytesIO())
        return buffer.getvalue()
    if suffix.startswith("json"):
        return json.dumps(records) if suffix == "json" else "\n".join(map(json.dumps, records))
    csv.writer(text := io.StringIO(), delimiter="," if suffix == "csv" else "\t").writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl", "parquet", "xlsx"])
class TestEveryFormat:
    @pytest.mark.parametrize("cells", [AS_TYPED, ["2020-01-02", "2021-03-04"], ["007", "1.50"]])
    def test_cells_are_kept_as_typed(self, write, suffix, cells):
        name = write(f"a.{suffix}", table(suffix, {"n": range(len(cells)), "name": cells}))
        assert load_corpus(name).texts == cells

    def test_the_one_column_of_text_is_taken(self, write, suffix):
        corpus = load_corpus(write(f"a.{suffix}", table(suffix, {"kg": [1.5, 2.0, 3.0], "who": NAMES})))
        assert corpus.texts == NAMES
        assert "column 'who'" in corpus.summary

    def test_several_columns_need_a_choice(self, write, suffix):
        name = write(f"a.{suffix}", table(suffix, {"city": ["Rome"] * 3, "Who": NAMES, "n": [1, 2, 3]}))
        with pytest.raises(MonkeyError, match=r"with column.*\n1 city \('Rome'\), 2 Who \('Ann'\)"):
            load_corpus(name)
        assert load_corpus(name, column="WHO").texts == load_corpus(name, column="2").texts == NAMES


@pytest.mark.parametrize(
    "content",
    [
        'city,Name\nRome,Ann\nOslo,"Smith, Jo"\nBern,Bo\n',
        "name;kg\nAnn;1,5\nSmith, Jo;2,5\nBo;3,5\n",
        "name\tkg\nAnn\t1\nSmith, Jo\t2\nBo\t3\n",
        "sep=;\nname;kg\nAnn;1\nSmith, Jo;2\nBo;3\n",
        '\n"kg","name"\r\n1,"Ann"\r\n,\r\n\r\n2,"Smith, Jo"\r\n3,"Bo"',
        'kg, name\n1, Ann\n2, "Smith, Jo"\n3, Bo\n',
        'Our guests\n\nkg,name\n1,Ann\n2,"Smith, Jo"\n3,Bo\n',
        'Guests,\nwho,kg\nAnn,1\n"Smith, Jo",2\nBo,3\n',
        'Person,,Size\nwho,age,kg\nAnn,1,1\n"Smith, Jo",2,2\nBo,3,3\n',
        'Who,,Values\nname,age,kg\nAnn,1,1\n"Smith, Jo",2,2\nBo,3,3\n',
        ',name\n0,Ann\n1,"Smith, Jo"\n2,Bo\n',
        'name,kg\nAnn,1,\n"Smith, Jo"\nBo,3,\n',
        "name\nAnn\nSmith, Jo\nBo\n",
        "Our guests\nname\nAnn\nSmith, Jo\nBo\n",
        '```csv\nname\nAnn\n"Smith, Jo"\nBo\n```\n',
    ],
)
def test_csv_as_people_save_it(write, content):
    assert load_corpus(write("a.csv", content)).texts == NAMES


def test_a_title_is_accounted_for(write):
    corpus = load_corpus(write("a.csv", "Guests\nkg,name\n1,Ann\n2,Bo\n"))
    assert "1 row above the table left out ('Guests')" in corpus.summary


def test_a_firm_called_total_is_kept(write):
    corpus = load_corpus(write("a.csv", "name,sales\nShell,12\nTotal,7\n"))
    assert corpus.texts == ["Shell", "Total"]
    assert "last row ('Total')" in corpus.summary


def test_an_empty_column_is_named(write):
    with pytest.raises(MonkeyError, match=r"No examples in .*column 'name'"):
        load_corpus(write("a.csv", "name,kg\n,1\n,2\n"))


def test_text_and_name_together_are_ambiguous(write):
    with pytest.raises(MonkeyError, match="several columns"):
        load_corpus(write("a.csv", "name,text\nAnn,Hello\n"))


def test_speech_marks_survive(write):
    assert load_corpus(write("a.tsv", 'n\ttext\n1\t"Hello," she said\n')).texts == ['"Hello," she said']


def test_a_second_row_of_headings_is_kept_and_mentioned(write):
    corpus = load_corpus(write("a.csv", "name,weight\nin full,kg\nAnn,61\nBo,70\nCy,75\n"))
    assert corpus.texts == ["in full", "Ann", "Bo", "Cy"]
    assert "row below the header ('in full')" in corpus.summary
    assert "below the header" not in load_corpus(write("b.csv", "name,weight\nAnn,61\nBo,70\nCy,75\n")).summary


def test_a_table_without_a_header_keeps_its_first_row(write):
    corpus = load_corpus(write("a.csv", "佐藤,1,satou\n鈴木,2,suzuki\n"), column="1")
    assert corpus.texts == ["佐藤", "鈴木"]
    assert "no header" in corpus.summary


@pytest.mark.parametrize(
    "content", ["# Exported today\nAnn,1\nBo,2\nCy,3\n", "Ann,\nBo,Oslo\nCy,Bern\n", "Ann,NA\nBo,2\nCy,3\n"]
)
def test_where_a_table_without_a_header_starts(write, content):
    assert load_corpus(write("a.csv", content), column=1).texts == ["Ann", "Bo", "Cy"]


def test_a_doubtful_header_is_kept_and_mentioned_until_named(write):
    corpus = load_corpus(write("a.csv", "beast\nimp\nelf\n"))
    assert corpus.texts == ["beast", "imp", "elf"]
    assert "first row ('beast')" in corpus.summary
    assert load_corpus("a.csv", column="Beast").texts == ["imp", "elf"]


def test_a_header_that_the_file_is_named_after(write):
    assert load_corpus(write("smiles_5k.csv", "smiles\nN#CC\nC[nH]=O\n")).texts == ["N#CC", "C[nH]=O"]


def test_column_leaves_plain_text_alone_but_reads_tabs(write):
    sources = write("a.txt", "Smith, Jo\n"), write("b.txt", "who\tkg\nAnn\t1\n")
    assert load_corpus(*sources, column="who").texts == ["Smith, Jo", "Ann"]


@pytest.mark.parametrize(
    "value",
    [
        NAMES,
        [{"who": name} for name in NAMES],
        [{"name": name, "home": {"name": "Rome"}} for name in NAMES],
        [[name, 1] for name in NAMES],
        {"description": "Guests", "guests": NAMES},
        {"data": {"items": [{"name": name, "city": "Rome", "tags": ["a"]} for name in NAMES]}},
    ],
)
def test_json_shapes(write, value):
    assert load_corpus(write("a.json", json.dumps(value, indent=1))).texts == NAMES


@pytest.mark.parametrize("item", [str, lambda name: {"name": name}])
def test_json_with_two_lists(write, item):
    write("a.json", json.dumps({"sources": {"towns": "x"}, "towns": [item("Acle")], "cities": [item("Bath")]}))
    with pytest.raises(MonkeyError, match=r"towns.*cities"):
        load_corpus("a.json")
    assert load_corpus("a.json", column="towns").texts == ["Acle"]


def test_json_gaps_are_counted_and_numbers_kept(write):
    corpus = load_corpus(write("a.jsonl", '{"name": 1.50}\n\n{"name": null}\n{"other": 1}\n{"name": "Ann"}\n'))
    assert corpus.texts == ["1.50", "Ann"]
    assert "2 blanks" in corpus.summary


def test_workbook_sheets_and_cell_types(write):
    rows = [["Guests"], [], ["name", "kg"], [7, 1], [datetime.date(2020, 1, 2), 2], [None, 3], ["Ann", 4]]
    corpus = load_corpus(write("a.xlsx", workbook(cover=[["Read me"]], data=rows)))
    assert corpus.texts == ["7", "2020-01-02", "Ann"]
    assert "sheet 'data' ('cover' left out)" in corpus.summary


@pytest.mark.parametrize("cell", ['"Big Al', '"Big" Al'])
def test_a_stray_quotation_mark_after_a_space_swallows_nothing(write, cell):
    with pytest.raises(MonkeyError, match="quoted cell that is not closed"):
        load_corpus(write("a.csv", f"id, name\n1, {cell}\n2, Bo\n"))
    assert load_corpus(write("a.csv", 'id, name\n1, "Smith, Jo" \n2, Bo\n')).texts == ["Smith, Jo", "Bo"]


@pytest.mark.parametrize(("name", "header", "separator"), [("a.csv", "name,nick\n", ","), ("a.txt", "", " ")])
def test_all_columns_include_one_that_begins_far_down(write, name, header, separator):
    first = [f"a{number}" for number in range(1200)]
    write(name, header + "\n".join([*first, f"Robert{separator}Bob"]))
    assert load_corpus(name, column="all", separator=separator).texts == [*first, "Robert", "Bob"]
