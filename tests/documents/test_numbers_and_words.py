import pytest

import derivant as dv


@pytest.mark.parametrize("typed", ["24,600", "24{,}600", r"24,\!600", r"24,\! 600", r"24\,600", "24~600", "24 600"])
def test_groups_of_digits(statuses, typed):
    assert statuses(rf"123 \cdot 200 = {typed}") == "ok"
    assert statuses(rf"4 \cdot 6 = {typed}") in ("refuted", "undecided")


@pytest.mark.parametrize(
    ("display", "expected"),
    [
        (r"4 \cdot 6 = 24, 600", "undecided"),
        (r"4 \cdot 6 = 24,\,600", "undecided"),
        (r"4 \cdot 6 = 24{,}600", "refuted"),
        (r"10^6 = 1.000.000", "ok"),
        (r"10^5 = 1,00,000", "ok"),
        (r"2469/2 = 1.234,5", "ok"),
        (r"1/64 = 0.015\,625", "ok"),
        (r"5/4 = 1,25", "ok"),
        (r"1/8 = 0{,}125", "ok"),
        (r"2,5 \cdot 2 = 5", "ok"),
        (r"1 + 1 = 2,5", "undecided"),
        (r"1 + 1 = 2{,}5", "refuted"),
        (r"9/8 = 1{,}125", "undecided"),
        (r"25 \cdot 50 = 1.250", "undecided"),
        (r"5/4 = 1.250", "ok"),
        (r"5/3 = 1.250", "refuted"),
        (r"1 + 1 = 2, 2 + 2 = 4", "ok ok"),
        (r"k^2 = k \cdot k, \quad k = 0,1", "ok"),
        (r"3\frac{1}{3} = 1", "unread"),
        (r"3\,\tfrac13 = \frac{10}{3}", "unread"),
        (r"3{1 \over 3} = 1", "unread"),
        (r"3\ 1/3 = 1", "unread"),
        (r"3 1/3 = 10/3", "unread"),
        (r"3\frac{4}{3} = 4", "ok"),
        (r"3\cdot\frac{1}{3} = 1", "ok"),
    ],
)
def test_numbers(statuses, display, expected):
    assert statuses(display) == expected


def test_an_integral_over_a_vector_runs_over_all_space(statuses):
    assert statuses(r"\int e^{-z^T z/2} dz = (2\pi)^{k/2}", "vector z : k") == "ok"
    assert statuses(r"\int e^{-z^T z/2} dz = \pi^{k/2}", "vector z : k") == "undecided"


def test_a_cross_product_is_not_an_inner_product(statuses):
    assert statuses(r"z \times z = z^T z", "vector z : 3") == "unread"


SIGN = r"\[ (s + t)^2 = 1 + 2st + t^2 \]"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The spin $s$ points up or down. @", "undecided"),
        ("For a Rademacher variable $s$ we get @", "undecided"),
        (r"Let $s \in \{-1, 1\}$. @", "undecided"),
        ("Call the spin s. It has modulus one. We expand: @", "undecided"),
        ("Because signs square to one, @", "undecided"),
        ("All spins have unit size. Hence @", "undecided"),
        ("@ since $s$ is a sign.", "undecided"),
        ("@ This holds because spins are signs.", "undecided"),
        (r"\[ (s + t)^2 = 1 + 2st + t^2 \quad \text{(spins are signs)} \]", "undecided"),
        (r"Throughout, $s$ is a sign. \[ 1 + 1 = 2 \] Now @", "undecided"),
        (r"The sides $a$, $b$ are never both nonzero: \[ (a + b)^2 = a^2 + b^2 \]", "undecided"),
        (r"$P$ projects onto a line, so \[ P(1 - P) = P - P \]", "undecided"),
        (r"\[ s = 2 \] \section{Later} Let $s$ be the mean. \[ 2s + t = 6 + t \]", "undecided"),
        (r"\[ s = 2 \] \section{Later} \[ 2s + t = 6 + t \]", "refuted"),
        ("All spins are signs. @", "undecided"),
        (r"$x$ is negative: \[ |x| + x = x - x \]", "undecided"),
        (r"$a$ is the square of $b$: \[ a + ab = b^2 + ab \]", "undecided"),
        (r"Let $a$ be the width and $b$ the height: \[ (a + b)^2 = a^2 + b^2 \]", "refuted"),
        (r"$j$ is the imaginary unit. \[ (1 + j)^2 = 2j \]", "undecided"),
        ("Let $s$ and $t$ be real numbers. Expanding the square, we therefore get @", "refuted"),
        ("The offset $t$ is an integer, so @", "refuted"),
        ("Students often stumble here. @ Nobody noticed.", "refuted"),
        (r"We sketch a cheap trick for $s$: \[ (s + t)^2 = s^2 + st + t^2 \]", "refuted"),
        ("% derivant: real s, t\nThe spin $s$ points up or down. @", "undecided"),
        ("% derivant: reset\n% derivant: real s, t\nThe spin $s$ points up or down. @", "refuted"),
    ],
)
def test_a_fact_in_words_prevents_a_refutation(write, text, expected):
    assert dv.check_file(write(text.replace("@", SIGN))).links[-1].status == expected
