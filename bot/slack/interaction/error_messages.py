"""Turning an error into a sentence for the agent or lead who reads it in Slack.

Our errors read "the cause; the remedy". If only the operator can apply the remedy, it goes to the log, and the person
in Slack gets the cause, whom to ask, and a reference that leads the operator to that line of the log.
"""

import logging
import secrets
import traceback

from bot.core.errors import (
    GraderError,
    JudgeError,
    NotGradedError,
    RubricError,
    SettingsError,
    StoreBusyError,
    StoreError,
)
from bot.slack.client.api import SlackRefusedError, SlackUnavailableError

log = logging.getLogger(__name__)

# The model declined to read this one thread, which no setting changes.
_FAULTS_OF_THE_CASE = ("content filter", "model refusal")


def _is_for_the_operator(error: GraderError) -> bool:
    if isinstance(error, JudgeError):
        return error.cause not in _FAULTS_OF_THE_CASE
    if isinstance(error, SlackRefusedError):
        return error.code == "missing_scope"
    if isinstance(error, StoreBusyError):
        return False
    return isinstance(error, SettingsError | RubricError | StoreError | SlackUnavailableError)


def cause_of(error: GraderError) -> str:
    """Say what went wrong, without any remedy that only the operator could apply."""
    if not _is_for_the_operator(error):
        return str(error)
    if isinstance(error, SettingsError):
        return "The bot is not set up for that."
    cause = str(error).partition("; ")[0].rstrip(".")
    return f"The rubric cannot be used: {cause}." if isinstance(error, RubricError) else f"{cause}."


def explain(error: Exception) -> str:
    """Return the whole message for a request that failed, and log what the operator would need to know."""
    reference = secrets.token_hex(4)
    if not isinstance(error, GraderError):
        # The frames only: an exception's own text may quote a customer.
        frames = "".join(traceback.format_tb(error.__traceback__))
        log.error("ref %s: %s\n%s", reference, type(error).__name__, frames)
        return f"Something went wrong on our side; give whoever runs the bot this reference: {reference}."

    message = f"Not graded. {cause_of(error)}" if isinstance(error, NotGradedError) else cause_of(error)
    if _is_for_the_operator(error):
        log.warning("ref %s: %s", reference, _for_the_log(error))
        return f"{message} If it happens again, ask whoever runs the bot (ref {reference})."
    if isinstance(error, NotGradedError | StoreError):
        log.warning("ref %s: %s", reference, error.cause if isinstance(error, NotGradedError) else error)
        return f"{message} (ref {reference})"
    return message


def _for_the_log(error: GraderError) -> str:
    """Describe an error for the log, without any customer's text."""
    if isinstance(error, JudgeError) and error.cause == "unusable answer":
        # The description of a broken answer may quote the model, and so the customer. The remedy never does.
        return f"{error.cause}; {str(error).rpartition('; ')[2]}" if "; " in str(error) else error.cause
    return f"{error.cause}: {error}" if isinstance(error, JudgeError) else str(error)
