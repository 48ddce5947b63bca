"""Who may see a score, a quotation or a channel's name. Every card, digest, list, export and alert asks `why_not`."""

from collections.abc import Callable, Iterable
from functools import cache, cached_property

from bot.core import Json
from bot.core.errors import GraderError
from bot.core.ref import desk_of
from bot.slack.blocks import Shown
from bot.slack.bot import Bot
from bot.slack.client.api import SlackRefusedError, SlackUnavailableError
from bot.slack.client.audience import Diversion, why_private
from bot.slack.client.directory import NotAllowedError
from bot.sources.slack.raw import is_slack_user
from bot.store import channels


class Viewer:
    """A person, or everyone who can read a channel. It remembers Slack's answers, so make a new one for each use.

    `present_in` is the channel where the person just clicked or typed, which shows that they can read it. A person's
    view `of_many` channels takes two lists from Slack, whatever their number, and none of the calls that cards need.
    """

    def __init__(self, bot: Bot, user_or_channel: str, present_in: str | None = None, *, of_many: bool = False) -> None:
        self._bot = bot
        self.id = user_or_channel
        self._present_in = present_in
        self._of_many = of_many
        self._can_read = cache(self._ask_slack)
        self._unchecked: set[str | None] = set()
        self._listing_error: GraderError | None = None

    def why_not(
        self, shown: Shown, source: str | None, *, is_theirs: bool = False, by_app: bool = False
    ) -> Diversion | None:
        """Return why this may not be shown of a `source` channel, or None if it may. Pasted text has no source.

        `is_theirs` says that the viewer wrote the reply, asked for its grade or has its card, and `by_app` that another
        app started the thread.
        """
        bot = self._bot
        is_score = shown is Shown.SCORE and not is_theirs
        delivery = channels.settings_of(bot.store, source).delivery if source and is_score else "thread"
        if source == self.id:
            return why_private(bot.audience.readers_if_known(source), delivery, by_app=by_app)
        if is_slack_user(self.id):
            person = bot.directory.person(self.id)
            if not person.is_colleague:
                return Diversion.UNREADABLE
            # One's own score stays one's own, but the words of a channel are for those who can still read it.
            if is_theirs and (shown is not Shown.QUOTATION or not source or desk_of(source)):
                return None
            delivery = "thread" if person.is_reviewer else delivery
        if not (source and ((shown is Shown.NAME and desk_of(source)) or self._can_read(source))):
            return Diversion.UNREADABLE
        return Diversion.CHOSEN if delivery == "private" else None

    def may_see(self, shown: Shown, source: str | None, *, is_theirs: bool = False) -> bool:
        return self.why_not(shown, source, is_theirs=is_theirs) is None

    def require(self, shown: Shown, source: str | None, *, is_theirs: bool = False) -> None:
        if why := self.why_not(shown, source, is_theirs=is_theirs):
            if why is Diversion.CHOSEN:
                raise NotAllowedError("That channel's grades are sent privately, and this one was not sent to you.")
            raise NotAllowedError("That is from a conversation that you cannot read.")

    def sees(self, shown: Shown, source: str | None, *, is_theirs: bool = False) -> bool:
        """Like `may_see`, for a view of many channels, which leaves out one that Slack cannot answer for just now."""
        try:
            return source not in self._unchecked and self.may_see(shown, source, is_theirs=is_theirs)
        except GraderError:
            self._unchecked.add(source)
            return False

    def _listed(self, ask: Callable[[], Iterable[Json]]) -> list[Json]:
        try:
            return list(ask())
        except (SlackRefusedError, SlackUnavailableError) as error:
            self._listing_error = error
            return []

    @cached_property
    def listing(self) -> list[Json]:
        """The channels that the bot can see, whether or not the viewer can."""
        return self._listed(self._bot.audience.recent_channels)

    @cached_property
    def _joined(self) -> set[str]:
        return {channel["id"] for channel in self._listed(lambda: self._bot.audience.joined_by(self.id).values())}

    @cached_property
    def _open(self) -> set[str]:
        person = self._bot.directory.person(self.id)
        return {channel["id"] for channel in self.listing if self._bot.audience.can_open(person, channel)}

    def require_whole_view(self) -> None:
        """Raise the error for which a view of many channels has left some out, so that it cannot pass for all."""
        if self._listing_error:
            raise self._listing_error

    def may_teach(self, source: str) -> bool:
        """Whether a lesson from a source may shape a grade that the viewer will see, since feedback may echo it."""
        return source == self.id or self.sees(Shown.QUOTATION, source)

    def _ask_slack(self, source: str) -> bool:
        audience = self._bot.audience
        if is_slack_user(self.id):
            if self._of_many and not desk_of(source):
                return source in self._joined or source in self._open
            return source == self._present_in or audience.can_read(self._bot.directory.person(self.id), source)
        try:
            return audience.readers_can_read(source, self.id)
        except SlackRefusedError:
            return False
