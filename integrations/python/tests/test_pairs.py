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
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(BadFile, match=message):
        read_pairs(tmp_path / "file")
