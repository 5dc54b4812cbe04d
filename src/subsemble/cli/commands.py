"""The commands. Each imports the library lazily, to keep `--help` fast."""

import sys
from pathlib import Path
from typing import Any

import click

import subsemble
from subsemble.cli import options
from subsemble.cli.messages import announce_compilation, logger
from subsemble.cli.output import CSV_SUFFIXES, FIGURE_SUFFIXES, check_output, save_figure
from subsemble.cli.process import pause_garbage_collection


@click.command()
@click.option("-o", "--output", type=options.OUTPUT, required=True, help="The model file to write.")
@options.training
@options.threads
@options.cluster
@options.reading
@options.printing
def fit(
    data: Path, output: Path, workers: int | None, scheduler: str | None, as_json: bool, **args: Any
) -> None:
    """Fit a model to DATA, a table or a directory of tables, and save it."""
    check_output(output, data)
    from subsemble.cli.description import print_model
    from subsemble.cli.training import prepare_training
    from subsemble.evaluation import compute_column_importance
    from subsemble.inspection import get_categories

    if workers or scheduler:
        if args["event"]:
            raise click.UsageError("--event does not run on a cluster.")
        from subsemble.cli.cluster import connect, fit_on_cluster

        with connect(workers, scheduler, args["threads"]) as client:
            setup = prepare_training(data, args, is_preview=True)
            model = fit_on_cluster(client, data, setup)
    else:
        setup = prepare_training(data, args)
        model = setup.estimator.fit(setup.X, setup.target, **setup.fit_params)
    if setup.event is None:  # On a cluster, the importance is computed on the preview rows.
        importance = compute_column_importance(
            model, setup.X, setup.y, **setup.fit_params, seed=args["seed"]
        )
        setup.metadata["importance"] = importance.to_dict()
        model.set_params(verbose=0)
    for name, categories in get_categories(model).items():
        stored = setup.metadata["columns"][name]  # Omit rare categories: they may identify people.
        stored["levels"] = sorted(set(stored["levels"]).intersection(categories))
    model.set_params(n_jobs=None, memory=None)  # These apply to this run only.
    subsemble.save(model, output, metadata={"training": setup.metadata})
    print_model(model, setup.metadata, as_json)
    logger.info(f"Saved {output}.")


@click.command()
@options.loading
@click.argument("data", type=options.DATA)
@click.option("-o", "--output", type=options.OUTPUT, help="A CSV file; else standard output.")
@options.make_repeatable("--copy", "COLUMN", "Copy a column, such as an ID, to the output.")
@click.option(
    "--interval",
    metavar="LEVEL",
    type=click.FloatRange(0.01, 0.999),
    help="Add a prediction interval with this coverage, such as 0.9.",
)
@options.make_repeatable("--at", "TIME", "For survival: predict at this time.", type=options.TIME)
@options.threads
@options.cluster
@options.reading
@options.printing
def predict(
    model: Path,
    data: Path,
    output: Path | None,
    copy: tuple[str, ...],
    interval: float | None,
    at: tuple[float, ...],
    threads: int | None,
    workers: int | None,
    scheduler: str | None,
    trusted: tuple[str, ...],
    check_versions: bool,
    as_json: bool,
    **read_options: Any,
) -> None:
    """Predict each row of DATA, a table or a directory of tables, in order."""
    check_output(output, model, data, suffixes=CSV_SUFFIXES)
    with pause_garbage_collection():
        from subsemble.cli.output import print_json, to_records
        from subsemble.cli.prediction import TablePredictor
        from subsemble.files import stream_csv, write_csv

        estimator, metadata = _load_model(model, trusted=trusted, check_versions=check_versions)
    announce_compilation()
    estimator.set_params(n_jobs=threads or -1)
    predictor = TablePredictor(estimator, metadata, interval, at, read_options)
    if workers or scheduler:
        if at:
            raise click.UsageError("--at does not run on a cluster.")
        from subsemble.cli.cluster import connect, predict_on_cluster

        client = click.get_current_context().with_resource(connect(workers, scheduler, threads))
        chunks = predictor.format_chunks(predict_on_cluster(client, predictor, data, copy))
    else:
        chunks = predictor.format_chunks(predictor.predict_chunks(data, copy))
    if output:
        write_csv(chunks, output)
        logger.info(f"Wrote {predictor.n_rows:,} predictions to {output}.")
        if as_json:
            print_json({"output": str(output), "rows": predictor.n_rows})
    elif as_json:
        for chunk in chunks:
            print_json(*to_records(chunk))
    else:
        stream_csv(chunks, sys.stdout.buffer)


