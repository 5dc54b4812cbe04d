"""Distinguish a column of sentences from one of categories or ids."""

import re

import numpy as np
import pandas as pd

MIN_DISTINCT = 20
MIN_RARE_FRACTION = 0.1  # of the cells, with a text that occurs at most twice
MIN_WORDS = 2.5  # on average, which excludes a first and a last name
MAX_INSPECTED = 500


def is_free_text(cells: pd.Series) -> bool:
    """Whether the cells have several words, and repeat too seldom to be used as categories."""
    counts = cells.value_counts(sort=False)
    rare = counts[counts.between(1, 2)]
    if len(rare) < MIN_DISTINCT or rare.sum() < MIN_RARE_FRACTION * counts.sum():
        return False
    texts = rare.index[:: len(rare) // MAX_INSPECTED + 1]
    # Only parts between spaces count, because an id such as "a1-b2-c3" is one word. Chinese and
    # Japanese have no spaces, so each character counts.
    parts = (re.findall(r"[\u3040-\u9fff]|\S*[^\W\d_]\S*", str(text)) for text in texts)
    return bool(np.mean(list(map(len, parts))) >= MIN_WORDS)
