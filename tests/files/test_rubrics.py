from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.core.errors import RubricError
from bot.core.rubric import Criterion, Rubric
from bot.rubrics import as_yaml, available_rubrics, load_rubric, parse_rubric

TEXT = """\
name: mine
criteria:
  tone:
    weight: 2
    description: 语气是否礼貌，是否照顾到客户的感受。
    low: Rude.
    middle: Flat.
    high: Warm.
"""


def saved(text, encoding="utf-8"):
    Path("mine.yml").write_bytes(text.encode(encoding))
    return load_rubric("mine.yml")


def test_support_has_its_weights_and_does_not_cap():
    rubric = load_rubric("support")
    polished_lie = {"accuracy": 0, "relevance": 10, "completeness": 10, "coherence": 10}
    assert [criterion.weight for criterion in rubric.criteria.values()] == [3, 2, 3, 2]
    assert (rubric.overall(polished_lie), rubric.critical(polished_lie)) == (7, ["accuracy"])
    assert rubric.critical({"accuracy": 3.1}) == rubric.critical({"accuracy": None}) == []
    assert rubric.overall({"accuracy": None, "relevance": 10, "completeness": 5}) == 7


def test_a_rubric_may_cap_a_critical_grade():
    rubric = saved("critical_cap: 1\n" + TEXT + "    critical_at: 4\n")
    assert (rubric.overall({"tone": 4}), rubric.overall({"tone": 5})) == (1, 5)


def test_a_pasted_rubric_reads_like_a_typed_one():
    pasted = "```yaml\n" + TEXT.replace("  ", "\t").replace(": ", ":\xa0") + "```\n"
    assert saved(pasted).criteria == saved(TEXT).criteria


def test_any_edit_is_a_new_version():
    assert saved(TEXT).version != saved(TEXT + "# a remark\n").version


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "gb18030"])
def test_how_it_was_saved_changes_nothing(encoding):
    assert saved(TEXT.replace("\n", "\r\n"), encoding) == saved(TEXT)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("weight: 2", "weight: -2", "line 4: criteria.tone.weight should be greater than 0"),
        ("weight: 2", "weight: heavy", "line 4: criteria.tone.weight should be a valid number"),
        ("weight: 2", "wieght: 2", "line 4: criteria.tone.wieght is not a known key; expected one of: weight"),
        ("    low: Rude.\n", "", "line 3: criteria.tone.low is missing"),
        ("low: Rude.", "low: Rude: very", "line 6: not valid YAML"),
        ("middle", "low", 'line 7: not valid YAML (found duplicate key "low")'),
        (TEXT, "- tone", "line 1: expected a mapping"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, expected):
    with pytest.raises(RubricError) as error:
        saved(TEXT.replace(old, new))
    assert f"mine.yml, {expected}" in str(error.value)


def test_every_bundled_rubric_loads_under_its_own_name():
    assert [load_rubric(name).name for name in available_rubrics()] == list(available_rubrics())


AWKWARD = st.sampled_from(["```", "word " * 20, "null", "<<", *"\xa0\t\n\r\x85\u2028\ufeff #:-=1'\"\\退"])
TYPED = st.lists(AWKWARD | st.text(max_size=3), max_size=15).map("".join)
NAME = st.sampled_from(["null", "true", "1_000", "2026-01-01"]) | st.from_regex(
    r"[a1_退][a1_退 -]{0,9}", fullmatch=True
)


@settings(max_examples=300)
@given(NAME, TYPED)
def test_any_text_survives_being_saved(name, text):
    criterion = Criterion(weight=1, description=f"a{text}z", yes_no=True, low=text)
    rubric = Rubric(name=name, description=text, criteria={name: criterion})
    assert parse_rubric(as_yaml(rubric), Path("any")).model_dump() == rubric.model_dump()
