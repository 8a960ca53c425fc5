"""Proposals for any other variable: gather its sufficient statistics, and recognise the family."""

from __future__ import annotations

from contextlib import suppress

from derivant.distributions.families import BERNOULLI, CATEGORICAL, DIRICHLET
from derivant.errors import NotDerivedError
from derivant.kernel.outcome import Unproved
from derivant.models.rounds import Round, Split
from derivant.notation import ONE, ZERO, Expr, abbreviations, build, ops
from derivant.notation.build import side_by_side, symbol
from derivant.notation.rewrite import substitute
from derivant.search.certificates.proposer import workspace
from derivant.tactics.factoring import Product, numeral_last, terms
from derivant.tactics.gaussians import on_plate
from derivant.tactics.holding import Held
from derivant.tactics.moves import Move, naming, prose
from derivant.tactics.presenting import ordered_sum, simplify, size
from derivant.tactics.recognition import recognise

_STEMS = {"shape": "a", "a": "a", "rate": "b", "scale": "b", "b": "b", "mean": "mu", "var": "v", "alpha": "alpha"}


def collecting(x: Expr, line: Expr) -> Move:
    return Move(line, prose("write out the densities, and gather what involves {}", x))


def collect(round_: Round) -> tuple[Expr, Expr]:
    """The kernel, with like terms of its exponent brought together, and the constant in front of it."""
    x, (kernel, constant) = round_.variable, round_.parts
    rates: dict[Expr, list[Expr]] = {}
    for exponent in kernel.exponents:
        for term in terms(exponent, lambda part: x.name in part.free):
            varying, fixed = Product.of(term.tree(), distribute=False).partition(lambda part: x.name in part.free)
            rates.setdefault(varying.tree(), []).append(-fixed.tree())
    constant = Product(constant.powers, constant.exponents + [-rate for rate in rates.pop(ONE, [])], constant.sign)
    exponents = [-(round_.tidy(round_.with_means(ordered_sum(rate))) * statistic) for statistic, rate in rates.items()]

    def tidy(exponent: Expr) -> Expr:
        return round_.tidy(round_.with_means(exponent))

    powers = [base ** numeral_last(tidy(k)) for base, k in kernel.powers.items()]
    return side_by_side(*powers, build.exp(build.plus(*exponents))), constant.tree(tidy)


def gather(round_: Round) -> Split | None:
    x, context = round_.variable, round_.derivation.context
    kernel, constant = collect(round_)
    if round_.support == ops.Integers(ZERO, ONE):
        return _by_odds(round_, kernel, constant)
    law = _dirichlet(round_, kernel) if x.shape else _recognised(round_, kernel)
    if law is None:
        return None
    stems = (_STEMS.get(name, name) for name in law.family.parameters)
    law = law.family.of(
        *(
            round_.name(value, stem) if size(value) > 2 and value.free else value
            for value, stem in zip(law.parameters, stems, strict=True)
        )
    )
    density = ops.Density(x, law)
    varying, fixed = Product.of(density.formula).partition(lambda part: x.name in part.free)
    mismatch = ONE if x.shape else simplify(kernel / varying.tree(), context.assuming(*round_.support.facts(x)))
    left = Product.of(constant, 1 / fixed.tree(), mismatch).tree(round_.tidy)
    reason = naming(law, "kernel", x)
    if x.shape:
        kernel = varying.tree()
    return Split(
        round_.factors,
        [left],
        density,
        [collecting(x, side_by_side(constant, kernel))],
        [collecting(x, kernel)],
        reason,
    )


