"""Studies of an estimand, checked against the formulas of Morris, White and Crowther (2019)."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from subsemble.experiments.analysis.failures import format_errors
from subsemble.experiments.config.errors import ConfigError
from subsemble.experiments.registry import FIGURES, TABLES
from subsemble.experiments.run.estimates import InvalidResultError, parse_result

STUDY = """
datasets:
  d: {constants: {mu: 0.2}, signal: 2 * mu, estimand: 2 * mu, n_train: 10}
methods:
  mean: {function: mine.estimate_mean}
  other: {function: mine.estimate_mean, settings: {n_rows: 5, max_estimate: 1}}
experiments:
  e: {datasets: [d], methods: [mean, other], trials: 300}
"""


def estimate_mean(data, rng, n_rows=None, max_estimate=np.inf):
    y = data["y"].to_numpy()[:n_rows]
    if y.mean() > max_estimate:
        raise ArithmeticError("no convergence")
    return {"estimate": y.mean(), "standard_error": y.std(ddof=1) / len(y) ** 0.5}


@pytest.fixture(autouse=True)
def user_module(monkeypatch):
    module = SimpleNamespace(estimate_mean=estimate_mean, list_columns=None)
    monkeypatch.setitem(sys.modules, "mine", module)
    return module


def test_performance_equals_the_published_formulas(run_experiment):
    trials, view = run_experiment(STUDY)
    actual = TABLES.resolve(view)["performance"].make(trials, view).data.iloc[1]
    rows = trials.query("method == 'other'").dropna(subset="estimate")
    theta, se, n = rows["estimate"].to_numpy(), rows["standard_error"].to_numpy(), len(rows)
    reference = trials.query("method == 'mean'").set_index("trial")["estimate"][rows["trial"]]
    empirical, model = np.sqrt(((theta - theta.mean()) ** 2).sum() / (n - 1)), np.mean(se**2) ** 0.5
    mse, variance_of_variance = np.mean((theta - 0.4) ** 2), np.var(se**2, ddof=1)
    ratio, correlation = (reference.std() / empirical) ** 2, np.corrcoef(reference, theta)[0, 1]
    relative_variance = variance_of_variance / (4 * n * model**4) + 1 / (2 * (n - 1))
    expected = {
        "bias": (theta.mean() - 0.4, empirical / n**0.5),
        "empirical_se": (empirical, empirical / np.sqrt(2 * (n - 1))),
        "model_se": (model, np.sqrt(variance_of_variance / (4 * n * model**2))),
        "mse": (mse, np.sqrt((((theta - 0.4) ** 2 - mse) ** 2).sum() / (n * (n - 1)))),
        "model_se_error": (
            100 * (model / empirical - 1),
            100 * model / empirical * relative_variance**0.5,
        ),
        "precision_gain": (
            100 * (ratio - 1),
            200 * ratio * np.sqrt((1 - correlation**2) / (n - 1)),
        ),
        "non_convergence": (1 - n / 300, np.sqrt(n / 300 * (1 - n / 300) / 300)),
    }
    z = stats.norm.ppf(0.975)
    proportions = {
        "coverage": np.mean(abs(theta - 0.4) <= z * se),
        "bias_eliminated_coverage": np.mean(abs(theta - theta.mean()) <= z * se),
        "power": np.mean(abs(theta) > z * se),
    }
    expected |= {name: (p, np.sqrt(p * (1 - p) / n)) for name, p in proportions.items()}
    for name, values in expected.items():
        assert (actual[name], actual[f"{name}_mcse"]) == pytest.approx(values), name
    assert (actual["trials"], actual["failed"]) == (300, 300 - n)
    assert n / 300 == pytest.approx(stats.norm.cdf(0.6 * 5**0.5), abs=0.04)
    assert format_errors(trials, view) == ""


def test_a_zip_plot_has_the_misses_on_top(run_experiment):
    trials, view = run_experiment(STUDY.replace("300", "60"))
    [plot] = FIGURES.resolve(view)["zip"].make(trials, view)
    segments = np.array(plot.figure.axes[0].collections[0].get_segments())
    is_missing = (segments[:, :, 0].prod(axis=1) > 0).tolist()
    assert is_missing == sorted(is_missing)
    assert sum(is_missing) == trials.query("method == 'mean'")["coverage"].eq(0).sum() > 0


def test_a_method_that_never_converges_is_an_error(run_experiment):
    trials, view = run_experiment(STUDY.replace("300", "3").replace("estimate: 1", "estimate: -9"))
    assert (
        format_errors(trials, view)
        == "other on d, trial 1, 2, 3: ArithmeticError: no convergence\n"
    )
    assert TABLES.resolve(view)["performance"].make(trials, view).data["failed"].tolist() == [0, 3]


def test_data_has_the_roles_but_no_hidden_variable(run_experiment, user_module):
    seen = []
    user_module.estimate_mean = lambda data, rng, **_: seen.append([*data]) or {"estimate": 0}
    variables = "variables: {u: norm(), site: row % 2}, hidden: [u], groups: site, n_train"
    run_experiment(STUDY.replace("300", "1").replace("n_train", variables))
    assert seen == [["site", "y"]] * 2


def test_an_interval_is_given_or_follows_from_the_standard_error():
    row = parse_result({"estimate": 1, "standard_error": 2, "degrees_of_freedom": 4, "k": 3}, 0.9)
    assert (row["lower"], row["upper"]) == pytest.approx(stats.t.interval(0.9, 4, 1, 2))
    assert row["result.k"] == 3
    given = {"estimate": 1, "standard_error": 2, "lower": 0.5, "upper": np.inf}
    assert parse_result(given, 0.9) == given


@pytest.mark.parametrize(
    ("result", "error"),
    [
        (1.5, InvalidResultError),
        ({"estimate": 1, "se": 1}, InvalidResultError),
        ({"estimate": 1, "lower": 0}, InvalidResultError),
        ({"estimate": [1, 2]}, InvalidResultError),
        ({"estimate": np.nan, "standard_error": 1}, ValueError),
        ({"estimate": 1, "standard_error": None}, ValueError),
        ({"estimate": 1, "lower": 2, "upper": 0}, ValueError),
    ],
)
def test_a_wrong_form_differs_from_non_convergence(result, error):
    with pytest.raises(error):
        parse_result(result, 0.95)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (" estimand: 2 * mu,", "", "datasets.d.estimand: methods with a `function` need"),
        ("estimand: 2 * mu", "estimand: x1", "unknown name 'x1'"),
        ("n_rows: 5", "rows: 5", "methods.other: mine.estimate_mean must accept .*'rows'"),
        (
            "function: mine.estimate_mean}",
            "estimator: mean}",
            "methods.mean: it has an `estimator`",
        ),
        ("function: mine.estimate_mean}", "function: mine.other}", "cannot be imported"),
        ("300", "3, figures: [heat_map]", "heat_map needs two swept settings"),
        ("300", "3, tables: [learners]", "learners needs methods with an `estimator`"),
        ("300", "3, compare_by: empirical_se", "compare_by"),
    ],
)
def test_a_wrong_config_names_its_key(run_experiment, old, new, message):
    with pytest.raises(ConfigError, match=message):
        run_experiment(STUDY.replace(old, new))
