"""Tasks on one partition of a Dask DataFrame. It is called a block, as SRT has partitions too."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from dask.sizeof import sizeof

from subsemble.data.columns import MAX_KNOWN_CATEGORIES, Category, count_categories
from subsemble.data.dependence import Dependence
from subsemble.data.folds import Folds, assign_periods
from subsemble.data.inputs import Inputs
from subsemble.data.keys import count_previous, hash_rows
from subsemble.data.sample import Features, Sample, select_fraction
from subsemble.data.validation import BLOCKS_PER_PERIOD, group_dependent_rows
from subsemble.losses import Loss
from subsemble.model.routers import NO_SUBSET, group_rows
from subsemble.preprocessing.encoding import Encoder
from subsemble.runtime.threads import limit_native_threads

# Returns each row's subset, or NO_SUBSET to drop the row.
type Assign = Callable[[Inputs, Sample], np.ndarray]


# Dask would underestimate their size, and so spill them too late and transfer them needlessly.
@sizeof.register(Inputs)
def _measure_inputs(rows: Inputs) -> int:
    return sizeof(list(vars(rows).values()))


@sizeof.register(Sample)
def _measure_sample(sample: Sample) -> int:
    return sizeof([sample.ids, sample.y, *vars(sample.features).values()])


def read_block(has_classes: bool, X: pd.DataFrame, **arguments: Any) -> Inputs:
    return Inputs.from_arguments(X.reset_index(drop=True), has_classes, **arguments)


@dataclass
class Statistics:
    """Of all rows, as a subsample could miss rare categories, classes and missing values."""

    sizes: list[int]  # of the blocks, in rows of positive weight
    has_missing: np.ndarray
    categories: dict[int, Counter[Category]]
    unique: dict[str, np.ndarray]  # sorted distinct values; `from_block` lists the keys

    @classmethod
    def from_block(cls, inputs: Inputs, has_classes: bool) -> Self:
        rows = inputs.drop_zero_weights()
        table = pd.DataFrame(rows.table)
        categories = {
            j: count_categories(str(name), series)
            for j, (name, series) in enumerate(table.items())
            if series.dtype.kind not in "iufmM" or isinstance(series.dtype, pd.CategoricalDtype)
        }
        values: dict[str, Any] = {
            "classes": inputs.y if has_classes else [],
            "targets": rows.y if has_classes or not len(rows) else np.quantile(rows.y, [0, 1]),
            "subsets": [] if rows.subsets is None else rows.subsets,
            "weights": [] if inputs.weight is None else np.unique(inputs.weight)[:2],
        }
        unique = {key: np.unique(array) for key, array in values.items()}
        return cls([len(rows)], table.isna().any().to_numpy(), categories, unique)

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        categories: dict[int, Counter[Category]] = {}
        for j, counts in (pair for part in parts for pair in part.categories.items()):
            categories.setdefault(j, Counter()).update(counts)
        for j, counts in categories.items():  # An ID column must not exhaust the client's memory.
            frequent = dict(counts.most_common(10 * MAX_KNOWN_CATEGORIES))
            categories[j] = Counter({c: count for c, count in counts.items() if c in frequent})
        unique = {}
        for key in parts[0].unique:
            arrays = [part.unique[key] for part in parts if len(part.unique[key])]
            unique[key] = np.unique(np.concatenate(arrays or [np.empty(0)]))
        sizes = [size for part in parts for size in part.sizes]
        return cls(sizes, np.any([part.has_missing for part in parts], axis=0), categories, unique)

    def update_encoder(self, encoder: Encoder) -> Encoder:
        """Add the categories and missing values of all rows to an encoder of the subsample."""
        has_missing = encoder.has_missing.copy()
        has_missing[: len(encoder.columns)] |= self.has_missing
        return replace(encoder.with_category_counts(self.categories), has_missing=has_missing)


def subsample_block(inputs: Inputs, offset: int, fraction: float) -> tuple[np.ndarray, Inputs]:
    """The ids and the rows. `offset` is the id of the block's first row."""
    rows = inputs.drop_zero_weights()
    indices = select_fraction(offset + np.arange(len(rows)), fraction)
    return offset + indices, rows.take(indices)


