"""Draws the weekly digest and `/grade gaps`.

The digest gives the result first, then what to do about it. It names and pings nobody.
"""

from collections.abc import Iterable
from datetime import timedelta
from itertools import islice

from bot.core import Json
from bot.core.issue import STATES
from bot.core.periods import Period
from bot.core.text import counted
from bot.core.wording import judge_name
from bot.reports.digest import Digest
from bot.reports.examples import Example
from bot.reports.gaps import FEWEST_THREADS, Gap
from bot.reports.statistics import FEWEST_FOR_AN_AVERAGE
from bot.slack.blocks import Card, Sees, Shown, button, context, header, link, place, safe, section
from bot.slack.grades.card import Action
from bot.slack.reports import score_lines

_MOST_CHANNELS = 10
# Each channel that is considered costs calls to Slack.
_MOST_CONSIDERED = 20
_MOST_SETUPS = 4
_MOST_RISKS = 5
_MOST_ARTICLES = 3
_OWED = {
    "unanswered": ("question with no reply", "questions with no reply"),
    "critical": ("answer to correct", "answers to correct"),
    "missed": ("missed question", "missed questions"),
    "promise": ("promise to keep", "promises to keep"),
}
_NOT_SHOWN = "Private ones are not listed here. Reviewers who can read their channels find them on the Home tab."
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


def _visible(examples: Iterable[Example | None], sees: Sees) -> list[Example]:
    return [example for example in examples if example and sees(Shown.SCORE, example.channel)]


def _for_reviewers(digest: Digest, sees: Sees) -> list[Json]:
    disputes = [
        section(
            f"{score_lines.linked(example, 'A reply')}, "
            + ("not scored" if example.overall_score is None else f"graded {example.overall_score:.1f}"),
            accessory=button("Open", Action.OPEN, example.handle),
        )
        for example in _visible(digest.oldest_disputes, sees)
    ]
    articles = [
        f"• {link(article.url, safe(article.title or article.id, 80))}, {counted(article.reports, 'report')}"
        for article in digest.outdated_articles[:_MOST_ARTICLES]
    ]
    blocks = []
    if digest.open_disputes:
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


def _waits(digest: Digest, sees: Sees) -> list[Json]:
    blocks = []
    for title, waits in (("First reply", digest.first_replies), ("Next replies", digest.next_replies)):
        lines = (
            f"<#{channel}> median {_duration(w.median)}, slowest tenth {_duration(w.slowest_tenth)} ({w.count:,})"
            for channel, w in islice(waits.items(), _MOST_CONSIDERED)
            if sees(Shown.NAME, channel)
        )
        blocks += _per_channel(f"*{title}*, in working hours", lines, len(waits))
    return blocks


def _outcomes(digest: Digest, sees: Sees) -> list[Json]:
    blocks = []
    if digest.open_risks:
        seen = (risk for risk in digest.open_risks[:_MOST_CONSIDERED] if sees(Shown.SCORE, risk.channel))
        lines = [
            f"• {place(risk.channel)}, {link(risk.permalink, 'this conversation')}: {safe(' '.join(risk.risks), 200)}"
            for risk in islice(seen, _MOST_RISKS)
        ]
        more = (
            "Reviewers find the rest with `/grade conversations risk`." if len(lines) < len(digest.open_risks) else None
        )
        blocks.append(section(f"🚨 *{counted(len(digest.open_risks), 'issue')} with an open risk*", *lines, more))
    if digest.share_solved is not None:
        counts = {state: digest.issues[state] for state in STATES if state in digest.issues and state != "no request"}
        states = ", ".join(f"{count:,} {state}" for state, count in counts.items())
        blocks.append(
            section(f"✅ *{digest.share_solved:.0%} solved*, of {counted(sum(counts.values()), 'issue')}: {states}.")
        )
    return blocks


def _gap_line(gap: Gap, sees: Sees) -> str:
    shown = Shown.SCORE if gap.kind == "contradicted" else Shown.QUOTATION
    seen = [thread for thread in gap.occurrences if sees(shown, thread.channel)]
    links = " ".join(link(thread.permalink, f"[{number}]") for number, thread in enumerate(seen, 1))
    threads = counted(gap.threads, "thread") + (f": {links}" if links else "")
    if gap.kind == "contradicted":
        article = link(gap.url, safe(gap.title or gap.article_id or "", 80))
        return f"• May be out of date: {article}, contradicted in {threads}"
    about = f"a question in {place(seen[0].channel)}" if seen else "a question from another channel"
    about = next((f"“{safe(thread.question, 100)}”" for thread in seen if thread.question), about)
    return f"• Write this article: {about}, asked in {threads}"


def _calibration_line(digest: Digest) -> str | None:
    blind = digest.calibration
    if not blind.scores:
        return None
    return (
        f"The judge was within 1 point of reviewers on {blind.within_one:,} of {blind.scores:,} scores "
        f"({counted(blind.replies, 'blind review')} in eight weeks)."
    )


