"""First guesses at the quantiles that have no formula. They are corrected against the distribution function.

Each function takes a probability, whether it is that of the upper tail, and the family's parameters in order.
"""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import Any


@cache
def _special() -> Any:
    """It is not imported until it is used, since proofs need only the declarations."""
    return import_module("scipy.special")


def gamma(q: Any, upper: bool, shape: Any, rate: Any) -> Any:
    return (_special().gammainccinv if upper else _special().gammaincinv)(shape, q) / rate


def chi_squared(q: Any, upper: bool, dof: Any) -> Any:
    return gamma(q, upper, dof / 2, 0.5)


def inverse_gamma(q: Any, upper: bool, shape: Any, scale: Any) -> Any:
    return 1 / gamma(q, not upper, shape, scale)


def beta(q: Any, upper: bool, a: Any, b: Any) -> Any:
    return (_special().betainccinv if upper else _special().betaincinv)(a, b, q)


def beta_prime(q: Any, upper: bool, a: Any, b: Any, scale: Any) -> Any:
    """y/(1 - y) for a beta variable y. Near 1, the difference is found as a quantile of its own."""
    y = beta(q, upper, a, b)
    return scale * y / (1 - y if (y < 0.999).all() else beta(q, not upper, b, a))


def fisher(q: Any, upper: bool, dfn: Any, dfd: Any) -> Any:
    return beta_prime(q, upper, dfn / 2, dfd / 2, dfd / dfn)


def student(q: Any, upper: bool, dof: Any, loc: Any, scale: Any) -> Any:
    return loc + (-scale if upper else scale) * _special().stdtrit(dof, q)


def truncated_normal(q: Any, upper: bool, mean: Any, var: Any, first: Any, last: Any) -> Any:
    """Φ(z) is a weighted mean of its values at the ends, and so is Φ(-z). The smaller of the two keeps its digits."""
    import numpy as np

    sd, special = np.sqrt(var), _special()
    near, far = ((end - mean) / sd for end in ((last, first) if upper else (first, last)))
    below, above = (
        np.logaddexp(np.log1p(-q) + special.log_ndtr(side * near), np.log(q) + special.log_ndtr(side * far))
        for side in (1, -1)
    )
    return mean + sd * np.sign(above - below) * special.ndtri_exp(np.minimum(below, above))
