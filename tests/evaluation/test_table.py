import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, RepeatedKFold, TimeSeriesSplit, cross_val_predict

from subsemble import SRTRegressor, SuperLearnerClassifier, SuperLearnerRegressor, evaluate
from subsemble.report import LearnerFailedWarning


def test_risks_match_manual_cross_validation(kind, rng):
    (X, y), weight, folds = kind.data(), rng.uniform(0.2, 3, 200), KFold(2)
    stacking = kind.pick(SuperLearnerRegressor, SuperLearnerClassifier)
    methods = {
        "ensemble": kind(),
        "super_learner": stacking(["linear", "tree"], random_state=0),
        "discrete_super_learner": stacking(["linear", "tree"], metalearner="best", random_state=0),
        "linear": stacking(["linear"]),
        "tree": stacking(["tree"]),
    }
    table = evaluate(kind(), X, y, cv=folds, sample_weight=weight)
    assert list(table.index) == list(methods)
    for name, model in methods.items():
        fits = [(clone(model).fit(X[a], y[a], weight[a]), X[b]) for a, b in folds.split(X)]
        errors = np.concatenate([kind.predict(*fit) for fit in fits]) - y
        losses = -np.log(1 - abs(errors)) if kind.has_classes else errors**2
        assert table["risk"][name] == pytest.approx(np.average(losses, weights=weight))


@pytest.fixture
def data(rng):
    X = rng.normal(size=(100, 2))
    return X, X[:, 0] + rng.normal(size=100)


@pytest.mark.parametrize("cv", [KFold(4), TimeSeriesSplit(4)], ids=["V-fold", "time-ordered"])
def test_standard_error_matches_held_out_losses(data, cv):
    X, y = data
    errors = [LinearRegression().fit(X[a], y[a]).predict(X[b]) - y[b] for a, b in cv.split(X)]
    losses = np.concatenate(errors) ** 2
    row = evaluate(SuperLearnerRegressor(["linear"]), X, y, cv=cv).loc["linear"]
    assert_allclose(row[:2], [losses.mean(), losses.std(ddof=1) / np.sqrt(len(losses))])


def test_duplicates_within_a_group_do_not_reduce_standard_error(data):
    X, y = data
    model, ids = SuperLearnerRegressor(["linear", "knn"]), np.repeat(np.arange(100), 3)
    model.set_params(knn__n_neighbors=1)
    single = evaluate(model, X, y, groups=np.arange(100), random_state=0)
    copied = evaluate(model, X[ids], y[ids], groups=ids, random_state=0)
    assert_allclose(copied.loc["linear"][:4], single.loc["linear"][:4])
    assert copied["risk"]["knn"] > 1


def test_outer_risk_has_no_selection_bias(rng):
    X, y = rng.normal(size=(400, 10)), rng.normal(size=400)
    model = SRTRegressor.paper(learners=["mean"], cp=0.0, cv=3, random_state=0)
    assert model.fit(X, y).selection_risks_.min() < 0.9 * y.var()
    assert evaluate(model, X, y, cv=2, random_state=0)["risk"]["ensemble"] > y.var()


def test_a_class_that_an_outer_fold_lacks_has_a_finite_risk(data):
    y = np.where(np.arange(100) == 0, "b", np.where(data[1] > 0, "a", "c"))
    model = SuperLearnerClassifier(["linear"])
    with pytest.warns(UserWarning, match=r"class 'b' has only one row.*raises the log loss"):
        risks = evaluate(model, data[0], y, cv=2, random_state=0)["risk"]
    assert ((risks > -np.log(1e-9) / 100) & (risks < 1)).all()


def test_a_learner_that_fails_in_one_outer_fold_has_no_risk(data):
    X, y = data
    X[0, 0] = np.nan
    folds = [(np.arange(50), np.arange(50, 75)), (np.arange(1, 75), np.arange(75, 100))]
    with pytest.warns(LearnerFailedWarning):
        risks = evaluate(SuperLearnerRegressor(["linear", Ridge()]), X, y, cv=folds)["risk"]
    assert list(risks.index[risks.isna()]) == ["ridge"]


