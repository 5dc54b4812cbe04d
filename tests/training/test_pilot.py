import pytest
from numpy.testing import assert_array_equal

from subsemble import SRTRegressor, SuperLearnerRegressor
from subsemble.report import TimeLimitWarning


@pytest.mark.parametrize("family", [SuperLearnerRegressor, SRTRegressor])
def test_a_pilot_skips_the_same_learner_on_one_and_two_threads(rng, family):
    X = rng.normal(size=(9000, 2))
    y = 3 * (X[:, 0] * X[:, 1] > 0) + (X[:, 0] > 1) + rng.normal(size=9000)
    one, two = (
        family(["ridge", "boosting"], cv=3, n_jobs=n, random_state=0).fit(X, y) for n in (1, 2)
    )
    assert "pilot" in one.summary().set_index("learner").loc["ridge", "skipped"]
    assert one.summary().equals(two.summary())
    assert_array_equal(one.predict(X), two.predict(X))


def test_a_pilot_keeps_a_learner_that_reduces_the_risk(rng):
    X = rng.normal(size=(6000, 2))
    model = SuperLearnerRegressor(["ridge", "tree"], cv=2).fit(X, X.sum(axis=1))
    assert model.summary().set_index("learner").loc["ridge", "weight"] > 0.99


def test_the_time_limit_warning_names_the_skipped_learners(rng):
    X = rng.normal(size=(200, 2))
    with pytest.warns(TimeLimitWarning, match="'gp'.*'mlp'") as caught:
        model = SRTRegressor(time_limit=0, random_state=0).fit(X, X[:, 0])
    assert len(caught) == 1
    assert model.summary().set_index("learner").loc["gp", "skipped"] == "time_limit was reached"
    assert model.score(X, X[:, 0]) > 0


def test_each_subset_reports_a_learner_that_the_root_skipped(rng):
    X = rng.normal(size=(9000, 2))
    y = 3 * (X[:, 0] * X[:, 1] > 0) + (X[:, 0] > 1) + rng.normal(size=9000)
    model = SRTRegressor(["ridge", "boosting"], cv=3, start_size=6000, random_state=0).fit(X, y)
    skipped = model.summary().query("skipped != ''")
    assert len(skipped) == model.n_subsets_ > 1
    assert skipped["skipped"].str.startswith("on all rows, its pilot").all()
    assert skipped["fitted_on"].eq("").all()
