"""Certificates for integrals and sums over a vector or a matrix. Each is one instance of an axiom."""

from __future__ import annotations

from derivant.kernel.certificates import Instance, Known, Range
from derivant.kernel.matrix.words import Word, word_tree
from derivant.kernel.normaliser import Normaliser
from derivant.kernel.operators.switches import settled
from derivant.kernel.outcome import NEGATIVE
from derivant.kernel.scalar.forms import Form
from derivant.notation import ONE, Expr, build, ops
from derivant.notation.build import symbol
from derivant.notation.ops import fresh_name
from derivant.notation.rewrite import substitute, transform
from derivant.search.certificates.anatomy import Anatomy, Variable


def certificate(normaliser: Normaliser, body: Expr, over: Range) -> Known | None:
    x, form, domain = Variable(normaliser, over.variable), normaliser.scalar(body), over.domain
    if len(form.terms) != 1:
        return None
    parts = x.anatomy(form)
    if domain == ops.DEFINITE:
        return _gamma(x, form, parts, body)
    if domain == ops.REALS and parts.bases:
        return _student(x, form, parts)
    if parts.bases and domain != ops.SIMPLEX:
        return None
    logarithm = sum((power * x.algebra.log(base) for base, power in parts.bases.items()), parts.exponent)
    constant, exponent = x.ratio(form, x.algebra.exp(logarithm)).tree(), logarithm.tree()
    if domain == ops.SIMPLEX:
        entry, slope = _slope_in_an_entry(x, exponent)
        return Known((Instance(constant, "Dirichlet", (_vector_of(x, 1 + entry * slope, entry),)),))
    if domain.discrete:
        k = symbol(fresh_name("k", body.free))
        factorials = ops.Product(ops.Factorial(ops.Entry(x.symbol, k)), k, 1, x.symbol.rows)
        entry, slope = _slope_in_an_entry(x, x.anatomy(form * normaliser.scalar(factorials)).exponent.tree())
        return Known((Instance(constant, "multinomial", (over.upper, _vector_of(x, ops.Exp(slope), entry))),))
    if not parts.exponent:
        return None
    if not x.symbol.is_vector:
        return _matrix_gaussian(x, constant, exponent)
    return Known((Instance(constant, "Gauss in a vector", _quadratic(x, exponent)),))


def _slope_in_an_entry(x: Variable, exponent: Expr) -> tuple[ops.Entry, Expr]:
    index = x.normaliser.bind(exponent, ONE, x.symbol.rows, discrete=True, name="k").variable
    entry = ops.Entry(x.symbol, index)
    return entry, ops.Derivative(exponent, entry)


def _vector_of(x: Variable, value: Expr, entry: ops.Entry) -> Expr:
    """The vector that has this value at that entry's index."""
    tree = settled(x.normaliser, x.normaliser.matrix(value)).tree()
    k = symbol(fresh_name("k", tree.free))
    return ops.Vector(substitute(tree, {entry.indices[0].name: k}), k, 1, x.symbol.rows)


def _quadratic(x: Variable, formula: Expr) -> tuple[Expr, Expr]:
    """The A and b for which it is -x.T*A*x/2 + b.T*x and a constant."""
    normaliser = x.normaliser
    gradient = normaliser.matrix(ops.Derivative(formula, x.symbol)).tree()
    curvature = normaliser.matrix(-ops.Derivative(gradient, x.symbol)).tree()
    return curvature, normaliser.matrix(gradient + curvature * x.symbol).tree()


def _student(x: Variable, form: Form, parts: Anatomy) -> Known | None:
    """A negative power of a quadratic."""
    (base, power), *others = parts.bases.items()
    if others or parts.exponent or not x.symbol.is_vector:
        return None
    base = -base if x.algebra.sign(base) == NEGATIVE else base
    weight, shift = _quadratic(x, -base.tree() / 2)
    if x.symbol.name in weight.free:
        return None
    centre = x.normaliser.matrix(build.inverse(weight) * shift).tree()
    least = x.normaliser.scalar(substitute(base.tree(), {x.symbol.name: centre})).tree()
    constant = x.ratio(form, x.power(base, power)).tree()
    return Known((Instance(constant, "Student in a vector", (weight, centre, least, (-power).tree())),))


def _matrix_gaussian(x: Variable, constant: Expr, exponent: Expr) -> Known | None:
    """The gradient is B - U*x*V, so the coefficients of its words P*x*Q are a table of rank one."""
    normaliser, matrix = x.normaliser, x.symbol
    gradient = normaliser.matrix(ops.Derivative(exponent, matrix))
    table: dict[tuple[Word, Word], Form] = {}
    for word, coefficient in gradient.terms.items():
        if matrix in (trees := [letter.tree for letter in word]):
            table[word[: trees.index(matrix)], word[trees.index(matrix) + 1 :]] = -coefficient
    if not table:
        return None
    (first_left, first_right), corner = next(iter(table.items()))

    def side(terms: list[tuple[Word, Form]], size: Expr) -> Expr:
        return build.plus(*(c.tree() * (word_tree(word) if word else ops.Identity(size)) for word, c in terms))

    rows = side([(left, c) for (left, right), c in table.items() if right == first_right], matrix.rows)
    cols = side([(right, x.ratio(c, corner)) for (left, right), c in table.items() if left == first_left], matrix.cols)
    shift = normaliser.matrix(gradient.tree() + rows * matrix * cols).tree()
    return Known((Instance(constant, "Gauss in a matrix", (rows, cols, shift)),))


