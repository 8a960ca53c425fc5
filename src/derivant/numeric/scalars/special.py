"""The error bounds of the special functions, in the terms of `rounding`. Tests hold each one against balls."""

from __future__ import annotations

from functools import reduce

from derivant.numeric.scalars.rounding import LINEAR, UNDERFLOW, UNIT, Arithmetic, Rounded
from derivant.numeric.scalars.steps import Step, Term, step

INCOMPLETE = 1000.0  # SciPy's incomplete gamma and beta functions, up to these shapes
MAX_GAMMA_SHAPE, MAX_BETA_SHAPE = 5e4, 1e7


def loggamma(on: Arithmetic, x: Rounded) -> Rounded:
    """For x > 0, |x·ψ(x)| ≤ 2|log Γ(x)| + 3. Near its zeros the libraries' error is absolute."""
    if x.sign <= 0:
        on.require(0.0, "<", x.value)
    known, share = on.proportion(x)
    value = step("gammaln", x.value)
    return Rounded(value, 8 + 2 * known, share * (step("abs", value) * 2 + 3) + (24 + 3 * known))


def gamma(on: Arithmetic, x: Rounded) -> Rounded:
    """While Γ(x) is a float, |x·ψ(x)| ≤ 6x + 1."""
    on.require(0.0, "<", x.value)
    known, share = on.proportion(x)
    value = step("gamma", x.value)
    return Rounded(value, 32.0, (x.size * 6 + 1) * (share + known) * value)


def erfc(on: Arithmetic, x: Rounded) -> Rounded:
    """With p = max(x, 0), log erfc has a slope of 2p + 2 at most. SciPy rounds p², and flushes below 1e-308."""
    on.require(x.error, "<", (x.size + 1) * (LINEAR / 64))
    value = step("erfc", x.value)
    flushed = step("*", step("<", x.value, 27.3), 1e-308 / UNIT)
    p = step("*", step(">", x.value, 0.0), x.value)
    drift = (p * 2 + 2) * ((p + 1) * x.relative + x.absolute) + p * p
    return Rounded(value, 32.0, drift * value + flushed + UNDERFLOW)


def polygamma(on: Arithmetic, order: Rounded, x: Rounded) -> Rounded:
    """For x > 0, x·ψ'(x) ≤ |ψ(x)| + 2, and the nth derivative falls no faster than x⁻ⁿ⁻¹."""
    if not (isinstance(order.value, float) and order.is_exact and order.value in range(9)):
        return on.unbounded(step("polygamma", order.value, x.value))
    on.require(1e-30, "<", x.value)
    on.require(x.value, "<", 1e30)
    known, share = on.proportion(x)
    value = step("polygamma", order.value, x.value) if order.value else step("digamma", x.value)
    steepness, offset = order.value + 1, 0.0 if order.value else 2.0
    moved = share * (step("abs", value) * steepness + offset)
    return Rounded(value, 32 + steepness * known, moved + offset * (4 + known))


def gammainc(on: Arithmetic, name: str, a: Rounded, x: Rounded) -> Rounded:
    """Away from x = a, SciPy forms xᵃe⁻ˣ/Γ(a) from its logarithm, and suffers the cancellation there."""
    on.require(a.value, "<", MAX_GAMMA_SHAPE)
    value, log_power = step(name, a.value, x.value), step("*", a.value, step("log", x.value))
    slope = step("exp", step("-", log_power, step("+", x.value, step("gammaln", a.value))))
    is_away = step(">", step("abs", step("-", a.value, x.value)), 0.39 * a.size)
    own = step("*", is_away, (step("abs", log_power) + x.size) * 4) * step("minimum", value, slope * 4)
    return _incomplete(on, value, [a], sum(on.proportion(x)) * slope + own)


def betainc(on: Arithmetic, a: Rounded, b: Rounded, x: Rounded, rest: Rounded | None = None) -> Rounded:
    """`rest` is 1 - x, where the formula has it more accurately than x does.

    Near 1, Iₓ(a, b) is 1 - I₁₋ₓ(b, a). SciPy's own complement serves only where that difference cancels: at
    a = b = 1/2 both it and the direct value lose half their digits.
    """
    on.require(step("+", a.value, b.value), "<", MAX_BETA_SHAPE)
    y = step("-", 1.0, x.value) if rest is None else rest.value
    on.require(1e-300, "<", step("minimum", x.value, y))  # SciPy loses digits at subnormal numbers
    is_high = step(">", x.value, 0.99)
    small = step("*", is_high, y)  # each function is asked at 0, which is quick, where it is not wanted
    # At whole shapes SciPy may add up binomial terms, each a + b roundings off. One rounding in b keeps it from that.
    off_whole = step("*", b.value, step("+", 1.0, step("*", step(">", step("+", a.value, b.value), 500.0), 2.0**-52)))
    other = step("betainc", off_whole, a.value, small)
    cancels = step(">", other, 0.5)
    complement = step("betaincc", off_whole, a.value, step("*", cancels, small))
    direct = step("betainc", a.value, off_whole, step("*", step("<=", x.value, 0.99), x.value))
    value = step("where", is_high, step("where", cancels, complement, step("-", 1.0, other)), direct)
    error = x.error if rest is None else step("where", is_high, rest.error, x.error)
    powers = step("+", step("*", a.value, step("log", x.value)), step("*", b.value, step("log", y)))
    share = step("/", error, step("*", x.value, y))
    on.require(share, "<", LINEAR)
    return _incomplete(on, value, [a, b], share * step("exp", step("-", powers, step("betaln", a.value, b.value))))


def _incomplete(on: Arithmetic, value: Step, shapes: list[Rounded], other_errors: Term) -> Rounded:
    """SciPy's incomplete functions, in the region where comparison with balls has shown them to be accurate.

    With L = 1 - log F and m the least shape, a relative error e in a shape moves log F by at most 2e(L + √(mL)).
    """
    on.require(1e-280, "<", value)
    for shape in shapes:
        on.require(1e-2, "<", shape.value)
    depth = step("-", 1.0, step("log", value))
    least = reduce(lambda a, b: step("minimum", a, b), (shape.value for shape in shapes))
    sensitivity = (depth + step("sqrt", least * depth)) * 2
    shares = sum(sum(on.proportion(shape)) for shape in shapes)
    return Rounded(value, INCOMPLETE, (shares + 4) * sensitivity * value + other_errors)
