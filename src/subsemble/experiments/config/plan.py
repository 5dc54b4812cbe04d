"""Expand an experiment of the config into blocks: data set x method x range of trials."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import pairwise, product

from subsemble.experiments.config import datasets
from subsemble.experiments.config.datasets import Spec
from subsemble.experiments.config.ensembles import ENSEMBLES
from subsemble.experiments.config.errors import ConfigError, check_name
from subsemble.experiments.config.metrics import select_extra_metrics
from subsemble.experiments.config.outputs import resolve_outputs
from subsemble.experiments.config.schema import Schema
from subsemble.experiments.config.styles import STYLES
from subsemble.experiments.config.view import View, assign_styles

DIGEST_LENGTH = 12
EXPERIMENT_DEFAULTS: Spec = {
    "sweep": {},
    "tables": ["summary"],
    "figures": ["metrics"],
    "compare_by": "loss",
    "keep_predictions": False,
    "interval_level": 0.9,
    "warm_up": True,
    "threads": 1,
    "mem_mb": 2000,
    "minutes": 60,
}
ESTIMAND_DEFAULTS: Spec = {
    "tables": ["performance"],
    "figures": ["zip"],
    "compare_by": "mse",
    "interval_level": 0.95,
}


@dataclass(frozen=True)
class Variant:
    """A data set or a method at one point of the sweep."""

    name: str
    spec: Spec
    swept: Spec


@dataclass(frozen=True)
class Block:
    """Some trials of one method on one data set. An SRT's block also runs its oracle."""

    name: str  # its file's stem, which ends in a digest of `spec`
    spec: Spec  # exactly the settings that the results depend on
    table: str | None  # the prepared table that it reads
    method: str

    @property
    def digest(self) -> str:
        return self.name[-DIGEST_LENGTH:]


def resolve_settings(name: str, config: Spec) -> Spec:
    """Return an experiment's settings with their defaults, without expanding it."""
    own = config["experiments"][name]
    has_estimand = any("function" in config["methods"].get(each, {}) for each in own["methods"])
    settings = EXPERIMENT_DEFAULTS | (ESTIMAND_DEFAULTS if has_estimand else {})
    settings |= {"seed": config["seed"], "has_estimand": has_estimand} | own
    figure_defaults = config.get("figure_defaults", {}) | own.get("figure_defaults", {})
    return settings | {
        "tables": resolve_outputs(settings["tables"], "table", {}),
        "figures": resolve_outputs(settings["figures"], "figure", figure_defaults),
    }


