datasets:
  friedman_classes:
    label: Friedman 1, two classes
    task: classification
    signal: 10 * sin(pi * x1 * x2) + 20 * (x3 - 0.5)**2 + 10 * x4 + 5 * x5 - 14.4
    n_inputs: 10
    inputs: uniform
    n_test: 4000

methods:
  slides_super_learner:
    label: Super Learner
    estimator: super_learner
    settings: &slides_learners
      learners: [knn, linear, forest]
      metalearner: nnls
      cv: 5
      forest__n_estimators: 100
      forest__out_of_bag: false # cross-validated like the others, as in the slides
  slides_subsemble:
    label: Subsemble
    estimator: subsemble
    settings: {<<: *slides_learners, n_subsets: 4}

experiments:
  subsets:
    description: >
      The benchmark of LeDell's slides: accuracy and time of the Super Learner against
      Subsembles with the same three learners, as the number of subsets and of rows grow.
    datasets: [friedman_classes]
    methods: [slides_super_learner, slides_subsemble]
    trials: 3
    sweep:
      n_train: [1000, 4000, 16000]
      n_subsets: [2, 4, 16]
    tables: [summary, auc, fit_seconds]
