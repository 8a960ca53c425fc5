"""The functions that the catalogue is written in, on problems that are not in it."""

import pytest
from scipy import stats

import derivant as dv
from derivant import forms, work


def test_a_posterior_by_its_kernel():
    d = dv.Derivation(assume=["0 < q < 1"]).say("Let `k | q ~ Binomial(5, q)`.")
    d.start("Beta(q | 2, 3)*Binomial(4 | 5, q)", label="p(q | k)", varying=["q"])
    work.recognise(work.keep_kernel(d, "q"), "q").record("posterior").conclude()
    assert d.evaluator()(q=0.3) == pytest.approx(stats.beta.pdf(0.3, 6, 4))
    assert "`" not in str(d)


def test_two_normals_combine_only_into_the_right_one():
    d, product = dv.Derivation(), "Normal(x | 1, var=2)*Normal(x | 4, var=1)"
    law = forms.normal_of_kernel(d, product, "x")
    assert str(law) == "Normal(3, var=2/3)"
    height = work.combine_normals(d.start(product), product, forms.density(d, "x", law))
    assert dv.evaluator(height)() == pytest.approx(stats.norm.pdf(1, 4, 3**0.5))
    with pytest.raises(dv.NotDerivedError, match="refuted"):
        work.combine_normals(d.start(product), product, "Normal(x | 2, var=2/3)")


def test_an_optimum_gives_its_values_in_the_order_asked():
    d = dv.Derivation()
    values = work.optimum(d, "minimum", "(a + b - 3)**2 + (b - 1)**2", ["a", "b"])
    assert [dv.evaluator(value)() for value in values] == [2, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: d.start("x", label="p(x"), "a label is written"),
        (work.take_logs, "must be a logarithm"),
        (lambda d: work.complete_square(d, "x + 1"), "must be a symbol"),
        (lambda d: forms.law(d, "x"), "neither a distribution"),
        (lambda d: forms.coefficients(d, "exp(x)", "x"), "not a polynomial"),
        (lambda d: forms.normal_of_kernel(d, "exp(-x**4)", "x"), "not a Gaussian kernel"),
        (lambda d: forms.normal_of_map(d, "x", {"x": "Poisson(1)"}), "not a normal law"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(dv.DerivantError, match=message):
        call(dv.Derivation("x**2"))
