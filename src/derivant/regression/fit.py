"""`regress`, and the fit that it returns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from derivant.errors import DomainError, ShapeError
from derivant.numeric.arguments import Array
from derivant.numeric.frozen.distribution import Law, constructor
from derivant.regression import frames, results
from derivant.regression.triangle import Reduction, reduce_arrays, reduce_pairs

IMPROPER = "the fit is perfect (R = 0), so the posterior is improper, and the errors and interval widths are 0"


class Prediction(NamedTuple):
    """At each new row: the fitted mean, the interval for a new observation, and the interval for the mean."""

    mean: Array
    lower: Array
    upper: Array
    mean_lower: Array
    mean_upper: Array


class Fit:
    """The linear model y = Xβ + ε with ε ~ N(0, sI). Under the prior 1/s, credible and confidence intervals agree."""

    def __init__(self, reduction: Reduction, names: Sequence[str], columns: Sequence[str] = ()) -> None:
        """`columns` are the labels that X had, if it was a data frame."""
        self._reduction, self._columns = reduction, columns
        self.names, self.rows = tuple(names), reduction.rows
        self.coefficients, self.standard_errors, self.residual_sd, self.dof = results.estimates(reduction)
        self.is_perfect = reduction.is_perfect

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self._reduction, self.names, self._columns)

    @cached_property
    def posterior_beta(self) -> Law:
        """The multivariate t law of the coefficients."""
        from derivant.regression.posterior import CoefficientLaw  # SciPy's stats are slow to import

        return CoefficientLaw(self._posterior("posterior_beta"), self._reduction)

    @cached_property
    def posterior_s(self) -> Law:
        """The inverse gamma law of the noise's variance."""
        return self._posterior("posterior_s")

    def _posterior(self, name: str) -> Law:
        if self.is_perfect:
            raise DomainError(IMPROPER)
        return results.law(name, self._reduction)

    def intervals(self, level: float = 0.95) -> Array:
        """A row for each coefficient, with the two ends of its interval."""
        reach = _quantile(self.dof, level) * self.standard_errors
        return np.column_stack([self.coefficients - reach, self.coefficients + reach])

    def predict(self, X_new: Any, level: float = 0.95) -> Prediction:
        """At each row of X_new. A 1-D array is one row; if the fit has a single coefficient, it is one column."""
        new = frames.exact_array("X_new", frames.in_order(X_new, self._columns, self.names))
        new = new.reshape((-1, 1) if len(self.names) == 1 else (1, -1)) if new.ndim < 2 else new
        if new.shape[1:] != (len(self.names),):
            raise ShapeError(f"X_new has shape {new.shape}, but X had shape {(self.rows, len(self.names))}")
        known = np.isfinite(new.astype(float, copy=False)).all(axis=1)
        found = np.full((len(new), 3), np.nan)
        found[known] = results.predictions(self._reduction, new if known.all() else new[known])
        mean, reach = found[:, 0], found[:, 1:].T * _quantile(self.dof, level)
        return Prediction(mean, mean - reach[0], mean + reach[0], mean - reach[1], mean + reach[1])

    def summary(self, level: float = 0.95) -> str:
        header, numbers, notes = self._summarised(level)
        return "\n".join([tabulate(header, self.names, numbers), "", *notes])

    def _summarised(self, level: float) -> tuple[list[str], Array, list[str]]:
        header = ["", "estimate", "std. error", f"{100 * level:g}% lower", f"{100 * level:g}% upper"]
        numbers = np.column_stack([self.coefficients, self.standard_errors, self.intervals(level)])
        footer = f"residual sd {self.residual_sd:.7g} on {self.dof} degree{'s' * (self.dof > 1)} of freedom"
        return header, numbers, [f"{footer} ({self.rows} rows)", *[f"note: {IMPROPER}"] * self.is_perfect]

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from derivant.typesetting.cards import Card

        header, numbers, notes = self._summarised(0.95)
        rows = ([name, *(f"{x:.7g}" for x in row)] for name, row in zip(self.names, numbers, strict=True))
        return str(Card().table(header, rows).say("\n".join(notes)))


def regress(X: Any, y: Any, *, names: Iterable[str] | None = None) -> Fit:
    """Fit y on the columns of X, which gets no intercept of its own: include a column of ones for that.

    Errors and tables call the columns by `names`, or by those of a data frame.
    """
    (design, X_rest), (response, y_rest) = frames.exact_parts("X", X), frames.exact_parts("y", y)
    design = design[:, None] if design.ndim == 1 else design
    if design.ndim != 2 or not design.shape[1] or response.shape not in ((len(design),), (len(design), 1)):
        raise ShapeError(f"X must be n x p and y of length n, but their shapes are {design.shape} and {response.shape}")
    frames.require_same_rows(X, y)
    columns = frames.column_labels(X)
    labels = [str(name) for name in (() if names is None else names)] or columns
    labels = labels or [f"X[:, {k}]" for k in range(design.shape[1])]
    if len(labels) != design.shape[1]:
        raise ShapeError(f"there are {len(labels)} names for {design.shape[1]} columns")
    for name, column in zip(labels, columns, strict=False):
        if name != column and name in columns:
            raise ShapeError(f"names would call the column {column} {name}, as X calls another: pass X[names]")
    if X_rest is None and y_rest is None:
        return Fit(reduce_arrays(design, response.ravel(), labels), labels, columns)
    rests = [np.zeros(part.shape) if rest is None else rest for part, rest in ((design, X_rest), (response, y_rest))]
    return Fit(reduce_pairs(np.column_stack([design, response]), np.column_stack(rests), labels), labels, columns)


def tabulate(header: Sequence[str], labels: Sequence[str], numbers: Array) -> str:
    rows = [header, *([label, *(f"{x:.7g}" for x in row)] for label, row in zip(labels, numbers, strict=True))]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows)


def require_level(level: float) -> None:
    if not 0 < level < 1:
        raise DomainError(f"the level must lie between 0 and 1, as 0.95 does, and {level} does not")


@lru_cache(maxsize=64)
def _quantile(dof: int, level: float) -> float:
    require_level(level)
    return float(constructor("StudentT")(dof).interval(level)[1])
