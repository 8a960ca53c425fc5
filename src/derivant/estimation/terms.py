"""An objective as a sum of terms, each a coefficient times a core that involves the parameter."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import product

from derivant.notation import ONE, ZERO, Expr, build, ops, walk
from derivant.notation.ops import fresh_name, rational
from derivant.notation.plates import Plate
from derivant.notation.rewrite import at, replace, substitute
from derivant.tactics.factoring import Product, split_scale, written_out
from derivant.tactics.presenting import ordered_sum, scaled

MAX_DEGREE = 4  # of a sum that is multiplied out


@dataclass(frozen=True)
class Term:
    """coefficient * core, summed over the plates, innermost first. A word in matrices is a core under a trace."""

    coefficient: Expr
    core: Expr = ONE
    plates: tuple[Plate, ...] = ()

    def tree(self) -> Expr:
        return total(self.coefficient * self.core, self.plates)


def with_logs_expanded(expr: Expr) -> Expr:
    """With densities written out, and the logarithms of products as sums. The kernel checks that they are positive."""
    expr = written_out(expr)
    logs = (part for part in walk(expr, enter=lambda p: not isinstance(p, ops.Let)) if isinstance(part, ops.Log))
    return replace(expr, {part: _with_one_softplus(_log(part.argument)) for part in logs}, tidy=True)


def _log(expr: Expr) -> Expr:
    match expr:
        case ops.Mul(factors) if expr.is_of_scalars:
            return build.plus(*map(_log, factors))
        case ops.Div(top, bottom):
            return _log(top) + _times(-ONE, _log(bottom))
        case ops.Pow(base, exponent):
            return _times(exponent, _log(base))
        case ops.Sqrt(argument):
            return _times(ONE / 2, ops.Log(argument))  # log(2*pi*v) stays whole until v is the parameter
        case ops.Sigmoid(argument):
            return argument - ops.Log(1 + ops.Exp(argument))
        case ops.Add([first, ops.Neg(ops.Sigmoid(argument))]) if first is ONE:
            return -ops.Log(1 + ops.Exp(argument))
        case ops.Gamma(argument):
            return ops.LogGamma(argument)
        case ops.Exp(argument):
            return argument
        case ops.Product():
            return ops.Sum(_log(expr.body), *expr.args[1:])
    return build.log(expr)


def _with_one_softplus(expr: Expr) -> Expr:
    """The log odds u give y u - y log(1 + e^u) - (1 - y) log(1 + e^u), of which y u - log(1 + e^u) is left."""
    for part in walk(expr):
        if softplus_of(part) is not None:
            standing = build.symbol("the softplus")
            terms = Expansion(standing).terms(replace(expr, {part: standing}))
            others, mine = ([t for t in terms if (t.core is ONE) is wanted] for wanted in (True, False))
            weights = (Term(each, t.core, t.plates) for t in mine for each in _signed_terms(t.coefficient))
            expr = replace(build.plus(*(term.tree() for term in (*others, *merged(weights)))), {standing: part})
    return expr


def softplus_of(expr: Expr) -> Expr | None:
    """u, if this is log(1 + exp(u))."""
    match expr:
        case ops.Log(ops.Add([first, ops.Exp(argument)])) if first is ONE:
            return argument
    return None


def _signed_terms(expr: Expr) -> list[Expr]:
    return [-term for term in _signed_terms(expr.operand)] if isinstance(expr, ops.Neg) else list(ops.terms_of(expr))


def _times(factor: Expr, terms: Expr) -> Expr:
    return build.plus(*(_product(factor, term) for term in ops.terms_of(terms)))


def _product(*factors: Expr) -> Expr:
    """On one bar, with equal factors cancelled."""
    return ZERO if ZERO in factors else build.times(Product.of(*factors, distribute=False).tree())


def total(body: Expr, plates: Iterable[Plate]) -> Expr:
    """The sum of a scalar or a matrix over these plates, with the scalars that are free of an index taken out."""
    for index, first, last in plates:
        scale, matrix = split_scale(body)
        inside, outside = Product.of(scale, distribute=False).partition(partial(_mentions, index))
        term = scaled(inside.tree(), matrix) if matrix.shape else inside.tree() * matrix
        if index.name not in term.free:
            scale = _product(last - first + 1, scale)
            body = scaled(scale, matrix) if matrix.shape else _in_front(scale * matrix)
            continue
        whole: Expr = ops.Sum(term, index, first, last)
        if isinstance(term, ops.Add) and not term.shape:  # the sum of 1 - y[i] is n less the sum of y[i]
            whole = build.plus(*(total(part, [(index, first, last)]) for part in term.terms))
        body = scaled(outside.tree(), whole) if whole.shape else outside.tree() * whole
    return body


def _mentions(x: Expr, expr: Expr) -> bool:
    return x.name in expr.free


def _in_front(expr: Expr) -> Expr:
    """(n/2) log(v), rather than n log(v)/2."""
    logs, rest = Product.of(expr, distribute=False).partition(lambda part: isinstance(part, ops.Log | ops.LogGamma))
    sign, rest.sign = rest.sign, 1
    return sign * build.side_by_side(rest.tree(), logs.tree())


def termwise(expr: Expr, names: Collection[str]) -> Expr:
    """With each sum over a plate taken term by term; but the terms that keep these names under it stay together."""
    if isinstance(expr, ops.Add):
        return build.plus(*(termwise(term, names) for term in expr.terms))
    if not isinstance(expr, ops.Sum):
        return expr
    plate = (expr.variable, expr.lower, expr.upper)

    def stays(term: Expr) -> bool:
        return any(isinstance(part, ops.Sum) and not part.free.isdisjoint(names) for part in walk(total(term, [plate])))

    terms = ops.terms_of(termwise(expr.body, names))
    held, others = _partition(terms, stays)
    if len(held) < 2:
        return build.plus(*(total(term, [plate]) for term in terms))
    return build.plus(*(total(term, [plate]) for term in others), expr.with_body(build.plus(*held)))


def merged(terms: Iterable[Term]) -> list[Term]:
    """With like terms added up."""
    like: dict[tuple[Expr, tuple[Plate, ...]], dict[Expr, Expr]] = {}
    orders: dict[frozenset[tuple[Expr, Expr]], dict[Expr, Expr]] = {}  # of each product's factors, as first met
    for term in terms:
        whole = Product.of(term.coefficient, distribute=False)
        rest = {base: k for base, k in whole.powers.items() if rational(base) is None}
        rest = orders.setdefault(frozenset(rest.items()), rest)
        numeral = Product({base: k for base, k in whole.powers.items() if base not in rest}, sign=whole.sign).tree()
        parts, part = like.setdefault((term.core, term.plates), {}), Product(rest, whole.exponents).tree()
        parts[part] = parts.get(part, ZERO) + build.times(numeral)
    sums = {key: [_product(k, part) for part, k in parts.items() if k is not ZERO] for key, parts in like.items()}
    return [Term(_as_deviation(parts), *key) for key, parts in sums.items() if parts]


def _as_deviation(parts: list[Expr]) -> Expr:
    """Their sum, as -(x[i] - mean) rather than as mean - x[i]."""
    match parts:
        case [ops.Neg(ops.Entry() as datum), centre] if centre.has(ops.Sum):
            return -(datum - centre)
    return ordered_sum(parts)


class Expansion:
    """Multiplies out only what involves x, so that a residual such as y[i] - mu_hat stays whole."""

    def __init__(self, x: Expr) -> None:
        self.x = x

    def varies(self, expr: Expr) -> bool:
        return self.x.name in expr.free

    def terms(self, expr: Expr) -> list[Term]:
        if not self.varies(expr):
            return [Term(expr)]
        match expr:
            case ops.Let(definition):
                return self.terms(definition)
            case ops.Add(parts):
                return [term for part in parts for term in self.terms(part)]
            case ops.Neg(operand):
                return self._multiplied(-ONE, operand)
            case ops.Sum():
                return [self._summed(term, expr) for term in self.terms(expr.body)]
            case ops.Mul(factors) if expr.is_of_scalars:
                return self._multiplied(*factors)
            case ops.Div(top, bottom) if top is not ONE:
                return self._multiplied(top, ops.Div(1, bottom))
            case ops.Pow(ops.Norm() as norm, exponent) if rational(exponent) == 2:
                return self._traces(ops.Mul(norm.column.T, norm.column))
            case ops.Pow(base, exponent) if (degree := rational(exponent)) in range(2, MAX_DEGREE + 1):
                return self._multiplied(*[base] * int(degree or 0))
            case ops.Mul():
                return self._traces(expr)
            case ops.Trace(matrix):
                return self._traces(matrix)
            case ops.Log(ops.Let(definition)):
                return self.terms(ops.Log(definition))
            case ops.Log(argument) if (split := _log(argument)) is not expr:
                return self.terms(split)
            case ops.Exp(argument):
                inside, outside = _partition(ops.terms_of(argument), self.varies)
                if not outside and any(term.core is ONE for term in self.terms(argument)):  # as in exp((x - y[i])/s)
                    inside, outside = _partition((term.tree() for term in self.terms(argument)), self.varies)
                return [Term(build.exp(build.plus(*outside)), ops.Exp(build.plus(*inside)))]
            case ops.Div() | ops.Pow() | ops.Sqrt():
                core, coefficient = Product.of(expr).partition(self.varies)
                return [Term(coefficient.tree(), _powers(core))]
        return [Term(ONE, expr)]

    def _summed(self, term: Term, over: ops.Sum) -> Term:
        plate = (over.variable, over.lower, over.upper)
        if over.variable in (index for index, _, _ in term.plates):
            term = _apart(term, {over.variable.name})
        if over.variable.name in term.core.free:
            return Term(term.coefficient, term.core, (*term.plates, plate))
        parts = ops.terms_of(term.coefficient) if term.core is not ONE else [term.coefficient]
        return Term(build.plus(*(total(part, [plate]) for part in parts)), term.core, term.plates)

    def _multiplied(self, *factors: Expr) -> list[Term]:
        def times(left: list[Term], right: list[Term]) -> list[Term]:
            return [_both(a, b) for a, b in product(left, right)]

        parts = [merged(self.terms(factor)) if self.varies(factor) else [Term(factor)] for factor in factors]
        return merged(reduce(times, parts))

    def _traces(self, matrix: Expr) -> list[Term]:
        found = []
        for scale, word in self._words(matrix):
            closed = ops.Mul(*word) if word[1:] else word[0] if word else ops.Identity(matrix.rows)
            value = ops.Trace(closed) if closed.shape or self.varies(closed) else closed
            own = Term(ONE, value) if self.varies(value) else Term(value)
            found += [_both(term, own) for term in self.terms(scale)]
        return found

    def _words(self, expr: Expr) -> list[tuple[Expr, tuple[Expr, ...]]]:
        """A matrix as a sum of scalars times products of letters."""
        if isinstance(expr, ops.Identity):
            return [(ONE, ())]
        match expr:
            case ops.Mul(factors):
                choices = product(*(self._words(part) if part.shape else [(part, ())] for part in factors))
                return [(_product(*(s for s, _ in each)), sum((w for _, w in each), ())) for each in choices]
            case ops.Div(top, bottom):
                return [(scale / bottom, word) for scale, word in self._words(top)]
            case ops.Neg(operand):
                return [(-scale, word) for scale, word in self._words(operand)]
            case ops.Transpose(matrix):
                return [(scale, transposed(word)) for scale, word in self._words(matrix)]
            case ops.Inverse(matrix) if (parts := split_scale(matrix))[0] is not ONE:
                return [(scale / parts[0], word) for scale, word in self._words(build.inverse(parts[1]))]
            case ops.Inverse(ops.Inverse(matrix)):
                return self._words(matrix)
            case ops.Add(terms) if self.varies(expr):
                return [pair for term in terms for pair in self._words(term)]
            case ops.Let(definition) if self.varies(expr):
                return self._words(definition)
        return [(ONE, (expr,))]


def transposed(word: tuple[Expr, ...]) -> tuple[Expr, ...]:
    return tuple(letter.T for letter in reversed(word))


def _partition(parts: Iterable[Expr], chosen: Callable[[Expr], bool]) -> tuple[list[Expr], list[Expr]]:
    parts = list(parts)
    return [part for part in parts if chosen(part)], [part for part in parts if not chosen(part)]


def _powers(core: Product) -> Expr:
    """Each base with its own exponent, in a fixed order, so that equal cores are one tree."""
    ordered = dict(sorted(core.powers.items(), key=lambda pair: str(pair[0])))
    return Product(ordered, core.exponents).tree()


def _apart(term: Term, taken: set[str]) -> Term:
    """With no index called by one of these names."""
    coefficient, core, plates = term.coefficient, term.core, []
    for index, first, last in term.plates:
        if index.name in taken:
            used = taken | coefficient.free | core.free | {plate[0].name for plate in term.plates}
            renaming = {index.name: (index := build.symbol(fresh_name("j", used, "l", "h")))}
            coefficient, core = substitute(coefficient, renaming), substitute(core, renaming)
        plates.append((index, first, last))
    return Term(coefficient, core, tuple(plates))


def _both(a: Term, b: Term) -> Term:
    a = _apart(a, set(b.tree().free)) if a.plates else a
    b = _apart(b, {*a.coefficient.free, *a.core.free}) if b.plates else b
    core = a.core * b.core if ONE in (a.core, b.core) else _powers(Product.of(a.core, b.core))
    return Term(_product(a.coefficient, b.coefficient), core, a.plates + b.plates)


def entry_terms(expr: Expr, whole: Expr, k: Expr) -> tuple[Expr, Expr] | None:
    """g and c, where expr is c plus the sum of g over k, and g involves only whole[k]. None if there are none."""
    if whole.name not in expr.free:
        return ZERO, expr
    if (index := _sole_index(expr, whole)) is not None:  # f(x[z]) is the sum over k of indicator(z == k) f(x[k])
        if not index.has(ops.Indexed, ops.Symbol):
            return None
        return ops.Indicator(ops.Equal(index, k)) * replace(expr, {index: k}), ZERO
    match expr:
        case ops.Let(definition):
            return entry_terms(definition, whole, k)
        case ops.Add(terms):
            parts = [pair for term in terms if (pair := entry_terms(term, whole, k))]
            mine, rest = (build.plus(*(pair[side] for pair in parts)) for side in (0, 1))
            return (mine, rest) if len(parts) == len(terms) else None
        case ops.Sum(body, j, first, last):
            if (first, last) == (ONE, whole.axes[0]) and _sole_index(body, whole) is j:
                return at(expr, k), ZERO
            if j is k:
                body = at(expr, j := build.symbol(fresh_name("j", body.free | {k.name})))
            if pair := entry_terms(body, whole, k):
                mine, rest = (ZERO if part is ZERO else ops.Sum(part, j, first, last) for part in pair)
                return mine, rest
        case ops.Neg() | ops.Mul() | ops.Div():
            core, coefficient = Product.of(expr, distribute=False).partition(lambda part: whole.name in part.free)
            if core.tree() is not expr and (pair := entry_terms(core.tree(), whole, k)):
                return coefficient.tree() * pair[0], coefficient.tree() * pair[1]
    return None


def _sole_index(expr: Expr, whole: Expr) -> Expr | None:
    """The first index of the array wherever it stands, if that is always the same and is not bound in the formula."""
    indices = set[Expr]()
    for part in walk(expr, enter=lambda part: whole.name in part.free):
        if isinstance(part, ops.Indexed) and part.whole is whole:
            indices.add(part.indices[0])
        elif whole in part.args:
            return None
    binders = (part for part in walk(expr) if isinstance(part, ops.Binder) and whole.name in part.free)
    bound = {binder.variable.name for binder in binders}
    return indices.pop() if len(indices) == 1 and all(index.free.isdisjoint(bound) for index in indices) else None
