"""Laws in comments, and the generated pages that rest on them."""

import re
from functools import cache
from pathlib import Path

import pytest

import derivant as dv

GAMMA = r"X ~ Gamma(a, rate=b)"
PLATE = "vector mu : K;positive v;g[i] in 1..K for i in 1..n;y[i] ~ Normal(mu[g[i]], var=v) for i in 1..n"
ARRAYS = "matrix A, B : n x p;matrix C : p x q;vector u, v : n"


@pytest.mark.parametrize(
    ("declared", "true", "false"),
    [
        (GAMMA, r"E[X] = a/b", r"E[X] = ab"),
        ("X ~ Gamma(a, scale=b)", r"E[X] = ab", r"E[X] = a/b"),
        (r"X \sim \operatorname{Gam}(a, b)", r"\mathrm{Var}(X) = a/b^2", r"\mathrm{Var}(X) = a/b"),
        (r"positive sigma;X ~ Normal(mu, sd=sigma)", r"E[X^2] = \mu^2 + \sigma^2", r"E[X^2] = \mu^2 + \sigma"),
        (f"{GAMMA};Y | X ~ Poisson(X)", r"E[Y^2 \mid X] = X + X^2", r"E[Y^2 \mid X] = X^2"),
        ("X ~ Exponential(rate=r);positive c", r"E[X \mid X > c] = c + 1/r", r"E[X \mid X > c] = 1/r"),
        (PLATE, r"E[\sum_{i=1}^n y_i] = \sum_{i=1}^n \mu_{g_i}", r"E[\sum_{i=1}^n y_i^2] = \sum_{i=1}^n \mu_{g_i}^2"),
        ("vector m : d;positive s;x ~ Normal(m, cov=s*I)", r"E[x^T x] = m^T m + ds", r"E[x^T x] = m^T m + s"),
        ("simplex w : K", r"\sum_{k=1}^K (w_k + 1) = K + 1", r"\sum_{k=1}^K (w_k + 1) = K"),
        ("vector t : n;t[i] > 0 for i in 1..n", r"\sum_{i=1}^n |t_i| = \sum_{i=1}^n t_i", r"\sum_{i=1}^n |t_i| = n"),
        ("", r"\mathrm{KL}(N(m, 1) \| N(0, 1)) = m^2/2", r"\mathrm{KL}(N(m, 1) \| N(0, 1)) = m^2"),
        ("positive r", r"\mathrm{H}(\mathrm{Exp}(r)) = 1 - \log r", r"\mathrm{H}(\mathrm{Exp}(r)) = 1 + \log r"),
        (
            ARRAYS,
            r"\mathrm{vec}(AC) = (C^T \otimes I_n)\mathrm{vec}(A)",
            r"\mathrm{vec}(AC) = 2(C^T \otimes I_n)\mathrm{vec}(A)",
        ),
        (ARRAYS, r"u \odot v = \mathrm{diag}(u) v", r"u \odot v = \mathrm{diag}(u) u"),
        (ARRAYS, r"\sum_{i=1}^n (\mathrm{softmax}(u))_i = 1", r"\sum_{i=1}^n (\mathrm{softmax}(u))_i = n"),
        (
            ARRAYS,
            r"\mathrm{logsumexp}(u) = \log \sum_{i=1}^n e^{u_i}",
            r"\mathrm{logsumexp}(u) = \sum_{i=1}^n u_i",
        ),
        (f"{ARRAYS};standard pinv", "A A^+ A = A", "A A^+ B = B"),
        ("standard Phi;real x", r"\Phi(x) + \Phi(-x) = 1", r"\Phi(x) - \Phi(-x) = 0"),
    ],
)
def test_what_comments_declare_decides_a_link(statuses, declared, true, false):
    declared = declared or "real m"
    assert (statuses(true, declared), statuses(false, declared)) == ("ok", "refuted")


@pytest.mark.parametrize(
    ("comment", "cause"),
    [
        ("X ~ Normal(0, 3)", "sources differ"),
        ("X ~ Gama(a, rate=b)", "`Gama` is no distribution"),
        (r"X \sim f(a)", "a law is written"),
        ("x[i] ~ Poisson(r) for j in 1..n", "each index of x needs one range"),
        ("X ~ Poisson(X)", "depends on X itself"),
        ("joint p(x) = x", "a joint density is written"),
    ],
)
def test_a_bad_law_is_named(links, comment, cause):
    with pytest.raises(dv.DerivantError, match=f"paper.tex:1: .*{cause}"):
        links("a = a", comment)