def _gamma(x: Variable, form: Form, parts: Anatomy, body: Expr) -> Known | None:
    """A power of the determinant and a polynomial in its logarithm, times exp(-trace(B*x)) or the same in inv(x)."""
    normaliser, algebra, matrix = x.normaliser, x.algebra, x.symbol
    determinant, middle = normaliser.scalar(ops.Det(matrix)), normaliser.scalar((matrix.rows + 1) / 2)
    power = parts.bases.get(determinant, algebra.zero)
    kernel = x.power(determinant, power) * algebra.exp(parts.exponent)
    monomials = x.monomials(x.ratio(form, kernel), algebra.log(determinant))
    for name, side, argument in (("Gamma in a matrix", 1, matrix), ("Gamma in an inverse", -1, ops.Inverse(matrix))):
        if monomials and (rate := _rate(x, parts.exponent, body, argument)) is not None:
            parameters = ((power + middle) * side).tree(), rate
            return Known(
                tuple(Instance((c * side**k).tree(), name, parameters, ("a",) * k) for (k,), c in monomials.items())
            )
    return None


def _rate(x: Variable, exponent: Form, body: Expr, argument: Expr) -> Expr | None:
    """The symmetric B for which the exponent is -trace(B*argument). If it can be, it is read off the body as that is
    written, since only in that form is a sum of outer products seen to be semidefinite.
    """
    normaliser, matrix = x.normaliser, x.symbol
    gradient = normaliser.matrix(ops.Derivative(substitute((-exponent).tree(), {matrix.name: argument}), matrix)).tree()
    if matrix.name in gradient.free or ops.is_zero(gradient):
        return None

    def opened(part: Expr) -> Expr:
        if isinstance(part, ops.Density):
            return part.formula
        return part.definition if isinstance(part, ops.Let) and matrix.name in part.free else part

    terms = _Written(x, argument).in_logarithm(transform(body, opened), -ONE)
    symmetric = normaliser.matrix((gradient + gradient.T) / 2).tree()
    return written if terms and normaliser.is_zero((written := build.plus(*terms)) - symmetric) else symmetric


class _Written:
    """The terms of B, where a formula is trace(B*argument) and what is free of the argument. It is only a guess."""

    def __init__(self, x: Variable, argument: Expr) -> None:
        self.normaliser, self.name, self.argument = x.normaliser, x.symbol.name, argument

    def in_logarithm(self, expr: Expr, weight: Expr) -> list[Expr]:
        match expr if self.name in expr.free and expr.has(ops.Exp) else None:
            case ops.Mul(factors):
                return [term for factor in factors for term in self.in_logarithm(factor, weight)]
            case ops.Div(top, bottom):
                return self.in_logarithm(top, weight) + self.in_logarithm(bottom, -weight)
            case ops.Pow(base, exponent):
                return self.in_logarithm(base, weight * exponent)
            case ops.Product(body, index, lower, upper):
                return [ops.Sum(term, index, lower, upper) for term in self.in_logarithm(body, weight)]
            case ops.Exp(exponent):
                return self._linear(exponent, weight)
        return []

    def _linear(self, expr: Expr, weight: Expr) -> list[Expr]:
        match expr if self.name in expr.free else None:
            case ops.Add(terms):
                return [part for term in terms for part in self._linear(term, weight)]
            case ops.Neg(operand):
                return self._linear(operand, -weight)
            case ops.Div(top, bottom):
                return self._linear(top, weight / bottom)
            case ops.Sum(body, index, lower, upper):
                return [ops.Sum(term, index, lower, upper) for term in self._linear(body, weight)]
            case ops.Trace(inner):
                return self._linear(inner, weight)
            case ops.Mul(factors):
                k = next(k for k, factor in enumerate(factors) if self.name in factor.free)
                others = build.times(*factors[k + 1 :], *factors[:k])
                if others.shape is None or not factors[k].shape:
                    return self._linear(factors[k], weight * others)
                return [scale * others for scale in self._scale_of(factors[k], weight)]
            case ops.Symbol() | ops.Inverse():
                return [scale * ops.Identity(expr.rows) for scale in self._scale_of(expr, weight)]
        return []

    def _scale_of(self, factor: Expr, weight: Expr) -> list[Expr]:
        """weight*c, if the factor is c times the argument."""
        terms, [word] = self.normaliser.matrix(factor).terms, self.normaliser.matrix(self.argument).terms
        return [weight * terms[word].tree()] if list(terms) == [word] else []
