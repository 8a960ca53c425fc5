"""`derivant fit MODEL`"""

import json
import warnings
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np

from derivant.cli.models import add_data, add_method, derived_algorithm, read_data
from derivant.cli.options import read_values
from derivant.render.files import write_file

_COUNTS = {
    "seed": "of the random numbers (0)",
    "draws": "Gibbs: the sweeps kept, in all chains together (4000)",
    "warmup": "Gibbs: the sweeps that each chain discards (1000)",
    "chains": "Gibbs: how many (4)",
    "sweeps": "variational Bayes and EM: the most that are run (1000)",
    "restarts": "variational Bayes and EM: the starts tried (5 for a mixture)",
}


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a model file")
    add("values", nargs="*", metavar="NAME=VALUE", help="a known number, vector, matrix or size, such as K=3")
    add_method(parser)
    add_data(parser)
    add("--start", action="append", default=[], metavar="NAME=VALUE", help="begin from this value")
    for name, meaning in _COUNTS.items():
        add(f"--{name}", type=int, metavar="N", help=meaning)
    add("--tolerance", type=float, metavar="X", help="stop at this relative change of the objective (1e-8)")
    add("--keep", type=lambda names: names.split(","), metavar="a,b", help="Gibbs: the variables whose draws are kept")
    add("--json", action="store_true", help="print JSON in place of the table")
    add("--plot", type=Path, metavar="OUT.png", help="draw the trace")
    add("--code", type=Path, metavar="OUT.py", help="write the module that was run")


def run(options: Namespace) -> int:
    values, start = read_values(options.values), read_values(options.start)
    if options.plot:
        from derivant.render.pictures import picture, require_picture

        require_picture(options.plot)
    algorithm = derived_algorithm(options)
    inputs = algorithm.runner.inputs
    if options.data or options.matrix:
        vectors = [name for name in inputs.known if inputs.symbols[name].is_vector and not inputs.symbols[name].plates]
        values |= read_data(options, vectors, inputs.symbols.keys(), values, inputs.labels, exactly=False)
    settings = {
        name: value for name in (*_COUNTS, "tolerance", "keep") if (value := getattr(options, name)) is not None
    }
    with warnings.catch_warnings(action="ignore"):  # the result states them
        found = algorithm.run(values, start=start, **settings)
    sources = list(filter(None, (options.model, options.data)))
    print(_as_json(found) if options.json else found)
    if options.plot:
        write_file(options.plot, picture(found.plot(), options.plot), sources)
    if options.code:
        write_file(options.code, algorithm.code(start), sources)
    return int(not found.converged)


def _as_json(found: Any) -> str:
    def plain(array: Any) -> Any:
        return np.where(np.isfinite(array), array, np.array(None)).tolist()

    report = {
        heading: {name: plain(array) for name, array in column.items()} for heading, column in found.summary().items()
    }
    trace = {"trace": plain(found.trace)} if hasattr(found, "trace") else {}
    levels = {"levels": found.levels} if found.levels else {}
    return json.dumps(report | trace | levels | {"converged": found.converged, "remarks": found.remarks}, indent=2)
