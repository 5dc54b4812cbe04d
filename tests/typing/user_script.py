"""mypy checks this script, which is never run, to show that editors see real types."""
# mypy: warn-unused-ignores

from typing import assert_type

import numpy as np
from matplotlib.figure import Figure

import subsemble
from subsemble import SRTClassifier, SRTRegressor
from subsemble.learners import Forest
from subsemble.plots import plot_tree

X, y = np.zeros((9, 2)), np.zeros(9)
model = SRTRegressor(["ridge", Forest(n_estimators=50)], loss="poisson", max_depth=2).fit(X, y)
assert_type(model, SRTRegressor)
assert_type(SRTRegressor.paper(), SRTRegressor)
assert_type(model.n_subsets_, int)
assert_type(model.risk_, float)
assert_type(model.apply(X), np.ndarray)
assert_type(plot_tree(model), Figure)

# mypy must detect each of these errors, or it reports the ignore comment as unused.
SRTRegressor(max_depth="deep")  # type: ignore[arg-type]
SRTClassifier(["ridge"], n_jobs="all")  # type: ignore[arg-type]
model.predict_interval(X, level="90%")  # type: ignore[arg-type]
subsemble.SRTRegresor()  # type: ignore[attr-defined]
subsemble.evaluate(model, X, y, score="r2")  # type: ignore[call-overload]
