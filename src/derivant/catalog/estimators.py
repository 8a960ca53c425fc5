"""Two optimisation problems: the normal likelihood, and the mean squared error of a line."""

from __future__ import annotations

from collections.abc import Mapping

from derivant import forms, work
from derivant.derivation.derivation import Derivation


def normal_mle() -> Derivation:
    d = Derivation(assume=["vector y : n", "n > 1", "positive s"], title="Maximum likelihood for a normal sample")
    d.say("The entries of `y` are independent and normal, with mean `mu` and variance `s`.")
    work.take_logs(d.start("log(Product(Normal(y[i] | mu, var=s), (i, 1, n)))"))
    work.optimum(d, "maximum", d.line, ["mu", "s"])
    return d


def best_linear_predictor() -> Derivation:
    d = Derivation(assume=["random X, Y, Z", "Var[X] > 0"], title="The best linear predictor")
    d.say("All three have finite second moments. We predict `Y` by `a + b*X`, and minimise `E[(Y - a - b*X)**2]`.")
    a, b = (forms.definition(d, name) for name in work.optimum(d, "minimum", "E[(Y - a - b*X)**2]", ["a", "b"]))

    d.section("Centred variables")
    d.let("b_Z", slope := forms.substituted(d, b, {"Y": "Z"}))
    d.let("a_Z", intercept := forms.substituted(d, a, {"b_hat": "b_Z", "Y": "Z"}))
    d.say("To see how the line moves, compare it with the line for `Z`, which has").display("b_Z", "a_Z")
    with d.supposing("E[X] == 0", "E[Y] == 0"):
        work.simplify(d.start("a_hat").step(a, "then the line passes through the origin"))
    with d.supposing("Cov[X, Z] > Cov[X, Y]"):
        d.start("b_Z").step(slope, "then since `Var[X] > 0` the slope is greater").step(b, relation=">").step("b_hat")
    centred = {"E[X]": "0", "E[Y]": "0", "E[Z]": "0", "Var[X]": "1", "Cov[X, Y]": "1/2", "Cov[X, Z]": "6/5"}
    _figure(d, centred, -2, 2, "With zero means, a larger covariance turns the line about the origin.")

    d.section("A positive mean")
    with d.supposing("E[X] > 0", "Cov[X, Z] > Cov[X, Y]", "E[Z] <= E[Y]"):
        d.say("The slope for `Z` is again the greater.").start("a_Z").step(intercept)
        d.step(forms.substituted(d, intercept, {"E[Z]": "E[Y]"}), "use `E[Z] <= E[Y]`", "<=")
        d.step(a, "use the greater slope, and `E[X] > 0`", "<").step("a_hat")
        d.conclude("b_Z > b_hat", "a_Z < a_hat")
    shifted = centred | {"E[X]": "2", "E[Y]": "3", "E[Z]": "5/2"}
    return _figure(d, shifted, 0, 4, "The steeper line has the lower intercept. Each passes through its own means.")


def _figure(d: Derivation, moments: Mapping[str, str], left: int, right: int, caption: str) -> Derivation:
    lines = {"the line for `Y`": "a_hat + b_hat*x", "the line for `Z`": "a_Z + b_Z*x"}
    return work.plot_lines(
        d, lines, ("x", left, right), moments, mark="E[X]", axes=("`X`", "prediction"), caption=caption
    )
