import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest

from physix import InputError
from physix.episode.episode import Episode
from physix.numerics.r_squared import match
from physix.plots.chart import Chart, Series
from physix.plots.figures import chart_figure, comparison_figure, record_figure, save_figure
from physix.plots.records import held_out_charts, match_chart, record_charts
from physix.plots.svg import chart_svg
from tests.support.laws import true_reply

T = np.linspace(0, 10, 101)


def played(*replies, end=True):
    episode = Episode(seed=1)
    for reply in replies:
        episode.step(reply or true_reply(episode, k=1.2))
    if end:
        episode.end()
    return episode.record.model_copy(update={"player": "$not_{math$"})


def points(path):
    return np.array(re.findall(r"[ML]([-\d.]+) ([-\d.]+)", path.get("d", "")), dtype=float)


def test_the_plotted_curve_is_the_one_that_was_scored():
    record = played(None)
    charts = record_charts(record)
    observed, predicted = ({c.y_label: c.series[i].y for c in charts} for i in (0, 1))
    assert list(observed) == ["x", "x'"]
    assert match(observed, predicted) == pytest.approx(record.turns[0].reward.match)


@pytest.mark.parametrize(("end", "turn"), [(False, 2), (True, 1)])
def test_the_latest_readable_turn_is_drawn_and_at_the_end_the_best(end, turn):
    record = played(None, "x'' = -x", "No idea.", end=end)
    assert record_charts(record)[0].series[-1].label == f"predicted, turn {turn}"
    assert bool(held_out_charts(record)) == end


def test_match_by_turn_has_a_point_for_each_turn_of_each_run():
    records = {"A": played(None, "x'' = -x"), "B": played()}
    dots = {s.label: list(s.y) for s in match_chart(records).series if s.style == "dots"}
    assert dots == {"A": [turn.reward.match for turn in records["A"].turns], "B": []}


def test_every_sample_is_a_dot_and_lies_where_the_axes_say():
    svg = ElementTree.fromstring(
        chart_svg(Chart("t", "y", (Series(T, -2 * T, "", "data", "dots"),)))
    )
    dots = np.unique(points(svg.find("svg/path")), axis=0)
    labels = {text.text: text for text in svg.iter("text")}
    assert len(dots) == len(T)
    assert dots[40, 0] == pytest.approx(float(labels["4"].get("x")), abs=0.1)
    assert dots[50, 1] == pytest.approx(float(labels["−10"].get("y")), abs=0.1)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-12, 0), (1e23, 0), (1e-3, 1e6), (0, 5)])
def test_a_wild_prediction_leaves_the_data_in_view_in_any_units(scale, offset):
    data = Series(T, offset + scale * np.sin(T), "observed", "data", "dots")
    wild = Series(T, np.where(T < 9, 10 ** (30 * T), np.nan), "predicted", "a")
    chart = Chart("t", "y", (data, wild))
    assert chart.limits() == Chart("t", "y", (data,)).limits()
    svg = ElementTree.fromstring(chart_svg(chart))
    dots, curve = map(points, svg.findall("svg/path"))
    assert ((dots >= 0) & (dots <= [560, 200])).all()
    assert np.isfinite(curve).all()


def test_an_interval_is_shaded_between_its_ends_on_the_page_and_in_a_file():
    upper = np.where(T < 9, T + 1, np.nan)
    chart = Chart("t", "y", (Series(T, T, "law", "a", spread=(T - 1, upper)),))
    shade, line = map(points, ElementTree.fromstring(chart_svg(chart)).findall("svg/path"))
    one = (line[0, 1] - line[-1, 1]) / 10
    assert shade[[0, -1], 1] == pytest.approx([line[0, 1] + one, line[0, 1] - one], abs=0.2)
    [drawn] = chart_figure({"Law": [chart]}).axes[0].collections
    assert drawn.get_paths()[0].get_extents().intervaly == pytest.approx([-1, 9.9])


def test_charts_drawn_from_many_threads_are_the_same():
    chart = record_charts(played(None))[0]
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(chart_svg, [chart] * 32))) == 1


@pytest.mark.parametrize(("replies", "end", "axes"), [((), False, 2), (("x'' = x**3",), True, 4)])
def test_a_figure_has_a_row_for_each_variable_and_held_out_curves_once_over(replies, end, axes):
    assert len(record_figure(played(*replies, end=end)).axes) == axes


def test_plots_are_saved_in_the_format_that_their_name_gives(tmp_path):
    record = played(None)
    save_figure(record_figure(record), tmp_path / "run.png")
    save_figure(comparison_figure(record, played("No idea.")), tmp_path / "both.svg")
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in (tmp_path / "both.svg").read_text()
    for path, message in (("run.doc", "Use .png"), ("run.png/run.png", "Cannot write")):
        with pytest.raises(InputError, match=message):
            save_figure(record_figure(record), tmp_path / path)
