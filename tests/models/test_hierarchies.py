"""Hierarchical models of the textbooks, against Bayes' rule worked in scipy.stats."""

import numpy as np
import pytest
from scipy import integrate, linalg, special, stats

import derivant as dv
from derivant.errors import DomainError, NoClosedFormError, NotDerivedError
from derivant.kernel.outcome import Unproved
from derivant.models import model as questions

X = np.array([[0.3, 1.1], [-1.2, 0.4], [2.0, -0.5], [0.7, 0.9], [1.5, 1.4]])
Y, G = np.array([0.2, 1.9, 0.7, 2.4, 1.1]), np.array([1, 3, 1, 3, 3])  # the second group is empty
IN_GROUP, LABELS = np.eye(3)[G - 1], "g[i] in 1..m for i in 1..n"
EFFECTS = f"""{LABELS}; mu ~ Normal(0, var=3); theta[j] ~ Normal(mu, var=t) for j in 1..m;
    y[i] ~ Normal(theta[g[i]], var=s) for i in 1..n; observe y"""


def model(text):
    return dv.Model(text.replace(";", "\n"))


def test_labelled_random_effects_are_integrated_out():
    effects, values = model(f"positive s, t; {EFFECTS}"), {"y": Y, "g": G, "m": 3, "s": 0.5, "t": 2}
    spread = 0.5 * np.eye(5) + 2 * IN_GROUP @ IN_GROUP.T + 3
    assert effects.evidence().evaluator()(**values) == pytest.approx(stats.multivariate_normal(cov=spread).pdf(Y))
    law, gain = effects.posterior("mu").law.at(**values), 3 * np.linalg.solve(spread, np.ones(5))
    assert (law.mean(), law.var()) == pytest.approx((gain @ Y, 3 - 3 * gain.sum()))


def test_a_mixed_model_gives_generalised_least_squares():
    text = f"""{LABELS}; matrix X : n x p; vector b : p; b ~ Normal(0, cov=I); u[j] ~ Normal(0, var=2) for j in 1..m;
        y[i] ~ Normal(X[i].T*b + u[g[i]], var=1) for i in 1..n; observe y"""
    weighted = np.linalg.solve(np.eye(5) + 2 * IN_GROUP @ IN_GROUP.T, X).T
    mean = np.linalg.solve(np.eye(2) + weighted @ X, weighted @ Y)
    assert model(text).posterior("b").law.at(X=X, y=Y, g=G, m=3).mean() == pytest.approx(mean)
    effects = 2 * IN_GROUP.T @ np.linalg.solve(np.eye(5) + 2 * IN_GROUP @ IN_GROUP.T + X @ X.T, Y)
    assert model(text).posterior("u").law.at(X=X, y=Y, g=G, m=3).mean() == pytest.approx(effects)


def test_random_slopes_are_integrated_out():
    text = f"""{LABELS}; vector x[i] : p for i in 1..n; spd S : p; vector t : p; t ~ Normal(0, cov=I);
        b[j] ~ Normal(t, cov=S) for j in 1..m; y[i] ~ Normal(x[i].T*b[g[i]], var=2) for i in 1..n; observe y"""
    values = {"x": X, "y": Y, "g": G, "m": 3, "S": np.array([[2, 0.5], [0.5, 1]])}
    spread = X @ X.T + (IN_GROUP @ IN_GROUP.T) * (X @ values["S"] @ X.T) + 2 * np.eye(5)
    assert model(text).posterior("t").law.at(**values).mean() == pytest.approx(X.T @ np.linalg.solve(spread, Y))
    assert model(text).evidence().evaluator()(**values) == pytest.approx(stats.multivariate_normal(cov=spread).pdf(Y))


