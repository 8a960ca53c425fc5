"""The rules for the law of a function refuse each wrong certificate."""

import pytest

import derivant as dv
from derivant.derivation.inputs import understand
from derivant.kernel.outcome import Unproved
from derivant.kernel.probability.parts import Part, unnamed_law
from derivant.kernel.probability.transformations import Branch, Laws
from derivant.kernel.rules.premises import Prover
from derivant.notation import ops
from derivant.search.certificates.proposer import SEARCH

EXPONENTIALS = ["X ~ Exponential(rate=1)", "Y ~ Exponential(rate=1)"]


def rules(subject, assume):
    (subject, u), context, _ = understand([subject, "u"], assume)
    return Laws(subject, u, Prover(SEARCH, context)), lambda text: understand([text], context).exprs[0]


def convolved(inverse="u - Y", lower="0", upper="u", jacobian="1", assume=EXPONENTIALS):
    laws, read = rules("X + Y", [*assume, "u > 0"])
    x = next(draw for draw in laws.draws if draw.name == "X")
    branch = Branch(read(inverse), ops.Interval(read(lower), read(upper)), read(jacobian))
    return laws.by_change_of_variables(x, [branch])


def test_a_convolution():
    assert (
        str(convolved().statement.right) == "Integral(Exponential(u - y | rate=1)*Exponential(y | rate=1), (y, 0, u))"
    )


@pytest.mark.parametrize(
    "fault",
    [
        {"inverse": "u + Y"},
        {"upper": "u/2"},
        {"upper": "oo"},
        {"lower": "-1"},
        {"jacobian": "2"},
        {"assume": [EXPONENTIALS[0], "Y ~ Exponential(rate=X)"]},
        {"assume": [*EXPONENTIALS, "X > 1"]},
    ],
    ids=str,
)
def test_a_wrong_convolution(fault):
    with pytest.raises(Unproved):
        convolved(**fault)


def test_no_branch_may_be_left_out():
    laws, read = rules("X**2", ["X ~ Normal(0, var=1)", "u > 0"])
    root = Branch(read("sqrt(u)"), None, read("1/(2*sqrt(u))"))
    for branches, fold in (([root], None), ([root, Branch(None)], read("X")), ([root, root], read("X"))):
        with pytest.raises(Unproved):
            laws.by_change_of_variables(laws.draws[0], branches, fold)


@pytest.mark.parametrize(
    ("subject", "assume"),
    [
        ("Max(X, X)", EXPONENTIALS),
        ("Max(X, Y)", [EXPONENTIALS[0], "Y ~ Exponential(rate=X)"]),
        ("Max(X, Y)", [EXPONENTIALS[0], "Y ~ Uniform(0, 1)"]),
        ("Max(x)", ["positive vector r : n", "x[i] ~ Exponential(rate=r[i]) for i in 1..n"]),
        ("Max(x)", ["x[i] ~ Poisson(1) for i in 1..n"]),
        ("Max(x)", ["x[i] ~ Binomial(3, 1/2) for i in 1..n", "integer u", "u <= 3"]),
        ("Max(X, K)", [EXPONENTIALS[0], "K ~ Poisson(1)", "integer u"]),
    ],
)
def test_an_extreme_needs_independent_continuous_variables(subject, assume):
    with pytest.raises(Unproved):
        rules(subject, [*assume, "u > 0"])[0].of_extreme()


def test_a_generating_function_fixes_only_its_own_law():
    laws, read = rules("X + Y", [*EXPONENTIALS, "u < 0"])
    value = laws.prover(read("E[exp(u*(X + Y))] == 1/(1 - u)**2"))
    assert str(laws.by_generating_function(read("Gamma(2, rate=1)"), value).statement) == "X + Y ~ Gamma(2, rate=1)"
    with pytest.raises(Unproved):
        laws.by_generating_function(read("Exponential(rate=1/2)"), value)
    laws, read = rules("X + Y", [*EXPONENTIALS, "u == 0"])
    with pytest.raises(Unproved):
        laws.by_generating_function(read("Gamma(5, rate=1)"), laws.prover(read("E[exp(u*(X + Y))] == 1")))


def test_a_law_is_named_only_from_its_whole_support():
    laws, read = rules("X", ["X ~ Exponential(rate=1)", "u > 1"])
    theorem = laws.by_change_of_variables(laws.draws[0], [Branch(read("u"))])
    with pytest.raises(Unproved):
        laws.named(theorem, read("Exponential(rate=1)"))


def test_a_function_that_turns_has_more_than_one_solution():
    laws, read = rules("sin(X)", ["X ~ Uniform(-pi/2, pi)", "0 < u < 1"])
    with pytest.raises(Unproved):
        laws.by_change_of_variables(laws.draws[0], [Branch(read("asin(u)"), None, read("1/sqrt(1 - u**2)"))])


def test_a_part_stands_alone_only_if_it_shares_no_variable():
    assume = [*EXPONENTIALS, "Z ~ Exponential(rate=1)", "W ~ Exponential(rate=1/X)"]
    (name, *claims), context, _ = understand(["T", *(f"E[T*{x}] == 2" for x in "ZXW"), "T > 0"], assume)
    part = Part(dv.law_of("X + Y", "u", assume).page.blocks[-1].theorems[0], name)
    free, *others = map(Prover(SEARCH, context.assuming(*part.facts)), claims)
    assert str(part.restored(free).statement) == "E[(X + Y)*Z] == 2"
    for theorem in others:
        with pytest.raises(Unproved):
            part.restored(theorem)
    with pytest.raises(Unproved, match="for a constant"):
        part.restored(Prover(SEARCH, context)(ops.Equal(ops.Variance(name), 0)))


def test_a_density_gives_a_law_only_with_all_its_mass():
    laws, read = rules("Max(X, Y)", [*EXPONENTIALS, "u > 0"])
    assert isinstance(
        unnamed_law(laws.of_extreme(), ops.Interval(read("0"), read("oo")), laws.prover).statement, ops.Follows
    )
    for ends in (("0", "1"), ("-1", "oo")):
        with pytest.raises(Unproved):
            unnamed_law(laws.of_extreme(), ops.Interval(*map(read, ends)), laws.prover)
