"""The local judge's time a grade and its peak memory, each as a share of its limit."""

import argparse
import json
import resource
import statistics
import sys
import time
from pathlib import Path

from bot.core.brief import Brief
from bot.core.case import parse_case
from bot.judges.encoders.models import Models
from bot.judges.local.judge import LocalJudge
from bot.rubrics import load_rubric

MEDIAN_SECONDS_ALLOWED = 1
GIGABYTES_ALLOWED = 3
RUBRIC = load_rubric("support")


def read_briefs(path: Path, limit: int) -> list[Brief]:
    """Cases from all through the file, since neighbours tend to share their sources."""
    lines = path.read_text(encoding="utf-8").splitlines()
    count = min(limit, len(lines))
    return [Brief.of(parse_case(json.loads(lines[place * len(lines) // count]))) for place in range(count)]


def seconds(judge: LocalJudge, brief: Brief) -> float:
    started = time.perf_counter()
    judge.assess(brief, RUBRIC)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="JSON lines with customer_query and reply")
    parser.add_argument("--limit", type=int, default=24, help="cases to take from each file (default: 24)")
    options = parser.parse_args()

    models, started = Models(), time.perf_counter()
    judge = LocalJudge(models)
    judge.load()
    print(f"loading: {time.perf_counter() - started:.1f} s")
    # Every model that a server can come to hold: the search's reranker, and the judge for Chinese.
    models.rerank([("Refund?", "Five days.")])
    judge.assess(Brief(question="退款要多久？", reply="五个工作日。"), RUBRIC)
    for path in options.files:
        median = statistics.median(seconds(judge, brief) for brief in read_briefs(path, options.limit))
        print(f"{path.name}: median {median:.2f} s a grade, {median / MEDIAN_SECONDS_ALLOWED:.2f} of the limit")
    # macOS counts in bytes, and Linux in kilobytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    print(f"peak memory: {peak:.2f} GB, {peak / GIGABYTES_ALLOWED:.2f} of the limit")


if __name__ == "__main__":
    main()
