import pytest

from bot.core.text import counted, language, sentences, shorten


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Update to 5.2. Then restart!", ["Update to 5.2.", "Then restart!"]),
        ("Use a card, e.g. Visa.\n\nThanks", ["Use a card, e.g. Visa.", "Thanks"]),
        ("We open at 9 a.m. Monday to Friday.", ["We open at 9 a.m. Monday to Friday."]),
        ("Check in at 3 p.m. Would you like a room?", ["Check in at 3 p.m.", "Would you like a room?"]),
        ("您好！请重试。", ["您好！", "请重试。"]),
        ("怎么退货?多久到账?", ["怎么退货?", "多久到账?"]),
        (" \n", []),
    ],
)
def test_sentences(text, expected):
    assert sentences(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Try again", "en"), ("请更新 VPN 客户端", "zh"), ("再起動してください", "other"), ("Попробуйте снова", "other")],
)
def test_language_goes_by_script(text, expected):
    assert language(text) == expected


def test_shortened_text_fits_its_limit():
    assert (shorten("abcdef", 4), shorten("abcd", 4)) == ("abc…", "abcd")


def test_counted_agrees_in_number():
    assert (counted(1, "reply", "replies"), counted(2000, "grade")) == ("1 reply", "2,000 grades")


def test_a_sentence_ends_after_its_closing_quotation_mark():
    assert sentences("It says “Too late.” Ask again.") == ["It says “Too late.”", "Ask again."]
    assert sentences("资料写着“不能退。”请核实。") == ["资料写着“不能退。”", "请核实。"]


def test_an_abbreviation_stays_with_its_figure():
    assert sentences("It takes approx. 5 days. Max. 8 kg. Ask Max. He knows.") == [
        "It takes approx. 5 days.",
        "Max. 8 kg.",
        "Ask Max.",
        "He knows.",
    ]
