"""Every declaration's facets, sampled against each other. A new operator is tested by being declared."""

import importlib
import inspect
import itertools
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from flint import acb, arb

import derivant as dv
from derivant import balls
from derivant.bridge.outward import to_sympy
from derivant.derivation.inputs import understand
from derivant.errors import DerivantError
from derivant.notation import Expr, build, ops
from derivant.notation.context import Context
from derivant.notation.declarations import read_declarations
from derivant.notation.reader import read
from derivant.render.latex import latex

FUNCTIONS = [kind for kind in ops.OPERATORS.values() if issubclass(kind, ops.Function)]
POINTS = [Fraction(k, 8) for k in (-21, -5, 3, 5, 7, 11, 16, 27)]
every_function = pytest.mark.parametrize("kind", FUNCTIONS, ids=lambda kind: kind.spelling)


def call(kind):
    return kind(*map(build.symbol, "xyz"[: kind.arity]))


def value(expr, at):
    try:
        return float(arb(balls.refine(expr, at)))
    except balls.NoValue:
        return None


def samples(kind):
    """The points at which the function has a value, with that value."""
    points = (dict(zip("xyz", point, strict=False)) for point in itertools.product(POINTS, repeat=kind.arity))
    found = [(at, exact) for at in points if (exact := value(call(kind), at)) is not None]
    assert len(found) >= 3
    return found[:: max(1, len(found) // 12)]


def close(number):
    return pytest.approx(number, rel=1e-11, abs=1e-13)


@every_function
def test_the_twins_agree_with_the_ball(kind):
    node = call(kind)
    for at, exact in samples(kind):
        floats = {name: float(x) for name, x in at.items()}
        assert complex(to_sympy(node).subs({k: sympy.Rational(x) for k, x in at.items()}).evalf(30)) == close(exact)
        assert dv.evaluator(str(node))(**{name: np.full(20, x) for name, x in floats.items()})[0] == close(exact)
        if kind.numpy and min(at.values()) > 0:
            library, _, name = kind.numpy.path.rpartition(".")
            assert getattr(importlib.import_module(library), name)(*floats.values()) == close(exact)
        if kind.analytic:
            assert float(getattr(acb(floats["x"]), kind.analytic)().real) == close(exact)
        if (meaning := node.meaning()) is not None:
            assert value(meaning, at) == close(exact)


@every_function
def test_the_derivative_is_the_slope_of_the_ball(kind):
    node, h, checked = call(kind), Fraction(1, 2**20), 0
    for name in sorted(node.free):
        try:
            slope = ops.derivative(node, build.symbol(name))
        except dv.NotDerivedError:
            continue
        for at, _ in samples(kind):
            found, *sides = value(slope, at), *(value(node, at | {name: at[name] + step}) for step in (h, -h))
            if None not in (found, *sides):
                assert found == pytest.approx((sides[0] - sides[1]) / (2 * h), rel=1e-6, abs=1e-7)
                checked += 1
    assert checked or kind.has_steps or issubclass(kind, (ops.Incomplete, ops.Zeta))


@pytest.mark.parametrize("kind", [kind for kind in FUNCTIONS if kind.arity == 1], ids=lambda kind: kind.spelling)
def test_what_it_declares_of_its_values(kind):
    node, values = call(kind), {at["x"]: exact for at, exact in samples(kind)}
    if node.domain():
        assert list(values) == [x for x in POINTS if all(balls.evaluate(fact, {"x": x}) for fact in node.domain())]
    assert min(values.values()) > 0 or not kind.is_positive
    if kind.is_odd_increasing:
        assert sorted(values.values()) == list(values.values())
        assert [value(node, {"x": -x}) for x in values] == close([-exact for exact in values.values()])
    if (bound := kind.supremum()) is not None:
        far = max(exact for x in (1, 10**15) if (exact := value(node, {"x": x})) is not None)
        assert far == close(value(bound, {}))
    for x, exact in kind.values().items():
        assert value(exact, {}) == close(value(kind(x), {}))


@every_function
def test_it_is_read_back_from_text_and_from_sympy(kind):
    node = call(kind)
    for name in kind.names():
        assert read(f"{name}({ops.listed(node.args)})", Context()) is node
    [back] = understand([to_sympy(node)]).exprs
    for at, exact in samples(kind):
        assert value(back, at) == close(exact)


@pytest.mark.parametrize("kind", [kind for kind in FUNCTIONS if kind.latex], ids=lambda kind: kind.spelling)
def test_it_is_read_back_from_its_latex(kind, tmp_path):
    node = kind(build.number(Fraction(1, 3)))
    rounded = mpmath.nstr(mpmath.mpf(value(node, {})), 6)
    paper = tmp_path / "paper.tex"
    paper.write_text(rf"\[ {latex(node)} > {rounded} - 0.001 \] \[ {latex(node)} > {rounded} + 0.001 \]")
    assert [link.status in ("proved", "tested") for link in dv.check_file(paper).links] == [True, False]


@pytest.mark.parametrize(
    "text",
    [
        *("A + B.T", "-A", "A*B*v", "A/x", "inv(A)", "A**3", "A**(-2)", "det(A)", "trace(A*B)", "norm(A*v)"),
        *("norm(A*v)**2", "diag(A*v)", "[[A, v], [v.T, x]]", "(A*B)[1, 2]", "(A*B)[2]", "Max(x, A[1, 1])"),
        *("Sum(A[i]*A[i].T, (i, 1, 2))", "Product(x + A[i, i], (i, 1, 2))", "Vector(x*A[i, 1]**2, (i, 1, 2))"),
    ],
)
def test_the_differential_of_each_structural_operator(text):
    context = read_declarations(["matrix A, B, D : 2 x 2", "vector v : 2"])
    expr, h = read(text, context), Fraction(1, 2**18)
    a, d = np.array([[3, 1], [-2, 5]], dtype=object), np.array([[2, -1], [3, 7]], dtype=object)
    at = {"B": [[1, 4], [2, -3]], "D": d.tolist(), "v": [2, -1], "x": Fraction(3, 2)}

    def entries(formula, matrix):
        return np.array(balls.entries(balls.evaluate(formula, at | {"A": matrix.tolist()})))

    slope = entries(ops.differential(expr, context.lookup("A"), context.lookup("D")), a)
    quotient = (entries(expr, a + h * d) - entries(expr, a - h * d)) * 2**17
    assert [float(arb(x)) for x in slope] == pytest.approx([float(arb(x)) for x in quotient], rel=1e-9)


def test_an_unknown_operator_is_an_error():
    with pytest.raises(DerivantError, match="no operator"):
        ops.operator("frobnicate")
    with pytest.raises(DerivantError, match="takes scalars"):
        ops.Gamma(build.symbol("A", build.symbol("n"), build.symbol("n")))
    assert all(inspect.isclass(kind) and issubclass(kind, Expr) for kind in ops.OPERATORS.values())


def test_a_node_cannot_be_changed():
    with pytest.raises(AttributeError):
        ops.Div(1, 2).top = build.number(3)
