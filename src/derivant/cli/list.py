"""`derivant list`"""

from argparse import ArgumentParser, Namespace

from derivant import catalog


def configure(parser: ArgumentParser) -> None:
    """There are no options."""


def run(options: Namespace) -> int:
    width = max(map(len, catalog.ENTRIES))
    for name, summary in catalog.ENTRIES.items():
        print(f"{name:<{width}}  {summary}")
    return 0
