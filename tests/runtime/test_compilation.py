"""Compilation. `compile_inline` overrides two private methods of Numba's code library."""

import subprocess
from inspect import signature

import pytest
from numba import njit
from numba.core.codegen import JITCodeLibrary

from subsemble.learners import warm_up
from subsemble.runtime.compilation import _LinkOnlyLibrary, compile_inline

OVERRIDDEN = ["_optimize_final_module", "_finalize_final_module"]
HINT = "Numba has changed: update _LinkOnlyLibrary in subsemble/runtime/compilation.py."


@pytest.mark.parametrize("name", OVERRIDDEN)
def test_numba_defines_the_overridden_method(name):
    assert hasattr(JITCodeLibrary, name), f"JITCodeLibrary has no {name}. {HINT}"
    parameters = list(signature(getattr(JITCodeLibrary, name)).parameters)
    assert parameters == ["self"], f"{name} takes {parameters}. {HINT}"


def test_numba_calls_the_overrides_and_links_the_result(monkeypatch):
    calls = []
    for name in OVERRIDDEN:
        override = getattr(_LinkOnlyLibrary, name)

        def record_call(library, name=name, method=override):
            method(library)
            calls.append((name, library._finalized))

        monkeypatch.setattr(_LinkOnlyLibrary, name, record_call)

    @compile_inline
    def add_one(x):
        return x + 1

    assert njit(lambda x: 2 * add_one(x))(3) == 8
    assert calls == list(zip(OVERRIDDEN, [False, True], strict=True)), HINT


@pytest.mark.parametrize(("is_cached", "exit_codes"), [(True, []), (False, [0, 0])])
def test_background_processes_compile_only_on_a_cache_miss(monkeypatch, is_cached, exit_codes):
    processes, start_process = [], subprocess.Popen

    def record_process(*arguments, **options):
        processes.append(start_process(*arguments, **options))
        return processes[-1]

    monkeypatch.setattr(warm_up, "is_cached", lambda: is_cached)
    monkeypatch.setattr(subprocess, "Popen", record_process)
    with warm_up.compile_in_background():
        assert [process.wait(120) for process in processes] == exit_codes
