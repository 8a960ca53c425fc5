"""A named distribution: what a derivation recognises, and what `derivant.StudentT(5)` makes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from derivant.bridge.python_numbers import from_number
from derivant.distributions.families import FAMILIES
from derivant.distributions.family import Family
from derivant.errors import DomainError, NotationError
from derivant.notation import INFINITY, ONE, ZERO, Expr, ops, symbols, walk
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.ops import fresh_name
from derivant.notation.reader import read
from derivant.notation.rewrite import substitute
from derivant.numeric.arguments import as_number, as_spelled, as_vectors, check_names
from derivant.numeric.evaluator import Evaluator
from derivant.numeric.frozen.kinds import numeric_law
from derivant.numeric.frozen.methods import NumericLaw
from derivant.numeric.frozen.randomness import as_generator, as_size
from derivant.numeric.frozen.scalars import as_probability
from derivant.numeric.labels import Axis, labelled, labelled_axes, require_aligned

_UNLABELLED = (float, np.ndarray, np.float64, int, list)


class Law:
    """A family with its parameters. Once those are numbers or arrays, its methods are those of scipy.stats."""

    def __init__(
        self,
        node: Expr,
        context: Context | None = None,
        symbols: Mapping[str, Any] | None = None,
        values: Mapping[str, Any] | None = None,
        axes: Sequence[Axis] = (),
    ) -> None:
        assert isinstance(node, ops.Law)
        self.node, self.context = node, context or Context()
        self.family: Family = node.family
        self.name = self.family.name
        self._symbols, self._values = dict(symbols or {}), dict(values or {})
        self._axes = tuple(axes)  # the labels that the values came with

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_numeric"}

    def at(self, /, **values: object) -> Law:
        """This law with numbers or arrays for some of its symbols. Other names of its context are ignored."""
        names, shaped = _names_in(self.node, self.context)
        check_names(values := as_spelled(values, names), (), names)
        numbers = self._values | {
            name: (as_vectors if name in shaped else as_number)(name, value) for name, value in values.items()
        }
        axes = [*(axis for axis in self._axes if axis.argument not in values), *labelled_axes(values, shaped)]
        require_aligned(axes)
        for matrix in shaped.values():
            for size, count in zip(matrix.args, np.shape(numbers.get(matrix.name, 0)), strict=False):
                if isinstance(size, ops.Symbol):
                    numbers.setdefault(size.name, float(count))
        law = Law(self.node, self.context, self._symbols, numbers, axes)
        if self.node.free <= numbers.keys():
            _ = law._numeric  # refuse invalid parameters now
        return law

    @cached_property
    def _shown(self) -> Expr:
        """The node with the single numbers written in."""
        sizes = {size.name for matrix in symbols(self.node) for size in symbols(*matrix.args)}
        single = {
            name: from_number(value)  # type: ignore[arg-type]
            for name, value in self._values.items()
            if isinstance(value, float | Fraction) and value == value and name not in sizes
        }
        return substitute(self.node, single, tidy=True)

    @property
    def parameters(self) -> dict[str, Any]:
        """By the family's names: SymPy values, or arrays where arrays were given."""
        from derivant.bridge.outward import to_sympy

        return {
            name: self._value_of(own)
            if shown.free & self._values.keys() and own.free <= self._values.keys()
            else to_sympy(shown, self._symbols)
            for name, own, shown in zip(self.family.parameters, self.node.parameters, self._shown.args, strict=True)
        }

    def __repr__(self) -> str:
        arrays = [name for name in sorted(self._shown.free) if getattr(self._values.get(name), "ndim", 0)]
        return str(self._shown) + (f" with arrays for {', '.join(arrays)}" if arrays else "")

    def _repr_html_(self) -> str:
        """With the value of each parameter for which all the numbers have been given."""
        from derivant.typesetting.cards import Card

        law = self.node if self.node.has(ops.Let) else self._shown
        card = Card(law, settings=self.context.settings).say(law).defining(law)
        parameters = zip(self.family.parameters, self.node.parameters, law.args, strict=True)
        rows = [
            (
                name,
                np.array2string(
                    np.asarray(self._value_of(own), float), formatter={"all": "{:.7g}".format}, threshold=50
                ),
            )
            for name, own, shown in parameters
            if shown.free and own.free <= self._values.keys()
        ]
        return str(card.table(("parameter", "value"), rows) if rows else card)

    def _value_of(self, parameter: Expr) -> Any:
        return Evaluator(parameter, self.context)(**{name: self._values[name] for name in parameter.free})

    @cached_property
    def _numeric(self) -> NumericLaw:
        if not self.node.free <= self._values.keys() and (
            missing := [part.name for part in symbols(self.node) if part.name not in self._values]
        ):
            raise DomainError(f"{self} needs numbers: give them with .at({', '.join(f'{n}=...' for n in missing)})")
        node, context, computed = _for_numbers(self.node, self.context)
        values = {name: self._value_of(parameter) for name, parameter in computed.items()}
        return numeric_law(node, context, values | {k: value for k, value in self._values.items() if k in node.free})

    def _at_each(self, name: str, given: Any, method: Callable[..., Any], *options: bool) -> Any:
        """A method at points or probabilities. Their labels must agree with the parameters', and label the result."""
        numbers = as_probability(given) if name != "x" else (as_vectors if self.family.axes else as_number)(name, given)
        if type(given) in _UNLABELLED and not self._axes:
            return method(numbers, *options)
        shaped = {name: symbol(name, *self.family.shape(self.node.parameters) or ())} if self.family.axes else {}
        require_aligned(axes := [*labelled_axes({name: given}, shaped), *self._axes])
        return labelled(method(numbers, *options), axes, name=getattr(given, "name", None) if not shaped else None)

    def pdf(self, x: object) -> Any:
        """The density, or for a discrete law the probability, at x. A vector's entries run along the last axis."""
        return self._at_each("x", x, self._numeric.density, False)

    def logpdf(self, x: object) -> Any:
        return self._at_each("x", x, self._numeric.density, True)

    pmf, logpmf = pdf, logpdf

    def cdf(self, x: object) -> Any:
        """P(X ≤ x)."""
        return self._at_each("x", x, self._numeric.tail, False)

    def sf(self, x: object) -> Any:
        """P(X > x)."""
        return self._at_each("x", x, self._numeric.tail, True)

    def logcdf(self, x: object) -> Any:
        """log P(X ≤ x), also where the probability is too small for a float, or too near 1."""
        return self._at_each("x", x, self._numeric.tail, False, True)

    def logsf(self, x: object) -> Any:
        """log P(X > x)."""
        return self._at_each("x", x, self._numeric.tail, True, True)

    def ppf(self, q: object) -> Any:
        """The least x with P(X ≤ x) ≥ q."""
        return self._at_each("q", q, self._numeric.quantile, False)

    def isf(self, q: object) -> Any:
        """The least x with P(X > x) ≤ q."""
        return self._at_each("q", q, self._numeric.quantile, True)

    def interval(self, confidence: object = 0.95) -> tuple[Any, Any]:
        """The ends of the interval that holds this much probability, with equal tails outside it."""

        def end(inside: Any, upper: bool) -> Any:
            if (is_narrow := (inside > 0) & (inside < 0.01)) is not False and np.any(is_narrow):
                # 1 - inside would round its digits away
                inside = np.frompyfunc(lambda cell: Fraction(cell) if cell == cell else cell, 1, 1)(inside)
            return self._numeric.quantile((1 - inside) / 2, upper)

        return self._at_each("confidence", confidence, end, False), self._at_each("confidence", confidence, end, True)

    def rvs(self, size: int | Sequence[int] | None = None, random_state: Any = None, *, seed: Any = None) -> Any:
        """Random draws, in an array of shape `size` followed by the axes of a vector or a matrix.

        `random_state`, or `seed`, is a whole number or a NumPy Generator. Without one, NumPy's global state is used.
        """
        drawn = self._numeric.draws(as_size(size), as_generator(random_state, seed))
        return labelled(drawn, self._axes) if size is None and not self.family.axes else drawn

    def _summary(self, name: str) -> Any:
        value = self._numeric.summary(name)
        if not self._axes:
            return value
        is_draw_like = self.family.over_vectors and name in ("mean", "var", "std")
        return labelled(value, self._axes, [self._numeric.form.x.rows] * np.ndim(value) if is_draw_like else None)

    def median(self) -> Any:
        return self._summary("median")

    def entropy(self) -> Any:
        """-E[log p(X)], in nats."""
        return self._summary("entropy")

    def support(self) -> tuple[Any, Any]:
        """The least and the greatest value; of a vector, those of each entry."""
        return self._summary("lowest"), self._summary("highest")

    def _moment(self, order: int) -> Any:
        """While symbols lack numbers it is SymPy's, as a Piecewise if it is finite only under a condition."""
        name = ("mean", "var")[order - 1]
        if self.node.free <= self._values.keys():
            return self._summary(name)
        import sympy

        from derivant.bridge.outward import to_sympy

        parameters, family = self._shown.args, self.family
        text, x = (family.mean, family.variance)[order - 1], family.variable(parameters)
        if text is None or x is None or self._shown.free & self._values.keys():
            return self._summary(name)  # which asks for the numbers that are missing
        needs = (family.instance(fact, x, parameters) for fact in family.moments_need[order - 1 : order])
        conditions = [to_sympy(fact, self._symbols) for fact in needs if fact not in self.context.facts]
        value = to_sympy(family.instance(text, x, parameters), self._symbols)
        return sympy.Piecewise((value, *conditions)) if conditions else value

    def mean(self) -> Any:
        return self._moment(1)

    def var(self) -> Any:
        """The variance; of a vector, the covariance matrix."""
        return self._moment(2)

    def std(self) -> Any:
        """The standard deviation; of a vector, that of each entry."""
        return self._summary("std")

    def to_scipy(self) -> Any:
        """The same distribution, frozen, from scipy.stats: for whatever else is not here."""
        return self._numeric.to_scipy()


