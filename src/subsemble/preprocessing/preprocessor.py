"""The supervised transformers that precede a learner. Each fold fits them on its training rows."""

from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np

from subsemble.data.sample import Features, Sample
from subsemble.preprocessing.interactions import fit_interactions
from subsemble.preprocessing.target_encoding import TargetEncoder, fit_target_encoding
from subsemble.preprocessing.text_scores import fit_text_scorer


class Transformer(Protocol):
    def transform(self, features: Features) -> Features:
        """Return `features` with the derived columns appended."""


@dataclass(frozen=True)
class Preprocessor:
    # "categories" encodes high-cardinality categories; "all" also numeric ids and category pairs.
    # Both score free text.
    target_encoding: Literal["categories", "all"] | None = "categories"
    min_interaction_rows: float = np.inf  # interactions are added from this many training rows

    def fit_transform(
        self, sample: Sample, rows: np.ndarray, fold: int | None
    ) -> tuple[list[Transformer], Sample]:
        """Fit on `rows` and transform the whole sample. Learners share the fits of one `fold`."""
        transformers: list[Transformer] = []
        key: tuple[str, int | None]
        if self.target_encoding is not None and sample.features.ngrams is not None:
            if (key := ("text", fold)) not in sample.cache:
                scorer, scores = fit_text_scorer(sample, rows)
                sample.cache[key] = (
                    scorer,
                    replace(sample, features=sample.features.append_columns(scores)),
                )
            scorer, sample = sample.cache[key]
            transformers.append(scorer)
        if self.target_encoding is not None:
            if (key := (self.target_encoding, fold)) not in sample.cache:
                sample.cache[key] = fit_target_encoding(sample, rows, self.target_encoding == "all")
            tables, columns = sample.cache[key]  # out-of-fold values for `rows`
            if tables:
                transformers.append(TargetEncoder(tables))
                sample = replace(sample, features=sample.features.append_columns(columns))
        if len(rows) >= self.min_interaction_rows:
            if (key := ("interactions", fold)) not in sample.cache:
                sample.cache[key] = fit_interactions(sample, rows)
            for interactions in sample.cache[key]:
                transformers.append(interactions)
                sample = replace(sample, features=interactions.transform(sample.features))
        return transformers, sample
