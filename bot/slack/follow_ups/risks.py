"""`/grade risks`, where a reviewer edits what counts as a risk, and the alerts that a risk raises."""

from contextlib import suppress
from functools import partial

from slack_bolt import App

from bot.core import Json
from bot.core.identifiers import fingerprint, hashed_user
from bot.core.text import counted
from bot.jobs.job import ShowAlert
from bot.slack.blocks import Card, Shown, section
from bot.slack.bot import Asker, Bot
from bot.slack.client.api import SlackRefusedError
from bot.slack.follow_ups import issue_cards
from bot.slack.interaction.forms import FieldError, Form, FormToOpen, on_submit
from bot.slack.interaction.inputs import modal
from bot.slack.interaction.visibility import Viewer
from bot.store import deliveries, findings, issues
from bot.store.deliveries import Delivery

_MOST_RISKS = 20
_LONGEST_RISK = 300
_UNREADABLE = Card("A customer may be at risk in a channel that no reviewer can read; ask to be invited to it.")


def open_form(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    bot.directory.require_reviewer(asker.user)
    sentences = findings.risk_sentences(bot.store)
    return FormToOpen(issue_cards.risks_form(sentences), {"version": fingerprint(*sentences)})


def _save(bot: Bot, form: Form) -> Json:
    lines = (" ".join(line.split()) for line in form.text("risks").splitlines())
    sentences = list(dict.fromkeys(filter(None, lines)))
    if len(sentences) > _MOST_RISKS or any(len(sentence) > _LONGEST_RISK for sentence in sentences):
        raise FieldError("risks", f"Give at most {_MOST_RISKS} lines, of up to {_LONGEST_RISK} characters each.")
    with form.saving(bot):
        if fingerprint(*findings.risk_sentences(bot.store)) != form.subject["version"]:
            raise FieldError("risks", "Someone changed the risks meanwhile; type /grade risks again to see theirs.")
        findings.save_risk_sentences(bot.store, sentences)
        bot.audit(form.asker.user, "changed risks", count=len(sentences))
    saved = f"Saved {counted(len(sentences), 'risk')}." if sentences else "Saved. With no risks, nobody is alerted."
    return modal("Risks", [section(saved)])


def _show_alert(bot: Bot, job: ShowAlert) -> None:
    def card() -> Card:
        issue = issues.load(bot.store, findings.issue_of_alert(bot.store, job.alert))
        return issue_cards.alert(findings.of_alert(bot.store, job.alert), issue, bot.me.url)

    # A redraw waits here for a first post that is under way, which may hold the words that it is to remove.
    with bot.reply_locks.holding(("alert", job.alert)):
        if not job.is_new:
            for sent in filter(None, map(bot.poster.confirm, deliveries.of_alert(bot.store, job.alert))):
                with suppress(SlackRefusedError):
                    bot.poster.update(sent, card())
        elif risks := findings.of_alert(bot.store, job.alert):
            reviewers = bot.directory.reviewers()
            readers = [user for user in reviewers if Viewer(bot, user).may_see(Shown.QUOTATION, risks[0].ref.source)]
            for user in readers:
                delivery = Delivery(f"risk:{job.alert}:{hashed_user(user)}", user, job_id=job.id)
                bot.notify(job, user, card(), delivery, as_reviewer=True)
            for user in [] if readers else reviewers:
                bot.notify(job, user, _UNREADABLE, as_reviewer=True)


def register(app: App, bot: Bot) -> None:
    app.view(issue_cards.RISKS_FORM)(on_submit(bot, _save, for_reviewers=True))
    bot.jobs.handle(ShowAlert, partial(_show_alert, bot))
