"""Products of densities taken apart on the tree, so that their parts keep the form in which they were written."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from derivant.notation import build
from derivant.notation.build import make, rational
from derivant.notation.rewrite import density_formula, replace, transform
from derivant.notation.tree import ONE, TWO, ZERO, Expr, walk

Plate = tuple[Expr, Expr, Expr]  # index, first, last
HALF = build.number(Fraction(1, 2))


def split_scale(matrix: Expr) -> tuple[Expr, Expr]:
    """A scalar and a matrix whose product this is."""
    if matrix.shape is None:
        return matrix, ONE
    if matrix.op == "div":
        scale, rest = split_scale(matrix.args[0])
        return scale / matrix.args[1], rest
    if matrix.op == "mul":
        pairs = [split_scale(arg) for arg in matrix.args]
        return build.times(*(scale for scale, _ in pairs)), build.times(*(rest for _, rest in pairs))
    if matrix.op == "inv":
        scale, rest = split_scale(matrix.args[0])
        return 1 / scale, build.inverse(rest)
    return ONE, matrix


def determinant(matrix: Expr) -> Expr:
    scale, rest = split_scale(matrix)
    inner = (
        ONE
        if rest.op == "identity" or rest is ONE
        else 1 / make("det", rest.args[0])
        if rest.op == "inv"
        else make("det", rest)
    )
    return (
        1 / scale.args[1] ** matrix.rows * inner
        if scale.op == "div" and scale.args[0] is ONE
        else scale**matrix.rows * inner
    )


def quadratic_form(u: Expr, weight: Expr) -> Expr:
    """u.T*weight*u, with any scalar in front."""
    scale, matrix = split_scale(weight)
    if u.shape is None or matrix.op == "identity" or matrix is ONE:
        return scale * (make("norm", u) if u.shape else u) ** 2
    return scale * make("mul", u.T, *build.factors_of(matrix), u)


def as_square(expr: Expr) -> tuple[Expr, Expr] | None:
    """u and W, if this is written as u.T*W*u, norm(u)**2 or u**2."""
    args = expr.args
    if expr.op == "pow" and args[1] is TWO and expr.shape is None:
        u = args[0].args[0] if args[0].op == "norm" else args[0]
        return u, make("identity", u.rows)
    if expr.op == "mul" and expr.shape is None and args[-1].is_vector and args[0] is args[-1].T:
        return args[-1], build.times(*args[1:-1]) if args[2:] else make("identity", args[-1].rows)
    return None


def written_out(expr: Expr) -> Expr:
    """With each density's formula for its name, and scalars taken out of inverses and determinants."""

    def tidied(part: Expr) -> Expr:
        if part.op == "det":
            return determinant(part.args[0])
        square = as_square(part) if part.op == "mul" else None
        return part if square is None else quadratic_form(*square)

    def formula(density: Expr) -> Expr:
        names = {
            part: build.symbol(f"kept {part.name}", *part.shape or ())
            for part in walk(density, enter=lambda p: p.op != "let")
            if part.op == "let"
        }
        plain = density_formula(replace(density, names))
        plain = transform(plain, tidied, tidy=True) if density.args[0].shape else plain
        return replace(plain, {symbol: name for name, symbol in names.items()})

    return replace(
        expr, {part: formula(part) for part in walk(expr, enter=lambda p: p.op != "let") if part.op == "density"}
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
    if expr.op == "add":
        for arg in args:
            yield from terms(arg, varies)
    elif expr.op == "neg":
        yield from (Term(-t.coefficient, t.core, t.plate) for t in terms(args[0], varies))
    elif expr.op == "div":
        yield from (Term(t.coefficient / args[1], t.core, t.plate) for t in terms(args[0], varies))
    elif expr.op == "mul" and not any(arg.shape for arg in args):
        k = max(range(len(args)), key=lambda k: (varies(args[k]), k))
        others = build.times(*args[:k], *args[k + 1 :])
        yield from (Term(others * t.coefficient, t.core, t.plate) for t in terms(args[k], varies))
    elif expr.op == "Sum" and varies(expr) and "Sum" not in replace(args[0], _hidden(args[0])).ops:
        yield from (Term(t.coefficient, t.core, (args[1], args[2], args[3])) for t in terms(args[0], varies))
    else:
        yield Term(ONE, expr)


def _hidden(expr: Expr) -> dict[Expr, Expr]:
    return {part: ONE for part in walk(expr, enter=lambda p: p.op != "let") if part.op == "let" and part.shape is None}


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
        product = Product.of(term.coefficient * term.core, distribute=False)
        varying, fixed = product.partition(lambda part: index.name in part.free)
        inner = varying.tree()
        parts.append(fixed.tree() * (last - first + 1 if inner is ONE else make("Sum", inner, *plate)))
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
        if expr.op == "neg" and is_plain:
            self.sign = -self.sign
            self._include(args[0], power, distribute)
        elif expr.op == "mul" and not any(arg.shape for arg in args) and (distribute or is_plain):
            for arg in args:
                self._include(arg, power, distribute)
        elif expr.op == "div" and (distribute or is_plain):
            self._include(args[0], power, distribute)
            self._include(args[1], -power, distribute)
        elif expr.op in ("pow", "sqrt") and distribute and (is_plain or not _is_even_power(expr)):
            exponent = args[1] if expr.op == "pow" else HALF
            self._include(args[0], exponent if power is ONE else power * exponent, distribute)
        elif expr.op == "exp":
            self.exponents.append(power * args[0])
        elif expr.op == "Product" and distribute:
            self._include_plate(expr, power)
        else:
            self.powers[expr] = self.powers[expr] + power if expr in self.powers else power

    def _include_plate(self, expr: Expr, power: Expr) -> None:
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
            self._include(make("Product", staying.tree(), *plate), power, False)

    def partition(self, chosen: Callable[[Expr], bool]) -> tuple[Product, Product]:
        """The factors that are chosen, and the others with the sign. A product over a plate is split inside."""
        parts = Product(), Product(sign=self.sign)
        for base, k in self.powers.items():
            if base.op == "Product" and chosen(base) and Product.of(base.args[0]).sign > 0:
                for part, inner in zip(parts, Product.of(base.args[0]).partition(chosen), strict=True):
                    if inner.powers:
                        part.powers[make("Product", inner.tree(), *base.args[1:])] = k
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
            is_below = k.op == "neg" and (bar or rational(k) == -1)
            if k is not ZERO:
                groups.setdefault(-k if is_below else k, ([], []))[is_below].append(base)
        lines: tuple[list[Expr], list[Expr]] = ([], [])
        for k, (above, below) in sorted(groups.items(), key=lambda group: group[0] is HALF):
            above, below = (
                sorted(bases, key=lambda base: {"number": 0, "pi": 1}.get(base.op, 2)) for bases in (above, below)
            )
            if k is ONE or any(base.op in ("Product", "gamma") for base in above + below):
                lines[0].extend(base**k for base in above)
                lines[1].extend(base**k for base in below)
            else:
                base = build.times(*above) / build.times(*below) if above else build.times(*below)
                lines[not above].append(build.sqrt(base) if k is HALF else base**k)
        products = [factor for factor in lines[0] if factor.op == "Product"]
        fraction = build.times(*(factor for factor in lines[0] if factor not in products)) / build.times(*lines[1])
        return self.sign * side_by_side(fraction, build.exp(build.plus(*self.exponents)), *products)


def numeral_last(expr: Expr) -> Expr:
    """a + n/2 - 1, rather than a - 1 + n/2."""
    return build.plus(*sorted(build.terms_of(expr), key=lambda term: rational(term) is not None))


def _is_even_power(expr: Expr) -> bool:
    """The root of s**2 is not s."""
    return expr.op == "pow" and (k := rational(expr.args[1])) is not None and k % 2 == 0


def side_by_side(*factors: Expr) -> Expr:
    """A product in which a fraction does not swallow what follows it."""
    flat = [
        part
        for factor in factors
        if factor is not ONE
        for part in ((factor,) if any(a.shape for a in factor.args) else build.factors_of(factor))
    ]
    return make("mul", *flat) if len(flat) > 1 else flat[0] if flat else ONE
