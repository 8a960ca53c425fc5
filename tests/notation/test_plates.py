"""Declarations with indices, and conditions with connectives."""

import pytest

from derivant.errors import DerivantError
from derivant.notation import ops
from derivant.notation.declarations import read_declarations, write_declarations
from derivant.notation.reader import read

LINES = [
    "vector x[i] : p for i in 1..n",
    "spd S[k] : d for k in 1..K",
    "g[i] in 1..K for i in 1..n",
    "simplex w : K",
    "simplex theta[j] : K for j in 1..D",
    "positive y[i, j] for j in 1..D, i in 1..n",
    "vector u[i, j] : p for i in 1..n, j in 1..D",
]


@pytest.mark.parametrize(
    ("text", "axes"),
    [
        ("x", "n p"),
        ("x[i]", "p"),
        ("x[i, 2]", ""),
        ("S", "K d d"),
        ("S[g[i]]", "d d"),
        ("S[k, 1]", "d"),
        ("S[k, 1, 2]", ""),
        ("theta[j][k]", ""),
        ("y", "n D"),
        ("u[i, j]", "p"),
        ("Vector(inv(S[k]), (k, 1, K))", "K d d"),
        ("Vector(2*x[i], (i, 1, n))", "n p"),
    ],
)
def test_each_index_takes_away_an_axis(text, axes):
    assert " ".join(map(str, read(text, read_declarations(LINES)).axes)) == axes


def test_an_entry_of_a_row_is_the_entry_of_the_matrix():
    context = read_declarations(LINES)
    assert read("theta[j][k]", context) is read("theta[j, k]", context)


def test_declarations_are_written_back_as_they_are_read():
    context = read_declarations([*LINES, "a > 0 or not (b > 0 and c == 1)"])
    again = read_declarations(write_declarations(context))
    assert again.named == context.named and set(again.facts) == set(context.facts)


def test_connectives_are_split_into_facts():
    facts = read_declarations(["not (a <= 0 or b > 1) and k in 1..3"]).facts
    assert list(map(str, facts)) == ["a > 0", "b <= 1", "integer k", "k >= 1", "k <= 3"]
    assert isinstance(read("a > 0 or b > 0 and c > 0", read_declarations([])), ops.Or)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("vector v[i] : p", "each index of v needs one range"),
        ("vector v[i] : p for i in 0..n", "counted from 1"),
        ("real v[i, j] for i in 1..n, j in 1..i", "may not depend on each other"),
        ("vector x[i] : q for i in 1..n", "cannot also be"),
        ("trace(S) > 0", "needs an index"),
        ("a and b > 0", "needs a condition"),
    ],
)
def test_mistakes_are_named(line, cause):
    with pytest.raises(DerivantError, match=cause):
        read_declarations([*LINES, line])
