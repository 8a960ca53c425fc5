"""Every display and every included file is judged or reported."""

import pytest

import derivant as dv

FALSE = r"(u-v)^2 = u^2 - v^2"
TRUE = r"u + u = 2u"


def statuses(path):
    return [link.status for link in dv.check_file(path).links]


@pytest.mark.parametrize(
    "text",
    [
        r"\begin{empheq}[left=\empheqlbrace]{align*} @ \end{empheq}",
        r"\begin{empheq}{alignat=2} @ \end{empheq}",
        r"\begin{xalignat}{2} @ \end{xalignat}",
        r"\begin{dgroup}\begin{dmath}[label={a}] @ \end{dmath}\end{dgroup}",
        r"\begin{subequations}\begin{align} @ \end{align}\end{subequations}",
        r"\newenvironment{eq*}{\[}{\]} \begin{eq*} @ \end{eq*}",
        r"\newenvironment{my-eq}{\equation}{\endequation} \begin{my-eq} @ \end{my-eq}",
        r"\newenvironment{al}{\csname align*\endcsname}{\csname endalign*\endcsname} \begin{al} @ \end{al}",
        r"\NewEnviron{al}{\begin{align}\BODY\end{align}} \begin{al} @ \end{al}",
        r"\NewDocumentEnvironment{al}{b}{\[#1\]}{} \begin{al} @ \end{al}",
        r"\NewDocumentEnvironment{al}{}{\[}{\]} \begin{al} @ \end{al}",
        r"\NewDocumentCommand{\eq}{O{x} m}{\[#2\label{#1}\]} \eq{@}",
        r"\def\be{\begin{equation}}\def\ee{\end{equation}} \be @ \ee",
        r"\let\be\equation \let\ee\endequation \be @ \ee",
        r"\let\ifdraft\iffalse \[ @ \] \ifdraft\fi",
        r"\ifx\loaded\relax\endinput\fi \[ @ \]",
        r"A note.\footnote{Since \[ @ \]}",
        r"\important{Mind that \[ @ \]}",
        r"It costs 5$. \[ @ \]",
        r"$\begin{aligned} @ \end{aligned}$",
    ],
)
def test_latex_displays_are_judged(write, text):
    assert statuses(write(text.replace("@", FALSE))) == ["refuted"]


@pytest.mark.parametrize(
    "text",
    [
        r"\begin{mystery} @ \end{mystery}",
        r"\begin{mystery} uv = u \end{mystery}",
        r"So \beq @ \eeq as claimed.",
        r"\eqn{u + v = u}",
        r"\NewDocumentCommand{\eq}{t* m}{\[#2\]} \eq*{@}",
        r"\begin{numcases}{f(u)=} u^2 & if $u > 0$ \end{numcases}",
        r"\begin{empheq}[left={f(u) = \empheqlbrace}]{align} @ \end{empheq}",
        r"\[ (u-v)^2 \myeq u^2 \]",
        r"\[ \left[ @ \right] \]",
        r"\[ \fbox{$@$} \]",
        r"\[ \input{lost} \]",
        r"\import{lost/}{part}",
        r"\InputIfFileExists{../part}{}{}",
    ],
)
def test_latex_that_cannot_be_judged_is_reported(write, text):
    assert statuses(write(text.replace("@", FALSE))) == ["unread"]


@pytest.mark.parametrize(
    "text",
    [
        r"\parindent=0pt \hypersetup{a=b, c=d} \includegraphics[width=0.5\textwidth]{a} with n = 3 groups",
        r"\begin{tikzpicture} \draw[domain=0:1] plot (\x, {y=\x^2}); \end{tikzpicture}",
        r"\begin{itemize}[itemsep=0pt] \item a \end{itemize} \ensuremath{a^2 = b}",
        r"\InputIfFileExists{local.cfg}{}{} \includeonly{paper}",
        r"\[ \min_{u \ge 0} P(U = u) \]",
    ],
)
def test_other_latex_makes_no_link(write, text):
    assert statuses(write(rf"{text} \[ {TRUE} \]")) == ["proved"]


@pytest.mark.parametrize(
    "command",
    [
        r"\import{one/}{part}",
        r"\import*{./one}{part.tex}",
        r"\subimport{one/}{part}",
        r"\includefrom{one/}{part}",
        r"\subinputfrom{one/}{part}",
        r"\subfile{one/part}",
        r"\includestandalone[mode=tex]{one/part}",
        r"\InputIfFileExists{one/part.tex}{}{}",
        r"\CatchFileDef{\text}{one/part.tex}{}",
        r"\input one/part ",
        r'\input{"one/part"}',
        r"\makeatletter\@input{one/part}",
        r"\newcommand\chap[1]{\include{one/#1}}\chap{part}",
    ],
)
def test_included_files_are_judged(write, command):
    part = write(rf"\[ {FALSE} \]", "one/part.tex")
    assert [(link.file, link.status) for link in dv.check_file(write(command)).links] == [(part, "refuted")]


