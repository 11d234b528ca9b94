import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synloom import SynloomError
from synloom.host.data import grid
from synloom.host.data.cells import parse
from synloom.host.data.columns import read_table

CLEAN = "Pulse,G (µS)\n0,1.5\n1,2.25\n2,-3.5\n3,1204.5\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t").encode(),
    "spaces": CLEAN.replace(",", "   ").encode(),
    "numpy's header": b"# " + CLEAN.replace(",", " ").encode(),
    "titles": ("Wafer 3, die B7\nTemperature,300\n\n" + CLEAN).encode(),
    "blank rows": CLEAN.replace("\n", "\n\n,\n").encode(),
    "trailing separators": CLEAN.replace("\n", ",\n").encode(),
    "separator line": ("sep=;\n" + EUROPEAN).encode(),
    "row of units": CLEAN.replace(" (µS)", "\n-,µS").encode(),
    "thousands commas": CLEAN.replace("1204.5", '"1,204.5"').encode(),
    "thousands points": EUROPEAN.replace("1204", "1.204").encode(),
    "typeset minus": CLEAN.replace("-", "−").encode(),
    "row of units, first cell empty": CLEAN.replace(" (µS)", "\n,µS").replace(",", "\t").encode(),
    "utf-16, big-endian": b"\xfe\xff" + CLEAN.encode("utf-16-be"),
    "quoted after spaces": CLEAN.replace(",", ', "').replace("\n", '"\n').encode(),
    "comments": CLEAN.replace("\n2", "\n# probe lifted, twice\n2").encode(),
    "title of two lines": ('"Wafer 3\ndie B7"\n' + CLEAN).encode(),
    "total": (CLEAN + "Total,1204.75\n").encode(),
}


