"""Textbook identities, which must be proved, and near misses, which must be refuted. The cases are model-labelled."""

import pytest
import sympy

import derivant as dv
from derivant.errors import DomainError, LimitError, NotationError

AB = ["positive a, b"]
UNIT = ["0 < p < 1", "0 < q < 1"]
COUNTS = ["integer n, k", "k >= 1", "n >= k"]
DESIGN = ["matrix X : n x p", "n > p", "full rank X", "vector y : n", "vector b : p", "let H = X*inv(X.T*X)*X.T"]
SPD = ["spd A, B : p", "vector u, v : p", "positive s"]
SQUARE = ["matrix A, B : p x p", "vector u, v : p"]
KALMAN = ["spd P : p", "spd R : n", "matrix H : n x p", "let S = H*P*H.T + R", "let K = P*H.T*inv(S)"]
DATA = ["vector x, y : n", "let xbar = Sum(x[i], (i, 1, n))/n", "let ybar = Sum(y[i], (i, 1, n))/n"]
RANDOM = ["random X, Y, Z"]
BLOCKS = ["spd A : p", "spd D : q", "matrix B : p x q", "let S = D - B.T*inv(A)*B", "let G = [[A, B], [B.T, D]]"]

TRUE = [
    ("sqrt(s**2*t**2/(s**2 + t**2)) == Abs(s*t)/sqrt(s**2 + t**2)", ["s != 0", "t != 0"]),
    ("sqrt(s**2*t**2) == s*t", ["s*t > 0"]),
    ("sqrt(1 - r**2) == sqrt(1 - r)*sqrt(1 + r)", ["r**2 < 1"]),
    ("sqrt((s - t)**2) == s - t", ["s > t"]),
    ("sqrt(a**2 + 2*a*b + b**2) == a + b", AB),
    ("1/(sqrt(a) + sqrt(a + 1)) == sqrt(a + 1) - sqrt(a)", AB),
    ("Max(a, b) + Min(a, b) == a + b", []),
    ("Max(x, 0) - Max(-x, 0) == x", []),
    ("Max(a, Max(b, c)) == Max(Max(a, b), c)", []),
    ("Abs(x*y) == Abs(x)*Abs(y)", []),
    ("log(Max(a, b)) == Max(log(a), log(b))", AB),
    ("1/(1 + exp(-z)) + 1/(1 + exp(z)) == 1", []),
    ("log(1/(1 + exp(-z))/(1 - 1/(1 + exp(-z)))) == z", []),
    ("diff(log(1 + exp(z)), z, 2) == exp(z)/(1 + exp(z))**2", []),
    ("tanh(z/2) == 2/(1 + exp(-z)) - 1", []),
    ("log(exp(a) + exp(b)) == Max(a, b) + log(1 + exp(-Abs(a - b)))", []),
    ("exp(a - c)/(exp(a - c) + exp(b - c)) == exp(a)/(exp(a) + exp(b))", []),
    ("p**k*(1 - p)**(n - k) == exp(k*log(p/(1 - p)) + n*log(1 - p))", UNIT),
    ("a**log(b) == b**log(a)", AB),
    ("(-1)**(2*n + 1) == -1", ["integer n"]),
    ("(a*b)**n == a**n*b**n", ["integer n", "a != 0", "b != 0"]),
    ("log(a + sqrt(a**2 + 1)) == -log(sqrt(a**2 + 1) - a)", []),
    ("gamma(n + 1/2) == factorial(2*n)*sqrt(pi)/(4**n*factorial(n))", ["nonnegative integer n"]),
    ("gamma(x + 1) == x*gamma(x)", []),
    ("beta(a, a) == 2**(1 - 2*a)*beta(a, 1/2)", AB),
    ("loggamma(a + 2) - loggamma(a) == log(a*(a + 1))", AB),
    ("polygamma(0, 2*a) == (polygamma(0, a) + polygamma(0, a + 1/2))/2 + log(2)", AB),
    ("diff(log(beta(a, b)), a) == polygamma(0, a) - polygamma(0, a + b)", AB),
    ("polygamma(1, 1/2) == pi**2/2", []),
    ("k*binomial(n, k) == n*binomial(n - 1, k - 1)", COUNTS),
    ("binomial(n, k) == binomial(n - 1, k) + binomial(n - 1, k - 1)", COUNTS),
    ("binomial(n, k) == 1/((n + 1)*beta(k + 1, n - k + 1))", COUNTS),
    ("erf(-x) + 1 == erfc(x)", []),
    ("diff((1 + erf(x/sqrt(2)))/2, x) == exp(-x**2/2)/sqrt(2*pi)", []),
    ("diff(Integral(exp(-t**2), (t, 0, x)), x) == exp(-x**2)", []),
    ("Integral(exp(-Abs(x)), (x, 0, c)) == 1 - exp(-c)", ["c >= 0"]),
    ("Integral(Abs(x - p), (x, 0, 1)) == p**2 - p + 1/2", UNIT),
    ("Sum(q**k, (k, 0, oo)) == 1/(1 - q)", ["q > -1", "q < 1"]),
    ("Product(k, (k, 1, n)) == factorial(n)", ["positive integer n"]),
    ("sin(2*x)**2 == 4*sin(x)**2*(1 - sin(x)**2)", []),
    ("a*p + b*p == p", ["a + b == 1"]),
    ("(a + b)/2 >= sqrt(a*b)", AB),
    ("a*b/(a + b) < Min(a, b)", AB),
    ("p*(1 - p) <= 1/4", []),
    ("nu/(nu - 2) > 1", ["nu > 2"]),
    ("Abs(x + y) <= Abs(x) + Abs(y)", []),
    ("x**4 - x + 1 > 0", []),
    ("exp(x) >= 1 + x", []),
    ("log(a/b) <= a/b - 1", AB),
    ("log(1 + exp(z)) > z", []),
    ("erf(x) < 1", []),
    ("exp(pi) > pi**exp(1)", []),
    ("s**2 + t**2 != 0", ["s != 0"]),
    ("(I - H)*X == 0", DESIGN),
    ("y.T*y == norm(H*y)**2 + norm(y - H*y)**2", DESIGN),
    ("trace(H) == p", DESIGN),
    ("inv(X.T*X + s*I)*X.T == X.T*inv(X*X.T + s*I)", [*DESIGN, "s > 0"]),
    ("det(I + X*X.T) == det(I + X.T*X)", DESIGN),
    ("det(s*I + X*X.T) == s**(n - p)*det(s*I + X.T*X)", [*DESIGN, "s > 0"]),
    ("diff(diff(norm(y - X*b)**2, b), b) == 2*X.T*X", DESIGN),
    ("diff(norm(y - X*b)**2, X) == -2*(y - X*b)*b.T", DESIGN),
    ("K == inv(inv(P) + H.T*inv(R)*H)*H.T*inv(R)", KALMAN),
    ("det(S) == det(R)*det(P)*det(inv(P) + H.T*inv(R)*H)", KALMAN),
    ("det(I - K*H) == det(R)/det(S)", KALMAN),
    ("inv(S) == inv(R) - inv(R)*H*inv(inv(P) + H.T*inv(R)*H)*H.T*inv(R)", KALMAN),
    ("A*inv(A + B)*B == B*inv(A + B)*A", SPD),
    ("inv(A) - inv(A + B) == inv(A + A*inv(B)*A)", SPD),
    ("u.T*inv(A + u*u.T)*u == u.T*inv(A)*u/(1 + u.T*inv(A)*u)", SPD),
    ("norm(A**(-1/2)*u)**2 == u.T*inv(A)*u", SPD),
    ("det(sqrt(A)*B*sqrt(A)) == det(A)*det(B)", SPD),
    ("diff(log(det(A + s*B)), s) == trace(inv(A + s*B)*B)", SPD),
    ("diff(u.T*inv(A)*v, A) == -inv(A).T*u*v.T*inv(A).T", SQUARE),
    ("diff(trace(A.T*B*A), A) == (B + B.T)*A", SQUARE),
    ("diff(det(A), A) == det(A)*inv(A).T", SQUARE),
    ("inv(I + A*B) == I - A*inv(I + B*A)*B", SQUARE),
    ("inv(A) + inv(B) == inv(A)*(A + B)*inv(B)", SQUARE),
    ("Sum(Sum(u[i]*A[i, j]*v[j], (j, 1, p)), (i, 1, p)) == u.T*A*v", SQUARE),
    ("Sum(Sum(A[i, j]**2, (i, 1, p)), (j, 1, p)) == trace(A.T*A)", SQUARE),
    ("det(G) == det(A)*det(S)", BLOCKS),
    ("det(G) == det(D)*det(A - B*inv(D)*B.T)", BLOCKS),
    ("G*[[-inv(A)*B], [I]] == [[0*B], [S]]", BLOCKS),
    ("Sum((x[i] - xbar)*(y[i] - ybar), (i, 1, n)) == x.T*y - n*xbar*ybar", DATA),
    ("Sum(Sum((x[i] - x[j])**2, (i, 1, n)), (j, 1, n)) == 2*n*Sum((x[k] - xbar)**2, (k, 1, n))", DATA),
    ("Sum((x[i] - xbar)**3, (i, 1, n)) == Sum(x[i]**3, (i, 1, n)) - 3*xbar*x.T*x + 2*n*xbar**3", DATA),
    ("log(Product(r*exp(-r*x[i]), (i, 1, n))) == n*log(r) - r*n*xbar", [*DATA, "r > 0"]),
    ("Product(x[i]*y[i], (i, 1, n)) == Product(x[i], (i, 1, n))*Product(y[j], (j, 1, n))", DATA),
    ("diff(Sum(log(1 + exp(w*x[i])), (i, 1, n)), w) == Sum(x[i]/(1 + exp(-w*x[i])), (i, 1, n))", DATA),
    ("Sum(x[i]**2, (i, 1, n)) >= n*xbar**2", DATA),
    ("Cov[a*X + b, Y + Z] == a*Cov[X, Y] + a*Cov[X, Z]", RANDOM),
    ("Var[X + Y] + Var[X - Y] == 2*Var[X] + 2*Var[Y]", RANDOM),
    ("E[(X - E[X])**3] == E[X**3] - 3*E[X]*Var[X] - E[X]**3", RANDOM),
    ("E[X**2] >= E[X]**2", RANDOM),
    ("Var[A*z + b] == A*Var[z]*A.T", ["random vector z : p", "matrix A : n x p", "vector b : n"]),
    ("E[z.T*A*z] == trace(A*Var[z]) + E[z].T*A*E[z]", ["random vector z : p", "matrix A : p x p"]),
]
BEYOND_THE_KERNEL = [
    ("sqrt(3 + 2*sqrt(2)) == 1 + sqrt(2)", []),
    ("p*log(p/q) + (1 - p)*log((1 - p)/(1 - q)) >= 0", UNIT),
    ("norm(y - X*b)**2 >= norm(y - H*y)**2", DESIGN),
    ("trace(A*B) > 0", SPD),
]
FALSE = [
    ("sqrt((s - t)**2) == s - t", []),
    ("sqrt(s**2*t**2) == s*t", ["s != 0", "t != 0"]),
    ("(x**2)**(1/2) == x", []),
    ("(x**a)**b == x**(a*b)", []),
    ("x**2 > 0", []),
    ("Max(x, 1000) == 1000", []),
    ("Abs(p*(1 - p)) == p*(1 - p)", ["p > 0"]),
    ("(-1)**n*(-1)**n == 1", []),
    ("x + exp(-10**8*(x - 123456)**2) == x", []),
    ("pi == 3.141592653589793", []),
    ("gamma(a + 1) == (a + 1)*gamma(a)", AB),
    ("Sum(k*q**k, (k, 0, oo)) == q/(1 - q)**2", ["q > 0", "q != 1"]),
    ("Sum((-1)**k, (k, 0, oo)) == 1/2", []),
    ("Integral(1/x**2, (x, -1, 1)) == -2", []),
    ("Integral(x/(1 + x**2), (x, -oo, oo)) == 0", []),
    ("Integral(exp(-a*x), (x, 0, oo)) == 1/a", ["a != 0"]),
    ("exp(x) > 1 + x", []),
    ("(a + b)/2 > sqrt(a*b)", AB),
    ("X*X.T*inv(X*X.T) == I", DESIGN),
    ("X*y == y", DESIGN),
    ("det(A + B) == det(A) + det(B)", SPD),
    ("inv(A*B) == inv(A)*inv(B)", SPD),
    ("sqrt(A)*sqrt(B) == sqrt(B)*sqrt(A)", SPD),
    ("u.T*A*v == v.T*A*u", SQUARE),
    ("det(-A) == det(A)", SQUARE),
    ("Sum(x[i], (i, 1, n))**2 == Sum(x[i]**2, (i, 1, n))", DATA),
    ("Var[X + Y] == Var[X] + Var[Y]", RANDOM),
    ("E[exp(X)] == exp(E[X])", RANDOM),
]