def test_subjects_with_their_own_designs_have_an_evidence():
    text = """matrix Z[j] : T x p for j in 1..m; spd U : p; b ~ Normal(0, cov=U); u[j] ~ Normal(0, cov=U) for j in 1..m;
        y[j] ~ Normal(Z[j]*b + Z[j]*u[j], cov=I) for j in 1..m; observe y"""
    designs = X[:4].reshape(2, 2, 2)
    spread = np.eye(4) + X[:4] @ X[:4].T + linalg.block_diag(*(each @ each.T for each in designs))
    found = model(text).evidence().evaluator()(Z=designs, U=np.eye(2), y=Y[:4].reshape(2, 2))
    assert found == pytest.approx(stats.multivariate_normal(cov=spread).pdf(Y[:4]))


def test_studies_with_their_own_covariances_have_an_evidence():
    text = """spd S[j] : d for j in 1..m; vector mu : d; mu ~ Normal(0, cov=I);
        y[j] ~ Normal(mu, cov=S[j]) for j in 1..m; observe y"""
    each = [np.diag([1, 2]), np.array([[2, 0.5], [0.5, 1]])]
    law = stats.multivariate_normal(cov=linalg.block_diag(*each) + np.tile(np.eye(2), (2, 2)))
    assert model(text).evidence().evaluator()(S=each, y=X[:2]) == pytest.approx(law.pdf(X[:2].ravel()))


def test_a_new_observation_in_a_group_has_a_named_law():
    text = f"""{LABELS}; h in 1..m; p[j] ~ Beta(2, 3) for j in 1..m; y[i] ~ Bernoulli(p[g[i]]) for i in 1..n;
        u ~ Binomial(4, p[h]); observe y"""
    law = model(text).predictive("u").law.at(y=[1, 1, 0, 1, 0], g=G, m=3, h=3)
    assert law.pmf(1) == pytest.approx(stats.betabinom.pmf(1, 4, 2 + 2, 3 + 1))


def test_a_new_observation_of_unknown_group_is_a_mixture():
    text = f"""{LABELS}; simplex w : m; mu[k] ~ Normal(0, var=1) for k in 1..m;
        y[i] ~ Normal(mu[g[i]], var=1) for i in 1..n; h ~ Categorical(w); u ~ Normal(mu[h], var=1); observe y"""
    w, precision = np.array([0.2, 0.3, 0.5]), 1 + IN_GROUP.sum(0)
    each = w * stats.norm.pdf(0.7, Y @ IN_GROUP / precision, np.sqrt(1 + 1 / precision))
    assert model(text).predictive("u").evaluator()(u=0.7, y=Y, g=G, w=w) == pytest.approx(each.sum())
    assert model(text).posterior("h", "u").law.at(u=0.7, y=Y, g=G, w=w).pmf(2) == pytest.approx(each[1] / each.sum())


def test_a_replicate_of_a_plate_has_a_named_law():
    text = (
        "r[j] ~ Gamma(2, rate=3) for j in 1..m; y[j] ~ Poisson(r[j]) for j in 1..m; u[j] ~ Poisson(r[j]) for j in 1..m"
    )
    law = model(f"{text}; observe y").predictive("u").law.at(y=G)
    assert law.pmf(2) == pytest.approx(stats.nbinom.pmf(2, 2 + G, 4 / 5))


def test_each_class_has_a_normal_wishart_posterior():
    text = f"""{LABELS}; spd W : d; vector a : d; positive c; L[k] ~ Wishart(d + 1, scale=W) for k in 1..m;
        mu[k] ~ Normal(a, precision=c*L[k]) for k in 1..m; x[i] ~ Normal(mu[g[i]], precision=L[g[i]]) for i in 1..n"""
    classes, own = model(f"{text}; observe x"), X[G == 3]
    values, centre = {"x": X, "g": G, "m": 3, "W": np.eye(2), "a": [0, 0], "c": 1}, own.sum(0) / 4
    law = classes.posterior("L", given="mu").law.at(mu=np.ones((3, 2)), **values)
    assert law.mean()[2] == pytest.approx(7 * np.linalg.inv(np.eye(2) + 1 + (own - 1).T @ (own - 1)))
    assert law.rvs(4000, seed=1).mean(0) == pytest.approx(law.mean(), abs=0.15)
    scale = np.eye(2) + own.T @ own - 4 * np.outer(centre, centre)
    law = classes.posterior("mu").law.at(**values)
    assert law.pdf(np.ones((3, 2)))[2] == pytest.approx(stats.multivariate_t.pdf([1, 1], centre, scale / 20, 5))
    assert law.mean()[2] == pytest.approx(centre)


