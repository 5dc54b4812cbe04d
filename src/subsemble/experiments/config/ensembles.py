"""The names of this library's ensembles in a config. This module imports nothing, for speed."""

# Import paths, in which * stands for Regressor or Classifier.
ENSEMBLES = {
    "super_learner": "subsemble.SuperLearner*",
    "subsemble": "subsemble.Subsemble*",
    "supervised_subsemble": "subsemble.SupervisedSubsemble*",
    "srt": "subsemble.SRT*",
    "srt_paper": "subsemble.SRTRegressor.paper",
}
