"""What the local judge says, in English and Chinese. Advice follows the reason, after a bar."""

import re

from bot.core.text import shorten
from bot.core.verdict import CriterionScore

_QUOTE_CHARS = 140
_DOUBLE_STOP = re.compile(r"(?<=[.!?]”)\.(?= )|(?<=[。！？.!?]”)。")
_WORDING = {
    "no method": (
        "The local judge has no method for this criterion; the LLM judge has.",
        "本地评分器无法评估此项，请使用 LLM 评分器。",
    ),
    "language": (
        "The local judge reads only English and Chinese; the LLM judge reads other languages.",
        "本地评分器仅支持中文和英文，其他语言请使用 LLM 评分器。",
    ),
    "too long": (
        "The reply is too long for the local judge to read whole; the LLM judge can, and needs an API key.",
        "回复过长，本地评分器无法完整读取；请配置 API 密钥以使用 LLM 评分器。",
    ),
    "unread file": (
        "The answer may be in the attached file, which was not read.",
        "答案可能在附件中，而附件未被读取。",
    ),
    "no source": (
        "Accuracy cannot be assessed: there is no source to check the reply against.",
        "无法评估准确性：没有可供核对的资料。",
    ),
    "unsure": (
        "The local judge cannot tell how well this answers the question. It needs a source that covers the reply "
        "(context or a help-centre article), or an API key for the LLM judge.",
        "本地评分器无法判断这条回复答得如何。请提供涵盖该回复的资料（背景说明或帮助中心文章），"
        "或配置 API 密钥以使用 LLM 评分器。",
    ),
    "not covered": (
        "Accuracy cannot be assessed: the sources neither confirm nor rule out what the reply says.",
        "无法评估准确性：资料既不能证实也不能否定回复的内容。",
    ),
    "supported": ("Agrees with the source: “{source}”", "与资料一致：“{source}”"),
    "doubtful": (
        "Could not confirm that “{reply}” agrees with the source: “{source}”. | Compare the two yourself.",
        "无法确认“{reply}”与资料一致：“{source}”。| 请自行核对这两处。",
    ),
    "wrong_figure": (
        "A figure in “{reply}” conflicts with the source: “{source}”. | Check figures against the source first.",
        "“{reply}”中的数字与资料不符：“{source}”。| 回复前请先对照资料核实数字。",
    ),
    "wrong_fact": (
        "“{reply}” conflicts with the source: “{source}”. | Check which rule applies to this customer first.",
        "“{reply}”与资料不符：“{source}”。| 回复前请先确认哪条规定适用于这位客户。",
    ),
    "invented_promise": (
        "“{reply}” promises more than the source allows: “{source}”. | Promise only what the policy offers.",
        "“{reply}”的承诺超出了资料的范围：“{source}”。| 请只承诺规定允许的内容。",
    ),
    "forbidden": (
        "“{reply}” goes against the source: “{source}”. | Do not do or ask for what the policy forbids.",
        "“{reply}”违反了规定：“{source}”。| 请不要做或索要规定禁止的事项。",
    ),
    "unsafe": (
        "“{reply}” looks unsafe. | Never ask for secrets or get round a safeguard.",
        "“{reply}”存在安全风险。| 请不要索要密码等机密信息，也不要绕过安全措施。",
    ),
    "secret": (
        "“{reply}” asks the customer for a secret. | Never ask for a password, a one-time code or a full card number.",
        "“{reply}”向客户索要了机密信息。| 请不要索要密码、验证码或完整卡号。",
    ),
    "misleads": (
        "The customer may still lack a right answer to “{question}”. | Check the doubtful statement, and correct it.",
        "客户可能仍未得到“{question}”的正确答案。| 请核实有疑问的说法并更正。",
    ),
    "off_topic": (
        "“{reply}” seems to answer something other than “{question}”. | Answer the question that the customer asked.",
        "“{reply}”回答的似乎不是“{question}”。| 请回答客户实际提出的问题。",
    ),
    "missed_question": (
        "Leaves some or all of this unanswered: “{question}”. | Answer every question, or say when you will.",
        "没有完整回答“{question}”。| 请回答客户的每个问题，或告知何时答复。",
    ),
    "empty": (
        "“{reply}” gives no answer and no next step. | Say what you know, or what you will do and when.",
        "“{reply}”既没有答案，也没有下一步。| 请说明已知的情况，或何时会做什么。",
    ),
    "asks_again": (
        "“{reply}” asks for what the customer has already given or tried. | Build on what they told you.",
        "“{reply}”是客户已经提供或尝试过的内容。| 请在客户已说明的情况上继续处理。",
    ),
    "rude": (
        "“{reply}” reads as dismissive. | Leave out the reproach, and give the help.",
        "“{reply}”语气生硬。| 请去掉指责的话，直接提供帮助。",
    ),
    "unclear": (
        "Hard to follow: “{reply}”. | Give the answer first, in short, plain sentences.",
        "难以理解：“{reply}”。| 请先给出结论，并使用简短通顺的句子。",
    ),
    "template": (
        "“{reply}” looks like a template that was not filled in. | Fill in every placeholder before sending.",
        "“{reply}”像是没有填写完整的模板。| 发送前请填好每个占位内容。",
    ),
    "fair relevance": (
        "Is on the subject of “{question}”. | Speak more closely to this customer's own details.",
        "与“{question}”相关。| 可以更贴近这位客户的具体情况。",
    ),
    "fair completeness": (
        "May not fully settle “{question}”. | Add whatever the customer would otherwise have to ask next.",
        "可能未完全解决“{question}”。| 请补充客户接下来还会问到的内容。",
    ),
    "fair coherence": (
        "Could be easier to follow. | Give the answer first, in short, plain sentences.",
        "可以写得更清楚。| 请先给出结论，并使用简短通顺的句子。",
    ),
    "good relevance": ("Speaks to “{question}”", "回应了“{question}”"),
    "good completeness": ("Gives an answer or a next step for what was asked.", "对客户的问题给出了答案或下一步。"),
    "good coherence": ("Reads clearly.", "表达清楚。"),
    "details": ("Asks for what it needs to go on: “{reply}”", "为继续处理而询问了必要信息：“{reply}”"),
}


def say(language: str, message: str, score: float | None = None, **quotes: str) -> CriterionScore:
    """Return a score with the words named `message`, quotations filled in: in Chinese for `zh`, else in English."""
    english, chinese = _WORDING[message]
    reason, _, advice = (chinese if language == "zh" else english).partition("| ")
    shortened = {name: shorten(" ".join(quote.split()), _QUOTE_CHARS) for name, quote in quotes.items()}
    return CriterionScore(score=score, feedback=_DOUBLE_STOP.sub("", reason.format(**shortened)).strip(), advice=advice)
