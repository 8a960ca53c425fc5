"""Conjugate models. Each entry is a model and its questions."""

from derivant.derivation.derivation import Derivation
from derivant.models.model import Model


def _answered(title: str, text: str, *conditionals: tuple[str, str]) -> Derivation:
    """These conditional posteriors, and then all that the model has."""
    model = Model(text)
    page = model.page(title)
    for target, given in conditionals:
        model.posterior(target, given, page=page)
    return model.everything(page)


def gamma_poisson() -> Derivation:
    return _answered(
        "A Poisson rate under a gamma prior",
        """
        positive a, b
        lambda ~ Gamma(a, rate=b)
        k[i] ~ Poisson(lambda) for i in 1..n
        k_new ~ Poisson(lambda)
        observe k
        """,
    )


def beta_binomial() -> Derivation:
    return _answered(
        "A probability under a beta prior",
        """
        positive a, b
        positive integer n, m
        theta ~ Beta(a, b)
        k ~ Binomial(n, theta)
        k_new ~ Binomial(m, theta)
        observe k
        """,
    )


def conjugate_normal() -> Derivation:
    return _answered(
        "A normal mean and variance under the conjugate prior",
        """
        positive a, b, kappa
        s ~ InvGamma(a, scale=b)
        mu ~ Normal(m0, var=s/kappa)
        y[i] ~ Normal(mu, var=s) for i in 1..n
        y_new ~ Normal(mu, var=s)
        observe y
        """,
        ("mu", "s"),
    )


def conjugate_regression() -> Derivation:
    return _answered(
        "Linear regression under the conjugate prior",
        """
        matrix X : n x p
        vector m0, x : p
        spd Lambda0 : p
        positive a, b
        s ~ InvGamma(a, scale=b)
        beta ~ Normal(m0, cov=s*inv(Lambda0))
        Y ~ Normal(X*beta, cov=s*I)
        y ~ Normal(x.T*beta, var=s)
        observe Y
        """,
        ("beta", "s"),
    )


def kalman() -> Derivation:
    return _answered(
        "One step of the Kalman filter",
        """
        vector m : p
        spd P, Q : p
        spd R : n
        matrix F : p x p
        matrix H : n x p
        x ~ Normal(m, cov=P)
        y ~ Normal(H*x, cov=R)
        x_next ~ Normal(F*x, cov=Q)
        observe y
        """,
    )
