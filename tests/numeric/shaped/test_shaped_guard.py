"""Where floats fail: ill-conditioning, cancellation, overflow and size. The oracles are mpmath and exact fractions."""

import math
import pickle
import tracemalloc
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import derivant as dv
from derivant.notation.declarations import read_declarations
from derivant.notation.reader import read
from derivant.numeric import quantity
from derivant.numeric.evaluator import Evaluator
from derivant.numeric.tall.gram import Gram

TALL = ["matrix X : n x p", "vector y, w : n", "spd A : p", "let H = X*inv(X.T*X)*X.T"]


def evaluate(formula, assume=TALL, log=False, digits=None, **arguments):
    return dv.evaluator(formula, assume=assume, log=log, digits=digits)(**arguments)


@pytest.fixture(autouse=True)
def high_precision():
    with mpmath.workdps(120):
        yield


@pytest.mark.parametrize("rows", [12, 300])
def test_the_normal_equations_of_a_polynomial(rows):
    rng = np.random.default_rng(0)
    X, y = np.vander(rng.uniform(5, 6, rows), 8), rng.normal(size=rows)
    exact = mpmath.matrix(X.tolist())
    gram, projection = exact.T * exact, exact.T * mpmath.matrix(y.tolist())
    for formula, matrix in (("X.T*X", gram), ("X.T*X + I/10**20", gram + mpmath.eye(8) / 10**20)):
        expected = [float(b) for b in mpmath.lu_solve(matrix, projection)]
        np.testing.assert_allclose(evaluate(f"inv({formula})*X.T*y", X=X, y=y), expected, rtol=1e-12)
        assert evaluate(f"det({formula})", log=True, X=X) == pytest.approx(mpmath.log(mpmath.det(matrix)), rel=1e-12)


@pytest.mark.filterwarnings("error")
def test_weights_and_leverages_beside_long_timestamps():
    rng = np.random.default_rng(6)
    t, y, w = 1.7e9 + rng.uniform(0, 1e4, 20_000), rng.normal(size=20_000), rng.uniform(1, 2, 20_000)
    X, centred = np.column_stack([t**0, t]), t - 1.7e9  # exactly
    slope = np.polyfit(centred, y, 1, w=w**0.5)[0]
    assert evaluate("inv(X.T*diag(w)*X)*X.T*diag(w)*y", X=X, y=y, w=w)[1] == pytest.approx(slope, rel=1e-10)
    spread = np.sum(w) * np.sum(w * (centred - np.average(centred, weights=w)) ** 2)
    assert evaluate("det(X.T*diag(w)*X)", X=X, w=w) == pytest.approx(spread, rel=1e-12)
    leverages = (1 + (centred - centred.mean()) ** 2 / centred.var()) / len(t)
    np.testing.assert_allclose(evaluate("Vector(H[i, i], (i, 1, n))", X=X), leverages, rtol=1e-12)


def test_random_matrices_of_every_condition_and_scale():
    function = dv.evaluator("b.T*inv(A + B*B.T)*b - trace(inv(A))", ["matrix A, B : p x p", "vector b : p"])
    rng = np.random.default_rng(1)
    for _ in range(60):
        left, right = (np.linalg.qr(rng.normal(size=(3, 3)))[0] for _ in range(2))
        A = left * 10.0 ** -rng.uniform(0, rng.uniform(0, 16), 3) @ right * 10.0 ** rng.uniform(-20, 20)
        B, b = rng.normal(size=(3, 3)), rng.normal(size=3) * 10.0 ** rng.uniform(-100, 100)
        a, c, v = (mpmath.matrix(part.tolist()) for part in (A, B, b))
        expected = (v.T * (a + c * c.T) ** -1 * v)[0] - sum((a**-1)[k, k] for k in range(3))
        assert function(A=A, B=B, b=b) == pytest.approx(float(expected), rel=1e-12, abs=0)


def test_a_sum_of_squares_that_cancels_on_long_data():
    y = 1e7 + np.random.default_rng(2).integers(0, 8, 150_000) / 8
    eighths = [int(8 * value) for value in y]
    expected = (sum(k * k for k in eighths) - Fraction(sum(eighths) ** 2, len(y))) / 64
    found = evaluate("Sum(y[i]**2, (i, 1, n)) - Sum(y[i], (i, 1, n))**2/n", y=y)
    assert found == pytest.approx(float(expected), rel=1e-12)


