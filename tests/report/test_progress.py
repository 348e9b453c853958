from types import SimpleNamespace

from safety_factory.report import progress
from tests.runs import result


def test_progress_gives_the_live_rate_and_the_time_left(monkeypatch, capsys):
    clock = SimpleNamespace(now=100.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    with progress.progress_bar(200) as advance:
        for number in range(42):
            advance(result("a", 1.0 if number % 2 else 0.0))
            clock.now += 0.5
    assert capsys.readouterr().err == "search 42/200, 21 found (50%), 2.1/s, 0:01:17 left\n"
