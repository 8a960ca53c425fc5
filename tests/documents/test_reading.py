"""Notation from other people's documents, and the report on it."""

import pytest

import derivant as dv
from derivant.documents import html
from derivant.documents.meaning.wording import plain


@pytest.mark.parametrize(
    ("display", "expected"),
    [
        (r"1 + 2 + \dots + n = n(n+1)/2", "ok"),
        (r"1 + 2 + \dots + n = n(n-1)/2", "refuted"),
        (r"1 + r + \dots + r^{n-1} = \sum_{k=0}^{n-1} r^k", "ok"),
        (r"1 + r + r^2 + \dots = \sum_{k=0}^\infty r^k", "conditional"),
        (r"n (n-1) \cdots 2 \cdot 1 = n!", "ok"),
        (r"x_1 y_n + \dots + x_n y_1 = \sum_{i=1}^n x_i y_{n+1-i}", "ok"),
        (r"p(x_2|x_1) \cdots p(x_n|x_{n-1}) = \prod_{i=2}^n p(x_i|x_{i-1})", "ok"),
        (r"2 + 4 + \dots + n = \sum_{i=2}^n i", "unread"),
        (r"x_1 + x_3 + \dots + x_n = \sum_{i=1}^n x_i", "unread"),
        (r"1 + 2 + 4 + \dots + 2^n = 2^{n+1} - 1", "unread"),
        (r"a + \int f \, dx_1 \dots dx_n = \int f \, dx_1 \dots dx_n + a", "ok"),
        (r"a + \int f \, dx_1 \dots dx_n = \int f \, dx_2 \dots dx_n + a", "undecided"),
        (r"\sum_{j=1}^N 1\{X_j \in A\} + a = a + \sum_{i=1}^N 1\{X_i \in B\}", "undecided"),
        (r"\sum_{j=1}^N 1\{X_j = k\} + a = a + \sum_{i=1}^N 1\{X_i = k\}", "ok"),
        (r"a + {f_1}(x = 0) = f_1(x = 0) + a", "ok"),
        (r"a + \min_u \quad (u - a)^2 = \min_u (u - a)^2 + a", "ok"),
        (r"\sum_{ij} a_i b_j = \sum_i a_i \sum_j b_j", "ok"),
        (r"\text{posterior odds} = \text{prior odds} \times \text{Bayes factor}", "definition"),
        (r"\underset{n \times 1}{y} + y = 2y", "ok"),
        (r"\num{5e-1} = 1/2 = \num{0,5}", "ok ok"),
        (r"2 \times \SI{3}{\meter\per\second} = \qty{6}{\meter\per\second}", "ok"),
        (r"\comm{\bm A}{\bm B} = \bm A\bm B - \bm B\bm A", "ok"),
        (r"\sin[2](x) + \cos[2](x) = 1", "ok"),
        (r"\norm{\vb x}^2 = \vb x \vdot \vb x = \ip{\vb x}{\vb x}", "ok ok"),
        (r"\vb x \cross \vb y = \vb y \cross \vb x", "undecided"),
    ],
)
def test_what_authors_type(statuses, display, expected):
    assert statuses(display) == expected


def test_macros_in_the_settings_of_a_book(write):
    write('sphinx:\n  config:\n    macros:\n      "half": "\\\\frac12"\n', "_config.yml")
    assert [link.status for link in dv.check_file(write(r"$$ \half a + \half a = a $$", "notes.md")).links] == [
        "proved"
    ]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("Sum(x_□^{(b)}[i]**2 + c, (i, 1, N))", r"\sum_{i=1}^{N} (x_{i}^{(b)}^2 + c)"),
        ("Integral(q(x)*Sum(f(k), (k, 0, oo)), (x))", r"\int q(x) \sum_{k=0}^{\infty} f(k) dx"),
        ("P(=(X, x) | pi)", r"P(X = x | \pi)"),
        ("A.T*x_□(k) beside k_{**} and f^*", "A^T x_{k} beside k_{**} and f^*"),
    ],
)
def test_a_message_has_no_notation_of_ours(ours, theirs):
    assert plain(ours) == theirs


@pytest.mark.parametrize(
    ("display", "settled"),
    [
        (r"(\bm x - \bm m)^T A (\bm x - \bm m) = \bm x^T A \bm x + 3 \bm m^T A \bm m", "refuted"),
        (
            r"\sum_{i=1}^N (\vec u_i - \vec m)^T \vec u_i = 7 \sum_{i=1}^N \vec u_i^T \vec u_i + \vec m^T \vec m",
            "refuted",
        ),
        (r"\sqrt{s^2} \log(ab) = s \log a + s \log b", "proved"),
    ],
)
def test_a_hint_settles_its_link(write, display, settled):
    [((_, comments), lines)] = dv.check_file(write(f"Let us see.\n\\[ {display} \\]")).hints
    followed = "".join(f"% {comment}\n" for comment in comments)
    assert lines == [2]
    assert [link.status for link in dv.check_file(write(f"Let us see.\n{followed}\\[ {display} \\]")).links] == [
        settled
    ]


def test_the_page_leads_to_what_is_refuted_and_keeps_text_as_text(write):
    page = html.page(
        dv.check_file(write(r"\[ \alpha + \alpha = \alpha \] \[ 2a = \text{<b>x</b> \& more of it, too} \]"))
    )
    assert '<a href="#link-0">paper.tex:1</a>' in page and '<section class="refuted"><p id="link-0">' in page
    assert "<b>" not in page and "\\alpha" not in page.replace("<code>\\alpha</code>", "")
