"""How the printer sets big operators, derivatives, matrices and their parts."""

from __future__ import annotations

import re

from derivant.errors import UnsupportedError
from derivant.notation import ANY_SIZE, Expr, ops
from derivant.typesetting import boxes
from derivant.typesetting.boxes import THIN, Box, Height, glyph, infix, mark, operator_name, row, scripted, upright
from derivant.typesetting.setter import PAD, Binding, Set, Setter, Style, visible_factors
from derivant.typesetting.statements import BOLD_ONE

_PARTIAL, _EQUALS = upright(r"\partial", "∂", 0.59), mark("=", "=", 0.8)
_D = upright(r"\mathrm{d}", "d", 0.56)


def set_operator(printer: Setter, expr: Expr, style: Style, followed: bool) -> Set:
    match expr:
        case ops.Pi():
            return Set(glyph("mi", r"\pi", "π", 0.61))
        case ops.EulerGamma():
            gamma = glyph("mi", r"\gamma", "γ", 0.54)
            return Set(scripted(gamma, upright(r"\mathrm{E}", "E", 0.68)) if gamma.tex in printer.symbols else gamma)
        case ops.Infinity():
            return Set(upright(r"\infty", "∞", 1))
        case ops.Zero():
            return Set(upright(r"\mathbf{0}", "𝟎", 0.58) if printer.appearance.bold else boxes.digits("0"))
        case ops.Sum() | ops.Product() | ops.SumOverCounts():
            box = _series(printer, expr, style)
            return Set(printer.group(box, style)) if followed else Set(box, Binding.FACTOR)
        case ops.Derivative(body, variable):
            box = _derivative(printer, body, variable, style)  # one that is a single fraction ends there
            return Set(printer.group(box, style)) if followed and box.parts else Set(box, Binding.FACTOR)
        case ops.Integral():
            return Set(_integral(printer, expr, style), Binding.FACTOR)
        case ops.Between(body) | ops.Vector(body):
            box = printer.group(printer.box(body, style), style, "[]" if isinstance(expr, ops.Between) else "()")
            return Set(scripted(box, *_range(printer, expr)), Binding.FACTOR)
        case ops.Identity() | ops.Ones():
            return Set(_constant_matrix(printer, expr))
        case ops.Block():
            cells = [[printer.box(cell, min(style, Style.INLINE)) for cell in line] for line in expr.grid]
            return Set(boxes.matrix(cells))
        case ops.Indexed():
            return Set.of_name(_part(printer, expr, style))
    raise UnsupportedError(f"`{expr}` cannot be printed")


def _range(printer: Setter, binder: ops.Binder) -> tuple[Box, Box | None]:
    if isinstance(binder, ops.SumOverCounts):  # as |c| = n
        total = printer.group(printer.box(binder.variable, Style.SCRIPT), Style.SCRIPT, "||")
        return row(total, _EQUALS, printer.box(binder.upper, Style.SCRIPT)), None
    index, lower, upper = (printer.box(arg, Style.SCRIPT) for arg in (binder.variable, binder.lower, binder.upper))
    return row(index, _EQUALS, lower), upper


def _large(tex: str, text: str, width: float, style: Style) -> Box:
    sign = glyph("mo", tex, text, width, ' lspace="0" rspace="0"')
    return sign._replace(height=Height.STACKED if style == Style.DISPLAY else Height.NESTED)


def _series(printer: Setter, expr: ops.Binder, style: Style) -> Box:
    """A sum or product reaches to the last factor that mentions its index, so any further factor needs brackets."""
    body, index = expr.body, expr.variable
    sign = _large(*((r"\prod", "∏") if isinstance(expr, ops.Product) else (r"\sum", "∑")), 1.45, style)
    term = printer.set(body, style)
    last = body
    # A numerator may stand last, as in (1/s) x'x.
    while isinstance(last, (ops.Mul, ops.Div)) and term.binding == Binding.PRODUCT:
        last = visible_factors(last.factors)[-1] if isinstance(last, ops.Mul) else last.top
    reached = term.binding > Binding.PRODUCT or (term.binding == Binding.PRODUCT and index.name in last.free)
    head = scripted(sign, *_range(printer, expr), limits=style == Style.DISPLAY)
    return row(head, PAD, term.box if reached else printer.group(term.box, style))


def _integral(printer: Setter, expr: ops.Integral, style: Style) -> Box:
    sign, variable = _large(r"\int", "∫", 1, style), expr.variable
    if variable.shape is None:
        head = scripted(sign, printer.box(expr.lower, Style.SCRIPT), printer.box(expr.upper, Style.SCRIPT))
    else:
        head = scripted(sign, _region(printer, variable, expr.domain))
    integrand = printer.box(expr.body, style, Binding.SLASH)
    return row(head, PAD, integrand, THIN, _D, printer.box(variable, style))


