"""Random formulas: the evaluator against ball arithmetic on the formula as written, with every matrix written out."""

import random

import numpy as np
import pytest
from flint import arb, arb_mat, ctx

import derivant as dv
from derivant import balls
from derivant.notation.declarations import read_declarations
from derivant.notation.reader import read

DECLARED = ["matrix X, Z : n x p", "vector y, w : n", "vector b : p", "matrix A, B : p x p"]
LEAVES = {"np": ["X", "Z"], "n1": ["y", "w", "ones(n)"], "p1": ["b"], "pp": ["A", "B", "eye(p)", "diag(b)"]}
LEAVES |= {"nn": ["eye(n)", "diag(w)", "(X*X.T)"], "11": ["s", "t", "3", "y[2]"]}


def formula(rng, rows, cols, depth):
    def part(rows, cols):
        return formula(rng, rows, cols, depth - rng.randint(1, 2))

    if depth <= 0:
        return rng.choice(LEAVES[rows + cols]) if rows + cols in LEAVES else f"{rng.choice(LEAVES[cols + rows])}.T"
    k = rng.choice("np")
    forms = [
        lambda: f"({part(rows, cols)} {rng.choice('+-')} {part(rows, cols)})",
        lambda: f"({part(rows, k)}*{part(k, cols)})",
        lambda: f"({part('1', '1')}*{part(rows, cols)})",
        lambda: f"(-{part(rows, cols)}/{part('1', '1')})",
    ]
    if rows == cols == "1":
        forms += [
            lambda: f"trace({part(k, k)})",
            lambda: f"det(s*eye({k}) + {part(k, k)})",
            lambda: f"norm({part(k, '1')})**{rng.randint(1, 2)}",
            lambda: f"Sum(({part(k, '1')}[i] - {part('1', '1')})**2, (i, 1, {k}))",
            lambda: f"Product({part('p', 'p')}[i, i] + t, (i, 1, p))",
            lambda: f"Sum(exp({part('p', '1')}[i]/10**30)*Sum(b[j]*s, (j, i, p)), (i, 1, p))",
        ]
    else:
        forms += [lambda: f"{part(cols, rows)}.T", lambda: f"({part(rows, '1')}*{part('1', cols)})"]
        if rows == cols:
            forms += [lambda: f"inv(t*eye({rows}) + {part(rows, rows)})", lambda: f"({part(rows, rows)}**2)"]
        if rows == "p":
            forms.append(lambda: f"(inv(X.T*X)*X.T*{part('n', cols)})")
    return rng.choice(forms)()


def check(seed, n):
    rng, draw = random.Random(seed), np.random.default_rng(seed)
    text = formula(rng, *rng.choice(["11", "11", "p1", "n1", "pp", "1p"]), 4)
    shapes = {"X": (n, 2), "Z": (n, 2), "y": (n, 1), "w": (n, 1), "b": (2, 1), "A": (2, 2), "B": (2, 2)}
    offset = rng.choice([0, 0, 1e5])
    values = {name: (draw.normal(size=size) + offset) * 10 ** rng.uniform(-3, 3) for name, size in shapes.items()}
    grid = [0.7, 1e-6]
    function = dv.evaluator(text, DECLARED)
    given = {"n": n, "p": 2, "t": 1.3, **values}
    expr = read(text, read_declarations(DECLARED))
    expected = []
    for s in grid:
        exact = {name: arb_mat(matrix.tolist()) for name, matrix in values.items()}
        try:
            value = balls.refine(expr, given | exact | {"s": s}, negligible=arb(2) ** -1100, max_precision=2048)
        except balls.NoValue:
            return
        with ctx.workprec(100):
            expected.append([float(arb(cell)) for cell in balls.entries(value)])
    found = function(**{name: value for name, value in (given | {"s": grid}).items() if name in expr.free})
    found = np.broadcast_to(np.reshape(found, (-1, len(expected[0]))), np.shape(expected))
    for ours, theirs in zip(found, expected, strict=True):
        # A long vector may be too costly for balls, and is then right beside its largest entry.
        slack = 1e-12 * np.max(np.abs(theirs)) if len(theirs) > 50 else 0
        np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=slack, err_msg=text)


@pytest.mark.parametrize(("seed", "n"), [*((seed, 5) for seed in range(60)), *((seed, 66) for seed in range(60, 80))])
def test_a_random_formula(seed, n):
    check(seed, n)