def test_an_imported_file_looks_in_its_own_folder_first(write):
    write(rf"\[ {TRUE} \]", "inner.tex")
    write(rf"\[ {FALSE} \]", "one/inner.tex")
    write(r"\input{inner}", "one/part.tex")
    assert statuses(write(r"\import{one/}{part} \input{inner}")) == ["refuted", "proved"]


@pytest.mark.parametrize(
    "text",
    [
        "```{math}\n:label: a\n@\n```",
        "```{math}\n---\nlabel: a\n---\n@\n```",
        "```{math} @\n```",
        ":::{math}\n@\n:::",
        "~~~ math\n@\n~~~",
        "```math\n@",
        "````{note}\n```{math}\n@\n```\n````",
        "```{prf:theorem} Title\n:label: a\n\n$$@$$\n```",
        "::: {.callout-note}\n$$@$$ {#eq-a}\n:::",
        "```{=latex}\n\\begin{align} @ \\end{align}\n```",
        "Note.[^a]\n\n[^a]: See\n\n    $$@$$",
        "Term\n\n:   Meaning\n\n    $$@$$",
        "!!! note\n\n    $$@$$",
        '=== "Tab"\n\n    $$@$$',
        "a.  Item\n\n    $$@$$",
        "1. Item\n\n   - Item\n\n     ```math\n     @\n     ```",
        "> > $$\n> > @\n> > $$",
        "> ```math\n> @\n> ```",
        "<div>\n\n    $$@$$\n\n</div>",
        "<details>\n```math\n@\n```\n</details>",
        "<p>\\[@\\]</p>",
        '<script type="math/tex; mode=display">@</script>',
        "\\\\[ @ \\\\]",
        "| a | b |\n|-|-|\n| ` | $$@$$ |\n| ` | c |",
        "- a `\n- $$@$$\n- b `",
        "Rated $$ by all.\n\n$$@$$",
        "Rated $$ by all, and $$@$$",
        "It is $5:$$@$$",
        "An arrow <!-- and\n\n$$@$$",
        "\\begin{empheq}{align}\n@\n\\end{empheq}",
        "\\begin{aligned}\n@\n\\end{aligned}",
        "\\begin{theorem}\n\\[@\\]\n\\end{theorem}",
        "\\begin{equation}\n@\n(\\#eq:a-b)\n\\end{equation}",
        "\\newenvironment{eq}{\\[}{\\]}\n\n\\begin{eq}@\\end{eq}",
        "```{include} part.md\n```",
        ":::{include} part.md\n:::",
        "{{< include part.md >}}",
        "{{#include part.md}}",
        "{% include_relative part.md %}",
        '--8<-- "part.md"',
        "![[part]]",
        "```{r, child='part.md'}\n```",
        "\\input{other}",
    ],
)
def test_markdown_displays_are_judged(write, text):
    write(f"$${FALSE}$$", "part.md")
    write(f"$${FALSE}$$", "other.tex")
    assert statuses(write(text.replace("@", FALSE) + "\n", "notes.md")) == ["refuted"]


@pytest.mark.parametrize(
    "text", ["$$ @", "```{eval-rst}\n.. math:: @\n```", "```{include} lost.md\n```", "{{< include notes.md >}}"]
)
def test_markdown_that_cannot_be_judged_is_reported(write, text):
    assert statuses(write(text.replace("@", FALSE), "notes.md")) == ["unread"]


@pytest.mark.parametrize(
    "text",
    [
        "```{r}\n# $$@$$\n```",
        "```{code-cell} ipython3\n# $$@$$\n```",
        "```latex\n\\[@\\]\n```",
        "<pre>$$@$$</pre>",
        "See \\[1\\] and \\[ that, for $$ or $$$.",
        "![[plot.png]]",
    ],
)
def test_other_markdown_makes_no_link(write, text):
    assert statuses(write(f"{text.replace('@', FALSE)}\n\n$${TRUE}$$\n", "notes.md")) == ["proved"]


@pytest.mark.parametrize("inline", ["$`w = u+v`$", "{math}`w = u+v`", r"\(w = u+v\)"])
def test_inline_definitions_in_markdown(write, inline):
    assert statuses(write(f"Let {inline}.\n\n$$ 2w = 2u + 2v $$", "notes.md")) == ["proved"]
