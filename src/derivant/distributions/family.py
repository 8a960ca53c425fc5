"""A family of distributions: one declaration that recognition, printing, reading and evaluation all use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from derivant.errors import NotationError, ShapeError
from derivant.notation import ONE, Expr, ops
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.declarations import read_declarations
from derivant.notation.ops import describe, fit
from derivant.notation.reader import read
from derivant.notation.rewrite import substitute


@dataclass(frozen=True, eq=False)
class Family:
    """Formulas are text in the variable `x` and the parameters' names; `d` is the size of a vector."""

    name: str
    title: str  # in a sentence: "the kernel of a {title} density"
    spellings: tuple[str, ...]  # names in LaTeX; the first is the one printed
    parameters: tuple[str, ...]
    formula: str
    valid: tuple[str, ...]  # declarations: the parameters' shapes and constraints
    support: tuple[str, str] = ("-oo", "oo")  # open if continuous, closed if discrete
    discrete: bool = False
    on_simplex: bool = False
    # The ways to name the last parameter, each with the parameter's value. The first is the parameter itself.
    spread: Mapping[str, str] = field(default_factory=dict)
    defaults: Mapping[str, str] = field(default_factory=dict)
    multivariate: Family | None = None  # the family meant when the arguments are vectors and matrices
    cdf: str | None = None  # P(X ≤ x), for x in the support, short of its upper end
    sf: str | None = None  # P(X > x), in a form of its own because 1 - cdf cancels
    mean: str | None = None
    variance: str | None = None  # of a vector, the covariance matrix
    moments_need: tuple[str, ...] = ()  # the facts under which the mean, then the variance, is finite
    scipy: tuple[str, Mapping[str, str]] | None = None  # the name in scipy.stats, and its arguments

    def keywords(self) -> list[str | None]:
        return [name if name in self.spread or name in self.defaults else None for name in self.parameters]

    def law(self, positional: Sequence[Expr], named: Mapping[str, Expr]) -> ops.Law:
        """The `law` node for arguments as a user writes them."""
        if self.multivariate and ("cov" in named or any(value.shape for value in (*positional, *named.values()))):
            return self.multivariate.law(positional, named)
        if self.spread and len(positional) == len(self.parameters):
            *others, last = map(str, positional)
            readings = (f"{self.name}({', '.join([*others, f'{key}={last}'])})" for key in self.spread)
            raise NotationError(f"sources differ on the last parameter, so name it: {' or '.join(readings)}")
        values = dict(zip(self.parameters, positional, strict=False))
        for key, value in named.items():
            name = self.parameters[-1] if key in self.spread else key
            if name in values or name not in self.parameters:
                raise NotationError(f"{self.name} cannot take {key}= here; it is written {self.usage()}")
            if key in self.spread:
                value = substitute(read(self.spread[key], Context()), {key: value}, tidy=True)
            values[name] = value
        values = {name: read(text, Context()) for name, text in self.defaults.items()} | values
        if len(positional) > len(self.parameters) or len(values) < len(self.parameters):
            raise NotationError(f"{self.name} is written {self.usage()}")
        return self.of(*(values[name] for name in self.parameters))

    def of(self, *parameters: Expr) -> ops.Law:
        """The `law` node for the parameters themselves, in order."""
        size = self.size(parameters)
        return ops.Law(*parameters, data=self) if size is None else self._sized(parameters, size)

    def usage(self) -> str:
        last = " or ".join(f"{key}=..." for key in self.spread) or self.parameters[-1]
        return f"{self.name}({', '.join([*self.parameters[:-1], last])})"

    @property
    def over_vectors(self) -> bool:
        return "x" in _declared(self).names

    def size(self, parameters: Sequence[Expr]) -> Expr | None:
        """The dimension `d`; None while only `I` and `0` could tell it."""
        shaped = [value.rows for value in parameters if value.shape and not isinstance(value.rows, ops.AnySize)]
        return shaped[0] if shaped else None if _declared(self).named else ONE

    def law_of(self, x: Expr, parameters: Sequence[Expr]) -> ops.Law:
        """The law, with `I` and `0` sized to suit the variable x."""
        if x.shape != ((x.rows, ONE) if self.over_vectors and x.rows is not ONE else None):
            raise ShapeError(f"a {self.title} law does not suit {describe(x)}")
        return self._sized(parameters, x.rows if self.over_vectors else self.size(parameters) or ONE)

    def _sized(self, parameters: Sequence[Expr], size: Expr) -> ops.Law:
        fitted = []
        for name, value in zip(self.parameters, parameters, strict=True):
            wanted = substitute(_declared(self).lookup(name), {"d": size})
            fitted.append(fit(value, wanted.rows, wanted.cols))
            if fitted[-1].shape != wanted.shape:
                shape = f"{wanted.rows} x {wanted.cols}" if wanted.shape else "a scalar"
                raise ShapeError(f"the {name} of this {self.title} law must be {shape}, not {describe(value)}")
        return ops.Law(*fitted, data=self)

    def instance(self, template: Expr | str, x: Expr, parameters: Sequence[Expr]) -> Expr:
        """One of the declaration's formulas, at this variable and these parameters."""
        parameters = self.law_of(x, parameters).parameters
        values = dict(zip(self.parameters, parameters, strict=True)) | {"x": x, "d": self.size(parameters) or ONE}
        return substitute(_template(self, template) if isinstance(template, str) else template, values, tidy=True)

    def density(self, x: Expr, parameters: Sequence[Expr]) -> Expr:
        return self.instance(self.formula, x, parameters)

    def constraints(self, x: Expr, parameters: Sequence[Expr]) -> tuple[Expr, ...]:
        """The facts that make the parameters valid."""
        facts = (fact for fact in _declared(self).facts if fact.free != {"d"})
        return tuple(self.instance(fact, x, parameters) for fact in facts)

    def domain(self, x: Expr, parameters: Sequence[Expr]) -> ops.Domain:
        """The support."""
        kind = ops.Simplex if self.on_simplex else ops.Integers if self.discrete else ops.Interval
        return kind(*(self.instance(end, x, parameters) for end in self.support))

    def limits(self, x: Expr, parameters: Sequence[Expr]) -> tuple[Expr, Expr]:
        """The ends of the support; for a vector, those of each entry."""
        domain = self.domain(x, parameters)
        return domain.lower, domain.upper

    def membership(self, x: Expr, parameters: Sequence[Expr]) -> tuple[Expr, ...]:
        """The facts that put x in the support."""
        return self.domain(x, parameters).facts(x)

    def requirements(self, x: Expr, parameters: Sequence[Expr]) -> tuple[Expr, ...]:
        return self.constraints(x, parameters) + self.membership(x, parameters)

    def generic(self) -> tuple[Expr, list[Expr]]:
        """The declaration's own variable and parameters."""
        context = _declared(self)
        return context.names.get("x", symbol("x")), [context.lookup(name) for name in self.parameters]


@cache
def _declared(family: Family) -> Context:
    return read_declarations(family.valid)


@cache
def _template(family: Family, text: str) -> Expr:
    return read(text, _declared(family))
