"""Proposals for any other variable: gather its sufficient statistics, and recognise the family."""

from __future__ import annotations

from contextlib import suppress

from derivant.distributions.families import CATEGORICAL, DIRICHLET, MULTIVARIATE_NORMAL, MULTIVARIATE_T, NORMAL
from derivant.errors import DerivantError, NoClosedFormError, NotDerivedError
from derivant.kernel.outcome import Unproved
from derivant.models.rounds import Round, Split
from derivant.notation import Expr, build, ops, walk
from derivant.notation.build import side_by_side
from derivant.search.certificates.proposer import workspace
from derivant.tactics.factoring import numeral_last, split_scale
from derivant.tactics.gaussians import scaled_matrix
from derivant.tactics.monomials import scaled
from derivant.tactics.presenting import size
from derivant.tactics.recognition import by_score
from derivant.tactics.steps import sides

LONGEST_QUOTED = 450  # characters of a cause that quotes formulas


def quoted(cause: str, briefly: str) -> str:
    """Pages of algebra would bury the advice that follows."""
    return cause if len(cause) <= LONGEST_QUOTED else briefly


def gather(round_: Round) -> Split | None:
    if (found := round_.kernel.proposal()) is None:
        return None
    return Split(round_.factors, found.rest(), found.density, found.lines(), found.kernels, found.last.reason)


def mixture(round_: Round) -> ops.Density | None:
    """The law of the variable's only child, where that law has a name that an integral would not show."""
    densities = [factor for factor in round_.factors if isinstance(factor, ops.Density)]
    own, children = ([each for each in densities if (each.at is round_.variable) is side] for side in (True, False))
    if len(round_.factors) != 2 or len(own) != 1 or len(children) != 1:
        return None
    return _with_mean_weights(round_, own[0].law, children[0]) or _student(round_, children[0])


def _with_mean_weights(round_: Round, law: ops.Law, child: ops.Density) -> ops.Density | None:
    """The probabilities of one category drawn with random weights are their means."""
    if law.family is not DIRICHLET or child.law is not CATEGORICAL.of(round_.variable):
        return None
    weights, k = law.parameters[0], round_.derivation.names.variable("k", "j", "l")
    return ops.Density(child.at, CATEGORICAL.of(weights / ops.Sum(ops.Entry(weights, k), k, 1, weights.rows)))


def _student(round_: Round, child: ops.Density) -> ops.Density | None:
    """Over a matrix, the integral is a power of det(Psi + r*r.T/c), and so of 1 + r.T*inv(c*Psi)*r: a t kernel."""
    x, y = round_.variable, child.at
    if round_.support != ops.DEFINITE or child.law.family is not MULTIVARIATE_NORMAL:
        return None
    [own] = (factor for factor in round_.factors if factor is not child)
    coefficients = round_.with_factors([own]).kernel.coefficients
    mean, (scale, matrix) = child.law.parameters[0], split_scale(child.law.parameters[1])
    if x.name in mean.free | scale.free or coefficients.keys() != {ops.Log(ops.Det(x)), build.inverse(matrix)}:
        return None
    power, spread = (
        coefficients[ops.Log(ops.Det(x))],
        scaled(-2, coefficients[build.inverse(matrix)]),
    )
    dof = numeral_last(round_.tidy(-2 * power - 2 * y.rows if matrix is x else 2 * power + 2))
    return ops.Density(y, MULTIVARIATE_T.of(dof, mean, scaled_matrix(round_.tidy(scale / dof), spread)))


def cut(round_: Round) -> Expr | None:
    """The integral of a density times a step: each of the step's two values, times the chance of that side."""
    x, factors = round_.variable, sorted(round_.factors, key=lambda factor: not isinstance(factor, ops.Density))
    own = round_.with_factors(factors[:1]).settled
    if len(factors) != 2 or own is None or x.shape or own.law.family.discrete or own.law.family.cdf is None:
        return None
    if (found := sides(factors[1], x)) is None:
        return None
    (threshold, *values), family = found, own.law.family
    tails = ("Phi((mean - x)/sqrt(var))", "Phi((x - mean)/sqrt(var))") if family is NORMAL else (family.sf, family.cdf)
    chances = (family.instance(tail, threshold, own.law.parameters) for tail in tails)
    return build.plus(*(value * chance for value, chance in zip(values, chances, strict=True)))


def is_entangled(kernel: Expr, x: Expr) -> bool:
    """Whether x is left inside a sum over data, or a sum of matrices that is inverted. No search would integrate it."""
    for part in walk(kernel, enter=lambda part: x.name in part.free):
        is_over_data = isinstance(part, (ops.Sum, ops.Product)) and not x.shape and part.upper.free
        is_inverted = (
            isinstance(part, (ops.Inverse, ops.Det)) and part.matrix.shape and isinstance(part.matrix, ops.Add)
        )
        if x.name in part.free and (is_over_data or (is_inverted and not x.is_vector)):
            return True
    return False


def obstacle(round_: Round, cause: DerivantError | None = None) -> NotDerivedError:
    """Why a variable has no closed form: the kernel that was reached, and the term in the way."""
    x, derivation, support_ = round_.variable, round_.derivation, round_.support
    kernel = round_.kernel.collected
    with suppress(Unproved):
        whole = support_.total(kernel, x)
        if round_.may_diverge and workspace(derivation.context).integrals.diverges(whole):
            return NotDerivedError(f"the posterior is improper: the integral of {kernel} over {x} diverges", derivation)
    if round_.may_diverge and cause is not None and "converges only if" in str(cause):
        return NotDerivedError(f"the posterior may be improper: {cause}", derivation)
    factors = ops.factors_of(kernel)
    awkward = [f for f in factors if not (f is x or (isinstance(f, ops.Pow) and f.base is x))]
    without = (
        f
        for f in awkward
        if x.shape is None
        and by_score(side_by_side(*(g for g in factors if g is not f)), x, support_, derivation.context)
    )
    culprits = list(without) or (awkward if factors[1:] else []) or list(round_.kernel.coefficients)
    culprit = max(culprits or factors, key=lambda factor: (not isinstance(factor, ops.Exp), size(factor)))
    reason = f"its kernel is {kernel}, which is of no known family because of {culprit}"
    reason = quoted(reason, "its kernel is of no known family")
    return NoClosedFormError(f"derivant found no closed form for {x}: {reason}", derivation)
