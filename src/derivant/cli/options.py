"""Options and output that several commands share."""

from __future__ import annotations

import codecs
import json
import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from derivant.errors import DerivantError, ShapeError
from derivant.notation import ops

if TYPE_CHECKING:
    from derivant.derivation.derivation import Derivation
    from derivant.tables.table import Reading

FORMATS = ("text", "tex", "md", "html", "json")
_ENDINGS = {f".{name}": name for name in (*FORMATS, "pdf")} | {
    **dict.fromkeys(("", ".txt", ".log", ".out"), "text"),
    ".latex": "tex",
    ".markdown": "md",
    ".htm": "html",
}


def add_assume(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--assume", action="append", default=[], metavar="TEXT", help="one declaration, such as 's > 0'"
    )


def add_output(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, help="the default follows the ending of --out, or is text")
    parser.add_argument("--standalone", action="store_true", default=None, help="with tex: a whole document")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the page there; a .pdf needs TeX")
    parser.add_argument("--width", type=float, metavar="POINTS", help="of a line, as 229 for one of two columns")
    parser.add_argument("--labels", metavar="PREFIX", help="label the equations PREFIX:1, PREFIX:2 and so on")
    parser.add_argument("--short", action="store_true", help="give only the ends of each run of equations")


def add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--decimal", choices=(".", ","), metavar="MARK", help="the CSV's decimal mark, if the numbers leave it open")
    add("--encoding", type=_encoding, help="the CSV's encoding, if it is not UTF-8 and has no byte-order mark")
    add("--all-rows", action="store_true", help="take a row as data even if it looks like totals")


def reading(options: Namespace) -> Reading:
    from derivant.tables.table import Reading  # which needs NumPy

    return Reading(options.decimal, options.encoding, options.all_rows)


def _encoding(name: str) -> str:
    try:
        "".encode(name)  # refuses the codecs that are not for text, too
    except LookupError:
        raise ArgumentTypeError(f"unknown encoding: {name}") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def add_values(parser: ArgumentParser) -> None:
    parser.add_argument(
        "values", nargs="*", metavar="NAME=VALUE", help="a number, 1/3, a vector 1,2,3 or a matrix [[1,0],[0,1]]"
    )
    parser.add_argument("--digits", type=int, metavar="N", help="give this many correct digits")
    parser.add_argument("--log", action="store_true", help="give logarithms")


def emit(derivation: Derivation, options: Namespace, inputs: Iterable[Path] = ()) -> None:
    """Print the page, or write it to --out, which may not be one of the `inputs`."""
    from derivant.render.files import write_file

    if options.out:
        write_file(options.out, _content(derivation, options), inputs)
    else:
        print(_rendered(derivation, options.format or "text", options.standalone, options), end="")


def _rendered(derivation: Derivation, format: str, standalone: bool | None, options: Namespace) -> str:
    return derivation.render(format, standalone, width=options.width, labels=options.labels, short=options.short)


def _content(derivation: Derivation, options: Namespace) -> str | bytes:
    from derivant.render.book import MissingTexError, make_pdf

    by_ending = _ENDINGS.get(options.out.suffix.lower())
    if by_ending != "pdf":
        if chosen := options.format or by_ending:
            return _rendered(derivation, chosen, options.standalone, options)
        raise DerivantError(f"{options.out}: end the name in .txt, .tex, .md, .html, .json or .pdf, or say --format")
    if options.format not in (None, "tex"):
        raise DerivantError(f"{options.out} names a PDF, which --format {options.format} does not give")
    try:
        return make_pdf({"book.tex": _rendered(derivation, "tex", True, options)})
    except MissingTexError as reason:
        raise DerivantError(f"cannot make {options.out}, since {reason}; .html needs no TeX") from None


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
    derivation: Derivation,
    values: Mapping[str, Any],
    options: Namespace,
    labels: Mapping[str, str] | None = None,
    plain: Collection[str] = (),
    names: Collection[str] = (),
    densities: Collection[str] = (),
) -> list[str]:
    """A line for each result: its value, or the arguments that it lacks. Raises if no result has them all.

    --log passes over the results named in `plain`. Given `names`, only those results are evaluated. Of the
    `densities`, one that underflows comes with its logarithm.
    """
    logged = {name: options.log and name not in plain for name in names or derivation.quantities}
    functions = {name: derivation.evaluator(name, log=log, digits=options.digits) for name, log in logged.items()}
    known = derivation.accepts.union(*(function.arguments for function in functions.values()))
    if unknown := sorted(
        set(values)
        - known
        - {size.name for name in derivation.context.named for size in name.args if isinstance(name, ops.Symbol)}
    ):
        wanted = dict.fromkeys(name for function in functions.values() for name in function.arguments)
        raise DerivantError(f"there is no argument called {unknown[0]}; the arguments are {', '.join(wanted)}")
    values = {**_dimensions(derivation, values), **values}
    lacking = {name: [arg for arg in function.arguments if arg not in values] for name, function in functions.items()}
    if all(lacking.values()):
        fewest = sorted(lacking.values(), key=len)[0]
        column = f", or a vector as a column of {options.data}" if getattr(options, "data", None) else ""
        raise DerivantError(f"a value is missing for {', '.join(fewest)}: add it as NAME=VALUE{column}")
    lines = []
    for name, function in functions.items():
        label = "log " * logged[name] + (labels or {}).get(name, name)
        if lacking[name]:
            lines.append(f"{label} needs {', '.join(lacking[name])}")
        else:
            given = {
                key: value for key, value in values.items() if key in function.arguments or key in derivation.accepts
            }
            text = spelled(function(**given), options.digits)
            if text == "0.0" and name in densities and not logged[name]:
                logarithm = derivation.evaluator(name, log=True)(**given)
                text += f" (too small for a float: its log is {logarithm!r})" * (logarithm > -math.inf)
            lines.append(f"{label} = " * (len(functions) > 1) + text)
    return lines


def _dimensions(derivation: Derivation, values: Mapping[str, Any]) -> dict[str, int]:
    """Those that the given vectors and matrices fix. A result such as a + n/2 needs n, but none of the data."""
    import numpy as np

    from derivant.numeric.arguments import as_number

    found: dict[str, int] = {}
    for array in derivation.context.named:
        if not isinstance(array, ops.Symbol) or array.name not in values:
            continue
        shape = np.shape(as_number(array.name, values[array.name]))
        if len(shape) != (1 if array.is_vector else 2):  # the evaluators judge any other shape
            continue
        for size, count in zip(array.args, shape, strict=False):
            if (
                isinstance(size, ops.Symbol)
                and (known := values.get(size.name, found.setdefault(size.name, count))) != count
            ):
                raise ShapeError(f"{array.name} has shape {shape}, but {size.name} is {known}")
    return found


def spelled(value: Any, digits: int | None) -> str:
    if hasattr(value, "tolist") and isinstance(items := value.tolist(), list):
        value = items
    if isinstance(value, list):
        return "[" + ", ".join(spelled(item, digits) for item in value) + "]"
    if digits is None:
        return repr(float(value))
    import mpmath

    return str(mpmath.nstr(value, digits, strip_zeros=False))
