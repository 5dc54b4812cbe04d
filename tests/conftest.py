from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.base import is_classifier

import subsemble
from subsemble.runtime.allocator import keep_freed_memory, reduce_garbage_collection

FAMILIES = ["SuperLearner", "Subsemble", "SupervisedSubsemble", "SRT"]


@dataclass
class EstimatorFactory:
    """One of the eight estimators, with one interface for regression and classification."""

    cls: type

    @property
    def has_classes(self):
        return is_classifier(self.cls())

    @property
    def family(self):
        return self.cls.__name__.removesuffix("Regressor").removesuffix("Classifier")

    def __call__(self, learners=("linear", "tree"), **params):
        return self.cls(learners, random_state=0).set_params(**params)

    def in_subsets(self, n_subsets, learners=("linear", "tree"), **params):
        """With `n_subsets`, if the family has that parameter."""
        if "n_subsets" in self.cls().get_params(deep=False):
            params["n_subsets"] = n_subsets
        return self(learners, **params)

    def target(self, signal):
        return (signal > np.median(signal)).astype(int) if self.has_classes else signal

    def pick(self, regressor, classifier):
        return classifier if self.has_classes else regressor

    def predict(self, model, X):
        """Of shape (rows,). For a classifier, the probability of the last class."""
        return model.predict_proba(X)[:, -1] if self.has_classes else model.predict(X)

    def data(self, n_rows=200, seed=0):
        """Three columns, and a target whose slope changes sign with the first."""
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n_rows, 3))
        signal = np.where(X[:, 0] > 0, 1 + 2 * X[:, 1], -1 - X[:, 1]) + X[:, 2] / 2
        return X, self.target(signal + rng.normal(0, 0.5, n_rows))


REGRESSORS = [EstimatorFactory(getattr(subsemble, family + "Regressor")) for family in FAMILIES]
CLASSIFIERS = [EstimatorFactory(getattr(subsemble, family + "Classifier")) for family in FAMILIES]


def make_fixture(factories):
    names = [kind.cls.__name__ for kind in factories]
    return pytest.fixture(params=factories, ids=names)(lambda request: request.param)


kind = make_fixture(REGRESSORS + CLASSIFIERS)
regressor = make_fixture(REGRESSORS)
classifier = make_fixture(CLASSIFIERS)


def pytest_configure():
    keep_freed_memory()
    reduce_garbage_collection()


def pytest_collection_modifyitems(items):
    """The slowest files first, so that parallel workers finish together."""
    items.sort(key=lambda item: item.path.parent.name not in ("workflow", "cluster"))


@pytest.fixture
def every_kind():
    return REGRESSORS + CLASSIFIERS


@pytest.fixture
def rng():
    return np.random.default_rng(0)
