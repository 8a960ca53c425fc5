"""The normal form of a random formula over plates has the formula's value, in exact arithmetic, at a random point."""

import os
import random

import pytest

from derivant import balls
from derivant.derivation.inputs import understand
from derivant.errors import LimitError
from derivant.kernel.normaliser import Normaliser
from derivant.kernel.operators.switches import settled
from derivant.kernel.outcome import Unproved
from derivant.search.certificates.proposer import SEARCH

CASES = int(os.environ.get("DERIVANT_CASES", "40"))
ASSUME = [
    *("z[i] in 1..K for i in 1..n", "g[i] in 1..K for i in 1..n", "vector y : n", "vector u : K", "matrix r : n x K"),
    *("vector x[i] : d for i in 1..n", "matrix B[k] : d x d for k in 1..K", "symmetric S[k] : d for k in 1..K"),
    *("matrix A : d x d", "vector v : d", "integer j, c", "1 <= j <= n", "1 <= c <= K"),
]


class Writer:
    """Formulas whose indices are drawn from those in scope, which are listed by their range."""

    def __init__(self, rng):
        self.rng, self.count = rng, 0

    def index(self, scope, size):
        labels = [f"{name}[{i}]" for i in scope["n"][-2:] for name in "zzg"] if size == "K" else []
        return self.rng.choice([*scope[size], *scope[size][-1:] * 4, *labels])

    def summed(self, write, scope, depth):
        self.count += 1
        name, size = f"i{self.count}", self.rng.choice("nnK")
        other = self.rng.choice(scope[size])
        lower, upper = self.rng.choice([(1, size)] * 6 + [(1, f"{other} - 1"), (f"{other} + 1", size), (1, other)])
        return f"Sum({write(scope | {size: [*scope[size], name]}, depth)}, ({name}, {lower}, {upper}))"

    def leaves(self, scope, *patterns):
        n, m, k, h = (self.index(scope, size) for size in "nnKK")
        return self.rng.choice(patterns).format(n=n, m=m, k=k, h=h, op=self.rng.choice(["==", "==", "<", "<=", "!="]))

    def made(self, scope, depth, own, *patterns):
        if self.rng.random() < 0.35:
            return self.summed(own, scope, depth - 1)
        writers, text = {"s": self.scalar, "v": self.vector, "M": self.matrix}, self.rng.choice(patterns).split("$")
        return text[0] + "".join(f"({writers[part[0]](scope, depth - 1)}){part[1:]}" for part in text[1:])

    def scalar(self, scope, depth):
        if depth <= 0:
            switches = ["indicator({n} {op} {m})", "indicator({k} {op} {h})"] * 2
            return self.leaves(scope, "y[{n}]", "u[{k}]", "r[{n}, {k}]", "{n}", "{k}", *switches)
        return self.made(scope, depth, self.scalar, *["$s*$s"] * 4, "$s - $s", "$v.T*$v", "trace($M)", "1/(1 + $s**2)")

    def vector(self, scope, depth):
        if depth <= 0:
            return self.leaves(scope, "x[{n}]", "x[{n}]", "v", "B[{k}][1]")
        return self.made(
            scope, depth, self.vector, "$s*$v", "$s*$v", "$M*$v", "$v + $v", "diag($M)", "hadamard($v, $v)"
        )

    def matrix(self, scope, depth):
        if depth <= 0:
            return self.leaves(scope, "B[{k}]", "S[{k}]", "A", "x[{n}]*x[{m}].T")
        kronecker = "kron($v.T, eye(d))*kron($M, $M)*kron(eye(d), $v)", "kron(eye(d), $v.T)*vec($M)*$v.T"
        return self.made(scope, depth, self.matrix, "$s*$M", "$M*$M", "$M.T", "$v*$v.T", "diag($v)", *kronecker)


def point(rng):
    def array(*sizes):
        return [array(*sizes[1:]) for _ in range(sizes[0])] if sizes else rng.randint(-9, 9)

    n, count, d = rng.randint(1, 4), rng.randint(1, 3), 2
    values = {"n": n, "K": count, "d": d, "j": rng.randint(1, n), "c": rng.randint(1, count)}
    values |= {name: [rng.randint(1, count) for _ in range(n)] for name in "zg"}
    values |= {"y": array(n), "u": array(count), "r": array(n, count), "x": array(n, d), "A": array(d, d)}
    return values | {"v": array(d), "B": array(count, d, d), "S": [[[a, b], [b, c]] for a, b, c in array(count, 3)]}


@pytest.mark.parametrize("seed", range(CASES))
def test_the_normal_form_keeps_the_value(seed):
    rng = random.Random(seed)
    writer = Writer(rng)
    text = writer.summed(rng.choice([writer.scalar] * 3 + [writer.vector, writer.matrix]), {"n": ["j"], "K": ["c"]}, 3)
    [expr], context, _ = understand([text], ASSUME)
    normaliser = Normaliser(context, SEARCH)
    normaliser.spelling_out = seed % 2 == 0
    try:
        form = settled(normaliser, normaliser.matrix(expr)).tree()
    except (Unproved, LimitError):
        pytest.skip("it is beyond the kernel")
    for values in (point(rng), point(rng), point(rng)):
        assert not any(balls.entries(balls.evaluate(expr - form, values))), text
