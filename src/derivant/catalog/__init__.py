"""The named derivations. Each states a problem and applies tactics; none contains the answer that it finds."""

from __future__ import annotations

from difflib import get_close_matches
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from derivant.errors import DerivantError

if TYPE_CHECKING:
    from derivant.derivation.derivation import Derivation

# In the order of the book: each entry's module, and its summary. Its function is named after the entry.
_ENTRIES = {
    "complete-square": ("gaussians", "a quadratic as a square plus a constant"),
    "gaussian-product": ("gaussians", "the product of two normal densities"),
    "gaussian-chain": ("gaussians", "many normal densities, one factor at a time"),
    "straight-line-evidence": ("straight_line", "the evidence for a line through five points, in exact fractions"),
    "student-t-predictive": ("student", "a normal with its variance integrated out"),
    "normal-mle": ("estimators", "the maximum-likelihood mean and variance"),
    "best-linear-predictor": ("estimators", "the line that best predicts one random variable from another"),
    "woodbury": ("matrices", "the Woodbury identity and its relatives"),
    "multivariate-gaussian-product": ("matrices", "the product of two multivariate normal densities"),
    "gaussian-conditioning": ("matrices", "one part of a normal vector given the other"),
    "linear-model": ("linear_model", "least squares and its inference, frequentist and Bayesian"),
    "gamma-poisson": ("conjugates", "a Poisson rate under a gamma prior"),
    "beta-binomial": ("conjugates", "a probability of success under a beta prior"),
    "conjugate-normal": ("conjugates", "a normal mean and variance under the conjugate prior"),
    "conjugate-regression": ("conjugates", "linear regression under the normal-inverse-gamma prior"),
    "kalman": ("conjugates", "one update and one prediction of the Kalman filter"),
    "mixture-gibbs": ("mixtures", "a Gibbs sampler for a mixture of normals"),
    "mixture-variational": ("mixtures", "variational Bayes for a mixture of normals"),
    "mixture-em": ("mixtures", "EM for a mixture of normals"),
}
ENTRIES = {name: summary for name, (_, summary) in _ENTRIES.items()}


@cache
def derive(name: str) -> Derivation:
    """Derive an entry, checking every step."""
    if name not in ENTRIES:
        near = get_close_matches(name, ENTRIES, n=1)
        hint = f"did you mean `{near[0]}`?" if near else "see `derivant list`"
        raise DerivantError(f"there is no entry called `{name}`; {hint}")
    module = import_module(f"derivant.catalog.{_ENTRIES[name][0]}")
    derivation: Derivation = getattr(module, name.replace("-", "_"))()
    derivation.name = name
    return derivation
