"""A result prints as the page does, and is still SymPy's own value."""

import pickle

import pytest
import sympy

import derivant as dv


@pytest.mark.parametrize(
    ("formula", "assume", "text"),
    [
        ("Integral(x*exp(-x**2/2)/sqrt(2*pi), (x, 0, oo))", [], "1/sqrt(2*pi)"),
        ("E[X]", ["r > 0", "0 < q < 1", "X ~ NegativeBinomial(r, q)"], "r*(1 - q)/q"),
        ("Var[X]", ["a < b", "X ~ Uniform(a, b)"], "(b - a)**2/12"),
        ("Integral(x**(a - 1)*exp(-x - y**2/2), (x, 0, oo))/sqrt(2*pi)", ["a > 0"], "exp(-y**2/2)*gamma(a)/sqrt(2*pi)"),
    ],
)
def test_the_expected_form_is_printed_and_means_the_same(formula, assume, text):
    result = dv.work_out(formula, assume).result
    assert str(result) == text
    assert sympy.simplify(sympy.sympify(text) - result) == 0


def test_it_compares_and_computes_as_what_a_user_types():
    result = dv.work_out("E[abs(X)]", ["s > 0", "X ~ Normal(0, var=s)"]).result
    s = sympy.Symbol("s")
    typed = sympy.sqrt(2 / sympy.pi) * sympy.sqrt(s)
    assert (result == typed, typed == result, result != typed, typed in {result}) == (True, True, False, True)
    assert (result - typed, result.diff(s), pickle.loads(pickle.dumps(result))) == (0, typed.diff(s), typed)
    assert (str(result**s), sympy.latex(result)) == (str(typed**s), r"\sqrt{\frac{2s}{\pi}}")


def test_a_density_keeps_its_constant_under_one_root():
    result = dv.law_of("X**2", "u", assume=["X ~ Normal(0, sd=1)"]).result
    assert str(result) == "exp(-u/2)/sqrt(2*pi*u)"
    assert r"\sqrt{2 \pi u}" in sympy.latex(result)
    assert sympy.sympify(str(result)) == result


def test_a_result_has_no_inverse_of_an_identity_or_of_an_inverse():
    for law in ("cov=s*I", "cov=inv(L)"):
        result = dv.Derivation(f"Normal(x | 0, {law})", ["s > 0", "spd L : n", "vector x : n"]).result
        assert "I**(-1)" not in str(result) and "**(-1))**(-1)" not in str(result)
