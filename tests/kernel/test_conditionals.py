"""The rules from a log joint density to a block's law, each with near misses that must not be proved."""

import pytest

import derivant as dv
from derivant.distributions.families import FAMILIES
from derivant.kernel.outcome import Unproved
from derivant.kernel.probability import bounds
from derivant.kernel.probability import logarithms as rules
from derivant.kernel.probability.conditionals import LogJoint
from derivant.kernel.rules.premises import Prover
from derivant.models.parsing import parse
from derivant.notation import ONE, ZERO, build, ops
from derivant.notation.draws import Draw, with_draw
from derivant.notation.reader import read
from derivant.search.certificates.proposer import SEARCH

RATES = "t ~ Exponential(rate=1)\nx[i] ~ Exponential(rate=t) for i in 1..n\ny[i] ~ Normal(x[i], var=1) for i in 1..n"


class Case:
    def __init__(self, text, unknown):
        network = parse(f"{text}\nobserve y").network
        self.joint, self.prover = LogJoint(network, ("y",)), Prover(SEARCH, network.context)
        lines = [rules.equal(line, line, self.prover) for line in self.joint.lines]
        kept = build.plus(*self.joint.lines)
        self.whole = self.joint.written_out(lines, kept, ZERO, [*map(self.read, unknown)], self.prover)
        self.lines = lines

    def read(self, text):
        return read(text, self.prover.context, FAMILIES)

    def terms(self, part, terms, rest, plates=()):
        return self.joint.terms_in(
            self.whole, [self.read(part)], plates, self.read(terms), self.read(rest), self.prover
        )

    def law(self, local, density, constant):
        start = self.joint.full_conditional(local)
        _, line, x = start.statement.args
        step = rules.up_to_constant(line, ops.Log(self.read(density)), self.read(constant), [x], self.prover)
        return self.joint.normalised(rules.joined(start, step))


@pytest.fixture(scope="module")
def rates():
    return Case(RATES, "tx")


NOISE = "Sum(log(Normal(y[i] | x[i], var=1)), (i, 1, n))"
IN_T = "n*log(t) - t*(1 + Sum(x[i], (i, 1, n)))"
GAMMA_CONSTANT = "loggamma(n + 1) - (n + 1)*log(1 + Sum(x[i], (i, 1, n)))"


def test_a_conditional(rates):
    local = rates.terms("t", IN_T, NOISE)
    theorem = rates.law(local, "Gamma(t | n + 1, rate=1 + Sum(x[i], (i, 1, n)))", GAMMA_CONSTANT)
    assert theorem.statement.left.text() == "p(t | x, y)"
    with pytest.raises(Unproved):
        rates.law(local, "Gamma(t | n, rate=1 + Sum(x[i], (i, 1, n)))", GAMMA_CONSTANT)
    with pytest.raises(Unproved, match="not free"):
        rates.law(local, "Gamma(t | n, rate=1 + Sum(x[i], (i, 1, n)))", f"{GAMMA_CONSTANT} + log(t)")


@pytest.mark.parametrize(("terms", "rest"), [(f"{IN_T} + t", f"{NOISE} - t"), (f"{IN_T} + t", NOISE)])
def test_no_term_may_be_left_out(rates, terms, rest):
    with pytest.raises(Unproved):
        rates.terms("t", terms, rest)


def test_an_entry_takes_only_its_own_terms(rates):
    plates, own = [(build.symbol("i"), ONE, build.symbol("n"))], "log(Normal(y[i] | x[i], var=1))"
    assert rates.terms("x[i]", f"{own} - t*x[i]", "n*log(t) - t", plates)
    with pytest.raises(Unproved, match="not just the terms"):  # the sums agree, but the entries' laws would not
        rates.terms("x[i]", f"{own} - t*Sum(x[j], (j, 1, n))/n", "n*log(t) - t", plates)


def test_the_supports_must_agree():
    case = Case("x ~ Exponential(rate=1)\ny ~ Normal(x, var=1)", "x")
    local = case.terms("x", "log(Normal(x | y - 1, var=1))", "1/2 - y")
    with pytest.raises(Unproved, match="confines x"):
        case.law(local, "Normal(x | y - 1, var=1)", "0")


