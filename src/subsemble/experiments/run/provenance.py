"""The versions and commits of the code that a job ran."""

import json
import subprocess
import sys
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from subsemble.experiments import PACKAGE


def get_loaded_versions() -> dict[str, str]:
    """Return the versions of Python and of every package that this process has loaded."""
    versions = {"python": sys.version.split()[0]}
    for name in sorted(sys.modules.keys() - sys.stdlib_module_names):
        attributes = getattr(sys.modules[name], "__dict__", {})
        if "." not in name and "__version__" in attributes:
            versions[name] = str(attributes["__version__"])
    return versions


@cache
def get_commits() -> dict[str, str | None]:
    """Return this package's commit and the working directory's. Each is None if unknown."""
    # An installed package may lie in an untracked directory of the study's repository.
    if _run_git(PACKAGE, "ls-files", "__init__.py"):
        commit = _describe_checkout(PACKAGE)
    else:
        origin = json.loads(distribution("subsemble").read_text("direct_url.json") or "{}")
        commit = origin.get("vcs_info", {}).get("commit_id")
    return {"commit": commit, "study_commit": _describe_checkout(Path.cwd())}


def _describe_checkout(directory: Path) -> str | None:
    return _run_git(directory, "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*")


def _run_git(directory: Path, *arguments: str) -> str | None:
    try:
        command = ["git", "-C", str(directory), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
