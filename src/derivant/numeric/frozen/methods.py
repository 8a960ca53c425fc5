"""The numerical methods that every law has, computed from its family's declaration by evaluators."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from derivant.distributions.family import Family
from derivant.errors import DomainError, LimitError, NotDerivedError, ShapeError
from derivant.notation import INFINITE, INFINITY, MINUS_INFINITY, ONE, Expr, ops
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.ops import fresh_name
from derivant.numeric.arguments import Number, Values, common_shape, everywhere, has_nan, select
from derivant.numeric.conditions import Condition, is_checkable
from derivant.numeric.evaluator import Evaluator
from derivant.numeric.point import Point


class Form:
    """A `law` node's formulas, compiled once for all the values that its symbols may take."""

    def __init__(self, node: ops.Law, context: Context) -> None:
        self.node, self.stated, family = node, context, node.family
        self.is_shaped = any(parameter.shape for parameter in node.parameters)
        self.x = symbol(fresh_name("x", node.free), *family.shape(node.parameters) or ())
        self.context = context.assuming(*family.closed_constraints(self.x, node.parameters)).with_dimensions_of(node)
        self.conditions = [Condition(fact) for fact in self.context.facts if is_checkable(fact)]
        self.density = ops.Density(self.x, node)
        self.ends: tuple[Expr, Expr] = family.limits(self.x, node.parameters)
        self.finite_ends = [side for side, end in enumerate(self.ends) if end not in INFINITE]
        self.instance = lru_cache(None)(lambda text: family.instance(text, self.x, node.parameters))
        self.function = lru_cache(None)(self._function)

    def _function(self, formula: Expr | str, log: bool = False) -> Callable[[Values], Any]:
        """A tree, or a formula of the declaration, as a function of a mapping that may hold more than it needs."""
        expr = self.instance(formula) if isinstance(formula, str) else formula
        needed = expr.free | self.node.free if self.is_shaped else expr.free
        evaluate = Evaluator(expr, self.context, log=log, accepts=needed)
        return lambda values: evaluate(**{name: values[name] for name in needed if name in values})

    def value(self, expr: Expr, values: Values) -> Any:
        if isinstance(expr, ops.Symbol) and type(value := values.get(expr.name)) is float:
            return value
        if (number := ops.rational(expr)) is not None:
            return float(number)
        return {INFINITY: np.inf, MINUS_INFINITY: -np.inf}.get(expr) or self.function(expr)(values)

    def require(self, values: Values) -> None:
        if infinite := [name for name, value in values.items() if not everywhere(abs(value) != np.inf)]:
            raise DomainError(f"the parameters of a law must be finite, and {infinite[0]} is not")
        if self.is_shaped:
            self.function(ONE)(values)  # its evaluator checks the conditions
            return
        common_shape(values)
        for condition in self.conditions:
            condition.require(Point(values))


form_of = lru_cache(maxsize=256)(Form)
_condition = lru_cache(maxsize=512)(Condition)


@contextmanager
def drawing(family: Family, has_numbers: bool) -> Iterator[None]:
    """With what stops a sampler raised in the user's terms."""
    if not has_numbers:
        raise DomainError("nothing can be drawn from a law with NaN among its parameters")
    try:
        yield
    except (ValueError, TypeError, np.linalg.LinAlgError) as error:
        raise LimitError(f"floats cannot hold the draws of this {family.title} law: {error}") from None


