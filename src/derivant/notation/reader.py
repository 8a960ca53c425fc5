"""Text to tree, by recursive descent. Nothing that is read is ever executed."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, NoReturn

from derivant.errors import DerivantError, LimitError, NotationError, ShapeError, UnsupportedError
from derivant.notation import build, ops
from derivant.notation.context import Context
from derivant.notation.ops import RELATIONS, Family
from derivant.notation.ties import unused_ties, with_shared_sizes
from derivant.notation.tree import ANY_SIZE, INFINITY, PI, Expr

MAX_LENGTH = 100_000
MAX_NESTING = 60
MAX_DIGITS = 4000

NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)|(?P<name>{NAME})"
    r"|(?P<mark>\*\*|[=!<>]=|\.\.|\S)"
)
_BINDERS = ("Integral", "Sum", "Product", "Vector")
_OF_CONDITIONS = (ops.And, ops.Or, ops.Not, ops.Indicator, ops.Entropy, ops.Divergence)
_MAKE_MATRICES = (*ops.Identity.names(), ops.Ones.spelling, ops.Vector.spelling)
_MOMENTS = ("E", "Var", "Cov")


class Token(NamedTuple):
    kind: str
    text: str
    start: int


@lru_cache(maxsize=1024)
def numeral(spelling: str) -> Expr:
    """A decimal numeral as the exact fraction that it spells, keeping the spelling."""
    digits, _, exponent = spelling.lower().partition("e")
    if len(digits) > MAX_DIGITS or len(exponent) > 6 or abs(int(exponent or 0)) > MAX_DIGITS:
        raise LimitError(f"a numeral may have {MAX_DIGITS} digits at most")
    return ops.Number(data=(Fraction(spelling), None if spelling.isdigit() else spelling))


def read(text: str, context: Context, families: Mapping[str, Family] | None = None) -> Expr:
    """A formula, or one relation between two."""
    reader = Reader(text, context, families)
    expr = reader.relation()
    reader.finish()
    return expr


class Reader:
    """A cursor over the tokens of one line, with a method for each rule of the grammar."""

    def __init__(self, text: str, context: Context, families: Mapping[str, Family] | None = None) -> None:
        if len(text) > MAX_LENGTH:
            raise LimitError(f"a formula may have {MAX_LENGTH} characters at most, and this has {len(text)}")
        self.text, self.context, self.families = text, context, families or {}
        self.tokens = [Token(found.lastgroup or "", found.group(), found.start()) for found in _TOKEN.finditer(text)]
        self.tokens.append(Token("end", "", len(text)))
        self._texts = tuple(token.text for token in self.tokens)
        self.position = 0
        self._nesting = 0

    def peek(self, ahead: int = 0) -> Token:
        try:
            return self.tokens[self.position + ahead]
        except IndexError:
            return self.tokens[-1]

    def take(self) -> Token:
        token = self.peek()
        self.position += 1
        return token

    def accept(self, *texts: str) -> bool:
        """Pass over these tokens if they come next, in this order."""
        if self._texts[self.position : self.position + len(texts)] != texts:
            return False
        self.position += len(texts)
        return True

    def expect(self, text: str) -> None:
        if not self.accept(text):
            self.unexpected(f"`{text}`")

    def name(self) -> str:
        if self.peek().kind != "name" or self.peek().text in ("pi", "oo"):
            self.unexpected("a name")
        return self.take().text

    def finish(self) -> None:
        if self.peek().kind != "end":
            self.unexpected("an operator or the end")

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.peek()
        found = f"`{token.text[:20]}`" if token.text else "the end"
        hint = {"=": " (an equation is written with ==)", "!": " (write factorial(n))"}.get(token.text, "")
        if wanted.startswith("an operator") and (token.text[:1].isalnum() or token.text == "("):
            hint = " (a product is written with *)"
        self.fail(f"expected {wanted} but found {found}{hint}", token)

    def fail(self, message: str, token: Token, kind: type[DerivantError] = NotationError) -> NoReturn:
        left, right = max(0, token.start - 40), token.start + 30
        excerpt = "..." * (left > 0) + " ".join(self.text[left:right].split()) + "..." * (right < len(self.text))
        raise kind(f"{message}, at column {token.start + 1} of `{excerpt}`")

    def relation(self) -> Expr:
        """A formula, or a condition. `and` binds more tightly than `or`."""
        return self._joined(ops.Or, lambda: self._joined(ops.And, self._comparison))

    def _joined(self, connective: type[Expr], rule: Callable[[], Expr]) -> Expr:
        start, parts = self.peek(), [rule()]
        while self.accept(connective.spelling):
            parts.append(rule())
        return parts[0] if len(parts) == 1 else self.node(start, connective, *parts)

    def _comparison(self) -> Expr:
        """`0 < p < 1` and `k in 1..n` each stand for several conditions."""
        start = self.peek()
        if self.accept("not"):
            return self.node(start, ops.Not, self._nested(self._comparison))
        left, links = self.expression(), list[Expr]()
        if self.accept("in"):
            return self.node(start, ops.And, *ops.Integers(*self.limits()).facts(left))
        while self.peek().text in RELATIONS:
            mark, right = self.take(), self.expression()
            links.append(self.node(mark, RELATIONS[mark.text], left, right))
            left = right
        return ops.And(*links) if links[1:] else links[0] if links else left

    def limits(self) -> tuple[Expr, Expr]:
        """`1..n`."""
        lower = self.expression()
        self.expect("..")
        return lower, self.expression()

    def expression(self) -> Expr:
        start, terms = self.peek(), [self._term()]
        while self.peek().text in ("+", "-"):
            terms.append(self._term() if self.take().text == "+" else ops.Neg(self._term()))
        return terms[0] if len(terms) == 1 else self.node(start, ops.Add, *terms)

    def node(self, token: Token, op: Callable[..., Expr], *args: Expr, **data: object) -> Expr:
        """A node whose shape error points at this token."""
        for arg in args:
            if isinstance(arg, (ops.Condition, ops.Law)) and op not in _OF_CONDITIONS:
                self.fail(f"{arg} is not a quantity", token)
        try:
            return op(*with_shared_sizes(op, args, self.context), **data)
        except (ShapeError, NotationError) as error:
            self._fail_on(error, token, *args)

    def _fail_on(self, error: DerivantError, token: Token, *operands: Expr) -> NoReturn:
        if isinstance(error, ShapeError) and (ties := unused_ties(self.context, *operands)):
            advice = f"shapes do not take in `{' and '.join(map(str, ties))}`, so declare equal sizes alike"
            self.fail(f"{error}; {advice}", token, UnsupportedError)
        self.fail(str(error), token, type(error))

    def _term(self) -> Expr:
        """A leading sign covers the whole product, so -a*b is -(a*b)."""
        if self.peek().text in ("+", "-"):
            return self._signed(self._term)
        start, factors = self.peek(), [self._factor()]

        def product(parts: list[Expr]) -> Expr:
            return parts[0] if len(parts) == 1 else self.node(start, ops.Mul, *parts)

        while self.peek().text in ("*", "@", "/"):
            mark = self.take()
            if mark.text == "/":
                # a*b/c is one fraction, but in a/b*c/d the second bar covers c alone.
                kept = max((k + 1 for k, factor in enumerate(factors[:-1]) if isinstance(factor, ops.Div)), default=0)
                if any(factor.shape for factor in factors):
                    kept = 0
                top = product(factors[kept:])
                factors[kept:] = [self.node(mark, ops.Div, top, self._factor())]
            else:
                factors.append(self._factor())
        return product(factors)

    def _signed(self, rule: Callable[[], Expr]) -> Expr:
        negative = self.take().text == "-"
        operand = self._nested(rule)
        return ops.Neg(operand) if negative else operand

    def _nested(self, rule: Callable[[], Expr]) -> Expr:
        self._nesting += 1
        if self._nesting > MAX_NESTING:
            self.fail(f"brackets, signs and powers may nest {MAX_NESTING} deep at most", self.peek(), LimitError)
        expr = rule()
        self._nesting -= 1
        return expr

    def _factor(self) -> Expr:
        if self.peek().text in ("+", "-"):
            return self._signed(self._factor)
        base = self._nested(self._atom)
        while True:
            mark = self.peek()
            if mark.text not in (".", "[", "**", "^"):
                return base
            if self.accept(".", "T"):
                base = self.node(mark, ops.Transpose, base)
            elif self.accept("["):
                base = self.node(mark, ops.indexed, base, *self._list("]"))
            elif self.accept("**") or self.accept("^"):
                return self.node(mark, ops.Pow, base, self._nested(self._factor))
            else:
                return base

    def _list(self, closing: str) -> list[Expr]:
        items = [self._nested(self.expression)]
        while self.accept(","):
            items.append(self._nested(self.expression))
        self.expect(closing)
        return items

    def _atom(self) -> Expr:
        token = self.peek()
        if self.accept("("):
            inner = self.relation()
            self.expect(")")
            return inner
        if self.accept("["):
            return self._matrix(token)
        if token.kind not in ("number", "name"):
            self.unexpected("a number, a name or `(`")
        self.take()
        if token.kind == "number":
            return numeral(token.text)
        if self.accept("("):
            return self._call(token)
        if token.text in _MOMENTS and token.text not in self.context.names and self.accept("["):
            return self._moment(token)
        if token.text in ("pi", "oo") or (
            token.text.lower() in ("inf", "infinity", "infty") and token.text not in self.context.names
        ):
            return PI if token.text == "pi" else INFINITY
        if token.text == ops.EulerGamma.spelling:
            return ops.EulerGamma()
        if token.text == "I" and self._is_identity():
            return ops.Identity(ANY_SIZE)
        return self.context.lookup(token.text)

    def _moment(self, token: Token) -> Expr:
        """E[Y], E[Y | X] or E[X | X > c]."""
        operands: list[list[Expr]] = []
        while not operands or (len(operands) == 1 and self.accept("|")):
            operands.append([self._nested(self.relation)])
            while self.accept(","):
                operands[-1].append(self._nested(self.relation))
        self.expect("]")
        moment, given = self.node(token, ops.operator(token.text), *operands[0]), operands[-1]
        if len(operands) == 1:
            return moment
        if given[1:] and all(isinstance(part, ops.Condition) for part in given):
            given = [ops.And(*given)]
        return ops.Conditional(moment, *given)

    def _is_identity(self) -> bool:
        if "I" in self.context.names or any("I" in fact.free for fact in self.context.facts):
            return False
        beside = (self.context.names.get(token.text) for token in self.tokens)
        pairs = pairwise([Token("end", "", 0), *self.tokens])
        if any(token.text == "[" and last.kind != "name" and last.text not in (")", "]") for last, token in pairs):
            return True  # a literal matrix
        words = {"cov", *_MAKE_MATRICES, *(name for name, family in self.families.items() if family.takes_matrices)}
        return any(expr and expr.shape for expr in beside) or any(token.text in words for token in self.tokens)

    def _matrix(self, start: Token) -> Expr:
        """[a, b] is a column, and [[a, b], [c, d]] a matrix of rows."""
        if self.peek().text != "[":
            return self.node(start, ops.Block, *self._list("]"), data=1)
        rows: list[list[Expr]] = []
        while not rows or self.accept(","):
            self.expect("[")
            rows.append(self._list("]"))
        self.expect("]")
        if len(set(map(len, rows))) > 1:
            self.fail("the rows of this matrix differ in length", start, ShapeError)
        return self.node(start, ops.Block, *(cell for row in rows for cell in row), data=len(rows[0]))

    def law(self) -> Expr:
        """What follows `~`. There `gamma(a, b)` and `t(3)` are misspelt laws, and not functions."""
        if self.peek().text not in self.families and self.peek(1).text == "(":
            self._refuse_other_name(self.peek())
        return self.expression()

    def _refuse_other_name(self, token: Token) -> None:
        if family := next((each for each in self.families.values() if each.is_called(token.text)), None):
            self.fail(f"unknown distribution `{token.text}` (did you mean {family.usage()}?)", token)

    def _call(self, token: Token) -> Expr:
        name = token.text
        if (kind := ops.callable_by(name)) is not None:
            return self.node(token, kind, *self._list(")"))
        if name == "digamma":
            return self.node(token, ops.Polygamma, build.number(0), *self._list(")"))
        if name == ops.Indicator.spelling:
            condition = self._nested(self.relation)
            self.expect(")")
            return self.node(token, ops.Indicator, condition)
        if name in _BINDERS:
            return self._binder(token)
        if name == "diff":
            return self._derivative(token)
        if name not in self.families:
            if len(name) > 1:
                self._refuse_other_name(token)
            known = {
                each.lower(): each
                for each in (*self.families, *(name for name, kind in ops.OPERATORS.items() if kind.arity is not None))
                if len(each) > 1
            } | {"n": "Normal"}
            near = get_close_matches(name.lower(), known, n=1, cutoff=0.8)
            hint = f"did you mean {known[near[0]]}?" if near else f"for a product, write {name}*(...)"
            self.fail(f"unknown function `{name}` ({hint})", token)
        return self._law(token)

    def _binder(self, token: Token) -> Expr:
        body = self.expression()
        self.expect(",")
        while True:
            self.expect("(")
            place, variable = self.peek(), self.context.lookup(self.name())
            if not isinstance(variable, ops.Symbol) or (variable.shape and token.text not in ("Integral", "Sum")):
                self.fail(f"{token.text} cannot run over {variable}", place)
            self.expect(",")
            limits = self._list(")")
            if len(limits) != 2:
                self.fail("limits are written (variable, lower, upper)", place)
            body = self.node(token, ops.operator(token.text), body, variable, *limits)
            if not self.accept(","):
                self.expect(")")
                return body

    def _derivative(self, token: Token) -> Expr:
        body, *variables = self._list(")")
        if not variables:
            self.fail("a derivative is written diff(f, x)", token)
        for k, variable in enumerate(variables):
            order = 1
            if k and isinstance(variable, ops.Number) and variable.value in range(1, 13):
                order, variable = int(variable.value) - 1, variables[k - 1]
            if not isinstance((variable.path[0] if isinstance(variable, ops.Indexed) else variable), ops.Symbol):
                self.fail(f"a derivative is taken in a symbol, and {variable} is not one", token)
            for _ in range(order):
                body = self.node(token, ops.Derivative, body, variable)
        return body

    def _law(self, token: Token) -> Expr:
        """Normal(m, var=v) is a law, and Normal(x | m, var=v) its density at x."""
        positional: list[Expr] = []
        named: dict[str, Expr] = {}
        at = None
        while True:
            if self.peek(1).text == "=":
                place, keyword = self.peek(), self.name()
                if keyword in named:
                    self.fail(f"{keyword}= is given twice", place)
                self.take()
                named[keyword] = self.expression()
            else:
                positional.append(self.expression())
            if at is None and len(positional) == 1 and not named and (self.accept("|") or self.accept(";")):
                at = positional.pop()
            elif not self.accept(","):
                break
        self.expect(")")
        try:
            law = self.families[token.text].law(positional, named)
            if at is not None:
                law.data.density(at, law.args)  # for its check of the shapes
        except DerivantError as error:
            self._fail_on(error, token, *positional, *named.values(), *([at] if at else []))
        return law if at is None else ops.Density(at, law)
