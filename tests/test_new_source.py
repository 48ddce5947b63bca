"""A source that is written as docs/architecture.md says needs nothing else."""

from collections import Counter
from dataclasses import dataclass

from bot.conversations.conversation import Conversation, Message
from bot.core.ref import Ref, checksums_of, desk_source
from bot.grading.grader import Grader
from bot.grading.imports import Import
from bot.removal import Removal
from bot.settings import Settings

FORUM = desk_source("forum")
POSTS = [("1", "ann", 1e9, "Is it open?"), ("2", "tom", 1e9 + 60, "Until six.")]


@dataclass
class Forum:
    hidden: tuple = ()

    def changes(self, store, since):
        yield from (Removal(Ref(FORUM, "topic", post), "unsaid") for post in self.hidden)
        messages = [Message(*post, post[1], checksums=checksums_of(post[3])) for post in POSTS]
        yield Conversation(FORUM, "topic", messages, {"ann": "customer", "tom": "agent"})

    def wants(self, found):
        return True

    def note_imported(self, store, found):
        pass


def test_its_replies_are_graded_once_and_its_removals_followed(store, model):
    grader = Grader.on(store, Settings(embeddings=False))
    importing = Import(store, Counter(), 0, 100, None, regrades=False, is_dry_run=False, on_kept=lambda *_: None)

    def counted_after(forum):
        for task in importing.tasks(forum):
            grader.grade(task)
        return [tuple(row.values()) for row in store.rows("SELECT channel, agent FROM reply_grades")]

    assert counted_after(Forum()) == counted_after(Forum()) == [("desk:forum", "tom")]
    assert counted_after(Forum(hidden=("2",))) == []
    assert (len(model.requests), store.value("SELECT count(*) FROM judgement_texts")) == (1, 0)