@pytest.mark.parametrize(
    ("formula", "y", "expected"),
    [
        ("Sum(y[i], (i, 1, n))", [1e20, 1, -1e20], 1),
        ("trace((I + diag(y)) - I)", [1e-30, 2e-30], 3e-30),
        ("norm(y)", [3e-200, 4e-200], 5e-200),
        ("norm(y)", [3e200, 4e200], 5e200),
        ("1 + 10**300*10**100*y.T*y", [1e-200, 1e-200], 3),
        ("Product(y[i], (i, 1, n))", [1e300, -1e300, 1e-300, 2e-300], -2),
        ("Product(y[i], (i, 1, n))", [5, 0, 2], 0),
        ("log(Product(y[i], (i, 1, n)))", [5, 0, 2], -math.inf),
        ("log(Sum(exp(y[i]), (i, 1, n)))", [-2000, -2000], math.log(2) - 2000),
        ("log(det(diag(y)))", [1e-10] * 500, -5000 * math.log(10)),
        ("det(y*y.T)", [0.1, 0.7], 0),
        ("norm(y - ones(n)*Sum(y[i], (i, 1, n))/n)", [0.1] * 40, 0),
        ("1 + (y.T*y - Sum(y[i], (i, 1, n))**2/n)**(3/2)", [0.1] * 40, 1),
        ("log(y.T*y - Sum(y[i], (i, 1, n))**2/n)", [0.1] * 40, -math.inf),
        ("Sum(exp(y[i]), (i, 2, n)) + Product(y[i], (i, 2, n))", [7], 1),
    ],
)
def test_hard_points(formula, y, expected):
    assert evaluate(formula, y=y) == pytest.approx(expected, rel=1e-12, abs=0)


def test_twenty_kalman_steps():
    assume = ["vector m0 : p", "spd P0, Q : p", "matrix F : p x p", "matrix C : q x p", "spd R : q", "vector z : q"]
    rng = np.random.default_rng(3)
    values = {"m0": np.ones(3), "P0": 1e12 * np.eye(3), "Q": np.eye(3) / 9, "R": np.eye(2), "z": np.ones(2)}
    values |= {"F": rng.normal(size=(3, 3)), "C": rng.normal(size=(2, 3))}
    m, P, Q, R, z, F, C = (mpmath.matrix(value.tolist()) for value in values.values())
    for k in range(1, 21):
        assume += [
            f"let S{k} = F*P{k - 1}*F.T + Q",
            f"let K{k} = S{k}*C.T*inv(C*S{k}*C.T + R)",
            f"let m{k} = F*m{k - 1} + K{k}*({k}*z - C*F*m{k - 1})",
            f"let P{k} = (I - K{k}*C)*S{k}",
        ]
        S = F * P * F.T + Q
        K = S * C.T * (C * S * C.T + R) ** -1
        m, P = F * m + K * (k * z - C * F * m), S - K * C * S
    np.testing.assert_allclose(evaluate("m20", assume, **values), [float(x) for x in m], rtol=1e-12)


@pytest.mark.parametrize(
    "formula", ["y.T*(I - H)*y + trace((I - H)**2)", "(I - H)*y", "log(Normal(y | 0, cov=2*I + X*A*X.T))"]
)
def test_no_square_matrix_of_the_long_side_is_formed(formula):
    rng = np.random.default_rng(4)
    values = {"X": rng.normal(size=(200_000, 10)), "y": rng.normal(size=200_000), "A": np.eye(10)}
    function = dv.evaluator(formula, TALL)
    tracemalloc.start()
    assert np.isfinite(function(**values)).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * values["X"].nbytes


def test_digits_take_fractions_exactly():
    y = [Fraction(1, k) for k in range(1, 31)]
    found = evaluate("norm(y)*det(I + y*y.T)", digits=60, y=y)
    squares = mpmath.zeta(2) - mpmath.zeta(2, 31)
    assert abs(found / (mpmath.sqrt(squares) * (1 + squares)) - 1) < 1e-60


def test_the_gram_matrix_is_exact():
    X = np.random.default_rng(5).normal(size=(4200, 2)) * [1e-200, 1e100]
    X[4100:] *= 1e-20
    gram = Gram.of_floats(X)
    found = gram.integers[0, 1] * gram.units[0] * gram.units[1]
    assert Fraction(int(found.p), int(found.q)) == sum(Fraction(a) * Fraction(b) for a, b in X.tolist())


def test_lost_digits_are_reported_where_balls_are_out_of_reach(monkeypatch):
    monkeypatch.setattr(quantity, "MAX_WORK", 0)
    monkeypatch.setattr(quantity, "CHEAP_WORK", 0)
    with pytest.warns(RuntimeWarning, match="relative error of"):
        evaluate("trace((I + diag(y)) - I)", y=[1e-8, 2e-8])
    with pytest.raises(dv.DerivantError, match="no correct digit"):
        evaluate("trace((I + diag(y)) - I)", y=[1e-18, 2e-18])


