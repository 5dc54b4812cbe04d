"""The input types of tables, targets, weights and folds."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, PredefinedSplit, RepeatedKFold, cross_val_predict

from subsemble import SRTRegressor, SuperLearnerClassifier, SuperLearnerRegressor

pytestmark = pytest.mark.filterwarnings("error")

CODES = np.random.default_rng(0).integers(6, size=200)
INCOMPLETE = pd.Series(CODES).mask(np.arange(200) % 10 == 0)
Y = np.sin(2 * INCOMPLETE.fillna(9).to_numpy()) + np.random.default_rng(1).normal(0, 0.1, 200)
DAYS = pd.to_timedelta(INCOMPLETE, "D")
DATES = pd.Timestamp("2024-02-27") + DAYS
TEXT = INCOMPLETE.map(dict(enumerate("uvwxyz")))


def fit_column(column):
    X = pd.DataFrame({"x": column, "other": np.arange(200) % 7})
    return SRTRegressor(["linear", "tree"], cv=2, random_state=0).fit(X, Y), X


def fit_and_predict(column):
    model, X = fit_column(column)
    return model.predict(X)


NUMBERS = {
    "float32": INCOMPLETE.astype("float32"),
    "nullable": INCOMPLETE.astype("Int64"),
    "arrow": INCOMPLETE.astype("double[pyarrow]"),
    "objects": INCOMPLETE.astype("Int64").astype(object),
    "decimals": INCOMPLETE.map(Decimal, na_action="ignore").where(INCOMPLETE.notna(), None),
    "sparse": INCOMPLETE.astype(pd.SparseDtype(float, 0)),
    "dates": DATES,
    "dates in seconds": DATES.astype("datetime64[s]"),
    "dates with a zone": DATES.dt.tz_localize("Asia/Tokyo"),
    "date objects": DATES.dt.date,
    "periods": DATES.dt.to_period("D"),
    "durations": DAYS,
}
CATEGORICALS = {
    "objects": TEXT.astype(object),
    "category": TEXT.astype("category"),
    "unused categories": pd.Categorical(TEXT, list("zyxwvuts"), ordered=True),
    "coded category": INCOMPLETE.astype("category"),
    "intervals": pd.cut(INCOMPLETE, np.arange(-1, 6)),
}


@pytest.mark.parametrize("name", NUMBERS)
def test_ordered_columns_act_as_numbers(name):
    assert_allclose(fit_and_predict(NUMBERS[name]), fit_and_predict(INCOMPLETE), atol=1e-8)


@pytest.mark.parametrize("name", CATEGORICALS)
def test_other_columns_act_as_text(name):
    assert_allclose(fit_and_predict(CATEGORICALS[name]), fit_and_predict(TEXT), atol=1e-8)


def test_booleans_act_as_two_categories():
    booleans = (INCOMPLETE > 2).astype("boolean").mask(INCOMPLETE.isna())
    assert_allclose(
        fit_and_predict(booleans), fit_and_predict(booleans.map({True: "y", False: "n"}))
    )


def test_linear_learners_get_median_imputation_missing_indicators_and_one_hot_columns():
    X = pd.DataFrame({"number": INCOMPLETE, "text": np.roll(TEXT, 1)})
    design = pd.get_dummies(X.fillna({"number": INCOMPLETE.median()})).assign(
        flag=INCOMPLETE.isna()
    )
    expected = LinearRegression().fit(design, Y).predict(design)
    assert_allclose(SuperLearnerRegressor(["linear"]).fit(X, Y).predict(X), expected)


def test_a_value_first_missing_at_predict_is_the_training_median():
    model = SuperLearnerRegressor(["linear"]).fit(CODES[:, None] ** 2, Y)
    assert model.predict([[np.nan], [90]])[0] == model.predict([[np.median(CODES**2)]])[0]


def test_the_partition_splits_on_category_sets_and_missing_values():
    model = SRTRegressor(["mean"], inherit=False)
    X = pd.DataFrame({"text": TEXT, "number": np.roll(INCOMPLETE, 1)})
    for target in (TEXT.isin(["u", "x", "z"]), TEXT.isna(), X["number"].isna()):
        assert_allclose(model.fit(X, target).predict(X), target, atol=1e-12)
        assert model.n_subsets_ == 2


def test_the_most_frequent_of_many_categories_are_distinguished(rng):
    codes = np.concatenate([np.arange(600) % 20, np.arange(20, 420)])
    X, y = pd.DataFrame({"x": pd.Categorical(codes)}), np.where(codes < 20, codes % 2, 5)
    for learner in ("linear", "tree"):
        assert_allclose(SuperLearnerRegressor([learner], cv=2).fit(X, y).predict(X), y, atol=0.05)


@pytest.mark.parametrize(
    ("trained", "new"),
    [
        (TEXT.astype("category"), pd.Categorical(TEXT, list("zyxwvu"))),
        (pd.Categorical(CODES), CODES.astype(str)),
        (CODES.astype(str), CODES),
        (CODES.astype(str), CODES.astype(float)),
        (CODES > 2, (CODES > 2).astype(int)),
        (DATES, DATES.dt.strftime("%Y-%m-%d")),
        (DATES.dt.tz_localize("UTC"), DATES.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        (pd.Series([None] * 200), TEXT),
        (np.full(200, np.nan), TEXT),
    ],
)
def test_the_same_values_in_another_type_predict_the_same(trained, new):
    model, X = fit_column(trained)
    assert_array_equal(model.predict(X.assign(x=new)), model.predict(X))


@pytest.mark.parametrize(
    ("trained", "new"),
    [
        (INCOMPLETE, TEXT),
        (INCOMPLETE, DATES),
        (DAYS, CODES),
        (DATES, 2024),
        (DATES, "1/2/24"),
        (INCOMPLETE, np.inf),
    ],
)
def test_a_column_of_another_type_is_rejected_by_name(trained, new):
    model, X = fit_column(trained)
    with pytest.raises(ValueError, match="Column 'x'"):
        model.predict(X.assign(x=new))


def test_other_containers_give_the_same_fit():
    model, X = fit_column(TEXT)
    expected = model.predict(X)
    for other in (pyarrow.table(X), X.to_numpy(), X.to_numpy().tolist()):
        assert_array_equal(model.fit(other, Y.tolist()).predict(other), expected)
    masked = np.ma.masked_array(CODES, INCOMPLETE.isna())[:, None]
    incomplete = INCOMPLETE.to_frame()
    assert_array_equal(
        model.fit(masked, Y).predict(masked), model.fit(incomplete, Y).predict(incomplete)
    )


@pytest.mark.parametrize("names", [[0, 1], ["x", 1]])
def test_columns_match_by_name_even_if_that_is_not_text(names):
    model, X = fit_column(INCOMPLETE)
    X = X.set_axis(names, axis=1)
    assert_array_equal(model.fit(X, Y).predict(X[names[::-1]]), model.predict(X))


@pytest.mark.parametrize(
    "labels",
    [CODES > 2, CODES * 10 - 20, CODES * 1.0, CODES.astype(str), pd.Categorical(TEXT.fillna("a"))],
    ids=["bool", "int", "float", "text", "category"],
)
def test_predictions_are_the_users_labels(labels):
    X = pd.DataFrame({"x": pd.Categorical(labels)})
    assert_array_equal(SuperLearnerClassifier(["tree"]).fit(X, labels).predict(X), labels)


def test_integer_weights_act_as_repeated_rows(regressor, rng):
    X, y = regressor.data()
    counts, fold = rng.integers(1, 4, size=200), np.arange(200) % 4
    params = {
        "Subsemble": {"n_subsets": 1},
        "SupervisedSubsemble": {"partitioner": "tree", "n_subsets": 2},
        "SRT": {"inherit": False, "max_depth": 1},
    }.get(regressor.family, {})
    weighted = regressor(["linear", "mean"], cv=PredefinedSplit(fold), **params).fit(X, y, counts)
    rows = np.repeat(np.arange(200), counts)
    repeated = regressor(["linear", "mean"], cv=PredefinedSplit(fold[rows]), **params)
    assert_allclose(weighted.predict(X), repeated.fit(X[rows], y[rows]).predict(X))
    assert_allclose(weighted.summary()["risk"], repeated.summary()["risk"])


def test_the_units_of_the_weights_do_not_matter(kind, rng):
    (X, y), weight = kind.data(400), rng.uniform(0.2, 3, 400)
    small, large = (kind.predict(kind().fit(X, y, weight * unit), X) for unit in (1e-6, 1e6))
    assert_allclose(small, large, atol=1e-6)


def test_a_row_held_out_more_than_once_gets_the_mean_of_its_predictions():
    X, cv = CODES[:, None], RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)
    folds = list(cv.split(X))
    each = [cross_val_predict(LinearRegression(), X, Y, cv=f) for f in (folds[:2], folds[2:])]
    model = SuperLearnerRegressor(["linear"], cv=cv, keep_level_one=True).fit(X, Y)
    assert_allclose(model.level_one()["linear"], np.mean(each, axis=0))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"X": pd.concat([INCOMPLETE, INCOMPLETE], axis=1, keys=["a", "a"])},
            r"more than one.*'a'",
        ),
        ({"X": csr_array(np.eye(200))}, "Sparse"),
        ({"X": pd.DataFrame({"tags": [["a"]] * 200})}, "'tags'"),
        ({"y": Y[1:]}, "200 rows.*199"),
        ({"y": TEXT.fillna("a")}, "y must hold numbers"),
        ({"y": np.append(Y[1:], np.inf)}, "infinity"),
        ({"sample_weight": Y}, "negative"),
        ({"sample_weight": 0 * Y}, "zero"),
        ({"groups": INCOMPLETE}, "groups.*missing"),
        ({"groups": CODES * 0}, "one distinct value.*2 groups"),
        ({"cv": 1}, "cv must be"),
        ({"cv": []}, "no folds"),
        ({"cv": CODES}, "PredefinedSplit"),
        ({"cv": [(np.arange(150), np.arange(100, 200))]}, "also trains on"),
        ({"cv": list(KFold(2).split(np.arange(300)))}, "does not fit 200 rows"),
    ],
)
def test_invalid_input_is_rejected_with_its_cause(change, message):
    arguments = {"X": CODES[:, None], "y": Y, "cv": 5} | change
    with pytest.raises((TypeError, ValueError), match=message):
        SuperLearnerRegressor(["mean"], cv=arguments.pop("cv")).fit(**arguments)
