"""The predefined libraries: the default one, "thorough", and that of the SRT paper."""

from collections.abc import Callable

from subsemble.learners.base import Learner
from subsemble.learners.boosting.learner import Boosting
from subsemble.learners.gp.learner import GaussianProcess
from subsemble.learners.linear.elastic_net import Lasso
from subsemble.learners.linear.least_squares import Linear
from subsemble.learners.linear.ridge import Ridge
from subsemble.learners.mlp.learner import NeuralNetwork
from subsemble.learners.trees.forest import Forest
from subsemble.learners.trees.tree import Tree

type Pairs = list[tuple[str, Learner]]

DEFAULT_LEARNERS = ("ridge", "gp", "boosting", "mlp")


def make_thorough_learners() -> Pairs:
    """Return varied learners. Two can fit individual rows, so `gp` stores its training rows."""
    return [
        ("ridge", Ridge()),
        ("gp", GaussianProcess(exact=True)),
        ("forest", Forest(n_estimators=200)),
        ("boosting", Boosting()),
        ("deep_boosting", Boosting(num_leaves=63, column_share=0.3)),
        ("random_boosting", Boosting(learning_rate=0.08, num_leaves=31, extra_trees=True)),
        ("mlp", NeuralNetwork()),
        ("periodic_mlp", NeuralNetwork(n_waves=3)),
        ("dropout_mlp", NeuralNetwork(dropout=0.15)),
        ("wide_mlp", NeuralNetwork(width=128, epochs=100, dropout=0.1, n_waves=2)),
    ]


def make_paper_learners() -> Pairs:
    """Return the four learners of the SRT paper, with the defaults of its R packages."""
    forest = Forest(redraw=False, out_of_bag=False)
    return [("linear", Linear()), ("lasso", Lasso()), ("tree", Tree()), ("forest", forest)]


PRESETS: dict[str, Callable[[], Pairs]] = {"thorough": make_thorough_learners}
