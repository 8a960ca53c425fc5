"""Products of densities taken apart on the tree, so that their parts keep the form in which they were written."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from derivant.notation import ONE, PI, TWO, ZERO, Expr, build, ops, walk
from derivant.notation.build import side_by_side
from derivant.notation.ops import rational
from derivant.notation.rewrite import replace, transform

Plate = tuple[Expr, Expr, Expr]  # index, first, last
HALF = build.number(Fraction(1, 2))


def split_scale(matrix: Expr) -> tuple[Expr, Expr]:
    """A scalar and a matrix whose product this is."""
    if matrix.shape is None:
        return matrix, ONE
    if isinstance(matrix, ops.Div):
        scale, rest = split_scale(matrix.top)
        return scale / matrix.bottom, rest
    if isinstance(matrix, ops.Mul):
        pairs = [split_scale(arg) for arg in matrix.factors]
        return build.times(*(scale for scale, _ in pairs)), build.times(*(rest for _, rest in pairs))
    if isinstance(matrix, ops.Inverse):
        scale, rest = split_scale(matrix.matrix)
        return 1 / scale, build.inverse(rest)
    return ONE, matrix


def multiple_of_identity(matrix: Expr) -> Expr | None:
    """The s of s*I."""
    scale, rest = split_scale(matrix)
    return scale if isinstance(rest, ops.Identity) else None


def inverted(matrix: Expr) -> Expr:
    """With a scalar outside the inverse: I/s, and not inv(s*I)."""
    scale, rest = split_scale(matrix)
    return (1 / scale) * build.inverse(rest)


def determinant(matrix: Expr) -> Expr:
    scale, rest = split_scale(matrix)
    inner = (
        ONE
        if isinstance(rest, ops.Identity) or rest is ONE
        else 1 / ops.Det(rest.matrix)
        if isinstance(rest, ops.Inverse)
        else ops.Det(rest)
    )
    return (
        1 / scale.bottom**matrix.rows * inner
        if isinstance(scale, ops.Div) and scale.top is ONE
        else scale**matrix.rows * inner
    )


def quadratic_form(u: Expr, weight: Expr) -> Expr:
    """u.T*weight*u, with any scalar in front."""
    scale, matrix = split_scale(weight)
    if u.shape is None or isinstance(matrix, ops.Identity) or matrix is ONE:
        return scale * (ops.Norm(u) if u.shape else u) ** 2
    return scale * ops.Mul(u.T, *ops.factors_of(matrix), u)


def as_square(expr: Expr) -> tuple[Expr, Expr] | None:
    """u and W, if this is written as u.T*W*u, norm(u)**2 or u**2."""
    args = expr.args
    if isinstance(expr, ops.Pow) and expr.exponent is TWO and expr.shape is None:
        u = expr.base.matrix if isinstance(expr.base, ops.Norm) else expr.base
        return u, ops.Identity(u.rows)
    if isinstance(expr, ops.Mul) and expr.shape is None and args[-1].is_vector and expr.factors[0] is args[-1].T:
        return args[-1], build.times(*args[1:-1]) if args[2:] else ops.Identity(args[-1].rows)
    return None


def written_out(expr: Expr) -> Expr:
    """With each density's formula for its name, and scalars taken out of inverses and determinants."""

    def tidied(part: Expr) -> Expr:
        if isinstance(part, ops.Det):
            return determinant(part.matrix)
        square = as_square(part) if isinstance(part, ops.Mul) else None
        return part if square is None else quadratic_form(*square)

    def formula(density: ops.Density) -> Expr:
        names: dict[Expr, Expr] = {
            part: build.symbol(f"kept {part.name}", *part.shape or ())
            for part in walk(density, enter=lambda p: not isinstance(p, ops.Let))
            if isinstance(part, ops.Let)
        }
        plain = ops.Density(replace(density.at, names), replace(density.law, names)).formula
        plain = transform(plain, tidied, tidy=True) if density.at.shape else plain
        return replace(plain, {symbol: name for name, symbol in names.items()})

    return replace(
        expr,
        {
            part: formula(part)
            for part in walk(expr, enter=lambda p: not isinstance(p, ops.Let))
            if isinstance(part, ops.Density)
        },
    )


