"""Models with plates of arrays, labels and matrix laws, against the textbooks' formulas in scipy.stats."""

import numpy as np
import pytest
import sympy
from scipy import special, stats

import derivant as dv
from derivant.errors import NotDerivedError
from derivant.kernel.probability.entries import Tied, share_of_entry
from derivant.notation import ONE
from derivant.notation.build import symbol

X = np.array([[0.3, 1.1], [-1.2, 0.4], [2.0, -0.5], [0.7, 0.9], [1.5, 1.4]])
Y, Z = np.array([0.2, 1.9, -0.7, 2.4, 1.1]), np.array([1, 2, 1, 2, 2])
PSI, M0 = np.array([[2.0, 0.5], [0.5, 1.0]]), np.array([0.5, -0.25])
MIXTURE = """simplex w : K; mu[k] ~ Normal(0, var=4) for k in 1..K; z[i] ~ Categorical(w) for i in 1..n;
    y[i] ~ Normal(mu[z[i]], var=1) for i in 1..n; observe y"""


def model(text):
    return dv.Model(text.replace(";", "\n"))


def test_the_normal_inverse_wishart():
    niw = model(
        """vector m0 : d; spd Psi : d; positive kappa; nu > d - 1; S ~ InvWishart(nu, scale=Psi);
        mu ~ Normal(m0, cov=S/kappa); x[i] ~ Normal(mu, cov=S) for i in 1..n; u ~ Normal(mu, cov=S); observe x"""
    )
    values, mean = {"x": X, "m0": M0, "Psi": PSI, "kappa": 2, "nu": 3.5}, X.mean(0)
    scale = PSI + 5 * np.cov(X.T, bias=True) + 10 / 7 * np.outer(mean - M0, mean - M0)
    assert niw.posterior("S").evaluator()(S=PSI, **values) == pytest.approx(stats.invwishart.pdf(PSI, 8.5, scale))
    wanted = stats.multivariate_t.pdf([1, 0], (2 * M0 + 5 * mean) / 7, scale * 8 / 7 / 7.5, 7.5)
    assert niw.predictive("u").law.at(**values).pdf([1, 0]) == pytest.approx(wanted)


def test_a_plate_has_a_law_for_each_entry_and_an_empty_group_keeps_its_prior():
    posterior = model(MIXTURE).posterior("mu", given="z")
    law = posterior.law.at(y=Y, z=Z, K=3)
    variances = 1 / (0.25 + np.array([2, 3, 0]))
    means = variances * np.bincount(Z - 1, Y, 3)
    assert law.mean() == pytest.approx(means)
    assert law.parameters["var"] == pytest.approx(variances)
    assert law.interval(0.9)[1] == pytest.approx(stats.norm.ppf(0.95, means, variances**0.5))
    assert law.at(k=2).var() == pytest.approx(variances[1])
    point = np.array([0.1, 1.0, -2.0])
    assert posterior.evaluator()(mu=point, y=Y, z=Z) == pytest.approx(law.pdf(point).prod())
    assert "Nₖ = " in str(posterior)


def test_labels_are_categorical_and_are_summed_out():
    mixture, w, mu = model(MIXTURE), np.array([0.3, 0.7]), np.array([0.0, 2.0])
    weights = w * stats.norm.pdf(Y[:, None], mu)
    law = mixture.posterior("z", given="mu").law.at(y=Y, w=w, mu=mu)
    assert law.parameters["p"] == pytest.approx(weights / weights.sum(1, keepdims=True))
    assert law.pmf(Z) == pytest.approx(weights[range(5), Z - 1] / weights.sum(1))
    kernel = mixture.posterior("mu", normalised=False)
    assert list(kernel.results) == ["unnormalised"]
    assert kernel.evaluator()(y=Y, w=w, mu=mu) == pytest.approx(weights.sum(1).prod() * stats.norm.pdf(mu, 0, 2).prod())


def test_the_advice_of_a_refusal_can_be_followed():
    with pytest.raises(
        NotDerivedError, match=r"given=\['z'\] \(--given z\) gives the full conditional of mu, and norm"
    ):
        model(MIXTURE).posterior("mu")


def test_a_stack_of_precisions_under_labels():
    text = """spd W : d; nu > d - 1; z[i] in 1..K for i in 1..n; L[k] ~ Wishart(nu, scale=W) for k in 1..K;
        x[i] ~ Normal(0, precision=L[z[i]]) for i in 1..n; observe x"""
    law = model(text).posterior("L").law.at(W=PSI, nu=3, z=Z, x=X, K=2)
    wanted = [(3 + np.sum(k == Z)) * np.linalg.inv(np.linalg.inv(PSI) + X[k == Z].T @ X[k == Z]) for k in (1, 2)]
    assert law.mean() == pytest.approx(np.array(wanted))


