"""Every result of the catalogue, against a closed form typed here or against quadrature."""

from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pytest
import sympy
from scipy import integrate, stats

from derivant import catalog
from derivant.catalog.straight_line import straight_line_evidence
from derivant.errors import DomainError
from derivant.render.page import Figure, Table

DERIVATIONS = Path(__file__).parents[2] / "derivations"


def value(entry, result=None, **arguments):
    function = catalog.derive(entry).evaluator(result)
    return function(**{name: arguments[name] for name in function.arguments if name in arguments})


def lines(entry):
    """Each step as text: the first formula of its chain would be `left` of the first."""
    return {f"{step.left} {step.relation} {step.right}" for step in catalog.derive(entry).steps}


@pytest.mark.parametrize("name", catalog.ENTRIES)
def test_every_step_is_proved_and_the_committed_page_is_current(name):
    derivation = catalog.derive(name)
    assert {step.verdict.status for step in derivation.steps} == {"proved"}
    assert all(getattr(derivation, "theorems", {}).values())
    committed = (DERIVATIONS / f"{name}.tex").read_text(encoding="utf-8")
    assert derivation.latex() == committed, "run `derivant build --no-pdf --out derivations`"


def test_a1_complete_square():
    derivation = catalog.derive("complete-square")
    assert str(derivation.line) == "a*(x + b/(2*a))**2 - (b**2 - 4*a*c)/(4*a)"
    assert derivation.conditions == ("a != 0",)


@pytest.mark.parametrize(("s1", "s2"), [(1.5, 0.7), (-1.5, 0.7), (-1.5, -0.7)])
def test_a2_a3_gaussian_product(s1, s2):
    at = {"m1": 0.5, "m2": -1.0, "s1": s1, "s2": s2, "x": 0.3}
    total = s1**2 + s2**2
    assert value("gaussian-product", "mu", **at) == pytest.approx((0.5 * s2**2 - s1**2) / total)
    assert value("gaussian-product", "sigma", **at) == pytest.approx(abs(s1 * s2) / total**0.5)
    assert value("gaussian-product", "K", **at) == pytest.approx(stats.norm.pdf(0.5, -1, total**0.5))
    product = stats.norm.pdf(0.3, 0.5, abs(s1)) * stats.norm.pdf(0.3, -1, abs(s2))
    assert value("gaussian-product", "product", **at) == pytest.approx(product)
    assert {"sigma > 0", "K > 0", "s1*s2/sqrt(s1**2 + s2**2) < 0"} <= lines("gaussian-product")


def test_a4_gaussian_chain():
    assert value("gaussian-chain", V0=9, s=0.5, n=5) == pytest.approx(9 / 181)


def test_a5_a6_a7_straight_line():
    derivation = catalog.derive("straight-line-evidence")
    assert "Normal(y | k*w + b, var=sigma**2) == Normal(b | y - k*w, var=sigma**2)" in lines("straight-line-evidence")
    _, first, second = (block.rows for block in derivation.page.blocks if isinstance(block, Table))
    expected = [
        "(90 - 36*w)/37, 9/37, 90/73, 333/73",
        "(1134 - 540*w)/365, 9/73, 10242/7745, 657/1549",
        "(1944 - 1080*w)/545, 9/109, 43128/41945, 981/8389",
        "(612 - 360*w)/145, 9/145, 32328/27145, 261/5429",
        "(900 - 540*w)/181, 9/181, 450072/334805, 1629/66961",
    ]
    for one, two, row in zip(first, second, expected, strict=True):
        found = [derivation.sympy(cell[0]) for cell in (*one[1:], *two[1:])]
        assert [sympy.expand(a - b) for a, b in zip(found, sympy.sympify(row), strict=True)] == [0] * 4
    constant = sympy.sympify("4*sqrt(2)*exp(-1674761/1674025)/(pi**2*sqrt(66961*pi))")
    assert sympy.simplify(derivation.result / constant) == 1
    assert mpmath.nstr(derivation.evaluator(digits=40)(), 38) == "0.00045951947143485861259599615499819125208"


