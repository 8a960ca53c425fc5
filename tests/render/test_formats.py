import json
import math
import re
from collections import Counter
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from derivant.documents.check import check_file
from derivant.errors import DerivantError, NotDerivedError
from derivant.notation.build import let, symbol
from derivant.proving.decide import decide
from derivant.proving.verdict import Verdict
from derivant.render.book import book_files, compile_book
from derivant.render.formats import FORMATS, render
from derivant.render.page import Curve, Figure, Heading, Page, Paragraph, Table

AWKWARD = "50% of <b>x_1</b> & \\emph{#2} $y$ ^^M ~ [a](b) *c* `d` | --> Ångström σ² ≤ 中\n% derivant: skip\x1b"


def page_of(*blocks):
    return Page("page", ("Title",), blocks)


def declarations(page):
    return re.findall(r"(?m)^% derivant: (.*)", render(page, "tex"))


@pytest.fixture
def awkward(author):
    text = (AWKWARD, symbol("<b>$%\\"))
    figure = Figure((Curve((AWKWARD[:40],), ((0, 0), (1, 1))),), ("%",), ("_",), text)
    step = author().chain("a", (AWKWARD.replace("$", ""), "b"), ("[&]", "c"))
    return Page("awkward", text, [Heading(text), Paragraph(text), step, Table((("*",),), ((("[1]",),),) * 2), figure])


def test_reasons_come_before_their_lines(pages):
    assert (
        "\\intertext{Collect the powers of $s$ and the exponents:}\n"
        r"   &= C\int_0^\infty s^{-(\nu + 1)/2 - 1}\exp\biggl(-\frac{Q}{2s}\biggr)\,\mathrm{d}s \\"
    ) in render(pages["student"], "tex")


def test_terminal_text_is_readable_and_fits(pages):
    text = render(pages["matrices"], "text")
    assert "M = XᵀX,    β̂ = M⁻¹XᵀY,    R = ‖Y − Xβ̂‖²." in text
    assert max(len(line.replace("\u0302", "")) for line in (text + render(pages["student"])).splitlines()) <= 80


@pytest.mark.parametrize("format", ["text", "tex", "md", "html"])
def test_the_closing_line_counts_by_verdict(pages, format):
    proved, mixed = (" ".join(render(pages[name], format).split()) for name in ("student", "long"))
    assert "All 4 steps are proved. They rest on change of variables and the Gamma integral." in proved
    assert "Of 6 steps, 3 are proved, 1 is only tested, 1 is refuted and 1 is undecided." in mixed
    assert re.search(r"(?i)refuted\.\S* The sides differ at w = 1\.", mixed)
    assert "No step is checked." in render(page_of(), format)


def test_a_refuted_step_shows_its_counterexample(author):
    a = author()
    verdict = Verdict("refuted", counterexample=decide(a("sqrt(s**2) == s"), a.context).counterexample)
    text = " ".join(render(page_of(a.chain("sqrt(s**2)", ("", "s", verdict))), "text").split())
    assert "√(s²) ?= s. !! REFUTED." in text
    assert f"At s = {verdict.counterexample.point['s']};" in text


def test_provisos_are_named(pages):
    assert "assumes that det(S) ≠ 0." in render(pages["matrices"], "text")


def test_json_has_the_status_and_steps_that_can_be_read_back(pages, author):
    record = json.loads(render(pages["long"], "json"))
    assert record["status"] == "refuted"
    assert [step["status"] for step in record["steps"][:4]] == ["proved", "refuted", "undecided", "tested"]
    assert author()(record["steps"][2]["right"]) is list(pages["long"].steps())[2].right


def test_html_is_well_formed_and_loads_nothing(pages):
    for page in pages.values():
        article = ElementTree.fromstring(render(page, "html", standalone=False).partition("</style>")[2])
        assert all(len(script) == 2 for tag in ("msub", "msup", "mfrac", "mover") for script in article.iter(tag))
        assert article.findall(".//math")
        assert not re.search(r"<script|<link|src=|url\(", render(page, "html"))


