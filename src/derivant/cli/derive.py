"""`derivant derive MODEL`"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import derivant
from derivant.cli.options import add_output, add_reading, add_values, emit, evaluated, read_values, reading
from derivant.errors import DerivantError
from derivant.notation import ops
from derivant.tables.header import folded
from derivant.tables.table import open_table


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model file")
    add_values(parser)
    for question in ("posterior", "predictive"):
        parser.add_argument(
            f"--{question}", action="append", default=[], metavar="a,b", help=f"the {question} of these, jointly"
        )
    parser.add_argument("--given", default=(), metavar="c,d", help="condition on these as well")
    parser.add_argument("--evidence", action="store_true", help="the density of the data")
    parser.add_argument("--data", type=Path, metavar="CSV", help="take vectors from the columns that have their names")
    parser.add_argument(
        "--matrix",
        action="append",
        default=[],
        metavar="X=1,a,b",
        help="a matrix from these columns of the CSV; 1 is a column of ones",
    )
    add_reading(parser)
    parser.add_argument("--title", metavar="TEXT", help="the title of the page")
    add_output(parser)


def run(options: Namespace) -> int:
    try:
        model = derivant.Model(options.model.read_text(encoding="utf-8-sig"))
    except UnicodeError:
        raise DerivantError(f"{options.model} is not UTF-8 text") from None
    except DerivantError as error:
        raise type(error)(f"{options.model}: {error}") from None
    if options.given and not (options.posterior or options.predictive):
        raise DerivantError("--given needs --posterior or --predictive")
    values = read_values(options.values)
    count = len(options.posterior) + len(options.predictive) + options.evidence
    page = model.page(name=options.model.stem) if count != 1 else None
    answers = [model.posterior(target, options.given, page=page) for target in options.posterior]
    answers += [model.predictive(target, options.given, page=page) for target in options.predictive]
    answers += [model.evidence(page=page)] if options.evidence else []
    derivation = answers[0] if answers else model.everything(page)
    if options.data or options.matrix:
        values |= _columns(derivation, options, values)
    lines = _numbers(derivation, values, options) if values else []
    derivation.title = derivation.prose(options.title) if options.title else derivation.title
    emit(derivation, options, filter(None, (options.model, options.data)))
    for failure in model.unanswered:
        print(f"derivant: left out: {failure}", file=sys.stderr)
    for line in lines:  # beside a document they must not become part of it
        print(line, file=sys.stdout if options.out or options.format in (None, "text") else sys.stderr)
    return 0


def _columns(derivation: "derivant.Derivation", options: Namespace, given: dict[str, object]) -> dict[str, object]:
    """The matrices that --matrix describes, and each vector that has a column and no value yet."""
    if options.data is None:
        raise DerivantError("--matrix needs --data")
    matrices = _matrices(options.matrix, given)
    needed = [column for columns in matrices.values() for column in columns if column != "1"]
    vectors = [name.name for name in derivation.context.named if name.is_vector and isinstance(name, ops.Symbol)]
    wanted = [name for name in vectors if name not in given and name not in matrices]
    if not wanted and not needed:
        raise DerivantError(f"nothing would be read from {options.data}: no vector of the model lacks a value")
    with open_table(options.data, [*wanted, *needed], reading(options)) as table:

        def has_column(name: str) -> bool:
            """Another letter case will do, unless it is the case that tells two names apart, as with t and T."""
            spellings = {table.names[k] for k in table.matches(name)}
            rivals = {*vectors, *needed, *(spellings & derivation.accepts)} - {name}
            return name in spellings or (bool(spellings) and folded(name) not in map(folded, rivals))

        found = [name for name in wanted if has_column(name)]
        if (absent := [name for name in needed if not has_column(name)]) or not (found or needed):
            raise table.lacks(absent or wanted)
        places = {name: table.place(name) for name in (*found, *needed)}
        blocks = list(table.blocks(list(places.values())))
    cells = {name: [cell for block in blocks for cell in block[k]] for k, name in enumerate(places)}
    with_ones = cells | {"1": [1] * sum(len(block[0]) for block in blocks)}
    return {name: cells[name] for name in found} | {
        name: [list(row) for row in zip(*(with_ones[column] for column in columns), strict=True)]
        for name, columns in matrices.items()
    }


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


def _numbers(derivation: "derivant.Derivation", values: dict[str, object], options: Namespace) -> list[str]:
    """The parameters of each law, and each density whose variable has a value too."""
    labels = {name: f"p({name.replace('_given_', ' | ')})" for name in derivation.quantities if name != "evidence"}
    results = dict(derivation.quantities)
    for name, quantity in results.items():
        if isinstance(quantity, ops.Density) and name != "evidence":
            law = quantity.law
            for parameter, value in zip(law.data.parameters, law.args, strict=True):
                derivation.keep(f"{name}: {law.data.name} {parameter}", value)
    return ["", *evaluated(derivation, values, options, labels, plain=derivation.quantities.keys() - results)]
