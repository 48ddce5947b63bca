import csv
import io
import json
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from bot.core.errors import InputError
from bot.files.cases import open_cases
from bot.files.encoding import Decoder

ROWS = [
    ['Can I pay by "wire"; or card?', "Yes, both.\nWires take 3 days."],
    ["怎么申请退款？", "请在订单页面申请退款。"],
]


def read(data, name="cases.csv", **options):
    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    with open_cases(name, **options) as rows:
        return [str(row.case) if isinstance(row.case, InputError) else row.case for row in rows]


def pairs(cases):
    return [[case.customer_query, case.reply] for case in cases]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


cells = st.text(alphabet="ab1 ,;|\t\"'\n=é退", min_size=1, max_size=12).map(str.strip).filter(bool)


@given(
    rows=st.lists(st.tuples(cells, cells).map(list), min_size=1, max_size=5),
    header=st.sampled_from([["customer_query", "reply"], [" Question ", "ANSWER"], ["问题", "回复"]]),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    above=st.sampled_from([[], [[]], [["Report, Q4", ""], []]]),
    declare=st.booleans(),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_saved_table_reads_like_the_clean_one(rows, header, separator, encoding, above, declare, quoting):
    text = f"sep={separator}\r\n" * declare + table(
        [*above, header, *rows, ["", ""]], delimiter=separator, quoting=quoting
    )
    cases = read(text.encode(encoding))
    assert pairs(cases) == rows
    assert [case.id for case in cases] == [str(n + 1) for n in range(len(rows))]


@given(st.binary(max_size=200) | st.text(alphabet='{}[]",:\n\\ reply1', max_size=60).map(str.encode))
def test_any_bytes_give_rows_or_a_named_error(data):
    try:
        assert read(data)
    except InputError as error:
        assert "cases.csv" in str(error)


@pytest.mark.parametrize(
    ("encoding", "rows"),
    [
        ("gb18030", ROWS),
        ("utf-16-le", ROWS),
        ("cp1252", [["Où est mon reçu ?", "It’s €5 – désolé."]]),
        ("cp1251", [["Где мой заказ?", "Ваш заказ уже отправлен и придёт завтра."]]),
    ],
)
def test_encodings_without_a_mark(encoding, rows):
    assert pairs(read(table([["question", "reply"], *rows]).encode(encoding))) == rows


def test_a_workbook_with_a_cover_sheet_and_a_title():
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in [["Q4"], [], [None, "ID", "Question", "Response"], *([None, n, *row] for n, row in enumerate(ROWS, 7))]:
        sheet.append(row)
    book.save("book.xlsx")
    cases = read(Path("book.xlsx").read_bytes(), "cases.xlsx")
    assert (pairs(cases), [case.id for case in cases]) == (ROWS, ["7", "8"])


@pytest.mark.parametrize(
    "dump",
    [
        lambda cases: json.dumps(cases),
        lambda cases: json.dumps({"tickets": cases}, indent=2),
        lambda cases: "\n".join(json.dumps(case, indent=1) for case in cases),
        lambda cases: "[\n" + ",\n".join(map(json.dumps, cases)) + "\n]",
    ],
)
def test_json_in_any_layout(dump):
    cases = [{"Question": question, "answer": reply} for question, reply in ROWS * 600]
    assert pairs(read(dump(cases), "cases.json")) == ROWS * 600


def test_lists_and_ratings_in_cells():
    header = [
        "question",
        "reply",
        "Expected answer",
        "history",
        "human_accuracy",
        "Human accuracy 2",
        "human_coherence",
    ]
    [case] = read(
        table([header, ["Q", "R", '["A", "B"]', "Customer: Hi\nAgent: Hello", "7,5", "10", "n/a"]]),
        rated=["accuracy", "coherence"],
    )
    assert (case.expected_answers, case.human) == (["A", "B"], {"accuracy": [7.5, 10]})
    assert [(turn.role, turn.text) for turn in case.history] == [("customer", "Hi"), ("agent", "Hello")]


def test_a_fence_a_float_id_and_a_rating_that_nobody_needs_are_harmless():
    [case] = read("```csv\nid,question,reply,human_accuracy\n101.0,Q,R,about 11\n```\n")
    assert (case.id, case.reply) == ("101", "R")
    assert pairs(read('```json\n// mine\n[\n{"question": "Q", "reply": "R"}\n]\n```')) == [["Q", "R"]]


def test_a_mapped_column():
    assert pairs(read("Ask,Said,answer\nQ,R,other\n", columns={"customer_query": "ask", "reply": "Said"})) == [
        ["Q", "R"]
    ]


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("Q,", "reply is missing"),
        ("Q,Yes, we do", "more cells"),
        ('Q,"never closed', "quotation mark"),
        ("Q," + "x" * 100_001, "over the limit"),
        ("Q," + "x" * 3_000_000, "over the limit"),
    ],
    ids=range(5),
)
def test_a_bad_row_is_reported_by_number_and_spoils_no_other(line, fault):
    first, bad, *rest = read(f'question,reply\nA,B\n{line}\nC,D\nE,"F, G"\n')
    assert bad.startswith("Row 2 (line 3")
    assert fault in bad
    assert pairs([first, *rest]) == [["A", "B"], ["C", "D"], ["E", "F, G"]]


