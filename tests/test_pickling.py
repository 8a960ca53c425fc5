"""What the public interface returns can be pickled and copied, and goes on working."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from operator import methodcaller

import numpy as np
import pytest

import derivant as dv
from derivant.kernel import seal

MODEL = """
positive a, b, kappa
tau ~ Gamma(a, rate=b)
mu ~ Normal(m0, precision=kappa*tau)
y[i] ~ Normal(mu, precision=tau) for i in 1..n
observe y
"""
VALUES = {"a": 1, "b": 2, "kappa": 1, "m0": 0, "y": [1.0, 2.0, 4.0]}


@pytest.fixture(params=["pickle", "deepcopy"])
def twin(request):
    return copy.deepcopy if request.param == "deepcopy" else lambda thing: pickle.loads(pickle.dumps(thing))


@pytest.fixture(scope="module")
def model():
    return dv.Model(MODEL)


@pytest.fixture(scope="module")
def posterior(model):
    return model.posterior("tau")


def test_a_model_answers_as_before(twin, model, posterior):
    assert twin(model).posterior("tau").quantity() is posterior.quantity()


def test_a_derivation_keeps_its_page_its_theorem_and_its_law(twin, posterior):
    page = posterior.latex()
    copied = twin(posterior)
    assert (copied.latex(), copied.status, copied.law.name) == (page, "proved", "Gamma")
    assert copied.theorem.statement is posterior.theorem.statement
    assert copied.theorem.hypotheses == posterior.theorem.hypotheses
    assert twin(copied.evaluator())(tau=0.5, **VALUES) == posterior.evaluator()(tau=0.5, **VALUES)


def test_a_copy_is_continued_without_touching_the_original(twin):
    first = dv.Derivation("(x + 1)**2").step("x**2 + 2*x + 1")
    second = twin(first).step("x*(x + 2) + 1").conclude()
    assert (len(first.steps), len(second.steps), second.status) == (1, 2, "proved")


@pytest.mark.parametrize("claim", ["x/x == 1", "sqrt(x**2) == x"])
def test_a_verdict_reads_the_same(twin, claim):
    verdict = dv.prove(claim)
    assert str(twin(verdict)) == str(verdict)


def test_an_error_keeps_its_verdict(twin):
    with pytest.raises(dv.RefutedError) as raised:
        dv.assert_identity("x == 2*x")
    assert twin(raised.value).verdict.status == "refuted"


def test_an_algorithm_that_has_run_runs_the_same(twin, model):
    sampler = model.gibbs()
    run = sampler.run(VALUES, draws=400, warmup=10)
    assert np.array_equal(twin(sampler).run(VALUES, draws=400, warmup=10).draws["mu"], twin(run).draws["mu"])


def test_a_variational_fit_keeps_its_factors(twin, model):
    fit = model.variational().run(VALUES)
    assert twin(fit).factor("tau") == fit.factor("tau")
    assert twin(fit).mean("mu") == pytest.approx(7 / 4)


def test_another_process_derives_and_sends_back(model, posterior):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        derived = pool.submit(methodcaller("posterior", "tau"), model).result()
    assert derived.theorem.statement is posterior.theorem.statement


def test_an_altered_pickle_is_no_theorem():
    saved = pickle.dumps(dv.prove("first + second == second + first").theorem)
    with pytest.raises(dv.DerivantError, match="altered"):
        pickle.loads(saved.replace(b"first", b"third", 1))


def test_a_theorem_of_another_version_is_not_believed(monkeypatch):
    saved = pickle.dumps(dv.prove("x + x == 2*x"))
    monkeypatch.setattr(seal, "_rules", lambda: b"other rules")
    with pytest.raises(dv.DerivantError, match="derive it again"):
        pickle.loads(saved)
