"""Stream a file through a model, one chunk at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subsemble import inspection
from subsemble.cli.messages import logger
from subsemble.files import ColumnType, Dialect, ReadOptions, format_label, read_chunks

type PredictedChunk = tuple[pd.DataFrame, Any, dict]  # copied columns, outputs, unseen categories


class TablePredictor:
    def __init__(
        self, model: Any, metadata: dict, level: float | None, times: Sequence[float], options: dict
    ) -> None:
        """`options` are for `ReadOptions`, `level` for intervals, and `times` for survival."""
        self.n_rows = 0
        missing = (*metadata.get("missing", ()), *options["missing"])
        dialect = Dialect(**metadata.get("dialect", {}))
        self.read_options = replace(ReadOptions(**options), missing=missing, trained=dialect)
        self.types = inspection.get_column_types(model)
        self.types |= {name: ColumnType(**t) for name, t in metadata.get("columns", {}).items()}
        self.categories = inspection.get_categories(model)
        self.labels = inspection.get_column_labels(model)
        self.classes = format_classes(model, metadata)
        self.class_order = getattr(model, "class_order_", None)
        self.predict = model.predict if self.classes is None else model.predict_proba
        self.output_names = ["prediction"]  # of a regressor
        if hasattr(model, "predict_survival"):
            if not times:
                raise ValueError("A survival model needs --at TIME, in the unit of its target.")
            times = list(dict.fromkeys(times))
            self.predict = partial(model.predict_survival, times=times)
            self.output_names = [f"survival_{time:.15g}" for time in times]
        elif times:
            raise ValueError("--at needs a survival model, which `fit --event` makes.")
        if level is not None:
            if self.classes is not None or times:
                found = "predicts survival" if times else "has classes"
                raise ValueError(f"--interval needs a regressor, but this model {found}.")
            self.predict = partial(model.predict_interval, with_prediction=True, level=level)
            self.output_names += ["lower", "upper"]

    def predict_chunks(self, data: Path, copy: Sequence[str]) -> Iterator[PredictedChunk]:
        for X, copied in read_chunks(data, self.types, self.read_options, copy):
            # An external learner expects its training format: an array, or the same column labels.
            inputs = X.to_numpy() if self.labels is None else X.set_axis(self.labels, axis=1)
            yield copied, self.predict(inputs), count_unseen_categories(X, self.categories)

    def format_chunks(self, chunks: Iterable[PredictedChunk]) -> Iterator[pd.DataFrame]:
        """Yield the output tables, then warn once per column that had unseen categories."""
        counts: Counter[str] = Counter()
        examples: dict[str, object] = {}
        for copied, outputs, unseen in chunks:
            for name, (count, example) in unseen.items():
                counts[name] += count
                examples.setdefault(name, example)
            self.n_rows += len(outputs)
            table = self._format_outputs(np.asarray(outputs), copied.index)
            copied = copied.rename(columns={name: f"{name}_copied" for name in table})
            yield pd.concat([copied, table], axis=1)
        for name, count in counts.items():
            logger.warning(
                f"In {count:,} row(s), {name!r} has a category unknown to the model, such as "
                f"{str(examples[name])!r}."
            )

    def _format_outputs(self, outputs: np.ndarray, index: pd.Index) -> pd.DataFrame:
        if self.classes is None:
            return pd.DataFrame(outputs, index, self.output_names)
        table = pd.DataFrame(outputs, index, [f"probability_{name}" for name in self.classes])
        table = table.iloc[:, self.class_order]
        table.insert(0, "prediction", self.classes[outputs.argmax(axis=1)])
        return table


def format_classes(model: Any, metadata: dict[str, Any]) -> np.ndarray | None:
    """Return the classes as the training file formatted them, or None for a regressor."""
    classes = getattr(model, "classes_", None)
    if classes is None or not metadata.get("labels"):
        return classes
    return np.array([format_label(label, metadata["labels"]) for label in classes], object)


def count_unseen_categories(X: pd.DataFrame, categories: dict[str, list]) -> dict[str, tuple]:
    """Return a row count and an example for each column with values outside its `categories`."""
    result = {}
    for name in filter(categories.get, categories):
        counts = X[name].value_counts(sort=False)
        if len(unseen := counts[~counts.index.astype(object).isin(categories[name])]):
            result[name] = unseen.sum(), unseen.index[0]
    return result
