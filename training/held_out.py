"""How the local judge does on the teams that training left out: `python -m training.held_out`."""

from collections.abc import Sequence
from statistics import fmean

from bot.core.grade import Grade, JudgeStamp, grade_from
from bot.encoders.models import Models
from bot.judges.local.judge import LocalJudge
from bot.rubrics import load_rubric
from bot.settings import load_settings
from training.examples import Example, written

Graded = Sequence[tuple[Example, Grade]]

_GOOD_LABEL, _BAD_LABEL = 8, 6.5
RUBRIC = load_rubric("support")


def held_out(language: str) -> list[Example]:
    return [example for s in written() if s.held_out and s.language == language for example in s.examples]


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


def main() -> None:
    judge = LocalJudge(Models(load_settings().models_dir))
    for language in ("en", "zh"):
        results = graded(judge, held_out(language))
        shown = ", ".join(f"{name} {value:.2f}" for name, value in figures(results).items())
        print(f"{language}, {len(results)} replies: {shown}")


if __name__ == "__main__":
    main()
