import pytest

from bot.core.speech import is_courtesy, is_holding, only_asks


@pytest.mark.parametrize(
    "text",
    [
        "Looking into it",
        "Hi Sam, thanks! I'll check and get back to you shortly.",
        "One moment please",
        "您好，请稍等，我帮您查一下。",
    ],
)
def test_a_bare_promise_to_come_back_is_holding(text):
    assert is_holding(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Thanks!",
        "Check your account.",
        "Looking into it. Meanwhile, restart the router.",
        "请稍等，退款三天内到账。",
    ],
)
def test_anything_more_or_less_is_not_holding(text):
    assert not is_holding(text)


def test_courtesy_carries_no_answer():
    assert is_courtesy("Hi Dana, thanks so much!")
    assert not is_courtesy("Sorry, we don't ship there.")


def test_only_asks_ignores_the_greeting():
    assert only_asks("Hello! Which version are you on?")
    assert not only_asks("Restart it. Did that help?")
