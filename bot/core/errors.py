"""Errors whose message is written for the user: the cause, then the remedy."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bot.core.verdict import Usage


class GraderError(Exception):
    """Something the user can understand and act on."""


class SettingsError(GraderError):
    """A setting is missing or wrong."""


class RubricError(GraderError):
    """A rubric cannot be found or is malformed."""


class InputError(GraderError):
    """A case, file or request cannot be used as it is."""


class TemporaryError(GraderError):
    """The same request may work later, after at least `retry_after` seconds."""

    retry_after: float = 0
    # Most likely over in seconds, and so not worth telling anyone of at once.
    is_hiccup = False


class FileUnavailableError(TemporaryError):
    """An attached file could not be fetched just now."""


class StoreError(TemporaryError):
    """The database cannot be opened or written."""


class StoreBusyError(StoreError):
    """Another writer has the database; the same write will work later."""


class RemovedError(GraderError):
    """A message was deleted, or a person erased, so this may not be stored."""

    def __init__(self) -> None:
        super().__init__("That reply or its question was deleted, or erased at someone's request, so it is not graded.")


class EditedError(TemporaryError):
    """A message has been edited since it was read, so it has to be read again."""

    is_hiccup = True

    def __init__(self) -> None:
        super().__init__("That reply or its question has been edited since this copy of it was made.")


class NotGradedError(GraderError):
    """A reply got no score. `cause` is a few words that reports can count by."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class JudgeError(NotGradedError):
    """The judge gave no usable verdict on this reply. `usage` is what its tries cost all the same."""

    usage: "Usage | None" = None


class JudgeSetupError(JudgeError):
    """The judge will fail on every reply until someone fixes its key, quota or model."""


class BudgetError(JudgeSetupError):
    """The daily budget allows no more calls today, or cannot be kept because the model's price is unknown."""


class JudgeRefusedError(JudgeError):
    """The server refused this reply without saying why. If it refuses every one, the cause is the set-up."""


class JudgeUnavailableError(JudgeError, TemporaryError):
    """The judge could not be reached; the same request may work later."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__("judge unavailable", message)
        self.retry_after = retry_after
