"""Read the config's YAML files, and merge them with the settings of the command line."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from subsemble.experiments import PIPELINE
from subsemble.experiments.config.errors import ConfigError, check_name
from subsemble.experiments.config.schema import restore_types

# The files of config/experiments that ship with the pipeline. A user's file overrides them.
BUNDLED_FILES = (
    *("benchmark", "benchmark_choices", "defaults", "higgs", "histogram", "partitions", "quick"),
    *("readings", "short_trials", "stability", "subsets", "tabarena", "treatment_effects"),
)
_TOP_LEVEL_DEFAULTS = {"seed": 2014, "download": False, "datasets": {}, "methods": {}}
# An entry with one of these keys is a definition. Any other entry amends an earlier one.
_DEFINITION_KEYS = {
    "methods": {"estimator", "function"},
    "datasets": {"signal", "function", "file", "url", "folder", "rdataset", "builtin"}
    | {"openml", "openml_task"},
}


@dataclass
class ConfigLayers:
    """The partial configs, by origin. A later one overrides an earlier one."""

    layers: dict[str, dict[str, Any]]

    @classmethod
    def read(
        cls, directory: Path | None, config_files: Iterable[Path], overrides: dict[str, Any]
    ) -> Self:
        """`overrides` holds Snakemake's own merge of `config_files` and `--config`."""
        names = [str(path) for path in config_files if read_yaml(path)]
        layers = _read_directory(directory) if directory else {}
        layers[" or ".join([*names, "--config"])] = overrides
        requests = [layer["shipped"] for layer in layers.values() if "shipped" in layer]
        return cls(_read_shipped(requests[-1]) | layers if requests else layers)

    def merge(self) -> dict[str, Any]:
        config: dict[str, Any] = dict(_TOP_LEVEL_DEFAULTS)
        for layer in self.layers.values():
            for section, keys in _DEFINITION_KEYS.items():
                entries = layer.get(section) if isinstance(config.get(section), dict) else None
                for name, entry in entries.items() if isinstance(entries, dict) else ():
                    if isinstance(entry, dict) and keys & entry.keys() and name in config[section]:
                        config[section] = config[section] | {name: {}}
            config = _merge_mappings(config, layer)
        if isinstance(experiments := config.get("experiments"), dict):
            config.setdefault("reference", config.setdefault("default", list(experiments)))
        return restore_types(config)

    def find_origin(self, key: str) -> str | None:
        """Return the last layer that holds the longest prefix of a dotted key."""

        def measure_depth(value: Any, names: list[str]) -> int:
            is_inside = names and isinstance(value, dict) and names[0] in value
            return 1 + measure_depth(value[names[0]], names[1:]) if is_inside else 0

        depths = {name: measure_depth(layer, key.split(".")) for name, layer in self.layers.items()}
        origin = max(reversed(depths), key=depths.__getitem__)
        return origin if depths[origin] else None


def _read_directory(directory: Path) -> dict[str, dict[str, Any]]:
    candidates = sorted(directory.glob("experiments/[!.]*"))
    paths = [path for path in candidates if path.suffix.lower() in (".yaml", ".yml")]
    paths.sort(key=lambda path: not (path.stem in BUNDLED_FILES and path.suffix == ".yaml"))
    return {str(path): read_yaml(path) for path in [directory / "config.yaml", *paths]}


def _read_shipped(names: Any) -> dict[str, dict[str, Any]]:
    """Return one layer, with all shipped data sets and methods, and the experiments `names`."""
    if not isinstance(names, list):
        raise ConfigError("shipped", f"{names!r} must be a list of experiments, such as [paper]")
    config = ConfigLayers(_read_directory(PIPELINE / "config")).merge()
    for name in names:
        check_name("shipped", str(name), config["experiments"], "experiment")
    layer = {section: config[section] for section in ("datasets", "methods")}
    layer["experiments"] = {name: config["experiments"][name] for name in names}
    return {"the shipped config": layer}


def _merge_mappings(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merge_mappings(base.get(key), value) for key, value in changes.items()}


class _UniqueKeyLoader(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f"the key {key.value!r} is repeated"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return node


def read_yaml(path: Path) -> dict[str, Any]:
    """A file with only comments is an empty mapping."""
    try:
        content = yaml.load(Path(path).read_bytes(), _UniqueKeyLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise ConfigError(f"{path}{line}", problem) from None
    except yaml.YAMLError as error:
        problem = f"{str(error).splitlines()[0]}. Save the file as UTF-8"
        raise ConfigError(str(path), problem) from None
    if not isinstance(content, dict | None):
        raise ConfigError(str(path), "the top level must be a mapping, with keys like `methods`")
    return content or {}
