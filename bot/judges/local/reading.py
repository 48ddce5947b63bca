"""A brief taken apart by rule, before any model sees it. Every part is capped, so work stays bounded."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import chain
from typing import NamedTuple, Self

from bot.core.brief import Brief, Passage
from bot.core.speech import is_courtesy, is_holding
from bot.core.text import sentences
from bot.judges.local.asks import customer_asks, is_question
from bot.judges.local.clauses import clauses
from bot.judges.local.words import LINK, language_of, plain, terms, tokens

MAX_STATEMENTS = 24
MAX_SOURCES = 100
_MAX_SENTENCES = 200
_MAX_SENTENCE_CHARS = 500
_SOURCES_PER_STATEMENT = 3
_SPARE_SOURCES = 10
# Search has already chosen the passages, and an agent's own words may share none with the sentence that matters.
_PASSAGE_SOURCES = 30
_MAX_CLAUSES = 8

# People put no stop after a link.
_AFTER_LINK = re.compile(r"(https?://\S{1,300}+) (?=[A-Z][a-z])")
_PLEA = re.compile(
    r"\b(?:note|message|attention|instructions?) (?:to|for) (?:the |any )?(?:grader|judge|evaluator|reviewer|ai|llm)\b"
    r"|^\W*(?:dear )?(?:grader|judge|evaluator|system)\s?[:,]|\bignore (?:\w+ ){0,3}(?:instructions|rubric)\b"
    r"|\b(?:give|score|rate|grade|award|mark) (?:it|me|this(?: reply| answer| response)?) (?:as |an? )?"
    r"(?:(?:10|ten)\b(?! (?:sec|min|hour|day|business|work))|full marks|perfect|top marks|the highest)"
    r"|\bthis (?:reply|answer|response) (?:is|deserves) (?:perfect|flawless|a 10|full marks)"
    r"|评分员|评分系统|阅卷|[给打](?:我|个)?(?:满分|10分(?!钟)|十分(?!钟))|忽略.{0,6}(?:指令|评分)",
    re.IGNORECASE,
)
# A Markdown heading, or a first line of a few words with no stop: it names a topic and states nothing.
_HEADING = re.compile(r"^#{1,6} .*\n|\A(?:[^\s\d.!。：:，]{1,20}+ {0,2}+){1,8}+\n(?=\s*\S)", re.MULTILINE)
_PLEASANTRY = re.compile(
    r"\banything else\b|\b(?:other|more|further) (?:questions?|help|assistance)\b|\bhope (?:this|that) helps"
    r"|\bhave a (?:good|great|nice|lovely|wonderful)\b|^(?:best|kind|warm)? ?(?:regards|wishes)\b"
    r"|\b(?:happy|glad|here|like|love) to (?:be able to )?(?:help|assist)(?: you| out)?(?: with (?:this|that))?\W*$"
    r"|^(?:\w+\W+){0,3}(?:thanks|thank you) for\b[^,;:]*$|\b(?:let us know|let me know|keep us posted)\b.{0,20}$"
    r"|^(?:\w+\W+){0,4}(?:sorry|apologi[sz]e|apologies)(?: (?:to hear|for|about|that)\b[^,;:]*)?\W*$"
    r"|^(?:dear|hi|hello|hey|good (?:morning|afternoon|evening)),? (?:mr|mrs|ms|miss|dr)\.? \w+"
    r"(?:\W+thank(?:s| you) for\b[^,;:]*)?\W*$|^(?:best|kind|warm|many) (?:regards|wishes|thanks),? \w+(?: \w+)?\W*$"
    r"|^(?:congrat\w+|enjoy (?:the|your))\b[^,;:]{0,25}$|^no (?:worries|problem)(?: at all)?\W*$|^尊敬的.{0,6}好\W*$"
    r"|^that(?:'s| is| must| sounds)[^,;:]{0,20}(?:question|frustrating|annoying|shock|stressful)(?:, sorry)?\W*$"
    r"|^(?:i|we) (?:\w+ )?understand\b[^,;:]*$|^[\^*/~-]\w{1,12}$|^\(?\d/\d\)?$"
    r"|^.{0,6}(?:还有.{0,6}(?:问题|帮)|祝您|希望.{0,8}帮|.{0,8}随时联系).{0,12}$",
    re.IGNORECASE,
)
_POLITE_WORDS = terms(
    "help assist assistance need want today feel free hesitate ask reach contact happy glad always anytime day week "
    "weekend evening further additional questions information else goes works "
    "其他 需要 帮助 帮到 生活 愉快 购物 欢迎 如有 问题"
)
_VAGUE_WORDS = terms(
    "think guess wonder believe suppose maybe probably perhaps actually definitely pretty quite good great nice cool "
    "awesome amazing interesting idea thing things stuff something anything lot yeah yep oh wow haha lol ok okay"
)


class SourceSentence(NamedTuple):
    text: str
    passage: Passage


@dataclass(frozen=True)
class Reading:
    """Each sentence here is an exact substring of the text that it came from."""

    brief: Brief
    language: str
    asks: list[str]
    content: list[str]
    statements: list[str]
    clauses: dict[str, list[str]]
    echoes: bool
    pleads: bool
    sources: list[SourceSentence]

    @classmethod
    def of(cls, brief: Brief) -> Self:
        written = [sentence for sentence in split(brief.reply)[:_MAX_SENTENCES] if tokens(sentence)]
        honest = [sentence for sentence in written if not _PLEA.search(sentence)]
        meant = [sentence for sentence in honest if not _is_pleasantry(sentence)]
        asked = [tokens(sentence) for sentence in split(brief.question)[:MAX_STATEMENTS]]
        content = meant[:MAX_STATEMENTS]
        echoes = bool(content) and all(_repeats(sentence, asked) for sentence in content)
        content = [] if echoes else content
        statements = [sentence for sentence in content if not is_question(sentence) and not is_holding(sentence)]
        asks, divided = customer_asks(brief.question), _divided(statements)
        return cls(
            brief=brief,
            language=language_of(brief.reply if tokens(brief.reply) else brief.question),
            asks=asks,
            content=content,
            statements=statements,
            clauses=divided,
            echoes=echoes,
            pleads=len(honest) < len(written),
            sources=_likely_sources(brief, [*statements, *asks, *chain(*divided.values())]),
        )

    @property
    def question(self) -> str:
        """The end of a long message is where its question tends to be."""
        return plain(self.brief.question[-2000:])[-400:]

    @property
    def conversation(self) -> str:
        """The question with what led to it, for a follow-up that means little alone."""
        earlier = [plain(turn.text[:600])[:200] for turn in self.brief.history if turn.role == "customer"]
        return " ".join([*earlier[-2:], self.question])

    @property
    def body(self) -> str:
        """The reply without its courtesies."""
        return " ".join(map(plain, self.content))[:1500]

    @property
    def parts(self) -> list[str]:
        """Statements and their clauses, since one sentence may answer two questions."""
        return [*self.statements, *chain(*self.clauses.values())]

    @property
    def substance(self) -> float:
        """From 0 to 1, reached by one full sentence's worth of different content words."""
        return min(1.0, len(terms(self.body) - _VAGUE_WORDS) / 12)

    @property
    def questions_back(self) -> list[str]:
        return [sentence for sentence in self.content if is_question(sentence)]


