"""`/grade sources`, where reviewers add, list and sync the help centre's sources; and their daily sync.

A reviewer's request is a mark on the source, and one thread does all the syncing, since a site may take hours.
"""

import logging
import re
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial

from slack_bolt import App

from bot.core import Json
from bot.core.errors import InputError
from bot.core.text import counted
from bot.jobs.job import Job
from bot.knowledge.importing import ArticleImport, new_source, remove_source
from bot.slack.blocks import Card, safe, section
from bot.slack.bot import Asker, Bot
from bot.slack.interaction.arguments import read_arguments
from bot.slack.interaction.forms import FieldError, Form, FormToOpen, on_submit, opens_form
from bot.slack.interaction.inputs import modal
from bot.slack.interaction.listeners import after_ack
from bot.slack.setup import source_cards as cards
from bot.slack.setup.article_cards import ADD_SITE, SOURCES, key_of
from bot.slack.setup.articles import update_embeddings
from bot.store import article_sources, articles
from bot.store.article_sources import ArticleSource

log = logging.getLogger(__name__)

_DAY = 86_400
_DAYS_OF_FAILURE_TO_TELL = 3
_WILL_TELL = "I will DM you when it has been read."


class TellOfSync(Job):
    """Tell a reviewer how the sync that they asked for went or, with no `user`, all of them that it is failing."""

    kind = "tell of sync"
    location: str
    user: str | None = None
    details: list[str] = []


def show(bot: Bot, asker: Asker, body: Json) -> None:
    bot.directory.require_reviewer(asker.user)
    page = read_arguments(bot, body.get("text", ""), "page").page
    bot.tell(asker, cards.listing(article_sources.listing(bot.store), page, bot.zone))


def _open_form(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    bot.directory.require_reviewer(asker.user)
    return FormToOpen(cards.site_form())


def _add_site(bot: Bot, form: Form) -> Json:
    address = form.text("address", required=True).strip("<>")
    address = address if "://" in address else f"https://{address}"
    if not re.match(r"https?://[^/\s]+(?:/\S*)?$", address, re.IGNORECASE):
        raise FieldError("address", "Give a web address, such as https://help.example.com.")
    source = replace(new_source(address), public_only=True)
    with form.saving(bot):
        if not article_sources.find(bot.store, source.location):
            article_sources.remember(bot.store, source, 0)
        article_sources.update(bot.store, source.location, checked_at=0, asked_by=form.asker.user)
        bot.audit(form.asker.user, "added a site", source=source.location)
    return modal("Add a site", [section(_WILL_TELL)])


def _clicked(bot: Bot, asker: Asker, body: Json) -> None:
    bot.directory.require_reviewer(asker.user)
    action = body["actions"][0]
    key, _, problem_key = str(action.get("value")).partition(":")
    with bot.store.transaction():
        source = next((found for found in article_sources.listing(bot.store) if key_of(found.location) == key), None)
        if source is None:
            raise InputError("That source has been removed; `/grade sources` lists the others.")
        if action["action_id"] == cards.ACCEPT and not (source.is_held and key_of(source.problem or "") == problem_key):
            raise InputError("That source has been synced since, so nothing was changed; see `/grade sources`.")
        if action["action_id"] == cards.REMOVE:
            answer = f"The source is removed, with {counted(remove_source(bot.store, source.location), 'article')}."
        else:
            accepted = source.problem if action["action_id"] == cards.ACCEPT else source.accepted
            article_sources.update(bot.store, source.location, checked_at=0, asked_by=asker.user, accepted=accepted)
            answer = _WILL_TELL
        bot.audit(asker.user, action["action_id"], source=source.location)
    bot.tell(asker, answer)


class DailySync:
    """Syncs each article source a day after its last sync, whoever ran that one, or at once if a reviewer asks."""

    class _StoppedError(Exception):
        pass

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self.stopping = threading.Event()

    def _raise_if_stopping(self) -> None:
        if self.stopping.is_set():
            raise self._StoppedError

    def tick(self) -> None:
        bot = self._bot
        with suppress(self._StoppedError):
            while source := article_sources.next_due(bot.store, bot.clock(), _DAY):
                self._sync(source)
                update_embeddings(bot, self._raise_if_stopping)
        for source in article_sources.untold(bot.store, bot.clock() - _DAYS_OF_FAILURE_TO_TELL * _DAY):
            with bot.store.transaction():
                article_sources.update(bot.store, source.location, is_told=True)
                bot.jobs.add(TellOfSync(location=source.location))

    def _sync(self, source: ArticleSource) -> None:
        bot, store = self._bot, self._bot.store
        # If this source kills the process, the next try is in an hour and not at every start.
        article_sources.update(store, source.location, checked_at=bot.clock() - _DAY + 3600)
        remedy = "whoever runs the bot can add it again and name its encoding"
        importer = ArticleImport(store, bot.clock(), remedy=remedy, step=self._raise_if_stopping)
        try:
            importer.sync(source)
        except self._StoppedError:
            article_sources.update(store, source.location, checked_at=source.checked_at)
            raise
        report = importer.report
        log.info("Help centre, %s: %s", source.label, "\n".join(report.lines()))
        for problem in report.problems:
            log.warning("Help centre, %s", problem)
        with store.transaction():
            if (synced := article_sources.find(store, source.location)) and synced.asked_by:
                # Whoever asked hears of a held sync now, and can tell the others.
                article_sources.update(store, source.location, asked_by=None, is_told=synced.is_told or synced.is_held)
                details = [] if report.is_held else list(report.lines())
                if synced.public_only and not articles.of_source(store, source.location):
                    article_sources.forget(store, source.location)
                    details = report.problems or ["Its articles are there already, from another source."]
                bot.jobs.add(TellOfSync(location=source.location, user=synced.asked_by, details=details))


def _tell(bot: Bot, job: TellOfSync) -> None:
    source = next((found for found in article_sources.listing(bot.store) if found.location == job.location), None)
    if job.user:
        refusal = Card(f"The site was not added. {safe(' '.join(job.details), 1000)}")
        card = cards.news("The sync has ended.", source, bot.zone, job.details) if source else refusal
        bot.notify(job, job.user, card, as_reviewer=True)
    elif source and source.problem:
        text = "A source of the help centre is not syncing well, so some of its articles may be out of date."
        for reviewer in bot.directory.reviewers():
            bot.notify(job, reviewer, cards.news(text, source, bot.zone), as_reviewer=True)


def register(app: App, bot: Bot) -> None:
    bot.jobs.handle(TellOfSync, partial(_tell, bot))
    app.action(SOURCES)(after_ack(bot, show))
    app.action(ADD_SITE)(after_ack(bot, opens_form(_open_form)))
    for action_id in (cards.SYNC, cards.ACCEPT, cards.REMOVE):
        app.action(action_id)(after_ack(bot, _clicked))
    app.view(cards.SITE_FORM)(on_submit(bot, _add_site, for_reviewers=True))
