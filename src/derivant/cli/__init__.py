"""The `derivant` command. It exits 0 on success, 1 if something is refuted or not established, 2 on bad input."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from derivant import __version__
from derivant.errors import DerivantError, NotDerivedError, RunError

# Each command is a module here with `configure(parser)` and `run(options)`. Only the one called is imported.
COMMANDS = {
    "list": "list the catalogue",
    "show": "print one derivation of the catalogue",
    "build": "derive and check the catalogue, and write the book",
    "eval": "evaluate a formula, or the results of a catalogue entry",
    "prove": "prove or refute a claim",
    "integrate": "derive an integral or a sum, with steps",
    "work-out": "work out the expectations, derivatives, integrals and sums in a formula",
    "law": "derive the law of a function of random variables",
    "derive": "derive the posterior, predictive and evidence of a model file",
    "fit": "fit a model file to data by Gibbs sampling, variational Bayes or EM",
    "estimate": "derive maximum likelihood estimates, or a posterior mode, from a model file",
    "information": "derive the Fisher information in the data of a model file",
    "regress": "fit a linear model to a CSV file",
    "check": "check the equations in LaTeX and Markdown files",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"derivant: {message} (see `{self.prog} --help`)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = [*(sys.argv[1:] if arguments is None else arguments)]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    if not arguments or arguments[0] not in COMMANDS:
        listing = "\n".join(f"  {name:<12} {summary}" for name, summary in COMMANDS.items())
        parser = _Parser(prog="derivant", epilog=f"commands:\n{listing}", formatter_class=argparse.RawTextHelpFormatter)
        parser.add_argument("--version", action="version", version=f"derivant {__version__}")
        parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of those below")
        if not arguments:
            parser.exit(2, parser.format_help())
        parser.parse_args(arguments[:1])
    command = import_module(f"derivant.cli.{arguments[0].replace('-', '_')}")
    parser = _Parser(prog=f"derivant {arguments[0]}", description=COMMANDS[arguments[0]])
    command.configure(parser)
    # No command has a short option but -h, so a word such as -oo or -x**2 is a formula: a space hides its dash.
    words = [
        f" {word}" if word[:1] == "-" and word[:2] != "--" and word not in ("-", "-h") else word for word in arguments
    ]
    try:
        return int(command.run(parser.parse_intermixed_args(words[1:])))
    except DerivantError as error:
        print(f"derivant: {error}", file=sys.stderr)
        return 1 if isinstance(error, NotDerivedError | RunError) else 2
    except BrokenPipeError:  # as in `derivant show NAME | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(f"derivant: {error.filename or 'error'}: {error.strerror or error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
