"""False claims that a rule would prove if it lacked a side condition, each beside a true one that it must prove."""

import pytest

import derivant as dv


@pytest.mark.parametrize("mean", ["a", "b", "m"])
def test_a_moment_does_not_depend_on_what_a_parameter_is_called(mean):
    assume = [f"vector {mean} : p", "spd S : p", f"x ~ Normal({mean}, cov=S)"]
    claim = f"E[x*x.T*x] == ({mean}.T*{mean} + trace(S))*{mean} + 2*S*{mean}"
    assert dv.prove(claim, assume).status == "proved"
    assert dv.prove(f"{claim} + S*{mean}", assume).status == "refuted"


X = "X ~ Normal(0, var=1)"
MATRICES = ["spd S : p", "matrix A : p x p"]
VARIANCES = ["v ~ InvGamma(1/4, scale=1)", "v ~ InvGamma(3, scale=1)"]
# A formula whose inner mean is 0; laws under which it has no expectation; and laws under which that is 0.
CANCELLING = [
    ("X/Y", [X, "Y ~ Normal(0, var=1)"], [X, "Y ~ Gamma(2, rate=1)"]),
    ("(X*Y)**3", [X, "Y ~ StudentT(2)"], [X, "Y ~ StudentT(5)"]),
    ("X*Y**3*Y", [X, "Y ~ StudentT(2)"], [X, "Y ~ Normal(0, var=1)"]),
    ("sin(X)/Y", [X, "Y ~ Exponential(rate=1)"], [X, "Y ~ Gamma(2, rate=1)"]),
    ("(2*B - 1)/Y", ["B ~ Bernoulli(1/2)", "Y ~ Exponential(rate=1)"], ["B ~ Bernoulli(1/2)", "Y ~ Gamma(2, rate=1)"]),
    ("(x[1] - x[2])/Y", *(["x[i] ~ Poisson(1) for i in 1..3", f"Y ~ Gamma({a}, rate=1)"] for a in (1, 2))),
    ("(Max(x) - 3/4)/Y", *(["x[i] ~ Uniform(0, 1) for i in 1..3", f"Y ~ Gamma({a}, rate=1)"] for a in (1, 2))),
    ("Y**3", *([f"s ~ InvGamma({a}, scale=1)", "Y ~ Normal(0, var=s)"] for a in (1, 2))),
    ("Y", *(["K ~ Geometric(1/2)", f"Y ~ Normal(0, var={v})"] for v in ("16**K", "K"))),
    ("Y", *([f"v ~ Uniform({a}, 3)", "Y ~ StudentT(v)"] for a in (1, 2))),
    ("y", *(["spd S : p", f"W ~ InvWishart({n}, scale=S)", "y ~ Normal(0*ones(p), cov=W)"] for n in ("p", "p + 2"))),
    ("y[1]**3", *(["spd S : p", f"W ~ InvWishart(p + {n}, scale=S)", "y ~ Normal(0, cov=W)"] for n in (2, 3))),
    ("L*A*y", *([*MATRICES, f"L ~ Wishart(p + {n}, scale=S)", "y ~ Normal(0, precision=L)"] for n in (0, 1))),
    ("y*y.T*L*y", *([*MATRICES, f"L ~ Wishart(p + {n}, scale=S)", "y ~ Normal(0, precision=L)"] for n in (0, 1))),
    (
        "Y",
        *([*MATRICES, f"W ~ InvWishart(p + {n}, scale=S)", "Y ~ MatrixNormal(0, rowcov=W, colcov=S)"] for n in (0, 2)),
    ),
    ("L[1, 2]", *([v, "L ~ Wishart(3, scale=v*eye(2))"] for v in VARIANCES)),
    ("Y", *([v, "Y ~ TruncatedNormal(0, var=v)"] for v in VARIANCES)),
    ("Sum((2*i - n - 1)*x[i], (i, 1, n))", *([v, "x[i] ~ Normal(0, var=v) for i in 1..n"] for v in VARIANCES)),
    ("Sum(x[i], (i, 1, N))", *([v, "N ~ Poisson(v**2)", "x[i] ~ Normal(0, var=1) for i in 1..N"] for v in VARIANCES)),
]


@pytest.mark.parametrize(("formula", "divergent", "convergent"), CANCELLING)
def test_an_inner_mean_of_zero_hides_no_divergence(formula, divergent, convergent):
    assert not dv.prove(f"E[{formula}] == 0", divergent).accepted
    assert dv.prove(f"E[{formula}] == 0", convergent).status == "proved"


