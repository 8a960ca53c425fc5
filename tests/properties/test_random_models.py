"""Random models against Bayes' rule on a grid. Set DERIVANT_CASES to run more of them, and DERIVANT_SEED for others.

A model may be refused, but an answer must be right inside its support and 0 outside it. The grid knows nothing of
supports: it multiplies the densities of scipy.stats and adds up.
"""

import os
import random
from functools import cache, reduce

import numpy as np
import pytest
from scipy import stats

import derivant as dv
from derivant.errors import NotDerivedError

CASES = int(os.environ.get("DERIVANT_CASES", "24"))
SEED = int(os.environ.get("DERIVANT_SEED", "0"))

# The sort of a variable's values, its lines with `{x}` for its name and `{p}` for its parent's, and its density.
ROOTS = [
    ("positive", "{x} ~ Uniform(0, 1)", stats.uniform.pdf),
    ("positive", "{x} ~ Uniform(1/2, 2)", lambda x: stats.uniform.pdf(x, 0.5, 1.5)),
    ("positive", "{x} ~ Beta(2, 1)", lambda x: stats.beta.pdf(x, 2, 1)),
    ("positive", "{x} ~ Gamma(3, rate=2)", lambda x: stats.gamma.pdf(x, 3, scale=0.5)),
    ("positive", "{x} ~ Pareto(3, scale=1)", lambda x: stats.pareto.pdf(x, 3)),
    ("positive", "0 < {x} < 2\nprior {x} : {x}", lambda x: x * (x > 0) * (x < 2) / 2),
    ("real", "{x} ~ Uniform(-1, 1)", lambda x: stats.uniform.pdf(x, -1, 2)),
    ("count", "{x} ~ Bernoulli(1/3)", lambda x: stats.bernoulli.pmf(x, 1 / 3)),
    ("count", "{x} ~ Binomial(3, 1/2)", lambda x: stats.binom.pmf(x, 3, 0.5)),
]
ANYWHERE = [
    ("real", "{x} ~ Uniform({p} - 1, {p} + 1)", lambda x, p: stats.uniform.pdf(x, p - 1, 2)),
    ("real", "{x} ~ Normal({p}, var=1)", stats.norm.pdf),
]
CHILDREN = {
    "positive": [
        ("positive", "{x} ~ Uniform(0, {p})", lambda x, p: stats.uniform.pdf(x, 0, p)),
        ("positive", "{x} ~ Uniform(0, 2*{p})", lambda x, p: stats.uniform.pdf(x, 0, 2 * p)),
        ("positive", "{x} ~ Uniform({p}, {p} + 1)", stats.uniform.pdf),
        ("positive", "{x} ~ Pareto(3, scale={p})", lambda x, p: stats.pareto.pdf(x, 3, scale=p)),
        ("positive", "{x} ~ Exponential(rate={p})", lambda x, p: stats.expon.pdf(x, scale=1 / p)),
        ("real", "{x} ~ Uniform(-{p}, {p})", lambda x, p: stats.uniform.pdf(x, -p, 2 * p)),
    ],
    "real": ANYWHERE,
    "count": [
        *ANYWHERE,
        ("positive", "{x} ~ Uniform(0, {p} + 1)", lambda x, p: stats.uniform.pdf(x, 0, p + 1)),
        ("count", "{x} ~ Binomial({p}, 1/3)", lambda x, p: stats.binom.pmf(x, p, 1 / 3)),
    ],
}
POINTS = {"count": [-1, 0, 1, 2, 3, 4], "real": [-2.3, -0.7, 0.3, 0.65, 1.2, 1.7, 2.6, 4.4]}
POINTS["positive"] = POINTS["real"][1:]


def grid(sort, cells):
    """Midpoints and widths: even in the middle, and growing in the tails."""
    if sort == "count":
        return np.arange(5.0), np.ones(5)
    tail = np.geomspace(1, 300, 400)[1:]
    edges = np.concatenate([-3 * tail[::-1][-120:], np.linspace(-3, 5, 8 * cells + 1), 5 * tail])
    return (edges[1:] + edges[:-1]) / 2, np.diff(edges)


def mass(model, fixed):
    """The joint density at the fixed values, summed over the grid in the ancestors of these variables."""
    names = set(fixed)
    for name in reversed(model):
        names |= {model[name][0]} - {None} if name in names else set()
    values, factors = dict(fixed), []
    for axis, name in enumerate(sorted(names - set(fixed))):  # two spacings, so that no edge runs along the grid
        points, widths = (part.reshape([-1] + [1] * axis) for part in grid(model[name][1], (160, 140)[axis]))
        values[name] = points
        factors.append(widths)
    with np.errstate(all="ignore"):
        for name in names:
            parent, _, _, density = model[name]
            factors.append(np.nan_to_num(density(values[name], *([values[parent]] if parent else []))))
    return reduce(np.multiply, factors).sum() if factors else 1.0


@cache
def outcome(number):
    """The question as text, and the answer beside the grid's at each point; None if it was refused."""
    chance = random.Random(f"{SEED} {number}")
    model = {"a": (None, *chance.choice(ROOTS))}
    for name in "bc"[: chance.choice([1, 2, 2])]:
        parent = chance.choice(list(model))
        model[name] = (parent, *chance.choice(CHILDREN[model[parent][1]]))
    *others, last = chance.sample(list(model), len(model))
    data = {}
    if chance.random() < 0.7 and last != "a":
        points = chance.sample(POINTS[model[last][1]], 6)
        data = {last: next(point for point in points if mass(model, {last: point}) > 0.02)}
    targets = others[: chance.choice([1, 1, 2])]
    text = "\n".join(
        [*(line.format(x=x, p=p) for x, (p, _, line, _) in model.items()), *map("observe {}".format, data)]
    )
    try:
        answer = dv.Model(text).predictive(targets)
    except NotDerivedError as error:
        assert "improper" not in str(error), text
        return None
    assert answer.status == "proved"
    density, evidence = answer.evaluator(), mass(model, data)
    points = [{name: chance.choice(POINTS[model[name][1]]) + 0.0 for name in targets} for _ in range(8)]
    for k, point in enumerate(points):  # off the edges that the data and the other target draw
        for shift, name in enumerate(targets, 1):
            point[name] += 0.05 * shift * (model[name][1] != "count") * (-1) ** k * 0.5
    pairs = [(point, density(**point, **data), mass(model, point | data) / evidence) for point in points]
    return f"{text}\nthe law of {targets} at {data}", pairs


@pytest.mark.parametrize("number", range(CASES))
def test_an_answer_agrees_with_bayes_rule(number):
    question, pairs = outcome(number) or pytest.skip("refused")
    for point, found, expected in pairs:
        assert found == pytest.approx(expected, rel=0.03, abs=0.003 if expected else 1e-9), (question, point)


def test_most_models_are_answered_inside_and_outside_their_support():
    answers = [answer for answer in map(outcome, range(CASES)) if answer]
    expected = np.array([value for _, pairs in answers for _, _, value in pairs])
    assert len(answers) >= 0.6 * CASES
    assert 0.2 < np.mean(expected == 0) < 0.8
