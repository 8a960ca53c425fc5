"""Expectations as a textbook writes them: sums and squares kept, and each statistic replaced by its mean."""

from __future__ import annotations

from functools import lru_cache

from derivant.kernel.expectation.moments import AVERAGES, Moments
from derivant.notation import ONE, Expr, abbreviations, build, ops, walk
from derivant.notation.context import Context
from derivant.notation.rewrite import at, replace, transform
from derivant.search.certificates.proposer import workspace
from derivant.tactics.factoring import Product, written_out
from derivant.tactics.holding import Held, is_statistic
from derivant.tactics.presenting import Presenter, shortest, simplify


def averaged(expr: Expr, context: Context) -> Expr:
    """The formula with each E, Var, Cov, KL and entropy carried out under the context's laws, or else Unproved.

    E[(y - X*b).T*(y - X*b)] is the same square at the mean of b, plus a trace. The kernel proves the two equal.
    """
    context = context.about(expr)
    random = {subject.name for subject in context.having(ops.IsRandom)}
    normaliser = workspace(
        context, frozenset(name for name in abbreviations(expr, *context.facts) if random.isdisjoint(name.free))
    )

    def value(part: Expr) -> Expr:
        matrix = normaliser.matrix(part)
        return Presenter(normaliser, part).matrix(matrix)

    return _unshadowed(tidied(Moments(normaliser, expr, value).worked(with_logs_taken(expr, context))), expr.free)


def _unshadowed(expr: Expr, taken: frozenset[str]) -> Expr:
    """With no index that hides another."""
    if isinstance(expr, ops.Let) or not expr.has(ops.Binder):
        return expr
    if isinstance(expr, ops.Binder) and not expr.variable.shape:
        index = build.symbol(ops.fresh_name(expr.variable.name.removesuffix("_1"), taken | expr.free, *"jlki"))
        return type(expr)(_unshadowed(at(expr, index), taken | {index.name}), index, expr.lower, expr.upper)
    return expr.with_args([_unshadowed(arg, taken) for arg in expr.args])


def with_logs_taken(expr: Expr, context: Context) -> Expr:
    """With each logarithm of densities written out as a sum, in which their exponents stand as they are."""
    logs: dict[Expr, Expr] = {}
    for part in walk(expr, enter=lambda part: not isinstance(part, ops.Let)):
        if isinstance(part, ops.Log) and part.has(ops.Density):
            product = Product.of(written_out(part.argument))
            constants = Product(product.powers).groups(lambda k: simplify(k, context))
            logs[part] = build.plus(*(k * _log(base) for k, base in constants), *product.exponents)
    return replace(expr, logs)


def _log(base: Expr) -> Expr:
    if isinstance(base, ops.Mul) and base.has(ops.Product, ops.Gamma) and base.is_of_scalars:
        return build.plus(*map(_log, base.factors))
    if isinstance(base, ops.Product):
        inner = Product.of(base.body).powers.items()
        return ops.Sum(build.plus(*(k * _log(each) for each, k in inner)), *base.args[1:])
    return ops.LogGamma(base.argument) if isinstance(base, ops.Gamma) else ops.Log(base)


@lru_cache(maxsize=512)  # the same sums stand in line after line
def polished(expr: Expr, context: Context) -> Expr:
    """Simplified where that makes it shorter: first each trace, square and sum of data, then the whole around them."""
    if isinstance(expr, AVERAGES):
        return expr
    context = context.about(expr)
    if isinstance(expr, ops.Sum):
        whole = expr.with_body(polished(expr.body, context.assuming(*expr.domain.facts(expr.variable))))
        return _simplified(whole, context) if expr.has(ops.Indexed, ops.Delta) else whole

    def is_held(part: Expr) -> bool:
        return part is not expr and (is_statistic(part) or isinstance(part, (ops.Sum, *AVERAGES)))

    parts = walk(expr, enter=lambda part: not is_held(part) and not isinstance(part, (ops.Let, ops.Binder)))
    expr = tidied(replace(expr, {part: polished(part, context) for part in parts if is_held(part)}))
    held = Held(expr, chosen=is_held)
    around = held.released(simplify(held.expr, context, held.folded))
    around = around if _is_as_plain(around, expr) else expr
    is_plain = held.expr is expr and not held.folded
    return (
        around
        if is_plain or (expr.has(ops.Polygamma, ops.LogGamma) and expr.has(ops.Sum))
        else _simplified(around, context)
    )