@lru_cache(maxsize=256)
def _names_in(node: ops.Law, context: Context) -> tuple[frozenset[str], dict[str, Expr]]:
    """All that may be given a value, and the symbols of the vectors and matrices."""
    names = node.free.union(context.names, *(fact.free for fact in context.facts))
    return names, {part.name: part for part in symbols(node, *context.named) if part.shape}


@lru_cache(maxsize=256)
def _for_numbers(node: ops.Law, context: Context) -> tuple[ops.Law, Context, dict[str, Expr]]:
    """The law with a new symbol for each formula in matrices, its conditions, and what those symbols stand for.

    Formulas in scalars stay, so that sd=1e-200 is never squared. So does an inverse, which rounding would spoil.
    """
    parameters, computed = list(node.parameters), {}
    for k, (parameter, own) in enumerate(zip(parameters, node.family.generic()[1], strict=True)):
        given = parameter.matrix if isinstance(parameter, ops.Inverse) else parameter
        if not isinstance(given, ops.Symbol) and any(part.shape for part in walk(parameter)):
            parameters[k] = symbol(fresh_name(own.name, node.free), parameter.rows, parameter.cols)
            computed[parameters[k].name] = parameter
    node = node.family.of(*parameters)
    facts = (fact for fact in context.facts if fact.free <= node.free)
    return node, Context(tuple(part for part in symbols(node) if part.shape), tuple(facts)), computed


