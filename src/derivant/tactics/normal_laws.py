"""Normal laws that a formula suggests: of an affine function of normal variables, and of a Gaussian kernel."""

from __future__ import annotations

from collections.abc import Mapping

from derivant.distributions.families import MULTIVARIATE_NORMAL, NORMAL
from derivant.kernel.outcome import Unproved
from derivant.notation.build import inverse, make, plus
from derivant.notation.context import Context
from derivant.notation.rewrite import substitute
from derivant.notation.tree import Expr
from derivant.tactics.factoring import split_scale
from derivant.tactics.gaussians import scaled_matrix
from derivant.tactics.optimisation import presented
from derivant.tactics.presenting import Presenter, shortest
from derivant.tactics.search import keeping_names, workspace


def normal(mean: Expr, spread: Expr) -> Expr:
    return (MULTIVARIATE_NORMAL if spread.shape else NORMAL).of(mean, spread)


def slope(expr: Expr, x: Expr, context: Context) -> Expr:
    """The B of expr = B*x + a."""
    gradient = make("diff", expr, x)
    return presented(gradient.T if expr.shape is None else gradient, context, x)


def law_of_affine(expr: Expr, noise: Mapping[Expr, Expr], context: Context) -> Expr:
    """For independent symbols with these normal laws."""
    mean = substitute(expr, {x.name: law.args[0] for x, law in noise.items()})
    slopes = {x: slope(expr, x, context) for x in noise}
    spread = plus(*(slopes[x] * law.args[1] * slopes[x].T for x, law in noise.items()))
    return normal(_briefly(mean, context), _briefly(spread, context))


def _briefly(expr: Expr, context: Context) -> Expr:
    normaliser = workspace(context)
    return shortest(presented(expr, context), Presenter(normaliser).of(expr))


def law_of_kernel(kernel: Expr, x: Expr, context: Context) -> Expr:
    """The precision is minus the Hessian of the logarithm, and the mean is where its gradient vanishes."""
    normaliser = keeping_names(kernel, context, x)
    logarithm = normaliser.algebra.log(normaliser.scalar(kernel)).tree()
    gradient = normaliser.matrix(make("diff", logarithm, x)).tree()
    present = Presenter(normaliser, kernel)
    precision = present.of(-make("diff", gradient, x))
    if x.name in precision.free:
        raise Unproved(f"{kernel} is not a Gaussian kernel in {x}")
    scale, matrix = split_scale(precision)
    spread = scaled_matrix(1 / scale, inverse(matrix)) if x.shape else present.of(1 / precision)
    pull = present.of((gradient + precision * x) / scale)
    return normal(shortest(present.of(spread * (gradient + precision * x)), inverse(matrix) * pull), spread)