@click.command()
@options.training
@click.option("--folds", type=click.IntRange(2), default=5, show_default=True, help="Outer folds.")
@options.make_repeatable("--scoring", "NAMES", "Additional scores, such as roc_auc,accuracy or r2.")
@click.option("--by-group", is_flag=True, help="Also score each of --groups on its own rows.")
@click.option(
    "--at", metavar="TIME", type=options.TIME, help="For survival: the calibration's horizon."
)
@click.option("--plot", type=options.OUTPUT, help="Draw the risks to a .png, .pdf or .svg file.")
@click.option("--calibration", type=options.OUTPUT, help="Draw observed against predicted.")
@click.option("--roc", type=options.OUTPUT, help="Draw the ROC curve.")
@click.option("--predictions", type=options.OUTPUT, help="Write the held-out predictions as CSV.")
@options.threads
@options.reading
@options.printing
def evaluate(
    data: Path,
    folds: int,
    scoring: tuple[str, ...],
    by_group: bool,
    at: float | None,
    plot: Path | None,
    calibration: Path | None,
    roc: Path | None,
    predictions: Path | None,
    as_json: bool,
    **args: Any,
) -> None:
    """Estimate the error on new rows, by cross-validating the whole fit."""
    figure_paths = [path for path in (plot, calibration, roc) if path]
    for path in figure_paths:
        check_output(path, data, suffixes=FIGURE_SUFFIXES)
    if len({path.resolve() for path in figure_paths}) < len(figure_paths):
        raise click.UsageError("--plot, --calibration and --roc need different files.")
    if at is not None and not args["event"]:
        raise click.UsageError("--at needs --event.")
    if by_group and not args["groups"]:
        raise click.UsageError("--by-group needs --groups.")
    check_output(predictions, data, suffixes=CSV_SUFFIXES)
    from subsemble.cli.scores import print_scores, write_held_out
    from subsemble.cli.training import prepare_training

    setup = prepare_training(data, args)
    if roc and not setup.has_classes:
        raise click.UsageError("--roc needs classes. For regression, use --calibration.")
    names = list(dict.fromkeys(options.split_names(",".join(scoring))))
    if setup.event is not None:
        names = list(dict.fromkeys(["concordance", *names]))
    params = {"cv": folds, "random_state": args["seed"], "scoring": names, **setup.fit_params}
    scores, held_out = subsemble.evaluate(
        setup.estimator,
        setup.X,
        setup.target,
        horizon=at,
        by_group=by_group,
        return_predictions=True,
        **params,
    )
    print_scores(scores, names, setup, held_out["fold"].nunique(), as_json)
    if predictions:
        write_held_out(held_out, setup, predictions)
    if not figure_paths:
        return
    from subsemble.plots import plot_calibration, plot_predictions, plot_risks, plot_roc

    if plot:
        save_figure(
            plot_risks(scores.loc["all"] if by_group else scores, loss=setup.loss_label), plot
        )
    if calibration:
        plot_observed = plot_calibration if setup.has_classes or args["event"] else plot_predictions
        save_figure(plot_observed(held_out), calibration)
    if roc:
        save_figure(plot_roc(held_out), roc)


@click.command()
@options.loading
@click.option("--plot", type=options.OUTPUT, help="Draw the tree to a .png, .pdf or .svg file.")
@options.printing
def show(model: Path, plot: Path | None, as_json: bool, **load_options: Any) -> None:
    """Print a model's subsets, column importance, estimated error and weights."""
    check_output(plot, model, suffixes=FIGURE_SUFFIXES)
    with pause_garbage_collection():
        from subsemble.cli.description import MAX_COLUMNS, print_model

        estimator, metadata = _load_model(model, **load_options)
    if plot and isinstance(estimator, subsemble.SuperLearnerSurvival):
        raise click.UsageError("--plot draws a tree, and a survival model has none.")
    print_model(estimator, metadata, as_json)
    if plot:
        import pandas as pd

        from subsemble.plots import plot_tree

        importance = pd.Series(metadata.get("importance"), dtype=float).head(MAX_COLUMNS)
        save_figure(plot_tree(estimator, importance), plot)


@click.command()
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
def init(directory: Path) -> None:
    """Write a small simulation study to DIRECTORY, for the Snakemake pipeline."""
    template = Path(__file__).with_name("study_template")
    paths = [p.relative_to(template) for p in sorted(template.rglob("*")) if p.is_file()]
    paths = [path for path in paths if path.suffix != ".pyc"]
    # A repository may already have its own .gitignore.
    existing = [path for path in paths if (directory / path).exists()]
    if conflicts := [path for path in existing if path.name != ".gitignore"]:
        raise click.ClickException(f"{directory / conflicts[0]} exists, so nothing was written.")
    for path in set(paths).difference(existing):
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes((template / path).read_bytes())
    click.echo(f"Wrote a study to {directory}. In that directory, run: snakemake --cores all")


def _load_model(path: Path, **load_options: Any) -> tuple[Any, dict[str, Any]]:
    """Return the model and its training metadata, which is empty if it was fitted in Python."""
    from subsemble.inspection import is_fitted_ensemble
    from subsemble.saving import load_with_metadata

    model, metadata = load_with_metadata(path, **load_options)
    if not is_fitted_ensemble(model):
        raise click.ClickException(f"{path} holds a {type(model).__name__}; load it in Python.")
    return model, metadata.get("training", {})
