import subprocess
import sys
from types import SimpleNamespace
from typing import ClassVar
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

from subsemble import SRTRegressor, SubsembleRegressor
from subsemble.experiments.analysis.means import estimate_metric
from subsemble.experiments.run.fits import make_record
from subsemble.experiments.run.simulations import simulate
from subsemble.experiments.run.trials import run_trials
from subsemble.runtime.seeds import derive_seed
from subsemble.training.intervals import fit_intervals

TABLE = {"seed": 0, "folds": 5, "max_train": None, "max_test": None}


@pytest.fixture
def synth1(plan_experiment):
    return plan_experiment("paper").dataset_variants[0].spec


def make_job_spec(dataset, method, last=1):
    method = {"settings": {}} | method
    return {
        "dataset": dataset,
        "method": method,
        "trials": [1, last],
        "threads": 1,
        "warm_up": False,
        "oracle": False,
        "single_split": False,
        "keep_predictions": False,
        "interval_level": None,
        "metrics": {},
    }


def test_classification_scores_match_scikit_learn(synth1):
    dataset = synth1 | {"task": "classification", "signal": "x1"}
    method = {"estimator": "sklearn.linear_model.LogisticRegression"}
    (row,) = run_trials(make_job_spec(dataset, method), None)
    split = simulate(dataset, 1)
    p = LogisticRegression().fit(split.train.X, split.train.y).predict_proba(split.test.X)[:, 1]
    expected = [score(split.test.y, p) for score in (log_loss, roc_auc_score, brier_score_loss)]
    assert [row["loss"], row["auc"], row["mspe"]] == pytest.approx(expected)


@pytest.mark.parametrize("estimator", ["sklearn.ensemble.RandomForest*", "forest"])
def test_text_dates_missing_values_and_rare_class_are_supported(tmp_path, estimator):
    colour = np.tile(["red", "green", None], 20)
    table = pd.DataFrame({"colour": colour, "day": pd.date_range("2020", periods=60)})
    table["missing"] = pd.array([1, None] * 30, "Int64")
    table["y"] = ["rare", *table["colour"].fillna("unknown")[1:]]
    table.to_parquet(tmp_path / "t")
    method = {"estimator": estimator, "settings": {"n_estimators": 10}}
    rows = run_trials(make_job_spec(TABLE, method, last=5), tmp_path / "t")
    assert np.isfinite([row["loss"] for row in rows]).all()
    assert np.median([row["auc"] for row in rows]) == 1


@pytest.mark.parametrize("settings", [{}, {"interval_level": 0.9}, {"warm_up": True}])
def test_intervals_are_fitted_only_if_scored_or_timed(synth1, monkeypatch, settings):
    spy = Mock(wraps=fit_intervals)
    monkeypatch.setattr("subsemble.training.subsets.fit_intervals", spy)
    srt = {"estimator": "srt_paper", "settings": {"learners": ["linear"]}, "companions": ["nnls"]}
    rows = run_trials(
        make_job_spec(synth1 | {"n_train": 100}, srt) | {"oracle": True} | settings, None
    )
    assert all("mspe" in row for row in rows)
    assert spy.called == bool(settings)


def test_the_oracle_and_companions_equal_separate_fits(synth1):
    dataset, learners = synth1 | {"n_train": 200}, ["linear", "lasso"]
    srt = {"estimator": "srt_paper", "settings": {"learners": learners}, "companions": ["nnls"]}
    rows = run_trials(make_job_spec(dataset, srt) | {"oracle": True}, None)
    srt_rows, oracle_rows = rows[:2], rows[2:]
    split = simulate(dataset, 1)

    def compute_mspe(model):
        model.fit(split.train.X, split.train.y)
        return np.mean((model.predict(split.test.X) - split.test.y) ** 2)

    for name, srt_row, row in zip(["ols", "nnls"], srt_rows, oracle_rows, strict=True):
        shared = {"learners": learners, "metalearner": name, "random_state": derive_seed(2014, 1)}
        tree = SRTRegressor.paper(**shared)
        assert srt_row["mspe"] == pytest.approx(compute_mspe(tree))
        M = tree.subset_counts_[-1]
        models = (SubsembleRegressor(n_subsets=J, cv=10, **shared) for J in range(1, M + 1))
        errors = [compute_mspe(model) for model in models]
        assert row["mspe"] == pytest.approx(min(errors))
        assert (row["n_subsets"], row["max_subsets"]) == (np.argmin(errors) + 1, M)


def test_the_histogram_example_of_section_5_1(plan_experiment):
    jobs = list(plan_experiment("histogram").blocks.values())
    rows = run_trials(jobs[0].spec, None)
    srt, oracle = rows[::2], rows[1::2]
    assert [row["n_subsets"] for row in srt] == [4, 4, 4]
    assert np.mean([row["mspe"] for row in srt]) == pytest.approx(1, abs=0.2)
    variance = np.var([0, 6, 2, 9]) + 1
    assert np.mean([row["mspe"] for row in oracle]) == pytest.approx(variance, rel=0.05)


