"""Moments of random variables with laws. The values are those of textbooks, or of simulation."""

import numpy as np
import pytest

import derivant as dv
from derivant.distributions.families import ALL
from derivant.notation.build import number
from derivant.notation.context import Context
from derivant.numeric.evaluator import Evaluator

NORMAL = ["positive v", "X ~ Normal(m, var=v)"]
SAMPLE = ["positive v", "x[i] ~ Normal(m, var=v) for i in 1..n", "j in 1..n", "l in 1..n"]
VECTOR = ["vector m, a : p", "spd S : p", "symmetric A : p", "x ~ Normal(m, cov=S)"]
CHAIN = ["positive v, w", "Y ~ Normal(X, var=v)", "X ~ Normal(m, var=w)"]
WEIGHTS = ["positive vector a : K", "k in 1..K", "w ~ Dirichlet(a)", "z ~ Categorical(w)"]
WISHART = ["spd V : d", "nu > d + 1", "L ~ Wishart(nu, scale=V)"]

# A formula, its value, a near miss, and the assumptions.
VALUES = [
    ("E[X**4]", "m**4 + 6*m**2*v + 3*v**2", "m**4 + 6*m**2*v + v**2", NORMAL),
    ("E[exp(t*X)]", "exp(m*t + v*t**2/2)", "exp(m*t)", NORMAL),
    ("Cov[X, X**2]", "2*m*v", "0", NORMAL),
    ("E[X | X > c]", "c + 1/r", "1/r", ["positive r, c", "X ~ Exponential(rate=r)"]),
    ("Var[X | X > c]", "1/r**2", "2/r**2", ["positive r, c", "X ~ Exponential(rate=r)"]),
    ("E[x[j]*x[l]]", "m**2 + delta(j, l)*v", "m**2", SAMPLE),
    ("E[x[j]**2*x[l]**2]", None, "(m**2 + v)**2", SAMPLE),
    ("Var[Sum(x[i], (i, 1, n))/n]", "v/n", "v", SAMPLE),
    ("E[Sum((x[i] - Sum(x[k], (k, 1, n))/n)**2, (i, 1, n))]", "(n - 1)*v", "n*v", SAMPLE),
    ("E[Product(exp(x[i]), (i, 1, n))]", "exp(n*m + n*v/2)", "exp(n*m + n**2*v/2)", SAMPLE),
    ("E[Product(exp(x[j]), (i, 1, n))]", None, "exp(n*m + n*v/2)", SAMPLE),
    ("E[x*x.T]", "m*m.T + S", "m*m.T", VECTOR),
    ("E[a.T*x*x]", "a.T*m*m + S*a", "a.T*m*m + trace(S)*a", VECTOR),
    ("Var[x.T*A*x]", "2*trace(A*S*A*S) + 4*m.T*A*S*A*m", "2*trace(A*S*A*S)", VECTOR),
    ("Var[Y]", "v + w", "v", CHAIN),
    ("Cov[X, Y]", "w", "0", CHAIN),
    ("E[Y*X | X]", "X**2", "m*X", CHAIN),
    ("E[Y | X == 2]", "2", "m", CHAIN),
    ("E[X | Y]", None, "m", CHAIN),
    ("E[X | Y == 2]", None, "m", CHAIN),
    ("E[delta(z, k)]", "a[k]/Sum(a[j], (j, 1, K))", "1/K", WEIGHTS),
    ("E[log(w[k])]", "digamma(a[k]) - digamma(Sum(a[j], (j, 1, K)))", "log(a[k]/Sum(a[j], (j, 1, K)))", WEIGHTS),
    ("E[inv(L)]", "inv(V)/(nu - d - 1)", "inv(V)/nu", WISHART),
    ("E[L*L]", None, "nu**2*V*V", WISHART),
    ("entropy(Exponential(rate=r))", "1 - log(r)", "1 + log(r)", ["positive r"]),
    ("KL(Poisson(a), Poisson(b))", "a*log(a/b) + b - a", "b*log(b/a) + a - b", ["positive a, b"]),
    ("KL(Normal(0, var=1), Exponential(rate=1))", None, "-log(2*pi)/2 - 1/2", []),
    ("E[Max(x)]", "n*c/(n + 1)", "c/2", ["x[i] ~ Uniform(0, c) for i in 1..n"]),
    ("E[K | K > 0]", "r/(1 - exp(-r))", "r + 1", ["K ~ Poisson(r)"]),
    # A moment depends on the parameters of the law, though it does not show them.
    ("diff(E[X**2], m)", "2*m", "0", NORMAL),
    ("diff(m*E[Y], m)", "2*m", "m", CHAIN),
    ("Integral(E[X], (m, 0, 1))", None, "m", NORMAL),
    ("Sum(E[X], (m, 1, 3))", None, "3*m", NORMAL),
    # These have no value, or none that the laws fix.
    ("E[X]", None, "b/(a - 1)", ["positive a, b", "X ~ InvGamma(a, scale=b)"]),
    ("E[X*Y]", None, "0", ["X ~ Normal(0, var=1)", "Y ~ StudentT(1)"]),
    ("E[Y]", None, "0", ["s ~ InvGamma(1/2, scale=1)", "Y ~ Normal(0, var=s)"]),
    ("E[X*Y]", None, "m*E[Y]", [*NORMAL, "random Y"]),
    ("E[Abs(X)]", None, "m", [*NORMAL, "X > 0"]),
    ("E[K]", None, "m", [*NORMAL, "K ~ Poisson(X)"]),
    ("E[K/K]", None, "1", ["K ~ Poisson(1)"]),
]