def test_two_plates():
    text = "p[i] ~ Beta(2, 3) for i in 1..m; y[i, j] ~ Bernoulli(p[i]) for i in 1..m, j in 1..n; observe y"
    y = np.array([[1, 0, 1], [0, 0, 0]])
    assert model(text).posterior("p").law.at(y=y).mean() == pytest.approx([4 / 8, 2 / 8])
    wanted = special.beta(4, 4) * special.beta(2, 6) / special.beta(2, 3) ** 2
    assert model(text).evidence().evaluator()(y=y) == pytest.approx(wanted)


def test_a_plate_that_a_regression_ties_together_is_one_vector():
    text = """matrix X : n x p; positive vector t : p; b[j] ~ Normal(0, var=t[j]) for j in 1..p;
        Y ~ Normal(X*b, cov=I); observe Y"""
    law = model(text).posterior("b").law.at(X=X, Y=Y, t=[0.5, 2])
    assert law.mean() == pytest.approx(np.linalg.solve(X.T @ X + np.diag([2, 0.5]), X.T @ Y))


def test_an_observed_indicator_truncates_and_a_defined_mean_is_written_in():
    text = """vector t : n; b ~ Normal(0, var=1); m[i] = b*t[i] for i in 1..n; u[i] ~ Normal(m[i], var=1) for i in 1..n;
        y[i] = indicator(u[i] > 0) for i in 1..n; observe y"""
    density = model(text).posterior("u", given="b").evaluator()
    wanted = stats.truncnorm.pdf(0.4, -0.5, np.inf, 0.5) * stats.truncnorm.pdf(-1, -np.inf, -1, 1)
    assert density(u=[0.4, -1], y=[1, 0], t=[1, 2], b=0.5) == pytest.approx(wanted)
    assert density(u=[0.4, 1], y=[1, 0], t=[1, 2], b=0.5) == 0


def test_literal_parameters():
    law = model("w ~ Dirichlet([2, 1, 1]); z[i] ~ Categorical(w) for i in 1..n; observe z").posterior("w").law
    assert law.at(z=Z).mean() == pytest.approx(np.array([4, 4, 1]) / 9)
    law = model("z ~ Categorical([1/4, 3/4]); y ~ Normal(z, var=1); observe y").posterior("z").law
    assert law.at(y=1.5).pmf(1) == pytest.approx(0.25)


def test_a_literal_scale_matrix():
    text = "S ~ InvWishart(5, scale=[[2, 1, 0], [1, 2, 0], [0, 0, 1]]); x[i] ~ Normal([0, 1, 2], cov=S) for i in 1..n"
    x, scale = np.c_[X, Y], np.array([[2, 1, 0], [1, 2, 0], [0, 0, 1]])
    wanted = stats.invwishart.mean(10, scale + (x - [0, 1, 2]).T @ (x - [0, 1, 2]))
    assert model(f"{text}; observe x").posterior("S").law.at(x=x).mean() == pytest.approx(wanted)


@pytest.mark.parametrize(
    "rows", ["[2, 1, 0], [1, 2, 2], [0, 2, 2]", "[2, 1, 0], [1, 2, 0], [1, 0, 1]", "[2, 1, 0], [1, 2, 1], [0, 0, 1]"]
)
def test_a_literal_covariance_must_be_symmetric_and_definite(rows):
    with pytest.raises(dv.DerivantError, match="is a law only if spd"):
        model(f"x ~ Normal([0, 0, 0], cov=[{rows}])")


def test_a_literal_normal_inverse_wishart():
    text = """S ~ InvWishart(4, scale=[[2, 1/2], [1/2, 1]]); mu ~ Normal([0, 0], cov=S/2);
        x[i] ~ Normal(mu, cov=S) for i in 1..n; observe x"""
    scale = PSI + X.T @ X - np.outer(X.sum(0), X.sum(0)) / 7
    wanted = stats.multivariate_t.pdf([1, 0], X.sum(0) / 7, scale / 56, 8)
    assert model(text).posterior("mu").law.at(x=X).pdf([1, 0]) == pytest.approx(wanted)


def test_fixed_sizes():
    text = "spd P : 2; S ~ InvWishart(4, scale=P); mu ~ Normal(0, cov=S/2); x[i] ~ Normal(mu, cov=S) for i in 1..5"
    scale = PSI + X.T @ X - np.outer(X.sum(0), X.sum(0)) / 7
    law = model(f"{text}; observe x").posterior("S").law
    assert law.at(x=X, P=PSI).mean() == pytest.approx(stats.invwishart.mean(9, scale))


