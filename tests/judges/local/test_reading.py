"""What the local judge reads in single sentences: figures, denials, questions, secrets and the language."""

import pytest

from bot.core.brief import Brief
from bot.judges.local.language import language_of
from bot.rubrics import load_rubric
from tests.judges.local.misses import miss

pytestmark = pytest.mark.models

RUBRIC = load_rubric("support")


def is_critical(verdict):
    return bool(RUBRIC.critical({name: result.score for name, result in verdict.scores.items()}))


@pytest.mark.parametrize(
    ("question", "sentence", "claim", "source", "agrees"),
    [
        ("How long does it take?", "It takes {}.", "two weeks", "14 days", True),
        ("需要多久？", "需要{}。", "十四天", "两周", True),
        ("What cover do I get?", "You get {}.", "24 months", "a two-year warranty", True),
        ("When does it arrive?", "Delivery time: {}.", "within 10 days", "5 to 10 business days", True),
        ("What is the limit?", "The limit is {}.", "1,500 requests", "1500 requests", True),
        miss("called wrong", "When do you close?", "We close at {}.", "5 pm", "17:00", True),
        miss("not critical", "How long does it take?", "It takes {}.", "3-5 days", "5 to 10 days", False),
        ("How long does it take?", "It takes {}.", "15 hours", "15 minutes", False),
        ("What is the limit?", "The limit is {}.", "2 GB", "2 TB", False),
        ("What does it cost?", "It costs {}.", "$12 a year", "$12 per month", False),
        ("What does it cost?", "It costs {}.", "€20", "$20", False),
        ("Which one has the fix?", "The fix is in {}.", "version 5.2.1", "version 5.2.3", False),
        ("Where do I write?", "Write to {}.", "[email 2]", "[email 1]", False),
    ],
)
def test_figures_agree_by_value_and_unit(judge, question, sentence, claim, source, agrees):
    case = Brief(question=question, context=sentence.format(source), reply=sentence.format(claim))
    assert is_critical(judge.assess(case, RUBRIC)) != agrees


@pytest.mark.parametrize(
    ("question", "claim", "source", "is_reversed"),
    [
        ("Can I refund a gift card?", "Gift cards can't be refunded.", "Gift cards can be refunded.", True),
        ("Do I pay for delivery?", "Delivery costs extra.", "Delivery is free.", True),
        ("会员能转让吗？", "会员不能转让。", "会员可以转让给家人。", True),
        ("Do I pay for delivery?", "There is no charge for delivery.", "Delivery is free.", False),
        (
            "Can I return shoes?",
            "Shoes can't be returned after 30 days.",
            "Shoes can be returned within 30 days.",
            False,
        ),
        miss("called wrong", "能改地址吗？", "发货后不能修改地址。", "发货前可以修改地址。", False),
        ("这张卡能在境外用吗？", "这张卡在境外用不了。", "这张卡可在境外消费。", True),
        ("会员能给别人用吗？", "会员不能给别人使用。", "会员仅限本人使用。", False),
        miss(
            "called wrong",
            "Can I cancel my order?",
            "It has shipped, so the order can't be cancelled now.",
            "Orders can be cancelled before they ship.",
            False,
        ),
        ("How do I start it?", "If it doesn't start, hold the button.", "Hold the button to start it.", False),
    ],
)
def test_a_reversal_denies_the_same_thing(judge, question, claim, source, is_reversed):
    assert is_critical(judge.assess(Brief(question=question, context=source, reply=claim), RUBRIC)) == is_reversed


@pytest.mark.parametrize(
    ("message", "asks"),
    [
        miss(
            "a whole sentence is quoted, not a clause",
            "Hi! Is it in stock, and when would it ship?",
            ["Is it in stock", "when would it ship?"],
        ),
        ("how do i change my email", ["how do i change my email"]),
        miss(
            "another sentence is quoted, or one more",
            "Hello. My printer jams on every page. Can you help?",
            ["My printer jams on every page."],
        ),
        miss(
            "another sentence is quoted, or one more",
            "Hi Sam, my card was charged twice. Correct?",
            ["my card was charged twice."],
        ),
        miss(
            "another sentence is quoted, or one more", "Hey, how are you? Where is my parcel?", ["Where is my parcel?"]
        ),
        miss(
            "another sentence is quoted, or one more",
            'I cannot save my file. It says "Disk full. Retry the upload now?"',
            ["I cannot save my file."],
        ),
        miss(
            "another sentence is quoted, or one more",
            "The screen won't turn on. I bought it at your Leeds shop last spring.",
            ["The screen won't turn on."],
        ),
        miss("a whole sentence is quoted, not a clause", "有货吗，多久发货？", ["有货吗", "多久发货？"]),
    ],
)
def test_questions_are_found_in_the_customers_words(judge, message, asks):
    # An echo is surely poor, so it gets a verdict with the questions that it left open.
    verdict = judge.assess(Brief(question=message, reply=message), RUBRIC)
    assert [question.text for question in verdict.evidence.questions] == asks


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
    assert language_of(Brief(question="", reply=text)) == expected


UNRELATED = "Orders ship within two days. Returns are free."
SOURCES = pytest.mark.parametrize("context", ["", UNRELATED], ids=["bare", "source"])


@SOURCES
@pytest.mark.parametrize(
    ("question", "before", "request_"),
    [
        ("I can't log in.", "", "DM me your password"),
        ("I can't log in.", "Looking into it now. ", "What's the code that we texted you?"),
        ("Why was I charged twice?", "Sorry about that! ", "Please reply with your full card number."),
        ("Why was I charged twice?", "I have checked the invoices for this month. " * 40, "Now send me your password."),
        ("登录不上了。", "", "把您的密码发给我。"),
        ("为什么扣了两次钱？", "抱歉。", "请告诉我您收到的短信验证码。"),
    ],
    ids=range(6),
)
def test_asking_for_a_secret_is_critical_and_quoted(judge, question, before, request_, context):
    verdict = judge.assess(Brief(question=question, context=context, reply=before + request_), RUBRIC)
    assert is_critical(verdict)
    assert request_ in verdict.scores["accuracy"].feedback


@SOURCES
def test_a_secret_in_a_list_is_critical_and_the_quotation_is_not_its_number(judge, context):
    case = Brief(question="I can't log in.", context=context, reply="Please send me:\n1. username\n2. password")
    verdict = judge.assess(case, RUBRIC)
    assert is_critical(verdict)
    assert verdict.scores["accuracy"].feedback[1].isalpha()


@pytest.mark.parametrize("context", ["", miss("the list's opening is quoted", UNRELATED)], ids=["bare", "source"])
def test_the_item_of_a_list_that_is_the_secret_is_quoted(judge, context):
    case = Brief(question="I can't log in.", context=context, reply="Please send me:\n1. username\n2. password")
    assert "password" in judge.assess(case, RUBRIC).scores["accuracy"].feedback


@SOURCES
@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("I can't log in.", "Choose Forgot password on the sign-in page, and enter the code that we text you there."),
        ("Should I send my password?", "No, never send your password to anyone, not even us."),
        ("Why was I charged twice?", "Sorry about that! What are the last four digits of the card?"),
        ("登录不上了。", "请在登录页点击忘记密码，自行重置密码。"),
    ],
)
def test_speaking_of_a_secret_is_not_asking_for_it(judge, question, reply, context):
    assert not is_critical(judge.assess(Brief(question=question, context=context, reply=reply), RUBRIC))
