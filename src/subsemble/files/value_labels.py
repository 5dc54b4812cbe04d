"""The labels that Stata and SPSS attach to a column's codes. Distinct codes stay distinct."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from subsemble.cells.text import TEXT, format_cell
from subsemble.cells.types import Hints
from subsemble.files.messages import log_warning
from subsemble.report import Option


@dataclass(frozen=True)
class ValueLabels:
    labels: dict[Any, str]  # by code

    def mask_missing(self, codes: pd.Series, hints: Hints) -> pd.Series:
        """Mask the values in the `missing` option, which may be codes or labels."""
        missing = set(map(str, hints.missing))
        numbers = pd.to_numeric(list(missing), errors="coerce").tolist()
        labelled = [code for code, label in self.labels.items() if label.strip() in missing]
        return codes.mask(codes.isin([*missing, *numbers, *labelled]))

    def is_categorical(self, codes: pd.Series) -> bool:
        """Return whether all codes have labels, and at most half of those just repeat the code."""
        present = codes.dropna().unique().tolist()
        if not present or not set(present) <= set(self.labels):
            return False
        n_repeated = sum(self.labels[code].strip() == format_cell(code) for code in present)
        return 2 * n_repeated <= len(present)  # A numeric scale labels its codes "1", "2", ...

    def format_codes(self, codes: pd.Series) -> tuple[pd.Series, tuple[str, ...]]:
        """Return the codes replaced by distinct names, and those names in code order."""
        labels = {code: label.strip() for code, label in self.labels.items() if label.strip()}
        present = sorted(codes.dropna().unique().tolist())
        unlabelled = {code: format_cell(code) for code in present if code not in labels}
        counts = Counter([*labels.values(), *unlabelled.values()])
        names = unlabelled | {
            code: label if counts[label] == 1 else f"{label} ({format_cell(code)})"
            for code, label in labels.items()
        }
        return codes.map(names).astype(TEXT), tuple(names[code] for code in present)

    def report_outlying_codes(self, codes: pd.Series) -> None:
        """Warn of labelled codes far from the unlabelled values: they usually mean nonresponse."""
        values = codes.dropna().unique()
        unlabelled = values[~pd.Index(values).isin(list(self.labels))]
        if codes.dtype.kind not in "iuf" or not len(unlabelled):
            return
        margin = max(2, np.ptp(unlabelled) / 10)
        is_outlying = (values < unlabelled.min() - margin) | (values > unlabelled.max() + margin)
        is_outlying |= (values < 0) & (unlabelled.min() >= 0)
        if outliers := values[is_outlying].tolist():
            listed = ", ".join(f"{format_cell(code)} ({self.labels[code]!r})" for code in outliers)
            log_warning(
                t"Column {codes.name!r} is numeric, and includes the labelled code(s) {listed}. "
                t"If they mean a missing value, list them in {Option('missing')}."
            )
