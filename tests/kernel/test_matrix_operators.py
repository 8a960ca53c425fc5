"""Kronecker products, pseudoinverses, symbolic powers and entrywise functions: proofs, near misses and values."""

import numpy as np
import pytest
from scipy import special

import derivant as dv
from derivant.derivation.inputs import understand
from derivant.render.latex import latex

SHAPES = (
    "matrix A, B : n x p; matrix C : p x q; matrix D : q x n; matrix M, N : n x n; matrix Q : p x p; spd S : n; "
    "vector a, y : n; vector b, w : p; positive integer k"
)

# A left side, a right side that equals it, and one that does not.
CHAINS = [
    ("kron(A, C)*kron(Q, D)", "kron(A*Q, C*D)", "kron(A*Q.T, C*D)"),
    ("kron(A + 2*B, C).T", "kron(A.T, C.T) + kron(B.T, 2*C.T)", "kron(C.T, A.T) + kron(B.T, 2*C.T)"),
    ("kron(a, b.T)", "kron(b.T, a)", "kron(b.T, y)"),
    ("kron(a, y)", "vec(y*a.T)", "vec(a*y.T)"),
    ("kron(eye(p), M)*vec(A)", "vec(M*A)", "vec(M.T*A)"),
    ("kron(b.T, M)*vec(A)", "M*A*b", "M.T*A*b"),
    ("kron(Q.T, M)*vec(A)", "vec(M*A*Q)", "vec(M*A*Q.T)"),
    ("vec(M).T*vec(eye(n))", "trace(M)", "n*trace(M)"),
    ("inv(kron(M, Q))", "kron(inv(M), inv(Q))", "kron(inv(Q), inv(M))"),
    ("det(kron(M, Q))", "det(M)**p*det(Q)**n", "det(M)*det(Q)"),
    ("trace(kron(M, Q)*kron(N, Q))", "trace(M*N)*trace(Q*Q)", "trace(M)*trace(N)*trace(Q*Q)"),
    ("kron([[1, 2], [3, 4]], M)", "[[M, 2*M], [3*M, 4*M]]", "[[M, 3*M], [2*M, 4*M]]"),
    ("A.T*A*pinv(A)", "A.T", "pinv(A)"),
    ("pinv(A*A.T)", "pinv(A).T*pinv(A)", "A*pinv(A)"),
    ("pinv(kron(A, M))", "kron(pinv(A), pinv(M))", "kron(pinv(M), pinv(A))"),
    ("pinv(S)", "inv(S)", "S"),
    ("M**k*M", "M**(k + 1)", "M**k"),
    ("(M**k).T*inv(M.T)", "M.T**(k - 1)", "M**(k - 1)"),
    ("diff(trace(M**k), M)", "k*(M**(k - 1)).T", "k*M**(k - 1)"),
    ("hadamard(a, y)", "diag(y)*a", "diag(a)*a"),
    ("hadamard(A, B).T", "hadamard(B.T, A.T)", "hadamard(A.T, A.T)"),
    ("hadamard(a*b.T, A)", "diag(a)*A*diag(b)", "diag(a)*A"),
    ("ones(n).T*hadamard(A, B)*ones(p)", "trace(A.T*B)", "trace(A.T*A)"),
    ("a.T*hadamard(M, N)*y", "trace(diag(a)*M*diag(y)*N.T)", "trace(diag(a)*M*diag(y)*N)"),
    ("diag(A*B.T)", "hadamard(A, B)*ones(p)", "A*B.T*ones(n)"),
    ("diag(diag(a))", "a", "y"),
    ("log(exp(a))", "a", "exp(a)"),
    ("sigmoid(-a)", "ones(n) - sigmoid(a)", "-sigmoid(a)"),
    ("ones(n).T*softmax(a)", "1", "n"),
    ("softmax(a + k*ones(n))", "softmax(a)", "softmax(k*a)"),
    ("log(softmax(a))", "a - logsumexp(a)*ones(n)", "a"),
    ("diff(softmax(a), a)", "diag(softmax(a)) - softmax(a)*softmax(a).T", "diag(softmax(a))"),
    ("diff(diff(logsumexp(A*w), w), w)", "A.T*(diag(softmax(A*w)) - softmax(A*w)*softmax(A*w).T)*A", "A.T*A"),
    ("diff(tanh(A*w), w)", "(I - diag(tanh(A*w))**2)*A", "diag(tanh(A*w))*A"),
    ("diff(y.T*sigmoid(A*w), A)", "hadamard(y, sigmoid(A*w), sigmoid(-A*w))*w.T", "hadamard(y, sigmoid(A*w))*w.T"),
    ("diff((ones(n) - y).T*log(ones(n) - sigmoid(A*w)), w)", "A.T*hadamard(y - ones(n), sigmoid(A*w))", "A.T*y"),
    (
        "diff(diff(Sum(log(1 + exp(A[i].T*w)), (i, 1, n)), w), w)",
        "A.T*diag(hadamard(sigmoid(A*w), ones(n) - sigmoid(A*w)))*A",
        "A.T*diag(sigmoid(A*w))*A",
    ),
    (
        "diff(a.T*log(sigmoid(A*w)) + y.T*log(ones(n) - sigmoid(A*w)), w)",
        "A.T*(a - hadamard(a + y, sigmoid(A*w)))",
        "A.T*(a - hadamard(a - y, sigmoid(A*w)))",
    ),
    ("ones(n).T*(sigmoid(a) + sigmoid(-a))", "n", "1"),
    ("diff(trace(hadamard(M, N)*S), M)", "hadamard(N, S)", "N*S"),
    ("diff(a.T*diag(M), M)", "diag(a)", "a*a.T"),
    ("diff(Sum(Sum(A[i, j]**3, (j, 1, p)), (i, 1, n)), A)", "3*hadamard(A, A)", "3*A"),
    ("diff(log(det(S + diag(exp(a)))), a)", "hadamard(exp(a), diag(inv(S + diag(exp(a)))))", "exp(a)"),
]


