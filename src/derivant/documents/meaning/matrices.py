"""Matrices that nobody declared. Read as scalars they would commute, and AB = BA would be proved.

So a link with a sign of matrices is posed for the most general shapes that fit it, which include the scalar ones.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from derivant.distributions.families import MULTIVARIATE_NORMAL, NORMAL
from derivant.documents.meaning.grammar.names import looks_like_matrix
from derivant.documents.meaning.guesses import Problem, stem_of
from derivant.documents.meaning.knowledge import Knowledge
from derivant.errors import ShapeError, UnsupportedError
from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.ops import rational

_MATRIX_OPS = (ops.Transpose, ops.Det, ops.Trace, ops.Norm)
_LINEAR = (ops.Add, ops.Neg, ops.Expectation, ops.Sum, ops.Integral, ops.Div, ops.Let)  # in their first operand
_IDENTITY, _ONES, _ZERO = "\\mathbf{I}", "\\mathbf{1}", "\\mathbf{0}"
Size = Expr | int  # a dimension, or the number of one that is still unknown
Sizes = tuple[Size, Size]
_SCALAR: Sizes = (ONE, ONE)


def _named(expr: Expr) -> Iterator[Expr]:
    """The names that must be matrices if `expr` is one. In a product, that is the last factor."""
    if isinstance(expr, (ops.Symbol, ops.Apply)):
        yield expr
    elif isinstance(expr, ops.Mul):
        yield from _named(expr.factors[-1])
    elif isinstance(expr, (*_LINEAR, ops.Transpose)) or (isinstance(expr, ops.Pow) and rational(expr.exponent) == -1):
        for arg in expr.terms if isinstance(expr, ops.Add) else expr.args[:1]:
            yield from _named(arg)


def marked(*sides: Expr) -> list[Expr]:
    """The scalars that these formulas transpose, or otherwise treat as matrices."""
    found: list[Expr] = []
    for part in walk(*sides):
        if isinstance(part, _MATRIX_OPS) and not any(inner.shape for inner in walk(part)):
            found += _named(part.matrix)
        elif isinstance(part, (ops.Symbol, ops.Apply)) and not part.shape and "\\mathbf" in stem_of(part):
            found.append(part)
    return found


def suspects(problem: Problem, known: Knowledge) -> list[Expr]:
    """The undeclared names that show a sign of being matrices, here or earlier in the document."""
    parts = list(walk(*problem.sides))
    names = [part for part in parts if isinstance(part, (ops.Symbol, ops.Apply)) and not part.shape]
    found = marked(*problem.sides) + [part for part in names if name_of(part) in known.shaped]
    if not known.complete:  # a capital between bars, as a variance, or inverted beside another capital
        scalars = _scalars(parts)
        capitals = [
            part for part in names if isinstance(part, ops.Symbol) and looks_like_matrix(part) and part not in scalars
        ]
        for part in parts:
            is_inverse = isinstance(part, ops.Pow) and (rational(part.exponent) or 0) < 0 and len(capitals) > 1
            if is_inverse or isinstance(part, (ops.Abs, ops.Law)):
                inside = _named(part.args[-1 if isinstance(part, ops.Law) else 0])
                found += [name for name in inside if name in capitals and name.name not in known.random]
    return [part for part in dict.fromkeys(found) if name_of(part) not in known.lexicon.declared]


def _scalars(parts: list[Expr]) -> set[Expr]:
    return {name for part in parts for slot in _scalar_slots(part) for name in _exposed(slot)}


def name_of(part: Expr) -> str:
    return str(part.function if isinstance(part, ops.Apply) else part.name)


def with_shapes(problem: Problem, suspected: list[Expr], known: Knowledge) -> Problem | None:
    """None if no shapes fit in which the suspects are more than scalars."""
    guess = _Guess(problem, suspected, known)
    try:
        sides = guess.sides()
    except (ShapeError, UnsupportedError):
        return None
    named = [part for part in guess.made.values() if isinstance(part, ops.Symbol) and part.shape]
    if not all(part in guess.made and guess.made[part].shape for part in suspected):
        return None
    names = {part.name for part in named}
    facts = [fact for fact in problem.context.facts if fact.free.isdisjoint(names)]
    facts += [ops.IsRandom(part) for part in named if problem.context.has(ops.IsRandom, symbol(part.name))]
    facts += [ops.IsDefinite(part) for part in named if part.name in known.covariances and part.rows is part.cols]
    context = Context((*problem.context.named, *named), tuple(facts)).with_dimensions_of(*sides)
    return replace(problem, sides=sides, context=context)


class _Guess:
    """Capitals are matrices, and a small letter is a vector only where a scalar cannot stand."""

    def __init__(self, problem: Problem, suspected: list[Expr], known: Knowledge) -> None:
        self._problem = problem
        self._fresh = count()
        self._parent: dict[Size, Size] = {}
        self._sizes: dict[Expr, Sizes] = {}
        self.made: dict[Expr, Expr] = {}
        parts = list(walk(*problem.sides))
        self._scalars = _scalars(parts)
        self._scalars |= {
            part for part in parts if isinstance(part, ops.Symbol) and part.name in known.lexicon.declared
        }
        capitals = [
            part for part in parts if isinstance(part, ops.Symbol) and looks_like_matrix(part) and not part.shape
        ]
        self._shaped = {*suspected, *capitals} - self._scalars
        taken = problem.free
        self._names = (symbol(name) for k in count(1) if (name := f"d_{k}" if k < 10 else f"d_{{{k}}}") not in taken)

    def sides(self) -> tuple[Expr, ...]:
        pairs = [self._problem.sides[k : k + 2] for k in range(0, len(self._problem.sides), 2)]
        for _ in range(6):  # each vector that is found may call for others
            before = len(self._shaped)
            self._parent, self._sizes = {}, {}
            for part in walk(*self._problem.sides):
                self._sizes[part] = self._infer(part)
            for pair in pairs:
                self._alike(pair)
            if len(self._shaped) == before:
                break
        for part in walk(*self._problem.sides):
            self.made[part] = self._build(part)
        return tuple(side for pair in pairs for side in ops.Equal(*map(self.made.__getitem__, pair)).args)

    def _find(self, size: Size) -> Size:
        while size in self._parent:
            size = self._parent[size]
        return size

    def _join(self, first: Size, second: Size) -> None:
        first, second = self._find(first), self._find(second)
        if first != second and (isinstance(first, int) or isinstance(second, int)):
            self._parent.update({first: second} if isinstance(first, int) else {second: first})

    def _of(self, part: Expr) -> Sizes:
        rows, cols = self._sizes[part]
        return self._find(rows), self._find(cols)

    def _promote(self, part: Expr) -> bool:
        """Make a scalar a vector, for the next round."""
        is_plain = not any(self._of(inner) != _SCALAR for inner in walk(part))
        names = (
            [name for name in _named(part) if isinstance(name, ops.Symbol) and name not in self._scalars]
            if is_plain
            else []
        )
        self._shaped.update(names)
        return bool(names)

    def _alike(self, parts: tuple[Expr, ...]) -> Sizes:
        model = next((self._of(part) for part in parts if self._of(part) != _SCALAR), _SCALAR)
        for part in parts:
            if part.free or not isinstance(part, ops.Number) or rational(part):
                if self._of(part) == _SCALAR != model and self._promote(part):
                    continue
                self._join(model[0], self._of(part)[0])
                self._join(model[1], self._of(part)[1])
        return model

    def _infer(self, part: Expr) -> Sizes:
        args = part.args
        if (
            isinstance(part, ops.Apply)
            and name_of(part) in (_IDENTITY, _ONES)
            and isinstance(length := part.subjects[0], ops.Symbol)
        ):
            return length, length if name_of(part) == _IDENTITY else ONE
        if isinstance(part, ops.Apply) and name_of(part) == _ZERO:
            return next(self._fresh), next(self._fresh)
        if isinstance(part, ops.Symbol) and part in self._shaped:
            rows = next(self._fresh)
            is_matrix = looks_like_matrix(symbol(part.name.replace("\\mathbf{", "")))
            return rows, rows if part.name in ("I", _IDENTITY) else next(self._fresh) if is_matrix else ONE
        if isinstance(part, (ops.Symbol, ops.Identity, ops.Ones, ops.Zero, ops.Entry, ops.Vector)) or not args:
            return part.rows, part.cols
        first = self._of(part.args[0])
        if isinstance(part, ops.Add):
            return self._alike(args)
        if isinstance(part, ops.Mul):
            return self._product(args)
        if isinstance(part, ops.Transpose):
            return first[1], first[0]
        if isinstance(part, (ops.Pow, ops.Det, ops.Trace, ops.Inverse)) or (
            isinstance(part, ops.Abs) and first[1] is not ONE
        ):
            self._join(*first)
        if (
            isinstance(part, ops.Density)
            and part.law.family is NORMAL
            and (spread := self._of(part.law.parameters[1])) != _SCALAR
        ):
            self._join(*spread)
            for vector in (part.at, part.law.parameters[0]):
                if not self._promote(vector) and vector.free:
                    self._join(self._of(vector)[0], spread[0])
                    self._join(self._of(vector)[1], ONE)
        if isinstance(part, (ops.Variance, ops.Covariance)):
            self._join(first[1], ONE)
            self._join(self._of(args[-1])[1], ONE)
            return first[0], self._of(args[-1])[0]
        if isinstance(part, ops.Derivative):
            return first if first != _SCALAR else self._of(part.variable)
        for slot in _scalar_slots(part):
            for size in self._of(slot):
                self._join(size, ONE)
        return first if isinstance(part, (*_LINEAR, ops.Pow, ops.Inverse)) else _SCALAR

    def _product(self, factors: tuple[Expr, ...]) -> Sizes:
        rows, cols = _SCALAR
        for factor in factors:
            rows, cols, sizes = self._find(rows), self._find(cols), self._of(factor)
            if sizes == _SCALAR:
                if cols is not ONE and not isinstance(factor, ops.Pow) and self._promote(factor):
                    cols = ONE
            elif (rows, cols) == _SCALAR:
                rows, cols = sizes
            else:
                self._join(cols, sizes[0])
                cols = sizes[1]
        return rows, cols

    def _size(self, size: Size) -> Expr:
        size = self._find(size)
        if isinstance(size, int):
            self._parent[size] = size = next(self._names)
        return size

    def _build(self, part: Expr) -> Expr:
        args = [self.made[arg] for arg in part.args]
        if isinstance(part, (ops.Symbol, ops.Apply)) and not part.shape and self._of(part) != _SCALAR:
            rows, cols = map(self._size, self._sizes[part])
            if name_of(part) == _ZERO:
                return ops.Zero(rows, cols)
            if name_of(part) in ("I", _IDENTITY, _ONES):
                return (ops.Ones if name_of(part) == _ONES else ops.Identity)(rows)
            return symbol(part.name, rows, cols)
        if isinstance(part, ops.Law):
            return (
                part
                if not any(arg.shape for arg in args) or part.family is not NORMAL
                else MULTIVARIATE_NORMAL.of(*args)
            )
        if isinstance(part, ops.Abs) and args[0].shape:
            return (ops.Norm if args[0].is_vector else ops.Det)(*args)
        if isinstance(part, ops.Pow) and args[0].shape and rational(args[1]) == -1:
            return ops.Inverse(args[0])
        if isinstance(part, ops.Density) and isinstance(law := self.made[part.law], ops.Law):
            at = self.made[part.at]
            family = MULTIVARIATE_NORMAL if at.shape and part.law.family is NORMAL else law.family
            return ops.Density(at, family.law_of(at, law.parameters))
        if isinstance(part, ops.Integral) and args[1].shape and not args[1].is_vector:
            raise ShapeError("an integral over a matrix")
        return part.with_args(args)


def _scalar_slots(part: Expr) -> tuple[Expr, ...]:
    match part:
        case ops.Div(_, slot) | ops.Pow(_, slot):
            return (slot,)
        case ops.Binder(_, _, lower, upper):
            return lower, upper
    return part.args if isinstance(part, (ops.Function, ops.Extreme)) and not isinstance(part, ops.Abs) else ()


def _exposed(slot: Expr) -> list[Expr]:
    """The names that must be scalars where a scalar is wanted: those outside any transpose or determinant."""

    def is_open(part: Expr) -> bool:
        return not isinstance(part, (*_MATRIX_OPS, ops.Abs, ops.Apply, ops.Density)) and not (
            isinstance(part, ops.Mul) and part.has(ops.Transpose)
        )

    return [part for part in walk(slot, enter=is_open) if isinstance(part, ops.Symbol)]