def test_long_sums_break_between_their_terms(author):
    total = " + ".join(f"(y{k} - k{k}*w - b)**2" for k in range(40))
    rows = re.findall(r"&(.*)", render(page_of(author().chain("S", ("", total))), "tex"))
    assert len(rows) > 5
    assert all(row.startswith(r"\quad + (y_") for row in rows[1:])


def test_a_numeral_longer_than_a_line_keeps_its_value(author):
    tex = render(page_of(author().chain("N", ("", str(3**500 * 10**90 + 7)))), "tex")
    groups = re.findall(r"[=+] (\d+)(?: \\cdot 10\^\{(\d+)\})?", tex)
    assert sum(int(group) * 10 ** int(place or 0) for group, place in groups) == 3**500 * 10**90 + 7


def test_parts_that_cannot_be_broken_are_named(pages):
    text = render(pages["long"], "text")
    assert "= [U₁, U₂; U₃, U₄]\n\nwhere\n" in text
    assert "U₄ = (D − CA⁻¹B)⁻¹" in text
    assert "2^(u₅)" in text


def test_declarations_are_written_only_when_they_change(author):
    first, more, other = author("a > 0"), author("a > 0", "vector v : n"), author("a < 0")
    blocks = [a.chain("a", ("", "a")) for a in (first, first, more, other)]
    assert declarations(page_of(*blocks)) == ["reset", "a > 0", "vector v : n", "reset", "a < 0", "reset"]


def test_a_name_with_a_new_meaning_is_declared_again(author):
    a = author()
    blocks = [a.chain(name, ("", name)) for name in (let("K", a("x")), let("K", a("y")), a("K"))]
    assert declarations(page_of(*blocks)) == ["reset", "let K = x", "reset", "let K = y", "reset", "reset"]


def test_what_the_context_does_not_name_is_declared(author):
    a = author()
    named = let("K", let("Q", a("e + s1")) * symbol("v", a("n")))
    chain = a.chain(named, ("", named), relation="propto", varying=["e"])
    expected = ["real e, s_1", "let Q = e + s_1", "vector v : n", "let K = Qv", "varying e"]
    assert declarations(page_of(chain)) == ["reset", *expected, "reset"]


@pytest.mark.parametrize("format", ["tex", "md"])
@pytest.mark.parametrize(("name", "proved", "labels"), [("student", 6, 1), ("matrices", 10, 3)])
def test_a_page_is_proved_again_from_its_text(pages, tmp_path, format, name, proved, labels):
    """Each step is a link, and so is each abbreviation."""
    path = tmp_path / f"page.{format}"
    path.write_text(render(pages[name], format), encoding="utf-8")
    assert Counter(link.status for link in check_file(path).links) == {"proved": proved, "definition": labels}


@pytest.fixture
def mixture(author):
    a = author(
        *("matrix r : n x K", "vector x[i] : p for i in 1..n"),
        "let N = Vector(Sum(r[i, k]**2, (i, 1, n)), (k, 1, K))",
        "let M = Vector(Sum(r[i, k]*x[i], (i, 1, n)), (k, 1, K))",
        "let S = Vector(N[t]*M[t]*M[t].T, (t, 1, K))",
        "let q = Vector(Vector(r[i, k]**2, (k, 1, K)), (i, 1, n))",
    )
    return page_of(a.define("N", "M", "S", "q"))


def test_an_array_is_defined_by_its_general_entry(mixture):
    lines = (
        r"N_k &= \sum_{i=1}^n r_{ik}^2",
        r"M_k &= \sum_{i=1}^n r_{ik}x_i",
        r"S_t &= N_tM_tM_t^\top",
        "q_{ik} &= r_{ik}^2",
    )
    assert all(line in render(mixture, "tex").replace(" = ", " &= ") for line in lines)
    assert "qᵢₖ = rᵢₖ²" in render(mixture, "text")


@pytest.mark.parametrize("format", ["tex", "md"])
def test_general_entries_are_read_back(mixture, tmp_path, format):
    path = tmp_path / f"page.{format}"
    path.write_text(render(mixture, format), encoding="utf-8")
    assert [link.status in ("proved", "tested") for link in check_file(path).links] == [True] * 4