def test_subprocess_record_includes_provenance(synth1):
    method = {"estimator": "sklearn.linear_model.LinearRegression", "python": sys.executable}
    record, split = make_record(make_job_spec(synth1, method), None), simulate(synth1, 1)
    prediction = LinearRegression().fit(split.train.X, split.train.y).predict(split.test.X)
    assert record["rows"][0]["mspe"] == pytest.approx(np.mean((prediction - split.test.y) ** 2))
    assert (record["dataset"], record["versions"]["numpy"]) == (synth1, np.__version__)
    assert "commit" in record


def test_one_row_is_timed_once_and_only_after_a_warm_up(synth1):
    spec = make_job_spec(synth1, {"estimator": "sklearn.linear_model.Ridge"}, last=2)
    first, second = run_trials(spec | {"warm_up": True}, None)
    assert first["one_row_seconds"] > 0
    assert not any("one_row_seconds" in row for row in [second, *run_trials(spec, None)])


def test_a_companion_for_classes_equals_a_separate_fit(synth1):
    dataset = synth1 | {"task": "classification", "signal": "x1 * x2", "n_test": 17_000}
    method = {"estimator": "srt", "settings": {"learners": ["linear", "tree"], "search": "full"}}
    together = run_trials(make_job_spec(dataset, method | {"companions": ["best"]}), None)
    for row, name in zip(together, ["auto", "best"], strict=True):
        method["settings"]["metalearner"] = name
        assert row["loss"] == pytest.approx(
            run_trials(make_job_spec(dataset, method), None)[0]["loss"]
        )


class Spy(RegressorMixin, BaseEstimator):
    """Predicts 0 with the interval ±level, and records the arguments of each fit."""

    fits: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None, groups=None):
        self.fits.append({"X": X, "y": y, "weights": sample_weight, "groups": groups})
        self.is_fitted_ = True
        return self

    def predict(self, X):
        return np.zeros(len(X))

    def predict_interval(self, X, level):
        return np.tile([-level, level], (len(X), 1))


@pytest.fixture
def run_study(run_experiment, tmp_path, monkeypatch, rng):
    """Run the spy on 100 people with four visits each, whose outcome never changes."""
    monkeypatch.setitem(sys.modules, "spies", SimpleNamespace(Spy=Spy))
    person = np.repeat(np.arange(100), 4)
    table = pd.DataFrame({"person": person, "visit": np.tile(list("abcd"), 100)})
    table = table.assign(w=1 + person % 3, held=person < 60, y=rng.normal(size=100)[person])
    table.to_csv(tmp_path / "t.csv", index=False)

    def run_study(dataset, experiment, method="estimator: spies.Spy"):
        Spy.fits.clear()
        trials, _ = run_experiment(
            f"datasets: {{d: {{file: '{tmp_path}/t.csv', {dataset}}}}}\n"
            f"methods: {{m: {{{method}}}}}\n"
            f"experiments: {{e: {{datasets: [d], methods: [m], warm_up: false, {experiment}}}}}"
        )
        return trials, table

    return run_study


def test_groups_and_weights_reach_the_fit_and_the_scores(run_study):
    keys = "trials: 1, metrics: [coverage, width], interval_level: 0.8"
    trials, table = run_study("groups: person, weights: w, test: held", keys)
    (fit,), train, test = Spy.fits, table[~table["held"]], table[table["held"]]
    assert fit["X"].shape == (160, 4)  # The visit is one-hot, and no role is an input.
    assert (list(fit["weights"]), list(fit["groups"])) == (list(train["w"]), list(train["person"]))
    expected = np.average([test["y"] ** 2, test["y"].abs() <= 0.8], axis=1, weights=test["w"])
    assert trials.loc[0, ["loss", "coverage", "width"]].tolist() == pytest.approx([*expected, 1.6])


def test_single_split_standard_error_counts_groups(run_study):
    trials, table = run_study("groups: person, test: held", "trials: 3")
    by_person = (table[table["held"]].groupby("person")["y"].first() ** 2).sem()
    assert estimate_metric(trials, "loss").standard_error == pytest.approx(by_person, rel=0.3)


def test_method_without_sample_weight_is_rejected(run_study):
    with pytest.raises(ValueError, match=r"methods\.m: the data set has weights"):
        run_study("weights: w", "trials: 1", "estimator: sklearn.neighbors.KNeighbors*")


@pytest.mark.parametrize("family", ["super_learner", "srt", "subsemble"])
def test_ensembles_support_time_ordered_splits(run_study, family):
    method = f"estimator: {family}, settings: {{learners: [mean, ridge]}}"
    trials, table = run_study("time: person, folds: 3", "trials: 3", method)
    assert trials["train_rows"].tolist() == [300, 200, 100]
    assert trials["loss"].lt(3 * table["y"].var()).all()


def test_failed_trial_is_recorded_and_others_continue(run_study):
    method = "estimator: sklearn.neighbors.KNeighbors*, settings: {n_neighbors: 250}"
    trials, _ = run_study("time: person, folds: 3", "trials: 3", method)
    assert trials["loss"].notna().tolist() == [True, False, False]
    assert trials["failure"][1].startswith("ValueError: Expected n_neighbors <= n_samples_fit")


@pytest.mark.parametrize("module", ["trials", "estimates"])
def test_fit_job_imports_no_optional_packages(module):
    script = (
        f"import sys; from subsemble.experiments.run import fits, {module}; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert ("sklearn" in loaded) == (module == "trials")
    assert not {"numba", "lightgbm", "jsonschema", "yaml", "chardet", "matplotlib"} & set(loaded)
