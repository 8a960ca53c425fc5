"""The package's names, and the seal on theorems."""

import copy

import pytest

import derivant as dv
from derivant.distributions.families import FAMILIES
from derivant.kernel.outcome import Unproved
from derivant.kernel.rules.chains import chained
from derivant.render.page import Step


def test_every_public_name_exists_and_every_family_is_public():
    assert all(callable(getattr(dv, name)) for name in dv.__all__)
    assert set(FAMILIES) <= set(dv.__all__)


def test_a_theorem_carries_its_hypotheses_and_its_statement():
    theorem = dv.prove("sqrt(s**2)*t/t == s", assume=["s > 0", "u > 0"]).theorem
    assert str(theorem) == "s > 0; t != 0 ⊢ sqrt(s**2)*t/t == s"
    assert dv.prove("sqrt(s**2) == s").theorem is None


def test_only_the_kernel_makes_a_theorem():
    theorem = dv.prove("x + x == 2*x").theorem
    with pytest.raises(TypeError):
        dv.Theorem()
    with pytest.raises(TypeError):
        type("Forged", (dv.Theorem,), {})
    with pytest.raises(AttributeError):
        copy.copy(theorem).assumptions = ()
    with pytest.raises(TypeError):
        dv.Verdict("proved")


def test_a_step_cannot_borrow_the_proof_of_another():
    d = dv.Derivation("x + x").step("2*x")
    with pytest.raises(TypeError):
        Step(d.formula("x + x"), "==", d.formula("3*x"), (), d.last_step.verdict)
    with pytest.raises(dv.NotDerivedError):
        d.keep("value", d.formula("3*x"), d.theorem)


def test_a_result_is_read_off_the_theorem_of_its_chain():
    d = dv.Derivation("x**2 + 2*x + 2").step("(x + 1)**2 + 1").step("1", relation=">=").step("0", relation=">")
    assert str(d.theorem.statement) == "x**2 + 2*x + 2 > 0"
    assert dv.Derivation("gamma(1/3)*gamma(2/3)").step("2*pi/sqrt(3)").record("value").theorem is None
    assert str(dv.integrate("2*x", ("x", 0, "a")).theorem.statement) == "Integral(2*x, (x, 0, a)) == a**2"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("x + x == 2*x", []), ("3*x == x + 2*x", [])),
        (("x + 1 > x", []), ("x < x + 2", [])),
        (("E[X*Y] == X*E[Y]", ["random Y"]), ("X*E[Y] == E[Y]*X", ["random X, Y"])),
    ],
)
def test_steps_that_do_not_join_give_no_theorem(first, second):
    with pytest.raises(Unproved):
        chained([dv.prove(*first).theorem, dv.prove(*second).theorem])
