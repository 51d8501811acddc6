import csv
import io

import pytest
from pairs import BadFile, read_pairs


@pytest.mark.parametrize(
    "content",
    [
        'input,target\n"a, é",1\nb,2\n',
        "\ufeffMy data\r\n\r\nid;Target;Input;\r\n7;1;a, é;\r\n;;;\r\n8;2;b;",
        "input\ttarget\na, é\t1\n\nb \t 2",
    ],
)
def test_tables_are_read_as_spreadsheets_save_them(tmp_path, content):
    (tmp_path / "file").write_bytes(content.encode())
    assert read_pairs(tmp_path / "file") == [("a, é", "1"), ("b", "2")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no line is a header"),
        (b"input,target\n\xe9,1", "not UTF-8"),
        (b"input,target\na,1\nb,c,2", "line 3: has too many cells"),
        (b"input,target\na,", "line 2: has no target"),
        (b'input,target\na,"1', "line 2: unexpected end"),
        (b'Title\ninput\ttarget\na\t"1\nb\nc\t3"', "line 4: has no target"),
        (b"input\ttarget\na\t1\t2", "line 2: has too many cells"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(BadFile, match=message):
        read_pairs(tmp_path / "file")


def read(tmp_path, text):
    (tmp_path / "file").write_bytes(text.encode())
    return read_pairs(tmp_path / "file")


@pytest.mark.parametrize(
    "pairs",
    [
        [('"An open quote', "1"), ("b", "2"), ('and its end"', "3")],
        [("a", '"1'), ("b", "2"), ("c", '3"')],
        [("a", '"1'), ('b"', "2")],
        [('"Hello," she said.', "1")],
        [('"Hello"', "1"), ("b", '""')],
        [('"Yes, indeed"', "1"), ("b, c", "2")],
        [('"never closed', "1"), ("b", "2")],
        [("Name the input, target, and source", "1"), ("x,input,target,y", "2")],
        [("a\u2028b\x0cc", "1")],
    ],
)
def test_a_tsv_file_has_a_pair_on_each_line(tmp_path, pairs):
    rows = "".join(f"{text}\t{target}\n" for text, target in pairs)
    assert read(tmp_path, f"input\ttarget\n{rows}") == pairs


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("text", ['"Hello," she said.', "two\nlines", "a\tb", '"', "a, b"])
def test_what_a_csv_writer_quoted_is_read_back(tmp_path, text, delimiter, quoting):
    file, pairs = io.StringIO(), [(text, "1"), ("b", text)]
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([("input", "target"), *pairs])
    assert read(tmp_path, file.getvalue()) == pairs


def test_excel_quotes_commas_in_a_tsv_file(tmp_path):
    assert read(tmp_path, 'input\ttarget\r\n"a, b"\t1\r\nc\t2\r\n') == [("a, b", "1"), ("c", "2")]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_only_the_first_header_names_the_columns(tmp_path, delimiter):
    text = "input,target\ntarget,input\na,1\nInput,Target\ninput,target\nb,2\n"
    pairs = [("target", "input"), ("a", "1"), ("Input", "Target"), ("b", "2")]
    assert read(tmp_path, text.replace(",", delimiter)) == pairs
