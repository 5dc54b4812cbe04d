"""Lazy predictions stay aligned with their rows, for any index."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from subsemble import SuperLearnerRegressor

LAYOUTS = {
    "repeated": lambda frame: frame.reset_index(drop=True),
    "unknown": lambda frame: frame.clear_divisions(),
    "filtered": lambda frame: frame[frame["id"] >= 150].reset_index(drop=True),
    "disk shuffle": lambda frame: frame.shuffle("id", shuffle_method="disk", ignore_index=True),
    "tasks shuffle": lambda frame: frame.shuffle("id", shuffle_method="tasks"),
    "text index": lambda frame: frame.assign(key=(frame["id"] % 7).astype(str)).set_index("key"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_predictions_and_intervals_stay_with_their_rows(rng, layout):
    table = pd.DataFrame({"x": rng.normal(size=400), "id": np.arange(400)})
    table["y"] = 10 * table["x"] + rng.normal(0, 0.01, 400)
    model = SuperLearnerRegressor(["linear"]).fit(table[["x"]], table["y"])
    frame = LAYOUTS[layout](dd.from_pandas(table, npartitions=4))
    ends = model.predict_interval(frame)
    scored = frame.assign(prediction=model.predict(frame), upper=ends["upper"]).compute()
    assert sorted(scored["id"]) == sorted(frame["id"].compute())
    assert_allclose(scored["prediction"], model.predict(scored))
    assert_allclose(scored["upper"], model.predict_interval(scored)[:, 1])
    assert (frame["y"] - model.predict(frame)).abs().max().compute() < 0.1
    assert (frame["y"] - model.predict(frame[["x"]])).abs().max().compute() < 0.1


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_rows_are_shuffled_only_once(rng, layout):
    """Two shuffles give two orders, which are sometimes equal by chance."""
    table = pd.DataFrame({"x": rng.normal(size=40), "id": np.arange(40), "y": 1.0, "other": 2.0})
    model = SuperLearnerRegressor(["mean"]).fit(table[["x"]], table["y"])
    frame = LAYOUTS[layout](dd.from_pandas(table, npartitions=4))

    def count_shuffles(result):
        steps = result.optimize(fuse=False).expr.walk()
        return sum(type(step).__name__.endswith("Shuffle") for step in steps)

    for result in (frame["y"] - model.predict(frame), frame.assign(p=model.predict(frame))):
        assert count_shuffles(result) == count_shuffles(frame)
