"""Turning past conversations into tasks for `grader import`, by the same rules as live grading.

This module holds what the imports from Slack and from help desks share.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.core.logged_grade import Origin, Reply
from bot.core.task import Task


@dataclass(frozen=True)
class ReplyFilter:
    """Which replies to import: those written from `since` on, by these `agents` (or anyone), and a random share."""

    since: float = 0
    percent: float = 100
    agents: Sequence[str] = ()


def imported(task: Task, reply: Reply, context: str = "", origin: Origin = "imported") -> Task:
    """Label a conversation's task with the reply that it is for, and give it its channel's context."""
    case = task.case
    if task.valid_case:
        case = task.valid_case.model_copy(update={"id": reply.key, "context": context})
    return replace(task, case=case, id=reply.key, reply=reply, origin=origin)
