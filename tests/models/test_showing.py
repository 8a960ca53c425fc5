"""`show`: the author's own form of an answer."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import derivant as dv
from derivant.errors import NotationError, NotDerivedError, RefutedError

EXAMPLES = Path(__file__).parents[2] / "examples"
MEAN = "positive v, s\nmu ~ Normal(m, var=v)\ny ~ Normal(mu, var=s)\nobserve y\nlet g = v/(v + s)\n"


def last_box(page):
    return " ".join(str(page).rpartition("┌")[2].partition("└")[0].replace("│", "").strip("─┐").split())


def test_the_authors_form_is_boxed_with_its_definitions_and_is_the_result():
    page = dv.Model(MEAN + "show mu | y ~ Normal(m + g*(y - m), var=g*s)").posterior("mu")
    assert last_box(page) == "μ | y ∼ N(m + g(y − m), gs), g = v/(v + s)"
    assert "g*(y - m)" in str(page.theorem.statement)
    assert page.evaluator()(mu=0.5, m=1, y=4, v=1, s=2) == pytest.approx(stats.norm(2, (2 / 3) ** 0.5).pdf(0.5))


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("show mu ~ Normal(m + g*(y + m), var=g*s)", RefutedError),
        ("show mu ~ Normal(m + g*(y - m), sd=g*s)", RefutedError),
        ("show mu ~ Exponential(rate=g)", NotDerivedError),
        ("show nu ~ Normal(0, var=1)", NotationError),
        ("show y ~ Normal(0, var=1)", NotationError),
        ("show mu ~ 3", NotationError),
    ],
)
def test_a_wrong_form_is_refused_with_its_line(line, error):
    with pytest.raises(error, match="line 6"):
        dv.Model(MEAN + line).everything()


def test_a_form_is_for_its_own_question_alone():
    model = dv.Model(MEAN + "z ~ Normal(mu, var=s)\nshow mu ~ Normal(m + g*(y - m), var=g*s)")
    assert model.posterior("mu", "z").law.at(m=0, v=1, s=1, y=1, z=2).mean() == pytest.approx(1)


def test_the_gaussian_process_comes_out_as_in_the_book():
    page = dv.Model((EXAMPLES / "gp_predictive.model").read_text(encoding="utf-8")).everything()
    assert r"\bar{f}_* &= \mathbf{k}_*^\top(\mathbf{K} + \sigma_n^2\mathbf{I}_n)^{-1}\mathbf{y}," in page.latex()
    K, k, y = np.array([[2, 1], [1, 3.0]]), np.array([0.5, 1]), np.array([1, -2.0])
    weights = np.linalg.solve(K + 0.1 * np.eye(2), k)
    expected = stats.norm(weights @ y, (2 - weights @ k) ** 0.5).pdf(0.3)
    assert page.evaluator()(f_new=0.3, K=K, k=k, y=y, s=0.1, c=2) == pytest.approx(expected)


def test_a_let_names_the_abbreviation_whatever_the_order_of_its_terms():
    page = dv.Model((EXAMPLES / "regression.model").read_text(encoding="utf-8")).posterior("beta", "s")
    assert "Rearrange" not in str(page)


def test_a_result_is_defined_after_the_steps_that_find_it():
    text = str(dv.Model(MEAN).posterior("mu"))
    assert "Write\n" not in text.partition("Complete the square")[0]
    assert last_box(text).count("=") >= 2


def test_a_much_shorter_form_is_found_unasked():
    page = dv.Model((EXAMPLES / "gaussian_process.model").read_text(encoding="utf-8")).predictive("f_new")
    assert last_box(page).startswith("f_new | y ∼ N(kᵀ(K + sIₙ)⁻¹y, ")
    assert page.status == "proved"


def test_the_gain_form_is_not_multiplied_out():
    text = (EXAMPLES / "kalman_gain.model").read_text(encoding="utf-8").partition("let S")[0]
    assert "Rearrange" not in str(dv.Model(text).posterior("x"))
