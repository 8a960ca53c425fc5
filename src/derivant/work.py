"""Tactics that carry on a derivation from its last line. Each line that they add is proved, or they raise."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from derivant import balls, forms
from derivant.derivation import applying
from derivant.derivation.derivation import Derivation
from derivant.derivation.extremum import optimise
from derivant.errors import NotationError
from derivant.kernel.outcome import Unproved
from derivant.notation import Expr, ops
from derivant.notation.rewrite import replace, unfold
from derivant.render.page import Curve, Figure
from derivant.tactics import gaussians, presenting
from derivant.tactics.factoring import Product, written_out
from derivant.tactics.moves import Move, prose
from derivant.tactics.stationary import presented

simplify, write_out = applying.simplified, applying.write_out


def _symbols(d: Derivation, names: object) -> list[Expr]:
    found = [d.formula(name) for name in (names if isinstance(names, list | tuple) else [names])]
    if wrong := [x for x in found if not isinstance(x, ops.Symbol)]:
        raise NotationError(f"a variable must be a symbol, and {wrong[0]} is not one")
    return found


def complete_square(d: Derivation, variable: object) -> Derivation:
    return applying.complete_square(d, _symbols(d, variable)[0])


def integrate(d: Derivation, density_in: object = None) -> Derivation:
    """Evaluate the integrals and sums. Name the law, if the value is a density in that variable."""
    return applying.integrate(d, None if density_in is None else _symbols(d, density_in)[0])


def take_logs(d: Derivation) -> Derivation:
    """The logarithm of a product of densities, as a sum."""
    if not isinstance(d.line, ops.Log):
        raise NotationError(f"the last line must be a logarithm, and {d.line} is not one")
    return applying.take_logs(d)


def keep_kernel(d: Derivation, varying: object) -> Derivation:
    """Drop the factors that are free of these variables."""
    return applying.keep_kernel(d, _symbols(d, varying))


def recognise(d: Derivation, variable: object) -> Derivation:
    """Go on to the named density that the line is proportional to."""
    try:
        applying.recognise_kernel(d, _symbols(d, variable)[0])
    except Unproved as failure:
        raise applying.explained(failure, d) from None
    return d


def optimum(d: Derivation, kind: str, objective: object, variables: object, *, suffix: str | None = None) -> list[Expr]:
    """Derive the "minimum" or the "maximum", and give the abbreviation for each variable's value.

    The results are as `minimize` names them. With a `suffix` they are only the variables' values, named as in s_ML.
    """
    if kind not in ("minimum", "maximum"):
        raise NotationError(f"an optimum is a 'minimum' or a 'maximum', not {kind!r}")
    chosen = _symbols(d, variables)
    try:
        found = optimise(d, d.formula(objective), chosen, kind, suffix or "hat")
    except Unproved as failure:
        raise applying.explained(failure, d) from None
    if suffix is None:
        found.keep(d, kind)
    else:
        for name, value in found.point.items():
            d.keep(f"{name}_{suffix}", value, found.theorem)
    return [found.point[x.name] for x in chosen]


def combine_normals(d: Derivation, product: object, combined: object, because: Sequence[str] = ("", "")) -> Expr:
    """From a product of two normal densities in one variable, to a constant times the `combined` density.

    `because` adds to the reasons for the square and for the constant. Gives the constant, itself a density.
    """
    factors, result = ops.factors_of(d.formula(product)), d.formula(combined)
    if len(factors) != 2 or not isinstance(result, ops.Density):
        raise NotationError(f"two normal densities combine into one, and {product} and {combined} are not such")
    (a, first), (b, second) = (forms.law(d, factor).parameters for factor in factors)
    x, height = result.at, ops.Density(a, gaussians.normal(b, first + second))

    def tidy(front: Product) -> Expr:
        if x.shape:
            return front.tree(lambda k: presented(k, d.context))
        return presenting.simplify(front.tree(), d.context)

    written, completed = gaussians.exchange(factors, (height, result), tidy)
    whole = Product.of(written, distribute=False)
    scale, squares = gaussians.squares_in(Product({}, whole.exponents), [x], d.context) or (None, [])
    if scale is None:
        raise NotationError(f"{product} is not a product of normal densities in {x}")
    powers = gaussians.by_powers(squares, x, gaussians.precision(squares, x), is_exact=True)
    d.follow(
        [
            Move(written, prose("write out the densities" if d.line.has(ops.Density) else "collect the exponents")),
            Move(
                replace(written, {ops.Exp(*whole.exponents): ops.Exp(-(scale * powers) / 2)}),
                prose("collect the powers of {}", x),
            ),
            Move(completed, prose("complete the square in {}{}", x, d.prose(because[0]))),
            Move(written_out(height * result), prose("share out the constant{}", d.prose(because[1]))),
            Move(height * result, prose("these are two normal densities, and the first is free of {}", x)),
        ]
    )
    return height


def plot_lines(
    d: Derivation,
    lines: Mapping[str, object],
    span: tuple[object, int, int],
    values: Mapping[Any, Any],
    *,
    mark: object,
    axes: tuple[str, str],
    caption: str,
) -> Derivation:
    """A figure of straight lines over (variable, from, to), at these values, with a point on each at `mark`."""
    variable, *ends = span

    def point(line: object, at: object) -> tuple[float, float]:
        x = forms.substituted(d, at, values)
        y = forms.substituted(d, forms.substituted(d, unfold(d.formula(line)), {variable: x}), values)
        return float(balls.refine(x, {})), float(balls.refine(y, {}))

    curves = [Curve(d.prose(label), tuple(point(line, end) for end in ends)) for label, line in lines.items()]
    curves += [Curve((), (point(line, mark),)) for line in lines.values()]
    return d.add(Figure(tuple(curves), d.prose(axes[0]), d.prose(axes[1]), d.prose(caption)))
