"""The weekly digest: the result first, then what to do about it. It names and pings nobody."""

from collections.abc import Collection
from datetime import timedelta

from bot.conversations.slack_text import Json
from bot.core.summary import judge_name
from bot.core.text import counted
from bot.reports.digest import Digest
from bot.slack.cards import figures
from bot.slack.cards.blocks import Card, button, context, header, link, safe, section
from bot.slack.cards.grade import Action

_MOST_CHANNELS = 10
_MOST_SETUPS = 4
_MOST_ARTICLES = 3
_ORIGINS = {"sampled": "Random", "requested": "Hand-picked", "imported": "Imported"}


def _change(digest: Digest) -> str:
    change = digest.change
    if change is None:
        return "No grades the week before to compare with."
    before = figures.with_count(change.previous)
    if change.direction == "not comparable":
        return f"Not comparable with the week before, {before}: {change.why}."
    if change.direction == "unclear":
        return f"No clear change from the week before, {before}."
    size = abs(change.difference)
    return f"{change.direction.title()} {size:.{1 if size >= 0.05 else 2}f} from the week before, {before}."


def _result(digest: Digest) -> Json:
    origins = [f"{_ORIGINS[origin]} {figures.with_count(estimate)}" for origin, estimate in digest.origins.items()]
    return section(
        f"*{figures.mean(digest)}* out of 10, from {counted(digest.count, 'reply', 'replies')}",
        figures.facts_line(digest.checked, digest.unchecked, averages_of_few=True),
        _change(digest),
        f"Reviewers taught the judge {counted(digest.lessons_added, 'lesson')} this week, which may move its scores."
        if digest.lessons_added
        else None,
        " · ".join(origins) if len(origins) > 1 else None,
        "This mean mixes rubrics or judges; each is listed at the end." if len(digest.setups) > 1 else None,
    )


def _for_reviewers(digest: Digest) -> list[Json]:
    disputes = [
        section(
            f"{link(example.permalink, 'A reply')} in <#{example.channel}>, graded {example.overall_score:.1f}",
            accessory=button("Open", Action.OPEN, example.grade_id),
        )
        for example in digest.oldest_disputes
    ]
    articles = [
        f"• {link(article.url, safe(article.title or article.id, 80))}, {counted(article.reports, 'report')}"
        for article in digest.outdated_articles[:_MOST_ARTICLES]
    ]
    return [
        *(
            [section(f"⚖️ *{counted(digest.open_disputes, 'open dispute')}*, oldest first"), *disputes]
            if disputes
            else []
        ),
        *([section("📄 *Articles reported outdated*", *articles)] if articles else []),
    ]


def _calibration(digest: Digest) -> str | None:
    blind = digest.calibration
    if not blind.scores:
        return None
    return (
        f"The judge was within 1 point of reviewers on {blind.within_one:,} of {blind.scores:,} scores "
        f"({counted(blind.replies, 'blind review')} in eight weeks)."
    )


def _to_do(digest: Digest, quotable: Collection[str]) -> list[Json]:
    blocks = []
    if digest.critical_count:
        more = digest.critical_count - len(digest.critical_examples)
        blocks.append(
            section(
                f"⚠️ *Follow up: {counted(digest.critical_count, 'critical failure')}*",
                *(figures.example_line(example, quotable) for example in digest.critical_examples),
                f"…and {more:,} more." if more > 0 else None,
            )
        )
    blocks += _for_reviewers(digest)
    if digest.weakest:
        blocks.append(
            section(
                f"🎯 *Weakest: {safe(digest.weakest)}, {digest.criteria[digest.weakest].mean:.1f}*",
                *(figures.example_line(example, quotable) for example in digest.weakest_examples),
            )
        )
    if praise := digest.praise:
        reply = link(praise.permalink, "this reply")
        blocks.append(section(f"👏 *Worth praising:* {reply} in <#{praise.channel}>, {praise.overall_score:.1f}"))
    return blocks


def _channels(digest: Digest) -> list[Json]:
    if len(digest.channels) < 2:
        return []
    lines = [f"<#{channel}> {figures.with_count(estimate)}" for channel, estimate in digest.channels.items()]
    more = len(lines) - _MOST_CHANNELS
    return [section("*By channel*", *lines[:_MOST_CHANNELS], f"…and {more:,} smaller ones." if more > 0 else None)]


def _not_graded(digest: Digest) -> str:
    causes = ", ".join(f"{cause} {count:,}" for cause, count in digest.not_graded.items())
    return f"Not graded: {sum(digest.not_graded.values()):,}" + (f" ({causes})." if causes else ".")


def _small_print(digest: Digest) -> Json:
    several = len(digest.setups) > 1
    setups = [
        safe(f"Rubric {s.rubric} ({s.rubric_version}) · {judge_name(s.judge, s.model, s.server)}", 160)
        + f": {figures.with_count(s)}" * several
        for s in digest.setups
    ]
    more = len(setups) - _MOST_SETUPS
    return context(
        f"Facts checked against a source: {digest.facts_checked:,} of {digest.count:,}. {_not_graded(digest)}",
        _calibration(digest),
        "All were hand-picked, so they may not be typical." if set(digest.origins) == {"requested"} else None,
        "± is the 95% interval; (n) is the number of replies.",
        *setups[:_MOST_SETUPS],
        f"…and {more:,} more." if more > 0 else None,
    )


def digest_card(digest: Digest, quotable: Collection[str] = (), *, chart: bool = True) -> Card:
    """Feedback is quoted only for replies in the `quotable` channels."""
    sunday = digest.monday + timedelta(6)
    title = f"Support quality, {figures.day(digest.monday)} to {figures.day(sunday)}{' so far' * (not digest.finished)}"
    if not digest.count:
        line = f"{title}: no replies were graded." + f" {_not_graded(digest)}" * bool(digest.not_graded)
        return Card(line, [section(line), *_for_reviewers(digest)])

    text = f"{title}: {figures.mean(digest)} from {counted(digest.count, 'reply', 'replies')}"
    before = [
        header(title),
        _result(digest),
        *_to_do(digest, quotable),
        section("*By criterion*", *figures.criterion_lines(digest.criteria)),
    ]
    after = [*_channels(digest), _small_print(digest)]
    bars = section("*Last eight weeks*", *figures.trend_lines(digest.trend, averages_of_few=True))
    with_bars = Card(text, [*before, bars, *after])
    if not chart or sum(point.count > 0 for point in digest.trend) < 2:
        return with_bars
    sizes = ", ".join(f"{point.count:,}" for point in digest.trend if point.count)
    legend = context(f"Replies a week: {sizes}", figures.SETUP_CHANGED * any(p.setup_changed for p in digest.trend))
    return Card(text, [*before, figures.trend_chart(digest.trend), legend, *after], fallback=with_bars)
