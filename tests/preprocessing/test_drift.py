import numpy as np
import pandas as pd
import pytest

from subsemble import SuperLearnerRegressor
from subsemble.report import UnusualInputWarning

pytestmark = pytest.mark.filterwarnings("error")


def make_table(rng):
    return pd.DataFrame({"height": rng.normal(170, 8, 150), "age": rng.uniform(20, 70, 150)})


@pytest.mark.parametrize("factor", [np.nan, 10, 0.01])
def test_missing_or_rescaled_column_gives_one_warning(kind, rng, factor):
    X, new = make_table(rng), make_table(rng)
    model = kind().fit(X, kind.target(X.sum(axis=1).to_numpy()))
    model.predict(new)
    with pytest.warns(UnusualInputWarning, match="'height'") as caught:
        model.predict(new.assign(height=factor * new["height"]))
    assert len(caught) == 1
    assert "'age'" not in str(caught[0].message)


def test_rescaling_is_detected_despite_some_values_in_range(rng):
    X = pd.DataFrame({"fraction": np.linspace(0, 1, 150)})
    model = SuperLearnerRegressor(["linear"]).fit(X, rng.normal(size=150))
    with pytest.warns(UnusualInputWarning, match="'fraction'"):
        model.predict(100 * X)


def test_warning_rounds_the_values_and_the_range(rng):
    X = pd.DataFrame({"fraction": np.linspace(1 / 3, 2 / 3, 150)})
    model = SuperLearnerRegressor(["linear"]).fit(X, rng.normal(size=150))
    with pytest.warns(UnusualInputWarning, match=r"33\.33333, .* of 0\.3333333 to 0\.6666667\b"):
        model.predict(100 * X)


def test_one_repeated_small_value_is_not_reported_as_rescaling(rng):
    X = pd.DataFrame({"fraction": np.linspace(0.005, 1, 150)})
    model = SuperLearnerRegressor(["linear"]).fit(X, rng.normal(size=150))
    assert np.isfinite(model.predict(X.assign(fraction=1e-4))).all()
    with pytest.warns(UnusualInputWarning, match="'fraction'"):
        model.predict(X / 10_000)


@pytest.mark.parametrize("n_rows", [1200, 40_000])
def test_periodic_missing_values_are_not_reported_as_a_missing_column(rng, n_rows):
    X = rng.normal(size=(n_rows, 2))
    model = SuperLearnerRegressor(["linear"]).fit(X, X[:, 0])
    X[::2, 0] = np.nan
    assert np.isfinite(model.predict(X)).all()