@pytest.mark.parametrize(("left", "right", "wrong"), CHAINS, ids=[chain[0] for chain in CHAINS])
def test_an_identity_is_proved_and_its_neighbour_refuted(left, right, wrong):
    assert dv.prove(f"{left} == {right}", SHAPES.split("; ")).status == "proved"
    assert dv.prove(f"{left} == {wrong}", SHAPES.split("; ")).status == "refuted"


@pytest.mark.parametrize(
    ("claim", "enough", "too_little"),
    [
        ("pinv(A)*A == I", "full rank A : n x p; n >= p", "full rank A : n x p"),
        ("pinv(A*B) == pinv(B)*pinv(A)", "spd A : n; spd B : n", "matrix A, B : n x n"),
        ("pinv(a)*a == 1", "vector a : n; a != 0", "vector a : n"),
        ("x*pinv(x) == 1", "x != 0", "real x"),
        ("log(a) == log(a)", "positive vector a : n", "vector a : n"),
        ("det(kron(A, B) + I) > 0", "spd A : n; spd B : p", "spd A : n; symmetric B : p"),
        (
            "(A*B)**k == A**k*B**k",
            "matrix A : n x n; let B = 2*A**0; integer k; k > 0",
            "matrix A, B : n x n; integer k",
        ),
    ],
)
def test_a_rule_needs_its_side_condition(claim, enough, too_little):
    assert dv.prove(claim, enough.split("; ")).status == "proved"
    assert dv.prove(claim, too_little.split("; ")).status != "proved"


def test_a_power_that_may_be_negative_is_not_differentiated_as_a_count():
    claim = "diff(trace(M**k), M) == k*(M**(k - 1)).T"
    assert dv.prove(claim, ["matrix M : n x n", "integer k"]).status != "refuted"


@pytest.mark.parametrize("claim", ["det(a*I + b*ones(n)*ones(n).T) == a**(n-1)*(a+n*b)", "[[1, 0], [0, 1]] == I"])
def test_i_is_the_identity_beside_any_matrix(claim):
    assert dv.prove(claim).status == "proved"


A, M, V = np.array([[1.0, 2], [3, 5], [-1, 4]]), np.array([[1.0, 2], [2, 4]]), np.array([800.0, 801, -3])


@pytest.mark.parametrize("digits", [None, 30])
@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("kron(A, M)", np.kron(A, M)),
        ("vec(A)", A.ravel("F")),
        ("pinv(A)", np.linalg.pinv(A)),
        ("pinv(M)", M / 25),
        ("hadamard(A, A*M)", A * (A @ M)),
        ("diag(M)", np.diag(M)),
        ("sigmoid(v)", special.expit(V)),
        ("softmax(v)", special.softmax(V)),
        ("log(softmax(v))", special.log_softmax(V)),
        ("logsumexp(v)", special.logsumexp(V)),
    ],
)
def test_values_agree_with_numpy(formula, expected, digits):
    f = dv.evaluator(formula, ["matrix A : n x p", "matrix M : p x p", "vector v : n"], digits=digits)
    values = {"A": A, "M": M, "v": V}
    found = np.array(f(**{name: values[name] for name in f.arguments}), dtype=float)
    assert found == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("formula", "tex"),
    [
        ("kron(M*N, Q)*vec(A.T)", r"(M N) \otimes Q"),
        ("hadamard(a, exp(y))", r"\odot \exp("),
        ("pinv(A)", "^+"),
    ],
)
def test_they_print_as_in_a_textbook(formula, tex):
    [expr] = understand([formula], SHAPES.split("; ")).exprs
    assert tex.replace(" ", "") in latex(expr).replace(" ", "")
    assert understand([str(expr)], SHAPES.split("; ")).exprs == [expr]
