"""An expansion must enclose its function everywhere on the tail, for refutations by quadrature rest on that."""

import random

from flint import acb, arb, ctx, fmpq

from derivant.balls import NoValue, Scope, exact
from derivant.notation import ops
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.reader import read
from derivant.search.counterexamples.infinite.curve import Curve
from derivant.search.counterexamples.infinite.expand import EXPANSIONS
from derivant.search.counterexamples.infinite.growth import Tail, x_to

CALLS = ("exp", "log", "sqrt", "Abs", "sign", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "erf", "erfc")
FORMS = (
    *(f"{name}(#)" for name in (*CALLS, "gamma", "loggamma", "factorial", "asin", "sigmoid")),
    *(f"{name}(#, #)" for name in ("Max", "Min", "beta", "binomial")),
    *("(# + #)", "(# - #)", "(#*#)", "(#/#)", "(#**#)", "(-#)") * 4,
)


def random_text(rng, depth):
    if depth == 0:
        return rng.choice(("x", "x", "(1/x)", "(x + 40)", "(1 - 9/x)", "log(x)", "2", "(1/3)", "pi", "(x**2)"))
    first, *rest = rng.choice(FORMS).split("#")
    return first + "".join(random_text(rng, rng.randrange(depth)) + piece for piece in rest)


def value_at(expansion, x):
    logs = (x, x.log(), x.log().log())

    def monomial(powers):
        return logs[0] ** exact(powers[0]) * logs[1] ** exact(powers[1]) * logs[2] ** exact(powers[2])

    return sum(c * sum((rate * monomial(m) for m, rate in scale.items()), arb(0)).exp() for c, scale in expansion)


def test_expansions_enclose_their_functions():
    rng, checked = random.Random(1), set()
    with ctx.workprec(300):
        for _ in range(1500):
            body = read(random_text(rng, 3), Context())
            try:
                curve = Curve(body, symbol("x"), Scope({}))
                expansion = curve.expansion(Tail(fmpq(64), rng.choice((2, 3, 5))), x_to(1))
            except NoValue:
                continue
            for x in (64, 65, 300, 10**5):
                value = curve.complex(acb(x), False).real
                assert value.overlaps(arb(value_at(expansion, arb(x)))), (body, x)
                checked |= body.kinds if value.is_finite() else set()
    assert checked >= {*EXPANSIONS, ops.Asin, ops.Sigmoid, ops.Tanh}