def constructor(name: str) -> Callable[..., Law]:
    """The function behind `derivant.Normal` and its like."""
    family = FAMILIES[name]

    def construct(*positional: object, **named: object) -> Law:
        return _law(family, positional, named)

    construct.__name__ = construct.__qualname__ = name
    construct.__doc__ = f"{family.usage()}: a {family.title} law. Parameters are numbers, arrays, text or SymPy."
    return construct


def _law(family: Family, positional: tuple[Any, ...], named: Mapping[str, Any]) -> Law:
    """Each number stands in the law as a symbol, so that one compiled formula serves every value."""
    wider = family.multivariate
    if wider and any(key in wider.spread and (key not in family.spread or np.ndim(named[key]) == 2) for key in named):
        family = wider
    if len(positional) > len(family.parameters) or family.spread_name in family.parameters[: len(positional)]:
        shown = (str(value) if np.ndim(value) == 0 else "..." for value in positional)
        family.law([symbol(text) for text in shown], {})  # raises, with the readings that might be meant
    given = dict(enumerate([*positional, *named.values()]))
    keys = (*family.parameters[: len(positional)], *named)
    formulas, context, own = _formulas({k: value for k, value in given.items() if _is_formula(value)})
    trees = tuple(formulas.get(k) or _fixed(family, keys[k], value) for k, value in given.items())
    node, context, names = _with_symbols(family, keys, len(positional), trees, context)
    return Law(node, context, own).at(**{name: given[k] for k, name in names.items()})


