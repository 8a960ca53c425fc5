"""`derivant prove CLAIM`"""

from argparse import ArgumentParser, Namespace

import derivant
from derivant.cli.options import add_assume


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("claim", metavar="CLAIM", help="such as 'sqrt(s**2) == Abs(s)'")
    add_assume(parser)
    parser.add_argument("--require-proof", action="store_true", help="do not accept a claim that is only tested")


def run(options: Namespace) -> int:
    verdict = derivant.prove(options.claim.strip(), options.assume)
    print(verdict)
    return int(not (verdict.status == "proved" or (verdict.accepted and not options.require_proof)))
