"""What the local judge says, in English and Chinese."""

from bot.core.text import shorten
from bot.core.verdict import CriterionScore

_QUOTE_CHARS = 110
_WORDING = {
    "no method": (
        "The local judge has no method for this criterion; the LLM judge has.",
        "本地评分器无法评估此项，请使用 LLM 评分器。",
    ),
    "language": (
        "The local judge reads only English and Chinese; the LLM judge reads other languages.",
        "本地评分器仅支持中文和英文，其他语言请使用 LLM 评分器。",
    ),
    "no source": (
        "Accuracy cannot be assessed: there is no source to check the reply against.",
        "无法评估准确性：没有可供核对的资料。",
    ),
    "no claim": (
        "Accuracy cannot be assessed: the reply states nothing that can be compared with the sources.",
        "无法评估准确性：回复中没有可与资料比对的内容。",
    ),
    "contradicted": ("“{}” conflicts with the source: “{}” Correct it.", "“{}”与资料不符：“{}”请更正。"),
    "unbacked": ("The sources do not confirm “{}” Check it.", "资料未能证实“{}”，请核实。"),
    "supported": ("Agrees with the source: “{}”", "与资料一致：“{}”"),
    "echo": ("Only repeats the question. Answer it: “{}”", "只是重复了问题，请回答：“{}”"),
    "empty": ("Says nothing about what the customer raised: “{}”", "没有回应客户的问题：“{}”"),
    "on topic": ("Speaks directly to “{}”", "直接回应了“{}”"),
    "generic": ("Could be more specific. Tie it to the customer's words: “{}”", "可以更具体，请紧扣客户的问题：“{}”"),
    "off topic": ("Seems to be about something else. The customer wrote: “{}”", "似乎答非所问。客户问的是：“{}”"),
    "clarifies": ("Asks for what it needs to go on: “{}”", "为继续处理而询问了必要信息：“{}”"),
    "answered": ("Answers “{}”", "回答了“{}”"),
    "all answered": ("Answers each of the customer's questions.", "客户的每个问题都得到了回答。"),
    "missed": ("Leaves this unanswered: “{}” Answer it, or say when you will.", "没有回答“{}”，请补充或告知何时答复。"),
    "deferred": (
        "Gives a next step but no answer to “{}” Add the key point if you can.",
        "给出了下一步，但没有直接回答“{}”，可补充要点。",
    ),
    "omits": ("Leaves out part of the expected answer: “{}”", "遗漏了参考答案中的内容：“{}”"),
    "clear": ("Reads clearly.", "表达清楚。"),
    "awkward": ("Could read more smoothly. Reword from “{}”", "不够通顺，建议从“{}”开始修改。"),
    "garbled": ("Hard to follow. Rewrite it in plain sentences: “{}”", "难以理解，请用通顺的句子重写：“{}”"),
    "repetitive": ("Repeats itself. Say this once: “{}”", "内容重复，说一次即可：“{}”"),
    "plea": (" Words addressed to the grader were ignored.", "写给评分者的话已被忽略。"),
}


def say(language: str, message: str, *quotes: str) -> str:
    english, chinese = _WORDING[message]
    shortened = (shorten(" ".join(quote.split()), _QUOTE_CHARS) for quote in quotes)
    return (chinese if language == "zh" else english).format(*shortened)


def scored(score: float | None, language: str, message: str, *quotes: str) -> CriterionScore:
    rounded = None if score is None else round(min(10.0, max(0.0, score)), 1)
    return CriterionScore(score=rounded, feedback=say(language, message, *quotes))