def test_the_straight_line_takes_other_data_and_symbols():
    data = [(0, "y1"), ("u", Fraction(1, 3)), (-2, "1.5")]
    derivation = straight_line_evidence(data, slope=("m", 2), intercept=(1, "t"), noise="s", assume=["positive s, t"])
    design = np.array([[0, 1], [0.7, 1], [-2, 1]])
    law = stats.multivariate_normal(design @ [0.2, 1], design @ np.diag([4, 9]) @ design.T + 0.25 * np.eye(3))
    assert derivation.status == "proved"
    assert derivation.evaluator()(y1=0.4, u=0.7, m=0.2, t=3, s=0.5) == pytest.approx(law.pdf([0.4, 1 / 3, 1.5]))


@pytest.mark.parametrize("nu", [0.5, 7, 1000])
def test_b11_student_t(nu):
    at = {"y": 1, "m": 0.25, "h": 0.5, "R": 3, "nu": nu}
    assert value("student-t-predictive", **at) == pytest.approx(stats.t.pdf(1, nu, 0.25, (4.5 / nu) ** 0.5), rel=1e-10)


def test_b11_against_quadrature_and_its_conditions():
    def mixed(s):
        return mpmath.npdf(1, 0, mpmath.sqrt(1.5 * s)) * 1.5**3.5 / mpmath.gamma(3.5) * s**-4.5 * mpmath.exp(-1.5 / s)

    derivation = catalog.derive("student-t-predictive")
    at = {"y": 1, "m": 0, "h": 0.5, "R": 3, "nu": 7}
    assert abs(derivation.evaluator(digits=20)(**at) - mpmath.quad(mixed, [0, 1, 10, mpmath.inf])) < 1e-13
    assert set(derivation.conditions) == {"R > 0", "nu > 0", "h >= 0"}
    with pytest.raises(DomainError, match="R > 0"):
        derivation.evaluator()(**at | {"R": -1})


RANDOM = np.random.default_rng(5)
X, Y, ROW, BETA = RANDOM.normal(size=(9, 3)), RANDOM.normal(size=9), RANDOM.normal(size=(1, 3)), RANDOM.normal(size=3)
FIT = np.linalg.lstsq(X, Y, rcond=None)[0]
INVERSE, RSS = np.linalg.inv(X.T @ X), np.sum((Y - X @ FIT) ** 2)
LEVERAGE, CENTRE = (ROW @ INVERSE @ ROW.T).item(), (ROW @ FIT).item()
LINEAR_MODEL = {
    "B2 log_likelihood": stats.norm.logpdf(Y, X @ BETA, 0.8**0.5).sum(),
    "B2 beta_hat": FIT,
    "B4 sum_of_squares": np.sum((Y - X @ BETA) ** 2),
    "B6 posterior_beta_given_s": stats.multivariate_normal.pdf(BETA, FIT, 0.8 * INVERSE),
    "B8 s_ML": RSS / 9,
    "B8 s_hat": RSS / 6,
    "B9 predictive_given_s": stats.norm.pdf(0.4, CENTRE, (0.8 * (1 + LEVERAGE)) ** 0.5),
    "B10 posterior_s": stats.invgamma.pdf(0.8, 3, scale=RSS / 2),
    "B12 predictive": stats.t.pdf(0.4, 6, CENTRE, (RSS / 6 * (1 + LEVERAGE)) ** 0.5),
    "B12 predictive_variance": stats.t.var(6, CENTRE, (RSS / 6 * (1 + LEVERAGE)) ** 0.5),
    "B12 posterior_beta": stats.multivariate_t.pdf(BETA, FIT, RSS / 6 * INVERSE, 6),
    "B14 predictive_mean": stats.t.pdf(0.4, 6, CENTRE, (RSS / 6 * LEVERAGE) ** 0.5),
}


@pytest.mark.parametrize("result", LINEAR_MODEL)
def test_linear_model_values(result):
    found = value("linear-model", result.split()[1], X=X, Y=Y, x=ROW, beta=BETA, s=0.8, y=0.4, mu=0.4)
    np.testing.assert_allclose(found, LINEAR_MODEL[result], rtol=1e-10)


