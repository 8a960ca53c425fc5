"""A named distribution: what a derivation recognises, and what `derivant.StudentT(5)` makes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from derivant.numeric.frozen.methods import NumericLaw
    from derivant.numeric.labels import Axis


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

    def at(self, /, **values: object) -> Law:
        """This law with numbers or arrays for some of its symbols. Other names of its context are ignored."""
        import numpy as np

        from derivant.numeric.arguments import as_number, as_vectors, check_names
        from derivant.numeric.labels import labelled_axes, require_aligned

        check_names(values, (), self.node.free.union(self.context.names, *(fact.free for fact in self.context.facts)))
        shaped = {part.name: part for part in symbols(self.node, *self.context.named) if part.shape}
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

    def _value_of(self, parameter: Expr) -> Any:
        from derivant.numeric.evaluator import Evaluator

        return Evaluator(parameter, self.context)(**{name: self._values[name] for name in parameter.free})

    @cached_property
    def _numeric(self) -> NumericLaw:
        """Formulas in scalars stay formulas, so that sd=1e-200 is never squared; those in matrices are evaluated."""
        from derivant.numeric.frozen.methods import NumericLaw

        if missing := [part.name for part in symbols(self.node) if part.name not in self._values]:
            raise DomainError(f"{self} needs numbers: give them with .at({', '.join(f'{n}=...' for n in missing)})")
        parameters, values = list(self.node.parameters), {}
        for k, (parameter, own) in enumerate(zip(parameters, self.family.generic()[1], strict=True)):
            given = (
                parameter.matrix if isinstance(parameter, ops.Inverse) else parameter
            )  # a rounded inverse would lose digits
            if not isinstance(given, ops.Symbol) and any(part.shape for part in walk(parameter)):
                parameters[k] = symbol(fresh_name(own.name, self.node.free), parameter.rows, parameter.cols)
                values[parameters[k].name] = self._value_of(parameter)
        node = self.family.of(*parameters)
        values |= {name: value for name, value in self._values.items() if name in node.free}
        facts = (fact for fact in self.context.facts if fact.free <= node.free)
        return NumericLaw(node, Context(tuple(part for part in symbols(node) if part.shape), tuple(facts)), values)

    def _beside(self, name: str, argument: object) -> NumericLaw:
        """The numerical law, once it is seen that this argument's labels agree with those of the parameters."""
        from derivant.numeric.labels import labelled_axes, require_aligned

        if self._axes:
            shaped = {name: symbol(name, *self.family.shape(self.node.parameters) or ())} if self.family.axes else {}
            require_aligned([*self._axes, *labelled_axes({name: argument}, shaped)])
        return self._numeric

    def pdf(self, x: object) -> Any:
        """The density, or for a discrete law the probability, at x. A vector's entries run along the last axis."""
        return self._beside("x", x).density(x)

    def logpdf(self, x: object) -> Any:
        return self._beside("x", x).density(x, log=True)

    pmf, logpmf = pdf, logpdf

    def cdf(self, x: object) -> Any:
        """P(X ≤ x)."""
        return self._beside("x", x).tail(x, upper=False)

    def sf(self, x: object) -> Any:
        """P(X > x)."""
        return self._beside("x", x).tail(x, upper=True)

    def ppf(self, q: object) -> Any:
        """The least x with P(X ≤ x) ≥ q."""
        return self._beside("q", q).quantile(q, upper=False)

    def isf(self, q: object) -> Any:
        """The least x with P(X > x) ≤ q."""
        return self._beside("q", q).quantile(q, upper=True)

    def interval(self, confidence: object = 0.95) -> tuple[Any, Any]:
        """The ends of the interval that holds this much probability, with equal tails outside it."""
        return self._beside("confidence", confidence).interval(confidence)

    def _moment(self, order: int) -> Any:
        """While symbols lack numbers it is SymPy's, as a Piecewise if it is finite only under a condition."""
        if self.node.free <= self._values.keys():
            return self._numeric.moment(order)
        import sympy

        from derivant.bridge.outward import to_sympy

        parameters, family = self._shown.args, self.family
        text, x = (family.mean, family.variance)[order - 1], family.variable(parameters)
        if text is None or x is None or self._shown.free & self._values.keys():
            return self._numeric.moment(order)  # which asks for the numbers that are missing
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
        return self._numeric.moment(2, root=True)

    def to_scipy(self) -> Any:
        """The same distribution, frozen, from scipy.stats: for random draws and whatever else is not here."""
        return self._numeric.to_scipy()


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
    import numpy as np

    wider = family.multivariate
    if wider and any(key in wider.spread and (key not in family.spread or np.ndim(named[key]) == 2) for key in named):
        family = wider
    if len(positional) > len(family.parameters) or family.spread_name in family.parameters[: len(positional)]:
        shown = (str(value) if np.ndim(value) == 0 else "..." for value in positional)
        family.law([symbol(text) for text in shown], {})  # raises, with the readings that might be meant
    given = [*zip(family.parameters, positional, strict=False), *named.items()]
    formulas, context, own = _formulas({k: value for k, (_, value) in enumerate(given) if _is_formula(value)})
    taken = set[str]().union(*(formula.free for formula in formulas.values()))
    declared = dict(zip(family.parameters, family.generic()[1], strict=True))
    values = {}
    for k, (key, value) in enumerate(given):
        model = declared.get(family.spread_name or key if key in family.spread else key)
        if k in formulas or model is None:
            continue
        if model.shape and np.ndim(value) == 0 and value == 0:
            formulas[k] = ZERO
            continue
        if key in family.at_infinity and np.ndim(value) == 0 and abs(value) == np.inf:
            formulas[k] = INFINITY if value > 0 else -INFINITY
            continue
        formulas[k] = symbol(fresh_name(key, taken), *model.args)
        values[formulas[k].name] = value
    trees = [formulas.get(k, ONE) for k in range(len(given))]
    for (key, _), tree in zip(given, trees, strict=True):
        if key in family.spread and not tree.shape and tree.free <= values.keys():  # squaring would hide sd=-2
            context = context.assuming(ops.Greater(tree, 0))
    node = family.law(trees[: len(positional)], dict(zip(named, trees[len(positional) :], strict=True)))
    return Law(node, context.with_dimensions_of(node), own).at(**values)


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
