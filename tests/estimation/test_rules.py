"""The kernel's rules on maxima must refuse what is nearly right, and `maximise_in` serves an M step."""

import numpy as np
import pytest

import derivant as dv
from derivant.estimation.one_parameter import maximise_in
from derivant.kernel.rules import maxima, optima, stages
from derivant.kernel.rules.premises import Prover
from derivant.notation import ONE, ops
from derivant.search.certificates.proposer import SEARCH


def scope(*assume):
    page = dv.Derivation(None, list(assume))
    return page.formula, Prover(SEARCH, page.context)


def best(objective, x, *assume):
    page = dv.Derivation(objective, list(assume))
    return maximise_in(page, page.line, page.formula(x)).theorem


@pytest.mark.parametrize(
    ("declared", "count", "value"),
    [
        ("spd S, B : d", "n", "B/(n - 1)"),
        ("spd S, B : d", "-n", "-B/n"),
        ("spd S : d; symmetric B : d", "n", "B/n"),
        ("symmetric S : d; spd B : d", "n", "B/n"),
        ("spd S, B : d; trace(S) < 1", "n", "B/n"),
    ],
)
def test_covariance(declared, count, value):
    f, prover = scope("spd S, B : d", "n > 1")
    assert maxima.covariance(f("S"), f("n"), f("B"), f("B/n"), prover).statement.kind == "maximum"
    f, prover = scope(*declared.split("; "), "n > 1")
    with pytest.raises(dv.NotDerivedError):
        maxima.covariance(f("S"), f(count), f("B"), f(value), prover)


@pytest.mark.parametrize(("left", "value"), [("Q", "inv(Q)*b"), ("-P", "-inv(P)*b"), ("P", "P*b"), ("P", "x")])
def test_quadratic(left, value):
    f, prover = scope("vector x, b : d", "spd P : d", "symmetric Q : d")
    assert maxima.quadratic(f("x"), f("P"), ONE, f("b"), f("inv(P)*b"), prover)
    with pytest.raises(dv.NotDerivedError):
        maxima.quadratic(f("x"), f(left), ONE, f("b"), f(value), prover)


@pytest.mark.parametrize(
    ("declared", "total"),
    [
        (["positive vector w, c : K"], "Sum(c[k], (k, 1, K))"),
        (["simplex w : K", "vector c : K"], "Sum(c[k], (k, 1, K))"),
        (["simplex w : K", "positive vector c : K"], "K"),
    ],
)
def test_proportions(declared, total):
    f, prover = scope(*declared)
    with pytest.raises(dv.NotDerivedError):
        maxima.proportions(f("w"), ops.Vector(f("c[k]"), f("k"), 1, f("K")), f(total), prover)


@pytest.mark.parametrize(("objective", "slope"), [("-x", "-1"), ("-x", "1"), ("x**2", "2*x"), ("-1/x", "1/x**2")])
def test_an_edge_needs_the_objective_to_rise_all_the_way(objective, slope):
    f, prover = scope("x <= 1")
    assert optima.at_the_edge(f("x**3"), f("x"), f("x <= 1"), f("3*x**2"), prover)
    with pytest.raises(dv.NotDerivedError):
        optima.at_the_edge(f(objective), f("x"), f("x <= 1"), f(slope), prover)


def test_a_local_maximum_is_not_clamped():
    f, prover = scope("x <= 0")
    candidate = optima.Candidate(f("3*x - x**3"), -1, {f("x"): ONE}, [f("3 - 3*x**2")], [[f("-6*x")]])
    with pytest.raises(dv.NotDerivedError):
        optima.clamped(candidate, prover, lambda expr: expr)


def test_only_a_constant_may_be_added():
    optimum, (f, prover) = best("2*x - x**2", "x"), scope()
    objective = optimum.statement.objective
    assert stages.shifted(optimum, prover(ops.Equal(objective + f("c"), ops.Add(objective, f("c")))))
    with pytest.raises(dv.NotDerivedError):
        stages.shifted(optimum, prover(ops.Equal(objective + f("x"), ops.Add(objective, f("x")))))
    with pytest.raises(dv.NotDerivedError):  # it holds for x > 0 alone
        stages.shifted(optimum, prover.assuming(f("x > 0"))(ops.Equal(f("2*Abs(x) - x**2"), objective)))


