"""The author's notation and layout."""

import re
from xml.etree import ElementTree

import pytest

import derivant as dv
from derivant import catalog
from derivant.cli import main
from derivant.documents.check import check_file
from derivant.errors import NotationError
from derivant.render.book import compile_book
from derivant.render.tex import document
from derivant.typesetting.written import read_name

VARIANCE = r"""
title: Unknown `s`
write s as \sigma^2
write y_new as y_*
positive a, b
s ~ InvGamma(a, scale=b)
y_new ~ Normal(m, var=s)
"""


def printed(formula, *assume):
    return re.search(r"Then \$(.*)\$", dv.Derivation(assume=assume).say(f"Then `{formula}`").latex())[1]


def statuses(tmp_path, text):
    (path := tmp_path / "page.tex").write_text(text, encoding="utf-8")
    return [link.status for link in check_file(path).links]


@pytest.mark.parametrize(
    ("written", "tex", "text"),
    [
        (r"\sigma^2", r"\sigma^2", "σ²"),
        ("σ²", r"\sigma^2", "σ²"),
        (r"\sigma^2_n", r"\sigma_n^2", "σₙ²"),
        (r"f_\ast", "f_*", "f_*"),
        ("x_{t - 1}", "x_{t-1}", "x_(t−1)"),
        (r"\bar\alpha_t", r"\bar{\alpha}_t", "α\u0304_t"),
        (r"P_{k|k-1}", "P_{k|k-1}", "P_(k|k−1)"),
        (r"\bm{\theta}^{(t)}", r"\boldsymbol{\theta}^{(t)}", "𝜽^((t))"),
        (r"$\text{RSS}_0$", r"\mathrm{RSS}_0", "RSS₀"),
    ],
)
def test_a_name_is_read_and_set_again(written, tex, text):
    box = read_name(written)
    assert (box.tex, box.text) == (tex, text)
    ElementTree.fromstring(box.mathml)


@pytest.mark.parametrize(
    "written", ["", "a + b", r"\input{x}", "x_{t", "x^2^3", "x_%", "<b>", "x_{" * 40, r"\pi", "x}"]
)
def test_what_is_no_name_is_refused_with_its_line(written):
    with pytest.raises(NotationError, match="line 2"):
        dv.Model(f"y ~ Normal(s, var=1)\nwrite s as {written}")


@pytest.mark.parametrize(
    ("formula", "tex"),
    [
        ("s**n", r"(\sigma^2)^n"),
        ("1/(2*s)", r"1/(2\sigma^2)"),
        ("log(s)", r"\log \sigma^2"),
        ("diff(log(s), s, 2)", r"\tfrac{\partial^2}{\partial(\sigma^2)^2}\log \sigma^2"),
        ("sigma + s", r"\tilde{\sigma} + \sigma^2"),  # which is not its root
    ],
)
def test_a_power_takes_brackets_where_it_needs_them(formula, tex):
    assert printed(formula, r"write s as \sigma^2") == tex


def test_an_index_goes_under_the_power():
    assert printed("s[i]**2", "vector s : n", r"write s as \sigma^2") == r"(\sigma_i^2)^2"


def test_two_names_are_never_written_alike():
    assert printed("x + y", "write x as y") == r"y + \tilde{y}"
    with pytest.raises(NotationError, match="both"):
        dv.Derivation(assume=["write a as x_1", "write b as x_{1}"])


def test_styles():
    shapes = ("matrix X : n x p", "vector beta : p")
    assert printed("X.T*X*beta*beta[j]", *shapes, "style: bold, transpose T") == (
        r"\mathbf{X}^{\mathrm{T}}\mathbf{X}\boldsymbol{\beta}\beta_j"
    )
    assert printed("X.T*X", *shapes, "style: transpose prime") == r"X^\prime X"
    with pytest.raises(NotationError, match="unknown style `fat`"):
        dv.Derivation(assume=["style: fat"])


