"""The search is not trusted: whatever it answers, the kernel proves nothing false."""

from dataclasses import fields, is_dataclass
from types import SimpleNamespace

import pytest

from derivant.derivation.inputs import understand
from derivant.kernel.certificates import (
    Answer,
    ByParts,
    Cut,
    Even,
    Exchange,
    FindOverlaps,
    Instance,
    Known,
    Parts,
    Range,
    Substitution,
)
from derivant.kernel.outcome import Unproved
from derivant.kernel.proof import prove
from derivant.notation import INFINITY, ONE, ZERO, Expr, ops
from derivant.notation.build import exp, symbol
from derivant.notation.context import Context
from derivant.notation.reader import read
from derivant.notation.rewrite import substitute
from derivant.search.certificates.proposer import SEARCH


class Scripted:
    """A search that gives the answers it was made with, and otherwise none."""

    def __init__(self, **answers):
        self.answers = answers

    def answer(self, question):
        if script := self.answers.get(type(question).__name__):
            return script(question)
        return SEARCH.answer(question) if isinstance(question, FindOverlaps) else None


def proves(claim, assume="", **answers):
    (relation,), context, _ = understand([claim], assume.split("; ") if assume else [])
    try:
        prove(relation, context, Scripted(**answers))
    except Unproved:
        return False
    return True


def certificate(*scripts):
    """The scripts answer in turn, with t for the variable. After them, each answer is that the body is 1."""
    remaining = iter(scripts)

    def evaluate(question):
        over = question.over

        def formula(text, **values):
            return substitute(read(text, Context()), {"t": over.variable, **values})

        def change(value, lower, upper, then, discrete=over.discrete, name="u"):
            new = Range(symbol(name), formula(lower), formula(upper), discrete)
            return Substitution(formula(value, u=new.variable), new, Known(primitive=formula(then, u=new.variable)))

        def instance(coefficient, axiom, *parameters, derivatives=()):
            return Known((Instance(formula(coefficient), axiom, tuple(map(formula, parameters)), derivatives),))

        found = next(remaining, lambda c: c.primitive("t"))(
            SimpleNamespace(
                primitive=lambda text: Known(primitive=formula(text)),
                cut=lambda text: Cut(formula(text)),
                parts=lambda *pairs: Parts(tuple((formula(a), Known(primitive=formula(b))) for a, b in pairs)),
                change=change,
                instance=instance,
            )
        )
        return Answer(found)

    return evaluate


RIGHT = {
    "Integral(2*x, (x, 0, 1)) == 1": lambda c: c.primitive("t**2"),
    "Integral(2*x + 1, (x, 0, 1)) == 2": lambda c: c.parts(("2*t", "t**2"), ("1", "t")),
    "Integral(1, (x, 0, 2)) == 2": lambda c: c.cut("1"),
    "Integral(1, (x, 0, 4)) == 4": lambda c: c.change("u**2", "0", "2", "u**2"),
    "Integral(1/x**2, (x, 1, oo)) == 1": lambda c: c.change("1/u", "0", "1", "u"),
    "Integral(exp(-x), (x, 0, oo)) == 1": lambda c: c.instance("1", "Gamma", "1", "1"),
    "Integral(x*exp(-x), (x, 0, oo)) == 1": lambda c: c.instance("-1", "Gamma", "1", "1", derivatives=("b",)),
    "Sum(1/2**k, (k, 0, oo)) == 2": lambda c: c.primitive("-2/2**t"),
    "Sum(1/2**k, (k, 1, oo)) == 1": lambda c: c.change("u + 1", "0", "oo", "-1/2**u"),
}

