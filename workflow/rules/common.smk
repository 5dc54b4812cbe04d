# The config, and what the rules look up in it.

import json
import math
import os
import re
import sys
import time
from dataclasses import asdict
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from subsemble.experiments import PACKAGE, PIPELINE
from subsemble.experiments.config.batches import assign_batches, select_blocks
from subsemble.experiments.config.datasets import SNAPSHOTS
from subsemble.experiments.config.errors import ConfigError
from subsemble.experiments.config.layers import ConfigLayers
from subsemble.experiments.config.metrics import select_extra_metrics
from subsemble.experiments.config.plan import Experiment, resolve_settings
from subsemble.experiments.config.schema import Schema
from subsemble.experiments.config.software import compute_fingerprint, list_library_files
from subsemble.experiments.config.styles import read_style_indices
from subsemble.runtime.allocator import reduce_garbage_collection

reduce_garbage_collection()
sys.path.insert(0, os.getcwd())  # The config may name user-defined modules.

# Inputs have relative paths, so that moving the checkout reruns nothing.
ROOT = Path(os.path.relpath(PIPELINE))
ENVIRONMENT = "../envs/subsemble.yaml"


def find_config_directory():
    """A module has none: it gets all of its config from the workflow that includes it."""
    if workflow.modifier.is_main_snakefile():
        return Path("config") if Path("config/config.yaml").exists() else ROOT / "config"


try:
    LAYERS = ConfigLayers.read(find_config_directory(), workflow.configfiles, dict(config))
except ConfigError as error:
    sys.exit(str(error))


def call_or_exit(function, *arguments):
    """On a `ConfigError`, exit with its message and without a traceback."""
    try:
        return function(*arguments)
    except ConfigError as error:
        origin = LAYERS.find_origin(error.key)
        sys.exit(f"{error} (in {origin})" if origin else str(error))


CONFIG = LAYERS.merge()
SCHEMA = Schema(ROOT / "workflow/schemas/config.schema.yaml")
call_or_exit(SCHEMA.validate, CONFIG)
EARLIER_STYLES = read_style_indices(Path("results").glob("*/styles.json"))
REQUESTED = {}
START_TIME = time.time()


wildcard_constraints:
    experiment="|".join(CONFIG["experiments"]),
    name=r"[^/]+",
    batch=r"\w+\.[0-9a-f-]+",


@cache
def get_experiment(name):
    return call_or_exit(Experiment, name, CONFIG, SCHEMA, EARLIER_STYLES)


@cache
def get_batches(name):
    """Only the requested experiments are checked, so only their peers must be installed."""
    # This is slow to import, and a single job on a cluster node does not need it.
    from subsemble.experiments.checks.experiment import check_experiment

    call_or_exit(check_experiment, experiment := get_experiment(name))
    REQUESTED[name] = experiment
    is_batched = workflow.local_exec and "trials_per_job" not in experiment.settings
    n_cores = workflow.global_resources["_cores"].value or 1 if is_batched else math.inf
    return assign_batches(experiment.blocks.values(), Path("results", name, "fits"), n_cores)


def list_fit_directories(name):
    return [f"results/{name}/fits/{batch}" for batch in dict.fromkeys(get_batches(name).values())]


def make_output_function(names):
    """Return an input function, so that only the requested experiments are planned."""

    def iter_outputs(wildcards):
        for name in names:
            settings = get_experiment(name).settings
            yield from list_fit_directories(name)
            yield f"results/{name}/trials.csv"
            yield f"results/{name}/fits/no_failures"
            yield from (f"results/{name}/{table['name']}.md" for table in settings["tables"])
            if settings["figures"]:
                yield f"results/{name}/figures"

    return lambda wildcards: list(iter_outputs(wildcards))


def make_setting_function(key):
    return lambda wildcards: get_experiment(wildcards.experiment).settings.get(key, [])


def get_source(wildcards):
    return get_experiment(wildcards.experiment).sources[wildcards.name]


def get_source_file(wildcards):
    """Return the user's file, the snapshot of a built-in data set, or [] for a download."""
    spec = get_source(wildcards)
    if "builtin" in spec and not CONFIG["download"]:
        return str(ROOT / "workflow/resources" / SNAPSHOTS[spec["builtin"]])
    return spec.get("file", [])


def get_blocks(wildcards):
    return select_blocks(get_experiment(wildcards.experiment).blocks.values(), wildcards.batch)


def get_block_specs(wildcards):
    """Snakemake does not track a namespace, so removing one block refits no other."""
    return SimpleNamespace(by_name={block.name: block.spec for block in get_blocks(wildcards)})


def get_prepared_table(wildcards):
    name = get_blocks(wildcards)[0].table
    return f"results/{wildcards.experiment}/data/{name}.parquet" if name else []


def get_fit_directories(wildcards):
    return list_fit_directories(wildcards.experiment)


def list_fit_records(wildcards):
    name, batches = wildcards.experiment, get_batches(wildcards.experiment)
    return get_experiment(name).list_records(
        lambda block: f"results/{name}/fits/{batches[block]}/{block}.json"
    )


def get_scored_directories(wildcards):
    if get_experiment(wildcards.experiment).settings["keep_predictions"]:
        return f"results/{wildcards.experiment}/scored"
    return get_fit_directories(wildcards)


def make_serializer(section):
    """Return a function that gives the records, the view and the specs of tables or figures."""

    def serialize(wildcards):
        experiment, records = get_experiment(wildcards.experiment), list_fit_records(wildcards)
        if experiment.settings["keep_predictions"]:
            records = experiment.list_records(
                f"results/{wildcards.experiment}/scored/{{}}.json".format
            )
        return to_json([records, asdict(experiment.view), experiment.settings[section]])

    return serialize


def to_json(value):
    """Return JSON without a <, as the report pastes a job's params into its script unescaped."""
    return json.dumps(value).replace("<", r"\u003c")


def make_fingerprint_function(section):
    """Track the code of the user's own tables or figures."""
    return lambda wildcards: compute_fingerprint(make_setting_function(section)(wildcards))


def list_style_files(wildcards):
    figures = get_experiment(wildcards.experiment).settings["figures"]
    return sorted({figure["style"] for figure in figures if "style" in figure})


def get_extra_metrics(wildcards):
    return select_extra_metrics(get_experiment(wildcards.experiment).view.metrics)


def print_first_tables():
    for name, experiment in REQUESTED.items():
        for table in experiment.settings["tables"][:1]:
            if (path := Path("results", name, f"{table['name']}.md")).exists():
                print(f"\n{path}\n\n{path.read_text(encoding='utf-8')}")


def print_failures():
    """Repeat this run's errors at its end, because the output of later jobs hides them."""
    for name in REQUESTED:
        for log in sorted(Path("results", name, "logs").glob("*.log")):
            text = log.read_text(encoding="utf-8") if log.stat().st_mtime >= START_TIME else ""
            if error := re.search(r"^Error in .*", text, re.MULTILINE | re.DOTALL):
                print(f"\n{error[0]}", file=sys.stderr)
