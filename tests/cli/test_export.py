import csv
from pathlib import Path

import openpyxl
import pytest

from tests.fakes.history import log_grade, utc

FORMULA = '=HYPERLINK("http://example.com")'


@pytest.fixture(autouse=True)
def log(store):
    log_grade(store, utc(2026, 12, 1, 20), 8, question="怎么退款？", text=FORMULA, agent="U1", channel="C1")
    log_grade(store, utc(2026, 12, 2, 20), (None, 6, 6, 6), agent="U2", channel="C2")


@pytest.mark.parametrize(
    ("options", "scores"),
    [
        ([], [8, 6]),
        (["--since", "2026-12-02"], [6]),
        (["--until", "2026-12-01"], [8]),
        (["--agent", "U2"], [6]),
        (["--channel", "C1"], [8]),
    ],
)
def test_filters(grader, options, scores):
    assert [row["overall_score"] for row in grader("export", *options).lines] == scores


def test_dates_are_the_time_zones(grader):
    assert len(grader("export", "--since", "2026-12-02", env={"GRADER_TIMEZONE": "Asia/Shanghai"}).lines) == 2


@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_text_is_left_out_unless_asked_for(grader, file_format):
    without, with_text = (grader("export", "--format", file_format, *flag).stdout for flag in ([], ["--with-text"]))
    assert all(text in with_text and text not in without for text in ("怎么退款", "HYPERLINK", "Notes on accuracy"))


def test_csv_opens_in_excel_with_chinese_and_no_formula(grader):
    grader("export", "--with-text", "--output", "out.csv")
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    first, second = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())
    assert (first["customer_query"], first["reply"], second["accuracy"]) == ("怎么退款？", f"'{FORMULA}", "")


def test_xlsx_holds_numbers_as_numbers_and_formulas_as_text(grader):
    grader("export", "--with-text", "--output", "out.xlsx")
    header, first, _ = openpyxl.load_workbook("out.xlsx").active.rows
    cells = {name.value: (cell.value, cell.data_type) for name, cell in zip(header, first, strict=True)}
    assert (cells["reply"], cells["accuracy"], cells["customer_query"][0]) == ((FORMULA, "s"), (8, "n"), "怎么退款？")


def test_the_documented_view_reads_plainly(store):
    rows = store.rows("SELECT counted_at, agent, overall_score, rubric FROM reply_grades ORDER BY 1")
    assert list(next(rows).values()) == ["2026-12-01 20:00:00", "U1", 8, "support"]
