# Writes made-up held-out scores to cvauc.csv, and R's cvAUC of them to cvauc_expected.csv.
library(cvAUC)
set.seed(1)
group <- rep(0:199, each = 3)
signal <- rnorm(200)[group + 1] + rnorm(600)
label <- as.integer(signal + rnorm(200)[group + 1] > 0.5)
rows <- data.frame(group, fold = group %% 5, label, score = round(signal + rnorm(200)[group + 1], 5))
write.csv(rows, "cvauc.csv", row.names = FALSE, quote = FALSE)
by_fold <- lapply(rows, function(column) unname(split(column, rows$fold)))
found <- with(by_fold, list(
  rows = ci.cvAUC(score, label),
  groups = ci.pooled.cvAUC(score, label, ids = group)
))
expected <- t(sapply(found, function(each) c(auc = each$cvAUC, standard_error = each$se)))
write.csv(expected, "cvauc_expected.csv", quote = FALSE)
