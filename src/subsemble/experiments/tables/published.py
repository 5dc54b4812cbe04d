"""Compare our results with Table 1 of Sapp and van der Laan (2014)."""

from pathlib import Path

import pandas as pd

from subsemble.experiments.analysis.grouping import get_point_columns, get_swept_columns, group_rows
from subsemble.experiments.analysis.means import compute_means
from subsemble.experiments.config.view import View
from subsemble.experiments.registry import TABLES
from subsemble.experiments.tables.markup import Table, format_estimate, format_number
from subsemble.experiments.tables.table1 import CELLS, compute_table1, format_cell, require_oracle

PUBLISHED = pd.read_csv(Path(__file__).with_suffix(".csv"), index_col="dataset")


def join_published(trials: pd.DataFrame, view: View) -> pd.DataFrame:
    """Return our value and the published one, per cell, metalearner and swept setting."""
    rows = []
    for metalearner, pair in view.pairs.items():
        for row in select_published(compute_table1(trials, pair)).to_dict("records"):
            case = {column: row[column] for column in get_point_columns(trials)}
            for cell in CELLS:
                values = {"ours": row[cell], "published": PUBLISHED.loc[row["dataset"], cell]}
                values["ours_se"] = row[f"{cell}_se"]
                rows.append(case | {"metalearner": metalearner, "cell": cell} | values)
    return pd.DataFrame(rows)


@TABLES.add("published", require_oracle)
def make_published_table(trials: pd.DataFrame, view: View) -> Table:
    data = join_published(trials, view)
    rows = []
    for case, group in group_rows(data, get_point_columns(data)):
        for position, (key, cell) in enumerate(group_rows(group, ["cell"])):
            name, label = key["cell"], "" if position else view.format_point(case)
            ours = [format_cell(name, *values) for values in cell[["ours", "ours_se"]].to_numpy()]
            rows.append([label, CELLS[name], format_cell(name, cell["published"].iloc[0]), *ours])
    header = ["Dataset", "", "Published", *(f"Ours ({name})" for name in view.pairs)]
    caption = (
        "Table 1 as Sapp and van der Laan (2014) print it, "
        "and ours ± its standard error under each metalearner."
    )
    return Table(data, caption, header, rows, 2)


def group_over_seeds(trials: pd.DataFrame, view: View) -> list[tuple[dict, pd.DataFrame]]:
    """Group the rows of `join_published` so that only the seed varies within a group."""
    cells = join_published(trials, view)
    return group_rows(cells, [name for name in get_point_columns(cells) if name != "data.seed"])


def require_seed_sweep(view: View) -> str | None:
    n_seeds = len({dataset["seed"] for dataset in view.datasets})
    return require_oracle(view) if n_seeds > 1 else "a sweep over seed"


@TABLES.add("stability", require_seed_sweep)
def make_stability_table(trials: pd.DataFrame, view: View) -> Table:
    """Locate each published value in the distribution of ours over seeds."""
    records, rows = [], []
    for case, case_seeds in group_over_seeds(trials, view):
        for position, (key, cell_seeds) in enumerate(group_rows(case_seeds, ["cell"])):
            published = cell_seeds["published"].iloc[0]
            row = ["" if position else view.format_point(case), CELLS[key["cell"]]]
            row.append(format_cell(key["cell"], published))
            for metalearner, group in group_rows(cell_seeds, ["metalearner"]):
                quantiles = group["ours"].agg(["min", "median", "max"]).to_dict()
                counts = {"seeds_below": (group["ours"] < published).sum(), "seeds": len(group)}
                values = {"published": published} | quantiles | counts
                records.append(case | key | metalearner | values)
                low, median, high = (format_cell(key["cell"], q) for q in quantiles.values())
                row += [f"{median} ({low} to {high})", "{seeds_below}/{seeds}".format(**counts)]
            rows.append(row)
    header = ["Dataset", "", "Published"]
    header += [title for name in view.pairs for title in (f"Ours ({name})", "Below")]
    caption = (
        "Each published figure of Table 1, the median and range of ours over the seeds, "
        "and how many of the seeds gave a figure below the published one."
    )
    return Table(pd.DataFrame(records), caption, header, rows, 2)


@TABLES.add("against_published")
def make_against_published_table(trials: pd.DataFrame, view: View) -> Table:
    """Compare any method with the lower of the two published MSPEs."""
    data = select_published(compute_means(trials, view))
    data = data.rename(columns={"loss": "mspe", "loss_se": "se"})
    data = data[["dataset", "method", *get_swept_columns(data), "mspe", "se"]]
    data["published"] = data["dataset"].map(PUBLISHED[["srt_mspe", "oracle_mspe"]].min(axis=1))
    data["ratio"] = data["mspe"] / data["published"]
    rows = []
    for row in data.to_dict("records"):
        cells = [view.dataset(row), view.method(row), format_estimate(row["mspe"], row["se"])]
        rows.append([*cells, format_number(row["published"]), format_number(row["ratio"])])
    caption = (
        "Test MSPE ± its standard error on the splits of Table 1, "
        "against the lower of the two published MSPEs."
    )
    return Table(data, caption, ["Dataset", "Method", "MSPE", "Published", "Ratio"], rows, 2)


def select_published(frame: pd.DataFrame) -> pd.DataFrame:
    is_published = frame["dataset"].isin(PUBLISHED.index)
    if not is_published.any():
        raise ValueError(f"only {', '.join(PUBLISHED.index)} have published figures")
    return frame[is_published]
