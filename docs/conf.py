"""Sphinx builds the site from the pages as they stand in the repository, and from the docstrings.

From the root of a clone: sphinx-build -W -c docs . site
"""

import re
import shutil
from importlib.metadata import version as version_of
from pathlib import Path

from sphinx.application import Sphinx

project = "subsemble"
release = version_of("subsemble")
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]

root_doc = "README"
include_patterns = ["*.md", "docs/**", "config/*.md", "workflow/**.md", "results/reference/**.md"]
exclude_patterns = [".*", "site", "docs/api/templates"]
templates_path = [str(Path(__file__).parent / "api/templates")]
myst_heading_anchors = 4
smartquotes = False  # A parameter's "value" must survive being copied.

autodoc_typehints = "none"  # The docstrings say more, such as an array's shape.
default_role = "code"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"subsemble {release}"
html_show_copyright = html_copy_source = False

LINK = re.compile(r"\[([^\]]+)\]\(([^)#]+)\)")


def adapt_page(app: Sphinx, name: str, source: list[str]) -> None:
    """The pages are written to be read in the repository. A site needs a little more."""
    directory = Path(app.srcdir, name).parent
    # A site has no directories to link to.
    text = LINK.sub(lambda link: link[1] if (directory / link[2]).is_dir() else link[0], source[0])
    if name == root_doc:
        text += format_toctree(Path(app.srcdir), text)
    elif name.startswith(("results/", "workflow/")):
        text = f"---\norphan: true\n---\n{text}"
    source[0] = text


def format_toctree(root: Path, readme: str) -> str:
    """The pages in the order of the README's table of them, and then any others."""
    linked = [path for _, path in LINK.findall(readme.partition("\n## Docs")[2])]
    existing = sorted(path.relative_to(root).as_posix() for path in root.glob("docs/*.md"))
    pages = [path for path in linked if path in existing or path.startswith("config/")]
    entries = dict.fromkeys([*pages, *existing, "docs/api/index.rst", "CHANGELOG.md"])
    return "\n```{toctree}\n:hidden:\n\n" + "\n".join(entries) + "\n```\n"


def add_index(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.name == "html":
        shutil.copyfile(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def setup(app: Sphinx) -> None:
    app.connect("source-read", adapt_page)
    app.connect("build-finished", add_index)
