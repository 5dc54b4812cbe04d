"""Group an experiment's blocks into jobs, because a process takes over a second to start.

A job writes a directory with one record per block. The directory's name lists the blocks' digests,
so it defines the job. Only blocks without a record are grouped, and so a change of the config
refits no other block.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import ceil, inf
from pathlib import Path

from subsemble.experiments.config.plan import Block
from subsemble.experiments.config.software import list_named_modules

MAX_BLOCKS = 12  # bounds the length of a name
MAX_ROWS = 100_000  # training rows, summed over trials: bounds the work that an interrupt loses
ASSUMED_TABLE_ROWS = 10_000  # A table's size is unknown until it is read.


def assign_batches(
    blocks: Iterable[Block], directory: Path, n_cores: float = inf
) -> dict[str, str]:
    """Return the name of each block's batch. Batching leaves at least a job for each core."""
    existing = {path.stem: path.parent.name for path in sorted(directory.glob("[!.]*/*.json"))}
    batches, pending = {}, defaultdict(list)
    for block in blocks:
        if block.name in existing:
            batches[block.name] = existing[block.name]
        else:  # The blocks of a batch have the same dependencies, so they become stale together.
            pending[block.method, block.table, list_named_modules(block.spec)].append(block)
    for group in pending.values():
        for batch in _split_group(group, min(ceil(len(group) / n_cores) or 1, MAX_BLOCKS)):
            name = f"{batch[0].method}.{'-'.join(block.digest for block in batch)}"
            batches |= {block.name: name for block in batch}
    return batches


def select_blocks(blocks: Iterable[Block], batch: str) -> list[Block]:
    """Return the blocks of `batch` that the config still has."""
    method, digests = batch.split(".")
    return [block for block in blocks if block.method == method and block.digest in digests]


def _split_group(blocks: list[Block], max_blocks: int) -> Iterator[list[Block]]:
    batch: list[Block] = []
    for block in blocks:
        if batch and (len(batch) == max_blocks or _count_rows([*batch, block]) > MAX_ROWS):
            yield batch
            batch = []
        batch.append(block)
    yield batch


def _count_rows(blocks: list[Block]) -> int:
    total = 0
    for block in blocks:
        dataset, (first, last) = block.spec["dataset"], block.spec["trials"]
        n_rows = dataset.get("n_train") or dataset["max_train"] or ASSUMED_TABLE_ROWS
        total += (last - first + 1) * n_rows
    return total
