import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from subsemble.experiments.config.datasets import add_defaults
from subsemble.experiments.run.simulations import simulate


@pytest.fixture
def synth1(plan_experiment):
    return plan_experiment("paper").dataset_variants[0].spec


def draw_training_data(**keys):
    return simulate(add_defaults({"seed": 0, "n_train": 40_000, "n_test": 10} | keys), 1).train


def test_synth1_follows_the_paper(synth1):
    split = simulate(synth1 | {"n_train": 100_000}, trial=1)
    x = split.train.X["x1"]
    noise = split.train.y - np.sin(x) - np.log(x**2) - 3 * abs(x) ** 0.5 - np.sin(np.pi * x / 2)
    assert split.train.X.std().tolist() == pytest.approx([3, 3], rel=0.01)
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.01)


def test_a_larger_simulation_extends_a_smaller_one(synth1):
    small, large = simulate(synth1, 1), simulate(synth1 | {"n_train": 2000}, 1)
    assert np.array_equal(small.train.y, large.train.y[:1000])
    assert np.array_equal(small.test.y, large.test.y)
    others = [small.test.y, simulate(synth1, 2).train.y, simulate(synth1 | {"seed": 1}, 1).train.y]
    assert not np.isin(small.train.y, others).any()


def test_variables_follow_their_distributions():
    variables = {
        "b": "rho * a + sqrt(1 - rho**2) * norm()",  # It precedes its dependency.
        "a": "norm()",
        "treated": "bernoulli(expit(2 * a))",
        "skewed": "gamma(2, scale=3)",
    }
    rows = draw_training_data(
        variables=variables, constants={"rho": 0.6}, signal="exp(a)", outcome="poisson(signal)"
    )
    X, mean = rows.X, np.exp(rows.X["a"])
    assert list(X) == ["a", "b", "skewed", "treated"]
    assert (X["a"].corr(X["b"]), X["b"].std()) == pytest.approx((0.6, 1), abs=0.015)
    assert X["treated"][X["a"].between(0.4, 0.6)].mean() == pytest.approx(0.731, abs=0.03)
    assert stats.kstest(X["skewed"], stats.gamma(2, scale=3).cdf).pvalue > 0.01
    assert rows.roles["signal"] == pytest.approx(mean.to_numpy())
    assert ((rows.y - mean) ** 2 / mean).mean() == pytest.approx(1, abs=0.03)


def test_a_draw_per_cluster_is_shared_within_it():
    variables = {"site": "floor(row / 4)", "u": "norm(0, 2, per=site)", "x": "norm()"}
    rows = draw_training_data(variables=variables, signal="u", groups="site", hidden=["u"])
    effects = rows.roles["signal"].reshape(-1, 4)
    assert (list(rows.X), np.ptp(effects, axis=1).max()) == (["x"], 0)
    assert effects[:, 0].std() == pytest.approx(2, rel=0.03)
    assert list(rows.roles["groups"][:5]) == [0, 0, 0, 0, 1]


def test_a_swept_constant_changes_only_what_reads_it(plan_experiment):
    dataset = "{signal: a + b, constants: {k: 1}, variables: {a: 'k * norm()', b: 'norm()'}}"
    experiment = "{datasets: [d], methods: [srt], trials: 1, sweep: {k: [1, 3]}}"
    variants = plan_experiment("e", f"datasets: {{d: {dataset}}}\nexperiments: {{e: {experiment}}}")
    one, three = (simulate(variant.spec, 1).train.X for variant in variants.dataset_variants)
    pd.testing.assert_frame_equal(three, one.assign(a=3 * one["a"]))


def test_the_true_probability_of_a_class_is_known():
    rows = draw_training_data(signal="x1", noise=2, task="classification")
    assert rows.roles["signal"] == pytest.approx(stats.norm.cdf(rows.X["x1"] / 2))
    assert np.polyfit(rows.roles["signal"], rows.y, 1) == pytest.approx([1, 0], abs=0.04)


def test_simulation_from_a_function(monkeypatch):
    def simulate_line(n_rows, rng, slope):
        x = rng.normal(size=n_rows)
        return pd.DataFrame({"x": x, "signal": slope * x, "y": slope * x + 1})

    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(line=simulate_line))
    rows = draw_training_data(function="mine.line", constants={"slope": 3})
    assert list(rows.X) == ["x"]
    assert np.array_equal(rows.roles["signal"], 3 * rows.X["x"])
    assert np.array_equal(rows.y, 3 * rows.X["x"] + 1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"variables": {"a": "b", "b": "a"}}, "depend on each other: . -> . -> ."),
        ({"variables": {"a": "normal()"}}, "neither a numexpr function nor a scipy"),
        ({"variables": {"a": "norm(0, -1)"}}, "cannot evaluate .*Domain error"),
        ({"variables": {"a": "norm("}}, "cannot parse 'norm\\('"),
        ({"variables": {"y": "norm()"}}, "'y' is reserved"),
        ({"signal": "x1^2"}, "for a power"),
        ({"signal": "x1 + norm()"}, "must be deterministic"),
        ({"hidden": ["x3"]}, "no variable 'x3'"),
        ({"signal": "x1", "outcome": "x1 > 0", "task": "classification"}, "must be P"),
    ],
)
def test_invalid_simulation_is_rejected(keys, message):
    with pytest.raises(ValueError, match=message):
        draw_training_data(**{"signal": 1, "n_train": 10} | keys)
