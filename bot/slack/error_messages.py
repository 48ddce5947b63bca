"""The one place where an error becomes a sentence for a person."""

import logging
import secrets
import traceback

from bot.core.errors import GraderError, NotGradedError, StoreError
from bot.slack.api import SlackUnavailableError

log = logging.getLogger(__name__)


def explain(error: Exception) -> str:
    """Where an operator may need to look, the sentence and the log share a reference."""
    if isinstance(error, GraderError) and not isinstance(error, NotGradedError | StoreError | SlackUnavailableError):
        return str(error)
    reference = secrets.token_hex(4)
    if isinstance(error, GraderError):
        log.warning("ref %s: %s", reference, error.cause if isinstance(error, NotGradedError) else error)
        return f"{'Not graded. ' * isinstance(error, NotGradedError)}{error} (ref {reference})"
    # The frames only: an exception's own text may quote a customer.
    log.error("ref %s: %s\n%s", reference, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return f"Something went wrong on our side; give whoever runs the bot this reference: {reference}."
