import random
from pathlib import Path

import pytest

import derivant as dv
from derivant.documents.syntax import vocabulary

ROOT = Path(__file__).parents[2]
WRONG = r"(a+b)^2 = a^2 + b^2"


def found(path):
    return [(link.line, link.status) for link in dv.check_file(path).links]


@pytest.mark.parametrize("page", sorted((ROOT / "derivations").glob("*.tex")), ids=lambda page: page.stem)
def test_generated_pages_are_proved_again_from_their_text(page):
    report = dv.check_file(page)
    assert report.passes(strict=True) and report.counts["tested"] == 0, report
    assert not report.counts["skipped"]


def test_the_example_paper():
    report = dv.check_file(ROOT / "examples" / "paper.tex")
    assert report.passes(strict=True), report
    assert (report.counts["definition"], report.counts["skipped"], len(report.links)) == (1, 1, 8)


@pytest.mark.parametrize(
    "display",
    [
        r"\[ (a+b)^2 = a^2 + 2ab + b^2 \]",
        r"$$\begin{array}{rcl} (a+b)^2 &=& a^2 + 2ab + b^2 \end{array}$$",
        r"\begin{equation*}\begin{aligned}[b] (a+b)^2 &= a^2 + 2ab \\ &\quad + b^2 \end{aligned}\end{equation*}",
        r"\begin{eqnarray} \lefteqn{(a+b)^2} \\ &=& a^2 + 2ab \\ && {} + b^2 \end{eqnarray}",
        r"\begin{multline} (a+b)^2 \\ = a^2 + 2a \\ b + b^2 \end{multline}",
        r"\begin{gather*} (a+b)^2 = a^2 + 2ab + b^2 \end{gather*}",
        r"\begin{alignat}{2} (a+b)^2 &= a^2 + 2ab + b^2 \end{alignat}",
    ],
)
@pytest.mark.parametrize("name", ["paper.tex", "notes.md"])
def test_displays(write, display, name):
    assert found(write(f"Text.\n\n{display}\n", name)) == [(3, "proved")]


def test_a_link_is_on_the_line_where_its_right_side_starts(write):
    text = "\\begin{align}\n(a+b)^2 &=\n% a remark\n\n a^2\n + b^2 \\\\\n&= b^2 + a^2\n\\end{align}"
    assert found(write(text)) == [(5, "refuted"), (7, "proved")]


@pytest.mark.parametrize(
    "hidden",
    [
        rf"% \[ {WRONG} \]",
        rf"\begin{{verbatim}} \[ {WRONG} \] \end{{verbatim}}",
        rf"\verb|\[ {WRONG} \]|",
        rf"\iffalse \[ {WRONG} \] \ifx a \fi \fi",
        rf"\newcommand{{\unused}}{{\[ {WRONG} \]}}",
        rf"${WRONG}$ costs \$5",
    ],
)
def test_what_latex_does_not_display_is_passed_over(write, hidden):
    assert found(write(f"{hidden}\n\\[ 1 + 1 = 2 \\]\\end{{document}}\\[ {WRONG} \\]")) == [(2, "proved")]


def test_markdown(write):
    text = (
        f"50% of `$$ {WRONG} $$` costs $5.\n\n```\n$$ {WRONG} $$\n```\n\n    $$ {WRONG} $$\n\n<!-- $$ {WRONG} $$ -->\n"
        "<!-- derivant: positive s -->\n\n```math\n\\sqrt{s^2} = s\n```\n\n> $$\n> 2s\n> = s\n> $$\n\n"
        "- item\n\n  $$\n  s + s\n\n      = 2s\n  $$\n"
    )
    assert found(write(text, "notes.md")) == [(13, "proved"), (18, "refuted"), (26, "proved")]


def test_line_endings_and_a_byte_order_mark(write):
    assert found(write(f"\ufeff% derivant: positive s\r\n\\[\r\n|s| = s \\]\r\n\\[ {WRONG} \\]")) == [
        (3, "proved"),
        (4, "refuted"),
    ]


