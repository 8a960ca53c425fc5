"""What `estimate` and `information` share: a question about a model's parameters, and its numbers."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path

from derivant.cli.models import add_data, read_model, values_for
from derivant.cli.options import add_output, add_values, emit, evaluated, read_values
from derivant.derivation.derivation import Derivation
from derivant.models.model import Model


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model file")
    parser.add_argument("parameters", metavar="a,b", help="the parameters")
    add_values(parser)
    add_data(parser)
    add_output(parser)


def report(question: Callable[[Model, str], Derivation], options: Namespace) -> int:
    further = list(takewhile(str.isidentifier, options.values))  # the names may stand apart, as in `mu s y=1,2`
    parameters = ",".join([options.parameters.rstrip(","), *further])
    values = read_values(options.values[len(further) :])
    derivation = question(read_model(options.model), parameters)
    values, groups = values_for(derivation, options, values, [name.strip() for name in parameters.split(",")])
    lines = ["", *groups, *evaluated(derivation, values, options, names=derivation.iterated)] if values else []
    emit(derivation, options, filter(None, (options.model, options.data)))
    for line in lines:  # beside a document they must not become part of it
        print(line, file=sys.stdout if options.out or options.format in (None, "text") else sys.stderr)
    return 0
