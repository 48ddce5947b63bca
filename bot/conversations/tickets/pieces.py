"""What every reader of a help desk's export produces."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict

# A bot answers questions. What is automatic, such as a receipt or an out-of-office reply, does not.
CommentKind = Literal["customer", "agent", "bot", "automatic", "note"]
# A whole number may have been through a float.
Id = Annotated[str, AfterValidator(lambda text: re.sub(r"^#|(?<=\d)\.0$", "", text))]


class _Value(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


class Participant(_Value):
    """With only an `id`, the rest may be elsewhere in the export."""

    id: Id | None = None
    name: str | None = None
    email: str | None = None
    kind: CommentKind | None = None

    @property
    def labels(self) -> set[str]:
        """All that an operator might call them."""
        return {label.casefold() for label in (self.id, self.name, self.email) if label}


class Comment(_Value):
    """`kind` is None where only the author's role can say, and `likely` is then the last resort."""

    id: Id | None = None
    author: Participant = Participant()
    kind: CommentKind | None = None
    likely: CommentKind | None = None
    time: str | None = None
    text: str = ""
    is_html: bool = False
    files: list[str] = []


class TicketPiece(_Value):
    """A ticket, or a part of one: an export may keep its comments in other rows or files.

    `opening` is the first message, where that stands apart.
    `others` are people whom it describes besides the requester and the assignee.
    `problem` spoils the whole ticket, since a reply cannot be judged fairly with a message missing.
    """

    desk: str
    id: Id
    subject: str | None = None
    time: str | None = None
    link: str | None = None
    rating: str | None = None
    requester: Participant | None = None
    assignee: Participant | None = None
    copied: list[Id] = []
    others: list[Participant] = []
    file: str = ""
    opening: Comment | None = None
    comments: list[Comment] = []
    is_deleted: bool = False
    problem: str | None = None
