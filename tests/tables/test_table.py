"""The reader gives every row under its own names, or says which row is in doubt."""

from decimal import Decimal

import pytest

from derivant.errors import DerivantError
from derivant.tables import table

ROWS = "a,1,2.5\nb,2,3.5\nc,4,7.5\n"
X_AND_Y = [[1, 2, 4], [2.5, 3.5, 7.5]]


@pytest.fixture(params=[2, 2048], ids=["small blocks", "one block"])
def read(request, tmp_path, monkeypatch):
    monkeypatch.setattr(table, "BLOCK_ROWS", request.param)

    def call(content, **reading):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with table.open_table(path, "xy", table.Reading(**reading)) as opened:
            blocks = list(opened.blocks([opened.place(name) for name in "xy"]))
        return [[cell for block in blocks for cell in block[k]] for k in range(2)]

    return call


@pytest.mark.parametrize(
    "content",
    [
        "# x y z\n1 2.5 9\n2 3.5 8\n4 7.5 1\n",
        "# run 7\n# x,y\n1,2.5\n2,3.5\n4,7.5\n",
        "#x\ty\n1\t2.5\n2\t3.5\n4\t7.5\n",
        "# x y\n7 1 2.5\n8 2 3.5\n9 4 7.5\n",
        "  x    y \n  1  2.5 \n \n  2  3.5\n  4  7.5  \n",
        '"Dose" against y, 2024\nRows,3\n\nid,x,y\n' + ROWS,
        '"the\nlabel",x,y\n"two\nlines",1,2.5\n5" nail,2,3.5\n"a ""b"", c",4,7.5\n',
        "id,x,y\ntotal knee,1,2.5\nTotal,2,3.5\ntotal knee,4,7.5\n",
        ("id,x,y\n" + ROWS).encode("utf-16"),
        ("id,x,y\n" + ROWS).encode("utf-32"),
    ],
)
def test_what_is_clear_is_read(read, content):
    assert read(content) == X_AND_Y


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('x,y,note\n1,2,a\n2,3,"b\n3,5,c\n4,6,d\n', "row 3: a quotation mark is left open"),
        ('x,y,note\n1,2,a\n2,3,"\n3,5,"\n4,6,d\n', "row 3: a quotation mark is left open"),
        ('x,y,note\n1,2,"a\n2,3,b\n3,5,"c"\n', "row 2: a quotation mark is left open"),
        ("x,y\n1,2\n2,3\n\nx,y,note\n5,5,a\n", "row 5: a second table"),
        ("x,y\n1,2\n2,3\nx,y\n5,5\n", "row 4: a second table"),
        ("x,y\n1,2\n2,3\n\ny;x\n5;5\n", "row 5: it has 1 cell"),
        ("1,2\n2,3\nx,y\n5,5\n", "row 1 looks like data"),
        ("x,y,z\n1,2,3\n2,7\n", "row 3: it has 2 cells, but the header has 3"),
        ("x y z\n1 2 3\n2   7 \n", "row 3: it has 2 cells"),
        ("body mass x y\n1 2 3\n2 3 7\n", "row 2: it has 3 cells, but the header has 4"),
        ("x,y,note\n1,2,\n2,3,5,\n", "row 3: it has 4 cells"),
        ("id,x,y\n" + ROWS + "Total,7,13.5\n", "row 5: it looks like totals"),
        ("id,x,y\n" + ROWS + "TOTAL:,9,99\n", "row 5: it looks like totals"),
        ("id,x,y\n" + ROWS + "\nYhteensä,7,13.5\n", "row 6: it looks like totals"),
        ("id,x,y\n" + ROWS + "North total,7,13.5\nd,1,1\n", "row 5: it looks like totals"),
        ("id,x,y\n" + ROWS + "Mean,2.33,4.5\nSD,1.53,2.65\n", "row 5: it looks like totals"),
        ("id,x,y\nAll,7,13.5\n" + ROWS, "row 2: it looks like totals"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_row(read, content, message):
    with pytest.raises(DerivantError, match=message):
        read(content)


def test_a_row_like_totals_may_be_declared_data(read):
    assert read("id,x,y\n" + ROWS + "Total,7,13.5\n", all_rows=True)[1][-1] == Decimal("13.5")


def test_small_counts_that_add_up_by_chance_are_data(read):
    assert read("x,y\n1,0\n2,1\n3,1\n6,2\n") == [[1, 2, 3, 6], [0, 1, 1, 2]]
