"""Interpretations of the paper's text, ranked by their distance from its Table 1."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from subsemble.experiments.analysis.grouping import get_swept_columns, group_rows, select_point
from subsemble.experiments.config.view import View
from subsemble.experiments.registry import TABLES
from subsemble.experiments.tables.markup import Table, format_estimate
from subsemble.experiments.tables.published import PUBLISHED, select_published
from subsemble.experiments.tables.table1 import CELLS, format_cell, require_oracle

_N_RESAMPLES = 200


@TABLES.add("readings", require_oracle)
def make_readings_table(trials: pd.DataFrame, view: View) -> Table:
    records, has_replicates = [], trials["trial"].nunique() > 1
    for reading, by_dataset in _iter_readings(select_published(trials), view):
        log_ratios = {name: _compute_log_ratios(name, cells) for name, cells in by_dataset.items()}
        ours, *resampled = np.hstack(list(log_ratios.values()))
        record = reading | {"distance": _compute_distance(ours), "figures": len(ours)}
        distances = list(map(_compute_distance, resampled))
        record["distance_se"] = np.std(distances) if has_replicates else np.nan
        for name, cells in by_dataset.items():
            record[f"{name}.distance"] = _compute_distance(log_ratios[name][0])
            record |= cells.mean().add_prefix(f"{name}.").to_dict()
        records.append(record)
    # A reading that lacks a data set, as it failed there, cannot be compared with the others.
    data = pd.DataFrame(records).query("figures == figures.max()").sort_values("distance")
    names = [name for name in PUBLISHED.index if f"{name}.distance" in data]
    rows = []
    for row in data.to_dict("records"):
        labels = [row["method"], row["metalearner"], row["settings"], row["subsets"]]
        total = format_estimate(row["distance"], row["distance_se"])
        per_dataset = [f"{row[f'{name}.distance']:.2f}" for name in names]
        rows.append([*labels, total, *per_dataset, _describe_worst_cell(row, names, view)])
    header = ["Learners", "Metalearner", "Swept", "Subsets are", "Distance"]
    header += [*(view.dataset({"dataset": name}) for name in names), "Worst figure (published)"]
    caption = (
        f"Each reading's distance from {data['figures'].max()} published figures, ± its bootstrap "
        "standard error over the trials, and from each data set's five. The distance is the root "
        "mean square of log(ours / published), so 0.1 is a typical miss of about 10%."
    )
    conclusion = (
        f"The nearest of {len(rows)} readings is {', '.join(filter(None, rows[0][:4]))}, "
        f"at a distance of {rows[0][4]}. Its worst figure is {rows[0][-1]}."
    )
    return Table(data, caption, header, rows, 4, conclusion)


def _iter_readings(trials: pd.DataFrame, view: View) -> Iterator[tuple[dict, dict]]:
    """Yield each reading's labels, and by data set its trials in the columns of `CELLS`."""
    for pairs in view.all_pairs:
        label = view.method_labels[next(iter(pairs.values()))[0]]
        for metalearner, pair in pairs.items():
            pair_rows = trials[trials["method"].isin(pair)]
            for point in _list_sweep_points(pair_rows):
                swept = view.format_settings(point, "data.") + view.format_settings(
                    point, "method."
                )
                settings = ", ".join(swept)
                reading = {"method": label, "metalearner": metalearner, "settings": settings}
                by_dataset = group_rows(select_point(pair_rows, point), ["dataset"])
                for subsets in ("leaves", "cptable rows"):
                    cells = {
                        key["dataset"]: _compute_cells(rows, pair, subsets)
                        for key, rows in by_dataset
                        if rows["method"].nunique() == 2
                    }
                    if cells:
                        yield reading | {"subsets": subsets}, cells


def _list_sweep_points(trials: pd.DataFrame) -> list[dict[str, str]]:
    values = trials[get_swept_columns(trials)]
    n_swept = values.ne("").sum(axis=1)
    return values[n_swept == n_swept.max()].drop_duplicates().to_dict("records") or [{}]


def _compute_cells(trials: pd.DataFrame, pair: list[str], subsets: str) -> pd.DataFrame:
    """A row of rpart's cptable is a sub-tree, and one row can add several leaves."""
    srt, oracle = (trials[trials["method"] == method].to_dict("records") for method in pair)
    rows = []
    for tree, random in zip(srt, oracle, strict=True):
        count, max_count = int(tree["n_subsets"]), int(tree["max_subsets"])
        if subsets == "cptable rows":
            count, max_count = tree["subset_counts"].index(count) + 1, len(tree["subset_counts"])
        losses = random["candidate_losses"][:max_count]
        rows.append([tree["mspe"], min(losses), count, np.argmin(losses) + 1, max_count])
    return pd.DataFrame(rows, columns=list(CELLS))


def _compute_log_ratios(dataset: str, cells: pd.DataFrame) -> np.ndarray:
    """Return log(our mean / published): the observed row first, then bootstrap replicates."""
    rng = np.random.default_rng(PUBLISHED.index.get_loc(dataset))
    indices = [range(len(cells)), *rng.integers(len(cells), size=(_N_RESAMPLES, len(cells)))]
    published = PUBLISHED.loc[dataset, list(CELLS)].to_numpy(float)
    return np.log(cells.to_numpy()[np.array(indices)].mean(axis=1) / published)


def _compute_distance(log_ratios: np.ndarray) -> float:
    return np.sqrt(np.mean(log_ratios**2))


def _describe_worst_cell(row: dict, datasets: list[str], view: View) -> str:
    values = {(n, c): (row[f"{n}.{c}"], PUBLISHED.loc[n, c]) for n in datasets for c in CELLS}
    name, cell = max(values, key=lambda key: abs(np.log(np.divide(*values[key]))))
    ours, published = (format_cell(cell, value) for value in values[name, cell])
    return f"{view.dataset({'dataset': name})}, {CELLS[cell]}: {ours} ({published})"
