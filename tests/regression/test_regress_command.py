"""`derivant regress`, on files as people save them."""

import json
import sys
from decimal import Decimal

import numpy as np
import pytest
from matplotlib.image import imread

import derivant as dv
from derivant.cli import main
from derivant.regression import plot
from derivant.regression.design import Design
from derivant.tables import table

# By hand: Sxx = 5 and Sxy = 6.5 about the means (2.5, 3.25), and the residuals are 0.2, -0.1, -0.4, 0.3.
CLEAN = "x,y\n1,1.5\n2,2.5\n3,3.5\n4,5.5\n"
LINE, DEVIATION = [0.0, 1.3], 0.15**0.5


@pytest.fixture
def run(tmp_path, capsys):
    def run(content, *flags, response="y"):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        status = main(["regress", str(path), "--response", response, *flags])
        out, err = capsys.readouterr()
        assert status == (2 if err.startswith("derivant:") else 0)
        return err if status else json.loads(out) if "--json" in flags else out + err

    return run


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", "   "),
        'Trial 4, y against x,\n,,\n X , "Y",\n1,"1,5",\n\n2,"2,5",\n,,\n3,"3,5"\n4,"5,5",\n,,\n',
        "y\ny,x\n15e-1,+1.\n2.50 , 2\n.35E1,3\n5.5,4",
    ],
)
def test_a_spreadsheets_file_reads_as_the_clean_one(run, content):
    found = run(content, "--json")
    assert (found["coefficients"], found["dof"]) == (LINE, 2)
    assert found["residual_sd"] == pytest.approx(DEVIATION, rel=1e-15)


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ('x,y\n1,"1,000.5"\n2,"2,001"\n', ()),
        ("x;y\n1;1.000,5\n2;2 001\n", ()),
        ("x;y\n2;2.001\n4;4.002\n", ("--decimal", ",")),
        ("x,y\n−1,−1000.5\n2,2001\n", ()),
        ("xé,y\n1,1000.5\n2,2001\n".encode("cp1252"), ("--encoding", "cp1252")),
    ],
)
def test_grouped_digits_and_other_spellings(run, content, flags):
    assert run(content, "--json", "--no-intercept", *flags)["coefficients"] == [1000.5]


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("title\nx,y\n1,2\n\n2,\n3,4\n", (), "row 5, column 'y': the cell is empty"),
        ("x,y\n1,2\n2\n3,4\n", (), "row 3: it has 1 cell, but the header has 2"),
        ("x,y\n1,2\nNaN,3\n3,4\n", (), "row 3, column 'x': 'NaN' is not a number"),
        ("x,y\n1,2\n2,1e999999\n3,4\n", (), "row 3, column 'y': '1e999999' is too long, or beyond"),
        ("x,y\n1,2\n2,3,5\n3,4\n", (), "row 3: it has 3 cells, but the header has 2"),
        ("x;y\n1;2,5\n2;3,5\n3;4.5\n", (), "row 4, column 'y': '4.5' is not a number (the decimal mark is ',')"),
        ('x,y\n1,"1,250"\n2,"3,500"\n3,700\n', (), "'1,250' could hold a decimal mark or a thousands separator"),
        (",x,y\n0.5,1,2\n1,5,3\n2,3,7\n", (), "column 1 has no name"),
        ("x,x,y\n0,1,2\n", (), "columns 1 and 2"),
        ("a,b\n1,2\n", (), "no column 'y'; row 1 names 'a', 'b'"),
        ("", (), "is empty"),
        (CLEAN.replace("x", "é").encode("cp1252"), (), "save it as CSV UTF-8"),
        ("x,y\n1,2\n2,3\n", (), "n = 2 and p = 2"),
        ("x,c,y\n1,7,2\n2,7,3\n3,7,5\n4,7,5\n", (), "c is a linear combination of intercept"),
        ("x,y\n0,2\n1,3\n0,5\n1,5\n", ("--degree", "2"), "x^2 is a linear combination of x;"),
        (CLEAN, ("--degree", "0"), "from 1 to 30"),
        (CLEAN, ("--predictors", "y"), "y is the response"),
        (CLEAN, ("--at", "x=1,5"), "with a decimal point"),
        (CLEAN, ("--at", "y=1"), "y is not a predictor"),
        ("a,b,y\n1,2,3\n", ("--at", "a=1"), "no value for b"),
        ("a,b,y\n1,2,3\n", ("--plot", "out.png"), "a plot needs one predictor"),
        (CLEAN, ("--plot", "out.txt"), "such as .png"),
        (CLEAN, ("--level", "95"), "between 0 and 1"),
        ("x,y\n1e-300,1e300\n2e-300,3e300\n", ("--no-intercept",), "beyond 1e308"),
    ],
)
def test_a_fault_is_reported_with_its_place(run, content, flags, message):
    assert message in run(content, *flags)