def test_deep_nesting_spoils_only_its_row():
    good = json.dumps({"customer_query": "Q", "reply": "R"})
    assert "nested" in read(f'{good}\n{{"a": {"[" * 100_000}\n', "cases.jsonl")[1]


def bomb():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(30_000_000))
    return data.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("Ticket;Question;Notes\n1;Q;N\n", r"no reply column \(found: Ticket, Question, Notes\).*--column reply=NAME"),
        ('{"ask": "Q", "said": "R"}', r"found: ask, said"),
        ("question,answer,response\nQ,A,R\n", "answer and response could each be reply"),
        ("question,reply\n", "holds no cases"),
        ('[{"customer_query": "Q", "reply": "R"},\n{"cust', "line 2: not valid JSON"),
        (b"PK\x03\x04 broken", "damaged"),
        (bomb(), "unpacks to 30 MB"),
    ],
    ids=range(7),
)
def test_a_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


def remarked(data, name="cases.csv", **options):
    remarks = []
    return read(data, name, decoder=Decoder(warn=remarks.append, **options)), " ".join(remarks)


def workbook(book):
    book.save("book.xlsx")
    return Path("book.xlsx").read_bytes()


def test_every_sheet_of_cases_is_read_and_the_others_are_named():
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    for name, rows in {"May": [["Q1", "R1"]], "Old": [["Q", "R"]], "June": [["Q2", "R2"], ["Q3"]]}.items():
        sheet = book.create_sheet(name)
        for row in [["question", "answer"], *rows]:
            sheet.append(row)
    book["Old"].sheet_state = "hidden"
    (*cases, bad), remarks = remarked(workbook(book), "cases.xlsx")
    assert pairs(cases) == [["Q1", "R1"], ["Q2", "R2"]]
    assert "line 3 of the sheet June" in bad
    assert "sheet Sheet of cases.xlsx was not read: it has no columns" in remarks
    assert "sheet Old of cases.xlsx was not read: it is hidden" in remarks


def test_merged_error_and_percent_cells_read_as_they_show():
    book = openpyxl.Workbook()
    sheet = book.active
    for row in [["question", "answer", "context", "human_accuracy_ann"], ["A", 0.15, "Rules", 0.9], ["B", "R"]]:
        sheet.append(row)
    sheet.append(["C", "R", "#N/A"])
    sheet.merge_cells("C2:C3")
    sheet["B2"].number_format = sheet["D2"].number_format = "0%"
    cases = read(workbook(book), "cases.xlsx", rated=["accuracy"])
    assert [case.context for case in cases] == ["Rules", "Rules", ""]
    assert (cases[0].reply, cases[0].human) == ("15%", {"accuracy": [9]})
    assert read("question,answer,context\nQ,R,#REF!\n")[0].context == ""