@dataclass(frozen=True)
class Term:
    """coefficient * core, summed over the plate if there is one."""

    coefficient: Expr
    core: Expr
    plate: Plate | None = None

    def tree(self) -> Expr:
        return summed(self.coefficient * self.core, self.plate)


def terms(expr: Expr, varies: Callable[[Expr], bool]) -> Iterator[Term]:
    """A scalar as a sum, multiplied out only as far as the factor that varies last."""
    args = expr.args
    if isinstance(expr, ops.Add):
        for arg in args:
            yield from terms(arg, varies)
    elif isinstance(expr, ops.Neg):
        yield from (Term(-t.coefficient, t.core, t.plate) for t in terms(expr.operand, varies))
    elif isinstance(expr, ops.Div):
        yield from (Term(t.coefficient / expr.bottom, t.core, t.plate) for t in terms(expr.top, varies))
    elif isinstance(expr, ops.Mul) and not any(arg.shape for arg in args):
        k = max(range(len(args)), key=lambda k: (varies(args[k]), k))
        others = build.times(*args[:k], *args[k + 1 :])
        yield from (Term(others * t.coefficient, t.core, t.plate) for t in terms(args[k], varies))
    elif isinstance(expr, ops.Sum) and varies(expr) and not replace(expr.body, _hidden(expr.body)).has(ops.Sum):
        yield from (
            Term(t.coefficient, t.core, (expr.variable, expr.lower, expr.upper)) for t in terms(expr.body, varies)
        )
    else:
        yield Term(ONE, expr)


def _hidden(expr: Expr) -> dict[Expr, Expr]:
    return {
        part: ONE
        for part in walk(expr, enter=lambda p: not isinstance(p, ops.Let))
        if isinstance(part, ops.Let) and part.shape is None
    }


def summed(body: Expr, plate: Plate | None) -> Expr:
    """The sum over a plate, with what is free of the index taken out."""
    if plate is None or body is ZERO:
        return body
    index, first, last = plate
    if index.name not in body.free:
        return (last - first + 1) * body
    parts = []
    moving = [base for base in Product.of(body, distribute=False).powers if index.name in base.free]
    for term in terms(body, lambda part: index.name in part.free) if len(moving) <= 1 else [Term(ONE, body)]:
        product = Product.of(term.tree(), distribute=False)
        varying, fixed = product.partition(lambda part: index.name in part.free)
        inner = varying.tree()
        parts.append(fixed.tree() * (last - first + 1 if inner is ONE else ops.Sum(inner, *plate)))
    return build.plus(*parts)