def _by_odds(round_: Round, kernel: Expr, constant: Expr) -> Split:
    """Any positive kernel on 0 and 1 is Bernoulli's, with the ratio of its two values for odds."""
    x, context = round_.variable, round_.derivation.context
    failure, success = (substitute(kernel, {x.name: value}, tidy=True) for value in (ZERO, ONE))
    odds = simplify(success / failure, context)
    odds = round_.name(odds, "o", "r") if odds.free else odds
    law = BERNOULLI.of(odds / (1 + odds) if odds.free else simplify(odds / (1 + odds), context))
    front, by_odds = simplify(constant * failure, context), prose("{} is 0 or 1", x)
    left = side_by_side(front, 1 + odds)
    moves = [collecting(x, side_by_side(constant, kernel)), Move(side_by_side(front, odds**x), by_odds)]
    kernels = [collecting(x, kernel), Move(odds**x, by_odds)]
    return Split(round_.factors, [left], ops.Density(x, law), moves, kernels, naming(law, "kernel", x))


def _recognised(round_: Round, kernel: Expr) -> ops.Law | None:
    """With the statistics held whole, so that the parameters are written in them."""
    held, support_ = Held(kernel, round_.variable), round_.support
    folded = held.folded.union(abbreviations(support_.lower, support_.upper))
    law = recognise(held.expr, round_.variable, support_, round_.derivation.context.about(kernel), folded)
    return None if law is None else law.family.of(*map(held.released, law.parameters))


def _dirichlet(round_: Round, kernel: Expr) -> ops.Law | None:
    """A product of powers of the entries: each exponent is x[k] times the derivative of the logarithm."""
    x, k = round_.variable, round_.derivation.names.variable("k", "j", "l")
    if round_.support != ops.SIMPLEX:
        return None
    with suppress(Unproved):
        normaliser, entry = workspace(on_plate(round_.derivation.context, (k, ONE, x.rows))), ops.Entry(x, k)
        logarithm = normaliser.algebra.log(normaliser.scalar(kernel)).tree()
        weight = normaliser.scalar(1 + entry * ops.Derivative(logarithm, entry)).tree()
        if x.name not in weight.free:
            return DIRICHLET.of(ops.Vector(weight, k, 1, x.rows))
    return None


def mixture(round_: Round) -> ops.Density | None:
    """The law of one category drawn with Dirichlet weights: its probabilities are their means."""
    laws = {factor.law.family: factor for factor in round_.factors if isinstance(factor, ops.Density)}
    if len(round_.factors) != 2 or laws.keys() != {DIRICHLET, CATEGORICAL}:
        return None
    weights, k = laws[DIRICHLET].law.parameters[0], symbol(round_.derivation.names.variable("k", "j", "l").name)
    return ops.Density(
        laws[CATEGORICAL].at,
        CATEGORICAL.of(weights / ops.Sum(ops.Entry(weights, k), k, 1, weights.rows)),
    )


def obstacle(round_: Round, cause: NotDerivedError | None = None) -> NotDerivedError:
    """Why a variable has no closed form: the kernel that was reached, and the term in the way."""
    x, derivation, support_ = round_.variable, round_.derivation, round_.support
    kernel, _ = collect(round_)
    with suppress(Unproved):
        whole = support_.total(kernel, x)
        if round_.may_diverge and workspace(derivation.context).integrals.diverges(whole):
            return NotDerivedError(f"the posterior is improper: the integral of {kernel} over {x} diverges", derivation)
    if round_.may_diverge and cause is not None and "converges only if" in str(cause):
        return NotDerivedError(f"the posterior may be improper: {cause}", derivation)
    factors = ops.factors_of(kernel)
    awkward = [f for f in factors if not (f is x or (isinstance(f, ops.Pow) and f.base is x))]
    without = (
        f for f in awkward if x.shape is None and _recognised(round_, side_by_side(*(g for g in factors if g is not f)))
    )
    culprits = list(without) or awkward or list(factors)
    culprit = max(culprits, key=lambda factor: (not isinstance(factor, ops.Exp), size(factor)))
    return NotDerivedError(
        f"derivant found no closed form for {x}: its kernel is {kernel}, which is of no known family "
        f"because of {culprit}; a full conditional may still exist, with the other variables in `given`",
        derivation,
    )