@pytest.mark.parametrize(("formula", "value", "miss", "assume"), VALUES)
def test_the_value_is_proved_and_a_near_miss_is_not(formula, value, miss, assume):
    wrong = dv.prove(f"{formula} == {miss}", assume)
    if value is None:
        assert not wrong.accepted
    else:
        assert dv.prove(f"{formula} == {value}", assume).status == "proved"
        assert wrong.status == "refuted"


def alike(law, *others):
    return [f"X ~ {law}", f"Y ~ {law}", *others]


# Each is 0 given its first variable. With the first value for {} it has no expectation, and with the second it has.
CANCELLING = [
    ("X**2 - Y**2", alike("LogNormal(0, var=V)", "V ~ Exponential(rate={})"), "3/2", "3"),
    ("X**3 - Y**3", alike("LogNormal(0, var=V)", "V ~ Exponential(rate={})"), "2", "5"),
    ("(X**2 - Y**2)/A**2", alike("Poisson(A)", "A ~ Uniform({}, 2)"), "0", "1"),
    ("1/X - 1/Y", alike("InvGamma(2, scale=A)", "A ~ Uniform({}, 2)"), "0", "1"),
    ("log(X) - log(Y)", alike("Beta(A, 1)", "A ~ Uniform({}, 2)"), "0", "1"),
    (
        "(x[1] + x[2])*(x[1] - x[2])",
        ["V ~ Exponential(rate={})", "x[i] ~ LogNormal(0, var=V) for i in 1..2"],
        "3/2",
        "3",
    ),
    ("X**3", ["A ~ Uniform({}, 8)", "X ~ StudentT(A, 0, 1)"], "3", "7"),
    ("x[1]*x[2]", ["A ~ Uniform({}, 4)", "x ~ StudentT(A, [0, 0], shape=[[1, 0], [0, 1]])"], "2", "3"),
    ("C*(-1)**z", ["z ~ Categorical([1/2, 1/2])", "C ~ StudentT({})"], "1", "2"),
    ("V*X", ["V ~ Pareto({}, scale=1)", "X ~ TruncatedNormal(0, var=V, lower=-1, upper=1)"], "1/2", "2"),
    ("Sum(x[i], (i, 1, N))", ["N ~ NegativeBinomial(1, {})", "x[i] ~ Normal(0, sd=4**N) for i in 1..N"], "1/2", "7/8"),
]


@pytest.mark.parametrize(("subject", "laws", "heavy", "light"), CANCELLING)
def test_means_that_cancel_hide_no_divergence(subject, laws, heavy, light):
    verdicts = (dv.prove(f"E[{subject}] == 0", [law.format(value) for law in laws]) for value in (heavy, light))
    assert [verdict.status for verdict in verdicts] == ["undecided", "proved"]


