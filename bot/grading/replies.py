"""Grading a reply that was found in a conversation, without the messages that have been removed."""

from bot import removal
from bot.conversations.cases import FoundReply
from bot.core.errors import EditedError, RemovedError
from bot.core.logged_grade import LoggedGrade
from bot.core.task import Additions, Request
from bot.grading.grader import Grader
from bot.rubrics import rubric_names
from bot.store import grades
from bot.store.database import Store


def earlier_additions(store: Store, logged: LoggedGrade | None) -> Additions:
    """Recover what a requester added to an earlier grade, so that a regrade keeps it."""
    brief = grades.brief_of(store, logged.id) if logged else None
    if not (logged and brief):
        return Additions()
    paragraphs = int(logged.added.get("paragraphs", 0))
    rubric = str(logged.added.get("rubric"))
    return Additions(
        question=brief.question if logged.added.get("question") else "",
        context="\n\n".join(brief.context.split("\n\n")[-paragraphs:]) if paragraphs else "",
        expected_answer="".join(brief.expected_answers),
        rubric=rubric if rubric in rubric_names(store) else "",
        answers=logged.added.get("answers", ""),
        tag_checks=logged.added.get("tag_checks", {}),
    )


def without_removed(store: Store, found: FoundReply, *, has_question: bool = False) -> FoundReply:
    """Leave out the messages that were removed, or have lost words since they were read.

    Raises RemovedError or EditedError if that takes part of the reply, or the question when the requester gave none.
    """
    removed, edited = removal.left_out(store, found.reply.traces)
    if not (removed or edited):
        return found
    exchange = found.exchange
    kept = exchange.without(removed | edited)
    if len(kept.reply) < len(exchange.reply) or (exchange.question and not kept.question and not has_question):
        raise RemovedError if removed else EditedError
    return FoundReply(found.conversation, kept)


def grade_found(grader: Grader, found: FoundReply, request: Request) -> LoggedGrade:
    """Grade a reply now. If an earlier message is removed while the judge works, it is judged again without it."""
    assert grader.store
    while True:
        found = without_removed(grader.store, found, has_question=bool(request.additions.question))
        try:
            return grader.grade(found.task(request))
        except RemovedError:
            if not removal.left_out(grader.store, found.reply.traces)[0]:
                raise
