"""The kernel's rules of elimination, given wrong proposals. Each must refuse."""

import pytest
from scipy import stats

import derivant as dv
from derivant.errors import NotDerivedError
from derivant.kernel.probability.bayes import Answer, Factorisation
from derivant.kernel.probability.network import Variable
from derivant.models.parsing import parse
from derivant.notation import ops
from derivant.search.certificates.proposer import SEARCH

COIN = "q ~ Beta(2, 1); k ~ Bernoulli(q)"


class Question:
    def __init__(self, text, *known):
        self.network = parse(text.replace("; ", "\n")).network
        self.start = Factorisation(self.network, known, (), SEARCH)
        self.formula = dv.Derivation(assume=self.network.context).formula

    def taking(self, name):
        return self.start.taking(self.network.variables[name])

    def proof(self, claim, *further):
        theorem = dv.prove(claim, self.network.context.assuming(*map(self.formula, further))).theorem
        assert theorem is not None
        return theorem


def test_the_evidence_is_the_integral_of_the_joint_density():
    coin = Question(COIN, "k")
    state = coin.taking("q")
    total = coin.proof("Integral(Beta(q | 2, 1)*Bernoulli(k | q), (q, 0, 1)) == (1 + k)/3")
    theorem = Answer(state.integrated(state.joint.factors, total)).density
    assert str(theorem.statement) == "p(k) == (1 + k)/3"
    assert {"q ~ Beta(2, 1)", "k | q ~ Bernoulli(q)"} <= set(map(str, theorem.hypotheses))


@pytest.mark.parametrize(
    ("claim", "further", "used", "message"),
    [
        ("Integral(Beta(q | 2, 1)*Bernoulli(k | q), (q, 0, 1)) == 2/3", ["k == 1"], 2, "k == 1"),
        ("Integral(Beta(q | 2, 1), (q, 0, 1)) == 1", [], 1, "not separated"),
        ("Integral(Beta(q | 2, 1), (q, 0, 1/2)) == 1/4", [], 1, "not the value"),
    ],
)
def test_an_integral_must_be_of_every_factor_over_the_whole_range(claim, further, used, message):
    coin = Question(COIN, "k")
    state, premise = coin.taking("q"), coin.proof(claim, *further)
    with pytest.raises(NotDerivedError, match=message):
        state.integrated(state.joint.factors[:used], premise)


def test_factors_change_only_by_a_theorem_about_them():
    coin = Question(COIN, "k")
    prior, other = coin.start.joint.factors[:1], [coin.formula("q")]
    for premise in (None, coin.proof("Beta(q | 2, 1) == 2*q")):
        with pytest.raises(NotDerivedError):
            coin.start.rewritten(prior, other, premise)


def test_a_premise_may_not_leave_out_a_count():
    coin = Question(f"{COIN}; y ~ Normal(k, var=1)", "y")
    with pytest.raises(NotDerivedError, match="positive probability"):
        coin.start.rewritten([], [coin.formula("k/k")], coin.proof("1 == k/k"))


def test_a_density_over_more_than_the_range_is_not_normalised():
    question = Question("t ~ Exponential(rate=1); y ~ Uniform(t, t + 1)", "y")
    state = question.taking("t")
    prior, likelihood = state.joint.factors
    state = state.rewritten([likelihood], [], question.proof(ops.Equal(likelihood, 1)))
    with pytest.raises(NotDerivedError, match="another support"):
        state.normalised(prior)
    with pytest.raises(NotDerivedError, match="other ends"):
        state.naming(question.formula("0"), question.formula("oo"))
    with pytest.raises(NotDerivedError, match="converge"):
        state.integrated([prior], None)


def test_a_proportion_must_cover_every_unknown_and_gives_no_evidence():
    question = Question("s ~ Gamma(2, rate=1); m ~ Normal(0, var=s); y ~ Normal(m, var=1)", "y")
    _, prior, likelihood = question.start.joint.factors

    def proportion(factor, kernel):
        page = dv.Derivation(factor, question.network.context).proportional(kernel, "m")
        return question.start.rewritten([factor], [page.line], page.last_theorem)

    with pytest.raises(NotDerivedError, match="another unknown"):
        proportion(prior, "exp(-m**2/(2*s))")
    state = proportion(likelihood, "exp(-(y - m)**2/2)")
    with pytest.raises(NotDerivedError, match="up to a constant"):
        Answer(state)


def test_no_conditional_is_given_while_a_prior_may_diverge():
    question = Question("prior a : 1; m ~ Normal(0, var=1); y ~ Exponential(rate=exp(a))", "y")
    with pytest.raises(NotDerivedError, match="improper"):
        question.start.conditioned("m")


def test_a_state_cannot_be_changed():
    with pytest.raises(AttributeError):
        Question(COIN, "k").start.pending = ()


def test_a_sum_over_a_plate_is_not_taken_for_one_entry():
    text = "x[i] ~ Normal(0, var=1) for i in 1..n\ny[i] ~ Normal(Sum(x[i], (i, 1, n)), var=1) for i in 1..n\nobserve y"
    wanted = stats.multivariate_normal.pdf([1, -2], cov=[[3, 2], [2, 3]])
    assert dv.Model(text).evidence().evaluator()(y=[1, -2]) == pytest.approx(wanted)
    with pytest.raises(NotDerivedError, match="tied together"):
        dv.Model(text.replace("Normal(0, var=1)", "Exponential(rate=1)")).evidence()


def test_an_answer_is_read_off_its_theorem():
    answer = dv.Model(f"{COIN}; observe k".replace("; ", "\n")).posterior("q")
    assert str(answer.theorem.statement) == f"p(q | k) == {answer.quantity()}"


GROUPS = "h in 1..m; l in 1..m + 1; r[j] ~ Gamma(j, rate=1) for j in 1..m; y ~ Poisson({})"


def picked(rate, own="Gamma(j, rate=1)", label="h", law="Gamma(h, rate=1)", name="one"):
    groups = Question(GROUPS.format(rate))
    state, plate, read = groups.start.conditioned("y"), groups.network.variables["r"], groups.formula
    return state.picked(plate, read(own), [read(label)], Variable(ops.Symbol(data=name), read(law)))


def test_one_entry_of_a_plate_stands_for_it_where_no_other_is_used():
    assert set(map(str, picked("r[h]").joint.factors)) == {"Poisson(y | one)", "Gamma(one | h, rate=1)"}


@pytest.mark.parametrize(
    ("rate", "proposal", "reason"),
    [
        ("r[h] + r[1]", {}, "a factor involves other entries"),
        ("r[h]*Sum(r[k], (k, 1, m))", {}, "a factor involves other entries"),
        ("r[1]", {}, "a factor involves other entries"),
        ("r[h]", {"law": "Gamma(1, rate=1)"}, "the entry has another law"),
        ("r[h]", {"own": "Gamma(1, rate=1)", "law": "Gamma(1, rate=1)"}, "the entries have another law"),
        ("r[h]", {"label": "l", "law": "Gamma(l, rate=1)"}, "out of range"),
        ("r[h]", {"name": "y"}, "name in use"),
    ],
)
def test_a_wrong_entry_of_a_plate_is_refused(rate, proposal, reason):
    with pytest.raises(NotDerivedError, match=reason):
        picked(rate, **proposal)