@pytest.mark.parametrize(("claim", "assume"), TRUE, ids=[claim for claim, _ in TRUE])
def test_true_claim_is_proved(claim, assume):
    assert dv.prove(claim, assume).status == "proved"


@pytest.mark.parametrize(("claim", "assume"), BEYOND_THE_KERNEL)
def test_true_claim_without_a_proof_is_tested(claim, assume):
    assert dv.prove(claim, assume).accepted


@pytest.mark.parametrize(("claim", "assume"), FALSE, ids=[claim for claim, _ in FALSE])
def test_false_claim_is_refuted(claim, assume):
    assert dv.prove(claim, assume).status == "refuted"


@pytest.mark.parametrize(
    ("claim", "assume", "rescue"),
    [
        ("sqrt(s**2) == s", ["s != 0"], "s > 0"),
        ("Abs(log(p)) == -log(p)", ["p > 0"], "p <= 1"),
        ("(-1)**(2*n) == 1", [], "integer n"),
        ("Integral(x**(-a), (x, 1, oo)) == 1/(a - 1)", ["a > 0"], "a > 1"),
        ("diff(u.T*A*u, u) == 2*A*u", SQUARE, "symmetric A"),
    ],
)
def test_the_missing_assumption_is_named(claim, assume, rescue):
    verdict = dv.prove(claim, assume)
    assert verdict.status == "refuted" and f"holds if {rescue}" in str(verdict)


