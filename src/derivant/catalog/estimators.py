"""Two optimisation problems: the normal likelihood, and the mean squared error of a line."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from derivant import balls
from derivant.derivation import applying
from derivant.derivation.derivation import Derivation
from derivant.derivation.extremum import optimise
from derivant.notation import Expr, ops
from derivant.notation.build import number
from derivant.notation.rewrite import replace, substitute, unfold
from derivant.render.page import Curve, Figure


def normal_mle() -> Derivation:
    d = Derivation(assume=["vector y : n", "n > 1", "positive s"], title="Maximum likelihood for a normal sample")
    d.say("The entries of `y` are independent and normal, with mean `mu` and variance `s`.")
    applying.take_logs(d.start("log(Product(Normal(y[i] | mu, var=s), (i, 1, n)))"))
    optimise(d, d.line, [d.formula("mu"), d.formula("s")], "maximum").keep(d, "maximum")
    return d


def best_linear_predictor() -> Derivation:
    d = Derivation(assume=["random X, Y, Z", "Var[X] > 0"], title="The best linear predictor")
    d.say("All three have finite second moments. We predict `Y` by `a + b*X`, and minimise `E[(Y - a - b*X)**2]`.")
    found = optimise(d, d.formula("E[(Y - a - b*X)**2]"), [d.formula("a"), d.formula("b")], "minimum")
    found.keep(d, "minimum")
    a, b = found.point["a"], found.point["b"]

    d.section("Centred variables")
    slope = d.let("b_Z", substitute(b.args[0], {"Y": d.formula("Z")}))
    intercept = d.let("a_Z", substitute(replace(a.args[0], {b: slope}), {"Y": d.formula("Z")}))
    d.say("To see how the line moves, compare it with the line for `Z`.").display(slope, intercept)
    with d.supposing("E[X] == 0", "E[Y] == 0"):
        applying.simplified(d.start(a).step(a.args[0], "then the line passes through the origin"))
    with d.supposing("Cov[X, Z] > Cov[X, Y]"):
        d.start(slope).step(slope.args[0], "then since `Var[X] > 0` the slope is greater")
        d.step(b.args[0], relation=">").step(b)
    lines = {"Y": a + b * d.formula("x"), "Z": intercept + slope * d.formula("x")}
    centred = {"E[X]": "0", "E[Y]": "0", "E[Z]": "0", "Var[X]": "1", "Cov[X, Y]": "1/2", "Cov[X, Z]": "6/5"}
    d.add(_figure(d, lines, centred, (-2, 2), "With zero means, a larger covariance turns the line about the origin."))

    d.section("A positive mean")
    with d.supposing("E[X] > 0", "Cov[X, Z] > Cov[X, Y]", "E[Z] <= E[Y]"):
        d.say("The slope for `Z` is again the greater.")
        d.start(intercept).step(intercept.args[0])
        d.step(replace(d.line, {d.formula("E[Z]"): d.formula("E[Y]")}), "use `E[Z] <= E[Y]`", "<=")
        d.step(a.args[0], "use the greater slope, and `E[X] > 0`", "<").step(a)
        d.conclude(ops.Greater(slope, b), ops.Less(intercept, a))
    shifted = centred | {"E[X]": "2", "E[Y]": "3", "E[Z]": "5/2"}
    d.add(
        _figure(
            d, lines, shifted, (0, 4), "The steeper line has the lower intercept. Each passes through its own means."
        )
    )
    return d


def _figure(
    d: Derivation, lines: Mapping[str, Expr], moments: Mapping[str, str], span: tuple[int, int], caption: str
) -> Figure:
    """The derived lines at these moments."""
    values = {d.formula(moment): d.formula(value) for moment, value in moments.items()}

    def point(line: Expr, x: Expr) -> tuple[float, float]:
        y = replace(substitute(unfold(line), {"x": x}), values)
        return float(balls.refine(x, {})), float(balls.refine(y, {}))

    curves = [
        Curve(d.prose(f"the line for `{name}`"), tuple(point(line, number(Fraction(x))) for x in span))
        for name, line in lines.items()
    ]
    curves += [Curve((), (point(line, values[d.formula("E[X]")]),)) for line in lines.values()]
    return Figure(tuple(curves), d.prose("`X`"), ("prediction",), d.prose(caption))
