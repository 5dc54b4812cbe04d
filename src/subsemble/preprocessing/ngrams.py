"""Unsupervised encoding of free text: TF-IDF of hashed n-grams, and their leading components.

No word is stored, and an n-gram that occurs in few rows, as a name does, gets no parameter.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from subsemble.data.columns import MIN_CATEGORY_ROWS
from subsemble.runtime.tags import saved_as

# A word or a punctuation mark. Chinese and Japanese have no spaces, so a character is a word.
TOKEN = r"[\u3040-\u9fff]|\w+|[^\w\s]"
N_HASHES = 2**19
MAX_CHARACTERS = 300  # that are split into pieces. A longer text has enough words.
PIECE_WEIGHT = 0.6  # so that the pieces, which are more numerous, count as much as the words
MAX_BUCKETS = 30_000  # The most frequent are kept.
N_COMPONENTS = 4


@saved_as("NgramEncoder")
@dataclass(frozen=True, eq=False)
class NgramEncoder:
    source: int  # the index of the text column
    buckets: np.ndarray  # the hashes that are kept
    weights: np.ndarray  # their inverse document frequencies
    components: np.ndarray  # (buckets, components)

    @classmethod
    def fit(cls, source: int, texts: pd.Series) -> Self:
        from sklearn.utils.extmath import randomized_svd

        counts = _count_ngrams(texts)
        frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
        frequent = np.flatnonzero(frequencies >= MIN_CATEGORY_ROWS)
        buckets = np.sort(frequent[np.argsort(-frequencies[frequent], kind="stable")][:MAX_BUCKETS])
        weights = (1 + np.log(counts.shape[0] / frequencies[buckets])).astype(np.float32)
        weights[buckets >= N_HASHES] *= PIECE_WEIGHT
        components = np.zeros((len(buckets), N_COMPONENTS), np.float32)
        if min((ngrams := _weight_counts(counts[:, buckets], weights)).shape) > N_COMPONENTS:
            components[:] = randomized_svd(ngrams, N_COMPONENTS, n_iter=3, random_state=0)[2].T
        return cls(source, buckets.astype(np.int32), weights, components)

    def transform(self, texts: pd.Series) -> csr_array:
        """Return a row of norm 1 per text, or of 0 if it is missing or has no known n-gram."""
        return _weight_counts(_count_ngrams(texts)[:, self.buckets], self.weights)

    def recount(self, texts: pd.Series) -> Self:
        """Return a copy that keeps the n-grams that are frequent enough in `texts`."""
        frequencies = np.bincount(self.transform(texts).indices, minlength=len(self.buckets))
        kept = frequencies >= MIN_CATEGORY_ROWS
        return type(self)(
            self.source, self.buckets[kept], self.weights[kept], self.components[kept]
        )


def _count_ngrams(texts: pd.Series) -> csr_array:
    """Count words, pairs of words, and pieces of words, which match inflections and typos."""
    from sklearn.feature_extraction.text import HashingVectorizer  # slow to import

    make = partial(HashingVectorizer, n_features=N_HASHES, alternate_sign=False, norm=None)
    words = make(token_pattern=TOKEN, ngram_range=(1, 2))
    pieces = make(analyzer="char_wb", ngram_range=(4, 4))
    codes, distinct = pd.factorize(texts)
    strings = [*map(str, distinct), ""]  # The code of a missing text is -1.
    counts = words.transform(strings), pieces.transform(text[:MAX_CHARACTERS] for text in strings)
    return hstack(list(map(csr_array, counts)), "csr", np.float32)[codes]


def _weight_counts(counts: csr_array, weights: np.ndarray) -> csr_array:
    counts.data = (1 + np.log(counts.data)) * weights[counts.indices]
    counts.data /= np.repeat(np.sqrt(counts.power(2).sum(axis=1)), np.diff(counts.indptr))
    return counts
