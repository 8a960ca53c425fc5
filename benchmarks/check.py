"""Checking documents through the API, the command and the pytest plugin. Prints a Markdown table.

Each document is generated, with one slip in every tenth display. The alternative is SymPy's `equals` on the same
links, handed to it ready parsed; it is run on the chains only.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sympy

import derivant as dv

DECLARATIONS = ["positive a, b, s", "matrix X : n x p", "vector y : n", "vector w : p", "random Y"]
PROSE = "As before, the estimate $\\hat w$ depends on $y$ only through the sums that appear below. " * 8
# Left and right sides. K differs in each display, so that no cache can answer, and SLIP is 1 unless the link is wrong.
TEMPLATES = [
    (r"\frac{\Gamma(a + K + 1)}{\Gamma(a + K) b}", r"\frac{a + K}{SLIP b}"),
    (r"\mathcal{N}(x; K, s^2)", r"\frac{1}{s\sqrt{2\pi}} \exp\left[-\frac{(x - K)^2}{2 \cdot SLIP s^2}\right]"),
    (r"\|y - K X w\|^2", r"y^\top y - 2 \cdot K w^\top X^\top y + SLIP \cdot K^2 w^\top X^\top X w"),
    (r"\int_0^\infty t^{a-1} e^{-(b + K)t} \,\mathrm{d}t", r"SLIP \Gamma(a) (b + K)^{-a}"),
    (r"\mathbb{E}[(Y - K)^2]", r"\operatorname{Var}(Y) + SLIP (\mathbb{E}[Y] - K)^2"),
    (r"\sum_{i=1}^n (y_i - K)^2", r"y^\top y - 2 \cdot K \sum_{i=1}^n y_i + SLIP \cdot K^2 n"),
    (r"\frac{\partial}{\partial s} \ln(s^{K} + a)", r"\frac{K s^{K - 1}}{s^{K} + SLIP a}"),
]


def paper(displays):
    """About five displays fill a page. Returns the text, and the number of wrong links."""
    lines = [f"% derivant: {line}" for line in DECLARATIONS]
    for k in range(displays):
        equation = " = ".join(TEMPLATES[k % len(TEMPLATES)])
        equation = equation.replace("SLIP", "3" if k % 10 == 9 else "1").replace("K", str(k // len(TEMPLATES) + 2))
        lines += [PROSE, r"\begin{equation}", equation, r"\end{equation}"]
    return "\n".join(lines), displays // 10


def chain_sides(length):
    """Ways to write (a + b)^2, in SymPy and in LaTeX. The last is wrong."""
    a, b = sympy.symbols("a b", positive=True)
    sides = [(a + b + k) * (a + b - k) + k**2 + k // length for k in range(length + 1)]
    return sides, [f"(a + b + {k})(a + b - {k}) + {k**2 + k // length}" for k in range(length + 1)]


def chain(length):
    rows = " \\\\\n&= ".join(chain_sides(length)[1])
    return f"% derivant: positive a, b\n\\begin{{align}}\n{rows}\n\\end{{align}}", 1


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return result, time.perf_counter() - start


def output_of(folder, *arguments):
    return subprocess.run([sys.executable, "-m", *arguments], cwd=folder, capture_output=True, text=True).stdout


def with_sympy(length):
    sides = chain_sides(length)[0]
    start = time.perf_counter()
    wrong = sum(sides[k].equals(sides[k + 1]) is False for k in range(length))
    return f"{time.perf_counter() - start:.2f} s, {wrong} found"


def main():
    documents = [(f"paper of {count // 5} pages", paper(count), None) for count in (10, 150, 1500)]
    documents += [(f"chain of {length} links", chain(length), length) for length in (10, 100, 1000)]
    print("| document | links | wrong | refuted | accepted | API | per link | command | pytest | SymPy `equals` |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "document.tex")
        path.write_text(r"\[ a + a = 2a \]", encoding="utf-8")
        dv.check_file(path)  # imports are timed with the command, not with the API
        for name, (text, wrong), length in documents:
            path.write_text(text, encoding="utf-8")
            report, api = timed(dv.check_file, path)
            printed, command = timed(output_of, folder, "derivant", "check", "--json", path.name)
            tests, plugin = timed(output_of, folder, "pytest", "-q", "--derivant", "-p", "no:cacheprovider")
            counts, links = report.counts, len(report.links)
            assert json.loads(printed)["summary"] == counts
            assert re.search(rf"\b{counts['refuted']} failed", tests)
            figures = f"{links} | {wrong} | {counts['refuted']} | {counts['proved'] + counts['tested']}"
            times = f"{api:.2f} s | {1000 * api / links:.1f} ms | {command:.2f} s | {plugin:.2f} s"
            print(f"| {name} | {figures} | {times} | {with_sympy(length) if length else ''} |", flush=True)


if __name__ == "__main__":
    main()
