"""What tables and figures need from the config: labels, styles, metrics and comparisons."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from subsemble.experiments.config.datasets import Spec
from subsemble.experiments.config.metrics import resolve_metrics
from subsemble.experiments.config.styles import STYLES, assign_style_indices


@dataclass(frozen=True)
class View:
    dataset_labels: dict[str, str]
    method_labels: dict[str, str]  # every method in the trials, companions too
    baseline: str
    peers: dict[str, str]  # with their labels, as a peer's scores may come from a file
    all_pairs: list[dict[str, list[str]]]  # for each oracle, as in `pairs`
    styles: dict[str, Spec]  # each method's colour, marker and line style
    datasets: list[Spec]  # the settings of each, at each point of the sweep
    metrics: dict[str, Spec]
    compare_by: str = "loss"
    peer_scores: str | None = None
    peer_columns: dict[str, str] | None = None
    confidence_level: float | None = None  # of the methods' intervals, in a study of an estimand
    n_sweeps: int = 0
    setting_labels: dict[str, str] = field(default_factory=dict)  # of the swept settings

    @classmethod
    def from_config(
        cls, experiment: Spec, config: Spec, datasets: list, indices: dict[str, int]
    ) -> View:
        methods = {name: config["methods"][name] for name in experiment["methods"]}
        baseline = experiment.get("baseline", experiment["methods"][0])
        peers = experiment.get("peers", [baseline])
        labels = get_method_labels(experiment, config)
        styles = {
            name: {k: config["methods"].get(name, {}).get(k, v) for k, v in STYLES[index].items()}
            for name, index in indices.items()
            if name in labels or name in peers
        }
        oracles = [name for name in methods if methods[name].get("of") in methods]
        return cls(
            {name: config["datasets"][name].get("label", name) for name in experiment["datasets"]},
            labels,
            baseline,
            {name: config["methods"].get(name, {}).get("label", name) for name in peers},
            [_make_pairs(oracle, methods) for oracle in oracles],
            styles,
            datasets,
            resolve_metrics(experiment),
            experiment["compare_by"],
            experiment.get("peer_scores"),
            experiment.get("peer_columns"),
            experiment["interval_level"] if experiment["has_estimand"] else None,
            len(experiment["sweep"]),
            experiment.get("setting_labels", {}),
        )

    @property
    def has_estimand(self) -> bool:
        return self.confidence_level is not None

    @property
    def pairs(self) -> dict[str, list[str]]:
        """By metalearner: the first oracle's SRT method, and that oracle."""
        return self.all_pairs[0] if self.all_pairs else {}

    def get_label(self, metric: str) -> str:
        return self.metrics[metric]["label"]

    def get_sign(self, metric: str) -> int:
        """Return the factor that makes lower values better, or 0 if neither direction is."""
        if "nominal" in self.metrics[metric]:
            return 0
        return {"lower": 1, "higher": -1, None: 0}[self.metrics[metric]["better"]]

    def is_ranked(self, metric: str) -> bool:
        return "nominal" in self.metrics[metric] or bool(self.get_sign(metric))

    def compute_rank_key(self, metric: str, means: Any) -> Any:
        """Transform `means` so that lower is better."""
        nominal = self.metrics[metric].get("nominal")
        return self.get_sign(metric) * means if nominal is None else abs(means - nominal)

    def dataset(self, case: Mapping[str, Any]) -> str:
        """Return the label of a row's data set, with its swept settings."""
        name = self.dataset_labels.get(case["dataset"], case["dataset"])
        return ", ".join([name, *self.format_settings(case, "data.")])

    def method(self, case: Mapping[str, Any]) -> str:
        name = (self.peers | self.method_labels).get(case["method"], case["method"])
        return ", ".join([name, *self.format_settings(case, "method.")])

    def format_point(self, case: Mapping[str, Any]) -> str:
        """Return the label of a row's data set, with all swept settings."""
        return ", ".join([self.dataset(case), *self.format_settings(case, "method.")])

    def get_setting_label(self, column: str) -> str:
        """`column` is that of a swept setting in the trials, such as "data.n_train"."""
        setting = column.partition(".")[2]
        return self.setting_labels.get(setting, setting)

    def format_settings(self, case: Mapping[str, Any], prefix: str) -> list[str]:
        return [
            f"{self.get_setting_label(column)} = {value}"
            for column, value in case.items()
            if column.startswith(prefix) and value != ""
        ]

    def get_style(self, method: str, **overrides: Any) -> Spec:
        """A method that is known only from stored scores, and is not a peer, is grey."""
        return self.styles.get(method, {"color": "0.6", "marker": "."}) | overrides


def get_method_labels(experiment: Spec, config: Spec) -> dict[str, str]:
    labels = {}
    for name in experiment["methods"]:
        method = config["methods"].get(name, {})
        labels[name] = method.get("label", name)
        for companion in config["methods"].get(method.get("of"), method).get("companions", []):
            labels[f"{name}_{companion}"] = f"{labels[name]} ({companion})"
    return labels


def assign_styles(config: Spec, earlier: dict[str, int]) -> dict[str, int]:
    """Return each method's index in STYLES, which is the same in all of its experiments."""
    # In a fixed order, as Snakemake puts the entries of `--config` first.
    names = sorted(config["experiments"], key=lambda name: (name not in config["default"], name))
    groups = [
        [*get_method_labels(experiment, config), *experiment.get("peers", [])]
        for experiment in map(config["experiments"].get, names)
    ]
    return assign_style_indices(groups, earlier)


def _make_pairs(oracle: str, methods: Spec) -> dict[str, list[str]]:
    srt = methods[oracle]["of"]
    default = "ols" if methods[srt]["estimator"] == "srt_paper" else "auto"
    own = methods[srt].get("settings", {}).get("metalearner", default)
    pairs = {own if isinstance(own, str) else "own": [srt, oracle]}
    for name in methods[srt].get("companions", []):
        pairs[name] = [f"{srt}_{name}", f"{oracle}_{name}"]
    return pairs
