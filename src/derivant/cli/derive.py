"""`derivant derive MODEL`"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import derivant
from derivant.cli.options import add_output, add_values, emit, evaluated, read_values
from derivant.errors import DerivantError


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
        values = (
            _columns(
                options,
                [name.name for name in derivation.context.named if name.is_vector and name.op == "symbol"],
                values,
            )
            | values
        )
    lines = _numbers(derivation, values, options) if values else []
    derivation.title = derivation.prose(options.title) if options.title else derivation.title
    emit(derivation, options)
    for failure in model.unanswered:
        print(f"derivant: left out: {failure}", file=sys.stderr)
    for line in lines:  # beside a document they must not become part of it
        print(line, file=sys.stdout if options.out or options.format in (None, "text") else sys.stderr)
    return 0


def _columns(options: Namespace, vectors: list[str], given: dict[str, object]) -> dict[str, object]:
    from derivant.regression.table import read_columns

    if options.data is None:
        raise DerivantError("--matrix needs --data")
    matrices = {
        name.strip(): [c.strip() for c in columns.split(",")]
        for name, _, columns in (m.partition("=") for m in options.matrix)
    }
    needed = [column for columns in matrices.values() for column in columns if column != "1"]
    wanted = [name for name in vectors if name not in given]
    table = read_columns(options.data, [*wanted, *needed])
    if (absent := [column for column in needed if column not in table]) or not table:
        raise DerivantError(f"{options.data} has no column called {' or '.join(absent or wanted)}")
    table_with_ones = table | {"1": [1] * len(next(iter(table.values())))}
    found: dict[str, object] = {name: table[name] for name in wanted if name in table}
    return found | {
        name: [list(row) for row in zip(*(table_with_ones[c] for c in columns), strict=True)]
        for name, columns in matrices.items()
    }


def _numbers(derivation: "derivant.Derivation", values: dict[str, object], options: Namespace) -> list[str]:
    """The parameters of each law, and each density whose variable has a value too."""
    labels = {name: f"p({name.replace('_given_', ' | ')})" for name in derivation.quantities if name != "evidence"}
    for name, quantity in list(derivation.quantities.items()):
        if quantity.op == "density" and name != "evidence":
            law = quantity.args[1]
            for parameter, value in zip(law.data.parameters, law.args, strict=True):
                derivation.record(f"{name}: {law.data.name} {parameter}", value)
    return ["", *evaluated(derivation, values, options, labels)]
