"""The people, comments and pieces of tickets that every reader of a help desk's export produces."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict

# A bot answers questions. What is automatic, such as a receipt or an out-of-office reply, does not.
CommentKind = Literal["customer", "agent", "bot", "automatic", "note"]
# An id loses a leading "#", and the ".0" of a whole number that has been through a float.
Id = Annotated[str, AfterValidator(lambda text: re.sub(r"^#|(?<=\d)\.0$", "", text))]


class _Value(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


class Participant(_Value):
    """A person on a ticket. If only their `id` is given, the rest may be elsewhere in the export."""

    id: Id | None = None
    name: str | None = None
    email: str | None = None
    kind: CommentKind | None = None

    @property
    def labels(self) -> set[str]:
        """Everything that an operator might call this person, in lower case."""
        return {label.casefold() for label in (self.id, self.name, self.email) if label}


class Comment(_Value):
    """One message on a ticket. `kind` is None if it depends on the author's role, and `likely` is the last resort."""

    id: Id | None = None
    author: Participant = Participant()
    kind: CommentKind | None = None
    likely: CommentKind | None = None
    time: str | None = None
    text: str = ""
    is_html: bool = False
    files: list[str] = []


class TicketPiece(_Value):
    """A ticket, or a part of one, since an export may keep its comments in other rows or files."""

    desk: str
    id: Id
    subject: str | None = None
    time: str | None = None
    link: str | None = None
    rating: str | None = None
    requester: Participant | None = None
    assignee: Participant | None = None
    # The ids of the people in copy.
    copied: list[Id] = []
    # The people whom the piece describes besides the requester and the assignee.
    others: list[Participant] = []
    file: str = ""
    # The first message, where the export keeps that apart from the comments.
    opening: Comment | None = None
    comments: list[Comment] = []
    is_deleted: bool = False
    # When the ticket last changed, if the piece holds every comment up to then.
    whole_at: str | None = None
    # Why a row could not be read. It spoils the ticket, since a reply cannot be judged fairly with a message missing.
    problem: str | None = None
