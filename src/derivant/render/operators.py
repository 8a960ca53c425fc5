"""How the printer sets functions, big operators, matrices, laws and statements."""

from __future__ import annotations

import re
import unicodedata

from derivant.notation import ANY_SIZE, INFINITY, MINUS_INFINITY, ONE, ZERO, Expr, ops
from derivant.render import boxes
from derivant.render.boxes import THIN, Box, Height, gap, glyph, infix, mark, operator_name, row, scripted, upright
from derivant.render.names import letter
from derivant.render.printer import COMMA, TRANSPOSE, Binding, Printer, Set, Style, visible_factors

_RELATIONS = {"==": ("=", "="), "!=": (r"\ne", "≠"), "<": ("<", "<"), "<=": (r"\le", "≤"), ">": (">", ">")}
_RELATIONS |= {">=": (r"\ge", "≥"), "propto": (r"\propto", "∝"), "~": (r"\sim", "∼")}
RELATION_SIGNS = {op: infix(tex, text, 1.34) for op, (tex, text) in _RELATIONS.items()}
_PROPERTIES = {"integer": "is an integer", "random": "is random", "symmetric": "is symmetric"}
_PROPERTIES |= {"spd": "is positive definite", "full rank": "has full rank"}

_BARE = {"log": "log", "atan": "arctan"} | {name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
_GREEK = {
    "gamma": upright(r"\Gamma", "Γ", 0.63),
    "polygamma": glyph("mi", r"\psi", "ψ", 0.69),
    "delta": glyph("mi", r"\delta", "δ", 0.48),
}
_CALLED = {
    **{op: operator_name(op.lower(), "\\" + op.lower()) for op in ("exp", "det", "Max", "Min")},
    **{op: operator_name(name, "\\" + name) for op, name in _BARE.items()},
    "trace": operator_name("tr"),
    "sign": operator_name("sgn"),
    "beta": upright(r"\mathrm{B}", "B", 0.71),
}
_PLAIN_ARGUMENTS = ("symbol", "let", "number", "pi", "entry", "det", "gamma", "beta", "Abs", "apply", "density")
_FENCES = {"Abs": "||", "norm": "‖‖", "floor": "⌊⌋"}
_CONSTANTS = {
    "pi": glyph("mi", r"\pi", "π", 0.61),
    "oo": upright(r"\infty", "∞", 1),
    "zero": boxes.digits("0"),
}
_PARTIAL, _EQUALS = upright(r"\partial", "∂", 0.59), mark("=", "=", 0.8)
_GIVEN = row(gap(3), infix(r"\mid", "|", 0.84))
_PAD = boxes.space(" ", " ", 0.17)  # the space that TeX itself leaves after an operator
_SHORT_EXPONENT = 3.6  # em


def set_operator(printer: Printer, expr: Expr, style: Style, followed: bool) -> Set:
    op, args = expr.op, expr.args
    if op in _CONSTANTS:
        return Set(_CONSTANTS[op])
    if op in _FENCES:
        return Set(printer.group(printer.box(expr.args[0], style), style, _FENCES[op]))
    if op in RELATION_SIGNS or op in _PROPERTIES or op in ("follows", "every"):
        return Set(_statement(printer, expr, style), Binding.SUM)
    match op:
        case "Sum" | "Product" | "diff":
            box = (_derivative if op == "diff" else _series)(printer, expr, style)
            reaches = op != "diff" or bool(box.parts)  # a derivative that is one fraction ends there
            return Set(printer.group(box, style)) if reaches and followed else Set(box, Binding.FACTOR)
        case "Integral":
            return Set(_integral(printer, expr, style), Binding.FACTOR)
        case "between" | "Vector":
            body = printer.group(printer.box(expr.args[0], style), style, "[]" if op == "between" else "()")
            return Set(scripted(body, *_range(printer, expr)), Binding.FACTOR)
        case "identity" | "ones":
            return Set(_constant_matrix(printer, expr))
        case "block":
            cells = [[printer.box(cell, min(style, Style.INLINE)) for cell in line] for line in expr.grid]
            return Set(boxes.matrix(cells))
        case "entry":
            return Set(_entry(printer, expr, style))
        case "law":
            return Set(_law(printer, expr, None, style))
        case "density":
            return Set(_law(printer, expr.args[1], expr.args[0], style))
        case "apply":
            name, before = expr.data
            inside = _conditional(printer, args[:before], args[before:], style)
            return Set(row(printer.names[name], printer.group(inside, style)))
    return _function(printer, expr, style, followed)


def _function(printer: Printer, expr: Expr, style: Style, followed: bool) -> Set:
    op, args, first = expr.op, expr.args, expr.args[0]
    name = _function_name(printer, op)
    match op:
        case "exp" if style > Style.SCRIPT and "e" not in printer.symbols:
            exponent = printer.box(first, Style.SCRIPT)
            if exponent.width <= _SHORT_EXPONENT and "^" not in exponent.tex:
                return Set(scripted(glyph("mi", "e", "e", 0.47), above=exponent), Binding.FACTOR)
        case "factorial":
            return Set(row(printer.box(first, style, Binding.ATOM), mark("!", "!", 0.28)), Binding.FACTOR)
        case "binomial":
            top, bottom = (printer.box(arg, min(style, Style.INLINE)) for arg in args)
            return Set(boxes.binomial(top, bottom, style == Style.DISPLAY))
        case "delta" if name is _GREEK[op]:
            indices = boxes.joined(mark(",", ",", 0.28), (printer.box(arg, Style.SCRIPT) for arg in args))
            return Set(scripted(name, indices))
        case "polygamma":
            args = args[1:]
            if first is not ZERO:
                name = scripted(name, above=printer.group(printer.box(first, Style.SCRIPT), Style.SCRIPT))
        case "loggamma":
            inner = row(_function_name(printer, "gamma"), printer.group(printer.box(first, style), style))
            return Set(
                row(_CALLED["log"], printer.group(inner, style) if followed else row(_PAD, inner)), Binding.FACTOR
            )
        case "E":
            body = printer.group(printer.box(first, style), style, "[]")
            return Set(row(upright(r"\mathbb{E}", "𝔼", 0.67)._replace(text="E"), body))
        case "det" | "trace" if isinstance(first, ops.Block):  # a matrix brings its own brackets
            return Set(row(name, printer.box(first, style)))
        case _ if op in _BARE and not followed and first.op in _PLAIN_ARGUMENTS:
            argument = printer.set(first, style)
            if argument.binding == Binding.ATOM and argument.box.text[0] != "(":
                return Set(row(name, _PAD, argument.box), Binding.FACTOR)
    call = row(name, printer.group(printer.listed(args, style), style))
    return Set(call, Binding.FACTOR if op in _BARE or op == "exp" else Binding.ATOM)


def _function_name(printer: Printer, op: str) -> Box:
    """A letter that is also a symbol on the page is marked as an operator."""
    name = _GREEK.get(op) or _CALLED.get(op) or operator_name(op)
    if op in _GREEK and any(tex.partition("_")[0] == name.tex for tex in printer.symbols):
        return name._replace(tex=rf"\operatorname{{{name.tex}}}")
    return name


def _range(printer: Printer, binder: Expr) -> tuple[Box, Box]:
    index, lower, upper = (printer.box(arg, Style.SCRIPT) for arg in binder.args[1:])
    return row(index, _EQUALS, lower), upper


def _large(tex: str, text: str, width: float, style: Style) -> Box:
    sign = glyph("mo", tex, text, width, ' lspace="0" rspace="0"')
    return sign._replace(height=Height.STACKED if style == Style.DISPLAY else Height.NESTED)


def _series(printer: Printer, expr: Expr, style: Style) -> Box:
    """A sum or product reaches to the last factor that mentions its index, so any further factor needs brackets."""
    body, index = expr.args[:2]
    sign = _large(*((r"\sum", "∑") if isinstance(expr, ops.Sum) else (r"\prod", "∏")), 1.45, style)
    term = printer.set(body, style)
    last = body
    while (
        isinstance(last, (ops.Mul, ops.Div)) and term.binding == Binding.PRODUCT
    ):  # a numerator may stand last, as in (1/s) x'x
        last = visible_factors(last.factors)[-1] if isinstance(last, ops.Mul) else last.top
    reached = term.binding > Binding.PRODUCT or (term.binding == Binding.PRODUCT and index.name in last.free)
    head = scripted(sign, *_range(printer, expr), limits=style == Style.DISPLAY)
    return row(head, _PAD, term.box if reached else printer.group(term.box, style))


def _integral(printer: Printer, expr: Expr, style: Style) -> Box:
    body, variable, lower, upper = expr.args
    sign = _large(r"\int", "∫", 1, style)
    if variable.shape is None:
        head = scripted(sign, printer.box(lower, Style.SCRIPT), printer.box(upper, Style.SCRIPT))
    else:
        size = printer.box(variable.rows, Style.SCRIPT)
        if (lower, upper) == (ZERO, ONE):
            region = scripted(upright(r"\Delta", "Δ", 0.83), size)
        elif (lower, upper) == (MINUS_INFINITY, INFINITY):
            region = scripted(upright(r"\mathbb{R}", "ℝ", 0.72), above=size)
        else:
            region = scripted(printer.group(printer.listed((lower, upper), Style.SCRIPT), Style.SCRIPT), above=size)
        head = scripted(sign, region)
    integrand = printer.box(body, style, Binding.SLASH)
    return row(head, _PAD, integrand, THIN, upright(r"\mathrm{d}", "d", 0.56), printer.box(variable, style))


def _derivative(printer: Printer, expr: Expr, style: Style) -> Box:
    body, variable = expr.args
    top, bottom = _PARTIAL, row(_PARTIAL, printer.box(variable, Style.INLINE))
    if isinstance(body, ops.Derivative) and body.shape == body.variable.shape:
        inner, two = body.variable, boxes.digits("2")
        if inner is variable or not (inner.shape or variable.shape):
            body, top = body.body, scripted(_PARTIAL, above=two)
            if variable.shape:
                bottom = row(bottom, THIN, scripted(bottom, above=TRANSPOSE))
            elif inner is variable:
                bottom = scripted(bottom, above=two)
            else:
                bottom = row(bottom, THIN, _PARTIAL, printer.box(inner, Style.INLINE))
    displayed = style == Style.DISPLAY
    if isinstance(body, (ops.Symbol, ops.Let)):
        return boxes.fraction(row(top, printer.box(body, style)), bottom, displayed)
    operand = printer.box(
        body, style, Binding.FACTOR if isinstance(body, (ops.Log, ops.Exp, ops.Pow, ops.Derivative)) else Binding.ATOM
    )
    return row(boxes.fraction(top, bottom, displayed), boxes.EMPTY._replace(text=" "), operand)


def _constant_matrix(printer: Printer, expr: Expr) -> Box:
    if isinstance(expr, ops.Ones):
        name = upright(r"\mathbf{1}", "𝟏", 0.58)
    elif any(re.match("I($|_)", tex) for tex in printer.symbols):
        name = operator_name("Id")
    else:
        name = glyph("mi", "I", "I", 0.5)
    return name if expr.rows is ANY_SIZE else scripted(name, printer.box(expr.rows, Style.SCRIPT))


def _entry(printer: Printer, expr: Expr, style: Style) -> Box:
    """x_i, unless the name has a subscript already or the page has a symbol that looks like that: then (x)_i."""
    matrix, indices = printer.box(expr.args[0], style), [printer.box(arg, Style.SCRIPT) for arg in expr.args[1:]]
    letters = all(len(index.tex) == 1 and index.tex.isalpha() for index in indices)
    below = row(*indices) if letters else boxes.joined(mark(",", ",", 0.28), indices)
    if isinstance(expr.args[0], (ops.Symbol, ops.Let)) and "_" not in matrix.tex:
        entry = scripted(matrix, below)
        if entry.tex not in printer.symbols:
            return entry
    return scripted(printer.group(matrix, style), below)


def _law(printer: Printer, law: Expr, at: Expr | None, style: Style) -> Box:
    """A family spelled by a letter, or a letter squared, is a symbol, and carries its degrees of freedom below."""
    family = law.data
    spelling, values = family.spellings[0], dict(zip(family.parameters, law.args, strict=True))
    stem = spelling.removesuffix("Squared")
    if len(spelling) == 1 and spelling.isupper():
        name = upright(rf"\mathcal{{{spelling}}}", _script_capital(spelling), 0.97)._replace(text=spelling)
    elif (len(stem) == 1 or stem != spelling) and (symbol := letter(stem.lower())):
        below = printer.box(values.pop("dof"), Style.SCRIPT) if "dof" in values else None
        name = scripted(symbol, below, boxes.digits("2") if stem != spelling else None)
    else:
        name = operator_name(spelling)
    if at is None and all(family.defaults.get(key) == str(value) for key, value in values.items()):
        return name
    inside = [printer.listed(exprs, style) for exprs in ([at] if at else [], list(values.values())) if exprs]
    return row(name, printer.group(boxes.joined(row(mark("; ", "; ", 0.28), COMMA.parts[1]), inside), style))


def _script_capital(capital: str) -> str:
    return unicodedata.lookup(f"{'' if capital in 'BEFHILMR' else 'MATHEMATICAL '}SCRIPT CAPITAL {capital}")


def _conditional(printer: Printer, subjects: tuple[Expr, ...], given: tuple[Expr, ...], style: Style) -> Box:
    return boxes.joined(_GIVEN, (printer.listed(exprs, style) for exprs in (subjects, given) if exprs))


def sides(printer: Printer, statement: Expr, style: Style) -> tuple[Box, Box]:
    """A statement in two parts, the second from its relation on."""
    op, args = statement.op, statement.args
    if op == "every":
        left, right = sides(printer, statement.args[0], style)
        index, lower, upper = (printer.box(arg, min(style, Style.INLINE)) for arg in args[1:])
        dots = upright(r"\dots", "…", 1.2)
        plate = row(boxes.words(" for "), index, RELATION_SIGNS["=="], boxes.joined(COMMA, (lower, dots, upper)))
        return left, row(right, gap(0), boxes.unbreakable(plate))
    if op in _PROPERTIES:
        claim = "has integer entries" if op == "integer" and statement.args[0].shape else _PROPERTIES[op]
        return printer.box(statement.args[0], style), boxes.words(f" {claim}")
    left = _conditional(printer, args[:1], args[2:], style)
    return left, row(RELATION_SIGNS["~" if op == "follows" else op], printer.box(statement.args[1], style))


def _statement(printer: Printer, expr: Expr, style: Style) -> Box:
    left, right = sides(printer, expr, style)
    return row(left, gap(0), right)
