"""`derivant eval FORMULA k=v ...`, or with the name of an entry"""

import re
from argparse import ArgumentParser, Namespace

import derivant
from derivant.cli.options import add_assume, add_values, evaluated, read_values, spelled
from derivant.errors import DerivantError

_NAME = re.compile(r"[A-Za-z][\w-]*")  # so the difference a-b needs a space or brackets


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="FORMULA", help="such as 'log(1 + x)/x'; or an entry from `derivant list`")
    add_values(parser)
    add_assume(parser)


def run(options: Namespace) -> int:
    values = read_values(options.values)
    if not _NAME.fullmatch(options.name):
        function = derivant.evaluator(options.name.strip(), options.assume, log=options.log, digits=options.digits)
        print(spelled(function(**values), options.digits))
        return 0
    if options.assume:
        raise DerivantError("--assume is for a formula: an entry has its own assumptions")
    from derivant import catalog

    print("\n".join(evaluated(catalog.derive(options.name), values, options)))
    return 0
