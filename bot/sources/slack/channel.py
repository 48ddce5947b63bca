"""Reading Slack's messages into conversations: a thread, or a stretch of a channel outside its threads."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from itertools import pairwise

from bot.conversations.conversation import Conversation, FileAccess, Message
from bot.conversations.pairing import LOOK_BACK
from bot.conversations.roles import Speaker, assign_roles, guess_roles, separate_chats
from bot.core import Json
from bot.sources.slack.links import permalink
from bot.sources.slack.raw import (
    Account,
    Identity,
    alias,
    checksums_in,
    edited_at,
    is_spoken,
    is_top_level,
    last_thread_reply_at,
)
from bot.sources.slack.text import MessageReader

_FORM_LABEL = re.compile(r"^\*([^*\n]{1,120}?)[?？:： ]*\*[:：]?(?:[ \t]*\n+|[ \t]+)(?=[^\s*])", re.MULTILINE)
_MOST_MENTIONS = 10


@dataclass(frozen=True)
class Channel:
    """One channel, with the facts that say who is who in it. `agents` is None when nobody is listed."""

    id: str
    me: Identity
    account_of: Callable[[str], Account | None]
    agents: frozenset[str] | None = None
    files: FileAccess = field(default_factory=FileAccess)

    def thread(self, ts: str, raw: Iterable[Json]) -> Conversation:
        """Read the messages of the thread that starts at `ts` as one conversation."""
        posts = self._posts(raw, ts)
        return self._conversation(ts, posts, is_thread=True)

    def outside_threads(self, raw: Iterable[Json]) -> Iterator[Conversation]:
        """Yield a conversation for each stretch of activity or, where the roles must be guessed, for each chat."""
        posts = self._posts(filter(is_top_level, raw), None)
        if not posts:
            return
        breaks = [n for n in range(1, len(posts)) if posts[n].message.at - posts[n - 1].message.at > LOOK_BACK]
        for start, end in pairwise([0, *breaks, len(posts)]):
            stretch = posts[start:end]
            speakers = [post.speaker for post in stretch]
            roles_are_known = self.agents is not None or any(speaker.is_outsider for speaker in speakers)
            chat_starts = [0] if roles_are_known else separate_chats([post.message for post in stretch], speakers)
            for first, last in pairwise([*chat_starts, len(stretch)]):
                yield self._conversation(stretch[first].message.id, stretch[first:last], is_thread=False)

    def readings_of(self, ts: str, raw: list[Json], thread_ts: str | None) -> Iterator[Conversation]:
        """Yield the ways to read the conversation of a message that a requester picked as a reply, the best first.

        The pick suggests that its author is an agent, so the later readings give them that role.
        """
        conversations = [self.thread(thread_ts, raw)] if thread_ts else self.outside_threads(raw)
        conversation = next((c for c in conversations if any(message.id == ts for message in c.messages)), None)
        if conversation is None:
            return
        ids = {message.id for message in conversation.messages}
        posts = self._posts((message for message in raw if message["ts"] in ids), thread_ts)
        picked = next(post for post in posts if post.message.id == ts)
        author = picked.message.author
        role = conversation.role_of(author)
        yield conversation
        if role == "other":
            yield replace(conversation, roles={**conversation.roles, author: "agent"})
        is_beside_agents = role == "customer" and any(post.speaker.is_listed for post in posts)
        if picked.speaker.is_outsider or picked.speaker.is_named or is_beside_agents:
            return
        if thread_ts:
            yield self._with_guessed_roles(conversation, posts, author)
        elif self.agents is not None:
            yield from replace(self, agents=None).readings_of(ts, raw, None)
        elif all(post.message.author == author for post in posts if post.message.at < picked.message.at):
            # It looked like the start of a new chat, which is also how a reply to one of several people looks.
            as_agent = replace(self, agents=frozenset({author})).outside_threads(raw)
            yield from (c for c in as_agent if any(message.id == ts for message in c.messages))

    def _with_guessed_roles(self, thread: Conversation, posts: list["_Post"], picked_author: str) -> Conversation:
        """Take whoever started the thread for the customer, and the picked message's author for an agent."""
        if len({post.message.author for post in posts}) == 1:  # Someone trying the bot alone.
            posts = [replace(posts[0], message=replace(posts[0].message, author="the asker")), *posts[1:]]
        roles = guess_roles([post.message for post in posts], [post.speaker for post in posts])
        if picked_author != posts[0].message.author:
            roles[picked_author] = "agent"
        return self._with_final_text(replace(thread, roles=roles, roles_guessed=True), posts)

    def started_by_app(self, ts: str, raw: Iterable[Json]) -> bool:
        """Whether an app started the thread, or may have, because the first message is gone."""
        first = next((message for message in raw if message["ts"] == ts), None)
        if first is None or first.get("subtype") == "tombstone":
            return True
        return is_spoken(first) and self._account(first).affiliation == "app"

    def _account(self, message: Json) -> Account:
        """Return the author's account. The directory decides, since a post through an integration has a `bot_id`."""
        account = self.account_of(message["user"]) if message.get("user") else None
        if account is None and (message.get("bot_id") or not message.get("user")):
            return Account("app")
        team = message.get("user_team") or message.get("team")
        return account or Account("stranger", team if team != self.me.team else None)

    def _posts(self, raw: Iterable[Json], thread_ts: str | None) -> list["_Post"]:
        """Read the messages that have content, in order and once each, leaving out this bot's cards."""
        by_ts = {message["ts"]: message for message in raw if is_spoken(message) and not self.me.wrote(message)}
        posts = [self._post(by_ts[ts], is_opening=thread_ts in (None, ts)) for ts in sorted(by_ts, key=Decimal)]
        posts = [post for post in posts if post.message.text or post.message.files]
        if not (thread_ts and posts and posts[0].speaker.affiliation == "app"):
            return posts
        # A help desk relays both sides under one account, which is then nobody's own.
        relay = posts[0].message.account
        return [
            replace(post, message=replace(post.message, account=None)) if post.message.account == relay else post
            for post in posts
        ]

    def _post(self, raw: Json, *, is_opening: bool) -> "_Post":
        """Read one message. An app's post that opens a conversation is a form, and counts as its requester's."""
        account = self._account(raw)
        is_app = account.affiliation == "app"
        user = raw.get("user") or raw.get("bot_id") or ""
        reader = MessageReader()
        text = reader.message(raw)
        author = user
        mentions = reader.mentions
        is_form = is_opening and is_app
        agents = self.agents or frozenset()
        is_listed = raw.get("user") in agents or (is_app and raw.get("bot_id") in agents)
        speaker = Speaker(account.affiliation, account.team, is_listed)
        if is_form and (requester := self._requester(mentions)):
            author = user = requester
            account = self.account_of(requester) or Account("stranger")
            speaker = Speaker(account.affiliation, account.team, is_named=True)
            mentions = []
        elif is_app:
            author = f"{user}/{alias(raw)}"
        message = Message(
            id=raw["ts"],
            author=author,
            at=float(raw["ts"]),
            text=text,
            account=user or None,
            files=tuple(reader.files),
            addresses=frozenset(mentions[:_MOST_MENTIONS]) - {author, self.me.user},
            last_thread_reply_at=last_thread_reply_at(raw, self.me),
            checksums=checksums_in(text, reader.files),
            edited_at=edited_at(raw),
        )
        return _Post(raw, message, speaker, is_form)

    def _requester(self, mentions: list[str]) -> str | None:
        """Return whom a form was posted for: the first person that it names, apart from agents being told of it."""
        for user in mentions[:_MOST_MENTIONS]:
            if user.isupper() and user not in (self.agents or ()):
                account = self.account_of(user)
                if account is None or account.affiliation != "app":
                    return user
        return None

    def _conversation(self, ts: str, posts: list["_Post"], *, is_thread: bool) -> Conversation:
        messages = [post.message for post in posts]
        speakers = [post.speaker for post in posts]
        roles, companies, guessed = assign_roles(
            messages, speakers, has_list=self.agents is not None, is_thread=is_thread
        )
        # Those who are only mentioned need a role too. A Slack id is in capitals, unlike GROUP and EVERYONE.
        mentioned = {user for message in messages for user in message.addresses if user.isupper()}
        for user in mentioned - roles.keys():
            account = self.account_of(user)
            roles[user] = "customer" if account is None or account.affiliation in ("guest", "stranger") else "other"
        conversation = Conversation(
            self.id, ts, messages, roles, is_thread, companies, guessed, files=self.files, team=self.me.team
        )
        if self.me.url:
            conversation = replace(conversation, link_to=partial(permalink, self.me.url))
        return self._with_final_text(conversation, posts)

    def _with_final_text(self, conversation: Conversation, posts: list["_Post"]) -> Conversation:
        """Reread the text now that roles are known, so that a mention shows a role and a form's labels end in ":"."""
        customers = {author for author, role in conversation.roles.items() if role == "customer"}
        messages = []
        for post in posts:
            text = MessageReader(customers, is_form=post.is_form).message(post.raw)
            if post.is_form and len(_FORM_LABEL.findall(text)) > 1:
                text = _FORM_LABEL.sub(r"\1: ", text)
            messages.append(replace(post.message, text=text))
        return replace(conversation, messages=messages)


@dataclass(frozen=True)
class _Post:
    """A message as Slack gave it and as it was read, with what is known of its author."""

    raw: Json
    message: Message
    speaker: Speaker
    is_form: bool