def saved(tmp_path, content, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def workbook(tmp_path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_table(tmp_path, way):
    table = read_table(saved(tmp_path, SAVED[way]))
    assert [column.name for column in table.columns] == ["Pulse", "G (μS)"]
    assert table.numbers(table.find("g")).tolist() == [1.5, 2.25, -3.5, 1204.5]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_any_number_is_read_exactly_with_either_mark(values):
    for mark, unit in (".", ""), (",", ""), (".", " nA"), (",", " nA"):
        found = parse([repr(value).replace(".", mark) + unit for value in values], mark)
        assert (found[0].tolist(), found[1]) == (values, unit.strip())


def test_ragged_ends_are_gaps(tmp_path):
    table = read_table(saved(tmp_path, "a,b\n1.5,2.5\n1.6,2.6\n1.7\n"))
    assert np.isnan(table.numbers(table.find("b"), gaps=True)).tolist() == [False, False, True]
    with pytest.raises(SynloomError, match='line 4: column "b" is empty'):
        table.numbers(table.find("2"))


@pytest.mark.parametrize("line", [4, 5, 8])
@pytest.mark.parametrize("cell", ["oops", "#DIV/0!", "inf", "about 1.5", "1_0", "5 nS"])
def test_text_among_the_numbers_names_its_line(tmp_path, cell, line):
    lines = ["Title", "", "n,G", *(f"{n},{n}.5" for n in range(5))]
    lines[line - 1] = f"9,{cell}"
    table = read_table(saved(tmp_path, "\n".join(lines)))
    with pytest.raises(SynloomError, match=rf"table.csv, line {line}: .*not a number"):
        table.numbers(table.find("G"))


def test_a_lone_comma_is_never_guessed(tmp_path):
    lines = "12,5\n17,25\n19,75\n"
    for text, decimal, columns in (f"G\n{lines}", None, 1), (f"a,b\n{lines}", None, 2):
        assert len(read_table(saved(tmp_path, text), decimal=decimal).columns) == columns
    path = saved(tmp_path, lines)
    with pytest.raises(SynloomError, match=r"one number or two.*--decimal"):
        read_table(path)
    assert [len(read_table(path, decimal=mark).columns) for mark in ",."] == [1, 2]
    path = saved(tmp_path, "n\tG\n0\t1,819\n1\t3,265\n")
    with pytest.raises(SynloomError, match="decimals or thousands"):
        read_table(path)
    for mark, first in (",", 1.819), (".", 1819):
        table = read_table(path, decimal=mark)
        assert table.numbers(table.find("G"))[0] == first


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_letters_beyond_ascii(tmp_path, encoding):
    table = read_table(saved(tmp_path, "Größe;Preis €\n1;2\n3;4\n".encode(encoding)))
    assert [column.name for column in table.columns] == ["Größe", "Preis €"]


@pytest.mark.parametrize(
    "text, decimal",
    [
        ("a;b\n0;4.998\n1;1.007\n", ","),
        ("a\tb\n0\t998\n1\t1.007\n", ","),
        ('a,b\n0,998\n1,"1,007"\n', "."),
        ("a;b\n0;998\n1;1,007\n", "."),
    ],
)
def test_a_mark_that_may_group_thousands_is_a_question(tmp_path, text, decimal):
    with pytest.raises(SynloomError, match=r"decimals or thousands.*--decimal"):
        read_table(saved(tmp_path, text))
    table = read_table(saved(tmp_path, text), decimal=decimal)
    assert table.numbers(table.find("b"))[-1] == 1007


@pytest.mark.parametrize(
    "cells",
    ["1.007;2.000.000", "1.007;0,5", "1,007;0.5", "$1,007.00;$3", "1.007,00 €;3 €", "1 007;2"],
)
def test_other_numbers_settle_the_marks(tmp_path, cells):
    table = read_table(saved(tmp_path, f"a;b\n{cells}\n{cells}\n"))
    assert table.numbers(table.find("a")).tolist() == [1007, 1007]


@pytest.mark.parametrize("label", ["a", "7"])
@pytest.mark.parametrize("lost", ["NA", "", "?", "#N/A", "<LOD", "not measured"])
def test_damaged_first_rows_are_no_header(tmp_path, lost, label):
    lines = ["p,q,r,s,kind", *[f"{lost},{lost},{lost},0.2,{label}"] * 3]
    lines += [f"{n}.5,2.5,{n}.1,0.3,{label}" for n in range(9)]
    table = read_table(saved(tmp_path, "\n".join(lines)))
    with pytest.raises(SynloomError, match='line 2: column "p"'):
        table.numbers(table.find("p"))


@pytest.mark.parametrize("label", ["a", "1"])
@pytest.mark.parametrize(
    "header", ["450,550,650,label", "0.1,0.2,0.3,sort", "1650.5,1400,980,kind"]
)
def test_numbers_can_name_columns(tmp_path, header, label):
    lines = [f"0.{n % 7},0.{n % 4}5,0.{n % 5},{label}" for n in range(20)]
    table = read_table(saved(tmp_path, "\n".join([header, *lines])))
    assert [column.name for column in table.columns] == header.split(",")
    assert (
        len(table.grid.rows) == len(read_table(saved(tmp_path, "\n".join(lines))).grid.rows) == 20
    )


def test_a_label_may_look_like_a_comment_and_a_comment_is_pointed_out(tmp_path):
    table = read_table(saved(tmp_path, "grade,a\n" + "# 1,0.5\n% 2,1.5\nA,2.5\n" * 3 + "# end\n"))
    assert len(table.grid.rows) == 9 and "line 11 is a comment" in table.notes[0]


def test_lines_are_counted_through_quoted_line_ends(tmp_path):
    table = read_table(saved(tmp_path, 'a,note\n1,"two\nlines"\n\n2\n3,x,y\n4,z\n'))
    assert list(table.grid.lines) == [2, 5, 6, 7]
    with pytest.raises(SynloomError, match=r"line 3: .*quotation mark"):
        read_table(saved(tmp_path, 'a,note\n1,x\n2,"y\n3,z\n4,z\n'))


def test_workbook_sheets(tmp_path):
    rows = [[], [None, "n", "G"], *([None, n, n / 4] for n in range(4))]
    table = read_table(workbook(tmp_path, notes=[["measured on day", 3]], reads=rows))
    assert table.numbers(table.find("G")).tolist() == [0, 0.25, 0.5, 0.75]
    assert table.grid.place(0).endswith("book.xlsx, sheet reads, line 3")
    path = workbook(tmp_path, one=rows, two=rows[:-1])
    with pytest.raises(SynloomError, match="sheets one, two: choose with --sheet"):
        read_table(path)
    assert [len(read_table(path, sheet).grid.rows) for sheet in ("ONE", "2")] == [4, 3]
    with pytest.raises(SynloomError, match="no sheet three: choose one of one, two"):
        read_table(path, "three")


@pytest.mark.parametrize(
    "name, content, fault",
    [
        ("a.csv", "", "is empty"),
        ("a.csv", " \n,,\n", "is empty"),
        ("a.csv", "n,G\n", "has no numbers"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(100), "not a text table"),
        ("a.xlsx", "n,G\n1,2\n", "not a workbook"),
        ("a.csv", 'n,G\n1,"2\n' + "3,4\n" * 50_000, "quotation mark"),
    ],
    ids=range(6),
)
def test_what_is_no_table_is_refused(tmp_path, name, content, fault):
    with pytest.raises(SynloomError, match=f"{name}.*{fault}"):
        read_table(saved(tmp_path, content, name))


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr("synloom.host.data.rows.MAX_CELLS", 9)
    for path in saved(tmp_path, CLEAN + "4,5.5\n"), workbook(tmp_path, a=[[1, 2]] * 9):
        with pytest.raises(SynloomError, match="over 9 cells"):
            read_table(path)
    monkeypatch.setattr(grid, "MAX_BYTES", 9)
    with pytest.raises(SynloomError, match="MB: use a part"):
        read_table(saved(tmp_path, CLEAN))
