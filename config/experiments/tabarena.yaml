# 25 data sets of TabArena (Erickson et al. 2025), each on its first split, against the scores
# that TabArena publishes for that split. docs/experiments.md says how to supply those.
datasets:
  tabarena_openml:
    keep: all # the published methods used every column
    openml_task:
      airfoil_self_noise: 363612
      Amazon_employee_access: 363613
      anneal: 363614
      bank-marketing: 363618
      blood-transfusion-service-center: 363621
      churn: 363623
      coil2000_insurance_policies: 363624
      concrete_compressive_strength: 363625
      credit-g: 363626
      diabetes: 363629
      diamonds: 363631
      E-CommereShippingData: 363632
      Fitness_Club: 363671
      Food_Delivery_Time: 363672
      healthcare_insurance_expenses: 363675
      houses: 363678
      jm1: 363712
      Marketing_Campaign: 363684
      maternal_health_risk: 363685
      MIC: 363711
      physiochemical_protein: 363693
      polish_companies_bankruptcy: 363694
      qsar-biodeg: 363696
      splice: 363702
      wine_quality: 363708
  tabarena_folder: # a file for each set, named as above, with a column `test` and its target last
    folder: data/tabarena
    files: ["*.csv.gz"]
    test: test
    keep: all

methods:
  srt_thorough:
    label: SRT, thorough
    estimator: srt
    settings: {learners: thorough}

experiments:
  tabarena:
    description: SRT on one thread, among the published methods of TabArena.
    datasets: [tabarena_openml]
    methods: [srt_default, srt_thorough]
    seed: 0
    trials: 1
    metrics: [error] # RMSE, 1 - AUC for two classes, or log loss for more
    compare_by: error
    peer_scores: data/tabarena/scores.csv
    peer_columns: {train_s: cpu_seconds}
    peers:
      - CatBoost (default)
      - AutoGluon 1.4 (best, 4h)
      - RealMLP (tuned + ensemble)
      - TabPFN-3 (default)
    mem_mb: 4000
    tables: [ranks, ratios, ratios_by_dataset]
    figures: [error_against_time, critical_difference]
