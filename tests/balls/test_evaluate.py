"""Values are checked against mpmath, or against arithmetic done by hand."""

from fractions import Fraction

import mpmath
import pytest
from flint import arb, ctx, fmpq

from derivant import balls
from derivant.balls import Imprecise, Outcome, OutOfReach, Scope, Singular, Undefined, exact
from derivant.distributions.families import FAMILIES
from derivant.kernel.scalar.constants import constant_sign
from derivant.notation import ops
from derivant.notation.build import number
from derivant.notation.declarations import read_declarations
from derivant.notation.reader import read

CONTEXT = read_declarations(["matrix X : n x p", "vector y : n", "vector b : p", "spd A : p"])
POINT = {"n": 3, "p": 2, "X": [[1, 0], [1, 1], [1, 2]], "y": [1, 2, 4], "b": [1, -1], "A": [[2, 1], [1, 3]], "s": 2}


def formula(text):
    return read(text, CONTEXT, FAMILIES)


def value(text):
    return balls.evaluate(formula(text), POINT, 200)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0**0 + 0**(1/2) + (-2)**(-3) + (8/27)**(2/3)", Fraction(95, 72)),
        ("binomial(1/2, 3) + binomial(3, 5) + binomial(3, -1) + binomial(-2, 3)", Fraction(-63, 16)),
        ("beta(2, 3) + factorial(4) + floor(-pi) + sign(-pi) + delta(s, 2)", Fraction(241, 12)),
        ("Max(y) + Min(1, pi, s) + Abs(-s)", 7),
        ("Sum(log(-1), (i, 2, 1)) + Product(i, (i, 5, 0))", 1),
        ("Sum(Sum(X[i, j]*y[i], (j, 1, p)), (i, 1, n))", 17),
        ("Sum(Sum(i, (i, 1, i)), (i, 1, 3))", 10),
        ("norm(y - X*b)**2", 29),
        ("b.T*A*b*b", [3, -3]),
        ("b*b.T*b*y.T*y", [42, -42]),
        ("inv(X.T*X)*X.T*y", [Fraction(5, 6), Fraction(3, 2)]),
        ("det([[A, b], [b.T, s]]) + trace(A**(-2))", Fraction(18, 5)),
        ("diag(b)*ones(p) + Vector(i**2, (i, 1, p))", [2, 3]),
        ("diff(s**3, s, 2) + diff(b.T*A*b, b[2])", 8),
        ("diff(log(det(A)), A)", [[Fraction(3, 5), Fraction(-1, 5)], [Fraction(-1, 5), Fraction(2, 5)]]),
        ("diff(X*b, b)", POINT["X"]),
        ("diff((y - X*b).T*(y - X*b), b, b)", [[6, 6], [6, 10]]),
        ("Binomial(s | n, 1/2)", Fraction(3, 8)),
    ],
)
def test_exact_values(text, expected):
    assert value(text) == exact(expected)


@pytest.mark.parametrize(
    ("text", "oracle"),
    [
        ("gamma(-3/2)*loggamma(7/2)", lambda m: m.gamma(-1.5) * m.loggamma(3.5)),
        ("polygamma(2, 1/4) + digamma(s)", lambda m: m.psi(2, 0.25) + m.psi(0, 2)),
        ("binomial(5/2, 1/4)", lambda m: m.binomial(2.5, 0.25)),
        ("binomial(-5/2, 2001)", lambda m: m.binomial(-2.5, 2001)),
        ("gammainc(3, 1/2) - gammaincc(1/2, 3)", lambda m: m.gammainc(3, 0, 0.5, True) - m.erfc(m.sqrt(3))),
        ("betainc(2, 7/2, 1/4)", lambda m: m.betainc(2, 3.5, 0, 0.25, regularized=True)),
        ("erfc(30)*tan(1)*atan(s)**pi", lambda m: m.erfc(30) * m.tan(1) * m.atan(2) ** m.pi),
        ("Normal(1 | 0, var=s)", lambda m: m.npdf(1, 0, m.sqrt(2))),
        ("(pi*A**(1/2))[1, 2]", lambda m: m.pi * m.sqrtm(m.matrix(POINT["A"]))[0, 1]),
        ("gammainc(2000, 222)", lambda m: m.gammainc(2000, 0, 222, regularized=True)),
        ("betainc(300, 5/2, 1/4)", lambda m: m.betainc(300, 2.5, 0, 0.25, regularized=True)),
        ("betainc(5/2, 1/2, 7/8)", lambda m: m.betainc(2.5, 0.5, 0, 0.875, regularized=True)),
        ("gamma(10**9)", lambda m: m.gamma(10**9)),
    ],
)
def test_balls_agree_with_mpmath(text, oracle):
    with mpmath.workdps(80), ctx.workprec(300):
        assert abs(value(text) / arb(mpmath.nstr(oracle(mpmath), 70)) - 1) < 1e-40


