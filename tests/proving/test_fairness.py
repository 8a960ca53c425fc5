"""A verdict says what it leaves out, and refutes only what is false."""

import pytest

import derivant as dv
from derivant.errors import NotationError, UnsupportedError

SHAPED = ["vector u, v : n", "matrix A : n x n", "matrix X : n x p"]


@pytest.mark.parametrize(
    "claim",
    [
        "Abs(v) == v",
        "Sum(v[i]**2, (i, 1, n)) == ones(n).T*v**2",
        "u/v == u/v",
        "norm(X)**2 == trace(X.T*X)",
        "diag(v.T) == diag(v)",
        "X.T*X >= 0",
        "w[1] == w[1]",
        "diff(v*v.T, v) == 0",
    ],
)
def test_unsupported_notation_is_an_error(claim):
    with pytest.raises(UnsupportedError):
        dv.prove(claim, SHAPED)


@pytest.mark.parametrize("claim", ["X*X == A", "det(X) == 1", "X == X.T"])
def test_a_true_misfit_is_refuted(claim):
    assert dv.prove(claim, [*SHAPED, "n >= p"]).status == "refuted"


@pytest.mark.parametrize(
    ("claim", "assume"),
    [
        ("det(X*X.T) == det(X.T)**2", ["p == n", "matrix X : n x p"]),
        ("u.T*v == v.T*u", ["vector u : n", "vector v : m", "m == k", "k == n"]),
        ("X*eye(p) == eye(p)*X", ["matrix X : n x p", "n == p"]),
        ("trace(G) == trace(X*X.T)", ["matrix X : n x p", "let G = X.T*X", "n == p"]),
        ("Sum(u[i]*v[i], (i, 1, m)) == u.T*v", ["vector u : n", "positive vector v : m", "n == m"]),
    ],
)
def test_dimensions_assumed_equal_fit(claim, assume):
    assert dv.prove(claim, assume).accepted


@pytest.mark.parametrize("ties", [["n == m + 0"], ["n <= m", "m <= n"], ["n == 3", "m == 3"]])
def test_a_tie_that_shapes_cannot_use_is_named(ties):
    with pytest.raises(UnsupportedError, match=ties[0][:4]):
        dv.prove("u.T*v == v.T*u", ["vector u : n", "vector v : m", *ties])


def test_a_proviso_that_makes_a_matrix_square_says_so():
    claim = "inv(X.T*X)*X.T == X.T*inv(X*X.T)"
    assert {"n == p", "p == n"} & set(dv.prove(claim, "matrix X : n x p").conditions)
    assert not any("==" in each for each in dv.prove("inv(X.T*X)*X.T*X == I", "matrix X : n x p").conditions)


@pytest.mark.parametrize(
    ("claim", "assume", "added"),
    [
        ("binomial(m, 3) == binomial(m, m - 3)", ["integer m"], ["m + 1 > 0"]),
        ("atan(x) + atan(1/x) == sign(x)*pi/2", [], ["x != 0"]),
        ("atan(x) + atan(1/x) == pi/2", ["x > 0"], []),
    ],
)
def test_poles_are_among_the_conditions(claim, assume, added):
    verdict = dv.prove(claim, assume)
    assert verdict.status == "tested"
    assert list(verdict.conditions) == assume + added


@pytest.mark.parametrize(
    "tie", [["Y == a*X + Z"], ["Z == Y - a*X"], ["W == a*X", "Y == W + Z"], ["2*Y == 2*a*X + 2*Z"]]
)
def test_an_equation_makes_a_symbol_random(tie):
    assume = [*tie, "random X, Z"]
    assert not dv.prove("Var[Y] == 0", assume).accepted
    assert dv.prove("Cov[X, Y] == a*Var[X] + Cov[X, Z]", assume).accepted


def test_a_moment_ties_nothing():
    assert dv.prove("E[m*X] == m**2", ["random X", "m == E[X]"]).status == "proved"


def test_an_ambiguous_tie_is_refused():
    with pytest.raises(NotationError, match="declare which"):
        dv.prove("Var[X] == 0", ["random X", "X == m + s*Z"])


def test_an_index_past_the_sizes_tried_refutes_nothing():
    assert dv.prove("v[500]**2 >= 0", "vector v : n").status != "refuted"


@pytest.mark.parametrize(
    ("claim", "assume"),
    [
        ("Gamma(x | 2, rate=3) >= 0", []),
        ("Uniform(x | 0, 2) == 0", ["x > 2"]),
        ("Binomial(5 | 3, 1/2) + Poisson(1/2 | 3) == 0", []),
    ],
)
def test_a_density_is_zero_off_its_support(claim, assume):
    assert dv.prove(claim, assume).accepted


def test_off_its_support_a_density_is_not_its_formula():
    assert dv.prove("Exponential(x | rate=1) == exp(-x)").status == "refuted"
    assert not dv.prove("diff(Exponential(x | rate=1), x) == -exp(-x)", "x < 0").accepted
