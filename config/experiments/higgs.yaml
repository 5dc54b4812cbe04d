# Name your copy of the HIGGS data (Baldi, Sadowski and Whiteson 2014) here, or run
#   snakemake --cores all higgs \
#     --config 'datasets={higgs: {file: PATH, target: COLUMN, folds: 3, max_test: 100000}}'
datasets:
  higgs:
    label: HIGGS
    file: data/HIGGS.csv.gz
    target: 0 # the published file has no header, and its label comes first
    folds: 3
    max_test: 100000

methods:
  higgs_forest:
    label: RF
    estimator: super_learner
    settings:
      cv: 2
      learners:
        - &forest {name: rf, estimator: forest, settings: {out_of_bag: false}}
  higgs_dropout_net:
    label: Dropout net
    estimator: super_learner
    settings:
      cv: 2
      learners:
        - &dropout
          name: dropout
          estimator: mlp
          settings: {width: 128, depth: 3, weight_decay: 0, dropout: 0.2}
  higgs_small_net:
    label: Small net
    estimator: super_learner
    settings:
      cv: 2
      learners:
        - &small {name: small, estimator: mlp, settings: {width: 64, depth: 2, weight_decay: 0.1}}
  higgs_large_net:
    label: Large net
    estimator: super_learner
    settings:
      cv: 2
      learners:
        - &large {name: large, estimator: mlp, settings: {width: 128, depth: 3, weight_decay: 0.01}}
  higgs_super_learner:
    label: SL
    estimator: super_learner
    companions: [nnls]
    settings:
      cv: 2
      metalearner: ols # for classes, a logistic regression: the slides' GLM
      learners: [*forest, *dropout, *small, *large]

experiments:
  higgs:
    description: >
      The table of LeDell's slides: test AUC and fit time on the HIGGS data for a forest, a net
      with dropout, two L2-penalised nets and their Super Learner (SL), with the GLM and the NNLS
      metalearner.
    datasets: [higgs]
    methods: [higgs_forest, higgs_dropout_net, higgs_small_net, higgs_large_net, higgs_super_learner]
    trials: 3
    mem_mb: 12000 # each job loads the whole table
    sweep:
      max_train: [1000, 5000] # the slides go on to 5,000,000
    tables: [auc, fit_seconds, summary]
