import random

import pytest

from derivant.notation.declarations import read_declarations
from derivant.notation.reader import read
from derivant.search.counterexamples import witness
from derivant.search.counterexamples.space import Space

SATISFIABLE = [
    "0 < a < b < c < 1e-30",
    "integer n, k; 1000 < k < n < 1003",
    "a + b == 1; a - b == 3; a > 0",
    "x*y == 6; x > 5",
    "positive vector t : K; Sum(t[k], (k, 1, K)) == 1; K > 4",
    "nonnegative integer vector y, m : n; y[i] <= m[i] for i in 1..n; n > 5",
    "nonnegative integer vector y : n; Sum(y[i], (i, 1, n)) == 20",
    "vector p : n; 0 < p[i] < 1 for i in 1..n",
    "random X, Y; E[X] == 2; Var[X] > 100; Cov[X, Y] < 0",
    "matrix X : n x p; n > p + 2; full rank X; let M = X.T*X; spd M",
    "spd A : p; spd D : q; matrix B : p x q; let S = [[A, B], [B.T, D]]; spd S",
    "spd A : p; trace(A) == 1",
    "exp(x) > 1e20; x < 47",
    "spd S[k] : d for k in 1..K; nu > d - 1; z[i] in 1..K for i in 1..n; simplex w : K; K > 2",
    "simplex theta[d] : K for d in 1..D; simplex phi[k] : V for k in 1..K; doc[i] in 1..D for i in 1..n; V > 20",
    "vector u : n; integer vector y : n; y[i] == indicator(u[i] > 0) for i in 1..n; n > 30",
    "nonnegative integer vector c[i] : K for i in 1..n; positive integer vector N : n; "
    "Sum(c[i, k], (k, 1, K)) == N[i] for i in 1..n",
    "nonnegative integer vector c : K; integer N; N == 1000; Sum(c[k], (k, 1, K)) == N",
    "real y[i, j] for i in 1..m, j in 1..n; a < y[i, j] < a + 1e-9 for i in 1..m, j in 1..n",
    "vector u, y : n; y[i] == 1 and u[i] > 0 or y[i] == -1 and u[i] <= 0 for i in 1..n; n > 8",
    "a == 7.5 or a == 9.5; b < a or b > 2*a; not b < 10",
    "random spd S[k] : 2 for k in 1..K",
]


def context_of(text):
    return read_declarations(text.split("; "))


@pytest.mark.parametrize("text", SATISFIABLE)
def test_every_style_of_point_meets_the_facts(text):
    context = context_of(text)
    space = Space(context, context.facts)
    points = [space.draw(style, tries=100) for style in ("round", "generic", "wide", "special") * 2]
    assert witness(context)
    assert all(point and space.admits(point) for point in points)


@pytest.mark.parametrize(
    "text",
    [
        "x > 1; x < 1",
        "integer n; 1 < n < 2",
        "integer n; 2*n == 1",
        "a + b == 1; a + b == 2",
        "a == b; a > b",
        "x**2 < 0",
        "1 > 2",
        "1 > 2 or x**2 < 0",
        "x < 0 or x > 1; 0 < x < 1",
        "simplex w : K; w[k] > 1 for k in 1..K",
        "g[i] in 1..m for i in 1..n; g[i] > m for i in 1..n",
        "positive integer vector c : K; Sum(c[k], (k, 1, K)) == 2; K > 2",
        "integer vector y : n; y[i] == 1/(2 + i) for i in 1..n",
        "vector u, y : n; y[i] == indicator(u[i] > 0) for i in 1..n; y[i] > 1 for i in 1..n",
        "spd S[k] : d for k in 1..K; trace(S[1]) < 0",
        "random X; X > 0; E[X] == 0",
        "matrix X : n x p; n > p; let G = X*X.T; spd G",
        "positive vector t : K; Sum(t[k], (k, 1, K)) == 0",
    ],
)
def test_contradictions_have_no_witness(text):
    assert not witness(context_of(text))


@pytest.mark.parametrize(
    ("text", "provisos", "expected"),
    [
        ("positive integer n", "n - 1 != 0; n - 3 != 0; x - y != 0", True),
        ("matrix X : n x p", "det(X.T*X) != 0; n - p != 0", True),
        ("matrix X : n x p; vector y : n", "norm(y - X*inv(X.T*X)*X.T*y)**2 > 0", True),
        ("matrix X : n x p; n > p", "det(X*X.T) != 0", False),
        ("matrix X : n x p", "det(X.T*X) != 0; det(X*X.T) != 0; n - p != 0", False),
        ("a + b == 1", "a + b - 1 != 0", False),
        ("real x", "x + Abs(x) != 0", False),
        ("real x", "x + sqrt(x**2) != 0", False),
        ("real x", "Max(0, 100 - x) != 0", False),
        ("real x", "x > 0", False),
        ("positive x", "log(x**2) - 2*log(x) != 0", False),
        ("random X, Y", "Var[X]*Var[Y] - Cov[X, Y]**2 > 0", True),
    ],
)
def test_provisos_must_hold_generically_and_together(text, provisos, expected):
    context = context_of(text)
    assert witness(context, [read(proviso, context) for proviso in provisos.split("; ")]) is expected


def test_no_point_breaks_a_random_set_of_facts():
    rng, found = random.Random(4), 0
    sides = (
        "a",
        "b",
        "k",
        "a + b",
        "a*b",
        "2*k - a",
        "0",
        "1",
        "7/2",
        "Sum(t[i], (i, 1, n))",
        "t[1]",
        "E[X]",
        "X",
        "n",
    )
    for _ in range(150):
        facts = [f"{rng.choice(sides)} {rng.choice(('==', '<', '<=', '!='))} {rng.choice(sides)}" for _ in range(3)]
        context = read_declarations(["integer k", "positive vector t : n", "random X", *facts])
        space = Space(context, context.facts)
        for point in filter(None, (space.draw(style, tries=1) for style in ("round", "generic", "special"))):
            assert space.admits(point), facts
            found += 1
    assert found > 100


def test_a_long_chain_of_abbreviations():
    lines = ["let m0 = 0", "let v0 = 1"]
    for k in range(1, 41):
        lines += [f"positive s{k}", f"let v{k} = 1/(1/v{k - 1} + 1/s{k})"]
        lines += [f"let m{k} = v{k}*(m{k - 1}/v{k - 1} + y{k}/s{k})", f"v{k} > 0"]
    context = read_declarations(lines)
    assert witness(context, [read("m40 != 0", context)])
