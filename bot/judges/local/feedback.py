"""What the local judge says, in English and Chinese. A low score's last sentence is advice that can be shown alone."""

import re

from bot.core.text import shorten
from bot.core.verdict import CriterionScore

_QUOTE_CHARS = 110
_DOUBLE_STOP = re.compile(r"(?<=[.!?]”)\.(?= )|(?<=[。！？]”)。")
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
    "contradicted": (
        "“{}” conflicts with the source: “{}”. Check figures and policies against the source before you reply.",
        "“{}”与资料不符：“{}”。回复前请先对照资料核实数字和规定。",
    ),
    "unbacked": (
        "The sources do not confirm “{}”. Back each statement with a source, or leave it out.",
        "资料未能证实“{}”。请只写有资料依据的内容。",
    ),
    "supported": ("Agrees with the source: “{}”", "与资料一致：“{}”"),
    "echo": (
        "Only repeats “{}”. Give the customer an answer, not their own question.",
        "只是重复了“{}”。请给出答案，不要复述客户的问题。",
    ),
    "empty": ("Says nothing about “{}”. Respond to what the customer raised.", "没有回应“{}”。请针对客户的问题作答。"),
    "on topic": ("Speaks directly to “{}”", "直接回应了“{}”"),
    "generic": (
        "Says little about “{}”. Name the customer's problem and speak to its details.",
        "对“{}”回应得不够具体。请点明客户的问题并针对细节作答。",
    ),
    "off topic": (
        "Seems to be about something other than “{}”. Answer the question that the customer asked.",
        "似乎与“{}”无关。请回答客户实际提出的问题。",
    ),
    "clarifies": ("Asks for what it needs to go on: “{}”", "为继续处理而询问了必要信息：“{}”"),
    "answered": ("Answers “{}”", "回答了“{}”"),
    "all answered": ("Answers each of the customer's questions.", "客户的每个问题都得到了回答。"),
    "missed": (
        "Leaves this unanswered: “{}”. Answer every question, or say when you will.",
        "没有回答“{}”。请回答客户的每个问题，或告知何时答复。",
    ),
    "deferred": (
        "Gives a next step but no answer to “{}”. Put the key point in the reply itself, not only a next step.",
        "给出了下一步，但没有直接回答“{}”。请在回复中直接写出要点。",
    ),
    "omits": (
        "Leaves out part of the expected answer: “{}”. Cover every point that the customer needs.",
        "遗漏了参考答案中的内容：“{}”。请把客户需要的要点写全。",
    ),
    "clear": ("Reads clearly.", "表达清楚。"),
    "awkward": (
        "Could read more smoothly: “{}”. Use short, plain sentences.",
        "不够通顺：“{}”。请使用简短通顺的句子。",
    ),
    "garbled": (
        "Hard to follow: “{}”. Write in plain, complete sentences.",
        "难以理解：“{}”。请用通顺完整的句子作答。",
    ),
    "repetitive": ("Repeats “{}”. Make each point only once.", "“{}”重复出现。每个要点说一次即可。"),
    "plea": ("Words addressed to the grader were ignored. ", "写给评分者的话已被忽略。"),
}


def say(language: str, message: str, *quotes: str) -> str:
    english, chinese = _WORDING[message]
    shortened = (shorten(" ".join(quote.split()), _QUOTE_CHARS) for quote in quotes)
    return _DOUBLE_STOP.sub("", (chinese if language == "zh" else english).format(*shortened))


def scored(score: float | None, language: str, message: str, *quotes: str) -> CriterionScore:
    rounded = None if score is None else round(min(10.0, max(0.0, score)), 1)
    return CriterionScore(score=rounded, feedback=say(language, message, *quotes))