def test_a_nan_stays_in_its_place():
    assert np.isnan(evaluate("diag(y)*w", y=[1, np.nan], w=[2, 3])).tolist() == [False, True]
    assert np.isnan(evaluate("log(s*y.T*y)", y=[1, 2], s=[1, np.nan, -1])).tolist() == [False, True, True]
    assert np.isnan(evaluate("inv(X.T*X + I)", X=[[np.nan, 1], [1, 1]])).all()
    assert evaluate("s*y.T*y", y=[1, 2], s=[]).shape == (0,)


@pytest.mark.parametrize(
    ("formula", "facts", "arguments", "message"),
    [
        ("X.T*y", [], {"X": np.ones((3, 2)), "y": [1, 2]}, r"y \(n x 1\) has shape \(2,\), but X .* \(3, 2\)"),
        ("y.T*y", [], {"y": [1, 2], "n": 3}, "but n = 3 was given"),
        ("X.T*X", [], {"X": [1, 2]}, "must be a 2-D array"),
        ("X.T*y", [], {"X": np.ones((3, 2))}, "missing argument y"),
        ("y.T*y", [], {"y": [1], "z": 1}, "unknown argument z"),
        ("det(A)", [], {"A": [[1, 2], [2, 1]]}, "spd A"),
        ("det(A)", [], {"A": [[2, 1], [0, 2]]}, "spd A"),
        ("trace(H)", ["full rank X"], {"X": [[1, 0.1], [3, 0.3], [7, 0.7]]}, "full rank X"),
        ("trace(H)", ["n > p"], {"X": np.eye(2)}, "n > p"),
        ("trace(H)", [], {"X": [[1, 2], [2, 4], [3, 6]]}, r"inv\(X.T\*X\) has no value here: .*singular"),
        ("Var[y[1]]", ["random y"], {"y": [1, 2]}, "no numerical value"),
        ("ones(m)", [], {"m": [2, 3]}, "m is a dimension of the result"),
        ("ones(m)", [], {"m": np.nan}, "m is a dimension"),
        pytest.param(
            "Sum(y[i0]" + "".join(f", (i{k}, 1, i{k + 1})" for k in range(110)) + ")", [], {}, "40 deep", id="deep"
        ),
        ("y*y.T", [], {"y": np.ones(10**5)}, "100000 x 100000 matrix"),
        ("(y*y.T - I)**(1/3)", [], {"y": [1, 2]}, "positive semidefinite"),
        ("y.T*y", ["positive y"], {"y": [1, -2]}, r"y\[i\] is -2.0 at i = 2"),
        ("y.T*y", ["integer y"], {"y": [1, 2.5]}, "integer y"),
        ("y.T*y", ["let R = y.T*(I - H)*y", "R > 0"], {"y": [0.1, 0.1, 0.1], "X": [[3], [3], [3]]}, "R is 0.0"),
        ("Sum(y[i + 1], (i, 1, n))", [], {"y": [1, 2]}, r"y\[i \+ 1\] has no value"),
        ("Normal(y | 0, cov=s*I)", [], {"y": [1, 2], "s": [1, -1]}, "spd s"),
        ("Sum(Sum(Abs(y[i] - y[j]), (i, 1, n)), (j, 1, n))", [], {"y": np.zeros(10**5)}, "limit is 1e"),
    ],
)
def test_bad_arguments_are_named(formula, facts, arguments, message):
    with pytest.raises(dv.DerivantError, match=message):
        evaluate(formula, [*TALL, *facts], **arguments)


def test_a_density_is_zero_outside_its_support():
    simplex = ["vector x, a : d"]
    assert evaluate("Dirichlet(x | a)", simplex, x=[0.1, 0.2, 0.7], a=[1, 1, 2]) == pytest.approx(6 * 0.7)
    assert evaluate("Dirichlet(x | a)", simplex, x=[0.1, 0.2, 0.8], a=[1, 1, 2]) == 0
    assert evaluate("Product(Poisson(y[i] | 2), (i, 1, n))", log=True, y=[1, -1]) == -math.inf
    found = evaluate("Exponential(t | rate=y.T*y)", y=[1, 1], t=[-1, 0, 1])
    assert found == pytest.approx([0, 2, 2 * math.exp(-2)])


def test_an_accepted_argument_fixes_a_dimension():
    context = read_declarations(TALL)
    function = Evaluator(read("n*det(A)", context), context, accepts=["y", "unused"])
    assert pickle.loads(pickle.dumps(function))(A=[[2]], y=[0, 0, 0], unused=np.ones((4, 4))) == pytest.approx(6)
    with pytest.raises(dv.DerivantError, match="missing argument n"):
        function(A=[[2]])


def test_names_that_python_reserves():
    assume = ["vector lambda, la, β : ranges"]
    assert evaluate("lambda.T*la + β[ranges]", assume, **{"lambda": [1, 2], "la": [3, 4], "β": [0, 5]}) == 16
