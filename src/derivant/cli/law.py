"""`derivant law FORMULA [VARIABLE]`"""

from argparse import ArgumentParser, Namespace

import derivant
from derivant.cli.options import add_assume, add_output, emit


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("formula", metavar="FORMULA", help="such as '1/X', with --assume 'X ~ Gamma(a, rate=b)'")
    parser.add_argument("variable", nargs="?", default="u", metavar="VARIABLE", help="of the density; u by default")
    add_assume(parser)
    add_output(parser)


def run(options: Namespace) -> int:
    emit(derivant.law_of(options.formula.strip(), options.variable, assume=options.assume), options)
    return 0
