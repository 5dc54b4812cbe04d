import re
from pathlib import Path

import pytest
import yaml

from subsemble import SRTRegressor
from subsemble.experiments.checks.experiment import check_experiment
from subsemble.experiments.config.errors import ConfigError
from subsemble.experiments.config.schema import restore_types
from subsemble.experiments.config.view import assign_styles, get_method_labels
from subsemble.experiments.run.methods import build_estimator

ROOT = Path(__file__).parents[3]


@pytest.fixture
def check_config(plan_experiment):
    def check_config(name, text="{}"):
        experiment = plan_experiment(name, text)
        check_experiment(experiment)
        return experiment

    return check_config


def make_srt_yaml(settings):
    return f"methods: {{srt: {{settings: {{{settings}}}}}}}"


def make_paper_yaml(keys):
    return f"experiments: {{paper: {{{keys}}}}}"


def make_method_yaml(method):
    return f"methods: {{m: {{{method}}}}}\n" + make_paper_yaml(
        "methods: [m], tables: [], figures: []"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sead: 1", "top level: unknown key 'sead'; did you mean 'seed'"),
        ("datasets: {d: {singal: x1}}", "datasets.d: unknown key 'singal'; did you mean 'signal'"),
        ("datasets: {d: {noise: 1}}", "datasets.d: needs exactly one of"),
        ("datasets: {synth1: {noise: -1}}", "datasets.synth1.noise: -1 is less than"),
        ("datasets: {synth1: {folds: 5}}", "datasets.synth1: 'folds' is not a setting of a simul"),
        ("datasets: {synth1: {signal: x3}}", "datasets.synth1.signal: unknown name 'x3'"),
        ("datasets: {synth1: {signal: log(x1)}}", "datasets.synth1.signal: .* not finite"),
        ("datasets: {synth1: {signal: x1.mean()}}", "datasets.synth1.signal: cannot evaluate"),
        (make_srt_yaml("cv: 1"), "methods.srt.settings.cv: 1 is less than"),
        (
            make_srt_yaml("metalearner: osl"),
            "methods.srt.settings.metalearner: .*did you mean 'ols'",
        ),
        (make_srt_yaml("min_leaf: 5"), "methods.srt: .*'min_leaf'"),
        (make_srt_yaml("search: ful"), "methods.srt: search must be"),
        (make_srt_yaml("forest__trees: 5"), "methods.srt: .*'trees'"),
        (make_srt_yaml("forest__n_estimators: 0"), "methods.srt.*n_estimators"),
        (
            make_method_yaml("estimator: srt, settings: {learners: [forrest]}"),
            "methods.m: .*'forrest'",
        ),
        (
            make_method_yaml("estimator: subsembel"),
            "methods.m: estimator .*Did you mean 'subsemble'",
        ),
        (
            make_method_yaml("estimator: sklearn.svm.SRV"),
            "methods.m: estimator .* cannot be imported",
        ),
        (
            make_method_yaml("estimator: sklearn.decomposition.PCA"),
            "methods.m: .*PCA cannot predict",
        ),
        (
            make_method_yaml("estimator: sklearn.svm.SVR, settings: {C: -1}"),
            "methods.m: The 'C' param",
        ),
        (
            make_method_yaml("estimator: sklearn.svm.SVR, settings: {c: 1}"),
            "methods.m: .*argument 'c'",
        ),
        (
            make_method_yaml("estimator: autogluon, python: nowhere/python"),
            "methods.m: python: there",
        ),
        (
            make_paper_yaml("datasets: [yatch]"),
            "experiments.paper.datasets: .*did you mean 'yacht'",
        ),
        (
            make_paper_yaml("methods: [random_oracle]"),
            "methods.random_oracle.of: 'srt' is not an SRT",
        ),
        (
            make_paper_yaml("methods: [srt]"),
            "experiments.paper.tables: table1 needs an SRT method and",
        ),
        (make_paper_yaml("baseline: str"), "experiments.paper.baseline: .*did you mean 'srt'"),
        (
            make_paper_yaml("tables: [table1_nnls]"),
            "experiments.paper.tables: unknown name 'table1_nnls'",
        ),
        (make_paper_yaml("sweep: {nose: [1]}"), "experiments.paper.sweep.nose: none of"),
        (make_paper_yaml("sweep: {noise: [1, -1]}"), "sweep, in datasets.synth1.noise: -1 is less"),
        (make_paper_yaml("sweep: {srt.ccp: [0]}"), "methods.srt, swept ccp = 0: .*'ccp'"),
        ("datasets: {yacht: {label: Diamond}}", "paper.datasets: 'Diamond' occurs twice"),
        ("methods: {random_oracle: {label: SRT}}", "paper.methods: 'SRT' occurs twice"),
        (
            "methods: {srt_nonnegative: {estimator: srt}}\n"
            + make_paper_yaml("methods: [srt, random_oracle, srt_nonnegative]"),
            "paper.methods: 'srt_nonnegative' is a companion's name",
        ),
        (make_paper_yaml("metrics: [acuracy]"), "paper.metrics.acuracy: .*did you mean 'accuracy'"),
        (make_paper_yaml("metrics: [roc_auc]"), "paper.metrics.roc_auc: it cannot score"),
        (make_paper_yaml("metrics: [nowhere.f]"), "paper.metrics.f: No module named 'nowhere'"),
        (make_paper_yaml("metrics: [{metric: r2, name: loss}]"), "loss: trials.csv already has"),
        (make_paper_yaml("metrics: [r2, r2]"), "paper.metrics: 'r2' occurs twice"),
        (make_paper_yaml("compare_by: r2"), "paper.compare_by: .*among the `metrics`"),
        (make_paper_yaml("peer_scores: none.csv"), "paper.peer_scores: there is no file none.csv"),
        (
            make_paper_yaml("datasets: [yacht], tables: [ranks]"),
            "ranks needs at least two data sets",
        ),
        ("datasets: {synth1: {constants: {noise: 1}}}", "synth1.constants: 'noise' is a key"),
        ("datasets: {synth1: {time: x1}}", "'time' is not a setting of a simulation"),
        ("experiments: {fit: {datasets: [a], methods: [b], trials: 1}}", "'fit' is reserved"),
    ],
)
def test_config_error_names_its_key(check_config, text, message):
    with pytest.raises(ConfigError, match=message):
        check_config("paper", text)


