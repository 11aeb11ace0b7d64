import time

from physix.cli import progress


def test_the_progress_line_is_empty_at_first_and_then_gives_the_stage_and_the_time(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    line = progress.progress_line(lambda: "Trying the named laws\x1b")
    assert str(line.get_renderable()) == ""
    now[0] += 3
    assert str(line.get_renderable()) == "Trying the named laws (3 s)"