@pytest.mark.parametrize(
    ("declaration", "left", "right"),
    [
        ("simplex theta[d] : K for d in 1..D", "Sum(Sum(theta[d, k], (k, 1, K)), (d, 1, D))", "D"),
        ("spd S[k, j] : p for k in 1..m, j in 1..n", "S[1, 1].T", "S[1, 1]"),
        ("spd Lambda_n[k] : p for k in 1..K", "Sum(Lambda_n[k].T, (k, 1, K))", "Sum(Lambda_n[k], (k, 1, K))"),
        ("d[i] in 1..n for i in 1..n; matrix t : n x 2", "t[d[1], 2]", "t.T[2, d[1]]"),
        ("a == 0 or a == 1", "a**2", "a"),
    ],
)
def test_plates_and_alternatives_are_read_back(author, tmp_path, declaration, left, right):
    path = tmp_path / "page.tex"
    path.write_text(
        render(page_of(author(*declaration.split("; ")).chain(left, ("so", right))), "tex"), encoding="utf-8"
    )
    assert [link.status in ("proved", "tested") for link in check_file(path).links] == [True]


def test_a_general_entry_keeps_clear_of_a_free_name(author):
    a = author("vector v : n", "let w = Vector(Sum(v[j], (j, 1, k)), (k, 1, n))")
    assert r"w_i = \sum_{j=1}^i v_j" in render(page_of(a.define("w"), a.say("$k$")), "tex")


def test_users_text_stays_text(awkward):
    words = "50% of <b>x_1</b> & \\emph{#2} $y$ ^^M ~ [a](b) *c* `d` | --> Ångström σ² ≤ 中 % derivant: skip"
    article = ElementTree.fromstring(render(awkward, "html", standalone=False).partition("</style>")[2])
    assert article.find("p").text == words
    assert (
        ElementTree.fromstring(MarkdownIt().render(render(page_of(Paragraph((AWKWARD,))), "md").split("\n")[2])).text
        == words
    )
    assert r"50\% of \textless{}b\textgreater{}x\_1" in render(awkward, "tex")
    assert "skip" not in declarations(awkward)
    assert not any("\x1b" in render(awkward, format) for format in FORMATS)


@pytest.mark.parametrize(
    "points", [(), ((1, 1),), ((0, 5), (1, 5)), ((0, 1e-30), (1, math.nan), (2, math.inf), (1e40, 3e-30))]
)
def test_a_degenerate_figure_stays_on_its_canvas(points):
    tex = render(page_of(Figure((Curve(("c",), points),), ("x",), ("y",), ())), "tex")
    assert "nan" not in tex
    assert all(-2 < float(x) < 10 and -2 < float(y) < 10 for x, y in re.findall(r"\(([-\d.]+),([-\d.]+)\)", tex))


def test_unknown_format(pages):
    with pytest.raises(DerivantError, match="unknown format 'pdf'"):
        render(pages["student"], "pdf")


def test_the_book_compiles_with_no_overfull_box(engine, pages, awkward):
    pdf, log = compile_book(engine, book_files([*pages.values(), awkward]))
    assert pdf.startswith(b"%PDF")
    assert "Overfull" not in log


@pytest.mark.parametrize("size", [10, 11, 12])
def test_fragments_fit_a_plain_article(engine, pages, size):
    body = render(pages["student"], "tex") + render(pages["long"], "tex")
    article = (
        rf"\documentclass[{size}pt]{{article}}\usepackage{{amsmath,amssymb}}\begin{{document}}{body}\end{{document}}"
    )
    assert "Overfull" not in compile_book(engine, {"book.tex": article})[1]


def test_a_standalone_page_compiles_with_shell_escape_off(engine, pages):
    document = render(pages["student"], "tex", standalone=True)
    asking = document.replace(r"\end{document}", r"\typeout{escape=\the\pdfshellescape}\end{document}")
    assert "escape=0" in compile_book(engine, {"book.tex": asking})[1]


def test_a_failure_of_tex_is_reported(engine):
    with pytest.raises(NotDerivedError, match=r"could not compile book\.tex: ! Undefined control sequence"):
        compile_book(engine, {"book.tex": r"\nonsense"})
