"""What pandas, R and Excel write by default, through both commands that fit."""

import json

import numpy as np
import pandas as pd
import pytest

import derivant as dv
from derivant.cli import main

ROWS = [("south", 1, 2.5), ("north", 2, 4.25), ("south", 3, 5.5), ("far west", 4, 8.5), ("north", 5, 9.75)]
FRAME = pd.DataFrame(ROWS, columns=["g", "x", "y"])
MODEL = """
g[i] in 1..m for i in 1..n
vector x : n
theta[j] ~ Normal(0, var=1) for j in 1..m
y[i] ~ Normal(theta[g[i]] + 2*x[i], var=1) for i in 1..n
observe y
"""
MEANS = {"far west": 0.5 / 2, "north": 0, "south": 0}  # each group's sum of y - 2x, over its count plus 1


def lines(header, row, end="\n"):
    return "".join(line + end for line in (header, *(row.format(k, *cells) for k, cells in enumerate(ROWS, 1))))


EXPORTS = {
    "pandas": FRAME.to_csv().encode(),
    "write.csv": lines('"","g","x","y"', '"{}","{}",{},{}').encode(),
    "write.csv2": lines('"";"g";"x";"y"', '"{}";"{}";{};{}').replace(".", ",").encode(),
    "write.table": lines('"g" "x" "y"', '"{}" "{}" {} {}').encode(),
    "write.table with tabs": lines('"g"\t"x"\t"y"', '"{}"\t"{}"\t{}\t{}').encode(),
    "Excel CSV": lines("g,x,y", "{1},{2},{3}", "\r\n").encode(),
    "Excel CSV UTF-8": lines("g,x,y", "{1},{2},{3}", "\r\n").encode("utf-8-sig"),
    "Excel semicolons": lines("g;x;y", "{1};{2};{3}", "\r\n").replace(".", ",").encode(),
    "Excel Unicode text": lines("g\tx\ty", "{1}\t{2}\t{3}", "\r\n").encode("utf-16"),
}


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "groups.model").write_text(MODEL)

    def run(content, command):
        (tmp_path / "data.csv").write_bytes(content)
        status = main(command.split())
        return capsys.readouterr()[bool(status)]

    return run


@pytest.mark.parametrize("content", EXPORTS.values(), ids=EXPORTS)
def test_both_commands_read_it(run, content):
    line = json.loads(run(content, "regress data.csv --response y --predictors x --json"))
    assert line["coefficients"] == pytest.approx(np.polyfit(FRAME.x, FRAME.y, 1)[::-1])
    fit = json.loads(run(content, "fit groups.model --variational --data data.csv --json"))
    assert dict(zip(fit["levels"]["g"], fit["mean"]["theta"], strict=True)) == pytest.approx(MEANS)


def test_row_names_are_no_predictor_and_truths_are_numbers(run):
    content = b'"treated" "y"\n"1" TRUE 3\n"2" FALSE 1\n"3" TRUE 5\n"4" FALSE 1\n'
    assert json.loads(run(content, "regress data.csv --response y --json"))["coefficients"] == [1, 3]


def test_a_cell_too_many_is_still_refused_without_quotes(run):
    assert "3 cells, but the header has 2" in run(b"x,y\n1,2,5\n2,3,5\n3,5,5\n", "regress data.csv --response y")


@pytest.mark.parametrize("cell", ["", "NA"])
def test_a_missing_label_is_no_group(run, cell):
    assert "row 3, column 'g'" in run(f"g,x,y\na,1,2\n{cell},2,3\n".encode(), "fit groups.model --data data.csv")


def test_numbers_as_labels_stand_for_themselves(run):
    fit = json.loads(run(b"g,x,y\n3,0,2\n1,0,4\n", "fit groups.model m=3 --variational --data data.csv --json"))
    assert fit["mean"]["theta"] == pytest.approx([2, 0, 1])


def test_a_run_takes_text_and_shows_it():
    sampler = dv.Model(MODEL).gibbs()
    assert "theta[far west]" in str(sampler.run(dict(FRAME.items())))
    ordered = FRAME.astype({"g": pd.CategoricalDtype(["south", "north", "far west", "east"])})
    run = sampler.run(dict(ordered.items()))
    assert run.levels == {"g": ["south", "north", "far west", "east"]}
    assert run.mean("theta") == pytest.approx([0, 0, 0.25, 0], abs=0.06)
    with pytest.raises(dv.DomainError, match=r"g\[2\] is None"):
        sampler.run({"g": ["a", None], "x": [1, 2], "y": [1, 2]})
