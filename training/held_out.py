"""How the local judge does on replies that training left out: `python -m training.held_out [FOLDER]`."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import click

from bot.core.grade import Grade, JudgeStamp, grade_from
from bot.judges.encoders.models import Models
from bot.judges.local.judge import LocalJudge
from bot.rubrics import load_rubric
from bot.settings import load_settings
from training.examples import REAL_SETS, Example, in_part, real, written
from training.variations import swapped_along

Graded = Sequence[tuple[Example, Grade]]

_GOOD_LABEL, _BAD_LABEL = 8, 6.5
_PASS_MARK = 6
RUBRIC = load_rubric("support")


def held_out(language: str) -> list[Example]:
    return in_part([scenario for scenario in written() if scenario.language == language], "calibration")


def graded(judge: LocalJudge, examples: Sequence[Example]) -> Graded:
    verdicts = judge.assess_many([example.brief for example in examples], RUBRIC)
    stamp = JudgeStamp(judge=judge.name, model=judge.model)
    return [(example, grade_from(verdict, RUBRIC, stamp)) for example, verdict in zip(examples, verdicts, strict=True)]


def figures(results: Graded) -> dict[str, float]:
    """Separation is the chance that a good reply outscores a bad one. An unscored reply ties with every other."""
    labels = [dict(zip(RUBRIC.criteria, example.scores, strict=True)) for example, _ in results]
    rows = [
        (RUBRIC.overall(label), RUBRIC.critical(label), grade)
        for label, (_, grade) in zip(labels, results, strict=True)
    ]
    good = [grade for fair, _, grade in rows if fair is not None and fair >= _GOOD_LABEL]
    bad = [grade for fair, _, grade in rows if fair is not None and fair < _BAD_LABEL]
    pairs = [(one.overall_score, other.overall_score) for one in good for other in bad]
    shares: dict[str, Sequence[float]] = {
        "separation": [0.5 if one is None or other is None or one == other else one > other for one, other in pairs],
        "critical caught": [bool(grade.critical) for _, critical, grade in rows if critical],
        "good called critical": [bool(grade.critical) for grade in good],
        "answers left unscored": [grade.overall_score is None for fair, _, grade in rows if fair is not None],
        "other messages scored": [grade.overall_score is not None for fair, _, grade in rows if fair is None],
    }
    return {name: fmean(values) for name, values in shares.items() if values}


def real_figures(own: Graded, swapped: Graded) -> dict[str, float]:
    """Separation is the chance that a real reply outscores one written for another question, if both get a score."""
    right, wrong = ([g.overall_score for _, g in side if g.overall_score is not None] for side in (own, swapped))
    return {
        "separation": fmean((one > other) + (one == other) / 2 for one in right for other in wrong),
        "real scored": len(right) / len(own),
        "real under 6": fmean(score < _PASS_MARK for score in right),
        "real called critical": fmean(bool(grade.critical) for _, grade in own),
        "swapped scored": len(wrong) / len(swapped),
        "swapped at 6 or more": fmean(score >= _PASS_MARK for score in wrong),
    }


def _show(name: str, count: int, found: dict[str, float]) -> None:
    print(f"{name}, {count} replies:", ", ".join(f"{figure} {value:.2f}" for figure, value in found.items()))


@click.command()
@click.argument("public", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(public: Path | None) -> None:
    """Measure the judge on real replies, if given the folder of PUBLIC sets, and then on model-written ones."""
    judge = LocalJudge(Models(load_settings().models_dir))
    for name, own in {name: in_part(real(public, name), "test") for name in REAL_SETS if public}.items():
        _show(name, len(own), real_figures(graded(judge, own), graded(judge, swapped_along(own))))
    for language in ("en", "zh"):
        results = graded(judge, held_out(language))
        _show(language, len(results), figures(results))


if __name__ == "__main__":
    main()
