"""The `quick` experiment from end to end, and what each type of change then reruns."""

import numpy as np
import pytest
from scipy import stats

QUICK = "config/experiments/quick.yaml"
RESULTS = {"tables": 1, "figures": 1}


@pytest.fixture(scope="module", autouse=True)
def output(checkout):
    path = checkout.directory / QUICK
    path.write_text(path.read_text().replace("label: Wave", "label: Wave</script>"))
    return checkout.run_snakemake(
        "--cores", "2", "update_reference", "--config", "reference=[quick]"
    )


def test_table1_matches_the_trials(checkout, output):
    trials = checkout.read_result("quick/trials.csv")
    assert list(trials)[:6] == ["dataset", "trial", "method", "mspe", "n_subsets", "max_subsets"]
    assert len(trials) == 2 * 3 * 4
    assert trials.groupby(["dataset", "trial"])["max_subsets"].nunique().eq(1).all()
    assert trials["n_subsets"].between(1, trials["max_subsets"]).all()

    for suffix in ("", "_nonnegative"):
        table = checkout.read_result(f"quick/table1{suffix}.csv").set_index("dataset")
        for dataset, rows in trials.groupby("dataset"):
            srt, oracle = (
                rows.loc[rows["method"] == f"quick_{name}{suffix}", "mspe"].to_numpy()
                for name in ("srt", "oracle")
            )
            expected = [srt.mean(), oracle.mean(), stats.ttest_rel(srt, oracle).pvalue]
            assert table.loc[dataset].iloc[:3].tolist() == pytest.approx(expected)
    assert (checkout.directory / "results/quick/table1.md").read_text() in output


def test_errors_are_in_the_expected_range(checkout):
    errors = checkout.read_result("quick/table1_nonnegative.csv")[
        ["srt_mspe", "oracle_mspe"]
    ].to_numpy()
    assert np.all((errors[0] > 0.85) & (errors[0] < 1.7))  # noise of variance 1, y of 5.5
    assert errors[1, 0] < errors[1, 1] < 6  # yacht's y has variance 229


def test_the_reference_check_passes_and_can_fail(checkout):
    command = "--cores", "1", "check_reference", "--config", "reference=[quick]"
    assert "agrees with" in checkout.run_snakemake(*command)
    with checkout.edit_temporarily("results/reference/quick/table1.csv", "yacht,", "yacht,1"):
        assert "table1.csv: srt_mspe in 1 row" in checkout.run_snakemake(*command, succeeds=False)


def test_the_report_holds_captioned_tables_and_figures(checkout):
    checkout.run_snakemake("quick", "--report", "report.html")
    page = (checkout.directory / "report.html").read_text()
    for text in (
        "data:image/png",
        "data:text/html",
        "A line joins SRT",
        "Table 1 in miniature",
        "SRT has a lower MSPE",
    ):
        assert text in page
    assert "Wave</script>" not in page


def test_the_default_target_is_table_1(checkout):
    assert checkout.count_pending_jobs("--cores", "2") == {"dataset": 2, "fit": 4} | RESULTS


def test_a_second_run_does_nothing(checkout):
    assert "Nothing to be done" in checkout.run_snakemake("--cores", "1", "quick")


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (["src/subsemble/experiments/figures/paper.py"], {"figures": 1}),
        (["src/subsemble/experiments/tables/summary.py"], RESULTS),
        (["src/subsemble/evaluation/statistics.py"], RESULTS),
        (["src/subsemble/evaluation/metrics.py"], {"fit": 2} | RESULTS),
        (["src/subsemble/saving/archive.py"], {}),
        ([QUICK, "yacht]", "diamond]"], {"dataset": 1, "fit": 1} | RESULTS),
    ],
    ids=["plot", "table", "statistics", "metrics", "saving", "data"],
)
def test_an_edit_reruns_exactly_what_it_affects(checkout, edit, expected):
    with checkout.edit_temporarily(*edit):
        assert checkout.count_pending_jobs("quick") == expected


def test_config_error_stops_the_run_before_any_job(checkout):
    with checkout.edit_temporarily(QUICK, "cv: 5", "cv: 5, learners: [forest, lassso]"):
        output = checkout.run_snakemake("--cores", "1", "quick", succeeds=False)
    assert "methods.quick_srt" in output
    assert "'lassso'" in output
    assert "Traceback" not in output
    assert "rule fit" not in output
