"""The commands that prove, integrate, evaluate and derive, as a user calls them."""

import json
import math
import os
import shutil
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


@pytest.fixture
def pumps(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLES / "failures.model", "pumps.txt")
    shutil.copy(EXAMPLES / "failures.csv", "data.txt")
    return "derive", "pumps.txt", "--posterior", "lambda", "--data", "data.txt", "a=1", "b=2"


@pytest.mark.parametrize("source", ["pumps.txt", "data.txt"])
@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_an_input_is_never_replaced(run, pumps, source, link):
    before, out = Path(source).read_bytes(), Path("other.txt" if link else source).absolute()
    if link:
        link(source, out)
    status, _, err = run(*pumps, "--out", out)
    assert status == 2 and f"replace the input {source}" in err and Path(source).read_bytes() == before


def test_the_ending_gives_the_format_or_is_refused(run, pumps, monkeypatch):
    assert run(*pumps, "--out", "page.TEX")[0] == 0 and r"\begin{align}" in Path("page.TEX").read_text()
    monkeypatch.setenv("PATH", "")
    for name, cause in (("page.docx", "say --format"), ("page.pdf", "none of pdflatex")):
        status, _, err = run(*pumps, "--out", name)
        assert status == 2 and cause in err and not Path(name).exists()


def test_log_leaves_a_laws_parameters_alone(run, pumps):
    values = dict(line.split(" = ") for line in run(*pumps, "lambda=0.07", "--log")[1].splitlines()[-3:])
    assert float(values["lambda: Gamma shape"]) == 23
    assert float(values["log p(lambda)"]) == pytest.approx(math.log(stats.gamma.pdf(0.07, 23, scale=1 / 301)))


def test_derive_takes_the_readers_options(run, pumps):
    Path("data.txt").write_bytes("Pump;Hours;Failures\nSüd;1.250;5\n".encode("cp1252"))
    assert "Gamma rate = 1252.0" in run(*pumps, "--encoding", "cp1252", "--decimal", ",")[1]


@pytest.mark.parametrize("given", [(), ("t=1,2",)])
def test_one_column_does_not_serve_two_names(run, pumps, given):
    Path("pumps.txt").write_text(
        "positive a, b\npositive vector T : n\nlambda ~ Gamma(a, rate=b)\n"
        "t[i] ~ Exponential(rate=lambda*T[i]) for i in 1..n\nobserve t\n"
    )
    Path("data.txt").write_text("t,exposure\n1,5\n2,6\n")
    _, out, err = run(*pumps, *given)
    assert "no column 'T'" in err if given else "Gamma rate needs T" in out


def test_the_data_give_their_own_length(run, pumps):
    Path("pumps.txt").write_text(
        "positive a, b\nlambda ~ Gamma(a, rate=b)\nt[i] ~ Exponential(rate=lambda) for i in 1..n\nobserve t\n"
    )
    Path("data.txt").write_text("t\n1\n2\n6\n")
    assert "Gamma shape = 4.0" in run(*pumps)[1]
    assert "but n is 5" in run(*pumps, "n=5")[2]


def test_derive_says_that_a_lone_value_is_not_normalised(run):
    values = ["mu=1", "y=1,2", "a=1", "b=1", "m=0", "v=1"]
    out = run("derive", EXAMPLES / "gibbs.model", "--posterior", "mu", "--unnormalised", *values)[1]
    assert out.splitlines()[-1].startswith("unnormalised posterior = ")


GROUPS = """
g[i] in 1..m for i in 1..n
theta[k] ~ Normal(0, var=1) for k in 1..m
y[i] ~ Normal(theta[g[i]], var=1) for i in 1..n
observe y
"""


def test_derive_and_estimate_take_the_names_of_groups(run, pumps):
    Path("groups.model").write_text(GROUPS)
    Path("groups.csv").write_text("g,y\nsouth,1.5\nnorth,4\nsouth,3\n")
    _, out, _ = run("estimate", "groups.model", "theta", "--data", "groups.csv")
    assert out.endswith("groups of g, in order: north, south\n[2.0, 1.5]\n")
    _, out, _ = run("derive", "groups.model", "--evidence", "--data", "groups.csv")
    evidence = stats.multivariate_normal(cov=[[2, 0, 1], [0, 2, 0], [1, 0, 2]]).pdf([1.5, 4, 3])
    assert float(out.split()[-1]) == pytest.approx(evidence, rel=1e-12)


def test_evidence_that_underflows_comes_with_its_logarithm(run, pumps):
    Path("groups.model").write_text(GROUPS)
    Path("groups.csv").write_text("g,y\nnorth,100\n")
    _, out, _ = run("derive", "groups.model", "--evidence", "--data", "groups.csv")
    assert float(out.split()[-1].rstrip(")")) == pytest.approx(stats.norm.logpdf(100, scale=2**0.5), rel=1e-12)


def test_derive_takes_a_files_decimals_exactly(run, pumps):
    Path("spread.model").write_text("positive v\ny[i] ~ Normal(mu, var=v) for i in 1..n\nobserve y\n")
    Path("far.csv").write_text("y\n1000000000.1\n1000000000.3\n")
    _, out, _ = run("estimate", "spread.model", "mu,v", "--data", "far.csv")
    assert float(out.split()[-1]) == pytest.approx(0.01, rel=1e-12)


def test_labels_that_look_alike_are_pointed_out_or_are_one(run, pumps):
    Path("groups.model").write_text(GROUPS)
    Path("groups.csv").write_text("g,y\ncaf\u00e9,1\ncafe\u0301,2\nEast,4\neast,6\n", encoding="utf-8")
    _, out, err = run("estimate", "groups.model", "theta", "--data", "groups.csv")
    assert out.endswith("East, caf\u00e9, east\n[2.0, 1.0, 3.0]\n")
    assert err == "derivant: in column 'g', 'East' and 'east' are taken as two groups\n"


def test_eval_takes_a_formula(run):
    assert run("eval", "(1 - cos(x))/x**2", "x=1e-20") == (0, "0.5\n", "")
    assert run("eval", "-x**2", "x=1,2")[1] == "[-1.0, -4.0]\n"
    assert run("eval", "det(A)", "A=[[2,1],[1,2]]", "--assume", "spd A : p", "--digits", "3")[1] == "3.00\n"
    assert "product is written with *" in run("eval", "2x", "x=1")[2]


def test_no_command_lists_them(run):
    status, _, err = run()
    assert status == 2 and "regress" in err