def test_a_kernel_must_hold_all_over_the_support():
    case = Case("x ~ Laplace(0, scale=1)\ny ~ Normal(x, var=1)", "x")
    case.prover = case.prover.assuming(case.read("x > 0"))
    local = case.terms("x", "log(Normal(x | y - 1, var=1))", "1/2 - y - log(2)")
    with pytest.raises(Unproved, match="only where x > 0"):
        case.law(local, "Normal(x | y - 1, var=1)", "0")


def test_the_support_may_not_tie_the_entries():
    case = Case("positive vector a : K\nw ~ Dirichlet(a)\ny ~ Normal(0, var=1 + 0*w[1])", "w")
    rest = "loggamma(Sum(a[k], (k, 1, K))) - Sum(loggamma(a[k]), (k, 1, K)) + log(Normal(y | 0, var=1))"
    with pytest.raises(Unproved, match="tied together"):
        case.terms("w[j]", "(a[j] - 1)*log(w[j])", rest, [(build.symbol("j"), ONE, build.symbol("K"))])


def test_a_bound_states_its_factors_and_the_constant_in_a_prior():
    case = Case("prior x : 1000*exp(-x**2)\ny ~ Normal(x, var=1)", "x")
    draw = Draw(case.read("x"), case.read("Normal(0, var=1)"))
    lawless = case.prover.assuming(ops.IsRandom(draw.whole))
    terms = [ops.Expectation(line) for line in bounds.log_densities(case.joint, [draw])]
    values = [rules.equal(term, term, lawless) for term in terms]
    assumed = set(map(str, bounds.bound(case.joint, [draw], values).assumptions))
    assert assumed >= {"p(x) == 1000*exp(-x**2)", "x ~ Normal(0, var=1)"}
    with pytest.raises(Unproved, match="of its own"):  # its entropy would count twice
        bounds.bound(case.joint, [draw, draw], [*values, values[-1]])


def test_a_dropped_term_must_be_constant(rates):
    first, *others = rates.joint.lines
    with pytest.raises(Unproved, match="not free"):
        rates.joint.written_out(rates.lines, build.plus(*others), first, [rates.read("t")], rates.prover)


def test_a_factor_averages_over_just_the_other_latent_variables(rates):
    local = rates.terms("t", IN_T, NOISE)
    for random in ("", "xt", "xy"):
        with pytest.raises(Unproved):
            rates.joint.best_factor(local, [ops.IsRandom(rates.read(name)) for name in random], "q")


@pytest.mark.parametrize(("factor", "holds"), [("Gamma(2, rate=3)", True), ("Normal(1, var=1)", False)])
def test_a_factor_must_lie_in_the_support(factor, holds):
    case = Case("x ~ Exponential(rate=1)\ny ~ Normal(x, var=1)", "x")
    draw = Draw(case.read("x"), case.read(factor))
    prover = Prover(SEARCH, with_draw(case.joint.network.declared, "x", draw.law))
    written = ["-x", "-log(2*pi)/2 - (y - x)**2/2"]
    own = bounds.log_density_of(draw)
    lines = [
        rules.equal(line, case.read(text), case.prover) for line, text in zip(case.joint.lines, written, strict=True)
    ]
    values = [rules.in_expectation(line, ops.Expectation(line.statement.right), prover) for line in lines]
    values.append(rules.equal(ops.Expectation(own), ops.Expectation(own), prover))
    if holds:
        assert isinstance(bounds.bound(case.joint, [draw], values).statement, ops.AtLeast)
    else:
        with pytest.raises(Unproved, match="support"):
            bounds.bound(case.joint, [draw], values)


@pytest.mark.parametrize(
    ("claim", "assume", "holds"),
    [
        ("trace(A*B) > 0", ["spd A, B : d"], True),
        ("trace(A*B) >= 0", ["spd A : d", "symmetric B : d"], False),
        ("trace(A*B*C) >= 0", ["spd A, B, C : d"], False),
        ("z[1]**2 == z[1]", ["z[i] in 0..1 for i in 1..n"], True),
        ("z[1]**2 == z[1]", ["z[i] in 0..2 for i in 1..n"], False),
    ],
)
def test_what_the_factors_need_of_signs_and_switches(claim, assume, holds):
    assert (dv.prove(claim, assume=assume).status == "proved") is holds