@pytest.mark.parametrize(
    ("estimator", "cv", "message"),
    [
        (SuperLearnerRegressor(), 1, "cv must be"),
        (SuperLearnerRegressor(cv=[([0], [1])]), 5, "estimator.cv must be"),
        (Ridge(), 5, "Ridge"),
    ],
)
def test_invalid_estimator_or_cv_is_rejected(data, estimator, cv, message):
    with pytest.raises(ValueError, match=message):
        evaluate(estimator, *data, cv=cv)


@pytest.mark.parametrize(
    ("n_classes", "scoring", "message"),
    [
        (2, "rocauc", "Did you mean 'roc_auc'"),
        (2, "r2", "is for numbers"),
        (0, "accuracy", "is for classes"),
        (3, "roc_auc", "roc_auc_ovr"),
        (3, "f1", "'f1' does not support"),
        (0, "neg_mean_poisson_deviance", "does not support"),
    ],
)
def test_unsupported_scoring_is_rejected(data, n_classes, scoring, message):
    X, y = data[0], np.arange(100) % n_classes if n_classes else data[1]
    estimator_class = SuperLearnerClassifier if n_classes else SuperLearnerRegressor
    with pytest.raises(ValueError, match=message):
        evaluate(estimator_class(["linear"]), X, y, scoring=scoring)


def test_too_few_rows_error_names_class_or_outer_fold(data):
    X, y = data
    with pytest.raises(ValueError, match=r"class 'rare' has only one row.*two outer folds"):
        evaluate(SuperLearnerClassifier(["linear"]), X, ["rare"] + ["usual"] * 99)
    with pytest.raises(ValueError, match=r"outer fold 0, which trains on 4 .* 4 samples"):
        evaluate(SuperLearnerRegressor(["linear"]), X[:5], y[:5])


def test_classification_scores_match_scikit_learn(data, rng):
    X, y, weight = data[0], np.where(data[1] > 0.3, "yes", "no"), rng.uniform(0.2, 3, 100)
    names = ["roc_auc", "neg_brier_score", "neg_log_loss", "accuracy", "f1", "average_precision"]
    model = SuperLearnerClassifier(["linear"])
    table, rows = evaluate(model, X, y, 2, weight, scoring=names, return_predictions=True)
    is_yes, probability, folds = y == "yes", rows["linear"]["yes"], rows["fold"]

    def compute_metric(metric, predicted, mask=slice(None)):
        return metric(is_yes[mask], predicted[mask], sample_weight=weight[mask])

    expected = [
        np.mean(
            [compute_metric(metrics.roc_auc_score, probability, folds == fold) for fold in (0, 1)]
        ),
        -compute_metric(metrics.brier_score_loss, probability),
        -compute_metric(metrics.log_loss, probability),
        compute_metric(metrics.accuracy_score, probability > 0.5),
        compute_metric(metrics.f1_score, probability > 0.5),
        compute_metric(metrics.average_precision_score, probability),
    ]
    row = table.loc["linear"]
    assert_allclose(row[names], expected, rtol=1e-6)
    assert all(row[f"{name}_lower"] < row[name] < row[f"{name}_upper"] for name in names)


def test_a_difference_from_the_ensemble_is_paired(data):
    X, y = data
    model = SuperLearnerRegressor(["linear", "mean"])
    table, rows = evaluate(model, X, y, scoring="r2", level=0.9, return_predictions=True)
    test = stats.ttest_rel((rows["mean"] - y) ** 2, (rows["ensemble"] - y) ** 2)
    ends = table.loc["mean", ["risk_difference_lower", "risk_difference_upper"]]
    assert_allclose(ends, test.confidence_interval(0.9))
    assert table["r2"]["ensemble"] == pytest.approx(metrics.r2_score(y, rows["ensemble"]))
    assert table["r2_difference_upper"]["mean"] < 0 == table["r2_difference"]["ensemble"]


