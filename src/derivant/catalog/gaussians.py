"""The algebra of normal densities in one variable."""

from __future__ import annotations

from functools import cache

from derivant import forms, work
from derivant.derivation.derivation import Derivation
from derivant.forms import Formula


def complete_square() -> Derivation:
    d = Derivation("a*x**2 + b*x + c", ["a != 0"], title="Completing the square")
    return work.complete_square(d, "x").conclude().record("value")


@cache
def gaussian_product() -> Derivation:
    d = Derivation(assume=["s1 != 0", "s2 != 0"], title="The product of two Gaussians")
    d.say("Each density depends on its standard deviation only through the square, so either may be negative.")
    product = "Normal(x | m1, sd=s1)*Normal(x | m2, sd=s2)"
    mean, variance = forms.normal_of_kernel(d, product, "x").parameters
    mu, sigma = d.let("mu", mean), d.let("sigma", forms.simplified(d, f"sqrt({variance})"))
    combined = d.formula("Normal(x | mu, sd=sigma)")
    work.write_out(d.start(product))
    height = work.combine_normals(d, product, combined)
    theorem, constant = d.conclude().theorem, d.let("K", height)

    d.say("So the product is a normal density in `x`, times the constant").display(constant)
    d.claim("sigma > 0", "since neither `s1` nor `s2` is zero, the new density is a proper one")
    d.claim("K > 0", "and a normal density is positive everywhere")
    with d.supposing("s1 > 0", "s2 < 0"):
        signed = forms.simplified(Derivation(assume=["positive s1, s2"]), forms.definition(d, sigma))
        d.claim(f"{signed} < 0", "the absolute values matter: without them we would have")
    for name, quantity in {"mu": mu, "sigma": sigma, "K": height, "product": height * combined}.items():
        d.keep(name, quantity, theorem)
    return d


def combine(d: Derivation, first: object, second: object) -> tuple[Formula, Formula, Formula]:
    """The constant, mean and variance that `gaussian_product` derives, at these two normal laws."""
    derived, ((m1, v1), (m2, v2)) = gaussian_product(), (forms.law(d, law).parameters for law in (first, second))
    values = {"m1": m1, "m2": m2, "s1": d.formula(f"sqrt({v1})"), "s2": d.formula(f"sqrt({v2})")}
    height, mean, sd = (forms.substituted(derived, derived.quantity(name), values) for name in ("K", "mu", "sigma"))
    return height, mean, sd**2


def gaussian_chain() -> Derivation:
    d = Derivation(assume=["positive V, V0", "s != 0", "nonnegative integer n"], title="A chain of Gaussians")
    so_far, factor = "Normal(x | m, var=V)", "Normal(x | y, sd=s)"
    height, mean, variance = (forms.simplified(d, part) for part in combine(d, so_far, factor))
    d.let("m_new", mean)
    d.let("V_new", variance)
    d.start(f"C*{so_far}*{factor}").step(
        f"C*{height}*Normal(x | m_new, var=V_new)", "a constant in front carries through the product of two Gaussians"
    )
    d.say("The right side has the form of the left, so a product of any length is combined one factor at a time.")
    d.start("1/V_new").step(1 / variance, "the precisions add")
    gain = forms.simplified(d, f"{d.line} - 1/V")
    d.step(f"1/V + {gain}", "split the fraction")

    d.say("Start from variance `V0`, and let each of `n` factors have variance `s**2`.")
    precision = work.integrate(d.start(f"1/V0 + Sum({gain}, (k, 1, n))")).line
    after = d.let("V_n", 1 / precision)
    d.start(forms.substituted(d, 1 / variance, {"V": after})).step(
        forms.substituted(d, precision, {"n": "n + 1"}), "one more factor raises `n` by one, as induction requires"
    )
    return d.conclude(f"1/V_n == {precision}").keep("variance", after)
