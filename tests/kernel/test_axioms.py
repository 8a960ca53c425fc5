"""Each axiom and each rule of differentiation, sampled against mpmath, which shares no code with them."""

import itertools

import mpmath
import numpy as np
import pytest
import sympy
from scipy import stats

import derivant as dv
from derivant.bridge.outward import to_sympy
from derivant.distributions.families import ALL
from derivant.kernel.analysis.axioms import AXIOMS, statement
from derivant.kernel.probability.supports import has_mass_one
from derivant.notation import ops
from derivant.notation.build import symbol
from derivant.notation.declarations import read_declarations
from derivant.notation.ops import derivative
from derivant.notation.reader import read
from derivant.search.certificates.proposer import SEARCH, workspace

POINTS = [
    {"a": "3/2", "b": "7/10", "c": "-4/5", "e": "1/3", "x": "2/5", "n": "4"},
    {"a": "17/4", "b": "5/2", "c": "2", "e": "-1", "x": "-1/3", "n": "7"},
]
SCALAR = [name for name in AXIOMS if statement(name)[0].args[1].shape is None]
VARIANTS = [
    (name, orders)
    for name in SCALAR
    for k in range(3)
    for orders in itertools.combinations_with_replacement(AXIOMS[name].smooth_in, k)
]


@pytest.mark.parametrize(("name", "derivatives"), VARIANTS)
@pytest.mark.parametrize("point", POINTS)
def test_scalar_axiom(name, derivatives, point):
    left, right, _ = statement(name, derivatives)
    point = point | {"p": "2/3", "q": "-5/4"} | ({"c": point["n"]} if name == "von Mises" else {})
    values = {sympy.Symbol(key): sympy.Rational(value) for key, value in point.items()}
    body, t, lower, upper, value = (to_sympy(part).subs(values) for part in (*left.args, right))
    function, ends = sympy.lambdify(t, body, "mpmath"), [mpmath.mpf(float(end)) for end in (lower, upper)]
    is_oscillating = name in ("sine", "Cauchy with a wave")
    with mpmath.workdps(12 if is_oscillating else 30):
        if isinstance(left, ops.Sum):
            total = mpmath.nsum(function, ends, method="euler-maclaurin" if name == "zeta" else "richardson+shanks")
        elif is_oscillating:
            total = mpmath.quadosc(function, ends, omega=abs(float(values[sympy.Symbol("c")])))
        else:
            total = mpmath.quad(function, [ends[0], *(at for at in (0.5, 3, 6, 20) if ends[0] < at < ends[1]), ends[1]])
    assert float(total) == pytest.approx(float(value), rel=1e-9)


def test_vector_axioms_in_two_dimensions():
    assert set(AXIOMS) - set(SCALAR) == {
        *("Gauss in a vector", "Dirichlet", "Student in a vector", "multinomial"),
        *("Gauss in a matrix", "Gamma in a matrix", "Gamma in an inverse"),
    }
    student = dv.evaluator(statement("Student in a vector")[1])(A=[[2, 1], [1, 3]], c=1.5, a=3)
    whole = [-mpmath.inf, 0, mpmath.inf]
    plane = mpmath.fp.quad(lambda u, v: (1.5 + 2 * u * u + 2 * u * v + 3 * v * v) ** -3, whole, whole)
    assert student == pytest.approx(plane, rel=1e-7)
    gauss = dv.evaluator(statement("Gauss in a vector")[1])(A=[[2, 1], [1, 3]], b=[1, -2])
    plane = mpmath.fp.quad(
        lambda u, v: mpmath.fp.exp(-(u * u + u * v + 1.5 * v * v) + u - 2 * v), [-9, 1, 9], [-9, -1, 9]
    )
    assert gauss == pytest.approx(plane, rel=1e-8)
    dirichlet = dv.evaluator(statement("Dirichlet")[1])(a=[2, 3, 1.5])
    triangle = mpmath.fp.quad(lambda u: mpmath.fp.quad(lambda v: u * v**2 * abs(1 - u - v) ** 0.5, [0, 1 - u]), [0, 1])
    assert dirichlet == pytest.approx(triangle, rel=1e-8)


def sides(name, *derivatives, **values):
    """An axiom's integrand as a function of t, and its value."""
    left, right, _ = statement(name, derivatives)

    def at(formula, **more):
        return dv.evaluator(formula)(**{key: value for key, value in (values | more).items() if key in formula.free})

    return lambda t: at(left.body, t=t), at(right)