def test_a_limit_of_work_leaves_the_unnormalised_posterior():
    text = """spd P : d; vector mu : d; mu ~ Normal(0, cov=P); S ~ InvWishart(d + 2, scale=P);
        x[i] ~ Normal(mu, cov=S) for i in 1..n; observe x"""
    with pytest.raises(NoClosedFormError, match="normalised=False"):
        model(text).posterior("S")
    kernel = model(text).posterior("S", normalised=False).evaluator(log=True)

    def joint(scale):
        spread = scale * np.eye(10) + np.tile(np.eye(2), (5, 5))
        prior = stats.invwishart.logpdf(scale * np.eye(2), 4, np.eye(2))
        return prior + stats.multivariate_normal.logpdf(X.ravel(), cov=spread)

    low, high = (kernel(S=scale * np.eye(2), P=np.eye(2), x=X) for scale in (1, 2))
    assert low - high == pytest.approx(joint(1) - joint(2))


def test_group_means_are_averaged_over_their_precisions():
    text = f"""{LABELS}; tau[k] ~ Gamma(3, rate=2) for k in 1..m; mu[k] ~ Normal(0, precision=tau[k]) for k in 1..m;
        y[i] ~ Normal(mu[g[i]], precision=tau[g[i]]) for i in 1..n; observe y"""
    counts, sums = IN_GROUP.sum(0), Y @ IN_GROUP
    shape, rate = 3 + counts / 2, 2 + (Y**2 @ IN_GROUP - sums**2 / (1 + counts)) / 2
    law = stats.t(2 * shape, sums / (1 + counts), np.sqrt(rate / shape / (1 + counts)))
    assert model(text).posterior("mu").evaluator()(mu=Y[:3], y=Y, g=G) == pytest.approx(law.pdf(Y[:3]).prod())


def test_a_support_may_depend_on_a_labelled_entry():
    text = f"{LABELS}; t[j] ~ Pareto(2, scale=1) for j in 1..m; y[i] ~ Uniform(0, t[g[i]]) for i in 1..n; observe y"
    density, law = model(text).posterior("t").evaluator(), stats.pareto(2 + IN_GROUP.sum(0), scale=[1, 1, 2.4])
    assert density(t=[1.5, 1.2, 3], y=Y, g=G) == pytest.approx(law.pdf([1.5, 1.2, 3]).prod())
    assert density(t=[1.5, 1.2, 2.3], y=Y, g=G) == 0


def test_a_datum_of_another_group_is_not_taken_for_a_bound_at_0():
    text = f"{LABELS}; t[j] ~ Normal(0, var=1) for j in 1..m; y[i] ~ Uniform(t[g[i]] - 1, t[g[i]]) for i in 1..n"
    with pytest.raises(NoClosedFormError, match=r"the range of t\[j\] is not known"):
        model(f"{text}; observe y").posterior("t")


