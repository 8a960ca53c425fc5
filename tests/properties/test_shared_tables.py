"""Trees and small polynomials are shared between proofs and between threads. Python's fractions are the reference."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from operator import add, mul, sub, truediv

from derivant.kernel.scalar.forms import rational_tree
from derivant.kernel.scalar.rational import Ring
from derivant.notation import build, ops, tree

CASES = int(os.environ.get("DERIVANT_CASES", "100"))
SEED = int(os.environ.get("DERIVANT_SEED", "0"))


def check_a_ring(number):
    """It grows as it is used, and its variables have other names and values than in any other."""
    chance, ring, values, made = random.Random(f"{SEED} {number}"), Ring(), {}, []
    for _ in range(12):
        for _ in range(chance.choice([1, 1, 9])):
            name = f"x{number}_{len(values)}"
            atom, values[name] = ring.new_atom(build.symbol(name), 7, False, "symbol", None), chance.randrange(1, 10**9)
        made += [(ring.variable(atom), Fraction(values[name])), (ring.constant(k := chance.randint(1, 3)), Fraction(k))]
        (p, a), (q, b) = chance.choices(made, k=2)
        operation = chance.choice([add, sub, mul, truediv] if b else [add, sub, mul])
        made.append((result := operation(p, q), value := operation(a, b)))
        assert eval(str(rational_tree(result)).replace("/", "*one/"), {"one": Fraction(1), **values}) == value
        product = ring.constant(result.factors()[0])
        for factor, multiplicity in result.factors()[1]:
            product *= factor**multiplicity
        assert product == result
        assert not b or q * (p / q) == p


def test_rational_functions_agree_with_fractions():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check_a_ring, range(CASES)))


def test_equal_trees_stay_one_object_while_dead_ones_are_swept():
    def built(seed):
        kept = {}
        for k in random.Random(seed).sample(range(2000), 2000):
            ops.Exp(ops.Add(build.symbol("dead"), k))
            kept[k] = ops.Log(ops.Add(build.symbol("kept"), k))
            if k % 1000 == 0:
                with tree._LOCK:
                    tree._Table.sweep()
        return [kept[k] for k in range(2000)]

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(built, range(4))
    assert all(a is b for other in others for a, b in zip(first, other, strict=True))
