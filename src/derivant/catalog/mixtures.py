"""A mixture of normals, by each of the three algorithms."""

from derivant.derivation.derivation import Derivation
from derivant.models.model import Model

_DATA = """
    z[i] ~ Categorical(w) for i in 1..n
    y[i] ~ Normal(mu[z[i]], precision=tau[z[i]]) for i in 1..n
    observe y
"""
_PRIORS = """
    positive vector alpha : K
    positive a, b, v0
    w ~ Dirichlet(alpha)
    mu[k] ~ Normal(0, var=v0) for k in 1..K
    tau[k] ~ Gamma(a, rate=b) for k in 1..K
"""
_PARAMETERS = """
    simplex w : K
    vector mu : K
    positive vector tau : K
"""


def _titled(page: Derivation, method: str) -> Derivation:
    page.title = page.prose(f"{method} for a mixture of normals")
    return page


def mixture_gibbs() -> Derivation:
    return _titled(Model(_PRIORS + _DATA).gibbs(), "A Gibbs sampler")


def mixture_variational() -> Derivation:
    return _titled(Model(_PRIORS + _DATA).variational(), "Variational Bayes")


def mixture_em() -> Derivation:
    return _titled(Model(_PARAMETERS + _DATA).em(estimate=["w", "mu", "tau"]), "The EM algorithm")