def test_a_sum_of_columns_printed_from_floats_is_refused(run):
    rows = np.random.default_rng(0).normal(size=(12, 3)).tolist()
    content = "a,b,c,y\n" + "".join(f"{a},{b},{a + b / 3},{y}\n" for a, b, y in rows)
    assert "c is a linear combination of a, b, to within rounding" in run(content)


def test_columns_that_are_not_used_may_hold_anything(run):
    content = 'note,x,y,\nfine,1,1.5,\n,2,2.5,?\n"a, b",3,3.5\nn/a,4,5.5,\n'
    assert run(content, "--predictors", "x", "--json")["coefficients"] == LINE


def test_powers_of_timestamps_are_exact_across_blocks(run, monkeypatch):
    monkeypatch.setattr(table, "BLOCK_ROWS", 3)
    times = [Decimal(1_700_000_000) + Decimal(k) / 8 for k in range(10)]
    content = "t,y\n" + "".join(f"{t},{(t - times[0]) ** 3 - Decimal('0.1')}\n" for t in times)
    found = run(content, "--degree", "3", "--at", "t=1700000002", "--json")
    assert found["coefficients"] == [-4.913e27, 8.67e18, -5.1e9, 1]
    assert (found["standard_errors"], found["residual_sd"]) == ([0] * 4, 0)
    assert found["predictions"] == [dict.fromkeys(("mean", "lower", "upper", "mean_lower", "mean_upper"), 7.9)]
    assert "improper" in found["note"]


def test_the_table_and_the_predictions(run):
    quantile = 0.9 * (2 / (1 - 0.9**2)) ** 0.5  # of t(2), which has a closed form
    (found,) = run(CLEAN, "--at", "x=5", "--level", "0.9", "--json")["predictions"]
    leverage = 1 / 4 + 2.5**2 / 5
    assert found["upper"] == pytest.approx(6.5 + quantile * DEVIATION * (1 + leverage) ** 0.5, rel=1e-14)
    assert found["mean_lower"] == pytest.approx(6.5 - quantile * DEVIATION * leverage**0.5, rel=1e-14)
    lines = [line.split() for line in run(CLEAN, "--at", "x=5").splitlines()]
    assert (lines[1][:2], lines[2][:3], lines[-1][:2]) == (
        ["intercept", "0"],
        ["x", "1.3", "0.1732051"],
        ["x=5", "6.5"],
    )


def test_a_single_column_gives_its_mean(run):
    assert run("y\n1\n2\n6\n", "--json")["coefficients"] == [3]


def test_progress_is_shown_on_a_terminal_only(run, monkeypatch):
    content = "x,y\n" + "1,2\n2,3\n3,5\n" * 8000
    assert "rows read" not in run(content)
    monkeypatch.setattr(type(sys.stderr), "isatty", lambda _: True)
    assert "24,000 rows read" in run(content)


def test_the_plot_shows_the_data_the_line_and_both_bands(run, tmp_path):
    run(CLEAN.replace("x", "$x_$"), "--plot", str(tmp_path / "fit.png"))
    assert imread(tmp_path / "fit.png").std() > 0
    data = np.array([[1, 2, 3, 4], [1.5, 2.5, 3.5, 5.5]])
    fit = dv.regress(np.vander(data[0], 2, increasing=True), data[1])
    (axes,) = plot.draw(fit, Design(("x",)), data, "y", 0.95).axes
    points, line = axes.lines
    assert points.get_xydata().T.tolist() == data.tolist()
    assert line.get_ydata() == pytest.approx(1.3 * line.get_xdata())
    tops = [band.get_paths()[0].vertices[:, 1].max() for band in axes.collections]
    end = fit.predict([1, 4])
    assert tops == pytest.approx([end.mean_upper[0], end.upper[0]])


def test_row_labels_are_no_predictor(run):
    assert run(",x,y\n0,1,1.5\n1,2,2.5\n5,3,3.5\n3,4,5.5\n", "--json")["coefficients"] == LINE


def test_a_plot_that_fails_leaves_the_earlier_one(run, tmp_path, monkeypatch):
    def failing(figure, file, **_):
        file.write(b"half")
        raise OSError("no space")

    (path := tmp_path / "fit.png").write_bytes(b"earlier")
    monkeypatch.setattr(plot.Figure, "savefig", failing)
    assert "no space" in run(CLEAN, "--plot", str(path)) and path.read_bytes() == b"earlier"


def test_a_plot_does_not_replace_the_data(run, tmp_path):
    (tmp_path / "fit.svg").symlink_to(tmp_path / "data.csv")
    assert "replace the input" in run(CLEAN, "--plot", str(tmp_path / "fit.svg"))
    assert (tmp_path / "data.csv").read_text() == CLEAN