# Each claim is what the kernel would conclude if it believed the certificate.
WRONG = {
    "not a primitive": ("Integral(x, (x, 0, 1)) == 1", lambda c: c.primitive("t**2")),
    "a pole inside": ("Integral(1/x**2, (x, -1, 1)) == -2", lambda c: c.primitive("-1/t")),
    "a jump inside": ("Integral(0, (x, -1, 1)) == 2", lambda c: c.primitive("t/Abs(t)")),
    "a step function": ("Integral(0, (x, -1, 1)) == 2", lambda c: c.primitive("sign(t)")),
    "an unbounded primitive": ("Integral(1/x, (x, 0, 1)) == 1", lambda c: c.primitive("log(t)")),
    "a primitive unbounded at both ends": ("Integral(2*x, (x, -oo, oo)) == 0", lambda c: c.primitive("t**2")),
    "a primitive that oscillates": ("Integral(cos(x), (x, 0, oo)) == 0", lambda c: c.primitive("sin(t)")),
    "a rate of either sign": ("Integral(a*exp(a*x), (x, 0, oo)) == -1", lambda c: c.primitive("exp(a*t)")),
    "a decay slower than any power": (
        "Integral(diff(x*exp(-sqrt(log(x))), x), (x, 2, oo)) == -2*exp(-sqrt(log(2)))",
        lambda c: c.primitive("t*exp(-sqrt(log(t)))"),
    ),
    "a leading coefficient that can vanish": (
        "a**2*Integral(1/(a**2*x + 1)**2, (x, 0, oo)) == 1",
        lambda c: c.primitive("t/(a**2*t + 1)"),
    ),
    "the same inside a logarithm": (
        "Integral(diff(log(a**2*x + 1)/log(x), x), (x, 2, oo)) == 1 - log(2*a**2 + 1)/log(2)",
        lambda c: c.primitive("log(a**2*t + 1)/log(t)"),
    ),
    "a sign that never settles": ("Sum((-1)**k, (k, 0, oo)) == 0", lambda c: c.primitive("-(-1)**t/2")),
    "a series that starts later": (
        "Sum(1/2**k, (k, 0, oo)) == 1/2",
        lambda c: c.cut("2"),
        lambda c: c.primitive("-2/2**t"),
    ),
    "the outer variable captured": (
        "Integral(y*Integral(y, (x, 0, 1)), (y, 0, 1)) == 1/4",
        lambda c: c.primitive("t**2/4"),
        lambda c: c.change("u", "0", "1", "u**2/2", name="y#0"),
    ),
    "a start between the integers": ("Sum(1/2**k, (k, a, oo)) == 2/2**a", lambda c: c.primitive("-2/2**t")),
    "a missing part": ("Integral(2*x + 1, (x, 0, 1)) == 1", lambda c: c.parts(("2*t", "t**2"))),
    "a cut that varies": ("Integral(1, (x, 0, 2)) == 2", lambda c: c.cut("t")),
    "a cut outside": ("Integral(1, (x, 0, 2)) == 2", lambda c: c.cut("3")),
    "a cut in a series": ("Sum(1, (k, 0, oo)) == 2", lambda c: c.cut("2")),
    "other ends": ("Integral(1, (x, 0, 4)) == 1", lambda c: c.change("u**2", "0", "1", "u**2")),
    "a finite end for oo": (
        "Integral(exp(-x), (x, 0, oo)) == 1 - exp(-1)",
        lambda c: c.change("u", "0", "1", "-exp(-u)"),
    ),
    "oo for a finite end": ("Integral(exp(-x), (x, 0, 1)) == 1", lambda c: c.change("u", "0", "oo", "-exp(-u)")),
    "no Jacobian": ("Integral(1, (x, 0, 4)) == 2", lambda c: c.change("u**2", "0", "2", "u")),
    "not monotone": ("Integral(1, (x, 1, 4)) == 3", lambda c: c.change("u**2", "-2", "1", "-u**2")),
    "a forged range": ("Integral(u, (x, 0, 1)) == 1/2", lambda c: c.change("u", "0", "1", "u**2/2")),
    "the old variable kept": ("Integral(2*x, (x, 1, 2)) == 3", lambda c: c.change("u + t - t", "1", "2", "u**2")),
    "a sum for an integral": ("Integral(1/2**x, (x, 0, oo)) == 2", lambda c: c.change("u", "0", "oo", "-2/2**u", True)),
    "an integral for a sum": ("Sum(exp(-k), (k, 0, oo)) == 1", lambda c: c.change("u", "0", "oo", "-exp(-u)", False)),
    "every other term": ("Sum(1/2**k, (k, 0, oo)) == 4/3", lambda c: c.change("2*u", "0", "oo", "-4/3/4**u")),
    "a shift with the old ends": ("Sum(1/2**k, (k, 0, oo)) == 1", lambda c: c.change("u + 1", "0", "oo", "-1/2**u")),
    "a shift off the integers": (
        "Sum(1/2**k, (k, 0, oo)) == 2 + 1/2",
        lambda c: c.change("u - 1/2", "1/2", "oo", "-2*sqrt(2)/2**u + floor(u) - u"),
    ),
    "not a forward difference": ("Sum(1/2**k, (k, 0, oo)) == 1", lambda c: c.primitive("-1/2**t")),
    "a divergent series": ("Sum(2**k, (k, 0, oo)) == -1", lambda c: c.primitive("2**t")),
    "an alternating series": ("Sum((-1)**k, (k, 0, oo)) == 1/2", lambda c: c.primitive("-(-1)**t/2")),
    "another integrand": ("Integral(exp(-2*x), (x, 0, oo)) == 1", lambda c: c.instance("1", "Gamma", "1", "1")),
    "another range": ("Integral(exp(-x), (x, 1, oo)) == 1", lambda c: c.instance("1", "Gamma", "1", "1")),
    "outside the conditions": (
        "Integral(x**(-3/2)*exp(-x), (x, 0, oo)) == gamma(-1/2)",
        lambda c: c.instance("1", "Gamma", "-1/2", "1"),
    ),
    "a coefficient that varies": (
        "Integral(exp(-x)*x, (x, 0, oo)) < 1",
        lambda c: c.instance("t*exp(-t/2)", "Gamma", "1", "1/2"),
    ),
    "a coefficient whose sign is kept": (
        "Integral(exp(-x)*exp(-x), (x, 0, oo)) > 0",
        lambda c: c.instance("exp(-t)", "Gamma", "1", "1"),
    ),
    "a series for an integral": (
        "Integral(1/factorial(x), (x, 0, oo)) == exp(1)",
        lambda c: c.instance("1", "exponential", "1"),
    ),
}


