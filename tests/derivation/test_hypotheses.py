"""Nothing false is proved, and what a result rests on reaches its page and its evaluator."""

import pytest
import sympy

import derivant as dv
from derivant.errors import DerivantError, DomainError, NotationError, NotDerivedError, RefutedError


def test_the_page_states_a_later_assumption_before_it_is_used():
    page = dv.Derivation("sqrt(t**2)").assume("t < 0").step("-t").conclude().latex()
    assert page.index("Assume $t < 0$") < page.index(r"\begin{align}")


def test_the_page_states_what_a_sympy_symbol_assumes():
    t = sympy.Symbol("t", positive=True)
    assert "t > 0" in str(dv.Derivation("Abs(t)").step(t))


def test_a_supposition_stays_with_what_it_gave():
    d = dv.Derivation()
    with d.supposing("t < 0"):
        d.start("Abs(t)").step("-t")
    assert "Hence, if t < 0," in str(d.conclude())
    d.step("t - 2*t").record("size")
    assert "We no longer suppose that t < 0" in str(d)
    assert d.evaluator("size")(t=-3) == 3
    with pytest.raises(DomainError):
        d.evaluator("size")(t=3)
    assert d.start("t + t").step("2*t").record("double").evaluator()(t=3) == 6


@pytest.mark.parametrize("name", [None, "u"])
def test_a_bound_through_another_symbol_reaches_the_evaluator(name):
    d = dv.Derivation("Abs(t)", ["t > u", "u > w", "w >= 0"]).step("t")
    if name:
        d.let(name, "c**2")
    assert d.evaluator()(t=2) == 2
    with pytest.raises(DomainError):
        d.evaluator()(t=-2)


def test_a_sign_that_only_follows_reaches_the_evaluator():
    with pytest.raises(DomainError):
        dv.Derivation("Abs(t)", ["t*u < 0", "u > 0"]).step("-t").evaluator()(t=2)


def test_a_proviso_may_not_pin_what_varies():
    assert dv.Derivation("exp(k)", ["integer k", "0 <= k <= 1"]).proportional("k", "k").status == "undecided"


def test_a_recorded_formula_must_equal_the_last_line():
    d = dv.Derivation("t*t").step("t**2")
    with pytest.raises(RefutedError):
        d.record("value", "t**3")
    assert not d.results and d.record("value", "Abs(t)**2").evaluator()(t=-3) == 9


def test_a_refuted_claim_leaves_the_result_as_it_was():
    d = dv.Derivation("t + t").step("2*t")
    with pytest.raises(RefutedError):
        d.claim("3*t == t")
    assert str(d.result) == "2*t"


def test_a_box_lists_the_provisos_of_its_own_claims():
    d = dv.Derivation("t + t").step("2*t").conclude("c/c == 1")
    assert d.conditions == ("c != 0",) and r"c \ne 0" in d.latex()


def test_a_box_says_when_its_chain_is_not_proved():
    d = dv.Derivation("gamma(x)*gamma(1 - x)", ["0 < x < 1"]).step("pi/sin(pi*x)").conclude()
    assert "(tested, not proved)" in d.latex().split(r"\boxed")[1]


@pytest.mark.parametrize("declaration", ["random X", "X == 2*Y"])
def test_what_held_for_a_constant_is_not_carried_to_a_random_variable(declaration):
    d = dv.Derivation(assume=["random Y"]).claim("E[X*Y] == X*E[Y]")
    d.assume(declaration)
    with pytest.raises(DerivantError, match="declared anew"):
        d.conclude()
    assert d.start("E[X*Y]").rewrite("X*E[Y]", d.steps).status == "undecided"


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("Integral(exp(-t**2)*({}), (t, 0, oo))", "proved"),
        ("Integral(({})/t**2, (t, 0, 1))", "undecided"),
        ("Integral(({})*exp(t), (t, 0, oo))", "undecided"),
        ("log(-1 - t**2)*({})", "undecided"),
    ],
)
def test_rewriting_needs_a_value(line, status):
    d = dv.Derivation().claim("t + t + t == 3*t")
    assert d.start(line.format("t + t + t")).rewrite(line.format("3*t"), d.steps).status == status


def test_rewriting_lists_what_the_other_factors_need():
    d = dv.Derivation().claim("t + t == 2*t")
    assert d.start("(t + t)*(1/c)").rewrite("2*t*(1/c)", d.steps).conditions == ("c != 0",)


@pytest.mark.parametrize(
    "assume",
    [["u + v == 2"], ["v == u**2"], ["u + v == w"], ["u == 1"], ["v <= u", "u <= v"], ["integer u", "0 < u < 2"]],
)
def test_a_variable_that_is_tied_does_not_make_everything_proportional(assume):
    try:
        status = dv.Derivation("exp(u**2)", assume).proportional("1 + u**2", "u").status
    except RefutedError as error:
        status = error.verdict.status
    assert status in ("refuted", "undecided")


def test_a_true_proportion_in_tied_variables_is_proved():
    d = dv.Derivation("c*u*v", ["0 < u < 1", "u + v == 1"]).proportional("u*(1 - u)", "u")
    assert d.status == "proved" and "c != 0" in d.conditions and "As a function of u" in str(d)


def test_the_law_of_the_noise_is_on_the_page():
    d = dv.Derivation("2*e").distributed("Normal(0, var=4)", {"e": "Normal(0, var=1)"})
    assert r"e \sim \mathcal{N}(0, 1)" in d.latex() and len(d.conditions) == 1


def test_the_mean_of_the_noise_is_not_the_noise():
    with pytest.raises(NotDerivedError):
        dv.Derivation("E[e]", ["random Z"]).distributed("Normal(0, var=1)", {"e": "Normal(0, var=1)"})


def test_a_symbol_tied_to_a_random_one_is_no_parameter_of_a_law():
    with pytest.raises(NotDerivedError, match="random too"):
        dv.Derivation("e + W", ["random Z", "W == 2*Z"]).distributed("Normal(W, var=1)", {"e": "Normal(0, var=1)"})


def test_only_an_unknown_function_can_be_a_label():
    d = dv.Derivation()
    with pytest.raises(NotationError):
        d.start("1", label=d.formula("2"))
