"""Draws the weekly digest and `/grade gaps`.

The digest gives the result first, then what to do about it. It names and pings nobody.
"""

from collections.abc import Collection
from datetime import timedelta

from bot.core import Json
from bot.core.periods import Period
from bot.core.text import counted
from bot.core.wording import judge_name
from bot.reports.digest import Digest
from bot.reports.gaps import FEWEST_THREADS, Gap
from bot.slack.cards import score_lines
from bot.slack.cards.blocks import Card, button, context, header, link, place, safe, section
from bot.slack.cards.grade import Action

_MOST_CHANNELS = 10
_MOST_SETUPS = 4
_MOST_ARTICLES = 3
_OWED = {
    "unanswered": ("question with no reply", "questions with no reply"),
    "critical": ("answer to correct", "answers to correct"),
    "missed": ("missed question", "missed questions"),
    "promise": ("promise to keep", "promises to keep"),
}
_ORIGINS = {"sampled": "Random", "requested": "Hand-picked", "imported": "Imported"}


def _change_line(digest: Digest) -> str:
    change = digest.change
    if change is None:
        return "No grades the week before to compare with."
    before = score_lines.with_count(change.previous)
    if change.direction == "not comparable":
        return f"Not comparable with the week before, {before}: {change.why}."
    if change.direction == "unclear":
        return f"No clear change from the week before, {before}."
    size = abs(change.difference)
    decimals = 1 if size >= 0.05 else 2
    return f"{change.direction.title()} {size:.{decimals}f} from the week before, {before}."


def _result(digest: Digest) -> Json:
    origins = [f"{_ORIGINS[origin]} {score_lines.with_count(estimate)}" for origin, estimate in digest.origins.items()]
    return section(
        f"*{score_lines.mean(digest)}* out of 10, from {counted(digest.count, 'reply', 'replies')}",
        score_lines.facts_line(digest.checked, digest.unchecked, averages_of_few=True),
        _change_line(digest),
        f"Reviewers taught the judge {counted(digest.lessons_added, 'lesson')} this week, which may move its scores."
        if digest.lessons_added
        else None,
        " · ".join(origins) if len(origins) > 1 else None,
        "This mean mixes rubrics or judges; each is listed at the end." if len(digest.setups) > 1 else None,
    )


def _for_reviewers(digest: Digest) -> list[Json]:
    disputes = [
        section(
            f"{link(example.permalink, 'A reply')} in {place(example.channel, example.thread)}, "
            f"graded {example.overall_score:.1f}",
            accessory=button("Open", Action.OPEN, example.grade_id),
        )
        for example in digest.oldest_disputes
    ]
    articles = [
        f"• {link(article.url, safe(article.title or article.id, 80))}, {counted(article.reports, 'report')}"
        for article in digest.outdated_articles[:_MOST_ARTICLES]
    ]
    blocks = []
    if disputes:
        blocks += [section(f"⚖️ *{counted(digest.open_disputes, 'open dispute')}*, oldest first"), *disputes]
    if articles:
        blocks.append(section("📄 *Articles reported outdated*", *articles))
    return blocks


def _follow_ups(digest: Digest) -> list[Json]:
    backlog = digest.follow_ups
    kinds = ", ".join(counted(count, *_OWED[kind]) for kind, count in backlog.open.items())
    oldest = f" The oldest is {counted(backlog.oldest_days, 'day')} old." if backlog.oldest_days else ""
    title = f"📬 *{counted(sum(backlog.open.values()), 'open follow-up')}:*"
    return [section(f"{title} {kinds}.{oldest}")] if kinds else []


def _duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 90 else f"{seconds / 3600:.1f} h"


def _first_replies(digest: Digest) -> list[Json]:
    lines = [
        f"<#{channel}> median {_duration(wait.median)}, slowest tenth {_duration(wait.slowest_tenth)} ({wait.count:,})"
        for channel, wait in digest.first_replies.items()
    ]
    return [_per_channel("*First reply*, in working hours", lines)] if lines else []


def _gap_line(gap: Gap, quotable: Collection[str]) -> str:
    links = " ".join(link(thread.permalink, f"[{number}]") for number, thread in enumerate(gap.occurrences, 1))
    threads = f"{counted(gap.threads, 'thread')}: {links}"
    if gap.kind == "contradicted":
        article = link(gap.url, safe(gap.title or gap.article_id or "", 80))
        return f"• May be out of date: {article}, contradicted in {threads}"
    questions = [thread.question for thread in gap.occurrences if thread.question and thread.channel in quotable]
    about = f"“{safe(questions[0], 100)}”" if questions else f"a question in {place(gap.occurrences[0].channel)}"
    return f"• Write this article: {about}, asked in {threads}"


def _gaps(digest: Digest, quotable: Collection[str]) -> list[Json]:
    return [section("📚 *Knowledge gaps*", *(_gap_line(gap, quotable) for gap in digest.gaps))] if digest.gaps else []


def _calibration_line(digest: Digest) -> str | None:
    blind = digest.calibration
    if not blind.scores:
        return None
    return (
        f"The judge was within 1 point of reviewers on {blind.within_one:,} of {blind.scores:,} scores "
        f"({counted(blind.replies, 'blind review')} in eight weeks)."
    )


