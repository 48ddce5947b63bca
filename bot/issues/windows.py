"""Cutting a channel into windows that a model can read in one call, and choosing what it has to see beside each."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from bot.conversations.conversation import Conversation, Message
from bot.core.ref import Role, Trace, desk_of
from bot.store import issues
from bot.store.database import Store

# Sizes are in messages, with a long one counting as several.
_CHARS_OF_A_MESSAGE = 400
_SIZE_OF_SEVERAL_THREADS = 40
_SIZE_OF_ONE_THREAD = 80
_SIZE_WITH_CONTEXT = 120
LONGEST_TEXT = 4000
# Messages this close together may be about one thing.
SAME_SITTING = 4 * 3600
_OPEN_FOR = 14 * 86_400
_MOST_NEIGHBOURS = 10


class Post(NamedTuple):
    """A message, in the conversation that gives its author's role."""

    conversation: Conversation
    message: Message

    @property
    def id(self) -> str:
        return self.message.id

    @property
    def trace(self) -> Trace:
        return self.conversation.traces[self.message.id]

    @property
    def role(self) -> Role:
        return self.conversation.sure_role_of(self.message.author)

    @property
    def is_loose(self) -> bool:
        """Whether it is outside threads, and starts none."""
        return not self.conversation.is_thread


# Gives the messages of the threads, or the loose messages, with these ids.
Fetch = Callable[[Collection[str]], list[Post]]


def by_thread(conversations: Sequence[Conversation]) -> dict[str, list[Post]]:
    """Return each thread's messages by its id, oldest thread first. A loose message is a thread of one."""
    threads: dict[str, list[Post]] = {}
    for conversation in conversations:
        if conversation.is_thread and conversation.messages:
            threads[conversation.id] = [Post(conversation, message) for message in conversation.messages]
    for conversation in (c for c in conversations if not c.is_thread):
        # The start of a thread that is not at hand would look unanswered.
        for message in (m for m in conversation.messages if m.last_thread_reply_at is None):
            if len(threads.get(message.id, ())) < 2:
                threads[message.id] = [Post(conversation, message)]
    return dict(sorted(threads.items(), key=lambda item: item[1][0].message.at))


def _size(posts: Iterable[Post]) -> int:
    return sum(1 + min(len(post.message.text), LONGEST_TEXT) // _CHARS_OF_A_MESSAGE for post in posts)


def _leading(posts: Iterable[Post], room: int) -> list[Post]:
    kept = []
    for post in posts:
        if (room := room - _size([post])) < 0:
            break
        kept.append(post)
    return kept


def windows(threads: Iterable[list[Post]]) -> Iterator[list[Post]]:
    """Put short threads that follow each other closely in one window, and a very long thread in several."""
    window: list[Post] = []
    started_at = 0.0
    for thread in threads:
        if window and (
            thread[0].message.at - started_at > SAME_SITTING or _size(window + thread) > _SIZE_OF_SEVERAL_THREADS
        ):
            yield window
            window = []
        started_at = thread[0].message.at
        while len(part := _leading(thread, _SIZE_OF_ONE_THREAD)) < len(thread):
            yield part
            thread = thread[len(part) :]
        window += thread
    if window:
        yield window


def _neighbours(store: Store, unread: Sequence[Post]) -> list[int]:
    """Return the channel's issues that these messages may carry on, though they are in none of their threads."""
    source, times = unread[0].conversation.source, [post.message.at for post in unread]
    if desk_of(source):
        return []
    customers = {post.message.account for post in unread if post.role != "agent"} - {None}
    loose_roles = {post.role for post in unread if post.is_loose}
    recent = (min(times) - SAME_SITTING, max(times) + SAME_SITTING)
    found: list[tuple[bool, int, int]] = []
    for row in issues.active(store, source, recent, min(times) - _OPEN_FOR):
        is_recent = row["last_at"] >= recent[0]
        is_theirs = not customers.isdisjoint(row["customers"]) and bool(is_recent or loose_roles)
        is_beside = is_recent and not row["is_threaded"] and bool(loose_roles or row["state"] == "no request")
        if is_theirs or is_beside or (loose_roles - {"customer"} and row["state"] == "waiting on us"):
            found.append((not is_theirs, len(found), row["id"]))
    return [issue_id for *_, issue_id in sorted(found)[:_MOST_NEIGHBOURS]]


def with_context(store: Store, unread: list[Post], fetch: Fetch) -> list[Post]:
    """Add to unread messages the rest of their threads and issues, and then other issues nearby, as far as they fit."""
    source, ends_at = unread[0].conversation.source, max(post.message.at for post in unread)
    threads = fetch({post.trace.ref.conversation for post in unread})
    own = issues.holding(store, source, [post.id for post in threads])
    others = filter(None, (issues.load(store, issue_id) for issue_id in _neighbours(store, unread)))
    related = {issue.id: issue for issue in chain(own, others)}
    wanted = {thread for issue_id in related for thread in issues.conversations_of(store, issue_id)}
    at_hand = {post.id: post for post in [*fetch(wanted), *threads]}
    of_issue = defaultdict[int, list[Post]](list)
    for issue in related.values():
        of_issue[issue.id] = [at_hand[message] for message in issue.places if message in at_hand]

    # If not all fits, what was asked and what is owed come first, and then the nearest messages.
    cited = {finding.ref.message for issue in own for finding in issue.findings}
    placed = {post.id for issue in own for post in of_issue[issue.id]}
    shown = {post.id: post for post in unread}
    rest = {post.id: post for post in threads if post.message.at <= ends_at} | {id_: at_hand[id_] for id_ in placed}
    ranked = sorted(
        (post for post in rest.values() if post.id not in shown),
        key=lambda post: (post.id not in cited, abs(ends_at - post.message.at), post.id),
    )
    shown |= {post.id: post for post in _leading(ranked, _SIZE_WITH_CONTEXT - _size(unread))}
    for posts in of_issue.values():
        if _size((more := shown | {post.id: post for post in posts}).values()) <= _SIZE_WITH_CONTEXT:
            shown = more
    # A ticket's messages may share a time, or have none.
    position = {post.id: number for number, post in enumerate(threads)}
    return sorted(shown.values(), key=lambda post: (post.message.at, position.get(post.id, 0)))
