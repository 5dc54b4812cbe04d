"""The command `ate`: the average treatment effect in a table."""

from pathlib import Path
from typing import Any

import click

from subsemble.cli import options
from subsemble.cli.output import (
    CSV_SUFFIXES,
    FIGURE_SUFFIXES,
    check_output,
    print_json,
    save_figure,
)

_UNUSED_OPTIONS = (
    "task",
    "loss",
    "quantile",
    "metalearner",
    "method",
    "cache",
    "time",
    "event",
    "event_value",
)
_REPORTED = ("method", "estimate", "standard_error", "p_value", "treated_mean", "control_mean")
_REPORTED_OVERLAP = ("propensity_range", "truncation", "truncated_fraction")


@click.command()
@click.argument("data", type=options.DATA)
@click.option("--treatment", metavar="COLUMN", required=True, help="A column of two values.")
@click.option(
    "--treated", metavar="VALUE", help="The value that means treatment, if it is unclear."
)
@click.option("-t", "--target", "--outcome", metavar="COLUMN", required=True, help="The outcome.")
@click.option("--event-value", "positive", metavar="VALUE", help="The outcome that counts as 1.")
@click.option(
    "--method", "estimator", type=click.Choice(["tmle", "aipw"]), default="tmle", show_default=True
)
@click.option(
    "--learners", metavar="NAMES", help="For both nuisance models, such as linear,forest."
)
@click.option("--truncation", type=click.FloatRange(1e-12, 0.5), help="The lowest propensity.")
@click.option(
    "--level",
    type=click.FloatRange(0.01, 0.999),
    default=0.95,
    help="The confidence.",
    show_default=True,
)
@click.option("--plot", type=options.OUTPUT, help="Draw the overlap to a .png, .pdf or .svg file.")
@click.option("--predictions", type=options.OUTPUT, help="Write the nuisance predictions as CSV.")
@options.columns
@options.threads
@options.reading
@options.printing
def ate(
    data: Path, plot: Path | None, predictions: Path | None, as_json: bool, **args: Any
) -> None:
    """Estimate the average effect of a treatment. All other columns of DATA are confounders."""
    check_output(plot, data, suffixes=FIGURE_SUFFIXES)
    check_output(predictions, data, suffixes=CSV_SUFFIXES)
    from subsemble.causal import estimate_ate
    from subsemble.cli.training import prepare_training
    from subsemble.files import parse_indicator, write_csv

    training_args: dict[str, Any] = dict.fromkeys(_UNUSED_OPTIONS) | args | {"set": {}}
    setup = prepare_training(data, training_args, detects_classes=False)
    treatment, y = setup.fit_params.pop("treatment"), setup.y
    if treatment.nunique() > 2 and treatment.astype(str).str.lower().nunique() > 2:
        raise ValueError(f"{treatment.name!r} needs 2 values, but has {treatment.nunique():,}.")
    treated = parse_indicator(treatment, args["treated"], "treated")
    is_labelled = args["positive"] is not None or y.dtype.kind not in "iuf"
    outcome = parse_indicator(y, args["positive"], "event_value") if is_labelled else y
    learners, seed = setup.estimator.learners, args["seed"]
    params = {
        "truncation": args["truncation"],
        "n_jobs": setup.estimator.n_jobs,
        **setup.fit_params,
    }
    effect = estimate_ate(
        setup.X, treated, outcome, args["estimator"], learners, learners, seed, **params
    )

    record = {name: getattr(effect, name) for name in (*_REPORTED, *_REPORTED_OVERLAP)}
    record |= dict(zip(("lower", "upper"), effect.confidence_interval(args["level"]), strict=True))
    record |= {"level": args["level"], "rows": len(y), "treated_rows": int(treated.sum())}
    record |= {"treatment": f"{treatment.name} = {treatment[treated].iloc[0]}"}
    record |= {"outcome": f"{y.name} = {y[outcome].iloc[0]}" if is_labelled else y.name}
    if as_json:
        print_json(record)
    else:
        click.echo(_REPORT.format(method_name=effect.method.upper(), **record))
    if predictions:
        write_csv(
            effect.predictions.set_axis(setup.row_indices + 1).reset_index(names="row"), predictions
        )
    if plot:
        from subsemble.plots import plot_overlap

        save_figure(plot_overlap(effect), plot)


_REPORT = """\
Average effect of {treatment} on {outcome}, by {method_name}, from {rows:,} rows \
({treated_rows:,} treated)

  {estimate:.4g}, with standard error {standard_error:.3g} (p = {p_value:.2g})
  {level:.1%} confidence interval: {lower:.4g} to {upper:.4g}
  mean outcome: {treated_mean:.4g} if all were treated, and {control_mean:.4g} if none were

The propensities range from {propensity_range[0]:.3g} to {propensity_range[1]:.3g}. \
{truncated_fraction:.1%} are truncated, at {truncation:.2g} from 0 or 1.
The effect is causal only if the inputs hold all confounders, and none follows the treatment."""
