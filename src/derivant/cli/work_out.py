"""`derivant work-out FORMULA`"""

from argparse import ArgumentParser, Namespace

import derivant
from derivant.cli.options import add_assume, add_output, emit


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("formula", metavar="FORMULA", help="such as 'E[log(X)]', with --assume 'X ~ Gamma(a, rate=b)'")
    add_assume(parser)
    add_output(parser)


def run(options: Namespace) -> int:
    emit(derivant.work_out(options.formula.strip(), assume=options.assume), options)
    return 0
