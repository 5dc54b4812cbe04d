# Source files are inputs of the rules, so that an edit reruns only the jobs that it can affect.
# The library, other packages and the user's modules are tracked by `compute_fingerprint`.

from snakemake.sourcecache import LocalGitFile


def list_sources(*names):
    """Each name is a module file or a directory, relative to the package."""
    paths = [path for name in names for path in (PACKAGE / name, *(PACKAGE / name).rglob("*"))]
    return sorted(os.path.relpath(path) for path in paths if path.suffix in (".py", ".csv"))


ANALYSIS_SOURCES = list_sources(
    "evaluation/definitions.py",
    "evaluation/significance.py",
    "evaluation/statistics.py",
    "experiments/analysis",
    "experiments/config/metrics.py",
    "experiments/config/view.py",
    "experiments/registry.py",
    "experiments/tables",
)

# Snakemake 9.27 cannot resolve a script's relative path in a module from `gitfile`.
SCRIPT_PATH = "../scripts/{}"
if isinstance(workflow.current_basedir, LocalGitFile):
    SCRIPT_PATH = workflow.current_basedir.join(SCRIPT_PATH).get_path_or_uri(secret_free=True)
