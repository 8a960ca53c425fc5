"""How the printer sets relations, properties, laws and their densities."""

from __future__ import annotations

from itertools import repeat

from derivant.errors import UnsupportedError
from derivant.notation import Expr, ops
from derivant.notation.plates import Plate
from derivant.typesetting import boxes
from derivant.typesetting.boxes import Box, gap, infix, mark, operator_name, row, scripted, upright
from derivant.typesetting.letters import calligraphic, letter
from derivant.typesetting.setter import COMMA, Binding, Set, Setter, Style

SIGNS: dict[type[Expr], Box] = {
    kind: infix(tex, text, 1.34)
    for kind, tex, text in (
        (ops.Equal, "=", "="),
        (ops.Unequal, r"\ne", "≠"),
        (ops.Less, "<", "<"),
        (ops.AtMost, r"\le", "≤"),
        (ops.Greater, ">", ">"),
        (ops.AtLeast, r"\ge", "≥"),
        (ops.Proportional, r"\propto", "∝"),
        (ops.Follows, r"\sim", "∼"),
        (ops.UpToConstant, "=", "="),
        (ops.Gets, r"\gets", "←"),
    )
}
_PROPERTIES: dict[type[Expr], str] = {
    ops.IsInteger: "is an integer",
    ops.IsRandom: "is random",
    ops.IsSymmetric: "is symmetric",
    ops.IsDefinite: "is positive definite",
    ops.HasFullRank: "has full rank",
}
_COMPOUND = (ops.And, ops.Or, ops.Every)
GIVEN = row(gap(3), infix(r"\mid", "|", 0.84))
PLUS_CONSTANT = row(gap(1.5), infix("+", "+"), upright(r"\text{const}", "const", 2.3))
BOLD_ONE = upright(r"\mathbf{1}", "𝟏", 0.58)


def set_statement(printer: Setter, expr: Expr, style: Style) -> Set:
    match expr:
        case ops.Law():
            return Set(_law(printer, expr, None, style))
        case ops.Density(at, law):
            return Set(_law(printer, law, at, style))
        case ops.Apply(name, subjects, given):
            return Set(row(printer.names[name], printer.group(_conditional(printer, subjects, given, style), style)))
        case ops.Indicator():
            condition = row(*sides(printer, expr.condition, min(style, Style.INLINE)))
            return Set(row(BOLD_ONE, printer.group(condition, style, "[]")))
    left, right = sides(printer, expr, style)
    return Set(row(left, gap(0), right), Binding.SUM)


def sides(printer: Setter, statement: Expr, style: Style) -> tuple[Box, Box]:
    """A statement in two parts, the second from its relation on."""
    match statement:
        case ops.Every():
            body, plates = statement.opened()
            start, rest = sides(printer, body, style)
            ranges = boxes.joined(boxes.words(" and "), (_plate(printer, plate, style) for plate in plates))
            return start, row(rest, gap(0), boxes.unbreakable(row(boxes.words(" for "), ranges)))
        case ops.Property(subject):
            is_entrywise = isinstance(statement, ops.IsInteger) and subject.shape
            claim = "has integer entries" if is_entrywise else _PROPERTIES[type(statement)]
            return printer.box(subject, style), boxes.words(f" {claim}")
        case ops.Not([denied]):
            return boxes.words("not "), printer.group(printer.box(denied, style), style)
        case ops.And([ops.Less() | ops.AtMost() as low, ops.Less() | ops.AtMost() as high]) if low.right is high.left:
            start, rest = sides(printer, low, style)
            return start, row(rest, sides(printer, high, style)[1])
        case ops.Connective(conditions):
            bindings = (Binding.ATOM if isinstance(part, _COMPOUND) else Binding.SUM for part in conditions)
            first, *others = map(printer.box, conditions, repeat(style), bindings)
            return first, row(*(row(gap(0), boxes.words(f" {statement.spelling} "), other) for other in others))
        case ops.Follows(subject, law, given):
            return _conditional(printer, (subject,), given, style), row(SIGNS[ops.Follows], printer.box(law, style))
        case ops.Relation(left, right) | ops.Proportional(left, right) | ops.Gets(left, right):
            return printer.box(left, style), row(SIGNS[type(statement)], printer.box(right, style))
        case ops.UpToConstant(left, right):
            return printer.box(left, style), row(SIGNS[ops.Equal], printer.box(right, style), PLUS_CONSTANT)
    raise UnsupportedError(f"`{statement}` cannot be printed as a statement")


def _plate(printer: Setter, plate: Plate, style: Style) -> Box:
    index, lower, upper = (printer.box(part, min(style, Style.INLINE)) for part in plate)
    return row(index, SIGNS[ops.Equal], boxes.joined(COMMA, (lower, upright(r"\dots", "…", 1.2), upper)))


def _law(printer: Setter, law: ops.Law, at: Expr | None, style: Style) -> Box:
    """A family spelled by a letter, or a letter squared, is a symbol, and carries its degrees of freedom below."""
    family = law.family
    spelling, values = family.spellings[0], dict(zip(family.parameters, law.parameters, strict=True))
    stem = spelling.removesuffix("Squared")
    if len(spelling) == 1 and spelling.isupper():
        name = calligraphic(spelling)._replace(text=spelling)
    elif (len(stem) == 1 or stem != spelling) and (symbol := letter(stem.lower())):
        below = printer.box(values.pop("dof"), Style.SCRIPT) if "dof" in values else None
        name = scripted(symbol, below, boxes.digits("2") if stem != spelling else None)
    else:
        name = operator_name(spelling)
    if at is None and all(family.defaults.get(key) == str(value) for key, value in values.items()):
        return name
    if printer.appearance.spread == "precision" and isinstance(variance := values.get("var"), ops.Div):
        values["var"] = ops.Pow(variance.bottom / variance.top, -1)
    inside = [printer.listed(exprs, style) for exprs in ([at] if at else [], list(values.values())) if exprs]
    return row(name, printer.group(boxes.joined(row(mark("; ", "; ", 0.28), COMMA.parts[1]), inside), style))


def _conditional(printer: Setter, subjects: tuple[Expr, ...], given: tuple[Expr, ...], style: Style) -> Box:
    return boxes.joined(GIVEN, (printer.listed(exprs, style) for exprs in (subjects, given) if exprs))