def _declared(family: Family, key: str) -> Expr | None:
    """The declaration's symbol for the parameter that this keyword gives."""
    name = family.spread_name if key in family.spread else key
    return family.generic()[1][family.parameters.index(name)] if name in family.parameters else None


def _fixed(family: Family, key: str, value: Any) -> Expr | None:
    """The tree for a number that is no mere value: the 0 that stands for a vector, or an infinite end."""
    if (declared := _declared(family, key)) is None:
        return ONE  # the family will refuse this keyword
    if declared.shape and np.ndim(value) == 0 and value == 0:
        return ZERO
    if key in family.at_infinity and np.ndim(value) == 0 and abs(value) == np.inf:
        return INFINITY if value > 0 else -INFINITY
    return None


@lru_cache(maxsize=256)
def _with_symbols(
    family: Family, keys: tuple[str, ...], unnamed: int, given: tuple[Expr | None, ...], context: Context
) -> tuple[Expr, Context, dict[int, str]]:
    """The law with a symbol for each argument that has no tree, its context, and those symbols' names by place."""
    taken, trees, names = set[str]().union(*(tree.free for tree in given if tree is not None)), [], {}
    for k, (key, tree) in enumerate(zip(keys, given, strict=True)):
        if tree is None:
            names[k] = fresh_name(key, taken)
        trees.append(symbol(names[k], *(_declared(family, key) or ONE).args) if tree is None else tree)
        if key in family.spread and not trees[k].shape and trees[k].free <= {*names.values()}:
            context = context.assuming(ops.Greater(trees[k], 0))  # squaring would hide sd=-2
    node = family.law(trees[:unnamed], dict(zip(keys[unnamed:], trees[unnamed:], strict=True)))
    return node, context.with_dimensions_of(node), names


def _is_formula(value: object) -> bool:
    return isinstance(value, str | Expr) or hasattr(value, "free_symbols")


def _formulas(given: Mapping[int, Any]) -> tuple[dict[int, Expr], Context, dict[str, Any]]:
    """Text, trees and SymPy expressions as trees, with the facts and the symbols that SymPy brings."""
    trees = {k: read(value, Context()) if isinstance(value, str) else value for k, value in given.items()}
    context, own = Context(), {}
    if foreign := {k: value for k, value in trees.items() if not isinstance(value, Expr)}:
        from derivant.bridge.inward import SympyReader

        reader = SympyReader(foreign.values(), context)
        trees |= {k: reader.read(value) for k, value in foreign.items()}
        context, own = reader.context.assuming(*reader.flags(*trees.values())), reader.symbols
    for tree in trees.values():
        if isinstance(tree, ops.Relation):
            raise NotationError(f"a parameter is a quantity, and {tree} is not")
    return trees, context, own