def test_the_scores_of_a_probit_are_truncated_normal():
    text = "vector m : n; u[i] ~ Normal(m[i], var=4) for i in 1..n; y[i] = indicator(u[i] > 1) for i in 1..n; observe y"
    law, y = model(text).posterior("u").law, np.array([1, 0, 0, 1, 1])
    right = stats.truncnorm(np.where(y, (1 - Y) / 2, -np.inf), np.where(y, np.inf, (1 - Y) / 2), Y, 2)
    each = law.at(m=Y, y=y)
    assert each.mean() == pytest.approx(right.mean())
    assert each.ppf(0.3) == pytest.approx(right.ppf(0.3))
    assert each.pdf(1.5) == pytest.approx(right.pdf(1.5))
    assert each.at(i=2).var() == pytest.approx(right.var()[1])
    assert ((each.rvs((20, 5), seed=1) > 1) == y).all()
    with pytest.raises(DomainError, match=r"needs numbers: give them with \.at\(y=\.\.\.\)"):
        law.at(m=Y).mean()


def test_the_next_category_is_predicted_by_the_counts():
    text = "positive vector a : K; w ~ Dirichlet(a); y[i] ~ Categorical(w) for i in 1..n; u ~ Categorical(w); observe y"
    assert model(text).predictive("u").law.at(a=[1, 2, 3], y=G).pmf(3) == pytest.approx(6 / 11)


def test_factors_are_integrated_out_under_diagonal_noise():
    text = "matrix W : D x K; positive vector v : D; vector z : K; z ~ Normal(0, cov=I); x ~ Normal(W*z, cov=diag(v))"
    found = model(f"{text}; observe x").evidence().evaluator()(W=X, v=Y, x=G)
    assert found == pytest.approx(stats.multivariate_normal(cov=X @ X.T + np.diag(Y)).pdf(G))


def test_the_entries_of_a_diagonal_precision_are_independent():
    text = "a[j] ~ Gamma(3, rate=2) for j in 1..p; w ~ Normal(0, precision=diag(a)); observe w"
    assert model(text).posterior("a").law.at(w=Y).mean() == pytest.approx(3.5 / (2 + Y**2 / 2))


def test_a_count_that_was_thinned_is_summed_out():
    text = "p ~ Beta(1, 1); N[i] ~ Poisson(4) for i in 1..n; y[i] ~ Binomial(N[i], p) for i in 1..n; observe y"
    kernel = model(text).posterior("p", normalised=False).evaluator()
    assert kernel(p=0.3, y=G) / kernel(p=0.6, y=G) == pytest.approx(
        (stats.poisson.pmf(G, 1.2) / stats.poisson.pmf(G, 2.4)).prod()
    )


def test_a_change_point_is_sampled():
    text = """simplex w : n; a ~ Gamma(2, rate=1); b ~ Gamma(2, rate=1); c ~ Categorical(w);
        y[i] ~ Poisson(a*indicator(i <= c) + b*indicator(i > c)) for i in 1..n; observe y"""
    y, c = np.array([0, 1, 4, 2, 6]), np.arange(1, 6)
    sides = ((2 + y.cumsum(), 1 + c), (2 + y.sum() - y.cumsum(), 6 - c))
    weights = special.softmax(sum(special.gammaln(shape) - shape * np.log(rate) for shape, rate in sides))
    run = model(text).gibbs().run({"y": y, "w": np.full(5, 0.2)}, draws=4000, warmup=100, seed=1)
    assert run.draws["c"].mean() == pytest.approx(weights @ c, abs=0.1)


def test_a_spike_and_slab_is_sampled():
    text = """g[j] ~ Bernoulli(1/2) for j in 1..p; b[j] ~ Normal(0, var=1/2 + 4*g[j]) for j in 1..p;
        y[j] ~ Normal(b[j], var=1) for j in 1..p; observe y"""
    slab, spike = (stats.norm.pdf(Y, scale=np.sqrt(1 + variance)) for variance in (4.5, 0.5))
    run = model(text).gibbs().run({"y": Y}, draws=4000, warmup=100, seed=1)
    assert run.draws["g"].mean(0) == pytest.approx(slab / (slab + spike), abs=0.04)


