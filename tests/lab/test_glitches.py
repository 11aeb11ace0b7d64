import numpy as np
import pytest

from tests.support.measured import SPRING, T, csv_of, fitted, measurements_of, spring

LOST = [12, 77, 78, 150]


def with_lost_echoes():
    x = spring()
    x[LOST] = 9999
    return x


def test_glitches_are_skipped_with_a_note_and_still_count_as_rows():
    found = measurements_of(csv_of(with_lost_echoes()))
    assert found.rows == len(T)
    assert found.glitches == pytest.approx(T[LOST])
    assert found.trajectory.t == pytest.approx(np.delete(T, LOST))
    assert found.suggested is None
    assert "Skipped 4 rows at t = 3.6, 6.85, 6.9 and 10.5, where a glitch" in found.notes[-1].text


def test_glitches_do_not_bend_the_constants_unless_they_are_kept():
    text = csv_of(with_lost_echoes())
    assert fitted(text, SPRING).law.params == pytest.approx({"k": 9, "b": 0.3}, rel=0.01)
    kept = measurements_of(text, keep_glitches=True)
    assert len(kept.trajectory.t) == len(T)
    assert not any("glitch" in note.text for note in kept.notes)


def test_a_column_with_glitches_is_guessed_and_a_driving_pulse_is_not():
    pulse = np.where(np.arange(len(T)) == 5, 5, 0.02 * np.sin(7 * T))
    text = csv_of(pulse, with_lost_echoes(), header="t,CH1 (V),CH2 (V)")
    found = measurements_of(text)
    assert [column.position for column in found.columns.values()] == [3]
    assert "a spike" in str(found.notes)


def test_the_run_that_checks_the_law_loses_its_glitches_too():
    text = csv_of(spring(start=2), T, with_lost_echoes(), header="t,x,t,x")
    assert measurements_of(text, check_run=2).held_out.values["x"].max() < 2
