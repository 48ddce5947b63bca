"""`grader grade` beside three eval libraries on one loopback model server, and its memory and time as files grow.

This compares calls, prompt size and overhead, not the quality of grades. For the peers:

    python -m venv PEERS && PEERS/bin/pip install deepeval==4.3.1 autoevals==0.4.1 openevals==0.2.2
"""

import argparse
import csv
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.measure import run_grader
from bot.rubrics import load_rubric
from tests.fakes.model import FakeModel, completion, prompt_of

CASES, LATENCY, IN_FLIGHT = 2000, 0.2, 32
NO_TELEMETRY = {"DEEPEVAL_TELEMETRY_OPT_OUT": "1", "DEEPEVAL_DISABLE_DOTENV": "1", "LANGSMITH_TRACING": "false"}


def case(number: int) -> dict[str, str]:
    return {
        "customer_query": f"Parcel {number} has not come. Where is it, and can I have the postage back?",
        "context": "Parcels arrive within 4 business days. Postage is refunded on any late parcel.",
        "reply": f"Sorry for the wait! Parcel {number} is due tomorrow, and I have refunded the postage.",
    }


def answer_a_peer(request: dict[str, Any]) -> object:
    if tools := request.get("tools"):
        function = {"name": tools[0]["function"]["name"], "arguments": json.dumps({"reasons": "Fine.", "choice": "8"})}
        return completion(None, "tool_calls", tool_calls=[{"id": "1", "type": "function", "function": function}])
    return {"reasoning" if "reasoning" in json.dumps(request.get("response_format")) else "reason": "Fine.", "score": 8}


def race(folder: Path, peers_python: str | None) -> None:
    (folder / "cases.jsonl").write_text("".join(json.dumps(case(number)) + "\n" for number in range(CASES)))
    criteria = json.dumps({name: criterion.description for name, criterion in load_rubric("support").criteria.items()})
    with FakeModel(LATENCY, IN_FLIGHT) as model:

        def report(name: str, seconds: float, note: str) -> None:
            characters = sum(len(prompt_of(request)) for request in model.requests) / CASES
            calls = len(model.requests) / CASES
            print(f"{name}: {seconds:.1f} s, {note}; {calls:g} calls and {characters:,.0f} prompt characters a case")
            model.requests.clear()

        arguments = ["grade", "cases.jsonl", "--json", "--concurrency", str(IN_FLIGHT)]
        ours = run_grader(arguments, folder, OPENAI_BASE_URL=model.base_url).seconds
        working = time.perf_counter() - model.first_call_at
        ratio = working / (CASES * LATENCY / IN_FLIGHT)
        report("reply-grader", ours, f"{working:.1f} s of it from the first call, {ratio:.2f} times the server's limit")
        model.decide = answer_a_peer
        environment = NO_TELEMETRY | {"HOME": str(folder), "OPENAI_BASE_URL": model.base_url, "OPENAI_API_KEY": "none"}
        for peer in ("openevals", "autoevals", "deepeval") if peers_python else ():
            command = [peers_python, "-P", Path(__file__).with_name("peers.py"), peer, "cases.jsonl", criteria]
            started = time.perf_counter()
            subprocess.run(command, cwd=folder, env=environment, check=True)
            seconds = time.perf_counter() - started
            report(peer, seconds, f"{seconds / ours:.1f} times ours")


def growth(folder: Path) -> None:
    """The server answers at once here, so that the time is our own."""
    costs = []
    for rows in (10_000, 100_000):
        with (folder / "cases.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(case(0)))
            writer.writeheader()
            writer.writerows(map(case, range(rows)))
        with FakeModel(remember=False) as model:
            arguments = ["grade", "cases.csv", "--output", "graded.csv", "--concurrency", str(IN_FLIGHT)]
            costs.append(run_grader(arguments, folder, OPENAI_BASE_URL=model.base_url, GRADER_DB=f"{rows}.db"))
        print(f"{rows:,} rows: {costs[-1].seconds:.0f} s, {costs[-1].megabytes:.0f} MB")
    small, large = costs
    print(f"ten times the rows: {large.seconds / small.seconds:.1f} times the time, ", end="")
    print(f"{large.megabytes / small.megabytes:.2f} times the memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["growth", "race"])
    parser.add_argument("--peers", metavar="PYTHON", help="the absolute path of the peers' Python")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if "growth" in options.parts:
            growth(Path(folder))
        if "race" in options.parts:
            race(Path(folder), options.peers)


main()
