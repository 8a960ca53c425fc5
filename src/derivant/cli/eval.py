"""`derivant eval NAME k=v ...`"""

from argparse import ArgumentParser, Namespace

from derivant import catalog
from derivant.cli.options import add_values, evaluated, read_values


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="an entry from `derivant list`")
    add_values(parser)


def run(options: Namespace) -> int:
    values = read_values(options.values)
    print("\n".join(evaluated(catalog.derive(options.name), values, options)))
    return 0