@pytest.mark.parametrize("claim", RIGHT)
def test_a_right_certificate_is_accepted(claim):
    assert proves(claim, FindValue=certificate(RIGHT[claim]))


@pytest.mark.parametrize("fault", WRONG)
def test_a_wrong_certificate_is_rejected(fault):
    claim, *scripts = WRONG[fault]
    assert not proves(claim, FindValue=certificate(*scripts))


def test_a_new_variable_cannot_borrow_the_assumptions_on_a_free_one():
    forged = certificate(lambda c: c.change("u", "-1", "1", "u**2/2"))
    assert not proves("Integral(Abs(x), (x, -1, 1)) == 0", "u > 0", FindValue=forged)


@pytest.mark.parametrize(
    ("claim", "primitive", "accepted"),
    [
        ("Integral(2*x, (x, a, b)) == b**2 - a**2", "t**2", True),
        ("Integral(x, (x, a, b)) == b**2 - a**2", "t**2", False),
        ("Integral(1/x**2, (x, a, b)) == 1/a - 1/b", "-1/t", False),
    ],
)
def test_a_primitive_between_unordered_limits_is_checked(claim, primitive, accepted):
    def answer(question):
        return Answer(Known(primitive=substitute(read(primitive, Context()), {"t": question.over.variable})))

    assert proves(claim, FindPrimitive=answer) == accepted


def test_a_proposed_inverse_is_checked():
    assert not proves("inv(A + B) == I", "spd A, B : n", FindInverse=lambda _: ops.Identity(symbol("n")))


@pytest.mark.parametrize(("factor", "accepted"), [("x", True), ("2*x", False)])
def test_a_split_for_the_determinant_lemma_is_checked(factor, accepted):
    def split(question):
        context = understand(["x == y"], ["vector x, y : n"])[1]
        return tuple(read(text, context) for text in ("eye(n)", factor, "1", "y.T"))

    claim = f"det(I + x*y.T) == 1 + y.T*({factor})"
    assert proves(claim, "vector x, y : n", FindUpdate=split) == accepted


def test_a_primitive_is_evaluated_at_infinity_only_where_it_has_a_limit():
    x = symbol("x")
    prove(ops.Equal(ops.Between(exp(-x), x, 0, INFINITY), -1), Context(), Scripted())
    with pytest.raises(Unproved, match="unbounded"):
        prove(ops.Equal(ops.Between(exp(x), x, 0, INFINITY), 0), Context(), Scripted())


def test_a_scalar_cannot_stand_for_the_matrix_of_an_axiom():
    n = symbol("n")
    answer = Answer(Known((Instance(ONE, "Gauss in a vector", (symbol("a"), ops.Zero(n, ONE))),)))
    claim = "Integral(exp(-a*x.T*x/2), (x, -oo, oo)) == (2*pi)**(n/2)/sqrt(a)"
    assert not proves(claim, "vector x : n; a > 0", FindValue=lambda _: answer)


def test_a_certificate_cannot_leave_out_an_integer():
    primitive = certificate(lambda c: c.primitive("t*(k - 1)/(k - 1)"))
    assert not proves("Integral(1, (x, 0, 1)) + k == 1 + k", "integer k", FindValue=primitive)


