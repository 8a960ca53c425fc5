"""The one printer: a tree to boxes, in the author's order and with no bracket that the meaning does not need.

This module sets the arithmetic, and hands the rest to `functions`, `operators` and `statements`.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from derivant.notation import ONE, ZERO, Expr, ops, walk
from derivant.notation.build import number
from derivant.notation.ops import factors_of, rational
from derivant.notation.reader import numeral
from derivant.typesetting import boxes
from derivant.typesetting.boxes import EMPTY, THIN, TIMES, Box, gap, infix, mark, row
from derivant.typesetting.functions import COMMANDS, set_function
from derivant.typesetting.operators import set_operator
from derivant.typesetting.setter import Binding, Set, Setter, Style, visible_factors
from derivant.typesetting.statements import set_statement

MINUS, DOT = mark("-", "−", 0.78), infix(r"\cdot", "·", 0.73)
_ADD, _SUBTRACT = row(gap(1), infix("+", "+")), row(gap(1), infix("-", "−"))
_SPACED = re.compile(rf"\\(operatorname|sum|prod|int|{'|'.join(COMMANDS.values())})")  # TeX pads these itself
# Names of several letters, of functions and of laws must not run into their neighbours.
_WORDLIKE = re.compile(
    r"\\(mathit|overline|wide|mathbf\{1\}(?!_)|mathcal|mathbb|mathrm|operatorname|Gamma(\(|\\[bB]ig))"
)
_BRACKETED_NAME = re.compile(r"\([^ ()]*\)_")  # the entry (m_0)_i, which must not look like an argument
_INFIX: dict[type[Expr], Box] = {
    ops.Kron: boxes.mark(r" \otimes ", " ⊗ ", 1.22),
    ops.Hadamard: boxes.mark(r" \odot ", " ⊙ ", 1.22),
}


def _is_tall(top: Expr) -> bool:
    """Whether a numerator has matrices for factors, a large operator, or a factor that is a sum of quotients."""
    factors = visible_factors(factors_of(top))
    terms = (term for factor in factors if factors[1:] and isinstance(factor, ops.Add) for term in factor.terms)
    parts = walk(top, enter=lambda part: isinstance(part, ops.Add | ops.Neg | ops.Mul | ops.Div))
    return (
        any(factor.shape for factor in factors)
        or any(isinstance(term, ops.Div) for term in terms)
        or any(isinstance(part, ops.Sum | ops.Integral) for part in parts)
    )


class Printer(Setter):
    def _set(self, expr: Expr, style: Style, followed: bool) -> Set:
        match expr:
            case ops.Symbol() | ops.Let():
                return Set.of_name(self.names[expr.name])
            case ops.Number():
                return self._number(expr, style)
            case ops.Add([first, *others]):
                parts = [self.box(first, style, Binding.SUM if isinstance(first, ops.Neg) else Binding.SLASH)]
                for term in others:
                    sign, size = (_SUBTRACT, term.operand) if isinstance(term, ops.Neg) else (_ADD, term)
                    parts += [sign, self.box(size, style, Binding.SLASH)]
                return Set(row(*parts), Binding.SUM)
            case ops.Neg():
                return Set(row(MINUS, self.box(expr.operand, style, Binding.SLASH)), Binding.SUM)
            case ops.Mul():
                return self._product(expr.factors, style, followed)
            case ops.Div():
                return self._quotient(expr.top, expr.bottom, style, followed)
            case ops.Pow():
                return self.raised(expr.base, self.box(expr.exponent, Style.SCRIPT), style)
            case ops.Inverse():
                return self.raised(expr.matrix, row(MINUS, boxes.digits("1")), style)
            case ops.Transpose():
                return self.raised(expr.matrix, self.transpose, style)
            case ops.Pinv():
                return self.raised(expr.matrix, boxes.mark("+", "+", 0.55), style)
            case ops.Kron() | ops.Hadamard():  # a product beside it takes brackets, and so does it beside a product
                left, right = (self.box(side, style, Binding.FACTOR) for side in expr.args)
                return Set(row(left, _INFIX[type(expr)], right), Binding.SLASH)
            case ops.Sqrt():
                body = self.box(expr.argument, style)
                if expr.argument.shape or body.width + 1 > self.room:
                    return self.raised(expr.argument, self.box(ops.Div(1, 2), Style.SCRIPT), style)
                return Set(boxes.root(body), Binding.FACTOR)
            case ops.Condition() | ops.Law() | ops.Density() | ops.Apply() | ops.Indicator():
                return set_statement(self, expr, style)
            case (
                ops.Function()
                | ops.Extreme()
                | ops.OfMatrix()
                | ops.Moment()
                | ops.Conditional()
                | ops.Information()
                | ops.DensityOf()
            ):
                return set_function(self, expr, style, followed)
        return set_operator(self, expr, style, followed)

    def raised(self, base: Expr, exponent: Box, style: Style) -> Set:
        return Set(boxes.scripted(self.box(base, style, Binding.ATOM), above=exponent), Binding.FACTOR)

    def _number(self, expr: Expr, style: Style) -> Set:
        spelling, _, exponent = str(expr).lower().partition("e")
        whole, _, decimals = spelling.partition(".")
        if 0.5 * len(spelling) <= self.room and not exponent:
            return Set(boxes.digits((whole or "0") + "." * bool(decimals) + decimals))
        if 0.5 * len(spelling) <= self.room:
            return self.set(ops.Mul(numeral(spelling), ops.Pow(10, int(exponent))), style)
        # A numeral longer than a line is the sum of its groups of digits, which is exact and can be broken.
        figures, size = whole + decimals, int(self.room / 5) * 10
        terms = []
        for end in range(len(figures) % size or size, len(figures) + 1, size):
            group, place = int(figures[max(0, end - size) : end]), len(whole) - end + int(exponent or 0)
            if group:
                term = ops.Mul(group, ops.Pow(10, place)) if place else number(group)
                terms.append(boxes.unbreakable(self.box(term, style)))
        return Set(boxes.joined(_ADD, terms), Binding.SUM) if terms else self.set(ZERO, style)

    def _product(self, given: Sequence[Expr], style: Style, followed: bool) -> Set:
        factors = visible_factors(given)
        if len(factors) == 1:
            return self.set(factors[0], style, followed)
        parts: list[Box] = []
        for k, factor in enumerate(factors):
            if k == 0 and style == Style.INLINE and isinstance(factor, ops.Div) and re.fullmatch(r"\d/\d", str(factor)):
                box = boxes.fraction(self.box(factor.top, style), self.box(factor.bottom, style), displayed=False)
            else:
                more = followed or k + 1 < len(factors)
                if isinstance(factor, ops.Div) and style == Style.DISPLAY and (stack := self._stacked(*factor.args)):
                    box = stack
                else:
                    box = self.box(factor, style, Binding.FACTOR, more)
            parts += [self._between(factors[k - 1], parts[-1], box), box] if k else [box]
        return Set(row(*parts), Binding.PRODUCT)

    def _between(self, previous: Expr, left: Box, right: Box) -> Box:
        """Nothing, a thin space, or a dot where juxtaposition would read as a numeral or a function's value."""
        stacked = right.tex.startswith(r"\frac")
        if (
            right.tex[0].isdigit()
            or (isinstance(previous, ops.Number) and (stacked or right.text[0].isdigit()))
            or (stacked and rational(previous) and right.text[1].isdigit())
            or (_BRACKETED_NAME.match(right.tex) and not left.parts and not isinstance(previous, (ops.Number, ops.Div)))
            or (left.tex in self.callables and right.text[0] in "([" and not stacked)
        ):
            sign = DOT
        elif _SPACED.match(right.tex):
            sign = THIN._replace(tex="")
        elif (
            _WORDLIKE.match(left.tex)
            or _WORDLIKE.match(right.tex)
            or isinstance(previous, (ops.Sqrt, ops.Factorial, ops.Integral, ops.Indicator))
        ):
            sign = THIN
        elif re.search(r"[_^/√]|[^\W\d]{2}\(", left.text) or right.text[0] in "√Γ":
            sign = EMPTY._replace(text=" ")
        else:
            sign = EMPTY
        is_coefficient = isinstance(previous, ops.Div) and left.width < 3
        return gap(9 if is_coefficient else 2.5 if left.width + right.width > 6 else 6, sign, TIMES)

    def _stacked(self, top: Expr, bottom: Expr) -> Box | None:
        stack = boxes.fraction(self.box(top, Style.INLINE), self.box(bottom, Style.INLINE))
        return stack if stack.width <= self.room else None

    def _quotient(self, top: Expr, bottom: Expr, style: Style, followed: bool) -> Set:
        if style == Style.DISPLAY:
            stack, below = self._stacked(top, bottom), self.box(bottom, Style.INLINE).width
            # A long or tall numerator stands beside a short divisor, as in -(1/2) x'Ax. A letter in front stays above.
            unwieldy = _is_tall(top) or (stack and stack.width > 14 and not isinstance(top, ops.Number))
            if top is not ONE and (below < 3 and unwieldy if stack else below + 1 < self.room):
                first, *others = factors = factors_of(top)
                stays = others and not first.shape and self.box(first, Style.INLINE).width < 2.2
                stays = stays and isinstance(first, ops.Symbol | ops.Let | ops.Number | ops.Indexed | ops.Moment)
                parts = [ops.Div(first, bottom), *others] if stays else [ops.Div(1, bottom), *factors]
                return self._product(parts, style, followed)
            if stack:
                return Set(stack, Binding.FACTOR)
        above = self.box(top, style, Binding.PRODUCT, followed=True)
        under = self.box(bottom, style, Binding.FACTOR, followed=True)
        return Set(
            row(above, gap(-2 if min(above.width, under.width) > 10 else 3), mark("/", "/", 0.5), under), Binding.SLASH
        )
