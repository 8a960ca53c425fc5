"""Gibbs sampling, variational Bayes and EM. Each is the same step, taken for one block after another."""

from __future__ import annotations

from collections.abc import Sequence

from derivant.algorithms.derive.appendix import Appendix
from derivant.algorithms.derive.blocks import Solved, averaged
from derivant.algorithms.derive.joint import gathered, is_label
from derivant.algorithms.derive.maximising import maximised
from derivant.algorithms.derive.restating import restated
from derivant.algorithms.derive.updates import Updates, estimate, value_of_bound
from derivant.algorithms.scheme import Block, Method, Scheme
from derivant.derivation.derivation import Derivation
from derivant.errors import DerivantError, NotDerivedError
from derivant.kernel.probability import logarithms as rules
from derivant.kernel.probability.conditionals import LogJoint
from derivant.kernel.rules.premises import Prover
from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, build, ops, symbols
from derivant.notation.draws import Draw
from derivant.search.certificates.proposer import SEARCH
from derivant.tactics.monomials import total
from derivant.tactics.moves import listing, prose

_EVERY_INDEX = "Each line is for all values of its indices."


def gibbs(page: Derivation, joint: LogJoint) -> Scheme:
    latent = sorted(_latent(joint), key=lambda name: is_label(joint.variables[name]))
    appendix = Appendix(page, joint, latent, latent)
    whole, updates, blocks = appendix.log_joint(), Updates(appendix), []
    for variable in (joint.variables[name] for name in latent):
        solved = appendix.solver.solve([variable], ())
        page.section(prose("The conditional of {}", variable.symbol))
        [(law, equation)] = appendix.block(whole, solved, None)
        blocks.append(Block((variable.symbol,), tuple(updates.draw(solved.conditionals[0], law, equation))))
    boxed = restated(appendix, blocks, ())
    page.section("The sampler")
    labels = "A label is drawn with the probabilities shown. " * any(is_label(joint.variables[x]) for x in latent)
    page.say(
        f"A draw from a full conditional leaves the posterior invariant, and so does a sweep. "
        f"{labels}{_EVERY_INDEX} Repeat:"
    )
    updates.box(boxed, "the invariance of the posterior under a Gibbs sweep")
    return updates.scheme(Method.GIBBS, blocks, total(*map(gathered, appendix.lines)))


def variational(page: Derivation, joint: LogJoint, together: Sequence[Sequence[str]]) -> Scheme:
    latent = _latent(joint)
    groups = sorted(_grouped(latent, together), key=lambda group: is_label(joint.variables[group[0]]))
    appendix = Appendix(page, joint, latent, latent)
    whole, updates = appendix.log_joint(), Updates(appendix)
    # Expectations change the coefficients of a block's statistics, and so not its family.
    families = [_factors(appendix, _solved(appendix, group, ())) for group in groups]
    updates.factors = factors = [factor for own in families for factor in own]
    others = [[factor for factor in factors if factor not in own] for own in families]
    solutions = [_solved(appendix, group, rest) for group, rest in zip(groups, others, strict=True)]
    for solved, own in zip(solutions, families, strict=True):
        if _factors(appendix, solved) != own:
            raise NotDerivedError(f"the form of the factor for {own[0].name} changes with the other factors")
    values = appendix.expected_terms(factors)
    for expr in (*(solved.averaged for solved in solutions), *values):
        updates.in_arrays(expr)

    labels = [build.probability([factor.whole for factor in reversed(own)], (), appendix.q) for own in families]
    page.say(
        prose(
            "We approximate the posterior by {}. The logarithm of the best factor is the expectation of the log "
            "joint density under the others, up to a constant.",
            build.side_by_side(*labels),
        )
    )
    _foretell(appendix, factors)
    blocks = []
    for label, solved, rest in zip(labels, solutions, others, strict=True):
        page.section(prose("The factor {}", label))
        equations = [equation for _, equation in appendix.block(whole, solved, rest)]
        blocks.append(updates.factor(solved.conditionals, equations))
    page.section("The evidence lower bound")
    appendix.fix_priors()
    bound = value_of_bound(*appendix.bound(factors, values, prose("for any factors,")))
    boxed = restated(appendix, blocks, factors)
    page.section("The algorithm")
    page.say(f"No update can lower the bound. {_EVERY_INDEX} Repeat until the bound stops rising:")
    updates.box(boxed, "the mean-field optimum")
    return updates.scheme(Method.VARIATIONAL, blocks, bound)