def test_a_model_keeps_its_names_for_numbers_and_its_page_is_proved_again(tmp_path):
    page = dv.Model(VARIANCE).predictive("y_new")
    assert str(page).startswith("Unknown σ²\n")
    assert page.evaluator()(y_new=0, m=0, a=0.5, b=0.5) == pytest.approx(0.3183098861837907)  # Cauchy's 1/π
    assert r"\mathrm{d}\sigma^2" in page.latex()
    assert set(statuses(tmp_path, page.latex())) <= {"proved", "definition"}


@pytest.mark.parametrize("sign", ["top", "T", "prime"])
def test_a_bold_page_is_proved_again(tmp_path, sign):
    assume = ["matrix X : n x p", "vector y : n", f"style: bold, transpose {sign}"]
    page = dv.Derivation(assume=assume).claim("(X.T*y).T == y.T*X").claim("y.T*y == Sum(y[i]**2, (i, 1, n))")
    assert statuses(tmp_path, page.latex()) == ["proved", "proved"]


def test_a_document_can_integrate_over_a_written_power(tmp_path):
    head = "% derivant: write s as \\sigma^2\n% derivant: positive s\n"
    claims = [
        r"\int_0^1 \sigma^2 \, d\sigma^2 = 1/2",
        r"\int_0^1 \sigma^2 \, d\sigma^2 = 1/3",
        r"\sigma^4 = \sigma^2\sigma^2",
    ]
    assert statuses(tmp_path, head + "\n\n".join(rf"\[{c}\]" for c in claims)) == ["proved", "refuted", "unread"]


def test_labels_and_the_short_page():
    page = dv.Derivation("(a + b)**2").step("(a + b)*(a + b)", "open it").step("a**2 + 2*a*b + b**2", "expand")
    assert re.findall(r"\\label\{(.*?)\}", page.latex(labels="sq")) == ["sq:1", "sq:2"]
    assert 'id="sq:2"' in page.html(labels="sq")
    assert "Open it; expand:\n    (a + b)² = a² + 2ab + b²." in page.render(short=True)
    for wrong in ({"labels": "a}b"}, {"width": 10}, {"width": float("nan")}):
        with pytest.raises(NotationError):
            page.latex(**wrong)


def test_a_page_fits_one_of_two_columns(engine, tmp_path):
    path = tmp_path / "page.tex"
    assert main(["show", "conjugate-normal", "--width", "229", "--out", str(path)]) == 0
    head = r"\documentclass[twocolumn]{article}\usepackage{amsmath,amssymb,tikz}\begin{document}"
    _, log = compile_book(engine, {"book.tex": head + path.read_text(encoding="utf-8") + r"\end{document}"})
    assert "Overfull \\hbox" not in log


def test_an_entry_of_a_bold_name_is_light_unless_that_is_another_name():
    assert printed("w[k]", "vector w : n", r"write w as \boldsymbol\pi") == r"\pi_k"
    assert printed("w[k] + x[k]", "vector w, x : n", r"write w as \mathbf{x}") == r"\mathbf{x}_k + x_k"


def test_an_algorithm_keeps_the_authors_names():
    lines = [r"write v as \sigma^2", r"write mu as \theta", "style: bold", "positive v", "vector m : d"]
    draws = ["mu[k] ~ Normal(m, cov=I) for k in 1..K", "y[k] ~ Normal(mu[k], cov=v*I) for k in 1..K", "observe y"]
    page = dv.Model("\n".join(lines + draws)).variational()
    assert r"q(\boldsymbol{\theta}_k)" in page.latex()
    assert not re.search(r"\bm_k|\\mu\b", page.latex())
    assert page.latex(short=True) == page.latex()


def test_a_wide_table_wraps_its_words_and_stays_a_table():
    words = "a remark that is a good deal longer than any line of the page could hold"
    tex = dv.Derivation().table(["case", "value"], [[words, "`a*x**2 + b*x + c`"]]).latex()
    assert r"\begin{tabular}" in tex
    assert "& $ax^2 + bx + c$" in tex


