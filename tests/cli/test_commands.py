"""The commands that prove, integrate, evaluate and derive, as a user calls them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from scipy import stats

from derivant.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(capsys):
    def call(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call


def test_help_imports_nothing_heavy():
    code = "import sys\nfrom derivant.cli import main\ntry: main(['--help'])\nfinally: print(sorted(sys.modules))"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "integrate" in output and not any(f"'{name}'" in output for name in ("sympy", "numpy", "flint"))


def test_eval_prints_just_the_number(run):
    status, out, _ = run("eval", "student-t-predictive", "y=1", "m=0", "h=0.5", "R=3", "nu=1000")
    assert status == 0 and float(out) == pytest.approx(stats.t.pdf(1, 1000, 0, 0.0045**0.5), rel=1e-9)
    assert run("eval", "straight-line-evidence", "--digits", 25)[1].strip() == "0.0004595194714348586125959962"


def test_eval_names_several_results(run):
    out = run("eval", "gaussian-product", "m1=0", "m2=5", "s1=-3", "s2=4")[1]
    assert out.splitlines()[:2] == ["mu = 1.8", "sigma = 2.4"] and out.splitlines()[-1] == "product needs x"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["eval", "student-t-predictive", "y=1"], "missing for"),
        (["eval", "student-t-predictive", "y=one"], "the value of y"),
        (["eval", "student-t-predictive", "z=1"], "no argument called z"),
        (["eval", "student-t-predictive", "y=1", "m=0", "h=0", "R=-1", "nu=2"], "R > 0"),
        (["eval", "studnet-t-predictive"], "did you mean `student-t-predictive`"),
        (["prove", "x +* 1 == 2"], "column 4"),
        (["integrate", "x", "x", "0"], "in threes"),
        (["derive", "no-such.model"], "no-such.model"),
        (["derive", EXAMPLES / "normal.model", "--posterior", "sigma"], "not a variable"),
        (["frobnicate"], "invalid choice"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(run, arguments, message):
    status, _, err = run(*arguments)
    assert status == 2 and message in err and err.count("\n") == 1


def test_prove_exits_by_its_verdict(run):
    assert run("prove", "-x == Abs(x)", "--assume", "x < 0")[0] == 0
    status, out, _ = run("prove", "sqrt(s**2) == s")
    assert status == 1 and "holds if s > 0" in out
    tested = ["prove", "gamma(x)*gamma(1 - x) == pi/sin(pi*x)", "--assume", "0 < x < 1"]
    assert (run(*tested)[0], run(*tested, "--require-proof")[0]) == (0, 1)


def test_integrate(run):
    status, out, _ = run("integrate", "exp(-a*x**2)", "x", "-oo", "oo", "--assume", "a > 0", "--format", "json")
    assert status == 0 and json.loads(out)["steps"][-1]["right"] == "sqrt(pi/a)"
    status, _, err = run("integrate", "q**k", "k,0,oo", "--sum", "--assume", "q > 0")
    assert status == 1 and "q < 1" in err


def test_derive_with_a_csv(run, tmp_path):
    page = tmp_path / "appendix.tex"
    model, data = EXAMPLES / "failures.model", EXAMPLES / "failures.csv"
    status, out, _ = run("derive", model, "--data", data, "a=1", "b=2", "lambda=0.07", "--out", page)
    values = dict(line.split(" = ") for line in out.splitlines() if " = " in line)
    assert status == 0 and float(values["p(lambda)"]) == pytest.approx(stats.gamma.pdf(0.07, 23, scale=1 / 301))
    assert float(values["lambda: Gamma rate"]) == 301
    assert run("check", "--strict", page)[0] == 0


def test_derive_builds_a_design_matrix(run, tmp_path):
    data = tmp_path / "line.csv"
    data.write_text("t;Y\r\n0;1,0\r\n1;3,0\r\n")
    options = ["--posterior", "beta", "--data", data, "--matrix", "X=1,t", "s=1", "lambda=1"]
    lines = run("derive", EXAMPLES / "ridge.model", *options)[1].splitlines()
    assert json.loads(lines[-2].removeprefix("beta: Normal mean = ")) == pytest.approx([1, 1])
