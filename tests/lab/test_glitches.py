"""Glitches, the readings that leave the curve and come straight back, are left out of a fit."""

import numpy as np
import pytest

from physix.plots.measured import law_charts
from tests.support.measured import SPRING, T, csv_of, fitted, measurements_of, notes_of, spring

LOST = [12, 77, 78, 150]


def with_lost_echoes():
    x = spring()
    x[LOST] = 9999
    return x


def test_glitches_are_skipped_with_a_note_and_still_count_as_rows():
    finding = fitted(csv_of(with_lost_echoes()), SPRING)
    assert finding.law.params == pytest.approx({"k": 9, "b": 0.3}, rel=0.01)
    assert finding.measurements.rows == len(T)
    assert "Left out 4 glitches at t = 3.6, 6.85, 6.9 and 10.5" in notes_of(finding)
    (drawn,) = (s for s in law_charts(finding)[0].series if "left out" in s.label)
    assert drawn.x == pytest.approx(T[LOST])


def test_glitches_can_be_kept():
    assert fitted(csv_of(with_lost_echoes()), SPRING, keep_glitches=True).law.match < 0.5


def test_a_column_with_glitches_is_guessed_and_a_driving_pulse_is_not():
    pulse = np.where(np.arange(len(T)) == 5, 5, 0.02 * np.sin(7 * T))
    text = csv_of(pulse, with_lost_echoes(), header="t,CH1 (V),CH2 (V)")
    found = measurements_of(text)
    assert [column.position for column in found.columns.values()] == [3]
    assert "a spike" in str(found.notes)


def test_the_run_that_checks_the_law_loses_its_glitches_too():
    text = csv_of(spring(start=2), T, with_lost_echoes(), header="t,x,t,x")
    assert np.nanmax(fitted(text, SPRING, check_run=2).measurements.held_out.values["x"]) < 2
