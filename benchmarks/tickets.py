"""Importing 10,000 tickets and ten times as many: time should grow as they do, and memory hardly at all."""

import argparse
import csv
import json
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.measure import Cost, run_grader
from tests.fakes.desks import MESSAGE_HEADER, intercom, message_rows, zendesk
from tests.fakes.history import utc
from tests.fakes.model import FakeModel


def tickets(count: int) -> Iterator[tuple[int, list[tuple[datetime, str, str]]]]:
    for number in range(count):
        at = utc(2026, 1, 1) + timedelta(minutes=5 * number)
        said = [
            ("maria", f"I was charged twice for order {number}.\nCan you refund one?\n\nThanks,\nMaria"),
            ("note", "Checked the ledger."),
            ("tom", f"Sorry about that. I refunded the second charge for order {number}.\n\nBest regards,\nTom"),
        ]
        yield number, [(at + timedelta(minutes=step), who, text) for step, (who, text) in enumerate(said)]


def write(shape: str, count: int, path: Path) -> None:
    """A piece at a time, so that this process stays small."""
    with path.open("w", newline="") as file:
        if shape == "zendesk":
            file.writelines(json.dumps(zendesk(*one)) + "\n" for one in tickets(count))
        elif shape == "intercom":
            file.write('{"conversations": [')
            file.writelines("," * bool(one[0]) + json.dumps(intercom(*one)) for one in tickets(count))
            file.write("]}")
        else:
            csv.writer(file).writerow(MESSAGE_HEADER)
            for step in range(3):  # No two rows of a ticket are near each other.
                csv.writer(file).writerows(message_rows(*one)[step] for one in tickets(count))


def measure(shape: str, count: int, options: list[str], url: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        write(shape, count, Path(folder, "export"))
        cost = run_grader(["import", "export", *options], Path(folder), "said", OPENAI_BASE_URL=url)
        assert Path(folder, "said").read_text().startswith(f"{count:,} ")
        return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=["zendesk"], help="zendesk, intercom or table")
    parser.add_argument("--tickets", type=int, default=10_000, help="the smaller number")
    parser.add_argument("--dry-run", action="store_true", help="read and count, without grading")
    options = parser.parse_args()
    with FakeModel(remember=False) as model:
        for shape in options.shapes:
            counts, extra = (options.tickets, 10 * options.tickets), ["--dry-run"] * options.dry_run
            small, large = (measure(shape, count, extra, model.base_url) for count in counts)
            print(
                f"{shape}: {small.seconds:.0f} s and {large.seconds:.0f} s "
                f"({large.seconds / small.seconds:.1f} times); "
                f"{small.megabytes:.0f} MB and {large.megabytes:.0f} MB ({large.megabytes / small.megabytes:.2f} times)"
            )


main()
