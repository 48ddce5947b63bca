"""Draws `/grade sources`, the form that adds a site, and the news of a sync."""

from collections.abc import Sequence
from datetime import datetime, tzinfo

from bot.core import Json
from bot.core.text import counted
from bot.slack.blocks import Card, actions, button, context, plain, safe, section
from bot.slack.interaction.inputs import modal, text_input
from bot.slack.setup.article_cards import ADD_SITE, key_of
from bot.store.article_sources import ArticleSource

SYNC = "sync_source"
ACCEPT = "accept_sync"
REMOVE = "remove_source"
SITE_FORM = "site_form"
_PAGE_SIZE = 15


def _rows(source: ArticleSource, zone: tzinfo) -> list[Json]:
    synced = "has not synced well yet"
    if source.synced_at:
        synced = f"last synced well on {datetime.fromtimestamp(source.synced_at, zone):%d %b %Y at %H:%M}"
    problem = f"⚠️ {safe(source.problem, 250)}" if source.problem else None
    question = {
        "title": plain("Remove this source?"),
        "text": plain("Its articles go too. Past grades stay as they are."),
        "confirm": plain("Remove"),
        "deny": plain("Keep"),
    }
    key = key_of(source.location)
    buttons = [button("Sync now", SYNC, key), button("Remove", REMOVE, key) | {"style": "danger", "confirm": question}]
    if source.is_held:
        problem = f"{problem} Nothing was changed."
        buttons.insert(1, button("Apply anyway", ACCEPT, f"{key}:{key_of(source.problem or '')}"))
    return [
        section(f"*{safe(source.label, 150)}*: {counted(source.articles, 'article')}, {synced}", problem),
        actions(*buttons),
    ]


def listing(sources: Sequence[ArticleSource], page: int, zone: tzinfo) -> Card:
    """Draw one page of the sources, those with a problem first. Pages count from 1."""
    title = f"The help centre is synced every day from {counted(len(sources), 'source')}."
    shown = sorted(sources, key=lambda source: not source.problem)[(page - 1) * _PAGE_SIZE :]
    rows = (block for source in shown[:_PAGE_SIZE] for block in _rows(source, zone))
    more = [context(f"`/grade sources {page + 1}` shows more.")] if shown[_PAGE_SIZE:] else []
    return Card(title, [section(f"*{title}*", accessory=button("Add a site", ADD_SITE, "add")), *rows, *more])


def site_form() -> Json:
    hint = "Copy it from your browser's bar. Zendesk, Intercom, Freshdesk and documentation sites work, if public."
    blocks = [text_input("address", "The site's address", lines=False, hint=hint)]
    return modal("Add a site", blocks, callback_id=SITE_FORM, submit="Add")


def news(text: str, source: ArticleSource, zone: tzinfo, details: Sequence[str] = ()) -> Card:
    return Card(text, [section(text, *(safe(line, 300) for line in details[:8])), *_rows(source, zone)])
