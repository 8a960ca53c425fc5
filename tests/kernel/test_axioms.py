"""Each axiom and each rule of differentiation, sampled against mpmath, which shares no code with them."""

import itertools

import mpmath
import pytest
import sympy

import derivant as dv
from derivant.bridge.outward import to_sympy
from derivant.distributions.families import ALL
from derivant.kernel.analysis.axioms import AXIOMS, statement
from derivant.kernel.probability.supports import has_mass_one
from derivant.notation import ops
from derivant.notation.build import symbol
from derivant.notation.ops import derivative
from derivant.search.certificates.proposer import SEARCH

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
    values = {sympy.Symbol(key): sympy.Rational(value) for key, value in point.items()}
    body, t, lower, upper, value = (to_sympy(part).subs(values) for part in (*left.args, right))
    function, ends = sympy.lambdify(t, body, "mpmath"), [mpmath.mpf(float(end)) for end in (lower, upper)]
    with mpmath.workdps(30):
        total = (
            mpmath.nsum(function, ends) if isinstance(left, ops.Sum) else mpmath.quad(function, [ends[0], 0.5, ends[1]])
        )
    assert float(total) == pytest.approx(float(value), rel=1e-9)


def test_vector_axioms_in_two_dimensions():
    assert set(AXIOMS) - set(SCALAR) == {"Gauss in a vector", "Dirichlet"}
    gauss = dv.evaluator(statement("Gauss in a vector")[1])(A=[[2, 1], [1, 3]], b=[1, -2])
    plane = mpmath.fp.quad(
        lambda u, v: mpmath.fp.exp(-(u * u + u * v + 1.5 * v * v) + u - 2 * v), [-9, 1, 9], [-9, -1, 9]
    )
    assert gauss == pytest.approx(plane, rel=1e-8)
    dirichlet = dv.evaluator(statement("Dirichlet")[1])(a=[2, 3, 1.5])
    triangle = mpmath.fp.quad(lambda u: mpmath.fp.quad(lambda v: u * v**2 * abs(1 - u - v) ** 0.5, [0, 1 - u]), [0, 1])
    assert dirichlet == pytest.approx(triangle, rel=1e-8)


@pytest.mark.parametrize(
    "function",
    [
        name
        for name, kind in ops.OPERATORS.items()
        if issubclass(kind, ops.Function) and kind.arity == 1 and not kind.has_steps
    ],
)
def test_derivative_of_each_function(function):
    x = symbol("x")
    call = ops.operator(function)(x**2 / 3)
    value, slope = (sympy.lambdify("x", to_sympy(expr), "mpmath") for expr in (call, derivative(call, x)))
    assert float(slope(mpmath.mpf(1.3))) == pytest.approx(float(mpmath.diff(value, 1.3)), rel=1e-9)


@pytest.mark.parametrize(
    "family",
    [
        family
        for family in ALL
        if family.title
        not in (
            "multivariate Student t",
            "categorical",
            "multinomial",
            "Wishart",
            "inverse Wishart",
            "matrix normal",
            "generalised inverse Gaussian",
        )
    ],
    ids=lambda f: f.title,
)
def test_the_axioms_give_each_family_mass_one(family):
    assert has_mass_one(family, SEARCH)
