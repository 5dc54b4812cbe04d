"""The `subsemble` command line, which uses only the library's public API.

In `commands`, `fit` and `evaluate` get their table and estimator from `training`, and `predict`
streams a table through `prediction`. `description` prints a model, and `scores` an evaluation.
"""

from typing import Any

import click

from subsemble.cli.commands import evaluate, fit, init, predict, show
from subsemble.cli.effects import ate
from subsemble.cli.messages import format_message
from subsemble.cli.process import handle_interrupts
from subsemble.runtime.allocator import keep_freed_memory, reduce_garbage_collection


class _CommandGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        reduce_garbage_collection()
        keep_freed_memory()
        try:
            with handle_interrupts():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click exits without a message
        except (ValueError, OSError) as error:
            raise click.ClickException(format_message(error)) from error


@click.group(
    cls=_CommandGroup,
    commands=[fit, predict, evaluate, show, ate, init],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="subsemble")
def main() -> None:
    """Fit stacked ensembles to a table, and predict with them.

    Tables may be CSV or other text, Excel, Parquet, Stata, SAS, SPSS or ARFF.

    \b
    subsemble fit houses.csv --target price -o houses.model
    subsemble predict houses.model new.csv -o prices.csv
    """
