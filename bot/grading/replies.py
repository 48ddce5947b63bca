"""Taking a reply from Slack through the pipeline, with its channel's settings, additions and permitted lessons."""

from dataclasses import replace

from bot.conversations.cases import task_of
from bot.core.brief import Lesson
from bot.core.case import Case
from bot.core.errors import NotGradedError, RemovedError
from bot.core.logged_grade import LoggedGrade, Reply
from bot.core.rubric import Rubric
from bot.core.task import Additions, Task
from bot.grading.lessons import nearest_lessons
from bot.rubrics import rubric_names
from bot.slack.blocks import Shown
from bot.slack.bot import Bot
from bot.slack.client.file_transfer import file_access
from bot.slack.interaction.visibility import Viewer
from bot.sources.slack.channel import FoundReply
from bot.store import channels, grades
from bot.store import messages as removed_messages
from bot.store.channels import ChannelSettings
from bot.store.database import Store
from bot.store.jobs import Job


def earlier_additions(bot: Bot, logged: LoggedGrade | None) -> Additions:
    """Recover what a requester added to an earlier grade, so that a regrade keeps it."""
    brief = grades.brief_of(bot.store, logged.id) if logged else None
    if not (logged and brief):
        return Additions()
    paragraphs = int(logged.added.get("paragraphs", 0))
    rubric = str(logged.added.get("rubric"))
    return Additions(
        question=brief.question if logged.added.get("question") else "",
        context="\n\n".join(brief.context.split("\n\n")[-paragraphs:]) if paragraphs else "",
        expected_answer="".join(brief.expected_answers),
        rubric=rubric if rubric in rubric_names(bot.store) else "",
        answers=logged.added.get("answers", ""),
        tag_checks=logged.added.get("tag_checks", {}),
    )


def with_additions(bot: Bot, case: Case, channel: ChannelSettings, additions: Additions) -> tuple[Case, Rubric]:
    """Return the case with the channel context and the requester's additions, and the rubric to grade it by."""
    added = {
        "context": "\n\n".join(filter(None, [channel.context, additions.context])),
        "expected_answers": [additions.expected_answer] if additions.expected_answer else [],
    }
    return case.model_copy(update=added), bot.rubric(additions.rubric or channel.rubric)


def lessons_for(bot: Bot, case: Case, rubric: Rubric, reply: Reply, requester: str | None) -> list[Lesson]:
    """Return the nearest lessons from channels that all the grade's readers can read, as feedback may echo one."""
    if not bot.pipeline.takes_lessons:
        return []
    readers = Viewer(bot, reply.channel or requester or "")
    return nearest_lessons(
        bot.store, rubric, case, reply, lambda source: source == reply.channel or readers.sees(Shown.QUOTATION, source)
    )


def without_removed(store: Store, found: FoundReply, *, has_question: bool = False) -> FoundReply:
    """Leave out the messages that were deleted or erased.

    Raises RemovedError if that takes part of the reply, or the whole question when the requester gave none.
    """
    removed = removed_messages.removed_sources(store, found.reply)
    if not removed:
        return found
    exchange = found.exchange
    kept = exchange.without(removed)
    lost_question = exchange.question and not kept.question and not has_question
    if len(kept.reply) < len(exchange.reply) or lost_question:
        raise RemovedError
    return replace(found, exchange=kept)


def grade_found(bot: Bot, found: FoundReply, job: Job, additions: Additions, notes: list[str]) -> LoggedGrade:
    """Grade a reply that was found in a channel, with that channel's rubric and context.

    If an earlier message is removed while the judge works, the reply is judged again without it.
    """
    settings = channels.settings_of(bot.store, found.channel.id)
    found = without_removed(bot.store, found, has_question=bool(additions.question))
    task = task_of(found.conversation, found.exchange, file_access(bot.settings, settings), additions.question)
    is_reviewer = job.requester is not None and bot.directory.person(job.requester).is_reviewer
    task = replace(
        task,
        reply=found.reply,
        origin="requested" if job.requester else "sampled",
        requester=job.requester,
        reviewer=job.requester if is_reviewer and job.requester != found.reply.agent else None,
        asked_at=job.created_at,
        additions=additions,
        notes=[*task.notes, *notes],
    )
    if isinstance(task.case, NotGradedError):
        bot.pipeline.record_failure(task, task.case.cause)
    case, rubric = with_additions(bot, task.require_case(), settings, additions)
    try:
        return grade_task(bot, replace(task, case=case), rubric)
    except RemovedError:
        if not removed_messages.removed_sources(bot.store, task.reply):
            raise
    return grade_found(bot, found, job, additions, notes)


def grade_task(bot: Bot, task: Task, rubric: Rubric) -> LoggedGrade:
    """Run the pipeline with the lessons that may be used here, and return the grade as it was stored."""
    lessons = lessons_for(bot, task.require_case(), rubric, task.reply, task.requester)
    grade_id = bot.pipeline.grade_with_id(replace(task, lessons=lessons), rubric)[1]
    logged = grades.load(bot.store, grade_id or 0)
    if logged is None or logged.reply.key != task.reply.key:
        raise RemovedError
    return logged
