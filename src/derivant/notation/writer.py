"""Tree to text, in the notation that the reader reads."""

from __future__ import annotations

from derivant.notation.build import rows_of
from derivant.notation.tree import ANY_SIZE, PROPERTIES, RELATIONS, Expr

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_BINDING = {"add": _SUM, "neg": _SUM, "mul": _PRODUCT, "div": _PRODUCT, "pow": _POWER}


def write(expr: Expr) -> str:
    args = expr.args
    match expr.op:
        case "number":
            return str(expr.data[1] or _digits(expr.data[0].numerator))
        case "symbol" | "let":
            return expr.name
        case "add":
            rest = (f" - {_at(t.args[0], _PRODUCT)}" if t.op == "neg" else f" + {_at(t, _PRODUCT)}" for t in args[1:])
            return (write(args[0]) if args[0].op == "neg" else _at(args[0], _PRODUCT)) + "".join(rest)
        case "neg":
            return f"-{_at(args[0], _PRODUCT)}"
        case "mul":
            return "*".join(
                _at(arg, _PRODUCT if k == 0 or _opens_freely(arg) else _POWER) for k, arg in enumerate(args)
            )
        case "div":
            return f"{_at(args[0], _PRODUCT)}/{_at(args[1], _POWER)}"
        case "pow":
            return f"{_at(args[0], _ATOM)}**{_at(args[1], _ATOM)}"
        case "T":
            return f"{_at(args[0], _ATOM)}.T"
        case "identity":
            return "I" if args[0] is ANY_SIZE else f"eye({write(args[0])})"
        case "zero":
            return "0"
        case "entry":
            return f"{_at(args[0], _ATOM)}[{_list(args[1:])}]"
        case "block":
            return "[" + ", ".join(f"[{_list(tuple(row))}]" for row in rows_of(expr)) + "]"
        case "Integral" | "Sum" | "Product" | "Vector" | "between":
            return f"{expr.op}({write(args[0])}, ({_list(args[1:])}))"
        case "every":
            return "{} for {} in {}..{}".format(*map(write, args))
        case "E" | "Var" | "Cov":
            return f"{expr.op}[{_list(args)}]"
        case "law":
            return f"{expr.data.name}({_parameters(expr)})"
        case "density":
            return f"{args[1].data.name}({write(args[0])} | {_parameters(args[1])})"
        case "follows":
            return f"{write(args[0])}{' | ' * (len(args) > 2)}{_list(args[2:])} ~ {write(args[1])}"
        case "apply":
            name, before = expr.data
            return f"{name}({_list(args[:before])}{' | ' * (len(args) > before)}{_list(args[before:])})"
    if expr.op in RELATIONS:
        return f"{write(args[0])} {expr.op} {write(args[1])}"
    if expr.op in PROPERTIES:
        return f"{expr.op} {write(args[0])}"
    return f"{expr.op}({_list(args)})" if args else expr.op


def _digits(value: int) -> str:
    """Python refuses to print very long integers, and FLINT does not."""
    if value.bit_length() < 10_000:
        return str(value)
    from flint import fmpz

    return str(fmpz(value))


def _opens_freely(factor: Expr) -> bool:
    """a*(b/c) may be written a*b/c, unless that would regroup a matrix product."""
    return factor.op == "div" and not any(part.shape for part in (factor, *factor.args[0].args))


def _at(expr: Expr, level: int) -> str:
    return write(expr) if _BINDING.get(expr.op, _ATOM) >= level else f"({write(expr)})"


def _list(args: tuple[Expr, ...]) -> str:
    return ", ".join(map(write, args))


def _parameters(law: Expr) -> str:
    pairs = zip(law.data.keywords(), law.args, strict=True)
    return ", ".join(f"{keyword}={write(value)}" if keyword else write(value) for keyword, value in pairs)