def on_one_bar(value: Expr) -> Expr:
    """a*r/b, where putting in a mean left (a/b)*r."""
    is_rational = not value.has(ops.Function, ops.Binder, ops.Moment) and not any(x.shape for x in walk(value))
    is_product = isinstance(value, ops.Mul | ops.Div)
    return Product.of(value, distribute=False).tree() if is_product and is_rational else value


def _simplified(expr: Expr, context: Context) -> Expr:
    if expr.has(*AVERAGES):
        return expr
    foldings = dict.fromkeys((frozenset(abbreviations(expr)), frozenset[Expr]()))
    choices = (simplify(expr, context, folded) for folded in foldings)
    return shortest(expr, *(each for each in choices if _is_as_plain(each, expr)))


def _is_as_plain(new: Expr, old: Expr) -> bool:
    """Normal forms turn a sum into a product with ones or a vector of terms, and x[i].T*w into (x*w)[i]."""
    made = set(walk(new)) - set(walk(old))
    return not any(
        isinstance(part, (ops.Ones, ops.Vector)) or (isinstance(part, ops.Indexed) and part.whole.has(ops.Mul))
        for part in made
    )


def tidied(expr: Expr) -> Expr:
    """Without the zeros, ones and double signs that putting in means leaves behind."""

    def tidy(part: Expr) -> Expr:
        match part:
            case ops.Sum(body) | ops.Trace(body) | ops.Norm(body) if ops.is_zero(body):
                return ops.Zero(part.rows, part.cols)
            case ops.Sum(ops.Neg(body)) | ops.Trace(ops.Neg(body)):
                return -part.with_args([body, *part.args[1:]])
            case ops.Sum(body, index, lower, upper) if index.name not in body.free and lower is ONE:
                return upper * body
            case ops.Add(terms) if pair := next(((a, b) for a in terms for b in terms if b is ops.Neg(a)), None):
                rest = list(terms)
                for term in pair:
                    rest.remove(term)
                return tidy(ops.Add(ops.Zero(part.rows, part.cols), *rest)) if rest else ops.Zero(part.rows, part.cols)
            case ops.Mul(factors) if not part.is_of_scalars:
                flat = [each for factor in factors for each in (ops.factors_of(factor) if factor.shape else [factor])]
                chain: list[Expr] = []
                for factor in (each for each in flat if each.shape):
                    is_undone = chain and factor.rows is factor.cols and chain[-1] is build.inverse(factor)
                    chain[len(chain) - bool(is_undone) :] = [ops.Identity(factor.rows) if is_undone else factor]
                return build.times(*(each for each in flat if not each.shape), *chain)
            case ops.Transpose(ops.Mul(factors)):
                return build.times(*(tidy(factor.T) for factor in reversed(factors)))
            case ops.Trace(ops.Identity(size)):
                return size
            case ops.Trace(ops.Mul(factors)) if scalars := [factor for factor in factors if not factor.shape]:
                return ops.Mul.tidy(*scalars, tidy(ops.Trace(ops.Mul.tidy(*(f for f in factors if f.shape)))))
            case ops.Trace(ops.Div(top, bottom)):
                return tidy(ops.Trace(top)) / bottom
        return part.with_args(part.args, tidy=True) if part.args else part

    names: dict[Expr, Expr] = {
        name: ops.Symbol(*name.plates, *name.shape or (), data=f"{name.name} ") for name in abbreviations(expr)
    }
    return replace(transform(replace(expr, names), tidy), {held: name for name, held in names.items()})
