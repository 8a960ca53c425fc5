"""What is read from a polynomial's text, or factored by a short cut, is what FLINT itself gives."""

from fractions import Fraction
from random import Random

import pytest
from flint import fmpq

import derivant as dv
from derivant.kernel.scalar import quotients


def random_polynomial(random, context):
    def term():
        product = context.constant(fmpq(random.randint(-12, 12), random.randint(1, 6)))
        for _ in range(random.choice([0, 1, 1, 2])):
            product *= context.gen(random.choice([0, 1, 10, 11, context.nvars() - 1])) ** random.choice([1, 1, 1, 12])
        return product

    return sum((term() for _ in range(random.randint(1, 3))), context.constant(0))


@pytest.mark.parametrize("count", [16, 64])
def test_terms_and_factors_are_flints(count):
    random, context = Random(count), quotients.in_variables(count)
    for _ in range(200):
        whole = random_polynomial(random, context) * (
            random_polynomial(random, context) if random.random() < 0.4 else 1
        )
        read = quotients.polynomial(whole)
        assert read.terms == [
            (Fraction(str(c)), tuple((i, k) for i, k in enumerate(degrees) if k)) for degrees, c in whole.terms()
        ]
        content, factors = whole.factor()
        assert read.factors[0] == Fraction(str(content))
        assert sorted((f.key, k) for f, k in read.factors[1]) == sorted((str(f), k) for f, k in factors)
        assert quotients.widened(read, quotients.in_variables(2 * count), print).key == str(whole)


def joined(pattern, count=40):
    return " + ".join(pattern.replace("#", str(k)) for k in range(count))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (joined("x#/(1 + x#**2)*x#"), f"40 - ({joined('1/(1 + x#**2)')})"),
        (joined(f"exp(x#)/({joined('exp(x#)')})"), "1"),
    ],
)
def test_long_sums_of_fractions(left, right):
    assert dv.prove(f"{left} == {right}").status == "proved"
    assert dv.prove(f"{left} == {right} + x3/1000").status == "refuted"


def test_a_quadratic_in_many_variables():
    assert dv.prove(f"{joined('x#**2 + 1', 40)} >= {joined('2*x#', 40)}").status == "proved"
    assert dv.prove(f"{joined('x#**2 + 1', 40)} > {joined('2*x#', 40)}").status != "proved"