def test_a_sum_of_matrices_has_a_sympy_form():
    found = dv.Derivation("inv(I + Sum(x[i]*x[i].T, (i, 1, 3)))", assume=["vector x[i] : 2 for i in 1..3"]).result
    [x] = found.atoms(sympy.MatrixSymbol)
    value = found.arg.as_explicit().doit().subs(x, sympy.ImmutableMatrix(X[:3])).doit()
    assert np.array(value, float) == pytest.approx(np.eye(2) + X[:3].T @ X[:3])


def test_a_law_ignores_the_names_that_it_does_not_need():
    text = "a ~ Normal(m, var=1); b ~ Normal(a, var=1); y ~ Normal(b, var=1); observe y"
    assert model(text).posterior("b", given="a").law.at(a=1, y=3, m=7).mean() == 2


@pytest.mark.parametrize(
    "factor",
    [
        "Product(exp(x[i]*x[1]), (i, 1, n))",
        "Product(exp(x[i]*x[g[i]]), (i, 1, n))",
        "Product(Sum(exp(x[j]), (j, 1, n)), (i, 1, n))",
        "Product(exp(x[i]*norm(x)), (i, 1, n))",
        "Product(exp(x[i]*k), (i, 1, n))",
    ],
)
def test_a_factor_in_several_entries_has_no_share_in_one(factor):
    read = dv.Derivation(assume=["vector x : n", "g[i] in 1..n for i in 1..n"]).formula
    with pytest.raises(Tied):
        share_of_entry(read(factor), read("x"), [(symbol("k"), ONE, symbol("n"))], symbol("one"))


def test_a_product_over_part_of_a_plate_is_not_taken_for_all_of_it():
    read = dv.Derivation(assume=["vector x : n"]).formula
    share = share_of_entry(read("Product(x[i], (i, 2, n))"), read("x"), [(symbol("k"), ONE, symbol("n"))], symbol("u"))
    assert str(share) == "Product(u**indicator(i == k), (i, 2, n))"


def test_a_ratio_of_products_telescopes_by_its_end_terms_alone():
    ratio = "Product(gamma(a + j/2 + 1/2), (j, 1, d))/Product(gamma(a + j/2), (j, 1, d))"
    assume = ["a > 0", "positive integer d"]
    assert dv.prove(f"{ratio} == gamma(a + d/2 + 1/2)/gamma(a + 1/2)", assume).status == "proved"
    assert dv.prove(f"{ratio} == gamma(a + d/2)/gamma(a + 1/2)", assume).status == "refuted"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("vector t : 2; g in 1..3; y ~ Normal(t[g], var=1)", r"line 3: in t\[g\], the index g must be .* 1 to 2"),
        ("vector t : K; vector g : n; y[i] ~ Normal(t[g[i]], var=1) for i in 1..n", r"`g\[i\] in 1..K for i in 1..n`"),
        ("vector t : 2; z ~ Poisson(1); y ~ Normal(t[z], var=1)", "line 3: .* the law of z allows other values"),
        ("vector t : K; y[i] ~ Normal(t[i], var=1) for i in 1..n", "line 2: .* its plate runs to n"),
        ("spd P : d; nu > 0; S ~ InvWishart(nu, scale=P)", "line 3: .* is a law only if"),
        ("x[i] ~ Normal(x[i - 1], var=1) for i in 1..n", "line 1: the model has a cycle"),
        ("simplex p[k] : K for k in 1..K; a ~ Categorical(p[b]); b ~ Categorical(p[a])", "cycle, a -> b -> a"),
        ("a ~ Normal(0, var=1); y = 2*a; observe y", "line 3: y is a function of other variables"),
        ("x[i] ~ Normal(0, cov=I) for i in 1..n", r"line 1: .*`vector x\[i\] : d for i in 1..n`"),
    ],
)
def test_a_bad_model_is_refused_at_its_line(text, message):
    with pytest.raises(dv.DerivantError, match=message):
        model(text)


def test_a_label_out_of_range_is_named():
    with pytest.raises(dv.DerivantError, match="at i = 2"):
        model(MIXTURE).posterior("mu", "z").evaluator()(y=[1, 2], z=[1, 3], mu=[0, 1])


def test_a_posterior_that_has_no_shorter_form_is_kept():
    model = dv.Model(
        "g[i] in 1..m for i in 1..n\nmu[j] ~ Normal(0, var=1) for j in 1..m\n"
        "y[i] ~ Normal(mu[g[i]] + mu[1], var=1) for i in 1..n\nobserve y"
    )
    y, design, at = np.array([0.5, 2, -1]), np.array([[2, 0], [1, 1], [1, 1]]), [0.2, 0.1]
    covariance = np.linalg.inv(np.eye(2) + design.T @ design)
    expected = stats.multivariate_normal(covariance @ design.T @ y, covariance).pdf(at)
    assert model.posterior("mu").evaluator()(mu=at, y=y, g=[1, 2, 2]) == pytest.approx(expected)
