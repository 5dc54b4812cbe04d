"""The built-in learners. Any `Learner` subclass with a `name` in this package is registered."""

from importlib import import_module
from pkgutil import walk_packages

from subsemble.learners.base import BUILT_IN, Learner
from subsemble.learners.boosting.learner import Boosting
from subsemble.learners.gp.learner import GaussianProcess
from subsemble.learners.knn import Neighbours
from subsemble.learners.linear.elastic_net import ElasticNet, Lasso
from subsemble.learners.linear.gam import AdditiveModel
from subsemble.learners.linear.least_squares import Linear
from subsemble.learners.linear.ridge import Ridge
from subsemble.learners.mean import Mean
from subsemble.learners.mlp.learner import NeuralNetwork
from subsemble.learners.trees.forest import Forest
from subsemble.learners.trees.tree import Tree

__all__ = [
    "BUILT_IN",
    "AdditiveModel",
    "Boosting",
    "ElasticNet",
    "Forest",
    "GaussianProcess",
    "Lasso",
    "Learner",
    "Linear",
    "Mean",
    "Neighbours",
    "NeuralNetwork",
    "Ridge",
    "Tree",
]

for _module in walk_packages(__path__, f"{__name__}."):
    import_module(_module.name)
