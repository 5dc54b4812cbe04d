"""Thread limits are restored after use, and the configured joblib back end is respected."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import joblib
import pytest
from numpy.testing import assert_array_equal
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_info, threadpool_limits

from subsemble import SuperLearnerRegressor
from subsemble.runtime.threads import _SharedBlasLimit


def get_blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads():
    """Recent threadpoolctl reserves the limit for this thread until it exits a `with` block."""
    limits = threadpool_limits(2, "blas")
    with threadpool_limits():
        pass
    yield
    with limits:
        pass


def test_overlapping_predictions_restore_the_blas_limit(rng, two_blas_threads):
    started, may_finish = ({1: Event(), 2: Event()} for _ in range(2))

    class BlockingRegressor(DummyRegressor):
        def predict(self, X):
            if len(X) in started:
                started[len(X)].set()
                may_finish[len(X)].wait(30)
            return super().predict(X)

    X = rng.normal(size=(60, 2))
    model = SuperLearnerRegressor([BlockingRegressor()]).fit(X, X[:, 0])
    with ThreadPoolExecutor(2) as pool:
        calls, during = {}, []
        for n_rows in started:
            calls[n_rows] = pool.submit(model.predict, X[:n_rows])
            started[n_rows].wait(30)
        for n_rows, call in calls.items():
            during.append(get_blas_threads())
            may_finish[n_rows].set()
            call.result()
        assert during == [{1}, {1}]
        assert get_blas_threads() == {2}


def test_last_thread_to_exit_restores_the_blas_limit(two_blas_threads):
    """Interleave two threads deterministically, as those of a busy server occasionally do."""
    limit = _SharedBlasLimit()
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for step in (limit.__enter__, limit.__exit__):
            assert get_blas_threads() == {1 if limit.n_holders else 2}
            for thread in (first, second):
                thread.submit(step).result()
        assert get_blas_threads() == {2}


def test_a_failed_fit_restores_blas(rng, two_blas_threads):
    with pytest.raises(ValueError, match="y >= 0"):
        SuperLearnerRegressor(loss="poisson").fit(rng.normal(size=(9, 1)), range(-4, 5))
    assert get_blas_threads() == {2}


@pytest.mark.parametrize("choice", [{"backend": "multiprocessing"}, {"require": "sharedmem"}])
def test_joblibs_other_back_ends_give_the_same_model(rng, choice):
    X, y = rng.normal(size=(80, 2)), rng.normal(size=80)
    model = SuperLearnerRegressor([Ridge(), "linear"], random_state=0)
    expected = model.fit(X, y).predict(X)
    with joblib.parallel_config(**choice):
        assert_array_equal(model.set_params(n_jobs=2).fit(X, y).predict(X), expected)