def test_macros(write):
    text = r"""
    \newcommand{\pow}[2][2]{\left(#2\right)^{#1}} \def\half{\frac12} \def\pair(#1,#2){#1 + #2}
    \DeclareMathOperator*{\ex}{exp} \DeclarePairedDelimiter\abs{\lvert}{\rvert}
    \let\old\sqrt \renewcommand\sqrt[1]{\old{#1}} \newenvironment{eq}{\begin{equation}}{\end{equation}}
    \begin{eq} \half\pow{\pair(a,b)} = \pow[2]{a}/2 + ab + b^2/2 \end{eq}
    \[ \abs*{a} \ex(0) = \sqrt{a^2} \]
    \renewcommand\half{\frac13} \[ \half a + a = 3a/2 \]"""
    assert found(write(text)) == [(5, "proved"), (6, "proved"), (7, "refuted")]


@pytest.mark.parametrize("body", [r"\m", r"\m\m", r"x\m"])
def test_a_macro_without_end_is_unread(write, body):
    (link,) = dv.check_file(write(rf"\def\m{{{body}}} \[ 2a = \m \]")).links
    assert (link.status, link.message) == ("unread", r"cannot read `\m`")


def test_all_expansions_together_are_bounded(write):
    with pytest.raises(dv.DerivantError, match="times as long"):
        dv.check_file(write(r"\def\m{" + "x" * 1000 + r"}\def\n{" + r"\m" * 15 + "}" + r"\n" * 40))


def test_input_stays_in_the_folder_and_names_its_file(write):
    write(rf"\[ {WRONG} \]", "outside.tex")
    write(r"\newcommand{\twice}[1]{2#1}", "book/macros.sty")
    part = write("\n\\[ a + a = \\twice{a} \\]\\input{main}", "book/part.tex")
    main = write(r"\usepackage[x]{amsmath,macros} \input{part} \input{../outside} \input missing", "book/main.tex")
    first, *others = dv.check_file(main).links
    assert (first.file, first.line, first.status) == (part, 2, "proved")
    assert {link.status for link in others} == {"unread"}
    assert [link.message.split()[-1] for link in others] == ["itself", "folder", "found"]


@pytest.mark.parametrize(
    "opening", ["(", "{", r"\sqrt{", r"\log ", "x^{", r"\sum_{i=1}^n ", r"\int_0^1 ", r"\hat", "{\\bf "]
)
def test_deep_nesting_is_unread(write, opening):
    closing = {"(": ")", "{": "}", "1": "dx"}.get(opening.strip()[-1], "")
    assert found(write(rf"\[ 2a = {opening * 400} a+1 {closing * 400} \]")) == [(1, "unread")]


@pytest.mark.parametrize(("text", "cause"), [("\n\\[ a = b", r":2: `\\\[` is never closed"), ("a\0b", "not UTF-8")])
def test_a_file_that_cannot_be_read(write, text, cause):
    with pytest.raises(dv.DerivantError, match=cause):
        dv.check_file(write(text))


@pytest.mark.parametrize(("opening", "closing"), [("N(u;", ",1,1)"), ("[", "]_i^2")])
def test_a_bracket_that_is_tried_twice_is_read_once(write, opening, closing):
    assert found(write(rf"\[ z = {opening * 18} x {closing * 18} \]")) == [(1, "definition")]


def test_random_text_raises_only_our_own_errors(write):
    pieces = [*vocabulary.ARITIES, *vocabulary.RELATIONS, *"()[]{}|^_'!,;&+-/0123.", *"abdeiEIxAy" * 2]
    pieces += vocabulary.commands(r"sum int left right log Gamma psi mathrm{d} partial nabla text mid sim \ quad def")
    pieces += [
        "_{i=1}^n",
        "_0^1",
        "^T",
        "(x)",
        r"\begin{pmatrix}",
        r"\end{pmatrix}",
        r"\mathcal{N}(x;",
        "#1",
        "$",
        "\n",
    ]
    draw, read = random.Random(0), 0
    for k in range(600):
        left, right = (" ".join(draw.choices(pieces, k=draw.randint(1, 5))) for _ in "lr")
        comments = ("% derivant: vector y : n\n% derivant: spd A : n\n", f"% derivant: let z = {left}\n", "")
        try:
            links = dv.check_file(
                write(f"{comments[k % 3]}$$ {left} = {right} $$", ("a.tex", "a.md")[k % 7 == 0])
            ).links
        except dv.DerivantError:
            continue
        read += any(link.status != "unread" for link in links)
    assert read >= 10