@pytest.mark.parametrize(
    ("claim", "laws"),
    [
        ("E[S*x] == 0", ["S ~ InvWishart(d + 3/2, scale=P)", "x ~ Normal(0, cov=S)"]),
        ("E[inv(L)*x] == 0", ["L ~ Wishart(d + 3/2, scale=P)", "x ~ Normal(0, precision=L)"]),
    ],
)
def test_a_vector_times_its_heavy_tailed_covariance_has_no_mean(claim, laws):
    """For d = 1 the variance is inverse gamma with shape 5/4, so it has no moment of order 3/2."""
    assert dv.prove(claim, ["spd P : d", *laws]).status == "undecided"


COUNTED = ["N ~ Poisson(r)", "x[i] ~ Exponential(rate=1) for i in 1..N"]
CHAIN = [X, "Y ~ Normal(X, var=1)", "Z ~ Normal(Y, var=1)"]


@pytest.mark.parametrize(
    ("false", "true", "laws"),
    [
        ("E[Sum(x[i], (i, 1, N))/N] == 1", "E[Sum(x[i], (i, 1, N))/(N + 1)] == 1 - (1 - exp(-r))/r", COUNTED),
        ("E[x[1]] == 1", "E[exp(Sum(x[i], (i, 1, N))/2)] == exp(r)", COUNTED),
        ("Sum(x[i], (i, 1, N)) > 0", "Var[Sum(x[i], (i, 1, N))] == 2*r", COUNTED),
        ("E[(-2)**K/K] == -log(2)", "E[(-1)**K/K] == -log(3/2)", ["K ~ Geometric(1/2)"]),
        ("E[exp(X)*sin(X)/X] == pi/2", "E[sin(X)/X] == pi/4", ["X ~ Exponential(rate=1)"]),
        ("E[X*Y] == 0", "E[Y] == E[W]", [X, "random W", "Y ~ Normal(W, var=1)"]),  # W may be X
        ("E[X | Z] == 0", "E[X | Z] == Z/3", CHAIN),
        ("E[X | Y, Z] == Z/3", "E[X | Y, Z] == Y/2", CHAIN),
        ("E[Z | X + Y == 5] == 2", "E[Z | Y == 5] == 5", CHAIN),
        ("E[X | Y == 1/2] == 1/2", "E[1/X | Y == 1/2] == 1/log(2)", ["X ~ Uniform(0, 1)", "Y ~ Uniform(0, X)"]),
        ("E[X | X - Y == 2] == 2", "E[X | X + Y == 2] == 1", ["X ~ Poisson(1)", "Y ~ Poisson(1)"]),
    ],
)
def test_counts_and_conditions(false, true, laws):
    assert dv.prove(false, laws).status != "proved"
    assert dv.prove(true, laws).status == "proved"


@pytest.mark.parametrize(
    ("claim", "loose", "enough"),
    [
        ("trace(eye(n - p)) > 0", "n >= p", "n > p"),
        ("ones(n - 1).T*ones(n - 1) > 0", "n >= 1", "n > 1"),
        ("ones(N).T*ones(N) > 0", "N ~ Poisson(1)", "N ~ Geometric(1/2)"),
        ("Vector(a, (i, 1, x)).T*Vector(1, (i, 1, x)) == a*x", "x > 1", "positive integer x"),
        ("Vector(i, (i, 1, x))[1] == 1", "x > 1", "positive integer x"),
    ],
)
def test_a_size_is_a_positive_integer(claim, loose, enough):
    assert dv.prove(claim, [loose]).status != "proved"
    assert dv.prove(claim, [enough]).status == "proved"


@pytest.mark.parametrize(
    ("body", "value", "enough", "loose"),
    [
        ("(x - m)*(1 + (x - m)**2)**(-a)", "0", "a > 1", "a > 1/2"),
        ("Abs(x - m)*(1 + (x - m)**2)**(-a)", "1/(a - 1)", "a > 1", "a > 1/2"),
        ("x*exp(-Abs(x - m)/a)", "2*a*m", "a > 0", "a != 0"),
    ],
)
def test_a_symmetry_hides_no_divergence(body, value, enough, loose):
    claim = f"Integral({body}, (x, -oo, oo)) == {value}"
    assert dv.prove(claim, [enough]).status == "proved"
    assert dv.prove(claim, [loose]).status != "proved"
    assert dv.prove(f"{claim} + 1", [enough]).status == "refuted"
