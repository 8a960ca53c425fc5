"""A family of distributions: one declaration that recognition, printing, reading and evaluation all use."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from derivant.distributions.spellings import is_other_name, our_keyword
from derivant.errors import NotationError, ShapeError
from derivant.notation import INFINITE, ONE, ZERO, Expr, ops
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.declarations import read_declarations
from derivant.notation.ops import describe, fit, is_unsized
from derivant.notation.reader import read
from derivant.notation.rewrite import replace, substitute, transform


@dataclass(frozen=True, eq=False)
class Family:
    """Formulas are text in the variable `x`, the parameters' names, and the sizes that `valid` gives them."""

    name: str
    title: str  # in a sentence: "the kernel of a {title} density"
    spellings: tuple[str, ...]  # names in LaTeX; the first is the one printed
    parameters: tuple[str, ...]
    formula: str | Expr
    valid: tuple[str, ...]  # declarations: the parameters' shapes and constraints
    over: type[ops.Domain] = ops.Interval
    support: tuple[str | Expr, str | Expr] = ("-oo", "oo")  # the limits of that domain
    # The ways to name one parameter, each with the parameter's value. The first is the parameter itself.
    spread: Mapping[str, str] = field(default_factory=dict)
    defaults: Mapping[str, str] = field(default_factory=dict)
    # For a parameter whose default is infinite: the parts of the formulas that have a limit there, with that limit.
    at_infinity: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    is_standard: bool = True  # a paper that uses one of its spellings means this law, with the parameters in this order
    multivariate: Family | None = None  # the family meant when the arguments are vectors and matrices
    cdf: str | None = None  # P(X ≤ x), for x in the support, short of its upper end
    sf: str | None = None  # P(X > x), in a form of its own because 1 - cdf cancels
    ppf: str | None = None  # the inverse of cdf, at the probability x
    isf: str | None = None  # and that of sf
    guess: Callable[..., Any] | None = None  # see `inverses`; for a continuous law that has no formulas for these two
    mean: str | None = None
    variance: str | None = None  # of a vector, the covariance matrix; of a matrix, each entry's
    covariance: str | None = None  # of a matrix X with trace(x.T*X), for a constant matrix x
    moments_need: tuple[str, ...] = ()  # the facts under which the mean, then the variance, is finite
    entropy: str | None = None  # without one, it is summed or integrated
    # Numbers may also put a parameter at these ends of its range: each with the point that then has all the mass.
    edges: Mapping[tuple[str, int], str | None] = field(default_factory=dict)
    expected: tuple[tuple[str, ...], ...] = ()  # a sufficient statistic, its mean, and what that needs
    scipy: tuple[str, Mapping[str, str]] | None = None  # the name in scipy.stats, and its arguments
    sampler: Callable[..., Any] | None = None  # see `draws`; for a law whose SciPy twin takes no arrays of parameters

    @property
    def discrete(self) -> bool:
        return self.over.discrete

    @cached_property
    def axes(self) -> int:
        """Those of a draw: 0 for a scalar, 1 for a vector, 2 for a matrix."""
        return len(self.generic()[0].axes)

    @property
    def over_vectors(self) -> bool:
        return self.axes == 1

    @property
    def takes_matrices(self) -> bool:
        return any(len(parameter.axes) == 2 for parameter in self.generic()[1])

    @property
    def spread_name(self) -> str | None:
        """The parameter that must be given by one of the keywords in `spread`."""
        return next(iter(self.spread), None)

    def keywords(self) -> list[str | None]:
        return [name if name in self.spread or name in self.defaults else None for name in self.parameters]

    def law(self, positional: Sequence[Expr], named: Mapping[str, Expr]) -> ops.Law:
        """The `law` node for arguments as a user writes them."""
        if self.multivariate and ("cov" in named or any(value.shape for value in (*positional, *named.values()))):
            return self.multivariate.law(positional, named)
        if self.spread_name in self.parameters[: len(positional)] and len(positional) <= len(self.parameters):
            *others, last = map(str, positional[: self.parameters.index(self.spread_name) + 1])
            readings = (f"{self.name}({', '.join([*others, f'{key}={last}'])})" for key in self.spread)
            raise NotationError(f"sources differ on the last parameter, so name it: {' or '.join(readings)}")
        values = dict(zip(self.parameters, positional, strict=False))
        for key, value in named.items():
            name = next(iter(self.spread)) if key in self.spread else key
            if name in values or name not in self.parameters:
                ours = None if name in values else our_keyword(key, [*self.spread, *self.parameters])
                hint = f" ({key}= is written {ours}=)" if ours else ""
                wider = f", or for vectors {self.multivariate.usage()}" if self.multivariate else ""
                raise NotationError(f"{self.name} cannot take {key}= here{hint}; it is written {self.usage()}{wider}")
            if key in self.spread:
                value = substitute(read(self.spread[key], Context()), {key: value}, tidy=True)
            values[name] = value
        values = {name: read(text, Context()) for name, text in self.defaults.items()} | values
        if len(positional) > len(self.parameters) or len(values) < len(self.parameters):
            raise NotationError(f"{self.name} is written {self.usage()}")
        return self.of(*(values[name] for name in self.parameters))

    def of(self, *parameters: Expr) -> ops.Law:
        """The `law` node for the parameters themselves, in order. An `I` or a `0` that nothing sizes is left bare."""
        return ops.Law(*self._fitted(parameters, self._sizes(parameters)), data=self)

    def usage(self) -> str:
        spread = " or ".join(f"{key}=..." for key in self.spread)
        after = self.parameters.index(self.spread_name) if self.spread_name else len(self.parameters)
        written = [
            *self.parameters[:after],
            *[spread] * bool(spread),
            *(f"{k}=..." for k in self.parameters[after + 1 :]),
        ]
        return f"{self.name}({', '.join(written)})"

    def is_called(self, name: str) -> bool:
        """Whether this is its name elsewhere, as `dnorm` or `norm` is."""
        both = filter(None, (self, self.multivariate))
        names = (one for each in both for one in (each.name, each.title, *each.spellings, *(each.scipy or ())[:1]))
        return is_other_name(name, self.name, map(str, names))

    def shape(self, parameters: Sequence[Expr]) -> tuple[Expr, Expr] | None:
        """The rows and columns of a draw, which are 1 for a scalar; None while only `I` and `0` could tell them."""
        x, sizes = self.generic()[0], self._sizes(parameters)
        if not all(size.free <= sizes.keys() for size in x.args):
            return None
        return substitute(x.rows, sizes), substitute(x.cols, sizes)

    def size(self, parameters: Sequence[Expr]) -> Expr | None:
        """The first dimension in the parameters; None while only `I` and `0` could tell it."""
        named = _declared(self).named
        return self._sizes(parameters).get(named[0].rows.name) if named else ONE

    def _sizes(self, parameters: Sequence[Expr], x: Expr | None = None) -> dict[str, Expr]:
        """The value of each of the declaration's sizes that x or a parameter fixes. The first to do so decides."""
        own_x, own = self.generic()
        pairs = sorted(zip(own, parameters, strict=True), key=lambda pair: pair[1].shape is None)
        sizes: dict[str, Expr] = {}
        for declared, value in pairs if x is None else [(own_x, x), *pairs]:
            if value is x or not (value is ZERO or is_unsized(value)):
                for size, given in zip(declared.args, (value.rows, value.cols), strict=False):
                    if size is not ONE:
                        sizes.setdefault(size.name, given)
        return sizes

    def law_of(self, x: Expr, parameters: Sequence[Expr]) -> ops.Law:
        """The law, with `I` and `0` sized to suit the variable x."""
        own, sizes = self.generic()[0], self._sizes(parameters, x)
        if x.shape != substitute(own, sizes).shape:
            raise ShapeError(f"a {self.title} law does not suit {describe(x)}")
        return ops.Law(*self._fitted(parameters, sizes), data=self)

    def _fitted(self, parameters: Sequence[Expr], sizes: Mapping[str, Expr]) -> list[Expr]:
        fitted = []
        for own, value in zip(self.generic()[1], parameters, strict=True):
            if (
                value in INFINITE
                and own.name in self.at_infinity
                and value is not _template(self, self.defaults[own.name])
            ):
                raise NotationError(f"the {own} of a {self.title} law cannot be {value}")
            if all(size.free <= sizes.keys() for size in own.args):
                wanted = substitute(own, sizes)
                if (sized := fit(value, wanted.rows, wanted.cols)).shape != wanted.shape:
                    shape = f"{wanted.rows} x {wanted.cols}" if wanted.shape else "a scalar"
                    raise ShapeError(f"the {own} of this {self.title} law must be {shape}, not {describe(value)}")
                value = sized
            fitted.append(value)
        return fitted

    def _infinite(self, parameters: Sequence[Expr]) -> set[str]:
        pairs = zip(self.parameters, parameters, strict=True)
        return {name for name, value in pairs if name in self.at_infinity and value in INFINITE}

    def instance(self, template: Expr | str, x: Expr, parameters: Sequence[Expr]) -> Expr:
        """One of the declaration's formulas, at this variable and these parameters."""
        parameters = self.law_of(x, parameters).parameters
        values = dict(zip(self.parameters, parameters, strict=True)) | {"x": x} | self._sizes(parameters, x)
        formula = _template(self, template) if isinstance(template, str) else template
        for name in sorted(self._infinite(parameters)):
            limits = {_template(self, part): _template(self, limit) for part, limit in self.at_infinity[name].items()}
            formula = replace(formula, limits, tidy=True)
        return substitute(formula, values, tidy=True)

    def density(self, x: Expr, parameters: Sequence[Expr]) -> Expr:
        return self.instance(self.formula, x, parameters)

    def constraints(self, x: Expr, parameters: Sequence[Expr]) -> tuple[Expr, ...]:
        """The facts that make the parameters valid."""
        settled = self._infinite(parameters)
        facts = (f for f in _declared(self).facts if not f.free.isdisjoint({*self.parameters}) and not f.free & settled)
        return tuple(self.instance(fact, x, parameters) for fact in facts)

    def closed_constraints(self, x: Expr, parameters: Sequence[Expr]) -> tuple[Expr, ...]:
        """The `constraints`, with the `edges` let in."""
        own = dict(zip(self.parameters, parameters, strict=True))
        edges = {(own[name], end) for name, end in self.edges}

        def closed(part: Expr) -> Expr:
            if isinstance(part, ops.Greater | ops.Less):
                whole = part.left.whole if isinstance(part.left, ops.Entry) else part.left
                if not edges.isdisjoint((side, ops.rational(part.right)) for side in (part.left, whole)):
                    return (ops.AtLeast if isinstance(part, ops.Greater) else ops.AtMost)(*part.args)
            return part

        return tuple(transform(fact, closed) for fact in self.constraints(x, parameters))

    def domain(self, x: Expr, parameters: Sequence[Expr]) -> ops.Domain:
        """The support."""
        return self.over(*(self.instance(end, x, parameters) for end in self.support))

    def limits(self, x: Expr, parameters: Sequence[Expr]) -> tuple[Expr, Expr]:
        """The ends of the support; for a vector, those of each entry."""
        domain = self.domain(x, parameters)
        return domain.lower, domain.upper

    def membership(self, x: Expr, parameters: Sequence[Expr]) -> tuple[Expr, ...]:
        """The facts that put x in the support."""
        return self.domain(x, parameters).facts(x)

    def requirements(self, x: Expr, parameters: Sequence[Expr]) -> tuple[Expr, ...]:
        return self.constraints(x, parameters) + self.membership(x, parameters)

    def variable(self, parameters: Sequence[Expr]) -> Expr | None:
        """A symbol that a draw could be; None while only `I` and `0` could tell its shape."""
        shape = self.shape(parameters)
        return shape and symbol("x", *shape)

    def statistics(self, x: Expr, parameters: Sequence[Expr], index: Expr) -> list[list[Expr]]:
        """Each of the `expected` statistics, its mean, and the facts that this needs. `index` stands for their i."""
        held = {"i": symbol("the index")}
        rows = ([substitute(_template(self, text), held) for text in row] for row in self.expected)
        return [[substitute(self.instance(e, x, parameters), {"the index": index}) for e in row] for row in rows]

    def generic(self) -> tuple[Expr, tuple[Expr, ...]]:
        """The declaration's own variable and parameters."""
        return _generic(self)


@cache
def _declared(family: Family) -> Context:
    return read_declarations(family.valid)


@cache
def _generic(family: Family) -> tuple[Expr, tuple[Expr, ...]]:
    context = _declared(family)
    return context.names.get("x", symbol("x")), tuple(map(context.lookup, family.parameters))


@cache
def _template(family: Family, text: str) -> Expr:
    return read(text, _declared(family))