@pytest.mark.parametrize(
    ("text", "failure"),
    [
        *((text, Undefined) for text in ("log(-s)", "sqrt(-s)", "(-8)**(1/3)", "(-2)**pi", "Sum(i, (i, 1, 5/2))")),
        *((text, Undefined) for text in ("Gamma(1 | -1, rate=1)", "Poisson(1 | -1)", "sqrt(-A)", "0*log(-1)")),
        *((text, Singular) for text in ("1/(s - 2)", "log(0)", "gamma(-s)", "inv(X*X.T)", "y[4]", "0**(-1/2)")),
        *((text, Imprecise) for text in ("1/(pi - pi)", "sqrt(pi - pi)", "floor(pi/pi)", "10**10**10**10")),
        *((text, OutOfReach) for text in ("Sum(i, (i, 1, 10**12))", "Integral(t, (t, 0, 1))", "eye(10**6)", "z")),
        ("Sum(Sum(Sum(i*j*k, (i, 1, 999)), (j, 1, 999)), (k, 1, 999))", OutOfReach),
        ("det(eye(900) + ones(900)*ones(900).T)", OutOfReach),
        ("diff(exp(sin(s)**s)/log(s), s, 12)", OutOfReach),
        ("diff(Abs(s - 2)**2, s)", OutOfReach),
    ],
)
def test_each_way_to_have_no_value(text, failure):
    with pytest.raises(balls.NoValue) as caught:
        value(text)
    assert type(caught.value) is failure


def test_moments_of_a_joint_distribution():
    scope = Scope(
        {}, [Outcome(fmpq(1, 4), {"U": fmpq(4), "V": fmpq(1)}), Outcome(fmpq(3, 4), {"U": fmpq(0), "V": fmpq(5)})]
    )
    moments = [
        scope.value(formula(text)) for text in ("E[U]", "Var[U]", "Cov[U, V]", "E[(U - E[U])**3]", "Var[[U, V]]")
    ]
    assert moments == [1, 3, -3, 6, exact([[3, -3], [-3, 3]])]


def test_a_bracket_subtracts_its_ends():
    assert balls.evaluate(ops.Between(formula("t**2"), formula("t"), 1, 3), {}) == 8


def test_repeated_squaring_does_not_grow_without_bound():
    tower = number(3)
    for _ in range(200):
        tower = ops.Mul(tower, tower)
    assert constant_sign(tower) == 1


def test_refine_outlasts_cancellation():
    assert float(balls.refine(formula("log(1 + x) - x"), {"x": 1e-100})) == pytest.approx(-5e-201, rel=1e-15, abs=0)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pi - 22/7", -1),
        ("1 - erf(30)", 1),
        ("10**10**10", 1),
        ("log(4) - 2*log(2)", None),
        ("s", None),
        ("1 - 1", None),
    ],
)
def test_constant_sign(text, expected):
    assert constant_sign(formula(text)) == expected