def _to_do(digest: Digest, quotable: Collection[str]) -> list[Json]:
    """Draw what the team should act on, from open follow-ups to a reply worth praising."""
    blocks = _follow_ups(digest)
    if digest.critical_count:
        more = digest.critical_count - len(digest.critical_examples)
        blocks.append(
            section(
                f"⚠️ *{counted(digest.critical_count, 'critical failure')}*",
                *(score_lines.example_line(example, quotable) for example in digest.critical_examples),
                f"…and {more:,} more." if more > 0 else None,
            )
        )
    blocks += [*_for_reviewers(digest), *_gaps(digest, quotable)]
    if digest.weakest:
        blocks.append(
            section(
                f"🎯 *Weakest: {safe(digest.weakest)}, {digest.criteria[digest.weakest].mean:.1f}*",
                *(score_lines.example_line(example, quotable) for example in digest.weakest_examples),
            )
        )
    if praise := digest.praise:
        reply = link(praise.permalink, "this reply")
        blocks.append(
            section(
                f"👏 *Worth praising:* {reply} in {place(praise.channel, praise.thread)}, {praise.overall_score:.1f}"
            )
        )
    return blocks


def _per_channel(title: str, lines: list[str]) -> Json:
    more = len(lines) - _MOST_CHANNELS
    return section(title, *lines[:_MOST_CHANNELS], f"…and {more:,} smaller ones." if more > 0 else None)


def _channels(digest: Digest) -> list[Json]:
    if len(digest.channels) < 2:
        return []
    lines = [f"{place(channel)} {score_lines.with_count(estimate)}" for channel, estimate in digest.channels.items()]
    return [_per_channel("*By channel*", lines)]


def _not_graded_line(digest: Digest) -> str:
    causes = ", ".join(f"{cause} {count:,}" for cause, count in digest.not_graded.items())
    return f"Not graded: {sum(digest.not_graded.values()):,}" + (f" ({causes})." if causes else ".")


def _small_print(digest: Digest) -> Json:
    setups = []
    for setup in digest.setups:
        judge = judge_name(setup.judge, setup.model, setup.server)
        line = safe(f"Rubric {setup.rubric} ({setup.rubric_version}) · {judge}", 160)
        setups.append(f"{line}: {score_lines.with_count(setup)}" if len(digest.setups) > 1 else line)
    more = len(setups) - _MOST_SETUPS
    return context(
        f"Facts checked against a source: {digest.facts_checked:,} of {digest.count:,}. {_not_graded_line(digest)}",
        _calibration_line(digest),
        "All were hand-picked, so they may not be typical." if set(digest.origins) == {"requested"} else None,
        "± is the 95% interval; (n) is the number of replies.",
        *setups[:_MOST_SETUPS],
        f"…and {more:,} more." if more > 0 else None,
    )


def digest_card(digest: Digest, quotable: Collection[str] = (), *, chart: bool = True) -> Card:
    """Draw the digest. Feedback is quoted only for replies in the `quotable` channels."""
    sunday = digest.monday + timedelta(6)
    title = f"Support quality, {score_lines.day(digest.monday)} to {score_lines.day(sunday)}"
    if not digest.finished:
        title += " so far"
    if not digest.count:
        line = f"{title}: no replies were graded."
        if digest.not_graded:
            line += f" {_not_graded_line(digest)}"
        return Card(line, [section(line), *_follow_ups(digest), *_for_reviewers(digest), *_first_replies(digest)])

    text = f"{title}: {score_lines.mean(digest)} from {counted(digest.count, 'reply', 'replies')}"
    above_trend = [
        header(title),
        _result(digest),
        *_to_do(digest, quotable),
        section("*By criterion*", *score_lines.criterion_lines(digest.criteria)),
    ]
    below_trend = [*_channels(digest), *_first_replies(digest), _small_print(digest)]
    bars = section("*Last eight weeks*", *score_lines.trend_lines(digest.trend, averages_of_few=True))
    with_bars = Card(text, [*above_trend, bars, *below_trend])
    if not chart or sum(point.count > 0 for point in digest.trend) < 2:
        return with_bars
    sizes = ", ".join(f"{point.count:,}" for point in digest.trend if point.count)
    setup_changed = any(point.setup_changed for point in digest.trend)
    legend = context(f"Replies a week: {sizes}", score_lines.SETUP_CHANGED if setup_changed else None)
    return Card(text, [*above_trend, score_lines.trend_chart(digest.trend), legend, *below_trend], fallback=with_bars)


def gaps_card(gaps: list[Gap], period: Period, quotable: Collection[str]) -> Card:
    """Draw the answer to `/grade gaps`. Questions are quoted only from the `quotable` channels."""
    title = f"Knowledge gaps, {period.name}"
    lines = [section(_gap_line(gap, quotable)) for gap in gaps] or [section("None.")]
    return Card(title, [header(title), *lines, context(f"A gap shows once {FEWEST_THREADS} graded threads have it.")])
