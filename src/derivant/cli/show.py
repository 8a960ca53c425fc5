"""`derivant show NAME`"""

from argparse import ArgumentParser, Namespace

from derivant import catalog
from derivant.cli.options import add_output, emit


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="an entry from `derivant list`")
    add_output(parser)


def run(options: Namespace) -> int:
    emit(derivation := catalog.derive(options.name), options)
    return int(derivation.page.status != "proved")
