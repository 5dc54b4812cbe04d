# From an experiment's fits to its tidy trials, tables and figures.


# A rule's outputs cannot depend on a wildcard, so each experiment has rules of its own.
for experiment_name in CONFIG["experiments"]:
    table_names = [table["name"] for table in resolve_settings(experiment_name, CONFIG)["tables"]]

    rule:
        name:
            experiment_name
        input:
            make_output_function([experiment_name]),

    rule:
        name:
            f"_tables_of_{experiment_name}"
        input:
            records=get_scored_directories,
            peer_scores=make_setting_function("peer_scores"),
            code=ANALYSIS_SOURCES,
        output:
            texts=[
                f"results/{{experiment}}/{table}.{suffix}"
                for table in table_names
                for suffix in ("csv", "md", "tex")
            ],
            pages=[
                report(
                    f"results/{{experiment}}/{table}.html",
                    category="{experiment}",
                    labels={"kind": "table", "name": table},
                )
                for table in table_names
            ],
            trials=report(
                "results/{experiment}/trials.csv",
                caption="../report/trials.rst",
                category="{experiment}",
                labels={"kind": "data", "name": "trials"},
            ),
            provenance="results/{experiment}/provenance.json",
            failures="results/{experiment}/failures.txt",
            errors="results/{experiment}/logs/errors.txt",
            styles="results/{experiment}/styles.json",
            opening="results/{experiment}/report_opening.html",
        log:
            "results/{experiment}/logs/tables.log",
        wildcard_constraints:
            experiment=experiment_name,
        localrule: True
        conda:
            ENVIRONMENT
        params:
            job=make_serializer("tables"),
            description=lambda wildcards: to_json(make_setting_function("description")(wildcards)),
            styles=lambda wildcards: get_experiment(wildcards.experiment).style_indices,
            software=make_fingerprint_function("tables"),
        script:
            SCRIPT_PATH.format("write_tables.py")


rule figures:
    """One job draws all figures, because their file names depend on the trials."""
    input:
        records=get_scored_directories,
        peer_scores=make_setting_function("peer_scores"),
        styles=list_style_files,
        code=ANALYSIS_SOURCES + list_sources("experiments/figures"),
    output:
        report(
            directory("results/{experiment}/figures"),
            patterns=["{figure}.png"],
            caption="../report/figure.rst",
            category="{experiment}",
            labels={"kind": "figure", "name": "{figure}"},
        ),
    log:
        "results/{experiment}/logs/figures.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=make_serializer("figures"),
        software=make_fingerprint_function("figures"),
    script:
        SCRIPT_PATH.format("write_figures.py")


rule no_failures:
    """A failed trial is recorded and stops nothing. Only this job fails, after all the others."""
    input:
        "results/{experiment}/logs/errors.txt",
    output:
        touch("results/{experiment}/fits/no_failures"),
    log:
        "results/{experiment}/logs/no_failures.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        SCRIPT_PATH.format("no_failures.py")