def em(page: Derivation, joint: LogJoint, estimates: Sequence[str]) -> Scheme:
    _require_parameters(joint, estimates)
    latent = _latent(joint, estimates)
    appendix = Appendix(page, joint, [*latent, *estimates], latent)
    whole, updates = appendix.log_joint(keeps_constants=True), Updates(appendix)
    appendix.solver.names_weights = True
    solved = _solved(appendix, latent, ())
    updates.factors = factors = _factors(appendix, solved)
    parameters = appendix.unknown[len(latent) :]
    complete = gathered(term for term in appendix.solver.terms if any(name in term.body.free for name in estimates))
    complete = joint.in_terms_of([factor.whole for factor in factors], complete)
    expected, weights = averaged(complete, factors), solved.conditionals[0].weights
    values = [] if weights else appendix.expected_terms(factors)
    for expr in (expected, *values):
        updates.in_arrays(expr)

    page.section("The E step").say(prose("Hold {} at the present values.", listing(parameters)))
    equations = [equation for _, equation in appendix.block(whole, solved, None)]
    blocks = [updates.factor(solved.conditionals, equations)]
    if not weights:
        page.say(
            prose("Call this posterior {}.", build.probability([q.whole for q in reversed(factors)], (), appendix.q))
        )
    page.section("The expected log joint density")
    context = appendix.context(factors)
    prover = Prover(SEARCH, context)
    page.say(
        prose(
            "Keep that posterior fixed, and let {} vary. Leaving out the terms that are free of them,",
            listing(parameters),
        )
    )
    label = build.probability(parameters, (), page.names.variable("Q", "F", "G").name)
    appendix.chain(
        context, (rules.equal(ops.Expectation(complete), expected, prover), prose("take the expectation")), label=label
    )
    steps = maximised(appendix, expected, parameters, context)
    blocks += [estimate(*step) for step in steps]
    page.section("The log likelihood")
    appendix.fix_priors()
    if weights:
        objective = _summed_out(appendix, whole, solved)
    else:
        objective = value_of_bound(*appendix.bound(factors, values, prose("just after an E step,"), is_exact=True))
    boxed = restated(appendix, blocks, factors)
    page.section("The algorithm")
    page.say(
        prose(
            f"By the EM inequality, a step that raises {{}} cannot lower {{}}. {_EVERY_INDEX} "
            "Repeat until {} stops rising:",
            label,
            *[joint.evidence(latent)] * 2,
        )
    )
    updates.box(boxed, "the EM inequality", [optimum for optimum, _ in steps])
    return updates.scheme(Method.EM, blocks, objective)


def _latent(joint: LogJoint, estimates: Sequence[str] = ()) -> list[str]:
    """Parents first."""
    latent = [name for name in joint.variables if name not in (*joint.observed, *estimates)]
    if not latent:
        remedy = ": `estimate` gives the maximum of the likelihood directly" * bool(estimates)
        raise DerivantError(f"the data depend on no latent variable{remedy}")
    for name in (name for name in latent if joint.variables[name].definition):
        raise NotDerivedError(
            f"{name} is a function of other variables, so it has no density: put its formula in its place"
        )
    return latent


def _grouped(latent: Sequence[str], together: Sequence[Sequence[str]]) -> list[list[str]]:
    """In the model's order, within each group and among them."""
    if any(len(group) < 2 for group in together):
        raise DerivantError('a group has two variables or more, as in together=[["mu", "tau"]]')
    listed = [name for group in together for name in group]
    for name in listed:
        if name not in latent:
            raise DerivantError(f"{name} has no factor: the latent variables are {', '.join(latent)}")
        if listed.count(name) > 1:
            raise DerivantError(f"{name} is in two groups")
    groups = (next((group for group in together if name in group), [name]) for name in latent)
    return [list(group) for group in dict.fromkeys(tuple(sorted(group, key=latent.index)) for group in groups)]


def _require_parameters(joint: LogJoint, estimates: Sequence[str]) -> None:
    mentioned = symbols(*joint.lines)
    sizes = frozenset[str]().union(*(size.free for x in mentioned for size in x.axes))
    allowed = [x.name for x in mentioned if x.name not in (*joint.observed, *sizes)]
    if not estimates:
        raise DerivantError(f"name the parameters to estimate, from {', '.join(allowed)}")
    for name in (name for name in estimates if name not in allowed):
        raise DerivantError(f"{name!r} cannot be estimated: the density of the data has {', '.join(allowed)}")


def _summed_out(appendix: Appendix, whole: Theorem, solved: Solved) -> Expr:
    share, [label], context = solved.share, solved.conditionals, appendix.context()
    theorem = appendix.joint.summed_out(
        whole, label.x, share.plates, label.collected, share.rest, Prover(SEARCH, context)
    )
    appendix.chain(context, (theorem, prose("sum over each label")))
    return appendix.vocabulary.as_read(theorem.statement.args[1])


def _solved(appendix: Appendix, group: Sequence[str], others: Sequence[Draw]) -> Solved:
    appendix.solver.names_all = True
    return appendix.solver.solve([appendix.joint.variables[name] for name in reversed(group)], others)


def _factors(appendix: Appendix, solved: Solved) -> list[Draw]:
    return [appendix.solver.factor(conditional) for conditional in solved.conditionals]


def _foretell(appendix: Appendix, factors: Sequence[Draw]) -> None:
    """The notation that each factor's section needs of the later ones."""
    forms = []
    for factor in factors:
        given = [other.element for other in factors if other.name in factor.law.free]
        label = build.probability([factor.element], given, appendix.q)
        forms.append(ops.Equal(label, ops.Density(factor.element, factor.law)))
    appendix.page.say(
        prose("If the others have the following forms, then so does each best factor: {}.", listing(forms))
    )
