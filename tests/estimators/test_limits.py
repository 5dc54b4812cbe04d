"""A fit that would exhaust the memory is rejected, and an interrupt ends any fit."""

import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from subsemble import SuperLearnerClassifier, SuperLearnerRegressor


@pytest.mark.parametrize("name", ["linear", "lasso", "elastic_net"])
def test_a_gram_matrix_that_exceeds_the_memory_is_rejected(rng, monkeypatch, name):
    monkeypatch.setattr("subsemble.learners.base.get_available_bytes", lambda: 2e9)
    X, y = rng.normal(size=(20, 10_000)), rng.normal(size=20)
    with pytest.raises(ValueError, match=f"'{name}'.*10,000 encoded.*3 GB.*has 2.*learners"):
        SuperLearnerRegressor([name]).fit(X, y)
    assert np.isfinite(SuperLearnerRegressor(["ridge"]).fit(X, y).predict(X)).all()


def test_a_forest_that_exceeds_the_memory_is_rejected(rng):
    model = SuperLearnerRegressor(["forest"]).set_params(forest__n_estimators=10**10)
    with pytest.raises(ValueError, match=r"'forest'.*GB.*n_estimators"):
        model.fit(rng.normal(size=(1000, 2)), rng.normal(size=1000))


def test_a_forest_does_not_grow_with_the_classes(rng):
    X, model = rng.normal(size=(500, 3)), SuperLearnerClassifier(["forest"], random_state=0)
    model.set_params(forest__n_estimators=50)
    few, many = (len(pickle.dumps(model.fit(X, np.arange(500) % n))) for n in (5, 50))
    assert many < 1.5 * few


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupt_ends_a_fit_that_would_take_hours(n_jobs):
    script = f"""import numpy as np, signal, subsemble
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).normal(size=(300, 3))
model = subsemble.SuperLearnerRegressor(["mlp"], n_jobs={n_jobs}).fit(X, X[:, 0])
print(flush=True)
model.set_params(mlp__epochs=10**7).fit(X, X[:, 0])"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT
