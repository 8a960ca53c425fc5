"""Random formulas at arguments across 300 orders of magnitude, against mpmath at two high precisions."""

import random
import re

import mpmath
import numpy as np
import pytest

import derivant as dv

LEAVES = ["x", "y", "z", "x", "y", "1", "2", "3", "pi", "(1/10)"]
SHAPES = [
    *["({} + {})", "({} - {})", "({}*{})", "({}/{})"] * 3,
    *["exp({})", "exp(-{})", "log({})", "log(1 + {})", "(exp({}) - 1)", "sqrt({})", "({}**2)", "({}**(-3))"],
    *["(Abs({})**(+{}))", "((1 + {})**(3/2))", "gamma(Abs({}))", "loggamma(Abs({}))", "Max({}, {})", "Min({}, {})"],
    *["erfc({})", "(1 - erf({}))", "tanh({})", "atan({})", "sin({})", "cosh({})", "log(exp({}) + exp({}))"],
]


def formula(rng, depth):
    if depth == 0 or rng.random() < 0.1:
        return rng.choice(LEAVES)
    return rng.choice(SHAPES).format(formula(rng, depth - 1), formula(rng, depth - 1))


def point(rng):
    span = rng.choice([0.5, 2, 12, 150])
    x, y, z = (rng.choice([1, 1, 1, -1]) * 10 ** rng.uniform(-span, span) for _ in range(3))
    return {"x": x, "y": rng.choice([y, y, x * (1 + 10 ** rng.uniform(-16, -2))]), "z": z}


def within_reach(function, largest):
    def call(x):
        if isinstance(x, mpmath.mpc) or abs(x) > largest:
            raise ValueError
        value = function(x)
        if isinstance(value, mpmath.mpc) or not mpmath.isfinite(value):
            raise ValueError
        return value

    return call


ORACLE = {
    **{name: within_reach(getattr(mpmath, name), 1e6) for name in ("exp", "cosh", "tanh", "sin", "gamma")},
    **{name: within_reach(getattr(mpmath, name), 1e3) for name in ("erf", "erfc")},
    **{name: within_reach(getattr(mpmath, name), mpmath.mpf("1e5000")) for name in ("log", "sqrt", "atan", "loggamma")},
    "modest": within_reach(mpmath.mpf, 1e6),
    "Abs": within_reach(abs, mpmath.inf),
    "Max": max,
    "Min": min,
    "pi": mpmath.pi,
    "exact": mpmath.mpf,
}


def truth(text, at):
    """The value, if it is an ordinary float on which two precisions agree, and otherwise None."""
    code = compile(re.sub(r"\d+", r"exact(\g<0>)", text).replace("**(+", "**modest("), "<formula>", "eval")
    found = []
    for bits in (700, 1400):
        with mpmath.workprec(bits):
            try:
                found.append(+eval(code, ORACLE | {name: mpmath.mpf(value) for name, value in at.items()}))
            except (ValueError, TypeError, ZeroDivisionError, OverflowError):
                return None
    rough, fine = found
    agreed = isinstance(fine, mpmath.mpf) and 1e-307 < abs(fine) < 1e308 and abs(rough / fine - 1) < 1e-20
    return float(fine) if agreed else None


def check(seed):
    """How many values were compared."""
    rng = random.Random(seed)
    text = formula(rng, rng.choice([2, 3, 3, 4]))
    known = [(at, value) for at in (point(rng) for _ in range(24)) if (value := truth(text, at)) is not None]
    f = dv.evaluator(text)
    if not known or not f.arguments:
        return 0
    expected = np.array([value for _, value in known])
    columns = {name: np.array([at[name] for at, _ in known]) for name in f.arguments}
    singly = [f(**{name: at[name] for name in f.arguments}) for at, _ in known]
    np.testing.assert_allclose(singly, expected, rtol=1e-12, err_msg=text)
    np.testing.assert_allclose(f(**columns), expected, rtol=1e-12, err_msg=text)
    for (at, value), size in zip(known, [10, 10, 10, 20_000], strict=False):  # the others as hoisted constants
        given = {name: at[name] for name in f.arguments} | {f.arguments[0]: np.full(size, at[f.arguments[0]])}
        np.testing.assert_allclose(f(**given)[-1], value, rtol=1e-12, err_msg=text)
    return len(known)


@pytest.mark.parametrize("batch", range(5))
def test_random_formulas(batch):
    assert sum(check(seed) for seed in range(25 * batch, 25 * batch + 25)) > 150
