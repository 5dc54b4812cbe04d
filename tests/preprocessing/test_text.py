"""Free text: its detection, its signal, and what a model does not keep of it."""

from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline

import subsemble
from subsemble import SRTClassifier, SuperLearnerClassifier, SuperLearnerRegressor
from subsemble.cells.free_text import is_free_text
from subsemble.evaluation import compute_column_importance


def make_words(rng, count):
    return np.array(["".join(word) for word in rng.choice(list("abcdefghijklmnop"), (count, 6))])


def simulate(rng, n_rows=1000):
    """Each word has an effect. Returns the texts and the sums of their effects."""
    words, effects = make_words(rng, 150), rng.normal(size=150)
    indices = rng.integers(150, size=(n_rows, 8))
    return pd.DataFrame({"note": list(map(" ".join, words[indices]))}), effects[indices].sum(axis=1)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("the bird hit wing {}", True),
        ("鳥が翼に当たった{}", True),
        ("Ann{0} Lee{0}", False),
        ("a1-b2-c3-{}", False),
        ("12 34 56 {}", False),
    ],
)
def test_only_varied_sentences_are_free_text(template, expected):
    assert is_free_text(pd.Series([template.format(i) for i in range(100)])) == expected
    assert not is_free_text(pd.Series([template.format(i % 25) for i in range(100)]))


def test_the_default_matches_tf_idf_with_logistic_regression(rng):
    X, signal = simulate(rng)
    y = signal + rng.normal(size=1000) > np.median(signal)
    peer = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(X["note"][:500], y[:500])
    expected = peer.predict_proba(X["note"][500:])[:, 1]
    actual = SRTClassifier(random_state=0).fit(X[:500], y[:500]).predict_proba(X[500:])[:, 1]
    assert roc_auc_score(y[500:], actual) > roc_auc_score(y[500:], expected) - 0.02 > 0.8
    assert log_loss(y[500:], actual) < log_loss(y[500:], expected)


@pytest.mark.parametrize("learner", ["ridge", "forest"])
def test_the_risk_on_noise_is_not_optimistic(rng, learner):
    X, y = simulate(rng, 400)[0], rng.normal(size=400)
    assert SuperLearnerRegressor([learner], random_state=0).fit(X, y).risk_ > 0.95 * y.var()


def test_a_name_has_no_parameter_and_no_word_is_stored(rng, tmp_path):
    X, y = simulate(rng, 200)
    names = make_words(rng, 200)
    named, rows = X + " " + names[:, None], np.r_[0:200, 0:100, 0:100]  # with duplicates
    model = SuperLearnerRegressor(["ridge"]).fit(named.iloc[rows], y[rows])
    subsemble.save(model, tmp_path / "model")
    with ZipFile(tmp_path / "model") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert not any(word.encode() in content for word in named["note"][0].split())
    ngrams = model.encoder_.texts[0].transform(pd.Series(names))
    assert np.mean(np.diff(ngrams.indptr) > 0) < 0.3  # By chance, a piece is also a common word's.
    assert np.diff(ngrams.indptr).max() < 4  # of the 6 that a name has


def test_text_works_beside_other_columns_with_missing_cells_and_many_classes(rng):
    X, signal = simulate(rng, 600)
    X = X.mask(rng.random(X.shape) < 0.1).assign(noise=rng.normal(size=600), empty=None)
    X["other"], X["kind"] = simulate(rng, 600)[0], rng.choice(["a", "b"], 600)
    y = pd.qcut(signal, 3, labels=False)
    model = SuperLearnerClassifier(["ridge"], random_state=0).fit(X[:500], y[:500])
    assert model.score(X[500:].assign(kind=["new"] + ["a"] * 99), y[500:]) > 0.5
    assert compute_column_importance(model, X, y).index.tolist() == ["note"]