def _region(printer: Setter, variable: Expr, domain: ops.Domain) -> Box:
    match domain:
        case ops.Simplex():
            return scripted(upright(r"\Delta", "Δ", 0.83), printer.box(variable.rows, Style.SCRIPT))
        case ops.Definite():
            return row(printer.box(variable, Style.SCRIPT), infix(r"\succ", "≻", 0.78), boxes.digits("0"))
    binding = Binding.SUM if variable.is_vector else Binding.SLASH
    sizes = (printer.box(size, Style.SCRIPT, binding) for size in variable.axes)
    return scripted(upright(r"\mathbb{R}", "ℝ", 0.72), above=boxes.joined(boxes.TIMES, sizes))


def _derivative(printer: Setter, body: Expr, variable: Expr, style: Style) -> Box:
    top, bottom = _PARTIAL, row(_PARTIAL, printer.box(variable, Style.INLINE))
    if isinstance(body, ops.Derivative) and body.shape == body.variable.shape:
        inner, two = body.variable, boxes.digits("2")
        if inner is variable or not (inner.shape or variable.shape):
            body, top = body.body, scripted(_PARTIAL, above=two)
            whole = row(_PARTIAL, printer.box(variable, Style.INLINE, Binding.ATOM))
            if variable.shape:
                bottom = row(bottom, THIN, scripted(whole, above=printer.transpose))
            elif inner is variable:
                bottom = scripted(whole, above=two)
            else:
                bottom = row(bottom, THIN, _PARTIAL, printer.box(inner, Style.INLINE))
    displayed = style == Style.DISPLAY
    if isinstance(body, ops.Symbol) and top is _PARTIAL and not (body.shape or variable.shape) and not displayed:
        top = _D  # as a change of variables has it
        bottom = row(_D, printer.box(variable, Style.INLINE))
    if isinstance(body, (ops.Symbol, ops.Let)):
        return boxes.fraction(row(top, printer.box(body, style)), bottom, displayed)
    operand = printer.box(
        body, style, Binding.FACTOR if isinstance(body, (ops.Log, ops.Exp, ops.Pow, ops.Derivative)) else Binding.ATOM
    )
    return row(boxes.fraction(top, bottom, displayed), boxes.EMPTY._replace(text=" "), operand)


def _constant_matrix(printer: Setter, expr: Expr) -> Box:
    if isinstance(expr, ops.Ones):
        name = BOLD_ONE
    elif any(re.match(r"(I|\\mathbf\{I\})($|_)", tex) for tex in printer.symbols):
        name = operator_name("Id")
    else:
        name = upright(r"\mathbf{I}", "𝐈", 0.5) if printer.appearance.bold else glyph("mi", "I", "I", 0.5)
    return name if expr.rows is ANY_SIZE else scripted(name, printer.box(expr.rows, Style.SCRIPT))


def _part(printer: Setter, expr: ops.Indexed, style: Style) -> Box:
    """x_i, or m_{n,k} for a name with a subscript; but (x)_i where that could be taken for another symbol's."""
    whole, indices = expr.whole, expr.indices
    while isinstance(whole, ops.Slice) and (whole.plates or whole.is_vector):  # only a matrix's entry stays (S_k)_ij
        indices, whole = (*whole.indices, *indices), whole.whole
    name, marks = printer.box(whole, style), [printer.box(index, Style.SCRIPT) for index in indices]
    if isinstance(whole, (ops.Symbol, ops.Let)) and expr.shape is None:
        name = printer.light.get(whole.name, name)
    are_letters = len(marks) == 2 and all(len(index.tex) == 1 and index.tex.isalpha() for index in marks)
    below = row(*marks) if are_letters else printer.subscript(indices)
    if len(indices) == 1 and len(whole.axes) > 1 and re.fullmatch(r"[^\W_]{2}", below.text) and "_" not in below.tex:
        below = printer.group(below, Style.SCRIPT)  # x_{2i} would be an entry, and not a row
    if isinstance(whole, (ops.Symbol, ops.Let)) and "_" not in name.tex:
        part = scripted(name, below)
        if part.tex not in printer.symbols:
            return part
    elif isinstance(whole, (ops.Symbol, ops.Let)) and name.subscripted and "," not in name.tex:
        stem, own = name.subscripted
        if not any(tex == stem.tex or tex.startswith(f"{stem.tex}_{{{own.tex},") for tex in printer.symbols):
            return scripted(stem, row(own, mark(",", ",", 0.28), below))
    return scripted(printer.group(printer.box(whole, style), style), below)
