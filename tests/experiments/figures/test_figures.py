"""Figures, from synthetic trials."""

import matplotlib.image
import numpy as np
import pytest
from scipy import stats

from subsemble.experiments.config.outputs import resolve_outputs
from subsemble.experiments.config.styles import STYLES
from subsemble.experiments.figures.writing import write_figures
from subsemble.experiments.registry import FIGURES


@pytest.fixture
def draw_figures(view):
    def draw_figures(name, trials):
        return {plot.name: plot.figure for plot in FIGURES.resolve(view)[name].make(trials, view)}

    return draw_figures


def test_a_sweep_shows_the_means_in_each_methods_colour(make_trials, draw_figures):
    trials = make_trials(**{"data.seed": ["10", "2"]})
    axes = draw_figures("loss", trials)["loss_by_seed"].axes[1]
    (line,) = (line for line in axes.lines if line.get_label() == "B")
    expected = trials.groupby(["dataset", "method", "data.seed"])["loss"].mean()["yacht", "b"]
    assert line.get_xydata() == pytest.approx(np.array([[2, expected["2"]], [10, expected["10"]]]))
    assert line.get_color() == STYLES[1]["color"]


def test_unswept_dataset_is_shown(make_trials, draw_figures):
    trials = make_trials(**{"data.noise": ["1", "2", ""]})
    trials = trials[trials["dataset"].eq("yacht") == trials["data.noise"].eq("")]
    titles = [axes.get_title() for axes in draw_figures("loss", trials)["loss_by_noise"].axes]
    assert titles == ["synth1", "Yacht (not swept)"]


def test_a_difference_has_the_paired_interval(make_trials, draw_figures):
    trials = make_trials(["synth1"])
    a, b = trials["loss"].to_numpy().reshape(2, -1)
    (segment,) = (
        draw_figures("differences", trials)["differences"].axes[0].collections[0].get_segments()
    )
    assert segment[:, 0] == pytest.approx(stats.ttest_rel(b, a).confidence_interval())


def test_interval_is_clipped_to_metric_range(make_trials, draw_figures):
    trials = make_trials(["synth1"]).query("trial <= 2")
    trials = trials.assign(auc=np.where(trials["trial"] == 1, 0.6, 0.99))
    (segment,) = draw_figures("auc", trials)["auc"].axes[0].collections[0].get_segments()
    assert segment[:, 0].tolist() == [0, 1]


def test_figures_are_written_with_their_captions(make_trials, view, tmp_path):
    names = ["critical_difference", "stability", "error_against_time"]
    write_figures(
        resolve_outputs(names, "figure", {}),
        make_trials(**{"data.seed": ["10", "2"]}),
        view,
        tmp_path,
    )
    assert (tmp_path / "stability_mspe.pdf").read_bytes().startswith(b"%PDF")
    assert "Lower left" in (tmp_path / "captions/error_against_time.html").read_text()
    assert "Mean ranks" in (tmp_path / "opening.html").read_text()


def test_a_figure_takes_its_size_style_and_selection_from_the_config(make_trials, view, tmp_path):
    (tmp_path / "own.mplstyle").write_text("savefig.dpi: 50\nfigure.facecolor: black\n")
    entry = {"figure": "loss", "name": "narrow", "height": 2, "select": {"seed": 10}}
    specs = resolve_outputs([entry], "figure", {"style": tmp_path / "own.mplstyle", "width": 3.4})
    write_figures(specs, make_trials(**{"data.seed": ["10", "2"]}), view, tmp_path)
    image = matplotlib.image.imread(tmp_path / "narrow.png")
    assert image.shape[:2] == (100, 170)
    assert image[0, 0].tolist() == [0, 0, 0, 1]


def test_a_heat_map_shows_each_cells_mean(make_trials, draw_figures):
    trials = make_trials(["synth1"], **{"data.a": ["1", "2", "3"], "data.b": ["x", "y"]})
    axes = draw_figures("heat_map", trials)["heat_map_loss"].axes[1]
    expected = trials.query("method == 'b'").pivot_table("loss", "data.b", "data.a").to_numpy()
    assert axes.images[0].get_array().data == pytest.approx(expected)
    shown = [float(text.get_text()) for text in axes.texts]
    assert shown == pytest.approx(expected.ravel(), abs=0.05)


def test_a_nested_loop_repeats_a_method_that_the_sweep_does_not_reach(make_trials, draw_figures):
    trials = make_trials(**{"method.k": ["1", "2", ""]})
    trials = trials[trials["method"].eq("b") == trials["method.k"].eq("")]
    swept, unswept = draw_figures("nested_loop", trials)["nested_loop_loss"].axes[0].lines
    means = trials.groupby(["method", "dataset", "method.k"])["loss"].mean()
    assert swept.get_ydata()[1::3] == pytest.approx(means["a"].to_numpy())
    assert unswept.get_ydata()[1::3] == pytest.approx(means["b"].to_numpy().repeat(2))
