"""Each rule's claimed error bound, against balls: on exact arguments for the libraries, and on inexact ones."""

import numpy as np
import pytest
from flint import arb, ctx

from derivant.derivation.inputs import understand
from derivant.numeric import last_resort
from derivant.numeric.scalars import wide
from derivant.numeric.scalars.formula import Formula
from derivant.numeric.scalars.rounding import UNIT
from derivant.numeric.scalars.steps import compiled, step

ONE_ARGUMENT = ("exp", "log", "sqrt", "gamma", "loggamma", "factorial", "erf", "erfc", "sin", "cos", "tan", "atan")
RULES = [
    *(f"{name}(X)" for name in (*ONE_ARGUMENT, "sinh", "cosh", "tanh", "Abs", "sigmoid", "asin")),
    *("log(1 + X)", "log(1 + X**2)", "exp(X) - 1", "1 + erf(X)", "X**Y", "X**(-7/2)", "X/Y", "X*Y - 1", "Max(X, Y)"),
    *("asin(1 - 1/(1 + X**4))", "sigmoid(X)*10**300", "indicator(X > 1 or not Y < 5)"),
    *("probit(1/(1 + X**2))", "probit(X)", "erfinv(X)", "erfinv(1/(1 + X**2))"),
    *("digamma(X)", "polygamma(1, X)", "polygamma(6, X)"),
    *("gammainc(Y, X)", "gammaincc(Y, X)", "gammainc(Y, Y + sqrt(Y)*log(X))", "gammaincc(Y, Y + sqrt(Y)*log(X))"),
    *("betainc(X, Y, z/(z + 1))", "betainc(Y, 1/2, Y/(Y + X))", "betainc(X, Y, X/(X + Y*z**(1/16)))"),
]
ARGUMENTS = {"exact": ("x", "y"), "rounded": ("(x/3)", "(y/7)"), "cancelled": ("(x/3 + 50 - 50)", "(y/7 + 9 - 9)")}


def points(count):
    rng = np.random.default_rng(5)
    x, y, z = 10 ** rng.uniform([-3, -2, -3], [3, 5, 3], size=(count, 3)).T
    return {"x": x * rng.choice([1, 1, 1, -1], count), "y": y, "z": z}


def worst_share_of_bound(text, on_floats, count=40):
    formula = Formula(understand([text]).exprs[0])
    analysis = formula.analysis({name: step("name", name) for name in "xyz"})
    result = analysis(formula.expr)
    function = compiled("xyz", [result.value, result.error, *analysis.checks], on_floats=on_floats)
    shares = []
    for point in np.transpose(list(points(count).values())):
        try:
            with np.errstate(all="ignore"):
                value, bound, *checks = function(*(point.tolist() if on_floats else point))
        except (ArithmeticError, ValueError):
            continue
        if all(checks) and np.isfinite(value) and np.isfinite(bound):
            truth = last_resort.enclosure([formula.expr], dict(zip("xyz", point.tolist(), strict=True)), bits=80)
            error = abs(truth - float(value)).mid() / UNIT
            shares.append(float(error / float(bound)) if error > arb(2) ** -1040 else 0.0)
    return max(shares)


@pytest.mark.parametrize("rule", RULES)
def test_the_bound_holds(rule):
    for x, y in ARGUMENTS.values():
        for on_floats in (False, True):
            assert worst_share_of_bound(rule.replace("X", x).replace("Y", y), on_floats) <= 1


WIDE = ["x + y", "x*y/z", "sqrt(y)", "exp(x)", "log(y)", "loggamma(y)", "loggamma(y + 16)", "y**x", "Max(x/3, y/7)"]
WIDE += ["erfc(x/3)", "sigmoid(x)", "indicator(x > 1 and not y < 5 or z == 2)"]


@pytest.mark.parametrize("text", WIDE)
def test_a_wide_value_encloses_the_truth_tightly(text):
    (expr,), context, _ = understand([text])
    given = points(60)
    with np.errstate(all="ignore"):
        value, _ = wide.evaluate(expr, {context.lookup(name): wide.Wide.exactly(given[name]) for name in given})
    for k in range(60):
        truth = last_resort.enclosure([expr], {name: float(given[name][k]) for name in given}, bits=200, negligible=0)
        with ctx.workprec(300):
            error = abs(truth / arb(2) ** int(value.exponent[k]) - value.high[k] - value.low[k])
        assert error <= value.radius[k] < (1e-13 if "erfc" in text else 1e-17)
