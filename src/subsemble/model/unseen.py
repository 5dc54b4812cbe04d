"""A row with an unseen category gets the mean prediction over the known categories.

No training row had the encoding of an unseen category, so a learner's prediction for it would be
arbitrary. The spread of the predictions over the known categories widens the row's interval.
"""

from dataclasses import dataclass

import numpy as np

from subsemble.data.sample import Features
from subsemble.runtime.tags import saved_as


@saved_as("UnseenCategories")
@dataclass(frozen=True, eq=False)
class UnseenCategories:
    columns: np.ndarray  # categories, and integers that act as categories
    draws: np.ndarray  # (draws, columns), from the known values
    known_ids: dict[int, np.ndarray]  # by position in `columns`. An unseen category is NaN.

    def find_rows(self, features: Features) -> np.ndarray:
        return np.flatnonzero(self._mark_unseen(features).any(axis=1))

    def _mark_unseen(self, features: Features) -> np.ndarray:
        is_unseen = np.isnan(values := features.values[:, self.columns])
        for position, ids in self.known_ids.items():
            is_unseen[:, position] = ~np.isin(values[:, position], ids)
        return is_unseen

    def substitute(self, features: Features) -> Features:
        """Each row once for each draw, with known categories in place of its unseen ones."""
        rows = np.repeat(np.arange(len(features)), len(self.draws))
        repeated, draws = features.gather(rows), np.tile(self.draws, (len(features), 1))
        values, is_unseen = repeated.values, self._mark_unseen(repeated)
        values[:, self.columns] = np.where(is_unseen, draws, values[:, self.columns])
        return repeated
