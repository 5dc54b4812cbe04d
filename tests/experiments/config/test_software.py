"""A fingerprint changes with what a method uses, and with nothing else."""

import importlib
import sys

import pytest

from subsemble.experiments.config import software

CUSTOM_METHOD = {"estimator": "srt", "settings": {"learners": [{"estimator": "my_model.Model"}]}}
SKLEARN_METHOD = {"estimator": "sklearn.linear_model.Ridge"}


def clear_caches():
    importlib.invalidate_caches()
    for cached in vars(software).values():
        getattr(cached, "cache_clear", lambda: None)()


@pytest.fixture
def edit_file(tmp_path, monkeypatch):
    """Edit a file of a temporary project, and return which methods' fingerprints changed."""
    files = {
        "my_model.py": "import os\ndef fit():\n    from my_tools import scale\n",
        "my_tools/__init__.py": "from . import scale\n",
        "my_tools/scale.py": "import direct.parts\n",
        "unused.py": "",
        "my_tools/unused.py": "",
        "site-packages/direct/__init__.py": "",
        "site-packages/direct.dist-info/top_level.txt": "direct\n",
        "site-packages/direct.dist-info/METADATA": (
            "Name: direct\nVersion: 1\nRequires-Dist: required\n"
            "Requires-Dist: optional; extra == 'all'\n"
        ),
        "site-packages/required.dist-info/METADATA": "Name: required\nVersion: 1\n",
        "site-packages/optional.dist-info/METADATA": "Name: optional\nVersion: 1\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    # Without the real packages, whose metadata takes a second to read.
    standard = [path for path in sys.path if "site-packages" not in path]
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site-packages"), str(tmp_path), *standard])

    def compute_fingerprints():
        clear_caches()
        return [
            software.compute_fingerprint({"method": method})
            for method in (CUSTOM_METHOD, SKLEARN_METHOD)
        ]

    def edit_file(name):
        before = compute_fingerprints()
        (tmp_path / name).write_text(files[name].replace("Version: 1", "Version: 2") + "\n")
        return [old != new for old, new in zip(before, compute_fingerprints(), strict=True)]

    yield edit_file
    clear_caches()


@pytest.mark.parametrize(
    ("name", "is_used"),
    [
        ("my_model.py", True),
        ("my_tools/scale.py", True),
        ("site-packages/direct.dist-info/METADATA", True),
        ("site-packages/required.dist-info/METADATA", True),
        ("site-packages/optional.dist-info/METADATA", False),
        ("unused.py", False),
        ("my_tools/unused.py", False),
        ("my_tools/__init__.py", True),
    ],
)
def test_edit_changes_only_dependent_fingerprints(edit_file, name, is_used):
    assert edit_file(name) == [is_used, False]


def test_only_our_estimators_depend_on_the_library():
    library = software.compute_fingerprint({"method": {"estimator": "srt"}})
    third_party = software.compute_fingerprint({"method": SKLEARN_METHOD})
    assert {"subsemble", "numba", "lightgbm", "numpy"} <= library.keys()
    assert {"scikit-learn", "numpy"} <= third_party.keys()
    assert not {"subsemble", "numba", "matplotlib"} & third_party.keys()
    assert not {"matplotlib", "snakemake"} & library.keys()


def test_library_files_cover_the_fit_and_exclude_the_evaluation():
    parts = {path.relative_to(software.PACKAGE).parts[0] for path in software.list_library_files()}
    assert {"training", "model", "preprocessing", "inspection.py"} <= parts
    assert not {"evaluation", "experiments", "saving"} & parts
