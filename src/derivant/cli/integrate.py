"""`derivant integrate BODY x LOWER UPPER ...`"""

from argparse import ArgumentParser, Namespace

import derivant
from derivant.cli.options import add_assume, add_output, emit
from derivant.errors import NotationError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("body", metavar="BODY", help="such as 'exp(-a*x**2)'")
    parser.add_argument(
        "limits",
        nargs="+",
        metavar="LIMITS",
        help="variable, lower and upper, as in x -oo oo or x,0,1; innermost first",
    )
    parser.add_argument("--sum", action="store_true", help="sum over integers instead")
    add_assume(parser)
    add_output(parser)


def run(options: Namespace) -> int:
    words = [word.strip() for word in options.limits]
    if len(words) % 3 or all(word.count(",") == 2 for word in words):
        words = [part for word in words for part in (word[1:-1] if word[:1] + word[-1:] == "()" else word).split(",")]
    if len(words) % 3:
        raise NotationError("the limits come in threes: a variable, its lower limit and its upper limit, as in x 0 oo")
    limits = zip(words[::3], words[1::3], words[2::3], strict=True)
    emit(
        (derivant.summation if options.sum else derivant.integrate)(
            options.body.strip(), *limits, assume=options.assume
        ),
        options,
    )
    return 0
