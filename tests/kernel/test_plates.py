"""Sums over plates: of matrices, by labels, nested, and of a fixed length. Each true claim has false neighbours."""

import pytest

from derivant.derivation.inputs import understand
from derivant.kernel.outcome import Unproved
from derivant.kernel.proof import prove
from derivant.search.certificates.proposer import SEARCH

ROWS = "vector x[i] : p for i in 1..n; vector y, c : n; vector m, w : p; spd P : p; matrix A : p x p"
WEIGHTS = ROWS + "; positive c"
MEAN = ROWS + "; let xbar = Sum(x[i], (i, 1, n))/n; let C = Sum((x[i] - xbar)*(x[i] - xbar).T, (i, 1, n))"
LABELS = "z[i] in 1..K for i in 1..n; vector y : n; vector mu : K; simplex w : K; matrix r : n x K"
COUNTS = LABELS + "; let N = Vector(Sum(indicator(z[i] == k), (i, 1, n)), (k, 1, K))"
TOTALS = COUNTS + "; let T = Vector(Sum(indicator(z[i] == k)*y[i], (i, 1, n)), (k, 1, K))"
STACK = (
    "z[i] in 1..K for i in 1..n; vector x[i] : d for i in 1..n; vector m[k] : d for k in 1..K; matrix r : n x K; "
    "spd S[k] : d for k in 1..K; matrix B[k] : d x d for k in 1..K; vector v : d; integer j; 1 <= j <= K"
)
TOPICS = "z[i] in 1..K for i in 1..n; g[i] in 1..D for i in 1..n; simplex t[d] : K for d in 1..D"
ONE_OF = "vector a, b : n; integer j; 1 <= j <= n"
THREE = "vector a, b : 3; matrix A : 2 x 2; spd S : 2; vector u : 2; integer j; 1 <= j <= 3"


def over(index, size):
    return lambda term: f"Sum({term}, ({index}, 1, {size}))"


n, K, L, D, J = over("i", "n"), over("k", "K"), over("l", "K"), over("d", "D"), over("l", "n")
SQUARES = n("(x[i] - m).T*P*(x[i] - m)")