@pytest.mark.parametrize(
    ("name", "law"), [("Gamma in a matrix", stats.wishart), ("Gamma in an inverse", stats.invwishart)]
)
def test_the_matrix_gamma_integrals_normalise_scipys_densities(name, law):
    rate, point = np.array([[2, 1, 0], [1, 3, 1], [0, 1, 4.0]]), np.diag([1, 0.5, 2]) + 0.25
    body, value = sides(name, a=2.25, B=rate)
    scale = np.linalg.inv(2 * rate) if law is stats.wishart else 2 * rate
    assert body(point) / value == pytest.approx(law.pdf(point, 4.5, scale))


def test_the_matrix_gaussian_integral_is_that_of_the_stacked_columns():
    u, v, b = np.diag([1, 0.5, 2]) + 0.25, np.array([[2, 1], [1, 3.0]]), np.arange(6.0).reshape(3, 2) / 4
    body, value = sides("Gauss in a matrix", U=u, V=v, B=b)
    cov, point = np.linalg.inv(np.kron(v, u)), np.cos(b)
    assert body(point) / value == pytest.approx(stats.multivariate_normal.pdf(point.T.ravel(), cov @ b.T.ravel(), cov))


def test_the_multinomial_theorem_term_by_term():
    body, value = sides("multinomial", x=[0.5, 2, 3], n=4)
    assert sum(body(t) for t in itertools.product(range(5), repeat=3) if sum(t) == 4) == pytest.approx(value)


ARRAYS = ["spd S, W : d", "symmetric A : d", "matrix B : d x e", "vector c, y : d", "simplex w : d", "integer N"]


@pytest.mark.parametrize(
    ("problem", "needs", "fails"),
    [
        ("Integral(det(S)**a*exp(-trace(W*S)), (S, 0, oo))", "a > -1", "a > -2"),
        ("Integral(det(S)**(-a)*exp(-trace(W*inv(S))), (S, 0, oo))", "a > d", "a > d - 1"),
        ("Integral(exp(-trace(A*S)), (S, 0, oo))", "spd A", "trace(A) > 0"),
        ("Integral(exp(-trace(B.T*A*B)), (B, -oo, oo))", "spd A", "trace(A) > 0"),
        ("Integral((1 + y.T*W*y)**(-a), (y, -oo, oo))", "a > d/2", "a > 1/2"),
        ("Sum(Product(w[k]**c[k]/factorial(c[k]), (k, 1, d)), (c, 0, N))", "N >= 0", "N >= -1"),
        ("Integral(x**p*exp(-x - b/x), (x, 0, oo))", "b > 0", "b > -1"),
    ],
)
def test_a_value_is_given_only_where_it_converges(problem, needs, fails):
    assert dv.prove(f"{problem} > 0", [*ARRAYS, needs]).status == "proved"
    assert dv.prove(f"{problem} > 0", [*ARRAYS, fails]).status != "proved"


@pytest.mark.parametrize(
    "claim",
    [
        "Integral(Wishart(S | d + 1, scale=W), (S, -oo, oo)) == 1",
        "Integral(exp(-trace(S.T*S)/2), (S, 0, oo)) == (2*pi)**(d**2/2)",
        "Sum(1, (c, 0, N)) == N + 1",
        "Sum(Multinomial(c | N + 1, w), (c, 0, N)) == 1",
    ],
)
def test_one_domain_is_not_taken_for_another(claim):
    assert dv.prove(claim, [*ARRAYS, "N > 0"]).status != "proved"


@pytest.mark.parametrize("function", ["besselk", "besseli"])
@pytest.mark.parametrize("order", ["3", "-2", "5/2", "-7/2", "7/3", "-4/3", "p + 3", "-p - 2"])
def test_bessel_functions_keep_their_values_in_normal_form(function, order):
    context = read_declarations(["x > 0"])
    formula = read(f"{function}(p, x) + {function}({order}, x)", context)
    at = {sympy.Symbol("x"): 1.7, sympy.Symbol("p"): 0.3}
    before, after = (to_sympy(each).subs(at).evalf() for each in (formula, workspace(context).scalar(formula).tree()))
    assert float(after) == pytest.approx(float(before), rel=1e-11)


@pytest.mark.parametrize(
    "function",
    [
        name
        for name, kind in ops.OPERATORS.items()
        if issubclass(kind, ops.Function) and kind.arity == 1 and not kind.has_steps and kind is not ops.Zeta
    ],
)
def test_derivative_of_each_function(function):
    x = symbol("x")
    call = ops.operator(function)(x**2 / 3)
    value, slope = (sympy.lambdify("x", to_sympy(expr), "mpmath") for expr in (call, derivative(call, x)))
    assert float(slope(mpmath.mpf(1.3))) == pytest.approx(float(mpmath.diff(value, 1.3)), rel=1e-9)


@pytest.mark.parametrize("family", ALL, ids=lambda family: family.title)
def test_the_axioms_give_each_family_mass_one(family):
    assert has_mass_one(family, SEARCH)
