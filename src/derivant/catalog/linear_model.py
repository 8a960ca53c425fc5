"""The linear model: least squares, its sampling laws, and the posterior under the reference prior."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from derivant import forms, work
from derivant.catalog.student import student_t_predictive
from derivant.derivation.derivation import Derivation
from derivant.forms import Formula

PREMISES = [
    "matrix X : n x p",
    "full rank X",
    "n > p",
    "vector Y : n",
    "vector beta : p",
    "matrix x : 1 x p",
    "positive s",
]
SAMPLING = "Normal(X*beta, cov=s*I)"
NOISE = {"y": "Normal(x*beta, var=s)", "Y": SAMPLING}


def linear_model() -> Derivation:
    d = Derivation(assume=PREMISES, title="The linear model")
    _least_squares(d)
    frequentist = _sampling(d)
    _variance(d)
    _posterior(d)
    _prediction(d)
    _spread(d)
    d.section("The two routes side by side")
    coefficients, variance, known, unknown = (
        forms.law(d, d.quantity(name))
        for name in ("posterior_beta_given_s", "posterior_s", "predictive_given_s", "predictive")
    )
    d.table(
        ["", "frequentist: `Y` varies", "Bayesian: `beta` and `s` vary"],
        [
            ["coefficients", frequentist["beta"], f"`beta | s ~ {coefficients}`"],
            ["variance", "`R/s ~ ChiSquared(nu)`", f"`s ~ {variance}`"],
            ["prediction, `s` known", frequentist["error"], f"`y | s ~ {known}`"],
            ["prediction", "`T ~ StudentT(nu)`", f"`y ~ {unknown}`"],
        ],
    )
    return d.say("The covariances agree, and so do the intervals for `y`. What differs is what is held fixed.")


def _least_squares(d: Derivation) -> None:
    d.say(f"The data are `Y ~ {SAMPLING}`, where `s` is a variance.")
    d.say("A new row `x` gives an observation `y` with an independent error.")
    d.section("Least squares").let("M", "X.T*X")
    with d.supposing("vector v : p", "v != 0"):
        d.start("v.T*M*v").step("norm(X*v)**2", "then `M` is positive definite, since")
        d.step(0, "the columns of `X` are independent", ">")
    work.take_logs(d.start("log(Normal(Y | X*beta, cov=s*I))"))
    d.record("log_likelihood")
    work.optimum(d, "maximum", d.line, "beta", suffix="hat")
    for name, definition in {
        "R": "norm(Y - X*beta_hat)**2",
        "nu": "n - p",
        "s_hat": "R/nu",
        "h": "x*inv(M)*x.T",
    }.items():
        d.keep(name, d.let(name, definition))
    d.say("The residual sum of squares, its degrees of freedom, their ratio and the leverage of `x` are").display(
        "R", "nu", "s_hat", "h"
    )
    d.start("X.T*(Y - X*beta_hat)").step("X.T*Y - M*beta_hat", "the residuals are orthogonal to the columns").step(0)
    d.start("norm(Y - X*beta)**2").step(
        "norm((Y - X*beta_hat) - X*(beta - beta_hat))**2", "add and subtract `X*beta_hat`"
    )
    d.step("R - 2*((beta - beta_hat).T*X.T*(Y - X*beta_hat)) + (beta - beta_hat).T*M*(beta - beta_hat)", "expand")
    d.step("R + (beta - beta_hat).T*M*(beta - beta_hat)", "the cross term vanishes").conclude().record("sum_of_squares")


def _affine(d: Derivation, subject: str, noise: Mapping[str, str], because: str) -> Formula:
    """Write a statistic in terms of the errors, and give the statement of its law."""
    law, errors = forms.normal_of_map(d, subject, noise), {"Y": "epsilon", "y": "y - x*beta"}
    terms = (forms.slope(d, subject, z) * d.formula(errors[z]) for z in noise)
    d.start(subject).step(sum(terms, law.parameters[0]), because)
    return d.distributed(law, noise, "this is a linear map of normal errors").conclude().shown()


def _sampling(d: Derivation) -> dict[str, Formula]:
    d.section("Sampling distributions").let("epsilon", "Y - X*beta")
    estimate = _affine(d, "beta_hat", {"Y": SAMPLING}, "put `Y == X*beta + epsilon`")
    d.say("With `s` known, the plug-in prediction `Normal(x*beta_hat, var=s)` is too narrow,")
    d.say("since it ignores the error in `beta_hat`.")
    error = _affine(d, "y - x*beta_hat", NOISE, "the error of prediction has two independent parts")
    return {"beta": estimate, "error": error}


def _variance(d: Derivation) -> None:
    d.section("The variance").assume("R > 0").say("We shall see that it is so almost surely.")
    d.say("At `beta_hat` the log likelihood depends on the data only through `R`.")
    profile = forms.in_names(d, forms.substituted(d, d.quantity("log_likelihood"), {"beta": "beta_hat"}))
    work.optimum(d, "maximum", profile, "s", suffix="ML")
    d.let("P", "I - X*inv(M)*X.T")
    d.claim("P*P == P", "the symmetric matrix `P` projects onto the residuals")
    d.start("trace(P)").step("n - trace(inv(M)*X.T*X)", "rotate the trace")
    dof = forms.in_names(d, forms.simplified(d, d.line, keep_names=False))
    d.step(dof).start("R/s").step("norm(P*epsilon)**2/s", "since `P*X == 0`, the residuals are `P*epsilon`")
    d.distributed(f"ChiSquared({dof})", {"Y": SAMPLING}, "by Cochran's theorem").conclude()
    d.say("So `s_hat` is unbiased, for it is `s/nu` times such a variable, whose mean we now find.")
    work.integrate(d.start(forms.integral(d, d.formula("s/nu*u") * d.formula(f"ChiSquared(u | {dof})"), "u", 0)))
    d.claim("inv(M)*X.T*P == 0", "the estimate `beta_hat` is independent of `R`, because")
    standard = "(y - x*beta_hat)/sqrt(s*(1 + h))"
    d.start(d.let("T", "(y - x*beta_hat)/sqrt(s_hat*(1 + h))"))
    d.step(f"({standard})/sqrt((R/s)/nu)", "divide above and below by `sqrt(s)`")
    because = "this is a standard normal over the root of an independent mean square"
    d.distributed(f"StudentT({dof})", NOISE, because, [standard, "R/s"]).conclude()


def _posterior(d: Derivation) -> None:
    d.section("The posterior").say("Take the prior density of `beta` and `s` to be `1/s`.")
    d.start("1/s*Normal(Y | X*beta, cov=s*I)", "by Bayes' rule", "p(beta, s | Y)", ["beta", "s"])
    work.keep_kernel(d, ["beta", "s"])
    joint = forms.substituted(d, d.line, {"norm(Y - X*beta)**2": d.quantity("sum_of_squares")})
    d.step(joint, "split the sum of squares")

    work.keep_kernel(d.start(joint, "hold `s` fixed", "p(beta | s, Y)", ["beta"]), "beta")
    conditional = work.recognise(d, "beta").record("posterior_beta_given_s").conclude().line
    d.say("The covariance is that of `beta_hat`. But here `beta_hat` is the centre, and `beta` is what varies.")

    d.start(forms.integral(d, joint, "beta"), "integrate `beta` out", "p(s | Y)", ["s"])
    kernel = work.keep_kernel(work.integrate(d), "s").line
    marginal = work.recognise(d, "s").record("posterior_s").conclude().line
    d.say("The posterior is proper just when this kernel has a finite integral.")
    work.integrate(d.start(forms.integral(d, kernel, "s", 0)))
    d.say("So it needs `n > p` and `R > 0`. When `n > p`, `R/s` has a continuous law, so `R > 0` almost surely.")
    d.start(forms.integral(d, conditional * marginal, "s", 0), "average over `s`", "p(beta | Y)")
    work.integrate(d, "beta").record("posterior_beta").conclude()


def _prediction(d: Derivation) -> None:
    conditional, marginal = d.quantity("posterior_beta_given_s"), d.quantity("posterior_s")
    law = forms.normal_of_map(d, "x*beta + delta", {"delta": "Normal(0, var=s)", "beta": conditional})
    known, joint = forms.density(d, "y", law), d.formula("Normal(y | x*beta, var=s)") * conditional
    d.section("Bayesian prediction").start(forms.integral(d, joint, "beta"), "integrate `beta` out", "p(y | s, Y)")
    d.step(known, "the mean passes through the linear map, and the variances add")
    d.record("predictive_given_s").conclude()
    d.start(forms.integral(d, known * marginal, "s", 0), "integrate `s` out", "p(y | Y)")
    d.step(_student(d, "y", law), "a normal mixed over an inverse gamma variance is Student's `t`")
    d.record("predictive").conclude()

    d.say("For the noiseless mean `mu == x*beta`, the new error drops out.")
    with d.supposing("x != 0"):
        noise = {"beta": forms.law(d, conditional)}
        law = forms.normal_of_map(d.say("Then `h > 0`."), "x*beta", noise)
        d.start("x*beta").distributed(law, noise, "given `s` and `Y`, it is a linear map of `beta`")
        d.start(forms.integral(d, forms.density(d, "mu", law) * marginal, "s", 0), "integrate `s` out", "p(mu | Y)")
        d.step(_student(d, "mu", law), "as before").record("predictive_mean").conclude()


def _student(d: Derivation, variable: str, normal: Formula) -> Formula:
    """The density that `student-t-predictive` derives, at this normal law, with R written as nu*s_hat."""
    derived, (mean, variance) = _mixture(), forms.law(d, normal).parameters
    values = {"m": mean, "h": forms.simplified(d, f"({variance})/s - 1"), "R": d.formula("nu*s_hat")}
    law = forms.substituted(derived, forms.law(derived, derived.quantity()), values | {"nu": d.formula("nu")})
    return forms.density(d, variable, forms.simplified(d, law))


def _spread(d: Derivation) -> None:
    d.section("The spread of the prediction").say("The scale of a `t` law is not its standard deviation.")
    with d.supposing("nu > 2"):
        work.integrate(d.start("Integral(z**2*StudentT(z | nu), (z, -oo, oo))"))
        _, centre, scale = forms.law(d, predictive := d.quantity("predictive")).parameters
        variance = forms.simplified(d, d.line * scale**2)
        d.say("Now for the predictive variance.").start(
            forms.integral(d, (d.formula("y") - centre) ** 2 * predictive, "y")
        )
        d.step(variance, f"substitute `y == {centre + scale * d.formula('z')}`").record("predictive_variance")


_mixture = cache(student_t_predictive)