MATRIX = symbol("M", symbol("m"), symbol("m"))
GARBAGE = [
    *(7, "text", [ONE], (), (ONE,) * 3, (MATRIX,) * 4, (ONE,) * 4, MATRIX, INFINITY, Known(), object(), ((0, 0),)),
    *(
        ((0, 99, 0),),
        ((0, 1, -1),),
        ((0, 1, 5),),
        Answer(7),
        Answer(Known([])),
        Answer(reason=1),
        Answer(unsettled=(1,)),
    ),
    *map(
        Answer,
        [
            *(Known(primitive=each) for each in (1, MATRIX, INFINITY, symbol("x#7"), ops.Greater(ONE, ZERO))),
            *(Known((Instance(ONE, *each),)) for each in (("none", ()), ("Gamma", ()), ("Gamma", (ONE, ONE), ("z",)))),
            *(
                Known((Instance(ONE, "Gamma", (ops.Ones(2), ONE)),)),
                Known((Instance(ops.Ones(2), "Beta", (ONE, ONE)),)),
            ),
            *(Cut(None), Cut(ops.Ones(2)), Cut(INFINITY), Parts(()), Parts(((ops.Ones(2), Known()),))),
            *(Substitution(ONE, Range(x, ZERO, ops.Ones(2), False), Known()) for x in (ONE, MATRIX, symbol("u"))),
        ],
    ),
]
QUESTIONS = {
    "FindValue": ("Integral(exp(-x), (x, 0, oo)) == 2", ""),
    "FindPrimitive": ("Integral(x, (x, a, b)) == 2", ""),
    "FindInverse": ("inv(A + B) == A", "spd A, B : n"),
    "FindUpdate": ("det(A + B) == 2", "spd A, B : n"),
    "FindOverlaps": ("inv(A + B) == A", "spd A, B : n"),
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_an_ill_formed_answer_proves_nothing_and_breaks_nothing(question):
    for garbage in GARBAGE:
        assert not proves(*QUESTIONS[question], **{question: lambda _, garbage=garbage: garbage})


def is_frozen(value):
    if is_dataclass(value):
        return value.__dataclass_params__.frozen and all(is_frozen(getattr(value, f.name)) for f in fields(value))
    return all(map(is_frozen, value)) if isinstance(value, tuple | frozenset) else isinstance(value, Expr | int | str)


@pytest.mark.parametrize("question", QUESTIONS)
def test_the_search_is_given_nothing_that_it_can_change(question):
    asked = []
    proves(*QUESTIONS[question], **{question: asked.append})
    assert asked and all(map(is_frozen, asked))


def test_an_assumption_may_hold_what_the_search_is_asked_about():
    (claim,), context, _ = understand(["a > 1"], ["Integral(exp(-x), (x, 0, oo)) < a", "Integral(x, (x, 0, 1)) < b"])
    assert prove(claim, context, SEARCH).statement is claim


def first_by(script):
    """The script's certificate for the first integral, with t for its variable, and the search's for the others."""
    asked = []

    def evaluate(question):
        asked.append(question)
        if len(asked) > 1:
            return SEARCH.answer(question)
        return Answer(script(lambda text: substitute(read(text, Context()), {"t": question.over.variable})))

    return {"FindValue": evaluate, "FindPrimitive": SEARCH.answer}


def exchange(function, lower, upper, factor, weight):
    def script(formula):
        limits = symbol("s"), formula(lower), formula(upper)
        slope = ops.Mul(formula(factor), formula(weight))
        return Exchange(ops.Between(formula(function), *limits), ops.Integral(slope, *limits))

    return script


FRULLANI = "Integral((exp(-x) - exp(-2*x))/x, (x, 0, oo))"


@pytest.mark.parametrize(
    ("claim", "script", "is_right"),
    [
        (f"{FRULLANI} == log(2)", exchange("-exp(-s*t)/t", "1", "2", "1", "exp(-s*t)"), True),
        (f"{FRULLANI} == log(3)", exchange("-exp(-s*t)/t", "1", "3", "1", "exp(-s*t)"), False),
        (f"{FRULLANI} == 2*log(2)", exchange("-exp(-s*t)/t", "1", "2", "2", "exp(-s*t)"), False),
        # True, but the factor is not bounded, so the weight does not show that the exchange is allowed.
        (f"{FRULLANI} == log(2)", exchange("-exp(-s*t)/t", "1", "2", "exp(s*t)", "exp(-2*s*t)"), False),
        # In the other order this gives 0 for every s but 0.
        (
            "Integral(exp(-x**2), (x, 0, oo)) == 0",
            exchange("s*exp(-s**2*t**2)", "0", "1", "1", "(1 - 2*s**2*t**2)*exp(-s**2*t**2)"),
            False,
        ),
        ("Integral(x**2, (x, 0, 1)) == 1/3", lambda _: Even(), True),
        ("Integral(x, (x, 0, 1)) == 0", lambda _: Even(), False),
        ("Integral(x**2, (x, 1, 2)) == 8/3", lambda _: Even(), False),
        ("Sum(1/2**(x**2), (x, 0, oo)) > 0", lambda _: Even(), False),
        ("Integral(log(x), (x, 0, 1)) == -1", lambda f: ByParts(f("t*log(t)"), Known(primitive=f("-t"))), True),
        ("Integral(log(x), (x, 0, 1)) == 0", lambda f: ByParts(f("t*log(t)"), Known()), False),
        ("Integral(0*x, (x, 0, 1)) == 0", lambda f: ByParts(f("1/t"), Known(primitive=f("-1/t"))), False),
    ],
)
def test_parts_symmetry_and_exchange_need_their_conditions(claim, script, is_right):
    assert proves(claim, **first_by(script)) == is_right
