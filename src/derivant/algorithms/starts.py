"""Starting values. They are random, since at a symmetric point a mixture's components would never part."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from derivant.algorithms.inputs import Values
from derivant.algorithms.scheme import Scheme, Update
from derivant.notation import INFINITY, ONE, Expr, ops, walk
from derivant.notation.ops import indexed, rational, terms_of

_SEEDING_ROWS = 2000


def size_of(size: Expr, known: Values) -> int:
    return sum(int(rational(term) or known[term.name]) for term in terms_of(size))


def labels(scheme: Scheme) -> dict[str, Update]:
    """The unobserved plates that take finitely many values."""
    return {
        line.target.name: line
        for line in scheme.lines
        if line.target.name not in scheme.observed and line.plates and (domain := _domain(line)) and domain.is_finite
    }


def _domain(line: Update) -> ops.Domain | None:
    if not isinstance(law := line.value, ops.Law):
        return None
    domain: ops.Domain = law.family.domain(indexed(line.target, *(plate[0] for plate in line.plates)), law.parameters)
    return domain


def declared_domain(scheme: Scheme, variable: Expr) -> ops.Domain:
    """Of a parameter that has no law."""
    lower, upper = ops.REALS.lower, ops.REALS.upper
    for stated in scheme.context.facts:
        fact = stated.opened()[0] if isinstance(stated, ops.Every) else stated
        subjects = [part for part in fact.args if variable in walk(part) and isinstance(part, ops.Symbol | ops.Indexed)]
        if isinstance(fact, ops.IsDefinite) and subjects:
            return ops.DEFINITE
        if isinstance(fact, ops.Equal) and variable.name in fact.free and fact.has(ops.Sum):
            return ops.SIMPLEX
        if isinstance(fact, ops.Order) and len(subjects) == 1:
            is_left = subjects[0] is fact.left
            other = fact.right if is_left else fact.left
            lower, upper = (other, upper) if (1 in fact.signs) == is_left else (lower, other)
    return ops.Interval(lower, upper)


def start_of(scheme: Scheme, variable: Expr, known: Values, rng: np.random.Generator) -> Any:
    """A point well inside the variable's domain. A vague prior's own draws would be far too wild."""
    line = next((line for line in scheme.lines if line.target is variable), None)
    domain = (line and _domain(line)) or declared_domain(scheme, variable)
    shape = tuple(size_of(size, known) for size in variable.axes)
    if isinstance(domain, ops.Definite):
        return np.broadcast_to(np.eye(shape[-1]), shape)
    if isinstance(domain, ops.Simplex):
        return rng.dirichlet(np.full(shape[-1], 10.0), shape[:-1])
    lower, upper = (_limit(end, known) for end in (domain.lower, domain.upper))
    if domain.discrete:
        first, count = int(lower or 0), int((upper or 0) - (lower or 0)) + 1
        return first + (_clusters(scheme, variable, count, known, rng) if count > 1 else np.zeros(shape, int))
    noise = rng.standard_normal(shape)
    if lower is not None and upper is not None:
        return lower + (upper - lower) / (1 + np.exp(-noise))
    return lower + np.exp(noise / 4) if lower is not None else upper - np.exp(noise / 4) if upper is not None else noise


def _limit(end: Expr, known: Values) -> float | None:
    """None if it is infinite, or is no plain number."""
    if isinstance(end, ops.Symbol):
        return float(known[end.name]) if end.name in known else None
    return None if (value := rational(end)) is None else float(value)


def _clusters(scheme: Scheme, variable: Expr, count: int, known: Values, rng: np.random.Generator) -> Any:
    """Labels from 0, by k-means on the data that share their plate and are not labels themselves; or else at random."""
    shape = tuple(size_of(size, known) for size in variable.axes)
    columns = [
        known[line.target.name].reshape(shape[0], -1)
        for line in scheme.lines
        if line.target.name in scheme.observed and len(shape) == 1 and line.target.axes[:1] == variable.axes
        if not ((domain := _domain(line)) and domain.discrete and domain.lower is ONE and domain.upper is not INFINITY)
    ]
    if not columns:
        return rng.integers(count, size=shape)
    from scipy.cluster.vq import kmeans2, vq

    rows = np.hstack(columns)
    rows = (rows - rows.mean(axis=0)) / np.maximum(rows.std(axis=0), np.finfo(float).tiny)
    sample = rows[rng.permutation(len(rows))[:_SEEDING_ROWS]]
    if len(np.unique(sample, axis=0)) < count:
        return rng.integers(count, size=shape)
    with warnings.catch_warnings(action="ignore"):  # an empty cluster is reported by the run, if it lasts
        centres, _ = kmeans2(sample, count, 5, minit="++", seed=rng)
    return vq(rows, centres[np.argsort(centres[:, 0])])[0]  # in order, so that chains agree on the components' names