def test_a_missing_file_names_its_key(check_config):
    with pytest.raises(ConfigError, match=r"datasets\.higgs\.file: there is no file none\.csv"):
        check_config("higgs", "datasets: {higgs: {file: none.csv}}")


@pytest.mark.parametrize(
    "name",
    ["paper", "stability", "readings", "histogram", "partitions", "subsets", "higgs", "defaults"],
)
def test_bundled_experiments_are_valid(check_config, name):
    assert check_config(name, f"datasets: {{higgs: {{file: '{__file__}'}}}}").blocks


def test_config_matches_the_paper_preset(bundled_config):
    def get_parameters(estimator):
        params = estimator.get_params()
        return {k: v for k, v in params.items() if k != "learners" and not hasattr(v, "fit")}

    expected = SRTRegressor.paper(forest__min_split_size=6)  # what None means for a regression
    assert get_parameters(
        build_estimator(bundled_config["methods"]["srt"], "regression")
    ) == get_parameters(expected)


def test_numbers_typed_as_text_become_get_parameters():
    values = {
        "a": ["1e-3", "1e3", "20", "0.5", 1.0, 5e3, "x1", "false"],
        "target": "2020",
        "signal": "3",
    }
    restored = restore_types(values)
    assert repr(restored["a"]) == "[0.001, 1000, 20, 0.5, 1.0, 5000, 'x1', False]"
    assert (restored["target"], restored["signal"]) == ("2020", "3")


def test_sweep_applies_only_to_entries_with_the_setting(plan_experiment):
    sweep = "sweep: {noise: [1, 2, 3], cp: [0.1, 0.2], synth2.noise: [5]}, trials: 125"
    jobs = plan_experiment("paper", make_paper_yaml(sweep)).blocks
    assert len(jobs) == (3 + 1 + 1 + 1) * 2 * 3
    assert {tuple(job.spec["trials"]) for job in jobs.values()} == {(1, 10), (11, 100), (101, 125)}
    assert all(job.spec["oracle"] for job in jobs.values())


@pytest.mark.parametrize(
    ("text", "new_jobs"),
    [
        ("methods: {srt: {label: Tree}}", 0),
        (make_paper_yaml("tables: [summary], mem_mb: 1"), 0),
        (make_paper_yaml("sweep: {cp: [0.01, 0.02]}"), 4),
        (make_paper_yaml("trials: 20"), 4),
        (make_paper_yaml("methods: [srt, random_oracle, bagging]"), 4),
        ("datasets: {yacht: {folds: 5}}", 1),
        ("seed: 1", 4),
        (make_paper_yaml("metrics: [r2]"), 4),
    ],
)
def test_job_name_changes_only_with_its_spec(plan_experiment, text, new_jobs):
    assert (
        len(plan_experiment("paper", text).blocks.keys() - plan_experiment("paper").blocks.keys())
        == new_jobs
    )


def test_directory_expands_to_a_dataset_per_csv_file(plan_experiment, tmp_path):
    for name in ("b.csv.gz", "a b.CSV", "notes.txt", ".hidden.csv"):
        (tmp_path / name).touch()
    text = f"datasets: {{d: {{folder: '{tmp_path}'}}}}\n" + make_paper_yaml("datasets: [d]")
    assert [dataset.name for dataset in plan_experiment("paper", text).dataset_variants] == [
        "a b",
        "b",
    ]


def test_methods_shown_together_differ_in_colour(bundled_config):
    styles = assign_styles(bundled_config, {})
    for name in ("paper", "partitions", "higgs", "histogram"):
        methods = get_method_labels(bundled_config["experiments"][name], bundled_config)
        assert len({styles[method] for method in methods}) == len(methods)
    reversed_order = dict(reversed(bundled_config["experiments"].items()))
    assert assign_styles(bundled_config | {"experiments": reversed_order}, {}) == styles


def test_the_readme_explains_every_key():
    schema = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_text())
    parts = [
        schema,
        *(schema["$defs"][name] for name in ("dataset", "method", "metric", "experiment")),
        *(schema["$defs"][name] for name in ("table", "figure")),
    ]
    documented = set(re.findall(r"`(\w+)`", (ROOT / "config/README.md").read_text()))
    assert {key for part in parts for key in part["properties"]} <= documented


def test_a_setting_can_drop_a_learner():
    estimator = build_estimator({"estimator": "srt", "settings": {"mlp": "drop"}}, "regression")
    assert dict(estimator.learners)["mlp"] == "drop"


def test_new_metric_keeps_jobs_if_predictions_are_stored(plan_experiment):
    kept = plan_experiment("paper", make_paper_yaml("keep_predictions: true")).blocks
    assert (
        plan_experiment(
            "paper", make_paper_yaml("keep_predictions: true, metrics: [r2, width]")
        ).blocks
        == kept
    )


def test_a_regressors_loss_is_a_setting(check_config):
    method = "estimator: srt, settings: {loss: quantile, quantile: 0.9}"
    assert check_config("paper", make_method_yaml(method)).blocks