@pytest.mark.parametrize(
    ("settings", "metric"),
    [
        ({"loss": "absolute_error"}, metrics.mean_absolute_error),
        (
            {"loss": "quantile", "quantile": 0.9},
            lambda *a: metrics.mean_pinball_loss(*a, alpha=0.9),
        ),
        ({"loss": "poisson"}, metrics.mean_poisson_deviance),
        ({"loss": "log_loss"}, lambda y, p: -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))),
    ],
)
def test_risk_uses_the_estimators_loss(data, settings, metric):
    X, y = data[0], stats.norm.cdf(data[1])
    model = SRTRegressor(["ridge", "tree"], random_state=0, **settings)
    expected = metric(y, cross_val_predict(model, X, y, cv=KFold(2)))
    risks = evaluate(model, X, y, cv=KFold(2))["risk"]
    assert risks["ensemble"] == pytest.approx(expected) and risks.notna().all()


def test_predictions_are_indexed_by_input_row(data, rng):
    ids = rng.permutation(np.r_[np.arange(100), np.arange(40)])
    X, y, weight = data[0][ids], data[1][ids], np.where(ids == 99, 0, 2.0)
    model = SuperLearnerRegressor([("fold", "linear")])
    _, rows = evaluate(model, X, y, sample_weight=weight, return_predictions=True)
    assert rows.index.tolist() == np.flatnonzero(weight).tolist()
    assert_allclose(rows[["observed", "weight"]], np.c_[y, weight][rows.index])
    assert (rows["fold"].groupby(ids[rows.index]).nunique() == 1).all()
    test, train = rows.index[rows["fold"] == 0], rows.index[rows["fold"] != 0]
    expected = LinearRegression().fit(X[train], y[train]).predict(X[test])
    assert_allclose(rows["fold (learner)"][test], expected)


def test_repeated_folds_count_each_row_once_in_standard_error(data):
    model, repeated = SuperLearnerRegressor(["linear"]), RepeatedKFold(n_repeats=3, random_state=0)
    table, rows = evaluate(model, *data, cv=repeated, return_predictions=True)
    losses = ((rows["linear"] - rows["observed"]) ** 2).groupby("row").mean()
    assert len(rows) == 300
    assert table["standard_error"]["linear"] == pytest.approx(stats.sem(losses))


def test_a_learner_that_a_pilot_skips_is_still_scored(rng):
    X = rng.uniform(-1, 1, (15_000, 2))
    y, folds = 10.0 * (X[:, 0] > 0) + rng.normal(size=len(X)), [next(KFold(5).split(X))]
    model = SuperLearnerRegressor(["ridge", "tree"], random_state=0)
    assert model.fit(X, y).summary().set_index("learner")["skipped"]["ridge"]
    # A linear model leaves a quarter of a step's variance of 25, and the noise adds 1.
    assert evaluate(model, X, y, cv=folds)["risk"]["ridge"] == pytest.approx(7.25, rel=0.1)


@pytest.mark.parametrize(
    ("learners", "settings"),
    [
        (["linear"], {}),
        (["linear"], {"start_size": 100}),
        (["linear"], {"start_size": 100, "inherit": False}),
        (["linear", "knn"], {"start_size": 100}),  # the root omits knn
    ],
)
def test_srt_baseline_rows_match_a_separate_super_learner(rng, learners, settings):
    X = rng.uniform(-1, 1, (400, 1))
    y = np.abs(X[:, 0]) + rng.normal(0, 0.05, 400)
    risks = evaluate(SRTRegressor(learners, **settings), X, y, cv=2, random_state=0)["risk"]
    alone = evaluate(SuperLearnerRegressor(learners), X, y, cv=2, random_state=0)["risk"]
    assert_allclose(risks[1:], alone[1:])
    assert risks["ensemble"] < risks["linear"] / 5
