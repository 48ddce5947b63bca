import pytest

from tests.fakes.history import utc


@pytest.fixture
def monday(idle_office, slack, monkeypatch):
    """The bot, not yet started, at nine on a Monday. Hours pass in seconds, so no call is paced."""
    monkeypatch.setattr("bot.slack.client.pacing._BACKGROUND_SHARE", 1000)
    slack.limits.times = 1000
    idle_office.clock.set(utc(2026, 11, 2, 9))
    idle_office.variables["GRADER_EMBEDDINGS"] = "false"
    return idle_office
