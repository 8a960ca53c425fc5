"""`derivant estimate MODEL a,b`"""

from argparse import Namespace

from derivant.cli.parameters import configure, report
from derivant.models.model import Model

__all__ = ["configure", "run"]


def run(options: Namespace) -> int:
    return report(Model.estimate, options)
