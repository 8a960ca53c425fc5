import subprocess
import sys
from fractions import Fraction

import pytest
import sympy

import derivant as dv
from derivant.bridge.outward import to_sympy
from derivant.bridge.twins import TWINS
from derivant.derivation.inputs import understand
from derivant.errors import DerivantError, LimitError
from derivant.notation import ops

x, m, s, p, n, i = sympy.symbols("x m s p n i")
A, v = sympy.MatrixSymbol("A", n, n), sympy.MatrixSymbol("v", n, 1)


def lowered(text, *assume):
    return to_sympy(understand([text], assume).exprs[0])


def test_abbreviations_and_densities_are_written_out():
    density = sympy.exp(-((x - m) ** 2) / (2 * s)) / sympy.sqrt(2 * sympy.pi * s)
    assert lowered("Normal(x | m, var=w)", "let w = s") == density


def test_names_are_never_parsed():
    assert {symbol.name for symbol in lowered("lambda + E*S + gamma").free_symbols} == {"lambda", "E", "S", "gamma"}


def test_a_one_by_one_product_is_a_scalar():
    result = lowered("exp(v.T*A*v/2) + v.T*v*v[1]", "vector v : n", "matrix A : n x n")
    values = {v: sympy.ImmutableMatrix([1, 2]), A: sympy.ImmutableMatrix([[1, 0], [3, 1]])}
    assert result.xreplace(values).doit() == sympy.exp(sympy.Rational(11, 2)) + 5


@pytest.mark.parametrize(
    "text",
    ["10**10**10", "gamma(10**9)", "(2*x)**10**10", "exp(10**10*log(3))", "binomial(10**9, 10**8)", "sqrt(2)**10**11"],
)
def test_huge_numbers_are_refused(text):
    with pytest.raises(LimitError):
        lowered(text)


def test_nested_abbreviations_stay_shared():
    lets = ["let a0 = x", *(f"let a{k + 1} = Abs(a{k} - 1)*exp(a{k})" for k in range(60))]
    assert lowered("a60", *lets).is_Mul


@pytest.mark.parametrize(
    ("given", "text"),
    [
        (1 - p, "1 - p"),
        (-((x - m) ** 2) / (2 * s), "-(x - m)**2/(2*s)"),
        (3 * x / sympy.sqrt(s), "3*x/sqrt(s)"),
        (x**2 + 2 * x + 1, "x**2 + 2*x + 1"),
        (sympy.Float(0.1) * x, "0.1*x"),
        (sympy.Mul(x, 1 / x, evaluate=False), "x/x"),
        (sympy.Integral(sympy.exp(-x), (x, 0, sympy.oo)), "Integral(exp(-x), (x, 0, oo))"),
        (sympy.Derivative(x**3, x, 2), "diff(diff(x**3, x), x)"),
        (sympy.Eq(x, m), "x == m"),
        (v.T * A.I * v, "v.T*inv(A)*v"),
        (A[0, 1] * v[i, 0], "A[1, 2]*v[i + 1]"),
        (sympy.Sum(sympy.IndexedBase("y")[i], (i, 1, n)), "Sum(y[i], (i, 1, n))"),
        (sympy.Sum(sympy.IndexedBase("y")[i], (i, 0, n - 1)), "Sum(y[i + 1], (i, 0, n - 1))"),
        (-0.25, "-0.25"),
        (Fraction(2, 3), "2/3"),
    ],
)
def test_sympy_is_read_as_a_person_writes(given, text):
    assert str(understand([given]).exprs[0]) == text


def test_flags_become_facts_and_symbols_come_back():
    k, t = sympy.Symbol("k", integer=True, nonnegative=True), sympy.Symbol("t", positive=True)
    given = k * t + sympy.Sum(sympy.IndexedBase("y")[i], (i, 1, n))
    (expr,), context, symbols = understand([given], [p < 1, "m != 0"])
    assert {"integer k", "k >= 0", "t > 0", "p < 1", "m != 0", "integer n"} <= set(map(str, context.facts))
    assert to_sympy(expr, symbols) == given


def test_text_may_speak_of_a_sympy_matrix():
    assert "spd A" in map(str, understand([sympy.det(A)], "spd A").context.facts)


@pytest.mark.parametrize(
    "given", [sympy.airyai(x), sympy.I * x, x + sympy.Symbol("x", positive=True), sympy.Integral(x, x), True, None, [1]]
)
def test_what_cannot_be_read_is_refused(given):
    with pytest.raises(DerivantError):
        understand([given])


def test_text_does_not_import_sympy():
    code = "from derivant.derivation.inputs import *; understand(['x', 2.5], 'x > 0'); print('sympy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", "import sys; " + code], text=True).strip() == "False"


