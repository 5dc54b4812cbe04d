"""SRT's parameters: their validation, and their defaults, which depend on the data's shape."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from subsemble.learners.external import External
from subsemble.learners.library import Library
from subsemble.partition.grower import TreeParameters
from subsemble.runtime.checks import check_choice, check_number, check_optional_integers
from subsemble.training.data import Data

START_SIZE = 3000  # where the Gaussian process takes about two seconds
MAX_PARTITIONS = 50  # beyond this many times START_SIZE rows, the partitions grow in size


@dataclass(frozen=True)
class SearchParameters:
    tree: TreeParameters
    inherit: bool
    search: str
    split: str
    start_size: float
    uses_partition_pilots: bool  # whether the splits down to `start_size` need a minimum gain
    root_learners: Collection[str]  # the learners that run above the start size
    subset_learners: Collection[str]  # the learners that a subset fits although it inherits them


def check_search_parameters(srt: Any) -> None:
    check_choice("inherit", srt.inherit, (True, False))
    check_choice("search", srt.search, (None, "full", "greedy", "penalised"))
    check_choice("split", srt.split, ("cart", "risk"))
    check_optional_integers(srt, min_leaf_size=1, min_split_size=2, max_depth=0, start_size=4)
    if srt.cp is not None:
        check_number("cp", srt.cp, 0, 1)
    if srt.time_limit is not None:
        check_number("time_limit", srt.time_limit, 0)


def resolve_search_parameters(srt: Any, library: Library, data: Data) -> SearchParameters:
    def get_param(name: str, default: Any) -> Any:
        return default if getattr(srt, name) is None else getattr(srt, name)

    sample = data.subsample
    if srt.inherit:
        start_size = max(START_SIZE, min(data.n_rows // MAX_PARTITIONS, data.max_subset_rows))
        leaf = get_param("min_leaf_size", max(40, len(sample.features.encoder.columns)))
        child_fraction = 0.2 if srt.min_leaf_size is None else 0.0  # Tiny leaves fit poorly.
        # The search's own penalty rejects useless splits, so cp is 0.
        split_size, cp, depth, search = 2 * leaf, 0.0, 3, "penalised"
    else:
        start_size, leaf, child_fraction = data.max_subset_rows, get_param("min_leaf_size", 20), 0.0
        split_size, cp, depth, search = 3 * leaf, 0.01, 30, "full"
    variance = sample.compute_squared_error(sample.compute_mean())
    min_gain = get_param("cp", cp) * variance * sample.total_weight * data.n_rows / len(sample)
    split_size, depth = get_param("min_split_size", split_size), get_param("max_depth", depth)
    return SearchParameters(
        TreeParameters(int(leaf), split_size, depth, min_gain, child_fraction),
        inherit=srt.inherit,
        search=get_param("search", search),
        split=srt.split,
        start_size=get_param("start_size", start_size),
        uses_partition_pilots=srt.pilot and srt.start_size is None,
        root_learners=_select_root_learners(library, has_start_size=srt.start_size is not None),
        subset_learners=_select_subset_learners(library, data),
    )


def _select_root_learners(library: Library, has_start_size: bool) -> list[str]:
    """An explicit `start_size` also limits external estimators, whose cost is unknown."""
    return [
        name
        for name, learner in library.items()
        if learner.tags.is_scalable and not (has_start_size and isinstance(learner, External))
    ]


def _select_subset_learners(library: Library, data: Data) -> list[str]:
    """A bagged learner is refitted only if it is cheap and the root saw under half of the rows."""
    is_sampled = data.n_rows > 2 * len(data.local_sample)
    selected = [
        name
        for name, learner in library.items()
        if not learner.tags.is_bagged or (is_sampled and learner.tags.cost == "low")
    ]
    return selected or list(library)
