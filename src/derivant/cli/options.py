"""Options and output that several commands share."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from derivant.errors import DerivantError

if TYPE_CHECKING:
    from derivant.derivation.derivation import Derivation

FORMATS = ("text", "tex", "md", "html", "json")


def add_assume(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--assume", action="append", default=[], metavar="TEXT", help="one declaration, such as 's > 0'"
    )


def add_output(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, help="the default follows the ending of --out, or is text")
    parser.add_argument("--standalone", action="store_true", default=None, help="with tex: a whole document")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the page there")


def add_values(parser: ArgumentParser) -> None:
    parser.add_argument(
        "values", nargs="*", metavar="NAME=VALUE", help="a number, 1/3, a vector 1,2,3 or a matrix [[1,0],[0,1]]"
    )
    parser.add_argument("--digits", type=int, metavar="N", help="give this many correct digits")
    parser.add_argument("--log", action="store_true", help="give logarithms")


def emit(derivation: Derivation, options: Namespace) -> None:
    ending = options.out.suffix[1:] if options.out else ""
    text = derivation.render(options.format or (ending if ending in FORMATS else "text"), options.standalone)
    if options.out:
        from derivant.render.files import write_atomically

        write_atomically(options.out, text)
    else:
        print(text, end="")


def read_values(words: Iterable[str]) -> dict[str, Any]:
    """Each decimal is taken as the exact fraction that it spells."""
    values = {}
    for word in words:
        name, equals, text = (part.strip() for part in word.partition("="))
        if not (name and equals) or name in values:
            raise DerivantError(
                f"{name} is given twice" if name in values else f"expected NAME=VALUE but found `{word.strip()}`"
            )
        try:
            if text.startswith("["):
                values[name] = json.loads(text, parse_float=_number, parse_int=_number, parse_constant=_number)
            else:
                values[name] = [_number(cell) for cell in text.split(",")] if "," in text else _number(text)
        except (ValueError, ZeroDivisionError, InvalidOperation, RecursionError):
            raise DerivantError(f"the value of {name} is not a number, a vector or a matrix: `{text[:60]}`") from None
    return values


def _number(text: str) -> Fraction:
    top, bar, bottom = text.partition("/")
    parts = [Decimal(part) for part in ((top, bottom) if bar else (top, "1"))]
    if not all(part.is_finite() and abs(part.adjusted()) <= 4000 for part in parts):
        raise ValueError(text)
    return Fraction(parts[0]) / Fraction(parts[1])


def evaluated(
    derivation: Derivation, values: Mapping[str, Any], options: Namespace, labels: Mapping[str, str] | None = None
) -> list[str]:
    """A line for each result: its value, or the arguments that it lacks. Raises if no result has them all."""
    functions = {
        name: derivation.evaluator(name, log=options.log, digits=options.digits) for name in derivation.quantities
    }
    known = derivation.accepts.union(*(function.arguments for function in functions.values()))
    if unknown := sorted(
        set(values)
        - known
        - {size.name for name in derivation.context.named for size in name.args if name.op == "symbol"}
    ):
        wanted = dict.fromkeys(name for function in functions.values() for name in function.arguments)
        raise DerivantError(f"there is no argument called {unknown[0]}; the arguments are {', '.join(wanted)}")
    lacking = {name: [arg for arg in function.arguments if arg not in values] for name, function in functions.items()}
    if all(lacking.values()):
        fewest = sorted(lacking.values(), key=len)[0]
        raise DerivantError(f"a value is missing for {', '.join(fewest)}: add it as NAME=VALUE")
    lines = []
    for name, function in functions.items():
        label = (labels or {}).get(name, name)
        if lacking[name]:
            lines.append(f"{label} needs {', '.join(lacking[name])}")
        else:
            given = {
                key: value for key, value in values.items() if key in function.arguments or key in derivation.accepts
            }
            lines.append(f"{label} = " * (len(functions) > 1) + _spelled(function(**given), options.digits))
    return lines


def _spelled(value: Any, digits: int | None) -> str:
    if hasattr(value, "tolist") and isinstance(items := value.tolist(), list):
        value = items
    if isinstance(value, list):
        return "[" + ", ".join(_spelled(item, digits) for item in value) + "]"
    if digits is None:
        return repr(float(value))
    import mpmath

    return str(mpmath.nstr(value, digits, strip_zeros=False))
