"""The training command, on a few invented rows that stand in for the public sets."""

import json
import math
from dataclasses import replace

import pytest
from click.testing import CliRunner

from bot.core.brief import Brief
from bot.judges.encoders.models import Models
from bot.judges.local import calibration
from bot.judges.local.judge import predict
from bot.judges.local.trained import ENGLISH
from training import examples, recipes
from training.__main__ import main

FOLDERS = {
    "data": examples.written,
    "data/second-round": examples.written,
    "secrets": examples.secrets,
    examples.LOOK_ALIKES: examples.secrets,
}
THINGS = ["printer", "router", "keyboard", "camera", "monitor", "speaker"]


def write_lines(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def public(tmp_path, monkeypatch):
    """Two replies for each part, and one written scenario for training."""
    groups = {}
    for number in range(40):
        groups.setdefault(examples.part_of(f"day {number}", examples.REAL_PARTS), f"day {number}")
    rows = [
        {"id": thing, "group": group, "customer_query": f"My {thing} is dead.", "reply": f"Plug the {thing} in."}
        for thing, group in zip(THINGS, [*groups.values()] * 2, strict=True)
    ]
    label = {"kind": "answer", "flaw": "none", "scores": [None, 9, 8, 9]}
    for name in examples.REAL_SETS:
        write_lines(tmp_path / "public" / f"{name}.jsonl", rows)
        write_lines(tmp_path / "labels" / f"{name}.jsonl", [label | {"id": thing} for thing in THINGS])
    scenario = rows[0] | {"group": "shop", "language": "en", "context": "We open at nine.", "replies": [label]}
    write_lines(tmp_path / "data" / "shop.jsonl", [scenario])
    requests = {"asking": ["Your password?", "Your PIN?"], "safe": ["Your name?", "Your town?"]}
    write_lines(tmp_path / "secrets" / "few.jsonl", [{"language": "en", "customer_query": "Help!"} | requests])
    monkeypatch.setattr(examples, "HERE", tmp_path)
    return tmp_path / "public"


def test_every_bundled_line_is_usable(capsys):
    for folder, read in FOLDERS.items():
        paths = (examples.HERE / folder).glob("*.jsonl")
        assert len(read(folder)) == sum(len(path.read_bytes().splitlines()) for path in paths)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("line", [b"{cut", b"[]", b"\xff", b'{"id": "unlabelled"}', b'{"id": "router", "reply": ""}'])
def test_a_bad_line_is_named_and_left_out(public, capsys, line):
    path = public / "twitter.jsonl"
    path.write_bytes(line + b"\n\n" + path.read_bytes())
    assert len(examples.real(public, "twitter")) == len(THINGS)
    assert "line 1 of twitter.jsonl" in capsys.readouterr().err


def test_a_missing_set_is_named_before_any_training(public):
    (public / "ubuntu-irc.jsonl").unlink()
    result = CliRunner().invoke(main, [str(public), "--out", "weights"])
    assert (result.exit_code, "lacks ubuntu-irc.jsonl" in result.output) == (1, True)


@pytest.mark.models
def test_one_command_makes_weights_that_the_judge_can_read(public, tmp_path, monkeypatch):
    rounds = [recipes.Round(5e-4, {"en": 1}, (True,)), recipes.Round(5e-4, {}, (), {"en": 1})]
    short = replace(recipes.RECIPES["english"], rounds=rounds)
    monkeypatch.setitem(recipes.RECIPES, "english", short)
    arguments = [str(public), "--only", "english", "--out", str(tmp_path / "weights")]
    assert CliRunner().invoke(main, arguments, catch_exceptions=False).exit_code == 0
    folder, models = tmp_path / "weights" / "english", Models()
    learnt = calibration.read(folder)
    briefs = [Brief(question="My router is dead.", reply=f"Plug the {thing} in.") for thing in ("router", "toaster")]
    predictions = predict(briefs, models.cross_encoder(ENGLISH.base, folder), models)
    own, other = (learnt.fit(prediction.main.fit_inputs) for prediction in predictions)
    assert own > other
    assert all(math.isfinite(score) for score in predictions[0].main.scores.values())