def test_the_second_maximum_must_cover_the_range():
    first, (f, prover) = best("2*x - x**2 + 2*y - y**2", "x"), scope()
    profile = dv.notation.rewrite.substitute(first.statement.objective, {"x": first.statement.point[f("x")]})
    assert stages.in_turn(first, best(profile, "y"), prover).statement.kind == "maximum"
    for second in (best(profile, "y", "y <= 0"), best("4*y - y**2", "y")):
        with pytest.raises(dv.NotDerivedError):
            stages.in_turn(first, second, prover)


def test_entries_that_are_tied_are_not_maximised_apart():
    with pytest.raises(dv.NotDerivedError, match="ties"):
        best("Sum(2*x[k] - x[k]**2, (k, 1, K))", "x", "vector x : K", "Sum(x[k], (k, 1, K)) == 0")


def test_an_entry_keeps_the_facts_that_its_maximum_rests_on():
    f, prover = scope("vector x : K", "c > 0")
    entries = stages.Entries(f("x"), f("k"), f("t"))
    inner = prover.within(entries.context(prover.context).assuming(f("a > c")))
    each = maxima.quadratic(f("t"), f("a"), ONE, ONE, f("1/a"), inner)
    assert {f("a > c"), f("c > 0")} <= set(stages.entry_by_entry(each, entries, prover.context).assumptions)


def test_the_m_step_of_a_normal_mixture():
    page = dv.Derivation(
        "Sum(Sum(r[i, k]*(log(w[k]) + log(Normal(x[i] | mu[k], cov=S[k]))), (k, 1, K)), (i, 1, n))",
        [
            *("matrix r : n x K", "r[i, k] > 0 for i in 1..n, k in 1..K", "vector x[i] : d for i in 1..n"),
            *("simplex w : K", "vector mu[k] : d for k in 1..K", "spd S[k] : d for k in 1..K"),
        ],
    )
    objective, random = page.line, np.random.default_rng(0)
    r, x, mu = random.uniform(size=(7, 3)), random.normal(size=(7, 2)), random.normal(size=(3, 2))
    gaps, counts = x[:, None] - mu, r.sum(0)
    wanted = {"w": counts / r.sum(), "mu": r.T @ x / counts[:, None]}
    wanted["S"] = np.einsum("ik,ika,ikb->kab", r / counts, gaps, gaps)
    for name, value in wanted.items():
        found = maximise_in(page, objective, page.formula(name))
        assert found.is_global
        np.testing.assert_allclose(page.keep(name, found.value, found.theorem).evaluator()(r=r, x=x, mu=mu), value)


def test_maximize_shows_a_standard_deviation_to_be_the_global_maximum():
    found = dv.maximize("Sum(log(Normal(y[i] | m, sd=s)), (i, 1, n))", ["m", "s"], ["vector y : n", "s > 0", "n > 1"])
    assert found.is_global
    assert found.evaluator("s")(y=[1, 2, 6]) == pytest.approx(np.std([1, 2, 6]))


@pytest.mark.parametrize(("weight", "declared"), [("-1", []), ("c", []), ("x**2 + 1", []), ("1", ["x > 0"])])
def test_median(weight, declared):
    f, prover = scope("vector y : n", *declared)
    with pytest.raises(dv.NotDerivedError):
        maxima.median(f("x"), f(weight), f("y"), f("i"), prover)


@pytest.mark.parametrize("digits", [None, 30])
@pytest.mark.parametrize("y", [[4, 1, 9], [4, 1, 9, 2]])
def test_the_value_of_a_median(y, digits):
    found = dv.evaluator("median(log(y)) + median(y)", ["positive vector y : n"], digits=digits)(y=y)
    assert float(found) == pytest.approx(np.median(np.log(y)) + np.median(y))
