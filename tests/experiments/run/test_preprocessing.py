import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from subsemble.experiments.run.preprocessing import add_preprocessing

# Only the missing values predict the target, because the median is the only other value.
X = pd.DataFrame({"x": [1.0, np.nan] * 50, "kind": "a"})
Y = X["x"].isna().astype(float)


@pytest.mark.parametrize("columns", [["x"], ["x", "kind"]])
@pytest.mark.parametrize(
    "estimator",
    [
        HistGradientBoostingRegressor(),
        GridSearchCV(DecisionTreeRegressor(), {"max_depth": [1]}),
        make_pipeline(SimpleImputer(add_indicator=True), LinearRegression()),
    ],
)
def test_an_estimator_that_handles_missing_values_receives_them(estimator, columns):
    model = add_preprocessing(estimator, X[columns]).fit(X[columns], Y)
    np.testing.assert_allclose(model.predict(X[columns]), Y, atol=1e-3)


def test_estimator_without_nan_support_gets_imputation_and_warning(caplog):
    model = add_preprocessing(LinearRegression(), X).fit(X, Y)
    np.testing.assert_allclose(model.predict(X), 0.5)
    assert "LinearRegression does not declare NaN support" in caplog.text