@pytest.mark.parametrize("flag", ["prime", "composite", "rational", "irrational", "complex", "noninteger", "algebraic"])
def test_a_flag_that_would_be_lost_is_refused(flag):
    with pytest.raises(DerivantError, match="SymPy symbol z"):
        understand([sympy.Symbol("z", **{flag: True}) + 1])


@pytest.mark.parametrize(
    ("flags", "facts"),
    [
        ({"odd": True}, {"integer z", "integer (z - 1)/2", "z != 0"}),
        ({"even": True}, {"integer z", "integer z/2"}),
        ({"positive": False}, {"z <= 0"}),
        ({"extended_positive": True}, {"z > 0"}),
        ({"real": True}, set()),
    ],
)
def test_flags_are_carried(flags, facts):
    assert set(map(str, understand([sympy.Symbol("z", **flags)]).context.facts)) == facts


@pytest.mark.parametrize("number", [0.1 + 0.2, 2.0**53 - 1, 1 / 3, 1e-300, 2.5])
def test_no_digit_of_a_float_is_cut(number):
    assert float(str(understand([sympy.Float(number)]).exprs[0])) == number


@pytest.mark.parametrize(
    "given",
    [
        sympy.log(81, 3, evaluate=False),
        sympy.Sum(i**2, (i, 7, 3)),
        sympy.Product(i, (i, 6, 2)),
        sympy.Sum(m, (m, i, 4), (i, 1, 4)),
    ],
)
def test_sympy_conventions_are_kept(given):
    assert dv.prove(sympy.Eq(given, sympy.simplify(given.doit()), evaluate=False)).accepted


def test_limits_that_may_be_reversed_are_a_condition():
    assert "n - 2 >= 0" in map(str, understand([sympy.Sum(i, (i, 3, n))]).context.facts)


def test_a_shifted_index_stays_in_range():
    y, k = sympy.IndexedBase("y"), sympy.Symbol("k", integer=True, positive=True)
    claim = sympy.Eq(sympy.Sum(y[i] - y[i - 1], (i, 1, k)), y[k] - y[0], evaluate=False)
    assert dv.prove(claim).status != "refuted"


def raised(value, *assume):
    return understand([value], assume).exprs[0]


@pytest.mark.parametrize(
    "kind", [kind for kind in TWINS if issubclass(kind, ops.Function)], ids=lambda kind: kind.spelling
)
def test_each_function_with_a_twin_goes_out_and_comes_back(kind):
    node = kind(*map(raised, (m, x)[: kind.arity]))
    assert raised(to_sympy(node)) is node


def test_a_function_without_a_twin_goes_out_as_its_meaning():
    assert lowered("sigmoid(2*x)") == 1 / (1 + sympy.exp(-2 * x))


def test_an_indicator_is_a_piecewise_with_sympys_connectives():
    t, u = raised(x), raised(m)
    node = ops.Indicator(ops.Or(ops.And(ops.Greater(t, 0), ops.Less(t, 1)), ops.Not(ops.AtMost(u, 2))))
    value = to_sympy(node)
    assert [value.subs({x: a, m: b}) for a, b in ((0.5, 0), (1, 2), (-1, 3))] == [1, 0, 1]
    assert to_sympy(raised(value)) == value


def test_a_piecewise_takes_the_first_piece_whose_condition_holds():
    value = to_sympy(raised(sympy.Piecewise((0, x < 0), (x**2, x < 2), (4, True))))
    assert [value.subs(x, at) for at in (-1, 1, 3)] == [0, 1, 4]
    with pytest.raises(DerivantError, match="must be polynomials"):
        raised(sympy.Piecewise((sympy.log(x), x > 0), (0, True)))


def test_a_slice_is_a_row_as_a_column_or_one_of_a_stack():
    row = ops.Slice(raised(A), raised(i))
    assert raised(to_sympy(row)) is row
    grid = sympy.ImmutableMatrix([[1, 2], [3, 4]])
    second = to_sympy(ops.Slice(raised(sympy.MatrixSymbol("B", 2, 2)), 2))
    assert second.subs(sympy.MatrixSymbol("B", 2, 2), grid).as_explicit().tolist() == [[3], [4]]
    stack = ops.Symbol(3, 2, 2, data="S")
    assert to_sympy(ops.Slice(stack, 3))[0, 1] == sympy.IndexedBase("S")[2, 0, 1]


@pytest.mark.parametrize("text", ["v.T*inv(c*A)*v", "-(c*A)", "A*inv(c*A + I)*A/c", "norm(c*v)", "A*inv(A*(c*A + I))"])
def test_sums_in_a_matrix_formula_are_not_searched_for_closed_forms(text, monkeypatch):
    monkeypatch.setattr(sympy.Sum, "doit", lambda *_, **__: pytest.fail("SymPy was set to work on the sum"))
    value = lowered(text, "matrix A : n x n", "vector v : n", "let c = Sum(log(v[i])**2, (i, 1, n))")
    assert value.has(sympy.Sum)
