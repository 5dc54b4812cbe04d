import re

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

from subsemble import SRTRegressor, SuperLearnerRegressor
from subsemble.preprocessing.encoding import Encoder


def draw_timestamps(rng, n_rows, n_days):
    seconds = np.sort(rng.integers(n_days * 86_400, size=n_rows))
    return pd.Timestamp("2023-11-05") + pd.to_timedelta(seconds, "s")


def test_cycles_match_pandas_calendar_fields(rng):
    timestamps = draw_timestamps(rng, 300, 900)
    table = pd.DataFrame({"at": timestamps})
    cycles = Encoder.fit(table, np.arange(300)).encode(table)[0][:, 1:]
    seconds = (timestamps - timestamps.normalize()).total_seconds()
    assert_array_equal(cycles.T, [seconds, timestamps.day_of_week, timestamps.day_of_year])


def test_daily_and_weekly_cycles_extrapolate(rng):
    timestamps = draw_timestamps(rng, 900, 60)
    hours = timestamps.hour + timestamps.minute / 60
    truth = np.sin(2 * np.pi * hours / 24).to_numpy() + 2 * (timestamps.day_of_week == 2)
    X, y = pd.DataFrame({"at": timestamps}), truth + rng.normal(0, 0.3, 900)
    model = SuperLearnerRegressor(["ridge"], random_state=0).fit(X[:700], y[:700])
    assert np.mean((model.predict(X[700:]) - truth[700:]) ** 2) < 0.02


def test_rules_name_the_weekdays_and_the_time_of_day(rng):
    timestamps = draw_timestamps(rng, 900, 60)
    y = 8 * (timestamps.day_of_week > 4) + 3 * (timestamps.hour >= 17) + rng.normal(0, 0.1, 900)
    rules = " ".join(
        SRTRegressor(["mean"], min_leaf_size=20, random_state=0)
        .fit(timestamps.to_frame(name="at"), y)
        .rules()
    )
    assert "weekday of at in {'Saturday', 'Sunday'}" in rules
    assert re.search(r"time of day of at (<|>=) (16:5|17:0)", rules)
