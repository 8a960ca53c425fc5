"""`derivant show NAME`"""

from argparse import ArgumentParser, Namespace

from derivant import catalog
from derivant.render.formats import FORMATS, render


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="an entry from `derivant list`")
    parser.add_argument("--format", choices=FORMATS, default="text", help="the default is text")
    parser.add_argument("--standalone", action="store_true", default=None, help="with tex: a whole document")


def run(options: Namespace) -> int:
    page = catalog.derive(options.name).page
    print(render(page, options.format, options.standalone), end="")
    return int(page.status != "proved")
