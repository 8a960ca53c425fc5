"""The coefficients' law, with a twin in SciPy that works however ill-conditioned X is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

from derivant.numeric.arguments import Array, as_number
from derivant.numeric.frozen.distribution import Law, constructor
from derivant.numeric.frozen.randomness import as_generator, as_size
from derivant.regression import results
from derivant.regression.triangle import Reduction
from derivant.regression.whitening import inverse


class CoefficientLaw(Law):
    """A multivariate t law that remembers the fit's triangle, whose inverse is a factor of its shape matrix."""

    def __init__(self, law: Law, reduction: Reduction) -> None:
        vars(self).update(vars(law))
        self._reduction = reduction

    def logpdf(self, x: object) -> Any:
        """A triangle of floats standardises x, which is quicker than its square, the shape matrix, and loses less."""
        point, triangle = np.asarray(as_number("x", x), dtype=float), self._reduction.triangle
        if self._reduction.is_exact or point.shape[-1:] != (len(triangle) - 1,) or not np.isfinite(point).all():
            return super().logpdf(x)
        coefficients, _, deviation, dof = results.estimates(self._reduction)
        upper = triangle[:-1, :-1] / deviation
        standard = constructor("StudentT")(dof, np.zeros(len(upper)), shape=np.eye(len(upper)))
        return standard.logpdf((point - coefficients) @ upper.T) + np.log(np.abs(upper.diagonal())).sum()

    def pdf(self, x: object) -> Any:
        return super().pdf(x) if self._reduction.is_exact else np.exp(self.logpdf(x))

    def rvs(self, size: int | Sequence[int] | None = None, random_state: Any = None, *, seed: Any = None) -> Any:
        batch, twin = as_size(size) or (), self.to_scipy()
        return np.reshape(twin.rvs(batch or 1, as_generator(random_state, seed)), (*batch, twin.dim))

    def entropy(self) -> Any:
        return float(self.to_scipy().entropy())

    def to_scipy(self) -> Any:
        coefficients, _, deviation, dof = results.estimates(self._reduction)
        factor = np.triu(inverse(self._reduction.triangle[:-1, :-1]).astype(float)) * deviation
        return _FactoredT(self, coefficients, factor, dof)


class _FactoredT(type(stats.multivariate_t())):  # type: ignore[misc]
    """The law of loc + factor·z for a standard z. SciPy's own takes a badly scaled shape matrix for a singular one."""

    def __init__(self, law: Law, loc: Array, factor: Array, dof: int) -> None:
        super().__init__(loc, factor @ factor.T, dof, allow_singular=True)
        self._law, self._factor = law, factor

    def logpdf(self, x: object) -> Any:
        return self._law.logpdf(x)

    def rvs(self, size: Any = 1, random_state: Any = None) -> Any:
        seed = self.random_state if random_state is None else random_state
        draws = self._standard().rvs(size, seed).reshape(*np.atleast_1d(size), self.dim)
        return np.squeeze(self.loc + draws @ self._factor.T)[()]

    def entropy(self) -> Any:
        return self._standard().entropy() + np.log(np.abs(self._factor.diagonal())).sum()

    def marginal(self, dimensions: Any) -> Any:
        chosen = np.atleast_1d(dimensions)
        return stats.multivariate_t(self.loc[chosen], self.shape[np.ix_(chosen, chosen)], self.df)

    def _standard(self) -> Any:
        return stats.multivariate_t(np.zeros(self.dim), df=self.df)
