# Data sets, and the trials of each method on them.


rule dataset:
    """Read or download a table, verify it if it is built in, and assign roles to its columns."""
    input:
        file=get_source_file,
        code=list_sources("files", "cells", "data", "evaluation/dependence.py", "experiments/data"),
    output:
        "results/{experiment}/data/{name}.parquet",
    log:
        "results/{experiment}/logs/{name}.log",
    localrule: True  # A cluster's nodes may have no network.
    conda:
        ENVIRONMENT
    params:
        source=get_source,
    script:
        SCRIPT_PATH.format("dataset.py")


rule fit:
    """Simulate or split a data set for some blocks of trials, then fit and score one method."""
    input:
        table=get_prepared_table,
        code=list_sources("evaluation/metrics.py", "experiments/run", "runtime"),
    output:
        directory("results/{experiment}/fits/{batch}"),
    log:
        "results/{experiment}/logs/{batch}.log",
    conda:
        ENVIRONMENT
    threads: make_setting_function("threads")
    resources:
        mem_mb=make_setting_function("mem_mb"),
        runtime=make_setting_function("minutes"),
    params:
        specs=get_block_specs,
        software=lambda wildcards: compute_fingerprint(get_blocks(wildcards)[0].spec),
    script:
        SCRIPT_PATH.format("fit.py")


rule score:
    """With `keep_predictions`, the metrics are computed here, so that adding one refits nothing."""
    input:
        fits=get_fit_directories,
        code=list_sources("evaluation/metrics.py", "experiments/analysis"),
    output:
        scored=directory("results/{experiment}/scored"),
        predictions="results/{experiment}/predictions.parquet",
    log:
        "results/{experiment}/logs/score.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        records=list_fit_records,
        metrics=get_extra_metrics,
        software=lambda wildcards: compute_fingerprint(get_extra_metrics(wildcards)),
    script:
        SCRIPT_PATH.format("score.py")