# The assumptions, the left side, a right side that equals it, and others that do not.
CHAINS = [
    (ROWS, n("x[i]*x[i].T"), "x.T*x", "n*x.T*x", "x.T*ones(n)*ones(n).T*x"),
    (ROWS, n("y[i]*x[i]"), "x.T*y", "x.T*ones(n)"),
    (ROWS, n("y[i]*x[i].T*A"), "y.T*x*A", "y.T*x*A.T"),
    (ROWS, n("A*x[i]*x[i].T*P"), "A*x.T*x*P", "P*x.T*x*A", "A*P*x.T*x"),
    (ROWS, n("c[i]*x[i]*x[i].T"), "x.T*diag(c)*x", "x.T*c*c.T*x"),
    (ROWS, n("c[i]*y[i]*x[i]"), "x.T*diag(c)*y", "x.T*diag(c)*c"),
    (ROWS, "inv(P + " + n("(c[i] + 1)*x[i]*x[i].T") + ")", "inv(P + x.T*x + x.T*diag(c)*x)", "inv(P + x.T*diag(c)*x)"),
    (ROWS, n("(x[i].T*w)*x[i]"), "x.T*x*w", "x.T*x*m"),
    (ROWS, n("exp((x*w)[i])"), n("exp(x[i].T*w)"), n("exp(x[i].T*m)")),
    (WEIGHTS, n("c[i]*x[i].T*inv(x.T*diag(c)*x)*x[i]"), "p", "n"),
    (WEIGHTS, "inv(x.T*diag(c)*x)*" + n("c[i]*(x[i].T*w)*x[i]"), "w", "inv(x.T*diag(c)*x)*x.T*x*w"),
    (WEIGHTS, n("c[i]*(m.T*inv(x.T*diag(c)*x)*x[i])*(x[i].T*A*w)"), "m.T*A*w", "w.T*A*m"),
    (WEIGHTS, "inv(P + x.T*diag(c)*diag(y)*x)", "inv(P + x.T*diag(y)*diag(c)*x)", "inv(P + x.T*diag(y)*x)"),
    (WEIGHTS, "inv(diag(c) + x*x.T)*x", "inv(diag(c))*x*inv(I + x.T*inv(diag(c))*x)", "inv(diag(c))*x"),
    (WEIGHTS, "sqrt(diag(c))*c", "Vector(c[i]**(3/2), (i, 1, n))", "diag(c)*c"),
    (ONE_OF, "Product(a[i]**indicator(i == j), (i, 1, n))", "a[j]", "Abs(a[j])"),
    (ONE_OF, "Product(1 + a[i]*indicator(i == j), (i, 1, n))", "1 + a[j]", "a[j]"),
    ("z[i] in 1..2 for i in 1..n", n("indicator(z[i] == 1) + indicator(z[i] == 2)"), "n", "2*n"),
    (
        THREE,
        "inv(A)*det(A)",
        "[[A[2, 2], -A[1, 2]], [-A[2, 1], A[1, 1]]]",
        "[[A[2, 2], -A[2, 1]], [-A[1, 2], A[1, 1]]]",
    ),
    (ROWS, "diag(c)*y", "diag(y)*c", "diag(y)*y"),
    (ROWS, "diag(c)*ones(n)", "c", "ones(n)"),
    (ROWS, "inv(I + diag(c)*diag(c))*c", "Vector(c[i]/(1 + c[i]**2), (i, 1, n))", "Vector(1/(1 + c[i]), (i, 1, n))"),
    (ROWS, "Vector(A*x[i], (i, 1, n))", "x*A.T", "x*A"),
    (ROWS, SQUARES, f"trace(P*{n('(x[i] - m)*(x[i] - m).T')})", f"trace(P*{n('(x[i] - m)*x[i].T')})"),
    (MEAN, SQUARES, "trace(P*C) + n*(xbar - m).T*P*(xbar - m)", "trace(P*C) + (xbar - m).T*P*(xbar - m)"),
    (MEAN, "C", "x.T*x - n*xbar*xbar.T", "x.T*x - xbar*xbar.T"),
    (LABELS, n(K("indicator(z[i] == k)*log(w[k])")), n("log(w[z[i]])"), "n*" + K("log(w[k])")),
    (LABELS, n(K("r[i, k]*(y[i] - mu[k])**2")), K(n("r[i, k]*(y[i] - mu[k])**2")), K(n("r[i, k]*y[i]**2"))),
    (LABELS, K("log(w[k])*" + n("r[i, k]**2")), n(K("r[i, k]**2*log(w[k])")), n(K("r[i, k]*log(w[k])"))),
    (LABELS, n("indicator(z[i] == 1)**2*mu[z[i]]"), "mu[1]*" + n("indicator(z[i] == 1)"), "n*mu[1]"),
    (LABELS, "Product(Product(w[k]**delta(z[i], k), (k, 1, K)), (i, 1, n))", "Product(w[z[i]], (i, 1, n))", "1"),
    (COUNTS, K("N[k]"), "n", "K"),
    (COUNTS, "ones(K).T*N", "n", "n*K"),
    (COUNTS, "Product(w[z[i]], (i, 1, n))", "Product(w[k]**N[k], (k, 1, K))", "Product(w[k], (k, 1, K))"),
    (COUNTS, "log(Product(w[z[i]], (i, 1, n)))", K("N[k]*log(w[k])"), K("log(w[k])")),
    (
        TOTALS,
        n("(y[i] - mu[z[i]])**2") + " + mu.T*mu",
        "y.T*y + " + K("(N[k] + 1)*(mu[k] - T[k]/(N[k] + 1))**2") + " - " + K("T[k]**2/(N[k] + 1)"),
        "y.T*y + " + K("(N[k] + 1)*(mu[k] - T[k]/(N[k] + 1))**2"),
    ),
    (
        TOTALS + "; positive s",
        K("(N[k] + s)*(mu[k] - T[k]/(N[k] + s))**2") + " - " + K("T[k]**2/(N[k] + s)"),
        n("mu[z[i]]**2 - 2*y[i]*mu[z[i]]") + " + s*mu.T*mu",
        n("mu[z[i]]**2 - 2*y[i]*mu[z[i]]") + " + mu.T*mu",
    ),
    (
        TOTALS + "; let M = Vector(T[k]/N[k], (k, 1, K))",
        n("(y[i] - M[z[i]])**2"),
        "y.T*y - " + K("N[k]*M[k]**2"),
        "y.T*y - " + K("M[k]**2"),
    ),
    (TOPICS, n("log(t[g[i], z[i]])"), D(K("log(t[d, k])*" + n("delta(g[i], d)*delta(z[i], k)"))), D(K("log(t[d, k])"))),
    (TOPICS, n("log(t[g[i]][z[i]])"), K(D(n("delta(g[i], d)*delta(z[i], k)*log(t[d, k])"))), "0"),
    (TOPICS, K(D("t[d, k]")), "D", "K"),
    (STACK, "S[j].T", "S[j]", "S[1]"),
    (STACK, "B[j].T.T", "B[j]", "B[j].T"),
    (STACK, K("delta(k, j)*B[k]*v"), "B[j]*v", "B[j].T*v"),
    (STACK, n("log(det(inv(S[z[i]])))"), "-" + K("log(det(S[k]))*" + n("delta(z[i], k)")), "-" + K("log(det(S[k]))")),
    (STACK, n("delta(z[i], j)*inv(S[z[i]])*x[i]"), "inv(S[j])*" + n("delta(z[i], j)*x[i]"), "inv(S[j])*" + n("x[i]")),
    (
        STACK,
        n("(x[i] - m[z[i]]).T*inv(S[z[i]])*(x[i] - m[z[i]])"),
        K(f"trace(inv(S[k])*{n('indicator(z[i] == k)*(x[i] - m[k])*(x[i] - m[k]).T')})"),
        K(f"trace(inv(S[k])*{n('(x[i] - m[k])*(x[i] - m[k]).T')})"),
    ),
    (
        STACK,
        n(K("r[i, k]*(x[i] - m[k]).T*S[k]*(x[i] - m[k])")),
        K(f"trace(S[k]*{n('r[i, k]*(x[i] - m[k])*(x[i] - m[k]).T')})"),
        K(f"trace(B[k]*{n('r[i, k]*(x[i] - m[k])*(x[i] - m[k]).T')})"),
    ),
    (
        STACK,
        f"diff({n('(x[i] - m[z[i]]).T*S[z[i]]*(x[i] - m[z[i]])')}, m[j])",
        "2*S[j]*" + n("indicator(z[i] == j)*(m[j] - x[i])"),
        "2*S[j]*" + n("m[j] - x[i]"),
    ),
    (
        STACK,
        f"diff({n(K('r[i, k]*(log(det(S[k])) - x[i].T*S[k]*x[i])'))}, S[j])",
        n("r[i, j]*(inv(S[j]) - x[i]*x[i].T)"),
        n(K("r[i, k]*(inv(S[k]) - x[i]*x[i].T)")),
    ),
    (STACK, f"diff({K('trace(B[k]*B[k])')}, B[j][1, d])", "2*B[j][d, 1]", "2*B[j][1, d]"),
    (STACK, K("B[k]") + ".T", K("B[k].T"), K("B[k]")),
    (STACK, K("B[k]") + "*" + K("S[k]"), K(L("B[l]*S[k]")), K("B[k]*S[k]"), K(L("S[k]*B[l]"))),
    (STACK + "; let V = Vector(inv(S[k] + I), (k, 1, K))", "V[j]*(S[j] + I)", "I", "S[j]"),
    (ONE_OF, n("indicator(i != j)*a[i]**3"), n("a[i]**3") + " - a[j]**3", n("a[i]**3")),
    (ONE_OF, "Sum(a[i], (i, 1, j - 1)) + Sum(a[i], (i, j + 1, n))", n("a[i]") + " - a[j]", n("a[i]")),
    (ONE_OF, "Sum(a[i], (i, 1, j)) + Sum(a[i], (i, j + 1, n))", n("a[i]"), n("a[i]") + " - a[j]"),
    (ONE_OF, n(J("indicator(l != i)*a[i]*b[l]")), f"{n('a[i]')}*{n('b[i]')} - a.T*b", f"{n('a[i]')}*{n('b[i]')}"),
    (ONE_OF, "2*" + n("Sum(a[i]*a[l], (l, 1, i - 1))"), f"{n('a[i]')}**2 - a.T*a", f"{n('a[i]')}**2 + a.T*a"),
    (ONE_OF, n("Sum((a[i] - a[l])**2, (l, i + 1, n))"), f"n*a.T*a - {n('a[i]')}**2", "n*a.T*a"),
    (ONE_OF, n("Sum(a[i]*b[l], (l, 1, i))"), J("Sum(a[i]*b[l], (i, l, n))"), J("Sum(a[i]*b[l], (i, l + 1, n))")),
    (ONE_OF, n(J("exp(a[i]*b[l])")), n(J("exp(a[l]*b[i])")), n(J("exp(a[i]*b[i])"))),
    (
        ONE_OF + "; positive s, t",
        n("a[i]*log(s*indicator(i <= j) + t*indicator(i > j))"),
        f"log(s)*{n('a[i]*indicator(i <= j)')} + log(t)*Sum(a[i], (i, j + 1, n))",
        f"log(s)*{n('a[i]*indicator(i < j)')} + log(t)*Sum(a[i], (i, j + 1, n))",
    ),
    (THREE, "a.T*b", "a[1]*b[1] + a[2]*b[2] + a[3]*b[3]", "a[1]*b[1] + a[2]*b[2]"),
    (THREE, "Sum(exp(a[i]), (i, 1, 3))", "exp(a[1]) + exp(a[2]) + exp(a[3])", "3*exp(a[1])"),
    (THREE, "[1, 2, 3].T*a", "a[1] + 2*a[2] + 3*a[3]", "3*a[1] + 2*a[2] + a[3]"),
    (THREE, "(u - [0, 0]).T*inv(S)*(u - [0, 0])", "u.T*inv(S)*u", "0"),
    (THREE, "A*[1, 0]", "[A[1, 1], A[2, 1]]", "[A[1, 1], A[1, 2]]"),
    (THREE, "det(A)", "A[1, 1]*A[2, 2] - A[1, 2]*A[2, 1]", "A[1, 1]*A[2, 2] - A[1, 2]**2"),
    (THREE, "exp(log([1/2, 1/4, 1/4][j]))", "[1/2, 1/4, 1/4][j]", "1/2"),
]


