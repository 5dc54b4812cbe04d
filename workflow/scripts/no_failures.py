"""End the run in an error if the tables' job found failures that count as errors."""

import sys
from pathlib import Path
from typing import Any

snakemake: Any

if failures := Path(snakemake.input[0]).read_text(encoding="utf-8"):
    directory = Path("results", snakemake.wildcards.experiment)
    message = (
        f"Error in {directory.name}: these trials failed, so the tables omit them.\n\n"
        f"{failures}\nThe tracebacks are in {directory}/logs/. A change to a method fits it again, "
        f"and so does deleting its directories in {directory}/fits/.\n"
    )
    Path(snakemake.log[0]).write_text(message, encoding="utf-8")
    sys.exit(message)