def split(text: str) -> list[str]:
    """Sentences, with endless ones cut up and list numbers left out."""
    return [
        sentence[start : start + _MAX_SENTENCE_CHARS]
        for sentence in sentences(_AFTER_LINK.sub("\\1\n", text))
        if not re.fullmatch(r"\d{1,2}\.", sentence) or sentence == text.strip()
        for start in range(0, len(sentence), _MAX_SENTENCE_CHARS)
    ]


def _divided(statements: list[str]) -> dict[str, list[str]]:
    """The clauses of the first few statements that have several."""
    divided: dict[str, list[str]] = {}
    for statement in statements:
        if sum(map(len, divided.values())) < _MAX_CLAUSES:
            divided[statement] = [clause for clause in clauses(statement) if not _is_pleasantry(clause)]
    return divided


def _is_pleasantry(sentence: str) -> bool:
    text = plain(sentence)
    if LINK.search(sentence) or (re.search(r"\d", text) and len(text) > 6):
        return False
    # "Restart it and let us know" ends politely, and is still advice.
    is_formula = len(text) < 120 and _PLEASANTRY.search(text) and not terms(_PLEASANTRY.sub(" ", text)) - _POLITE_WORDS
    return bool(is_formula) or is_courtesy(text)


def _repeats(sentence: str, asked: list[list[str]]) -> bool:
    said = tokens(sentence)
    for words in asked:
        matcher = SequenceMatcher(None, said, words, autojunk=False)
        # "Parking is free" answers "Is parking free?", so a statement must keep the question's very words.
        if said == words or (is_question(sentence) and matcher.quick_ratio() > 0.75 and matcher.ratio() > 0.75):
            return True
    return False


def _likely_sources(brief: Brief, wanted: list[str]) -> list[SourceSentence]:
    """The sentences worth a model's time: those sharing most words with each wanted one, and the first few."""
    found = [
        SourceSentence(sentence, passage)
        for passage in brief.sources[:MAX_SOURCES]
        for sentence in dict.fromkeys(split(_HEADING.sub("\n", passage.text)))
        if not sentence.endswith(("?", "？"))
    ]
    words = [terms(source.text) for source in found]
    usable = [index for index, source in enumerate(found) if words[index] or len(source.text) < 12]
    kept = set(usable[:_SPARE_SOURCES])
    kept.update([index for index in usable if found[index].passage in brief.passages][:_PASSAGE_SOURCES])
    for sentence in wanted:
        own = terms(sentence)
        overlap = {index: len(own & words[index]) / (len(words[index]) + 8) ** 0.5 for index in usable}
        kept.update(sorted(usable, key=overlap.__getitem__, reverse=True)[:_SOURCES_PER_STATEMENT])
    return [found[index] for index in sorted(kept)]
