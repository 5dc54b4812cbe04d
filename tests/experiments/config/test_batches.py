"""Blocks are grouped into few jobs, and a change of the config refits only the new ones."""

import numpy as np
import pytest

from subsemble.experiments.config.batches import assign_batches, select_blocks
from subsemble.experiments.config.styles import assign_style_indices


@pytest.fixture
def plan_blocks(plan_experiment):
    def plan_blocks(noises, trials=5):
        keys = f"datasets: [synth2], methods: [a, b], trials: {trials}, sweep: {{noise: {noises}}}"
        methods = "methods: {a: {estimator: linear}, b: {estimator: mean}}"
        return list(
            plan_experiment("e", f"{methods}\nexperiments: {{e: {{{keys}}}}}").blocks.values()
        )

    return plan_blocks


@pytest.mark.parametrize(
    ("n_cores", "trials", "n_jobs"), [(1, 5, 2), (2, 5, 4), (np.inf, 5, 20), (1, 100, 20)]
)
def test_job_count_follows_the_cores_and_the_rows(plan_blocks, tmp_path, n_cores, trials, n_jobs):
    batches = assign_batches(plan_blocks(list(range(10)), trials), tmp_path, n_cores)
    assert len(set(batches.values())) == n_jobs


def test_each_block_is_fitted_once_over_any_sequence_of_sweeps(plan_blocks, tmp_path):
    rng, fitted = np.random.default_rng(0), []
    for n_cores in (1, 3, 1, 2, 1, 8):
        blocks = plan_blocks(rng.choice(12, 6, replace=False).tolist())
        batches = assign_batches(blocks, tmp_path, n_cores)
        for batch in {name for name in batches.values() if not (tmp_path / name).exists()}:
            (tmp_path / batch).mkdir()
            for block in select_blocks(blocks, batch):
                (tmp_path / batch / f"{block.name}.json").touch()
                fitted.append(block.name)
        assert all((tmp_path / batches[b.name] / f"{b.name}.json").exists() for b in blocks)
    assert len(fitted) == len(set(fitted)) > 12


def test_a_method_keeps_its_style_when_another_is_added_before_it():
    earlier = assign_style_indices([["b", "c"]], {})
    assert assign_style_indices([["a", "b", "c"]], earlier) == earlier | {"a": 2}
    assert assign_style_indices([["a", "b"]], {"a": 3, "b": 3}) == {"a": 3, "b": 0}