def test_a_narrow_table_stays_a_table():
    row = ["the prediction", "`y ~ Normal(0, var=s)`", "`y ~ InvGamma(nu/2, scale=R/2)`"]
    tex = dv.Derivation().table(["", "frequentist", "Bayesian"], [row]).latex(width=229)
    assert r"\begin{tabular}{cc}" in tex
    assert r"{\itshape the prediction}" in tex


def test_a_page_does_not_repeat_itself():
    text = str(catalog.derive("conjugate-normal"))
    assert text.count("This is the Gamma integral") == 1
    assert "By the same steps as for the posterior of μ:" in text
    assert "The working above also gives the posterior of s:" in text
    assert "The posterior of s\n" not in text


def test_two_bounds_are_one_range():
    assert "Assume 0 < p < 1 and q > 0." in str(dv.Derivation(assume=["0 < p < 1", "q > 0"]))


def test_an_estimate_is_written_as_its_parameter_is(tmp_path):
    model = dv.Model("write s as \\sigma^2\ns > 0\ny[i] ~ Normal(0, var=s) for i in 1..n\nobserve y")
    page = model.estimate(["s"]).latex()
    assert r"\boxed{\hat{\sigma}^2 =" in page
    assert set(statuses(tmp_path, page)) == {"proved"}


def test_a_word_takes_an_accent_only_after_an_underscore():
    assert printed("hours_bar + crowbar") == r"\overline{\mathit{hours}} + \mathit{crowbar}"


def test_a_primed_vector_before_a_bracket_is_read_back(tmp_path):
    assume = ["style: transpose prime", "vector f : n", "matrix A, B : n x n"]
    page = dv.Derivation("f.T*(A + B)*f", assume).step("f.T*A*f + f.T*B*f")
    assert statuses(tmp_path, page.latex()) == ["proved"]


def test_a_sum_stands_beside_its_coefficient():
    page = dv.Derivation("tau*Sum(y[i], (i, 1, n))/2", ["vector y : n"]).step("Sum(tau*y[i]/2, (i, 1, n))")
    assert r"\frac{\tau}{2}\sum_{i=1}^n y_i &=" in page.latex()


def test_equations_with_no_words_between_share_a_display(tmp_path):
    page = dv.Derivation().claim("(a + b)**2 == a**2 + 2*a*b + b**2").claim("2*c == c + c").latex()
    assert page.count(r"\begin{align}") == 1
    assert statuses(tmp_path, page) == ["proved", "proved"]


def test_a_box_does_not_define_the_name_whose_value_it_gives():
    page = dv.Derivation(assume=["let u = a + 1", "let J = u + u"]).claim("J == 2*u").conclude()
    assert r"\boxed{J = 2u, \qquad u = a + 1}" in page.latex()


def test_a_short_page_cites_a_second_mixture_and_names_nothing_that_it_left_out():
    model = dv.Model(VARIANCE.replace("y_new ~", "m ~ Normal(0, var=s)\ny ~ Normal(m, var=s)\nobserve y\ny_new ~"))
    text = model.everything().render(short=True)
    assert "By the same steps" in text and "Q" not in text


def test_the_closing_line_never_opens_a_page(engine, tmp_path):
    page = dv.Derivation("(a + b)**2").step("(a + b)*(a + b)", "factor").step("a**2 + 2*a*b + b**2", "expand").latex()
    assert statuses(tmp_path, page) == ["proved", "proved"]
    marked = page.replace("b^2.", r"b^2.\write16{last line on \thepage}").replace(
        "proved.", r"\write16{end on \thepage}."
    )
    body = "".join(rf"\clearpage\null\vspace{{{drop}pt}}{marked}" for drop in range(500, 600, 5))
    log = compile_book(engine, {"book.tex": document(body, ["amsmath"])})[1]
    assert re.findall(r"last line on (\d+)", log) == re.findall(r"end on (\d+)", log) != []
