from tests.fakes.storm import Storm


def test_the_promises_hold_through_kills_failing_calls_outsiders_and_erasures(idle_office, slack):
    slack.limits.times = 20
    outcome = Storm(idle_office, requests=70, seed=1).run(kills=3, pause=0.05)
    assert (outcome.lost, outcome.doubled, outcome.failed_erasures, outcome.intact) == (0, 0, 0, True)
    assert (outcome.posted_before_outsiders, outcome.left_before_outsiders, outcome.removed_texts_in_file) == (0, 0, 0)
    assert outcome.cards > 40
    assert {"erasures", "deletions", "exposures while down", "failed Slack calls"} <= set(outcome.happened)
