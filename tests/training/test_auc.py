import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from subsemble import SuperLearnerClassifier


def make_data(rng, n_rows):
    X = rng.normal(size=(n_rows, 2))
    probability = expit(1.5 * X[:, 0] + 2 * (X[:, 1] > 0) - 2.5)
    return X, rng.random(n_rows) < probability, probability


def test_no_other_weights_give_a_higher_auc(rng):
    (X, y, _), weight = make_data(rng, 500), rng.uniform(1, 3, 500)
    model = SuperLearnerClassifier(["linear", "tree"], metalearner="auc", keep_level_one=True)
    columns = model.set_params(random_state=0).fit(X, y, weight).level_one().to_numpy()[:, 1::2]
    weight_vectors = [model.summary()["weight"], *([w, 1 - w] for w in np.linspace(0, 1, 21))]
    actual, *others = (
        roc_auc_score(y, columns @ weights, sample_weight=weight) for weights in weight_vectors
    )
    assert actual > max(others) - 1e-3


def test_the_probabilities_stay_calibrated(classifier, rng):
    (X, y, _), (new, _, probability) = make_data(rng, 1500), make_data(rng, 3000)
    predicted = classifier(metalearner="auc").fit(X, y).predict_proba(new)[:, 1]
    for third in np.split(np.argsort(predicted), 3):
        assert predicted[third].mean() == pytest.approx(probability[third].mean(), abs=0.06)
