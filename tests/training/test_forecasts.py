"""Intervals beyond the last training date have their nominal coverage."""

import numpy as np
import pandas as pd
import pytest

from subsemble import SuperLearnerRegressor

DAYS = np.repeat(np.arange(200), 3)
IS_PAST = DAYS < 150
DAILY_NOISE = {
    "none": lambda rng: np.zeros(200),
    "independent days": lambda rng: 3 * rng.normal(size=200),
    "random walk": lambda rng: rng.normal(size=200).cumsum(),
}


def fit_and_forecast(seed, noise, has_time):
    rng = np.random.default_rng(seed)
    dates = pd.Timestamp("2024") + pd.to_timedelta(DAYS, "D")
    X = pd.DataFrame({"date": dates, "x": rng.normal(size=600)})
    y = X["x"] + DAILY_NOISE[noise](rng)[DAYS] + rng.normal(size=600)
    model = SuperLearnerRegressor(["ridge", "tree"], random_state=0)
    model.fit(X[IS_PAST], y[IS_PAST], time=dates[IS_PAST] if has_time else None)
    lower, upper = model.predict_interval(X[~IS_PAST]).T
    return (lower <= y[~IS_PAST]) & (y[~IS_PAST] <= upper), upper - lower


@pytest.mark.parametrize("has_time", [False, True])
@pytest.mark.parametrize("noise", DAILY_NOISE)
def test_intervals_cover_future_dates(noise, has_time):
    is_covered, widths = np.mean([fit_and_forecast(s, noise, has_time) for s in range(12)], axis=0)
    assert 0.8 < is_covered.mean() < 0.98
    if noise == "random walk":  # With `time`, the narrowest interval is that of a whole period.
        assert widths[-30:].mean() > (1.05 if has_time else 1.3) * widths[:30].mean()