def test_a_verdict_lists_what_it_rests_on():
    assert dv.prove("x*y/x == y").conditions == ("x != 0",)
    assert dv.prove("Integral(exp(-a*x**2), (x, -oo, oo)) == sqrt(pi/a)", ["a > 0"]).axioms == (
        "the Gaussian integral",
    )


def test_shape_error_names_both_shapes():
    verdict = dv.prove("X*y == y", DESIGN)
    assert "n x p" in verdict.reason and "n x 1" in verdict.reason


@pytest.mark.parametrize(
    "assume", [["x > 1", "x < 0"], ["integer k", "0 < k < 1"], ["x**2 < 0"], ["a > b", "b > c", "c > a"]]
)
def test_contradictory_assumptions_are_an_error(assume):
    with pytest.raises(DomainError):
        dv.prove("z == z + 1", assume)


def test_assert_identity_raises_with_the_counterexample():
    x = sympy.Symbol("x", positive=True)
    assert dv.assert_identity(sympy.Eq(sympy.log(x**2), 2 * sympy.log(x), evaluate=False)).status == "proved"
    with pytest.raises(AssertionError, match="at x = "):
        dv.assert_identity("(x + 1)**2 == x**2 + 1")
    reflection = ("gamma(x)*gamma(1 - x) == pi/sin(pi*x)", ["0 < x < 1"])
    assert dv.assert_identity(*reflection).status == "tested"
    with pytest.raises(AssertionError, match="only tested"):
        dv.assert_identity(*reflection, require_proof=True)


@pytest.mark.parametrize(
    "claim",
    [
        "gamma(10**9) == 1",
        "10**10**10 == 1",
        "(a + b + c + d)**500 == 1",
        "binomial(10**9, 10**8) == x",
        "Sum(k**k, (k, 1, 10**9)) == 0",
    ],
)
def test_huge_false_claims_end_without_being_accepted(claim):
    assert not dv.prove(claim).accepted


def test_deep_nesting_is_refused():
    with pytest.raises(LimitError, match="nest"):
        dv.prove("(" * 5000 + "x" + ")" * 5000 + " == x")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x + * 2 == 1", "column 5"),
        ("f(x) == 1", "unknown function `f`"),
        ("x = 1", "written with =="),
        ("x + 1", "not a claim"),
        ("__import__('os').system('true') == 0", "unknown function"),
        ("Normal(x | 0, 3) == 1", r"Normal\(0, var=3\) or Normal\(0, sd=3\)"),
    ],
)
def test_bad_text_is_located(text, message):
    with pytest.raises(NotationError, match=message):
        dv.prove(text)
