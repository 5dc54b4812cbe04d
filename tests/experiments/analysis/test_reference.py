import pytest

from subsemble.experiments.analysis import reference


def test_reference_check_compares_values_and_ignores_timings(tmp_path, make_trials):
    results, trials = tmp_path / "paper", make_trials()
    results.mkdir()
    trials.to_csv(results / "trials.csv")
    reference.update_reference(results)
    trials.assign(fit_seconds=9.0).to_csv(results / "trials.csv")
    reference.check_reference(results)
    trials.loc[3, "mspe"] *= 1.0001
    trials.to_csv(results / "trials.csv")
    with pytest.raises(ValueError, match=r"trials\.csv: mspe in 1 row"):
        reference.check_reference(results)