def test_a_tie_is_no_law(statuses):
    assert statuses(r"|a| = a", "a >~0") == "ok"


def test_a_kernel_is_no_density_on_a_smaller_range(write):
    text = r"""% derivant: positive x
    % derivant: joint \log p(y, x) = -x^2/2 - y^2
    \[ \log p(x \mid y) = -x^2/2 + \text{const} \]
    \[ p(x \mid y) = \mathcal{N}(x; 0, 1) \]"""
    assert [link.status for link in dv.check_file(write(text)).links] == ["proved", "undecided"]


def test_a_joint_density_up_to_a_constant_gives_no_bound(write):
    text = r"""% derivant: z ~ Normal(0, var=1)
    % derivant: joint \log p(y, z) = -z^2 - y^2 + \text{const}
    \[ \log p(y) \ge E[-z^2 - y^2] - E[\log \mathcal{N}(z; 0, 1)] \]"""
    assert [link.status for link in dv.check_file(write(text)).links] == ["undecided"]


POSTERIOR = r"""$t \sim {}$ and $y \mid t \sim \mathcal{{N}}(t, 1)$.
\[ p(t \mid y) = \mathcal{{N}}(t; {}) \]"""
KERNEL = r"""\[ p(t \mid y) \propto \exp(-t^2/2) \]
\[ p(t \mid y) = {} \]"""
CONDITIONAL = r"""% derivant: {}
% derivant: joint \log p(y, x) = -x - y^2
\[ \log p(x \mid y) = -x + \text{{const}} \]
\[ p(x \mid y) = \mathrm{{Exp}}(x; 1) \]"""
SUMMED = r"""% derivant: {}
% derivant: joint \log p(y, z) = -(y - z)^2
\[ \log p(y) = \log \sum_{{k=1}}^3 \exp(-(y - k)^2) \]"""
ENTRY = r"""% derivant: {} w : K
% derivant: joint \log p(y, w) = \sum_{{k=1}}^K y \log w_k
\[ \log p(w_k \mid y) = y \log w_k + \text{{const}} \]"""
BOUND = r"""% derivant: z ~ Normal(0, var=1)
% derivant: {} y
% derivant: joint \log p(y, z) = -z^2 - y^2
\[ \log p(y) \ge E[-z^2 - y^2 - \log \mathcal{{N}}(z; 0, 1)] \]"""
ROOT = r"""% derivant: {}
\[ x^2 = 4 \]
\[ \Rightarrow x = 2 \]"""
INTEGRANDS = r"""\[ \int_{{{0}}}^\infty \log(x^2) f(x) dx = \int_{{{0}}}^\infty 2 \log(x) f(x) dx \]"""
SIZES = r"""\[ \int_0^1 \log f(x) dx \int_{0} |f(x)| dx = \int_{0} f(x) dx \int_0^1 \log f(x) dx \]"""


@pytest.mark.parametrize(
    ("text", "false", "true"),
    [
        (POSTERIOR, (r"\mathrm{Uniform}(0, 1)", "y, 1"), (r"\mathcal{N}(0, 1)", "y/2, 1/2")),
        (KERNEL, [r"\exp(-t^2/2)/\pi"], [r"\mathcal{N}(t; 0, 1)"]),
        (CONDITIONAL, ["x > -1"], ["x > 0"]),
        (SUMMED, ["z in 1..5"], ["z in 1..3"]),
        (SUMMED, ["positive y"], ["z in 1..3"]),
        (ENTRY, ["simplex"], ["positive vector"]),
        (BOUND, ["random"], ["positive"]),
        (ROOT, ["x < 3"], ["x > 0"]),
        (INTEGRANDS, [r"-\infty"], ["0"]),
        (INTEGRANDS, ["-1"], ["1"]),
        (SIZES, ["2^3"], ["0^1"]),
    ],
)
def test_a_step_is_not_proved_past_a_range_that_it_needs(write, text, false, true):
    assert dv.check_file(write(text.format(*false))).links[-1].status not in ("proved", "tested")
    assert dv.check_file(write(text.format(*true))).links[-1].status == "proved"


