import psutil
import pytest

from subsemble.runtime import memory

MEBIBYTE = 2**20


@pytest.fixture
def get_limit(tmp_path, monkeypatch):
    """Return a function that gives the available bytes for some files and environment variables."""
    monkeypatch.setattr(memory, "_PROCESS_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    for name in ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE"):
        monkeypatch.delenv(name, raising=False)

    def get_limit_with(files, **variables):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return memory.get_available_bytes.__wrapped__()

    return get_limit_with


@pytest.mark.parametrize(
    "files",
    [
        {"cgroup": "0::/", "memory.max": 5000},
        {"cgroup": "0::/job/step", "job/step/memory.max": "max", "job/memory.max": 5000},
        {"cgroup": "5:cpu:/a\n4:memory:/docker/a", "memory/memory.limit_in_bytes": 5000},
    ],
)
def test_cgroup_limits_the_memory(get_limit, files):
    assert get_limit(files) == 5000


def test_slurm_limits_the_memory(get_limit):
    assert get_limit({}, SLURM_MEM_PER_CPU="10", SLURM_CPUS_ON_NODE="4") == 40 * MEBIBYTE
    assert get_limit({}, SLURM_MEM_PER_NODE="30") == 30 * MEBIBYTE


def test_physical_memory_is_the_default_limit(get_limit):
    files = {"cgroup": "0::/", "memory.max": "max"}
    assert get_limit(files, SLURM_MEM_PER_NODE="0") == psutil.virtual_memory().total
