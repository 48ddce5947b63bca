import pytest

from bot.judges.local.asks import customer_asks
from bot.judges.local.clauses import clauses
from bot.judges.local.figures import figures
from bot.judges.local.polarity import reversal
from bot.judges.local.words import language_of


@pytest.mark.parametrize(
    ("claim", "source", "agrees"),
    [
        ("two weeks", "14 days", True),
        ("十四天", "两周", True),
        ("24 months", "a two-year warranty", True),
        ("within 10 days", "5 to 10 business days", True),
        ("1,500 requests", "1500 requests", True),
        ("5 pm", "17:00", True),
        ("3-5 days", "5 to 10 days", False),
        ("15 hours", "15 minutes", False),
        ("2 GB", "2 TB", False),
        ("$12 a year", "$12 per month", False),
        ("€20", "$20", False),
        ("version 5.2.1", "version 5.2.3", False),
        ("[email 2]", "[email 1]", False),
    ],
)
def test_figures_agree_by_value_and_unit(claim, source, agrees):
    (stated,), (sourced,) = figures(claim), figures(source)
    assert stated.agrees(sourced) == agrees


@pytest.mark.parametrize(
    ("claim", "source", "is_reversed"),
    [
        ("Gift cards can't be refunded.", "Gift cards can be refunded.", True),
        ("Delivery costs extra.", "Delivery is free.", True),
        ("会员不能转让。", "会员可以转让给家人。", True),
        ("There is no charge for delivery.", "Delivery is free.", False),
        ("Shoes can't be returned after 30 days.", "Shoes can be returned within 30 days.", False),
        ("发货后不能修改地址。", "发货前可以修改地址。", False),
        ("这张卡在境外用不了。", "这张卡可在境外消费。", True),
        ("会员不能给别人使用。", "会员仅限本人使用。", False),
        ("It has shipped, so the order can't be cancelled now.", "Orders can be cancelled before they ship.", False),
        ("If it doesn't start, hold the button.", "Hold the button to start it.", False),
    ],
)
def test_a_reversal_denies_the_same_thing(claim, source, is_reversed):
    assert (reversal(claim, source) >= 0.5) == is_reversed


@pytest.mark.parametrize(
    ("message", "asks"),
    [
        ("Hi! Is it in stock, and when would it ship?", ["Is it in stock", "when would it ship?"]),
        ("how do i change my email", ["how do i change my email"]),
        ("Hello. My printer jams on every page. Can you help?", ["My printer jams on every page."]),
        ("Hi Sam, my card was charged twice. Correct?", ["my card was charged twice."]),
        ("Hey, how are you? Where is my parcel?", ["Where is my parcel?"]),
        ('I cannot save my file. It says "Disk full. Retry the upload now?"', ["I cannot save my file."]),
        ("The screen won't turn on. I bought it at your Leeds shop last spring.", ["The screen won't turn on."]),
        ("有货吗，多久发货？", ["有货吗", "多久发货？"]),
    ],
)
def test_questions_are_found_in_the_customers_words(message, asks):
    assert customer_asks(message) == asks


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Restart the app.", "en"),
        ("请打开 Settings > Privacy > Location Services 重试。", "zh"),
        ("Puede cambiar la contraseña en su perfil.", "other"),
        ("Sie können das Passwort im Profil ändern.", "other"),
    ],
)
def test_latin_letters_are_not_always_english(text, expected):
    assert language_of(text) == expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Delivery is $9, but we can't collect.", ["Delivery is $9", "we can't collect."]),
        ("押金是免费的，不过不能转让。", ["押金是免费的", "不能转让。"]),
        ("Salt and pepper are included.", []),
        ("If it is opened, we keep the fee, and you get no refund.", []),
        ("发货后，地址不能修改。", []),
    ],
)
def test_a_sentence_divides_only_between_statements(sentence, expected):
    assert clauses(sentence) == expected
