"""The algebra of normal densities in one variable."""

from __future__ import annotations

from functools import cache

from derivant.derivation import applying
from derivant.derivation.derivation import Derivation
from derivant.notation import Expr, abbreviations, ops
from derivant.notation.build import exp, plus, side_by_side, sqrt
from derivant.notation.rewrite import substitute, unfold
from derivant.tactics.factoring import Product, written_out
from derivant.tactics.normal_laws import law_of_kernel, normal
from derivant.tactics.presenting import simplify


def complete_square() -> Derivation:
    d = Derivation("a*x**2 + b*x + c", ["a != 0"], title="Completing the square")
    return applying.complete_square(d, d.formula("x")).conclude().record("value")


@cache
def gaussian_product() -> Derivation:
    d = Derivation(assume=["s1 != 0", "s2 != 0"], title="The product of two Gaussians")
    d.say("Each density depends on its standard deviation only through the square, so either may be negative.")
    x, m1, product = map(d.formula, ("x", "m1", "Normal(x | m1, sd=s1)*Normal(x | m2, sd=s2)"))
    mean, variance = law_of_kernel(product, x, d.context).args
    d.say("Define")
    mu, sigma = d.let("mu", mean), d.let("sigma", simplify(sqrt(variance), d.context))
    d.display(mu, sigma)
    combined = ops.Density(x, normal(mu, sigma**2))
    height = applying.density_in(simplify(product / ops.Density(x, normal(mean, variance)), d.context), [m1], d.context)
    assert height is not None
    before, after = (Product.of(written_out(line)) for line in (product, height * combined))
    front = simplify(Product(before.powers).tree(), d.context)

    applying.write_out(d.start(product))
    d.step(side_by_side(front, exp(plus(*before.exponents))), "collect the exponents")
    d.step(side_by_side(front, exp(plus(*after.exponents))), "complete the square in `x`")
    d.step(written_out(height * combined), "share out the constant, using the definition of `sigma`")
    d.step(height * combined, "these are two normal densities, and the first is free of `x`").conclude()

    constant = d.let("K", height)
    d.say("So the product is a normal density in `x`, times a constant.").display(constant)
    d.claim("sigma > 0", "since neither `s1` nor `s2` is zero, the new density is a proper one")
    d.claim("K > 0", "and a normal density is positive everywhere")
    with d.supposing("s1 > 0", "s2 < 0"):
        signed = simplify(sigma.args[0], Derivation(assume=["positive s1, s2"]).context)
        d.claim(ops.Less(signed, 0), "the absolute values matter: without them we would have")
    return d.keep("mu", mu).keep("sigma", sigma).keep("K", constant).keep("product", constant * combined)


def combine(first: Expr, second: Expr) -> tuple[Expr, Expr, Expr]:
    """The constant, mean and variance that `gaussian_product` derives, at these two normal laws."""
    derived = gaussian_product()
    values = {"m1": first.args[0], "m2": second.args[0], "s1": sqrt(first.args[1]), "s2": sqrt(second.args[1])}
    x, height = derived.quantity("K").args[0].args
    constant = ops.Density(substitute(x, values), substitute(height, values))
    return (
        constant,
        substitute(unfold(derived.quantity("mu")), values),
        substitute(unfold(derived.quantity("sigma")) ** 2, values),
    )


def gaussian_chain() -> Derivation:
    d = Derivation(assume=["positive V, V0", "s != 0", "nonnegative integer n"], title="A chain of Gaussians")
    x, product = d.formula("x"), d.formula("C*Normal(x | m, var=V)*Normal(x | y, sd=s)")
    height, mean, variance = (
        simplify_parameters(part, d) for part in combine(*(factor.args[1] for factor in product.args[1:]))
    )
    mean, variance = d.let("m_new", mean), d.let("V_new", variance)
    d.start(product).step(
        d.formula("C") * height * ops.Density(x, normal(mean, variance)),
        "a constant in front carries through the product of two Gaussians",
    )
    d.say("The right side has the form of the left, so a product of any length is combined one factor at a time.")
    d.start(1 / variance).step(1 / variance.args[0], "the precisions add")
    gain = simplify(d.line - d.formula("1/V"), d.context)
    d.step(d.formula("1/V") + gain, "split the fraction")

    d.say("Start from variance `V0`, and let each of `n` factors have variance `s**2`.")
    applying.integrate(d.start(d.formula("1/V0") + ops.Sum(gain, d.formula("k"), 1, d.formula("n"))))
    after = d.let("V_n", 1 / d.line)
    following = substitute(1 / variance.args[0], {"V": after})
    d.start(following).step(
        substitute(1 / after.args[0], {"n": d.formula("n + 1")}),
        "one more factor raises `n` by one, as induction requires",
    )
    return d.conclude(ops.Equal(1 / after, 1 / after.args[0])).keep("variance", after)


def simplify_parameters(expr: Expr, d: Derivation) -> Expr:
    """A formula simplified, or a density with its variable and its parameters simplified."""
    folded = frozenset(abbreviations(expr))
    if not isinstance(expr, ops.Density):
        return simplify(expr, d.context.about(expr), folded)
    x, law = expr.args
    return ops.Density(simplify_parameters(x, d), law.data.of(*(simplify_parameters(value, d) for value in law.args)))
