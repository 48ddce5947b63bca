from tests.fakes.storm import storm


def test_nothing_is_lost_or_doubled_through_kills_and_failing_calls(idle_office):
    outcome = storm(idle_office, requests=60, kills=3, seed=1)
    assert (outcome.lost, outcome.doubled, outcome.intact) == (0, 0, True)
    assert outcome.cards > 50 and outcome.failed_calls["slack"]
