"""Normal laws that a formula suggests: of an affine function of normal variables, and of a Gaussian kernel."""

from __future__ import annotations

from collections.abc import Mapping

from derivant.distributions.families import MULTIVARIATE_NORMAL, NORMAL
from derivant.kernel.outcome import Unproved
from derivant.notation import Expr, ops
from derivant.notation.build import inverse, plus
from derivant.notation.context import Context
from derivant.notation.rewrite import substitute
from derivant.search.certificates.proposer import keeping_names, workspace
from derivant.tactics.factoring import split_scale
from derivant.tactics.gaussians import scaled_matrix
from derivant.tactics.moves import Names
from derivant.tactics.presenting import Presenter, shortest, size
from derivant.tactics.stationary import presented


def normal(mean: Expr, spread: Expr) -> ops.Law:
    return (MULTIVARIATE_NORMAL if spread.shape else NORMAL).of(mean, spread)


def slope(expr: Expr, x: Expr, context: Context) -> Expr:
    """The B of expr = B*x + a."""
    gradient = ops.Derivative(expr, x)
    return presented(gradient.T if expr.shape is None else gradient, context, x)


def law_of_affine(expr: Expr, noise: Mapping[Expr, ops.Law], context: Context, names: Names) -> ops.Law:
    """For independent symbols with these normal laws."""
    mean = substitute(expr, {x.name: law.parameters[0] for x, law in noise.items()}, tidy=True)
    slopes = {x: slope(expr, x, context) for x in noise}
    spread = plus(*(_carried(slopes[x], law.parameters[1]) for x, law in noise.items()))
    return normal(_briefly(mean, context, names), _briefly(spread, context, names))


def _carried(slope: Expr, spread: Expr) -> Expr:
    scale, matrix = split_scale(spread)
    return scale * (slope * matrix * slope.T)


def _briefly(expr: Expr, context: Context, names: Names) -> Expr:
    """Worked out with its abbreviations unfolded or kept, whichever reads shorter."""
    unfolded = names.used(Presenter(workspace(context)).of(expr))
    return shortest(unfolded, presented(expr, context)) if size(expr) > 3 else expr


def law_of_kernel(kernel: Expr, x: Expr, context: Context) -> ops.Law:
    """The precision is minus the Hessian of the logarithm, and the mean is where its gradient vanishes."""
    normaliser = keeping_names(kernel, context, x)
    logarithm = normaliser.algebra.log(normaliser.scalar(kernel)).tree()
    gradient = normaliser.matrix(ops.Derivative(logarithm, x)).tree()
    present = Presenter(normaliser, kernel)
    precision = present.of(-ops.Derivative(gradient, x))
    if x.name in precision.free:
        raise Unproved(f"{kernel} is not a Gaussian kernel in {x}")
    scale, matrix = split_scale(precision)
    spread = scaled_matrix(1 / scale, inverse(matrix)) if x.shape else present.of(1 / precision)
    pull = present.of((gradient + precision * x) / scale)
    solved, worked = inverse(matrix) * pull, present.of(spread * (gradient + precision * x))
    return normal(worked if x.shape is None or size(worked) < 0.7 * size(solved) else solved, spread)
