"""The linear model: least squares, its sampling laws, and the posterior under the reference prior."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from derivant.catalog.student import student_t_predictive
from derivant.derivation import applying
from derivant.derivation.derivation import Derivation
from derivant.derivation.extremum import optimise
from derivant.derivation.inputs import understand
from derivant.distributions.families import CHI_SQUARED, STUDENT_T
from derivant.notation import INFINITY, MINUS_INFINITY, ONE, ZERO, Expr, abbreviations, ops
from derivant.notation.build import probability, sqrt
from derivant.notation.rewrite import replace, substitute
from derivant.tactics.moves import prose
from derivant.tactics.normal_laws import law_of_affine, slope
from derivant.tactics.presenting import simplify
from derivant.tactics.stationary import presented

PREMISES = [
    "matrix X : n x p",
    "full rank X",
    "n > p",
    "vector Y : n",
    "vector beta : p",
    "matrix x : 1 x p",
    "positive s",
]
CONTEXT = understand([], PREMISES).context
SAMPLING = "Normal(X*beta, cov=s*I)"


def linear_model() -> Derivation:
    d = Derivation(assume=PREMISES, title="The linear model")
    _least_squares(d)
    frequentist = _sampling(d)
    _variance(d)
    _posterior(d)
    _prediction(d)
    _spread(d)
    d.section("The two routes side by side")
    laws = {name: quantity.law for name, quantity in d.quantities.items() if isinstance(quantity, ops.Density)}
    d.table(
        ["", "frequentist: `Y` varies", "Bayesian: `beta` and `s` vary"],
        [
            [
                "coefficients",
                frequentist["beta"],
                ops.Follows(d.formula("beta"), laws["posterior_beta_given_s"], d.formula("s")),
            ],
            [
                "variance",
                ops.Follows(d.formula("R/s"), CHI_SQUARED.of(d.formula("nu"))),
                ops.Follows(d.formula("s"), laws["posterior_s"]),
            ],
            [
                "prediction, `s` known",
                frequentist["error"],
                ops.Follows(d.formula("y"), laws["predictive_given_s"], d.formula("s")),
            ],
            [
                "prediction",
                ops.Follows(d.formula("T"), STUDENT_T.of(d.formula("nu"), ZERO, ONE)),
                ops.Follows(d.formula("y"), laws["predictive"]),
            ],
        ],
    )
    return d.say("The covariances agree, and so do the intervals for `y`. What differs is what is held fixed.")


def _least_squares(d: Derivation) -> None:
    d.say(
        prose(
            "The data are {}, where {} is a variance. A new row {} gives an observation {} with an independent error.",
            ops.Follows(d.formula("Y"), d.formula(SAMPLING)),
            *map(d.formula, "sxy"),
        )
    )
    d.section("Least squares").let("M", "X.T*X")
    with d.supposing("vector v : p", "v != 0"):
        d.start("v.T*M*v").step("norm(X*v)**2", "then `M` is positive definite, since")
        d.step(0, "the columns of `X` are independent", ">")
    applying.take_logs(d.start("log(Normal(Y | X*beta, cov=s*I))"))
    d.record("log_likelihood")
    d.keep("beta_hat", optimise(d, d.line, [d.formula("beta")], "maximum").point["beta"])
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


def _affine(d: Derivation, subject: Expr, noise: Mapping[Expr, Expr], because: str) -> Expr:
    """Write a statistic in terms of the errors, and give the statement of its law."""
    law = law_of_affine(subject, noise, d.context, d.names)
    errors = {d.formula("Y"): d.formula("epsilon")}
    terms = (d.names.used(slope(subject, z, d.context)) * errors.get(z, z - own.args[0]) for z, own in noise.items())
    d.start(subject).step(sum(terms, law.args[0]), because)
    d.distributed(law, noise, "this is a linear map of normal errors")
    return d.shown()


def _noise(d: Derivation) -> dict[Expr, Expr]:
    return {d.formula("y"): d.formula("Normal(x*beta, var=s)"), d.formula("Y"): d.formula(SAMPLING)}


def _sampling(d: Derivation) -> dict[str, Expr]:
    d.section("Sampling distributions").let("epsilon", "Y - X*beta")
    estimate = _affine(d, d.formula("beta_hat"), {d.formula("Y"): d.formula(SAMPLING)}, "put `Y == X*beta + epsilon`")
    d.conclude()
    plug_in = substitute(d.formula("Normal(x*beta, var=s)"), {"beta": d.formula("beta_hat")})
    d.say(
        prose(
            "With {} known, the plug-in prediction {} is too narrow, since it ignores the error in {}.",
            d.formula("s"),
            plug_in,
            d.formula("beta_hat"),
        )
    )
    error = _affine(d, d.formula("y - x*beta_hat"), _noise(d), "the error of prediction has two independent parts")
    d.conclude()
    return {"beta": estimate, "error": error}


def _variance(d: Derivation) -> None:
    d.section("The variance").assume("R > 0").say("We shall see that it is so almost surely.")
    d.say("At `beta_hat` the log likelihood depends on the data only through `R`.")
    profile = d.names.used(substitute(d.quantity("log_likelihood"), {"beta": d.formula("beta_hat")}))
    d.keep("s_ML", optimise(d, profile, [d.formula("s")], "maximum", suffix="ML").point["s"])
    d.let("P", "I - X*inv(M)*X.T")
    d.claim("P*P == P", "the symmetric matrix `P` projects onto the residuals")
    d.start("trace(P)").step("n - trace(inv(M)*X.T*X)", "rotate the trace")
    dof = d.names.used(simplify(d.line, d.context))
    d.step(dof).start("R/s").step("norm(P*epsilon)**2/s", "since `P*X == 0`, the residuals are `P*epsilon`")
    d.distributed(CHI_SQUARED.of(dof), {d.formula("Y"): d.formula(SAMPLING)}, "by Cochran's theorem").conclude()
    v = d.formula("u")
    d.say("So `s_hat` is unbiased, for it is `s/nu` times such a variable, whose mean we now find.")
    applying.integrate(d.start(ops.Integral(d.formula("s/nu*u") * ops.Density(v, CHI_SQUARED.of(dof)), v, 0, INFINITY)))
    d.claim("inv(M)*X.T*P == 0", "the estimate `beta_hat` is independent of `R`, because")
    standard = d.formula("(y - x*beta_hat)/sqrt(s*(1 + h))")
    d.start(d.let("T", "(y - x*beta_hat)/sqrt(s_hat*(1 + h))")).step(
        ops.Div(standard, sqrt(d.formula("(R/s)/nu"))), "divide above and below by `sqrt(s)`"
    )
    d.distributed(
        STUDENT_T.of(dof, ZERO, ONE),
        _noise(d),
        "this is a standard normal over the root of an independent mean square",
        [standard, "R/s"],
    ).conclude()


def _posterior(d: Derivation) -> None:
    beta, s, data = map(d.formula, ("beta", "s", "Y"))
    d.section("The posterior").say("Take the prior density of `beta` and `s` to be `1/s`.")
    d.start("1/s*Normal(Y | X*beta, cov=s*I)", "by Bayes' rule", probability([beta, s], [data]), [beta, s])
    applying.keep_kernel(d, [beta, s])
    joint = d.step(
        replace(d.line, {d.formula("norm(Y - X*beta)**2"): d.quantity("sum_of_squares")}), "split the sum of squares"
    ).line

    applying.keep_kernel(d.start(joint, "hold `s` fixed", probability([beta], [s, data]), [beta]), [beta])
    applying.recognise_kernel(d, beta)
    conditional = d.record("posterior_beta_given_s").conclude().line
    d.say("The covariance is that of `beta_hat`. But here `beta_hat` is the centre, and `beta` is what varies.")

    d.start(ops.Integral(joint, beta, MINUS_INFINITY, INFINITY), "integrate `beta` out", probability([s], [data]), [s])
    kernel = applying.keep_kernel(applying.integrate(d), [s]).line
    applying.recognise_kernel(d, s)
    marginal = d.record("posterior_s").conclude().line
    d.say("The posterior is proper just when this kernel has a finite integral.")
    applying.integrate(d.start(ops.Integral(kernel, s, 0, INFINITY)))
    d.say("So it needs `n > p` and `R > 0`. When `n > p`, `R/s` has a continuous law, so `R > 0` almost surely.")
    d.start(ops.Integral(conditional * marginal, s, 0, INFINITY), "average over `s`", probability([beta], [data]))
    applying.integrate(d, beta).record("posterior_beta").conclude()


def _prediction(d: Derivation) -> None:
    beta, s, y, data = map(d.formula, ("beta", "s", "y", "Y"))
    conditional, marginal = d.quantity("posterior_beta_given_s"), d.quantity("posterior_s")
    noise = {d.formula("delta"): d.formula("Normal(0, var=s)"), beta: conditional.args[1]}
    known = ops.Density(y, law_of_affine(d.formula("x*beta + delta"), noise, d.context, d.names))
    d.section("Bayesian prediction")
    d.start(
        ops.Integral(d.formula("Normal(y | x*beta, var=s)") * conditional, beta, MINUS_INFINITY, INFINITY),
        "integrate `beta` out",
        probability([y], [s, data]),
    )
    d.step(known, "the mean passes through the linear map, and the variances add").record(
        "predictive_given_s"
    ).conclude()
    d.start(ops.Integral(known * marginal, s, 0, INFINITY), "integrate `s` out", probability([y], [data]))
    d.step(_student(d, y, known), "a normal mixed over an inverse gamma variance is Student's `t`").record(
        "predictive"
    ).conclude()

    mean = d.names.variable("mu", "eta")
    d.say(prose("For the noiseless mean {}, the new error drops out.", ops.Equal(mean, d.formula("x*beta"))))
    with d.supposing("x != 0"):
        d.say("Then `h > 0`.")
        del noise[d.formula("delta")]
        known = ops.Density(mean, law_of_affine(d.formula("x*beta"), noise, d.context, d.names))
        d.start("x*beta").distributed(known.args[1], noise, "given `s` and `Y`, it is a linear map of `beta`")
        d.start(ops.Integral(known * marginal, s, 0, INFINITY), "integrate `s` out", probability([mean], [data]))
        d.step(_student(d, mean, known), "as before").record("predictive_mean").conclude()


def _student(d: Derivation, variable: Expr, known: Expr) -> Expr:
    """The law that `student-t-predictive` derives, at this normal density, with R written as nu*s_hat."""
    mean, variance = known.args[1].args
    values = {
        "m": mean,
        "h": presented(variance / d.formula("s") - 1, d.context),
        "R": d.formula("nu*s_hat"),
        "nu": d.formula("nu"),
    }
    law = substitute(_mixture().args[1], values)
    return ops.Density(
        variable,
        law.data.of(*(simplify(part, d.context, frozenset(abbreviations(part))) for part in law.args)),
    )


def _spread(d: Derivation) -> None:
    d.section("The spread of the prediction").say("The scale of a `t` law is not its standard deviation.")
    with d.supposing("nu > 2"):
        applying.integrate(d.start("Integral(z**2*StudentT(z | nu), (z, -oo, oo))"))
        variance = d.line * d.quantity("predictive").args[1].args[2].args[0]
        d.keep("predictive_variance", variance).say(prose("So the predictive variance is {}.", variance))


@cache
def _mixture() -> Expr:
    return student_t_predictive().quantity()


@cache
def formulas() -> Mapping[str, Expr]:
    """The chapter's estimates and laws, which regression evaluates."""
    d = Derivation(assume=PREMISES)
    _least_squares(d)
    _posterior(d.assume("R > 0"))
    _prediction(d)
    return {name: value.law if isinstance(value, ops.Density) else value for name, value in d.quantities.items()}
