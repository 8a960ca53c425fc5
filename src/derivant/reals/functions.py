"""The scalar functions, over the reals."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from flint import acb, arb, fmpq, fmpz

from derivant.reals import incomplete
from derivant.reals.values import MAX_EXACT_BITS, OutOfReach, Scalar, Singular, Undefined, entries, sign, whole

MAX_FACTORS = 1000  # of a factorial or a binomial coefficient that is multiplied out
MAX_ORDER = 1000  # of polygamma
_HALF = fmpq(1, 2)


def divide(top: Scalar, bottom: Scalar) -> Scalar:
    if sign(bottom) == 0:
        raise Singular("it divides by 0")
    return top / bottom


def power(base: Scalar, exponent: Scalar) -> Scalar:
    """0**0 is 1, and a negative base takes only integer exponents."""
    if type(exponent) is fmpq and exponent.q == 1:
        return _whole_power(base, int(exponent.p))
    if base > 0:
        if type(base) is fmpq and type(exponent) is fmpq and exponent.q <= 64:
            root = fmpq(base.p.root(int(exponent.q)), base.q.root(int(exponent.q)))
            if root ** int(exponent.q) == base:
                return _whole_power(root, int(exponent.p))
        return arb(base).sqrt() if exponent == _HALF else arb(base) ** arb(exponent)
    if sign(base) == 0:
        return _whole_power(fmpq(0), sign(exponent))
    if (count := whole(exponent)) is None:
        raise Undefined("a negative number has no real root or fractional power")
    return _whole_power(base, count)


def _whole_power(base: Scalar, count: int) -> Scalar:
    if count < 0:
        base, count = divide(fmpq(1), base), -count
    if count == 0:
        return fmpq(1)
    if type(base) is fmpq:
        if base.height_bits() <= 1:
            return base if count % 2 else abs(base)
        return (base if base.height_bits() * count <= MAX_EXACT_BITS else arb(base)) ** count
    return arb(0, base.abs_upper() ** count) if base.contains(0) else base**count


def _positive(value: Scalar, what: str) -> arb:
    if (side := sign(value)) <= 0:
        raise (Undefined if side else Singular)(f"{what} must be positive")
    return arb(value)


def log(x: Scalar) -> Scalar:
    return fmpq(0) if x == 1 else _positive(x, "the argument of a logarithm").log()


def floor(x: Scalar) -> Scalar:
    return fmpq(x.floor() if type(x) is fmpq else whole(x.floor()))


def _is_pole(x: Scalar) -> bool:
    return not x > 0 and (count := whole(x)) is not None and count <= 0


def _off_poles(x: Scalar) -> arb:
    if _is_pole(x):
        raise Singular("the gamma function has a pole there")
    return arb(x)


def gamma(x: Scalar) -> Scalar:
    if type(x) is fmpq and x.q == 1 and 0 < x <= MAX_FACTORS:
        return fmpq(fmpz.fac_ui(int(x.p) - 1))
    return _off_poles(x).gamma()


def _reciprocal_gamma(x: Scalar) -> Scalar:
    return fmpq(0) if _is_pole(x) else 1 / gamma(x)


def loggamma(x: Scalar) -> Scalar:
    return arb(x).lgamma() if x > 0 else log(gamma(x))


def binomial(n: Scalar, k: Scalar) -> Scalar:
    """A polynomial in n for a whole k >= 0, and otherwise Γ(n+1)/(Γ(k+1)Γ(n-k+1))."""
    if type(k) is fmpq and k.q == 1 and k >= 0:
        count = int(k.p)
        if count <= MAX_FACTORS and type(n) is fmpq and n.height_bits() * count <= MAX_EXACT_BITS:
            top, bottom = int(n.p), int(n.q)
            falling = reduce(lambda product, j: product * (top - j * bottom), range(count), fmpz(1))
            return fmpq(falling, fmpz.fac_ui(count) * bottom**count)
        if count <= MAX_FACTORS:
            return arb(n).bin(count)
        if n < 0:
            return (-1) ** (count % 2) * binomial(k - n - 1, k)
    return gamma(n + 1) * _reciprocal_gamma(k + 1) * _reciprocal_gamma(n - k + 1)


def polygamma(order: Scalar, x: Scalar) -> Scalar:
    count = whole(order)
    if count is None or not 0 <= count <= MAX_ORDER or (count and x < -MAX_FACTORS):
        raise OutOfReach(f"polygamma is evaluated for whole orders up to {MAX_ORDER}, above -{MAX_FACTORS}")
    return acb(_off_poles(x)).polygamma(count).real if count else _off_poles(x).digamma()


def _incomplete(function: Callable[..., arb], upper: int | None = None) -> Callable[..., Scalar]:
    def apply(*args: Scalar) -> Scalar:
        *shapes, x = args
        for shape in shapes:
            _positive(shape, "a shape parameter")
        if sign(x) < 0 or (upper is not None and sign(x - upper) > 0):
            raise Undefined("the argument of an incomplete function is outside its range")
        return function(*args)

    return apply


def extreme(pick: Callable[[list[Scalar]], Scalar], enclose: Callable[[arb, arb], arb]) -> Callable[..., Scalar]:
    def apply(*args: Scalar) -> Scalar:
        values = [value for arg in args for value in entries(arg)]
        best = pick(values)
        if all(value is best or value != best or value == best for value in values):  # no two balls overlap
            return best
        return reduce(enclose, map(arb, values))

    return apply


def entire(name: str, at_zero: int) -> Callable[[Scalar], Scalar]:
    method = getattr(arb, name)
    return lambda x: fmpq(at_zero) if x == 0 else method(arb(x))


def between(name: str, lower: int, upper: int) -> Callable[[Scalar], Scalar]:
    """Arb's function of this name, which is real only on this closed interval."""

    def apply(x: Scalar) -> Scalar:
        if sign(x - lower) < 0 or sign(x - upper) > 0:
            raise Undefined(f"the argument of {name} must be between {lower} and {upper}")
        return getattr(arb, name)(arb(x))

    return apply


