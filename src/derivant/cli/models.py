"""What the commands on models share: the model's file, and its data."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Set
from pathlib import Path
from typing import Any

import derivant
from derivant.cli.options import add_reading, reading
from derivant.errors import DerivantError
from derivant.notation import ops
from derivant.tables.header import folded


def add_data(parser: ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, metavar="CSV", help="take vectors from the columns that have their names")
    parser.add_argument(
        "--matrix",
        action="append",
        default=[],
        metavar="X=1,a,b",
        help="a matrix from these columns of the CSV; 1 is a column of ones",
    )
    add_reading(parser)


def read_model(path: Path) -> "derivant.Model":
    try:
        return derivant.Model(path.read_text(encoding="utf-8-sig"))
    except UnicodeError:
        raise DerivantError(f"{path} is not UTF-8 text") from None
    except DerivantError as error:
        raise type(error)(f"{path}: {error}") from None


def read_data(
    options: Namespace,
    vectors: Collection[str],
    others: Set[str],
    given: dict[str, object],
    labels: Collection[str],
    exactly: bool,
) -> dict[str, object]:
    """The matrices that --matrix describes, and each vector that has a column and no value yet.

    `others` are the model's other names. A column of `labels` may hold text. The other cells become floats, or
    are taken `exactly`.
    """
    import numpy as np  # a page alone needs none

    from derivant.numeric.arguments import Converted, as_number
    from derivant.tables.plain import is_whole, nearest_floats
    from derivant.tables.table import open_table

    if options.data is None:
        raise DerivantError("--matrix needs --data")
    matrices = _matrices(options.matrix, given)
    needed = [column for columns in matrices.values() for column in columns if column != "1"]
    wanted = [name for name in vectors if name not in given and name not in matrices]
    if not wanted and not needed:
        raise DerivantError(f"nothing would be read from {options.data}: no vector of the model lacks a value")
    with open_table(options.data, [*wanted, *needed], reading(options)) as table:

        def has_column(name: str) -> bool:
            """Another letter case will do, unless it is the case that tells two names apart, as with t and T."""
            spellings = {table.names[k] for k in table.matches(name)}
            rivals = {*vectors, *needed, *(spellings & others)} - {name}
            return name in spellings or (bool(spellings) and folded(name) not in map(folded, rivals))

        found = [name for name in wanted if has_column(name)]
        if (absent := [name for name in needed if not has_column(name)]) or not (found or needed):
            raise table.lacks(absent or wanted)
        texts = [name for name in found if name in labels and name not in needed]
        names = list(dict.fromkeys(name for name in (*found, *needed) if name not in texts))
        parts: dict[str, list[Any]] = {name: [] for name in (*names, *texts)}
        for block in table.blocks(list(map(table.place, names)), labels=list(map(table.place, texts))):
            for name, column in zip(parts, block, strict=True):
                if name in texts:
                    parts[name] += column
                elif np.isinf(nearest := nearest_floats(column)).any():
                    raise DerivantError(f"{options.data}, column {name!r}: a number is beyond 1e308, the largest float")
                else:
                    is_done = not exactly or is_whole(column)
                    parts[name].append(nearest if is_done else as_number(name, np.fromiter(column, object)))
        groups = {name: table.numbers_if_all(parts[name]) for name in texts}
    for name in texts:
        _warn_of_likeness(name, parts[name])
    cells = {name: np.concatenate(parts[name]) for name in names}
    cells["1"] = np.ones(len(next(iter((cells or groups).values()))))
    arrays = {name: cells[name] for name in found if name not in texts}
    arrays |= {name: np.column_stack([cells[column] for column in columns]) for name, columns in matrices.items()}
    return {**groups, **{name: Converted(array) if exactly else array for name, array in arrays.items()}}


def _warn_of_likeness(name: str, labels: Collection[str]) -> None:
    """`north` and `North.` may be one group that was mistyped; but so may `Aa` and `AA` be two."""
    seen: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        if (first := seen.setdefault(folded(label).rstrip(".,"), label)) != label:
            print(f"derivant: in column {name!r}, {first!r} and {label!r} are taken as two groups", file=sys.stderr)


def values_for(
    derivation: "derivant.Derivation", options: Namespace, given: dict[str, object], unknown: Collection[str] = ()
) -> tuple[dict[str, object], list[str]]:
    """The given values and the file's, with numbers for labels that are text; and lines that say which those are."""
    if not (options.data or options.matrix):
        return given, []
    from derivant.algorithms.levels import label_sizes, numbered

    arrays = [part for part in derivation.context.named if isinstance(part, ops.Symbol)]
    vectors = [array.name for array in arrays if array.is_vector and not array.plates and array.name not in unknown]
    sizes = label_sizes(derivation.context.facts)
    values = given | read_data(options, vectors, derivation.accepts, given, sizes, exactly=True)
    values, levels = numbered(values, sizes)
    fixed = {axis for array in arrays if array.name in values for axis in array.axes}
    counts = {
        size.name: len(names) for size, names in levels.items() if isinstance(size, ops.Symbol) and size not in fixed
    }
    named = {name: levels[size] for name, size in sizes.items() if size in levels and name in values}
    return counts | values, [f"groups of {name}, in order: {', '.join(names)}" for name, names in named.items()]


def _matrices(words: list[str], given: dict[str, object]) -> dict[str, list[str]]:
    """The columns of each `X=1,a,b`."""
    matrices: dict[str, list[str]] = {}
    for word in words:
        name, _, columns = (part.strip() for part in word.partition("="))
        if not (name and columns):
            raise DerivantError(f"--matrix takes a name and its columns, as in X=1,a,b, not `{word}`")
        if name in matrices or name in given:
            raise DerivantError(f"{name} is given twice")
        matrices[name] = [column.strip() for column in columns.split(",")]
    return matrices


def add_method(parser: ArgumentParser) -> None:
    method = parser.add_mutually_exclusive_group()
    method.add_argument("--gibbs", action="store_true", help="sample from the posterior")
    method.add_argument("--variational", action="store_true", help="approximate the posterior")
    method.add_argument("--em", metavar="a,b", help="estimate these")
    parser.add_argument(
        "--together", action="append", default=[], metavar="a,b", help="give these one variational factor"
    )


def derived_algorithm(options: Namespace) -> "derivant.Algorithm":
    """A Gibbs sampler, unless the options name another method."""
    if options.together and not options.variational:
        raise DerivantError("--together needs --variational")
    model = read_model(options.model)
    if options.variational:
        return model.variational(together=options.together)
    return model.em(estimate=options.em) if options.em is not None else model.gibbs()