def _critical(digest: Digest, sees: Sees) -> list[Json]:
    shown = _visible(digest.critical_examples, sees)
    more = digest.critical_count - len(shown)
    block = section(
        f"⚠️ *{counted(digest.critical_count, 'critical failure')}*",
        *map(score_lines.example_line, shown),
        f"…and {more:,} more." if more and shown else None,
        _NOT_SHOWN if len(shown) < len(digest.critical_examples) else None,
    )
    return [block] if digest.critical_count else []


def _owed(digest: Digest, sees: Sees) -> list[Json]:
    gaps = [section("📚 *Knowledge gaps*", *(_gap_line(gap, sees) for gap in digest.gaps))] if digest.gaps else []
    return [
        *_outcomes(digest, sees),
        *_follow_ups(digest),
        *_critical(digest, sees),
        *_for_reviewers(digest, sees),
        *gaps,
    ]


def _to_do(digest: Digest, sees: Sees) -> list[Json]:
    """Draw what the team should act on, from open follow-ups to a reply worth praising."""
    blocks = _owed(digest, sees)
    if digest.weakest:
        title = f"🎯 *Weakest: {safe(digest.weakest)}, {digest.criteria[digest.weakest].mean:.1f}*"
        blocks.append(section(title, *map(score_lines.example_line, _visible(digest.weakest_examples, sees))))
    for praise in _visible([digest.praise], sees):
        reply = score_lines.linked(praise, "this reply")
        blocks.append(section(f"👏 *Worth praising:* {reply}, {praise.overall_score:.1f}"))
    return blocks


def _per_channel(title: str, lines: Iterable[str], channel_count: int) -> list[Json]:
    shown = list(islice(lines, _MOST_CHANNELS))
    more = channel_count - len(shown)
    return [section(title, *shown, f"…and {counted(more, 'other channel')}." if more else None)] if shown else []


def _channels(digest: Digest, sees: Sees) -> list[Json]:
    lines = (
        f"{place(channel)} {score_lines.with_count(estimate)}"
        for channel, estimate in islice(digest.channels.items(), _MOST_CONSIDERED)
        # The mean of a few replies gives their scores away.
        if sees(Shown.NAME if estimate.count >= FEWEST_FOR_AN_AVERAGE else Shown.SCORE, channel)
    )
    return _per_channel("*By channel*", lines, len(digest.channels)) if len(digest.channels) > 1 else []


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


def digest_card(digest: Digest, sees: Sees, *, chart: bool = True) -> Card:
    """Draw the digest. The team's figures cover every channel; the rest, only what its readers may see."""
    sunday = digest.monday + timedelta(6)
    title = f"Support quality, {score_lines.day(digest.monday)} to {score_lines.day(sunday)}"
    if not digest.finished:
        title += " so far"
    is_revealing = digest.count < FEWEST_FOR_AN_AVERAGE and not all(sees(Shown.SCORE, c) for c in digest.channels)
    if not digest.count or is_revealing:
        few = f"with {counted(digest.count, 'reply', 'replies')} graded, a mean would give a private score away"
        line = f"{title}: {few if digest.count else 'no replies were graded'}."
        if digest.not_graded:
            line += f" {_not_graded_line(digest)}"
        return Card(line, [section(line), *_owed(digest, sees), *_waits(digest, sees)])

    text = f"{title}: {score_lines.mean(digest)} from {counted(digest.count, 'reply', 'replies')}"
    above_trend = [
        header(title),
        _result(digest),
        *_to_do(digest, sees),
        section("*By criterion*", *score_lines.criterion_lines(digest.criteria)),
    ]
    below_trend = [*_channels(digest, sees), *_waits(digest, sees), _small_print(digest)]
    bars = section("*Last eight weeks*", *score_lines.trend_lines(digest.trend, averages_of_few=True))
    with_bars = Card(text, [*above_trend, bars, *below_trend])
    if not chart or sum(point.count > 0 for point in digest.trend) < 2:
        return with_bars
    sizes = ", ".join(f"{point.count:,}" for point in digest.trend if point.count)
    setup_changed = any(point.setup_changed for point in digest.trend)
    legend = context(f"Replies a week: {sizes}", score_lines.SETUP_CHANGED if setup_changed else None)
    return Card(text, [*above_trend, score_lines.trend_chart(digest.trend), legend, *below_trend], fallback=with_bars)


def gaps_card(gaps: list[Gap], period: Period, sees: Sees) -> Card:
    """Draw the answer to `/grade gaps`."""
    title = f"Knowledge gaps, {period.in_words}"
    lines = [section(_gap_line(gap, sees)) for gap in gaps] or [section("None.")]
    return Card(title, [header(title), *lines, context(f"A gap shows once {FEWEST_THREADS} graded threads have it.")])