def test_a_matrix_of_coefficients_is_sampled():
    text = """vector x[i] : p for i in 1..n; spd U : p; spd S : d; B ~ MatrixNormal(0, rowcov=U, colcov=S);
        y[i] ~ Normal(B.T*x[i], cov=S) for i in 1..n; observe y"""
    y, regression = np.c_[Y, G], model(text)
    values, mean = {"x": X, "y": y, "U": np.eye(2), "S": np.eye(2)}, np.linalg.solve(np.eye(2) + X.T @ X, X.T @ y)
    assert regression.posterior("B").law.at(**values).mean() == pytest.approx(mean)
    run = regression.gibbs().run(values, draws=2000, warmup=0, seed=1)
    assert run.draws["B"].mean(0) == pytest.approx(mean, abs=0.05)


def test_a_sample_written_line_by_line_is_taken_at_once():
    names, y = [f"y{k}" for k in range(1, 21)], np.tile(Y, 4)
    lines = "".join(f"{name} ~ Normal(mu, var=1);" for name in names)
    answer = model(f"mu ~ Normal(0, var=1); {lines} observe {', '.join(names)}").posterior("mu")
    assert len(answer.steps) < 8
    assert answer.law.at(**dict(zip(names, y, strict=True))).mean() == pytest.approx(y.sum() / 21)


def test_what_is_not_tied_to_the_target_is_left_alone():
    text = "p ~ Beta(2, 3); x ~ Binomial(5, p); z ~ Exponential(rate=1); y ~ Gamma(z, rate=1); observe x, y"
    assert model(text).posterior("p").law.at(x=2).mean() == pytest.approx(0.4)


def test_the_advice_of_a_refusal_works():
    text = (
        "b ~ Gamma(2, rate=1); r[i] ~ Gamma(3, rate=b) for i in 1..n; y[i] ~ Poisson(r[i]*i) for i in 1..n; observe y"
    )
    pumps = model(text)
    with pytest.raises(NoClosedFormError, match=r"given=\['r'\] .*gives .* normalised=False"):
        pumps.posterior("b")
    assert pumps.posterior("b", given=["r"]).law.name == "Gamma"

    def joint(b):
        def each(i, y):
            return integrate.quad(lambda r: stats.gamma.pdf(r, 3, scale=1 / b) * stats.poisson.pmf(y, r * i), 0, 60)[0]

        return stats.gamma.pdf(b, 2) * each(1, 2) * each(2, 5)

    kernel = pumps.posterior("b", normalised=False).evaluator()
    assert kernel(b=1, y=[2, 5]) / kernel(b=2, y=[2, 5]) == pytest.approx(joint(1) / joint(2))


def test_a_failure_of_the_kernel_is_an_error_of_the_package(monkeypatch):
    def fail(*_):
        raise Unproved("a premise was not proved")

    monkeypatch.setattr(questions, "Answer", fail)
    with pytest.raises(NotDerivedError, match="a premise was not proved"):
        model("p ~ Beta(2, 3); x ~ Binomial(5, p); observe x").evidence()


@pytest.mark.parametrize(("constant", "is_right"), [("m", True), ("n", False), ("m + 1", False)])
def test_sums_of_fractions_in_a_count_are_compared_in_an_exponent(constant, is_right):
    count = "Sum(indicator(g[i] == j), (i, 1, n))"
    left, right = (f"Sum({top}/(t*{count} + s), (j, 1, m))" for top in (f"t*{count}", "s"))
    verdict = dv.prove(f"exp({left}) == exp({constant} - {right})", assume=[LABELS, "positive s, t"])
    assert (verdict.status == "proved") is is_right


@pytest.mark.parametrize(("entries", "is_right"), [("k in 1..K", True), ("k in 2..K", False)])
def test_a_row_sum_is_positive_only_if_the_whole_row_is(entries, is_right):
    assume = ["matrix A : n x K", "K >= 2", "j in 1..n", f"A[i, k] > 0 for i in 1..n, {entries}"]
    assert (dv.prove("(A*ones(K))[j] > 0", assume=assume).status == "proved") is is_right