def theorem(claim, assume):
    try:
        [expr], context, _ = understand([claim], assume.split("; "))
        return prove(expr, context, SEARCH)
    except Unproved:
        return None


@pytest.mark.parametrize("chain", CHAINS, ids=[chain[1] for chain in CHAINS])
def test_a_sum_equals_its_other_form_and_no_near_miss(chain):
    assume, left, right, *wrong = chain
    assert theorem(f"{left} == {right}", assume)
    assert theorem(f"{right} == {left}", assume)
    assert not any(theorem(f"{left} == {other}", assume) for other in wrong)


@pytest.mark.parametrize(
    ("claim", "enough", "too_little"),
    [
        (K("delta(k, j)*exp(k)") + " == exp(j)", "integer j, K; 1 <= j <= K", "integer j, K; 0 <= j <= K; K > 0"),
        (K("delta(k, j)") + " == 1", "integer j, K; 1 <= j <= K", "integer K; 1 <= j <= K"),
        (
            n(K("delta(z[i], k)")) + " == n",
            "z[i] in 1..K for i in 1..n",
            "positive integer K; z[i] in 0..K for i in 1..n",
        ),
        (
            n(K("delta(z[i], k)")) + " == n",
            "z[i] in 1..K for i in 1..n",
            "positive integer K; z[i] in 1..M for i in 1..n",
        ),
        (
            K("delta(k, j)*E[k*x]") + " == E[j*x]",
            "random x; integer j, K; 1 <= j <= K",
            "random x, j; integer j, K; 1 <= j <= K",
        ),
        ("delta(j, 1)*E[j*x] == delta(j, 1)*E[x]", "random x; j == 1", "random x, j"),
        ("delta(i, 1)*Sum(a[i], (i, 1, n)) == delta(i, 1)*n*a[1]", "vector a : n; i > 1", "vector a : n"),
        (n("delta(z[i], 1) + delta(z[i], 2)") + " == n", "z[i] in 1..2 for i in 1..n", "z[i] in 1..3 for i in 1..n"),
        ("S[K] == S[K].T", "symmetric S[k] : d for k in 1..K", "matrix S[k] : d x d for k in 1..K"),
        ("det(S[K]) > 0", "spd S[k] : d for k in 1..K", "symmetric S[k] : d for k in 1..K"),
        ("S[j] == S[j]", "spd S[k] : d for k in 1..K; integer j; 1 <= j <= K", "spd S[k] : d for k in 1..K; integer j"),
        ("det(Sum(P, (i, 1, m))) > 0", "spd P : d; positive integer m", "spd P : d; nonnegative integer m"),
        ("det(P + " + n("c[i]*x[i]*x[i].T") + ") > 0", ROWS + "; positive c", ROWS),
        ("det(x.T*x + " + n("c[i]**2*x[i]*x[i].T") + ") > 0", ROWS + "; full rank x; n > p", ROWS),
        ("(a + N)[1] > 0", COUNTS + "; positive vector a : K", COUNTS + "; nonnegative vector a : K"),
        ("[1, 2, s][j] > 0", "integer j; 1 <= j <= 3; s > 0", "integer j; 1 <= j <= 3"),
        ("indicator(x < 1) == 1 - indicator(x > 0)", "integer x", "real x"),
        ("a[K] == 0", "vector a : K; a[k] == 0 for k in 1..K", "vector a : K; a[k] == 0 for k in 1..K - 1"),
    ],
)
def test_a_rule_needs_its_side_condition(claim, enough, too_little):
    assert theorem(claim, enough)
    assert not theorem(claim, too_little)


def test_a_stack_is_invertible_only_if_that_is_assumed():
    claim, stack = K("inv(B[k])*B[k]") + " == K*eye(d)", "matrix B[k] : d x d for k in 1..K"
    assert [str(fact) for fact in theorem(claim, stack).provisos] == ["det(B[k]) != 0 for k in 1..K"]
    assert not theorem(claim, stack + "; det(B[l]) != 0 for l in 1..K").provisos