NORMAL = (Path(__file__).parents[2] / "examples" / "gibbs.model").read_text()
COUNTS = """
simplex w : K
positive vector r : K
z[i] ~ Categorical(w) for i in 1..n
y[i] ~ Poisson(r[z[i]]) for i in 1..n
observe y
"""
BOLD = r"""
style: bold
write w as \boldsymbol\pi
positive vector alpha0 : K
w ~ Dirichlet(alpha0)
z[n] ~ Categorical(w) for n in 1..N
observe z
"""
PAGES = {
    "gibbs": lambda: dv.Model(NORMAL).gibbs(),
    "variational": lambda: dv.Model(NORMAL).variational(),
    "em": lambda: dv.Model(COUNTS).em(estimate=["w"]),
    "derive": lambda: dv.Model(BOLD).posterior("w"),
    "work_out": lambda: dv.work_out("E[log(X)]", assume=[GAMMA]),
    "gradient": lambda: dv.work_out("diff(logsumexp(A*w), w)", assume=["matrix A : n x p", "vector w : p"]),
    "law_of": lambda: dv.law_of("1/X", "u", assume=[GAMMA]),
    "estimate": lambda: dv.Model("positive r\ny[i] ~ Exponential(rate=r) for i in 1..n\nobserve y").estimate("r"),
    "information": lambda: dv.Model("positive r\ny[i] ~ Poisson(r) for i in 1..n\nobserve y").information("r"),
}


def test_an_entry_before_a_bracket_is_a_factor(statuses):
    assert statuses(r"q_j(a) + q_j(b) = q_j(a + b)", "vector q : n") == "ok"


def test_a_name_for_one_part_gives_way_under_a_sum(statuses):
    declared = "symmetric S[k] : d for k in 1..K;matrix S_k : d x d"
    assert statuses(r"\sum_{k=1}^K S_k^T = \sum_{j=1}^K S_j", declared) == "ok"


@cache
def page(name):
    return PAGES[name]()


@pytest.mark.parametrize("format", ["tex", "md"])
@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_checked_again(write, name, format):
    report = dv.check_file(write(page(name).render(format), f"page.{format}"))
    assert report.passes(strict=True) and not report.counts["tested"], report
    assert not report.counts["skipped"]


@pytest.mark.parametrize("name", ["gibbs", "variational", "em"])
def test_a_slip_in_the_box_of_an_algorithm_is_refuted(write, name):
    text = page(name).render("tex")
    lines = text.split("\n")
    start = text[: text.rindex("\\boxed")].count("\n")
    for place in [k for k in range(start, len(lines)) if " + " in lines[k] and "\\sim" not in lines[k]][:2]:
        changed = [*lines[:place], lines[place].replace(" + ", " - ", 1), *lines[place + 1 :]]
        links = dv.check_file(write("\n".join(changed), "page.tex")).links
        assert place + 1 in [link.line for link in links if link.status == "refuted"]


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("gibbs", r"\log p(y, "),
        ("gibbs", r"\log p(\tau \mid"),
        ("gibbs", r"p(\tau \mid \mu, y) &="),
        ("variational", r"\log q(\mu)"),
        ("variational", r"\log p(y) &\ge"),
        ("variational", r"\mathbb{E}[\tau] &="),
        ("em", r"p(z_i = k \mid y) &\propto"),
        ("em", r"\log p(y) &="),
        ("work_out", r"\mathbb{E}[\log X] &="),
    ],
)
def test_a_slip_in_a_generated_page_is_refuted_on_its_line(write, name, start):
    """A factor of 2 goes before the first term of the right side, or into its exponent."""
    text = page(name).render("tex")
    at = text.index(start, text.index(r"\begin{align}"))
    while text[text.rindex("\n", 0, at) + 1] != " ":  # a comment or a sentence
        at = text.index(start, at + 1)
    at = re.compile(r"&(\\quad )?(.*e\^\{|= |\\ge )").search(text, at).end()
    report = dv.check_file(write(f"{text[:at]}2{text[at:]}"))
    first = next(link for link in report.links if link.fails(strict=True))
    assert (first.status, first.line) == ("refuted", text.count("\n", 0, at) + 1), report
