"""The examples of every page and docstring run, and the reference leaves nothing out."""

import doctest
import re
from importlib import import_module
from pathlib import Path
from textwrap import dedent

import pytest

from subsemble import SuperLearnerRegressor
from subsemble.learners import BUILT_IN

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/**/*.md", "config/**/*.md", "workflow/**/*.md")
    for path in ROOT.glob(pattern)
)
MODULES_WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    for path in ROOT.glob("src/**/*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)
# The examples that are only compiled, by their page and some fragment in them, with the reason.
NOT_RUN = {
    ("docs/architecture.md", "class RecentMean"): "It would add a learner to every later test.",
    ("docs/architecture.md", "class Gamma"): "It belongs in a module of the package.",
    ("docs/cluster.md", "tcp://scheduler"): "It needs the reader's cluster.",
    ("docs/files.md", "air.csv"): "It needs the reader's file.",
    ("docs/saved-models.md", "subsemble.save(model"): "It needs the reader's model.",
    ("docs/saved-models.md", "MyLearner"): "It needs the reader's class.",
}


def iter_examples(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    for block in re.finditer(r"^```py(?:thon)?\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        yield "\n" * text.count("\n", 0, block.start(1)) + block[1]  # keeps the line numbers


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if any(iter_examples(page))])
def test_examples_run(page, tmp_path, monkeypatch):
    """In order, in one namespace."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "workflow").symlink_to(ROOT / "workflow")  # the tutorial's data
    namespace = {"__name__": "example"}
    for example in iter_examples(page):
        code = compile(example, ROOT / page, "exec")
        if not any(page == exempt and fragment in example for exempt, fragment in NOT_RUN):
            exec(code, namespace)


@pytest.mark.parametrize(("page", "fragment"), NOT_RUN)
def test_an_exemption_names_one_example(page, fragment):
    assert sum(fragment in example for example in iter_examples(page)) == 1


@pytest.mark.parametrize("module", MODULES_WITH_EXAMPLES)
def test_docstring_examples_give_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted and not failed


@pytest.mark.parametrize("learner", BUILT_IN.values())
def test_the_example_on_each_learners_page_runs(learner):
    template = (ROOT / "docs/api/templates/learner.rst").read_text(encoding="utf-8")
    example = dedent(template.partition(".. code-block:: python")[2])
    example = example.replace("subsemble.learners import", f"{learner.__module__} import")
    exec(example.replace("{{ objname }}", learner.__name__), {})


@pytest.mark.parametrize("module", ["subsemble", "subsemble.plots", "subsemble.learners"])
def test_the_reference_lists_every_public_name(module):
    text = (ROOT / "docs/api/index.rst").read_text(encoding="utf-8")
    listed = set(re.findall(r"^   (\w+)$", text, re.MULTILINE))
    for_new_learners = {"BUILT_IN", "Learner"}  # The page on the architecture explains these.
    assert set(import_module(module).__all__) - for_new_learners <= listed


def test_the_table_of_parameters_is_complete_and_current():
    text = (ROOT / "docs/learners.md").read_text(encoding="utf-8")
    listed = dict(re.findall(r"^\| `(\w+__\w+)` \| `(.+?)` \|", text, re.MULTILINE))
    parameters = SuperLearnerRegressor(list(BUILT_IN)).get_params()
    ensemble_parameters = ("__task", "__random_state")
    assert listed == {
        key: repr(value)
        for key, value in parameters.items()
        if "__" in key and not key.endswith(ensemble_parameters)
    }
