"""An optimum lies in its range, and is called global only when it is."""

from dataclasses import replace

import numpy as np
import pytest
import sympy

import derivant as dv
from derivant.derivation.inputs import understand
from derivant.errors import DomainError, NotDerivedError
from derivant.kernel.rules.optima import CONVEXITY, Candidate, optimal
from derivant.kernel.rules.premises import Prover
from derivant.search.certificates.proposer import SEARCH


@pytest.mark.parametrize(
    ("objective", "assume", "span", "is_global"),
    [
        ("x*log(x)", ["x > 0"], (0.01, 9), True),
        ("x**3 - 3*x", ["x >= 0"], (0, 9), True),
        ("-x*exp(-x)", [], (-9, 9), True),
        ("3*log(x) + 1/x**2", ["x > 0"], (0.01, 9), True),
        ("(x - 2)**2 + 9*Abs(x)/x", ["x > 0"], (0.01, 9), True),
        ("(x - 2)**2 + 9*Abs(x)/x", [], (-9, 9), False),
        ("(x - 2)**2 + 9*Abs(x)/x", ["x**2 > 1/100"], (-9, -0.2), False),
        ("(x - 2)**2 + 9*Abs(x)/x", ["x != 0"], (-9, 9), False),
    ],
)
def test_a_minimum_is_global_just_when_no_point_of_a_grid_beats_it(objective, assume, span, is_global):
    d = dv.minimize(objective, "x", assume)
    least = sympy.lambdify("x", sympy.sympify(objective))(np.linspace(*span, 2000)).min()
    assert d.status == "proved" and d.is_global == is_global == (float(d.result) <= least + 1e-12)
    assert ("(local minimum)" in d.latex().split(r"\boxed")[1]) != is_global


@pytest.mark.parametrize("step", ["Integral(x*exp(-x*t), (t, 0, oo))", "trace(x*A*pinv(x*A))/p"])
def test_a_jump_at_a_closed_end_keeps_a_minimum_from_being_global(step):
    objective = f"(x - 1)**2 + 5*{step}"  # it is 1 at x = 0, and at least 5 beyond
    assert not dv.minimize(objective, "x", ["x >= 0", "spd A : p"]).is_global
    assert dv.minimize(objective, "x", ["x > 0", "spd A : p"]).is_global


def test_where_the_point_leaves_the_range_the_evaluator_refuses():
    d = dv.maximize("c - (x - c)**2", "x", ["x < 0", "c <= 0"])
    assert d.evaluator("x")(c=-2) == -2 and "also assumes" in str(d)
    for name in d.results:
        with pytest.raises(DomainError):
            d.evaluator(name)(c=0)


def test_an_empty_range_has_no_optimum():
    best = dv.maximize("x*(c - x)", "x", ["0 < x < c"]).evaluator()
    assert best(c=4) == 4
    with pytest.raises(DomainError):
        best(c=-4)


def test_results_go_by_sympy_symbol_too():
    t, c = sympy.symbols("t c")
    d = dv.minimize((t - c) ** 2, t)
    assert t in d.results and d.results[t] == d.results.get(t) == c and d.evaluator(t)(c=3) == 3


@pytest.mark.parametrize("fault", ["sign", "point", "gradient", "hessian", "objective"])
def test_the_rule_believes_nothing_that_the_search_says(fault):
    (f, x, one, slope, two, holed), context, _ = understand(
        ["(x - 1)**2", "x", "1", "2*x - 2", "2", "(x - 1)**3/(x - 1)"]
    )
    right = Candidate(f, 1, {x: one}, [slope], [[two]])
    assert CONVEXITY in optimal(right, Prover(SEARCH, context), lambda expr: expr).axioms
    wrong = {"sign": -1, "point": {x: two}, "gradient": [x - 1], "hessian": [[one]], "objective": holed}
    with pytest.raises(NotDerivedError):
        optimal(replace(right, **{fault: wrong[fault]}), Prover(SEARCH, context), lambda _: one)