class NumericLaw:
    """A form with a valid value for each of its symbols. Its vectors and matrices are symbols, or their inverses."""

    def __init__(self, form: Form, values: Values) -> None:
        self.form, self.values = form, values
        self.family: Family = form.node.family
        self._summaries: dict[str, Any] = {}

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """That of the parameters, if they are arrays of scalars: there is a law for each place."""
        return common_shape(self._scalars)

    @property
    def _scalars(self) -> Values:
        shaped = {part.name for part in self.form.context.named if part.shape}
        return {name: value for name, value in self.values.items() if name not in shaped}

    def density(self, x: Any, log: bool = False) -> Any:
        raise NotImplementedError

    def tail(self, x: Any, upper: bool, log: bool = False) -> Any:
        """P(X ≤ x), or with `upper` P(X > x)."""
        raise NotDerivedError(f"a {self.family.title} law has no distribution function in closed form")

    def quantile(self, chance: Any, upper: bool) -> Any:
        """The least x with P(X ≤ x) ≥ chance, or with `upper` the least with P(X > x) ≤ chance."""
        return self.tail(chance, upper)

    def summary(self, name: str) -> Any:
        """The mean, var, std, median, entropy, lowest or highest. Each is worked out once."""
        if name not in self._summaries:
            self._summaries[name] = self._summary(name)
        value = self._summaries[name]
        return value.copy() if isinstance(value, np.ndarray) else value

    def _summary(self, name: str) -> Any:
        match name:
            case "median":
                return self.quantile(0.5, upper=False)
            case "entropy":
                return plain(self._entropy(), self.shape)
            case "lowest" | "highest":
                end = self._ends(self.values)[name == "highest"]
                return plain(np.where(self._has_numbers(self.values), end, np.nan), self.shape)
        return self._moment(1 if name == "mean" else 2, root=name == "std")

    def _ends(self, values: Values) -> list[Any]:
        return [self.form.value(end, values) for end in self.form.ends]

    def _has_numbers(self, values: Values) -> Any:
        return True if self.form.is_shaped else ~has_nan(values)

    def _select(self, values: Values, shape: tuple[int, ...], places: Any) -> Values:
        return values if self.form.is_shaped else select(values, shape, places)

    def _parameters(self, values: Values) -> list[Any]:
        """The family's own, as floats."""
        return [np.asarray(self.form.value(parameter, values), float)[()] for parameter in self.form.node.parameters]

    @cached_property
    def _own_parameters(self) -> list[Any]:
        return self._parameters(self.values)

    def _entropy(self) -> Any:
        assert self.family.entropy
        return self.form.function(self.family.entropy)(self.values)

    def _for_each_law(self, work: Callable[..., Any], *arguments: Number) -> Any:
        """`work(law, *arguments)` at each place of the broadcast arrays, with single numbers for all."""

        def at_place(*numbers: Any) -> Any:
            values = dict(zip(self.values, numbers, strict=False))
            return np.nan if has_nan(values) else work(type(self)(self.form, values), *numbers[len(values) :])

        numbers = [*self.values.values(), *arguments]
        return np.asarray(np.frompyfunc(at_place, len(numbers), 1)(*numbers), float)

    def _moment(self, order: int, root: bool) -> Any:
        """The mean or the variance. One that diverges is inf, or NaN if the mean does so in both directions.

        A `root` is taken inside the formula, since the variance may be beyond the floats where its root is not.
        """
        family, form = self.family, self.form
        formula = (family.mean, family.variance)[order - 1]
        if formula is None:
            return plain(np.nan, self.shape)
        point = Point(self.values)
        exists = [np.asarray(_condition(form.instance(need)).holds(point)) for need in family.moments_need[:order]]
        if form.x.is_vector and order == 2 and not all(exists):
            variances = np.full(len(self.summary("mean")), np.inf if exists[0] else np.nan)
            return variances if root else np.where(np.eye(len(variances)), variances, np.nan)
        value = self._root(formula) if root else form.function(formula)(self.values)
        if exists:
            is_undefined = ~exists[0] & (family.support == ("-oo", "oo")) | ~np.asarray(self._has_numbers(self.values))
            value = np.where(is_undefined, np.nan, np.where(exists[-1], value, np.inf))
        return plain(value, np.shape(value) if form.is_shaped else self.shape)

    def _root(self, formula: str) -> Any:
        form, variance = self.form, self.form.instance(formula)
        if not variance.shape:
            return form.function(ops.Sqrt(variance))(self.values)
        if not form.x.is_vector:  # a matrix has a variance for each entry
            return np.sqrt(form.function(variance)(self.values))
        k = symbol(fresh_name("k", form.density.free))
        indices = np.arange(1.0, len(self.summary("mean")) + 1)
        return form.function(ops.Sqrt(ops.Entry(variance, k, k)))({**self.values, k.name: indices})

    def draws(self, size: tuple[int, ...] | None, rng: np.random.Generator) -> Any:
        """The batch's axes come first, and then those of a vector or a matrix."""
        batch = self.shape if size is None else size
        if self.shape and not _broadcasts(self.shape, batch):
            raise ShapeError(f"the parameters have shape {self.shape}, which does not broadcast to the size {batch}")
        with drawing(self.family, self._can_draw):
            if self.family.sampler is None:
                return self._twin.rvs(batch or None, rng)
            drawn = self.family.sampler(rng, batch, *self._own_parameters)
        return drawn if batch or self.family.axes else np.asarray(drawn).item()

    @cached_property
    def _can_draw(self) -> bool:
        return all(everywhere(value == value) for value in self.values.values())

    @cached_property
    def _twin(self) -> Any:
        return self.to_scipy()

    def to_scipy(self, values: Values | None = None) -> Any:
        from scipy import stats

        if self.family.scipy is None:
            raise NotDerivedError(f"scipy.stats has no {self.family.title} distribution")
        (name, texts), values = self.family.scipy, self.values if values is None else values
        arguments = {key: self.form.value(self.form.instance(text), values) for key, text in texts.items()}
        if self.family.discrete and "n" in self.family.parameters and np.all(abs(arguments["n"]) < 2**63):
            arguments["n"] = np.asarray(arguments["n"]).astype(int)[()]  # NumPy draws no count from a float of trials
        return getattr(stats, name)(**arguments)


def _broadcasts(shape: tuple[int, ...], whole: tuple[int, ...]) -> bool:
    return len(shape) <= len(whole) and all(own in (1, n) for own, n in zip(shape[::-1], whole[::-1], strict=False))


def plain(value: Any, shape: tuple[int, ...]) -> Any:
    return np.broadcast_to(value, shape).astype(float) if shape else float(value)