def erfc(x: Scalar) -> Scalar:
    """Far out Arb gives only a bound, which has no logarithm. There it is exp(-x²) U(1/2, 1/2, x²)/√π."""
    if (ball := arb(x)) > 1000:
        return (-ball * ball).exp() * (ball * ball).hypgeom_u(0.5, 0.5) / arb.pi().sqrt()
    return fmpq(1) if x == 0 else ball.erfc()


def erfinv(x: Scalar) -> Scalar:
    _positive(1 - x * x, "1 less the square of the argument of erfinv")
    return fmpq(0) if x == 0 else arb(x).erfinv()


def probit(q: Scalar) -> Scalar:
    _positive(q * (1 - q), "q(1 - q), for the argument q of probit,")
    if 2 * q > 1:  # the nearer tail keeps its digits
        return arb(2).sqrt() * arb(2 - 2 * q).erfcinv()
    return fmpq(0) if 2 * q == 1 else -arb(2).sqrt() * arb(2 * q).erfcinv()


def zeta(x: Scalar) -> Scalar:
    return (_positive(x - 1, "the argument of zeta, less 1,") + 1).zeta()


def besselk(order: Scalar, x: Scalar) -> Scalar:
    return _positive(x, "the argument of besselk").bessel_k(arb(order))


def besseli(order: Scalar, x: Scalar) -> Scalar:
    if not x > 0 and whole(order) is None:
        _positive(x, "the argument of besseli of a fractional order")
    return arb(x).bessel_i(arb(order))


def beta(a: Scalar, b: Scalar) -> Scalar:
    return gamma(a) * gamma(b) / gamma(a + b)


gammainc, gammaincc = _incomplete(incomplete.lower_gamma), _incomplete(incomplete.upper_gamma)
betainc = _incomplete(incomplete.beta, upper=1)