class Experiment:
    def __init__(
        self, name: str, config: Spec, schema: Schema, earlier_styles: dict[str, int] | None = None
    ) -> None:
        check_name("experiments", name, config["experiments"], "experiment")
        self.key = f"experiments.{name}"
        self._schema = schema
        self.settings = resolve_settings(name, config)
        self.datasets = self._select_entries(config, "datasets")
        self.methods = self._select_entries(config, "methods")
        self._unused_sweeps = dict(self.settings["sweep"])
        self.dataset_variants = [v for name in self.datasets for v in self._expand_dataset(name)]
        self.method_variants = [v for name in self.methods for v in self._expand_method(name)]
        specs = [variant.spec for variant in self.dataset_variants]
        indices = assign_styles(config, earlier_styles or {})
        self.view = View.from_config(self.settings, config, specs, indices)
        self.style_indices = {name: indices[name] for name in self.view.styles}
        for key in self._unused_sweeps:
            raise ConfigError(
                f"{self.key}.sweep.{key}",
                "none of the experiment's data sets and methods has this setting. "
                "To sweep one that a method leaves at its default, write METHOD.SETTING",
            )

    @cached_property
    def sources(self) -> dict[str, Spec]:
        """The source of each table, by the name of its prepared file."""
        tables = [v for v in self.dataset_variants if not datasets.is_simulation(v.spec)]
        return {_make_table_name(v): datasets.get_source(v.spec) for v in tables}

    @cached_property
    def blocks(self) -> dict[str, Block]:
        return {block.name: block for _, _, block in self._combinations}

    def list_records(self, get_path: Callable[[str], str]) -> list[tuple[str, Spec, bool]]:
        """Return the `Records` that `analysis.records` reads, in the row order of trials.csv.

        `get_path` maps the name of a block to the path of its record.
        """
        records = []
        for dataset, method, block in self._combinations:
            labels = {"dataset": dataset.name, "method": method.name} | dataset.swept | method.swept
            is_oracle = "of" in self.methods[method.name]
            records.append((get_path(block.name), labels, is_oracle))
        return records

    @cached_property
    def _combinations(self) -> list[tuple[Variant, Variant, Block]]:
        ranges = _split_trials(self.settings["trials"], self.settings.get("trials_per_job"))
        grid = product(self.dataset_variants, self.method_variants, ranges)
        return [(data, method, self._make_block(data, method, span)) for data, method, span in grid]

    def _make_block(self, dataset: Variant, method: Variant, trials: tuple[int, int]) -> Block:
        fitted = self.methods[method.name].get("of", method.name)
        spec: Spec = {"dataset": dataset.spec, "method": method.spec, "trials": list(trials)}
        spec |= {key: self.settings[key] for key in ("threads", "warm_up")}
        spec["oracle"] = any(other.get("of") == fitted for other in self.methods.values())
        is_predefined = datasets.has_predefined_split(dataset.spec)
        spec["single_split"] = is_predefined or self.settings["trials"] == 1
        spec |= self._scoring
        kinds = {each["kind"] for key in ("tables", "figures") for each in self.settings[key]}
        has_learners = method.spec.get("estimator") in ENSEMBLES and "event" not in dataset.spec
        if has_learners and kinds & {"learners", "relative_risks"}:
            spec["learners"] = True
        name = _make_file_name(f"{dataset.name}.{fitted}.{trials[0]}-{trials[1]}", spec)
        table = None if datasets.is_simulation(dataset.spec) else _make_table_name(dataset)
        return Block(name, spec, table, fitted)

    @cached_property
    def _scoring(self) -> Spec:
        """Stored predictions are scored later, so the fits do not depend on the metrics."""
        keep, metrics = self.settings["keep_predictions"], select_extra_metrics(self.view.metrics)
        uses_intervals = {"coverage", "width"} & {m["metric"] for m in metrics.values()}
        needs_intervals = keep or uses_intervals or self.view.has_estimand
        return {
            "keep_predictions": keep,
            "metrics": {} if keep else metrics,
            "interval_level": self.settings["interval_level"] if needs_intervals else None,
        }

    def _select_entries(self, config: Spec, section: str) -> dict[str, Spec]:
        for name in self.settings[section]:
            check_name(f"{self.key}.{section}", name, config[section])
        return {name: config[section][name] for name in self.settings[section]}

    def _expand_dataset(self, name: str) -> Iterator[Variant]:
        spec = {"seed": self.settings["seed"]} | _drop_presentation(self.datasets[name])
        spec = datasets.add_defaults(spec)
        constants = spec.get("constants", {})
        for constant in constants.keys() & spec.keys():
            problem = f"{constant!r} is a key of the data set, so a sweep could mean either"
            raise ConfigError(f"datasets.{name}.constants", problem)
        for varied, swept in self._apply_sweeps(name, spec | constants, "data"):
            if constants:
                varied["constants"] = {constant: varied.pop(constant) for constant in constants}
            self._schema.validate_entry(varied, "dataset", f"{self.key}.sweep, in datasets.{name}")
            for member, member_spec in datasets.expand_dataset(name, varied):
                yield Variant(member, member_spec, swept)

    def _expand_method(self, name: str) -> Iterator[Variant]:
        """An oracle has the settings and the sweeps of its SRT."""
        fitted = self.methods[name].get("of", name)
        is_srt = self.methods.get(fitted, {}).get("estimator") in ("srt", "srt_paper")
        if "of" in self.methods[name] and not is_srt:
            raise ConfigError(f"methods.{name}.of", f"{fitted!r} is not an SRT in {self.key}")
        spec = _drop_presentation(self.methods[fitted])
        for settings, swept in self._apply_sweeps(fitted, spec.get("settings", {}), "method"):
            varied = spec | {"settings": settings}
            self._schema.validate_entry(varied, "method", f"{self.key}.sweep, in methods.{fitted}")
            yield Variant(name, varied, swept)

    def _apply_sweeps(self, owner: str, settings: Spec, tag: str) -> Iterator[tuple[Spec, Spec]]:
        """Yield `settings` at each point of the sweeps that apply, and that point's columns."""
        axes = {}
        for key, values in self.settings["sweep"].items():
            prefix, _, setting = key.rpartition(".")
            if prefix == owner or (not prefix and setting in settings):
                self._unused_sweeps.pop(key, None)
                if prefix or setting not in axes:  # OWNER.SETTING overrides SETTING.
                    axes[setting] = values
        for values in product(*axes.values()):
            point = dict(zip(axes, values, strict=True))
            yield settings | point, {f"{tag}.{key}": value for key, value in point.items()}


def _split_trials(trials: int, size: int | None) -> list[tuple[int, int]]:
    """Return each block's first and last trial. By default they grow, as a job starts slowly."""
    ends = range(size, trials, size) if size else [10, 100, 1000, *range(2500, trials, 2500)]
    edges = [0, *(end for end in ends if end < trials), trials]
    return [(before + 1, last) for before, last in pairwise(edges)]


def _drop_presentation(spec: Spec) -> Spec:
    return {key: value for key, value in spec.items() if key not in ("label", *STYLES[0])}


def _make_table_name(dataset: Variant) -> str:
    return _make_file_name(dataset.name, datasets.get_source(dataset.spec))


def _make_file_name(stem: str, content: Spec) -> str:
    digest = sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9_.-]', '_', stem)}.{digest[:DIGEST_LENGTH]}"