def with_stray_cell(place):
    book = openpyxl.Workbook()
    for row in [["question", "answer"], *ROWS]:
        book.active.append(row)
    book.active[place] = " "
    return workbook(book)


def with_one_text_in_every_cell():
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        book.add_worksheet().write_column(0, 0, ["x" * 32_000] * 40_000)
    return data.getvalue()


def ods(rows):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="A">{rows}</table:table>')
    return data.getvalue()


def with_repeated_cells():
    cell = '<table:table-cell table:number-columns-repeated="1000" office:value-type="float" office:value="1"/>'
    return ods(f'<table:table-row table:number-rows-repeated="50000">{cell}</table:table-row>')


def test_an_opendocument_workbook():
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    row = f"<table:table-row>{cell}{cell}</table:table-row>"
    assert pairs(read(ods(row.format("question", "answer") + row.format(*ROWS[1])), "cases.ods")) == [ROWS[1]]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit.")
@pytest.mark.parametrize(
    "make",
    [
        lambda: with_stray_cell("Z1048576"),
        lambda: with_stray_cell("XFD1048576"),
        with_one_text_in_every_cell,
        with_repeated_cells,
    ],
)
def test_a_small_workbook_that_would_take_gigabytes_is_refused(make):
    with pytest.raises(InputError, match=r"takes over 4\d\d MB.*stray cell"):
        read(make(), "cases.xlsx")


def test_a_nearer_stray_cell_does_no_harm():
    assert pairs(read(with_stray_cell("Z65536"), "cases.xlsx")) == ROWS


def test_a_raters_remarks_are_no_rating():
    [case] = read("question,answer,human_accuracy,human_accuracy_notes\nQ,R,8,too vague\n", rated=["accuracy"])
    assert case.human == {"accuracy": [8]}


def test_json_has_the_aliases_of_a_table_and_a_chat_models_history():
    history = [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": [{"type": "text", "text": "It broke"}]},
        {"role": "assistant", "content": "Sorry"},
    ]
    row = {"input": "Q", "output": "R", "policy": "P", "Expected": "E", "assignee": "Ann", "ticket": {"id": 5}}
    [case], remarks = remarked(json.dumps(row | {"chat_history": history}), "cases.jsonl")
    assert (case.context, case.expected_answers, case.agent, case.id) == ("P", ["E"], "Ann", "1")
    assert [(turn.role, turn.text) for turn in case.history] == [("customer", "It broke"), ("agent", "Sorry")]
    assert "system or tool messages" in remarks


@pytest.mark.parametrize(
    ("reply", "graded"),
    [
        ('<div class="a">It&#39;s $5<br>30 days &gt; now</div>', "It's $5\n30 days > now"),
        ("Hi,<br><br>Done.", "Hi,\nDone."),
        (
            "Hi <name>,<br>Mail <help@example.com> or see /a?b=1&copy=2",
            "Hi <name>,\nMail <help@example.com> or see /a?b=1&copy=2",
        ),
        ("It&#39;s at /a?b=1&copy=2.", "It's at /a?b=1&copy=2."),
        ("Use <br> as in Hello<br>World.", None),
        ("Put <br> after <div>x</div>, and write &amp; for &.", None),
        ('"Reset" is under "Settings".', None),
    ],
)
def test_an_html_body_is_read_as_text_and_talk_of_html_is_left_alone(reply, graded):
    assert read(f"question\treply\nQ\t{reply}\n")[0].reply == (graded or reply)


def test_an_encoding_that_is_assumed_is_named_and_can_be_overruled():
    data = "question,reply\nWho?,Ask 李.\n".encode("gb18030")
    assert "cases.csv is not Unicode, and was read as" in remarked(data)[1]
    assert pairs(remarked(data, encoding="gb18030")[0]) == [["Who?", "Ask 李."]]
    assert remarked("question,reply\nQ,R\n")[1] == remarked("question,reply\nQ,é\n".encode("utf-16"))[1] == ""
    assert "another text encoding" in remarked(data, encoding="utf-8")[0][0]
