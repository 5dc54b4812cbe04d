"""Write the tables that an experiment lists, and the opening of its report."""

import html
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd

from subsemble.evaluation.significance import ALPHA
from subsemble.experiments.analysis.grouping import case_columns, group_rows, variant_columns
from subsemble.experiments.analysis.means import estimate_metric
from subsemble.experiments.analysis.records import write_text
from subsemble.experiments.config.datasets import Spec
from subsemble.experiments.config.view import View
from subsemble.experiments.registry import TABLES
from subsemble.experiments.tables.markup import Table, format_number, format_p_clause


def write_tables(
    specs: list[Spec], trials: pd.DataFrame, view: View, opening: Path, description: str = ""
) -> None:
    """Write the tables next to `opening`, which gets a conclusion and the first table."""
    tables = []
    for spec in specs:
        result, note = TABLES.build(spec, trials, view)
        table = Table.from_frame(result) if isinstance(result, pd.DataFrame) else result
        if not isinstance(table, Table):
            raise ValueError(f"tables: {spec['kind']} must return a DataFrame or a Table")
        title = spec.get("caption", table.caption or f"{spec['name']}.")
        caption = f"{title} {note}".strip()
        label = spec.get("label", f"tab:{opening.parent.name}-{spec['name']}")
        tables.append(replace(table, caption=caption, label=label))
    for spec, table in zip(specs, tables, strict=True):
        table.write(opening.parent / spec["name"])
    conclusion = (tables and tables[0].conclusion) or _describe_best_method(trials, view)
    page = f"<p>{html.escape(description)}</p>\n<p><b>{html.escape(conclusion)}</b></p>\n"
    write_text(page + (tables[0].to_html_fragment() if tables else ""), opening)


def _describe_best_method(trials: pd.DataFrame, view: View) -> str:
    """State which method is best by `compare_by`, and whether its lead is significant."""
    metric, trials = view.compare_by, trials.dropna(subset=view.compare_by)
    leaders, p_values, sentences = [], [], []
    for case, rows in group_rows(trials, case_columns(trials)):
        variants = group_rows(rows, variant_columns(trials))
        variants.sort(key=lambda variant: view.compute_rank_key(metric, variant[1][metric].mean()))
        (leader, first), *others = variants
        name, mean = view.method(leader), format_number(first[metric].mean())
        if not others:
            sentences.append(f"On {view.dataset(case)}, {name} has a mean {metric} of {mean}.")
            continue
        runner_up, second = view.method(others[0][0]), others[0][1]
        lead = estimate_metric(first, metric, minus=second)
        leaders.append(name if lead.value != 0 else None)
        p_values.append(lead.p_value)
        verb = "leads" if lead.value != 0 else "ties with"
        sentences.append(
            f"On {view.dataset(case)}, {name} {verb} {runner_up}: a mean {metric} of {mean} "
            f"against {format_number(second[metric].mean())} ({format_p_clause(lead.p_value)})."
        )
    if len(leaders) < 2 or not any(leaders):
        return " ".join(sentences[:5])
    name, wins = Counter(filter(None, leaders)).most_common(1)[0]
    n_significant = sum(p < ALPHA for x, p in zip(leaders, p_values, strict=True) if x == name)
    return (
        f"{name} has the best mean {metric} on {wins} of {len(leaders)} data sets. "
        f"On {n_significant} of them its lead over the next method has p < {ALPHA}."
    )