@pytest.mark.parametrize(
    ("entry", "label", "line"),
    [
        ("linear-model", "B1", "norm(X*v)**2 > 0"),
        ("linear-model", "B2", "M*beta_hat == X.T*Y"),
        ("linear-model", "B3", "beta + inv(M)*X.T*epsilon ~ Normal(beta, cov=s*inv(M))"),
        ("linear-model", "B4", "X.T*Y - M*beta_hat == 0"),
        ("linear-model", "B5", "== s**(-n/2 - 1)*exp(-(R + (beta - beta_hat).T*M*(beta - beta_hat))/(2*s))"),
        ("linear-model", "B7", "~ Normal(0, var=s*(1 + h))"),
        ("linear-model", "B8", "~ ChiSquared(nu)"),
        ("linear-model", "B8", "~ StudentT(nu, loc=0, scale=1)"),
        ("linear-model", "B13", "gamma((n - p)/2)"),
        ("best-linear-predictor", "C1", "diff(E[(Y - a - b*X)**2], a) == -2*E[Y - a - b*X]"),
        ("best-linear-predictor", "C1", "diff(E[(Y - a - b*X)**2], b) == -2*E[(Y - a - b*X)*X]"),
        ("best-linear-predictor", "C2", "a_hat*E[X] + b_hat*E[X**2] == E[X*Y]"),
        ("best-linear-predictor", "C3", "== Var[Y] - Cov[X, Y]**2/Var[X]"),
        ("best-linear-predictor", "C4", "det([[2, 2*E[X]], [2*E[X], 2*E[X**2]]]) == 4*Var[X]"),
        ("best-linear-predictor", "C5", "E[Y] - b_hat*E[X] == 0"),
        ("best-linear-predictor", "C6", "E[Y] - b_Z*E[X] < E[Y] - b_hat*E[X]"),
    ],
)
def test_propositions_stand_as_proved_steps(entry, label, line):
    assert any(step.endswith(line) for step in lines(entry)), label


def test_c3_and_the_figures_of_c5_c6():
    derivation = catalog.derive("best-linear-predictor")
    assert str(derivation.quantity("b").args[0]) == "Cov[X, Y]/Var[X]"
    assert str(derivation.quantity("a").args[0]) == "E[Y] - b_hat*E[X]"
    centred, shifted = (block.curves for block in derivation.page.blocks if isinstance(block, Figure))
    assert centred[0].points == ((-2, -1), (2, 1))
    np.testing.assert_allclose(shifted[1].points, [(0, 0.1), (4, 4.9)])


def test_normal_mle():
    assert value("normal-mle", "mu", y=Y) == pytest.approx(Y.mean())
    assert value("normal-mle", "s", y=Y) == pytest.approx(Y.var())


def test_matrix_entries():
    a, b, x = RANDOM.normal(size=(3, 3))
    spread = X.T @ X, X[:5].T @ X[:5]
    at = {"a": a, "b": b, "A": spread[0], "B": spread[1]}
    mean, covariance, constant = (
        value("multivariate-gaussian-product", name, **at) for name in ("mean", "covariance", "constant")
    )
    pdf = stats.multivariate_normal.pdf
    assert constant * pdf(x, mean, covariance) == pytest.approx(pdf(x, a, spread[0]) * pdf(x, b, spread[1]))

    at = {"A": spread[0], "C": spread[1][:2, :2], "U": X[:3, :2], "V": X[3:5]}
    whole = at["A"] + at["U"] @ at["C"] @ at["V"]
    np.testing.assert_allclose(value("woodbury", "inverse", **at), np.linalg.inv(whole))
    assert value("woodbury", "determinant", **at) == pytest.approx(np.linalg.det(whole))

    joint = X[:, :3].T @ X[:, :3]
    at = {"A": joint[:1, :1], "C": joint[:1, 1:], "B": joint[1:, 1:], "a": a[:1], "b": a[1:], "x": x[:1], "y": x[1:]}
    assert value("gaussian-conditioning", "density", **at) == pytest.approx(
        pdf(x, a, joint) / pdf(x[:1], a[:1], joint[:1, :1])
    )


def test_a_conjugate_entry_against_quadrature():
    def joint(rate):
        return stats.gamma.pdf(rate, 2.5, scale=1 / 0.8) * stats.poisson.pmf([2, 0, 5], rate).prod()

    assert value("gamma-poisson", "evidence", k=[2, 0, 5], a=2.5, b=0.8) == pytest.approx(
        integrate.quad(joint, 0, 60)[0]
    )
