"""Tables, from synthetic trials checked against scipy or direct calculation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from subsemble.experiments.config.outputs import resolve_outputs
from subsemble.experiments.registry import TABLES
from subsemble.experiments.tables.markup import Bold, Table, format_estimate, format_number
from subsemble.experiments.tables.published import PUBLISHED
from subsemble.experiments.tables.writing import write_tables


@pytest.fixture
def make_table(view):
    def make_table(name, trials, **changes):
        return TABLES.resolve(view)[name].make(trials, replace(view, **changes))

    return make_table


def get_losses(trials, dataset):
    rows = trials[trials["dataset"] == dataset]
    return [rows.loc[rows["method"] == method, "loss"].to_numpy() for method in "ab"]


def test_table1_has_uncorrected_tests_and_the_papers_layout(make_trials, make_table):
    trials = make_trials()
    result, (a, b) = make_table("table1", trials), get_losses(trials, "yacht")
    p, welch = stats.ttest_rel(a, b).pvalue, stats.ttest_ind(a, b, equal_var=False).pvalue
    expected = [a.mean(), b.mean(), p, 2.5, 2.5, 4, welch, 8, 8]
    assert result.data.iloc[1, 1:10].tolist() == pytest.approx(expected)
    srt, oracle = (f"{each.mean():.2f} ± {stats.sem(each):.2f}" for each in (a, b))
    assert result.rows[2:] == [
        ["Yacht", "MSPE", srt, oracle, "< 0.01"],
        ["", "# Subsets", "2.5 ± 0.2", "2.5 ± 0.2", "4.0 ± 0.0"],
    ]
    assert r"\textbf{1}&\textbf{.45 $\pm$ 0.10} & 2&.67 $\pm$ 0.08 &" in result.to_latex()
    assert "on 2 of 2 data sets" in result.conclusion


@pytest.mark.parametrize(("dataset", "inflation"), [("synth1", 1), ("yacht", 1 + 8 * 10 / 70)])
def test_the_summary_corrects_only_for_shared_rows(dataset, inflation, make_trials, make_table):
    trials = make_trials()
    row = make_table("summary", trials).data.set_index(["dataset", "method"]).loc[dataset, "b"]
    a, b = get_losses(trials, dataset)
    t = stats.ttest_rel(b, a).statistic / inflation**0.5
    assert (row["difference"], row["p_value"]) == pytest.approx(
        ((b - a).mean(), 2 * stats.t.sf(t, 7))
    )
    ends = stats.t.interval(0.95, 7, b.mean(), stats.sem(b) * inflation**0.5)
    assert (row["loss_low"], row["loss_high"]) == pytest.approx(ends)


def test_swept_method_is_compared_with_matching_baseline(make_trials, make_table):
    data = make_table("summary", make_trials(**{"method.k": ["1", "2"]})).data[:4]
    assert data["baseline"].str[-1].tolist() == ["1", "1", "1", "2"]
    assert data["difference"][3] == pytest.approx(data["loss"][3] - data["loss"][1])
    assert np.isnan(data["p_value"][0])


def test_single_trial_has_no_interval_columns(make_trials, make_table):
    result = make_table("summary", make_trials().query("trial == 1"))
    assert result.header == ["Data set", "Method", "Loss", "Subsets", "Fit (s)"]


def test_stability_table_ranks_published_values_among_seeds(make_trials, make_table):
    trials = make_trials(**{"data.seed": ["1", "2", "3"]})
    trials["mspe"] = trials["data.seed"].astype(float)
    data = make_table("stability", trials).data.set_index(["dataset", "cell"])
    assert data.loc["yacht", "srt_mspe"].tolist() == ["ols", 1.19, 1, 2, 3, 1, 3]
    assert data.loc["yacht", "oracle_mspe"]["seeds_below"] == 2


def test_against_published_takes_the_lower_figure(make_trials, make_table):
    trials = make_trials().assign(loss=2.8).replace({"dataset": {"synth1": "synth2"}})
    ratios = make_table("against_published", trials).data["ratio"]
    assert ratios.tolist() == pytest.approx([2, 2, 2.8 / 1.19, 2.8 / 1.19])


def test_ratios_use_the_splits_shared_with_a_stored_peer(tmp_path, make_trials, make_table):
    trials = make_trials().query("method == 'a'")
    trials["loss"] = trials["trial"].astype(float)
    (tmp_path / "peers.csv").write_text(
        "peer,dataset,fold,train_rows,loss,cpu_seconds\n"
        "b,synth1,0,70,4,20\nb,synth1,0,999,1,1\nb,yacht,1,70,0.5,5\nc,yacht,1,70,9,9\n"
    )
    stored = {"peer_scores": tmp_path / "peers.csv", "method_labels": {"a": "A"}}
    (row,) = make_table("ratios", trials, **stored).data.to_dict("records")
    assert [row["loss_geometric_mean"], row["loss_median"], row["loss_worst"]] == [1, 2.125, 4]
    assert (row["loss_worst_dataset"], row["time_geometric_mean"]) == ("Yacht", pytest.approx(0.2))


def test_user_text_is_escaped():
    text = r"[a]_b & <i>50%</i> | $x$ \y"
    result = Table(pd.DataFrame(), "", ["h"], [[Bold(text)]], 1)
    assert r"**\[a\]\_b \& \<i>50%\</i> \| \$x\$ \\y**" in result.to_markdown()
    assert r"<b>[a]_b &amp; &lt;i&gt;50%&lt;/i&gt; | $x$ \y</b>" in result.to_html()
    assert r"{[}a]\_b \& \textless{}i\textgreater{}50\%" in result.to_latex()
    assert r"\textbar{} \$x\$ \textbackslash{}y" in result.to_latex()


def test_numbers_have_three_digits():
    values = [1.2, 130_000, 9.996, 0.0123, -1e-5, 0, np.nan]
    assert list(map(format_number, values)) == [
        "1.20",
        "1.30e5",
        "10.0",
        "0.0123",
        "-1.00e-5",
        "0.00",
        "",
    ]


def test_digits_follow_the_standard_error():
    pairs = [(1.364, 0.207), (181_000, 20_400), (0.95512, 0.0004), (2, np.nan)]
    pairs += [(-0.0004, 0.007), (1234.5, 71), (1.5, 0), (np.nan, 1)]
    expected = ["1.36 ± 0.21", "(1.81 ± 0.20)e5", "0.9551 ± 0.0004", "2.00"]
    expected += ["0.000 ± 0.007", "1230 ± 70", "1.50 ± 0.00", ""]
    assert [format_estimate(*pair) for pair in pairs] == expected


def test_highest_value_is_bold_if_higher_is_better(make_trials, make_table):
    trials = make_trials()
    trials["auc"] = trials["loss"] / 3
    assert [isinstance(cell, Bold) for cell in make_table("auc", trials).rows[0]] == [
        False,
        False,
        True,
    ]
    rows = make_table("summary", trials, compare_by="auc").rows
    assert [isinstance(row[2], Bold) for row in rows] == [False, True, False, True]


def test_captions_report_failed_and_undefined_trials(make_trials, view, tmp_path):
    trials = make_trials().astype({"failure": object})
    trials.loc[0, ["loss", "failure"]] = np.nan, "MemoryError"
    trials.loc[31, "n_subsets"] = np.nan
    write_tables(
        resolve_outputs(["summary", "loss", "table1", "ranks"], "table", {}),
        trials,
        view,
        tmp_path / "opening.html",
    )
    assert len(pd.read_csv(tmp_path / "summary.csv")) == 4
    assert pd.read_csv(tmp_path / "summary.csv")["trials"].tolist() == [7, 8, 8, 8]
    for name in ("summary", "loss", "table1", "ranks"):
        text = (tmp_path / f"{name}.html").read_text()
        assert r"Failed trials, which the results omit: $\A on synth1 (1 of 8)" in text
        assert "n_subsets of B on Yacht (1 of 8)" in text


def test_opening_sentence_names_the_best_method(make_trials, view, tmp_path):
    write_tables(
        resolve_outputs(["summary"], "table", {}),
        make_trials().replace({"a": "b", "b": "a"}),
        view,
        tmp_path / "o.html",
    )
    assert "B has the best mean loss on 2 of 2 data sets" in (tmp_path / "o.html").read_text()


def test_ranks_include_published_scores(make_trials, make_table, tmp_path):
    names = list("stuvwxyz")
    scores = pd.DataFrame({"model": "best", "dataset": names[:6], "loss": 0.1})
    scores.to_csv(tmp_path / "scores.csv", index=False)
    stored = {"peer_scores": tmp_path / "scores.csv", "peer_columns": {"model": "method"}}
    data = make_table("ranks", make_trials(names), **stored).data.set_index("method")
    assert data["mean_rank"].to_dict() == {"best": 1, r"$\A": 1.75, "B": 2.75}
    assert data.loc["B", ["datasets", "best_on", "wins", "losses"]].tolist() == [8, 0, 0, 8]
    # With n differences of one sign, Wilcoxon's p is 2 / 2**n. Holm doubles the smaller of two.
    assert data["p_value"].dropna().to_dict() == pytest.approx({"best": 2 / 64, "B": 2 * 2 / 256})


def test_reading_distance_is_rms_of_log_ratios(make_trials, make_table):
    trials = make_trials(["diamond"]).assign(n_subsets=3.0, max_subsets=5.0, mspe=1.3e5)
    trials["subset_counts"] = [[1, 3, 5]] * len(trials)
    trials["candidate_losses"] = [[5e5, 4e5, 3e5, 2.1e5, 9e5]] * len(trials)
    published = PUBLISHED.loc["diamond"].drop("significance").to_numpy(float)
    ours = {"leaves": [1.3e5, 2.1e5, 3, 4, 5], "cptable rows": [1.3e5, 3e5, 2, 3, 3]}
    expected = {key: np.sqrt(np.mean(np.log(row / published) ** 2)) for key, row in ours.items()}
    distances = make_table("readings", trials).data.set_index("subsets")["distance"]
    assert distances.to_dict() == pytest.approx(expected)