@dataclass
class Reader:
    """Converts `Inputs` to a `Sample` in the same way on every worker."""

    encoder: Encoder
    loss: Loss
    n_folds: int
    seed: int
    reference_times: np.ndarray | None  # a subsample of `time`, which defines the periods
    dependence: Dependence | None = None

    def encode_rows(self, rows: Inputs, ids: np.ndarray) -> Sample:
        sample = replace(rows, groups=None).to_sample(self.encoder, self.loss, ids)
        if rows.groups is not None:  # An ID may be a float in one file and an integer in another.
            names = pd.Series(rows.groups).convert_dtypes().astype(str).to_numpy(object)
            sample.groups = pd.util.hash_array(names)
        if rows.time is not None:
            block_count = (self.n_folds + 1) * BLOCKS_PER_PERIOD
            sample.groups = assign_periods(rows.time, block_count, self.reference_times)
        return sample

    def encode_block(self, inputs: Inputs, offset: int) -> Sample:
        rows = inputs.drop_zero_weights()
        return self.encode_rows(rows, offset + np.arange(len(rows)))

    def apply_validation_scheme(self, sample: Sample) -> Sample:
        """Merge duplicates, and assign groups and folds that depend only on the row itself."""
        groups = sample.groups
        if (dependence := self.dependence) is not None:
            if groups is None:
                groups = dependence.compute_keys(sample.inputs, sample.y, sample.ids)
            sample, merged = group_dependent_rows(replace(sample, groups=None), dependence, groups)
            groups = groups[count_previous(merged) == 0]
            # Duplicates may be on other workers too, so rows are identified by their content.
            ids = hash_rows(np.column_stack([sample.inputs, sample.y])) + groups.astype(np.uint64)
            sample = replace(sample, ids=ids + count_previous(ids).astype(np.uint64), groups=groups)
        if groups is None:
            return sample
        if self.reference_times is None:
            return replace(sample, folds=Folds.from_hashes(groups, self.n_folds, self.seed))
        periods, held_out = groups // BLOCKS_PER_PERIOD, np.arange(1, self.n_folds + 1)[:, None]
        return replace(sample, folds=Folds(periods < held_out, periods == held_out))

    def read_as_subset(self, inputs: Inputs, offset: int) -> Sample:
        return self.apply_validation_scheme(self.encode_block(inputs, offset))

    def collect_labels(self, get_labels: Callable[[Features], Iterable], inputs: Inputs) -> set:
        with limit_native_threads():
            return set(get_labels(self.encode_block(inputs, 0).features))

    def serialize(self, assign: Assign, inputs: Inputs, offset: int) -> pd.DataFrame:
        """One record per subset with rows in this block. As bytes, any dtype can be shuffled."""
        block = self.encode_block(inputs, offset)
        with limit_native_threads():
            subsets = group_rows(assign(inputs.drop_zero_weights(), block))
        subsets.pop(NO_SUBSET, None)
        payloads = []
        for sample in map(block.take, subsets.values()):
            arrays = sample.features.values, sample.features.original, sample.features.ngrams
            fields = sample.y, sample.loss, sample.ids, sample.user_weight, sample.groups
            payloads.append(pickle.dumps((arrays, fields)))
        return make_records(list(subsets), offset, payloads)

    def deserialize(self, records: pd.DataFrame) -> Sample:
        """One subset's rows, in their original order."""
        order = np.argsort(records["offset"].to_numpy())
        parts = (pickle.loads(records["payload"].iloc[i]) for i in order)
        samples = [Sample(Features(self.encoder, *arrays), *fields) for arrays, fields in parts]
        return self.apply_validation_scheme(Sample.join(samples))


def make_records(subsets: list[int], offset: int, payloads: list[bytes]) -> pd.DataFrame:
    payload = pd.array(payloads, pd.ArrowDtype(pa.large_binary()))
    return pd.DataFrame({"subset": np.array(subsets, int), "offset": offset, "payload": payload})
