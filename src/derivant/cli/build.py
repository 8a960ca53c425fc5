"""`derivant build`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from derivant import catalog
from derivant.render.book import MissingTexError, book_files, make_pdf
from derivant.render.files import write_folder


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("book"), metavar="DIR", help="the default is ./book")
    parser.add_argument("--no-pdf", action="store_true", help="do not run TeX")


def run(options: Namespace) -> int:
    width, pages = max(map(len, catalog.ENTRIES)), []
    for name in catalog.ENTRIES:
        pages.append(page := catalog.derive(name).page)
        steps = sum(1 for _ in page.steps())
        print(f"{name:<{width}}  {steps:>3} {'step' if steps == 1 else 'steps':<5}  {page.status}", flush=True)
    files = book_files(pages)
    write_folder(options.out, files)
    print(f"wrote {options.out / 'book.html'}, {options.out / 'book.tex'} and a .tex for each entry", flush=True)
    if not options.no_pdf:
        try:
            write_folder(options.out, {"book.pdf": make_pdf(files)})
            print(f"wrote {options.out / 'book.pdf'}")
        except MissingTexError as reason:
            print(f"no PDF was made, since {reason}")
    return int(any(page.status != "proved" for page in pages))
