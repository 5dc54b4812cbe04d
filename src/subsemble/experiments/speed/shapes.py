"""Each built-in learner and each family on tables of unusual shapes."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, neighbors, neural_network, tree
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import subsemble
from subsemble.experiments.run.timing import measure_latency, measure_time

N_TEST = 2000
N_TREES = 50
PEER_FITS = 5  # five folds of four fifths of the rows, and one fit of all


def simulate_table(
    rows: int, columns: int, classes: int = 0, levels: int = 0, values: int = 0
) -> tuple[pd.DataFrame, np.ndarray]:
    """Draw correlated columns, up to 8 of them informative. `values` quantizes them."""
    rng, n_rows = np.random.default_rng(0), rows + N_TEST
    X = rng.normal(size=(n_rows, columns)) + 0.5 * rng.normal(size=(n_rows, 1))
    if values:
        X = np.clip(X.round(), 0, values - 1)
    scores = (X + np.sin(2 * X))[:, :8] @ rng.normal(size=(min(columns, 8), max(classes, 1)))
    scores += rng.gumbel(size=scores.shape)
    table = pd.DataFrame(X).add_prefix("x")
    if levels:
        level = rng.integers(levels, size=n_rows)
        table["level"] = level.astype(str)
        scores += rng.normal(0, 2, (levels, scores.shape[1]))[level]
    return table, scores.argmax(axis=1) if classes else scores[:, 0]


def make_peers(y: np.ndarray, has_classes: bool) -> dict[str, Any]:
    """Return the closest scikit-learn estimators. Its Gaussian process cannot fit these shapes."""

    def make_peer(module: Any, name: str, **settings: Any) -> Any:
        return getattr(module, name + ("Classifier" if has_classes else "Regressor"))(**settings)

    if has_classes:
        logistic_cv = partial(linear_model.LogisticRegressionCV, scoring="neg_log_loss")
        linear, ridge = linear_model.LogisticRegression(C=np.inf), logistic_cv(cv=3)
        lasso = logistic_cv(Cs=np.logspace(-2, 0, 3), l1_ratios=[1], solver="saga", tol=0.01)
        impurity, forest = 1 - np.sum((np.bincount(y) / len(y)) ** 2), {}
    else:
        linear, lasso = linear_model.LinearRegression(), linear_model.LassoCV(cv=10)
        ridge = linear_model.RidgeCV(np.logspace(-2, 6, 20))
        impurity, forest = y.var(), {"max_features": 1 / 3, "min_samples_split": 5}
    cp = 0.01 * impurity
    return {"linear": linear, "ridge": ridge, "lasso": lasso} | {
        "tree": make_peer(tree, "DecisionTree", min_samples_leaf=7, min_impurity_decrease=cp),
        "forest": make_peer(ensemble, "RandomForest", n_estimators=N_TREES, **forest),
        "boosting": make_peer(ensemble, "HistGradientBoosting", max_iter=1000, early_stopping=True),
        "mlp": make_peer(neural_network, "MLP", hidden_layer_sizes=[64] * 3, early_stopping=True),
        "knn": make_peer(neighbors, "KNeighbors", n_neighbors=10),
    }


def _measure_model(model: Any, X: pd.DataFrame, y: np.ndarray) -> dict[str, float]:
    has_classes, X_test, y_test = y.dtype.kind == "i", X[-N_TEST:], y[-N_TEST:]
    with measure_time() as fit_time:
        model.fit(X[:-N_TEST], y[:-N_TEST])
    predict = model.predict_proba if has_classes else model.predict
    latency = measure_latency(predict, X_test)
    with measure_time() as predict_time:
        predictions = predict(X_test)
    loss = log_loss(y_test, predictions) if has_classes else np.mean((predictions - y_test) ** 2)
    row_us = predict_time["wall"] / N_TEST * 1e6
    return {"seconds": fit_time["wall"], "row_us": row_us, "one_ms": latency * 1e3, "loss": loss}


def _make_ensemble(method: str, has_classes: bool) -> Any:
    suffix = "Classifier" if has_classes else "Regressor"
    if method.islower():
        model = getattr(subsemble, "SuperLearner" + suffix)([method], random_state=0)
        return model.set_params(forest__n_estimators=N_TREES) if method == "forest" else model
    return getattr(subsemble, method + suffix)(random_state=0)


def _iter_timings(methods: list[str], shape: dict[str, int]) -> Iterator[dict[str, Any]]:
    (X, y), has_classes = simulate_table(**shape), "classes" in shape
    small = simulate_table(100, 2, classes=2 if has_classes else 0)
    for method in methods:
        _measure_model(_make_ensemble(method, has_classes), *small)  # a warm-up fit
        row = _measure_model(_make_ensemble(method, has_classes), X, y)
        if (peer := make_peers(y, has_classes).get(method)) is not None:
            one_hot = OneHotEncoder(max_categories=64, handle_unknown="ignore", sparse_output=False)
            scaler = StandardScaler(), make_column_selector(dtype_include="number")
            encoder = make_column_transformer(scaler, remainder=one_hot)
            peer_row = _measure_model(make_pipeline(encoder, peer), X, y)
            row |= {f"peer_{name}": value for name, value in peer_row.items()}
            cross_fit = PEER_FITS * peer_row["seconds"] + shape["rows"] * peer_row["row_us"] / 1e6
            row["ratio"] = cross_fit / row["seconds"]
        yield {"method": method, **row}


def run_on_shape(methods: list[str], shape: dict[str, int]) -> pd.DataFrame:
    """Our time covers the cross-fit. The peer is fitted once, and `ratio` extrapolates that."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return pd.DataFrame(_iter_timings(methods, shape))
