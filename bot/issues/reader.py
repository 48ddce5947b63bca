"""Having the model read what is new in a conversation, whichever source it is from."""

from collections.abc import Collection
from dataclasses import replace

from bot import removal
from bot.conversations.posts import Fetch, Post
from bot.core.errors import EditedError, JudgeError, JudgeSetupError, JudgeUnavailableError
from bot.core.reading import Reading
from bot.grading.grader import Grader
from bot.issues.recording import record
from bot.issues.transcript import Transcript
from bot.issues.windows import with_context
from bot.settings import Settings
from bot.store import channels, findings, messages
from bot.store.database import Store


def _gone(store: Store, posts: list[Post]) -> set[str]:
    return set[str]().union(*removal.left_out(store, [post.trace for post in posts]))


def unread_among(store: Store, posts: list[Post], placed: Collection[str] | None = None) -> list[Post]:
    """Return the messages that no model has been given as they are now, and any that are not among the `placed`."""
    known, gone = messages.find(store, [post.trace.ref for post in posts]), _gone(store, posts)

    def is_read(post: Post) -> bool:
        stored, trace = known.get(post.id), post.trace
        if not (stored and stored.is_read and (placed is None or post.id in placed)):
            return False
        return stored.checksums == trace.checksums or stored.edited_at > trace.edited_at

    unread = [post for post in posts if not (post.id in gone or is_read(post))]
    # Nobody is waiting for an answer to a stream of apps' notices.
    is_by_apps = all(post.role == "other" and post.message.author != post.message.account for post in unread)
    return [] if is_by_apps else unread


def transcript_of(store: Store, settings: Settings, posts: list[Post]) -> Transcript:
    hours = channels.settings_of(store, posts[0].conversation.source).working_hours(settings.chosen_zone)
    return Transcript(posts, _gone(store, posts), findings.risk_sentences(store), settings, hours.zone)


def read(grader: Grader, unread: list[Post], fetch: Fetch) -> Reading:
    """Read these messages with what they belong to, and store their issues.

    After JudgeSetupError, JudgeUnavailableError or EditedError, they are still unread. After any other JudgeError, they
    are left to the rules, since asking again would fail again.
    """
    store, settings = grader.store, grader.settings
    assert store
    posts = with_context(store, unread, fetch)
    transcript = transcript_of(store, settings, posts)
    posts = [post for post in posts if post.id not in transcript.gone]
    failure = None
    try:
        reading = grader.read(transcript.lines, transcript.risks)
    except (JudgeSetupError, JudgeUnavailableError):
        raise
    except JudgeError as error:
        reading, failure = Reading(issues=[]), error

    with store.transaction():
        if _gone(store, posts):
            raise EditedError
        now, channel = grader.clock(), channels.settings_of(store, unread[0].conversation.source)
        traces = [post.trace for post in posts]
        if settings.team_only:
            traces = [t if t.role == "customer" else replace(t, author=None, aliases=()) for t in traces]
        removal.note_versions(store, traces, now, adds=True)
        found = list(filter(None, (transcript.issue_of(issue, channel.reading_since) for issue in reading.issues)))
        # Whatever else was unread and came along as context has now been read too.
        unread = [*unread, *(unread_among(store, posts) if found else [])]
        messages.mark_read(store, [post.trace.ref for post in unread])
        record(store, found, posts, unread, channel.working_hours(settings.chosen_zone), now)
    if failure:
        raise failure
    return reading
