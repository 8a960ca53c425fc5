"""`derivant regress`: fit a linear model to a CSV file."""

from __future__ import annotations

import argparse
import csv
import json
import re
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

import numpy as np

from derivant.cli.options import add_reading, reading
from derivant.errors import DerivantError
from derivant.numeric.arguments import Array
from derivant.regression.design import Design
from derivant.regression.fit import IMPROPER, Fit, Prediction, require_level, tabulate
from derivant.render.files import write_file
from derivant.tables.numerals import read_decimal
from derivant.tables.table import Table, open_table

_PROGRESS_ROWS = 20_000


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="a CSV file whose header names the columns")
    add("--response", required=True, metavar="Y", help="the column to explain")
    add("--predictors", metavar="A,B", help="the columns that explain it (default: all the others)")
    add("--degree", type=int, default=1, metavar="K", help="use the powers 1 to K of each predictor")
    add("--no-intercept", action="store_true", help="fit through the origin")
    add("--at", action="append", default=[], metavar="A=1,B=2", help="predict here; may be repeated")
    add("--level", type=float, default=0.95, help="the probability in each interval (default: 0.95)")
    add("--plot", type=Path, metavar="OUT.png", help="draw the data, the line and both bands")
    add("--json", action="store_true", help="print JSON in place of the table")
    add_reading(parser)


def run(options: argparse.Namespace) -> int:
    require_level(options.level)
    named = None if options.predictors is None else next(csv.reader([options.predictors], skipinitialspace=True), [])
    expected = [options.response, *(named or ())]
    with open_table(options.file, expected, reading(options)) as table:
        response = table.place(options.response)
        places = [table.place(name) for name in (filter(None, table.names) if named is None else named)]
        if named is not None and response in places:
            raise DerivantError(f"{table.names[response]} is the response, so it cannot be a predictor too")
        places = [place for place in places if place != response]
        design = Design(tuple(table.names[place] for place in places), options.degree, not options.no_intercept)
        points = [_point(text, table, places) for text in options.at]
        plotted: list[Array] = []
        blocks = _with_progress(table.blocks([*places, response], whole=named is None))
        if options.plot:
            from derivant.regression import plot
            from derivant.render.pictures import picture

            plot.require_plottable(options.plot, design)
            blocks = _keeping(blocks, plotted)
        fit = Fit(design.reduce(blocks), design.names)
    predicted = fit.predict(design.rows(points), options.level)
    if not np.isfinite(np.hstack([fit.coefficients, fit.standard_errors, fit.residual_sd, *predicted])).all():
        raise DerivantError("a result is beyond 1e308, the largest float: rescale the data")
    if options.plot:
        also = [float(point[0]) for point in points]
        figure = plot.draw(fit, design, np.hstack(plotted), table.names[response], options.level, also)
        write_file(options.plot, picture(figure, options.plot), [options.file])
    print(_as_json(fit, predicted, options) if options.json else _as_text(fit, predicted, options))
    return 0


def _point(text: str, table: Table, places: list[int]) -> list[Decimal]:
    """`a=1,b=2` as the predictors' values, in their order."""
    values: dict[int, Decimal] = {}
    try:
        if not re.fullmatch(r"(?:[^=]+=[^=,]+(?:,|$))+", text):
            raise DerivantError("write each predictor's value with a decimal point, as in --at a=1.5,b=2")
        for name, value in re.findall(r"([^=]+)=([^=,]+),?", text):
            place = table.place(name.strip())
            if place in values or place not in places:
                raise DerivantError(f"{name.strip()} is {'given twice' if place in values else 'not a predictor'}")
            values[place] = read_decimal(value.strip())
        if missing := [table.names[place] for place in places if place not in values]:
            raise DerivantError(f"there is no value for {', '.join(missing)}")
    except DerivantError as error:
        raise DerivantError(f"--at {text}: {error}") from None
    return [values[place] for place in places]


def _with_progress(blocks: Iterator[list[Sequence[Decimal]]]) -> Iterator[list[Sequence[Decimal]]]:
    rows, shown = 0, ""
    try:
        for block in blocks:
            yield block
            rows += len(block[0])
            if rows > _PROGRESS_ROWS and sys.stderr.isatty():
                print(shown := f"{rows:,} rows read", end="\r", file=sys.stderr, flush=True)
    finally:
        print(f"{' ' * len(shown)}\r" * bool(shown), end="", file=sys.stderr)


def _keeping(blocks: Iterator[list[Sequence[Decimal]]], kept: list[Array]) -> Iterator[list[Sequence[Decimal]]]:
    for block in blocks:
        kept.append(np.array(list(map(list, block)), dtype=float))
        yield block


def _as_text(fit: Fit, predicted: Prediction, options: argparse.Namespace) -> str:
    if not options.at:
        return fit.summary(options.level)
    table = tabulate(["at", "mean", "lower", "upper", "mean lower", "mean upper"], options.at, np.transpose(predicted))
    title = f"{100 * options.level:g}% intervals for a new observation (lower, upper) and for the mean:"
    return f"{fit.summary(options.level)}\n\n{title}\n{table}"


def _as_json(fit: Fit, predicted: Prediction, options: argparse.Namespace) -> str:
    report = {
        "names": fit.names,
        "coefficients": fit.coefficients.tolist(),
        "standard_errors": fit.standard_errors.tolist(),
        "intervals": fit.intervals(options.level).tolist(),
        "residual_sd": fit.residual_sd,
        "dof": fit.dof,
        "level": options.level,
        "predictions": [dict(zip(predicted._fields, row, strict=True)) for row in np.transpose(predicted).tolist()],
    }
    return json.dumps(report | ({"note": IMPROPER} if fit.is_perfect else {}), indent=2)