@pytest.mark.parametrize(
    ("wave", "law", "growth", "conditionally", "absolutely"),
    [
        ("Product(-1, (j, 1, X))/X", "Geometric(1/2)", "2**X", "-log(2)", "-log(3/2)"),
        ("(2*Sum((-1)**j, (j, 0, X)) - 1)/X", "Geometric(1/2)", "2**X", "-log(2)", "-log(3/2)"),
        ("Integral(cos(t), (t, 0, X))/X", "Exponential(rate=1)", "exp(X)", "pi/2", "pi/4"),
        ("indicator(X > 0)*sin(X)*exp(-log(X))", "Laplace(0, scale=1)", "exp(X)", "pi/4", None),
    ],
)
def test_a_wave_must_converge_absolutely_however_it_is_written(wave, law, growth, conditionally, absolutely):
    assert dv.prove(f"E[{wave}*{growth}] == {conditionally}", [f"X ~ {law}"]).status == "undecided"
    assert not absolutely or dv.prove(f"E[{wave}] == {absolutely}", [f"X ~ {law}"]).status == "proved"


def test_a_verdict_on_a_stack_of_matrices_can_be_shown():
    laws = ["L[k] ~ Wishart(2, scale=S) for k in 1..2", "y[k] ~ Normal(m, cov=inv(L[k])) for k in 1..2"]
    assert "only if" in str(dv.prove("E[L[1]*y[2]] == 2*S*m", ["vector m : 2", "spd S : 2", *laws]))


def test_a_claim_beyond_the_kernel_is_left_undecided():
    assert dv.prove("Integral(gammainc(1/2, x)*exp(-x**3), (x, 0, oo)) == 0").status == "undecided"
    assert dv.prove("E[sigmoid(X)] == 1/2", ["X ~ Normal(1, var=1)"]).status == "undecided"
    assert dv.prove("E[sigmoid(X)] > 0", ["X ~ Normal(0, var=1)"]).status in ("proved", "undecided")


def test_a_parameter_of_a_law_is_not_varied_past_a_moment():
    with pytest.raises(dv.DerivantError):
        dv.minimize("E[X**2] + (m - 1)**2", "m", NORMAL)
    assert dv.Derivation("E[X]", ["X ~ Exponential(rate=r)"]).proportional("1", ["r"]).status == "undecided"


@pytest.mark.parametrize(
    ("assume", "message"),
    [
        (["X ~ Normal(0, var=1)", "X ~ Normal(1, var=1)"], "already has a law"),
        (["X ~ Normal(Y, var=1)", "Y ~ Normal(X, var=1)"], "depends on Y itself"),
        (["X ~ 3"], "expected a distribution"),
        (["X ~ Normal(0, cov=I)"], "nothing fixes the size"),
        (["X[i] ~ Normal(0, var=1)"], "needs one range"),
    ],
)
def test_a_faulty_law_is_an_error(assume, message):
    with pytest.raises(dv.DerivantError, match=message):
        dv.prove("E[X] == 0", assume)


SCALE = np.array([[1.3, 0.4], [0.4, 0.8]])
POINTS = {"alpha": np.array([0.7, 2.0]), "dof": np.array(9.5), "scale": SCALE}


@pytest.mark.parametrize("family", [family for family in ALL if family.expected], ids=lambda family: family.name)
def test_declared_statistics_agree_with_simulation(family):
    x, parameters = family.generic()
    values = {each.name: POINTS[each.name] if family.axes else 3.5 + k for k, each in enumerate(parameters)}
    rng = np.random.default_rng(1)
    if family.axes:
        draws = [(draw + draw.T) / 2 for draw in family.sampler(rng, (2000,), *values.values())]
    else:
        draws = dv.Law(family.of(*parameters)).at(**values).to_scipy().rvs(2000, random_state=rng)
    for statistic, mean, *_ in family.statistics(x, parameters, number(2)):
        of_draw = Evaluator(statistic, Context())
        sample = np.array([of_draw(x=draw) for draw in draws]) if family.axes else of_draw(x=draws)
        error = sample.mean(axis=0) - Evaluator(mean, Context())(**values)
        assert np.all(np.abs(error) < 4 * sample.std(axis=0) / len(draws) ** 0.5)