@dataclass
class Product:
    """sign * the product of base**exponent * exp(the sum of the exponents' terms)."""

    powers: dict[Expr, Expr] = field(default_factory=dict)
    exponents: list[Expr] = field(default_factory=list)
    sign: int = 1

    @staticmethod
    def of(*factors: Expr, distribute: bool = True) -> Product:
        """With `distribute`, a power of a product is split, as is right where every factor is positive."""
        product = Product()
        for factor in factors:
            product._include(factor, ONE, distribute)
        return product

    def _include(self, expr: Expr, power: Expr, distribute: bool) -> None:
        args, is_plain = expr.args, rational(power) in (1, -1)
        if expr is ONE:
            return
        if isinstance(expr, ops.Neg) and is_plain:
            self.sign = -self.sign
            self._include(expr.operand, power, distribute)
        elif isinstance(expr, ops.Mul) and not any(arg.shape for arg in args) and (distribute or is_plain):
            for arg in args:
                self._include(arg, power, distribute)
        elif isinstance(expr, ops.Div) and (distribute or is_plain):
            self._include(expr.top, power, distribute)
            self._include(expr.bottom, -power, distribute)
        elif isinstance(expr, (ops.Pow, ops.Sqrt)) and distribute and (is_plain or not _is_even_power(expr)):
            base, exponent = (expr.base, expr.exponent) if isinstance(expr, ops.Pow) else (expr.argument, HALF)
            self._include(base, exponent if power is ONE else power * exponent, distribute)
        elif isinstance(expr, ops.Exp):
            self.exponents.append(power * expr.argument)
        elif isinstance(expr, ops.Product) and distribute:
            self._include_plate(expr, power)
        else:
            self.powers[expr] = self.powers[expr] + power if expr in self.powers else power

    def _include_plate(self, expr: ops.Product, power: Expr) -> None:
        """A base that is free of the index comes out, with its exponents summed."""
        body, index, first, last = expr.args
        plate, inner = (index, first, last), Product.of(body)
        if inner.sign < 0:  # as in -log(y[i]), whose parts are not positive
            self._include(expr, power, False)
            return
        staying = Product({base: k for base, k in inner.powers.items() if index.name in base.free})
        for base, k in inner.powers.items():
            if base not in staying.powers:
                self._include(base, power * summed(k, plate), False)
        self.exponents += [power * summed(k, plate) for k in inner.exponents]
        if staying.powers:
            self._include(ops.Product(staying.tree(), *plate), power, False)

    def partition(self, chosen: Callable[[Expr], bool]) -> tuple[Product, Product]:
        """The factors that are chosen, and the others with the sign. A product over a plate is split inside."""
        parts = Product(), Product(sign=self.sign)
        for base, k in self.powers.items():
            if isinstance(base, ops.Product) and chosen(base) and Product.of(base.body).sign > 0:
                for part, inner in zip(parts, Product.of(base.body).partition(chosen), strict=True):
                    if inner.powers:
                        part.powers[base.with_body(inner.tree())] = k
            else:
                parts[not (chosen(base) or chosen(k))].powers[base] = k
        for k in self.exponents:
            parts[not chosen(k)].exponents.append(k)
        return parts

    def groups(self, tidy: Callable[[Expr], Expr]) -> list[tuple[Expr, Expr]]:
        """Each exponent, with the product of the bases that have it."""
        bases: dict[Expr, list[Expr]] = {}
        for base, k in self.powers.items():
            bases.setdefault(tidy(k), []).append(base)
        return [(k, build.times(*group)) for k, group in bases.items()]

    def tree(self, tidy: Callable[[Expr], Expr] = lambda exponent: exponent, bar: bool = True) -> Expr:
        """Equal exponents are shared, and halves go under one root. Without `bar`, negative exponents stay."""
        groups: dict[Expr, tuple[list[Expr], list[Expr]]] = {}
        for base, written in self.powers.items():
            k = numeral_last(tidy(written))
            is_below = isinstance(k, ops.Neg) and (bar or rational(k) == -1)
            if k is not ZERO:
                groups.setdefault(-k if is_below else k, ([], []))[is_below].append(base)
        lines: tuple[list[Expr], list[Expr]] = ([], [])
        for k, (above, below) in sorted(groups.items(), key=lambda group: group[0] is HALF):
            above, below = (
                sorted(bases, key=lambda base: (not isinstance(base, ops.Number), base is not PI))
                for bases in (above, below)
            )
            if k is ONE or any(isinstance(base, (ops.Product, ops.Gamma)) for base in above + below):
                lines[0].extend(base**k for base in above)
                lines[1].extend(base**k for base in below)
            else:
                base = build.times(*above) / build.times(*below) if above else build.times(*below)
                lines[not above].append(build.sqrt(base) if k is HALF else base**k)
        products = [factor for factor in lines[0] if isinstance(factor, ops.Product)]
        fraction = build.times(*(factor for factor in lines[0] if factor not in products)) / build.times(*lines[1])
        return self.sign * side_by_side(fraction, build.exp(build.plus(*self.exponents)), *products)


def numeral_last(expr: Expr) -> Expr:
    """a + n/2 - 1, rather than a - 1 + n/2."""
    return build.plus(*sorted(ops.terms_of(expr), key=lambda term: rational(term) is not None))


def _is_even_power(expr: Expr) -> bool:
    """The root of s**2 is not s."""
    return isinstance(expr, ops.Pow) and (k := rational(expr.exponent)) is not None and k % 2 == 0
