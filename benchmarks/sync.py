"""Times adding and syncing a site of 5,000 articles, beside another version of the bot.

Usage: python -m benchmarks.sync OTHER_CHECKOUT
"""

import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import bot
from benchmarks.measure import run_grader
from tests.fakes.site import FakeSite, page

ARTICLES = 5000
ROUNDS = 3


def _pages(edition: int) -> dict[str, str]:
    """Each edition changes one article in a hundred."""

    def text(number: int) -> str:
        days = number + edition * (number % 100 == 0)
        return "</p><p>".join(f"Step {step} of plan {number} takes {days} working days." * 4 for step in range(10))

    return {f"/help/{number}": page(f"Plan {number}", text(number)) for number in range(ARTICLES)}


def main(other: Path) -> None:
    checkouts = {"this": Path(bot.__file__).parents[1], "other": other.resolve()}
    seconds = defaultdict(list)
    with FakeSite() as site:
        for name, checkout in [*checkouts.items()] * ROUNDS:
            with tempfile.TemporaryDirectory() as folder:
                for edition, arguments in enumerate((["add", site.url], ["sync"])):
                    site.pages = _pages(edition)
                    variables = {"PYTHONPATH": str(checkout), "GRADER_EMBEDDINGS": "false"}
                    seconds[arguments[0], name].append(
                        run_grader(["kb", *arguments], Path(folder), **variables).seconds
                    )
    for command in ("add", "sync"):
        this, that = (statistics.median(seconds[command, name]) for name in checkouts)
        print(f"{command}: {this:.1f} s against {that:.1f} s, a ratio of {this / that:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
