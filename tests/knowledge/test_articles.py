"""What the judge is given, for each way that people write an article. Every sample is model-written."""

import io
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.files.encoding import Decoder
from bot.knowledge.article_files import read_file
from bot.knowledge.articles import Article, Skipped
from bot.knowledge.splitting import split
from tests.fakes import documents
from tests.fakes.documents import docx, paragraph, pdf, run, word_table, words


def read(name, content, remarks=None):
    data = content if isinstance(content, bytes) else content.encode()
    return list(read_file(data, name, Decoder(warn=[].append if remarks is None else remarks.append)))


def stored(name, content, remarks=None):
    [article] = read(name, content, remarks)
    return "\n".join(passage.text for passage in split(article))


def titled(name, content):
    return [(passage.title, passage.text) for passage in split(read(name, content)[0])]


def table(*rows):
    return f"<table>{''.join(f'<tr>{row}' for row in rows)}</table>"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>$5<br>30 days", "$5\n30 days"),
        ("<span>$5</span><span>30 days</span>", "$5 30 days"),
        ("<p>$49<sup>1</sup> for 2 m<sup>2</sup>, from the 1<sup>st</sup>", "$49^1 for 2 m^2, from the 1st"),
        ("<p>Now <del>$49</del> $39 <span style='text-decoration:line-through'>only</span>", "Now $39"),
        ("<p>Open &lt;home&gt;/bin, *not* [this](that)", "Open <home>/bin, *not* [this](that)"),
        ("<p>Yes.<!-- No. --><p hidden>No.<div style='display: none'>No.</div>", "Yes."),
        ("<div class='accordion-body' hidden>Within a week.</div>", "Within a week."),
        (
            "<main><p>Returns are free.<aside>Not for sale items.</aside></main>",
            "Returns are free.\nNot for sale items.",
        ),
        ("<ol start=3><li>Open it<li><p>Press <button>Save</button></ol>", "3. Open it\n4. Press Save"),
        ("<p>Press <img alt=Gear src=g.png>.<p><img alt='A screenshot' src=s.png>", "Press [Gear]."),
        ("<p>Use <a href='https://example.com/f'>the form</a>.", "Use the form (https://example.com/f)."),
        ("<p>First.</p></body></html><p>After the end.", "First.\nAfter the end."),
        ("<h1>Fees</h1><h2>Refunds cost nothing</h2><h2>Swaps</h2><p>Free.", "Refunds cost nothing\nFree."),
        ("<p>In <b>3</b><b>5</b> days, on <span class=c1>i</span><span class=c2>Phone</span>", "In 35 days, on iPhone"),
        (
            "<style>p{margin:0}.c3{color:red;text-decoration:line-through}</style>"
            "<p>In <span class='c1 c3'>60</span> 30 days<a href=#cmnt1>[a]</a>"
            "<div><p><a href=#cmnt_ref1>[a]</a>Or 90?</div>",
            "In 30 days",
        ),
        ("<p>Yes.<p class=hidden>No.<p class=d-none>No.<div class='table-old stable' hidden>No.</div>", "Yes."),
        ("<p class='hidden md:block'>Yes<span id=more style='display:none'>, always</span>.", "Yes, always."),
        ("<button class=accordion>Fees?</button><div class=panel>None.</div>", "Fees?\nNone."),
        ("<div class=faq><p>Fees?<div style='display:none'>None.</div></div>", "Fees?\nNone."),
        ("<ul><li><i class='fa fa-check'></i> Chat<li><i class='bi bi-x-lg'></i> Calls</ul>", "[✓] Chat\n[✗] Calls"),
        (
            "<h1>Docs</h1><section id=comments><h2>Comments<a class=headerlink href=#comments>¶</a></h2><p>Use #."
            "<aside class=sidebar>Not in strings.</aside></section>",
            "Use #.\nNot in strings.",
        ),
        ("<h1>Blog</h1><section id=menu><h2>The menu</h2><p>It is on the left.</section>", "It is on the left."),
    ],
)
def test_html_reads_as_it_shows(html, text):
    assert stored("a.html", html) == text


@pytest.mark.parametrize(
    "frame",
    [
        "<header><a href=/>Acme</a> Call us</header><h1>Refunds</h1>{}<footer>© Acme</footer>",
        "<div class=sidebar>Popular</div><div><a href=/a>Other article</a></div><h1>Refunds</h1>{}",
        "<main><h1>Refunds</h1>{}<section id=comments><h2>Comments</h2><p>It is 90 days.</section></main>",
        "<article><h1>Refunds</h1>{}<div class=comment>It is 90 days.</div></article>",
        "<h1>Refunds</h1><p>By Support</p><div class=article-body>{}</div><p>Was this helpful?",
        "<div class=sidebar><main><h1>Refunds</h1>{}<aside><a href=/a>Related</a></aside></main></div>",
        "<main><h1>Refunds</h1></main>{}<div role=dialog>We use cookies.</div>",
    ],
)
def test_a_page_gives_its_article_alone(frame):
    text = "Refunds are possible within 14 days of delivery."
    assert titled("a.html", frame.format(f"<p>{text}</p>")) == [("Refunds", text)]


@pytest.mark.parametrize(
    ("html", "lines"),
    [
        (
            table("<th>Zone<th>Speed<th>Price", "<td rowspan=2>EU<td>Slow<td>$5", "<td>Fast<td>$9<br>2 days"),
            ["Zone: EU, Speed: Slow, Price: $5", "Zone: EU, Speed: Fast, Price: $9; 2 days"],
        ),
        (
            table("<th rowspan=2>Plan<th colspan=2>Price", "<th>Monthly<th>Yearly", "<td>Pro<td>$5<td>$50"),
            ["Plan: Pro, Price Monthly: $5, Price Yearly: $50"],
        ),
        (
            table("<td><th>Free<th>Pro", "<td colspan=100>Help", "<th>Chat<td colspan=2>Yes", "<th>Calls<td><td>✓"),
            ["Help", "Help › Chat, Free and Pro: Yes", "Help › Calls, Free: –, Pro: ✓"],
        ),
        (
            table(
                "<th>Plan<th>A<th>B<th>C",
                "<td>SSO<td><svg><title>No</title></svg><td><i class='fa fa-check'></i><td><img src=/x.png>",
            ),
            ["Plan: SSO, A: No, B: [picture: check], C: [picture: x]"],
        ),
        (table("<th>Price<td>$10", "<th>Notice<td>14 days"), ["Price: $10", "Notice: 14 days"]),
        (table("<td>Price<td>$10", "<td>Notice<td>14 days"), ["Price: $10", "Notice: 14 days"]),
        (table("<td><b>Plan</b><td><b>Help</b>", "<td>Pro<td>Phone"), ["Plan: Pro, Help: Phone"]),
        (table("<td>Plan<td>Price<td>Seats", "<td>Pro<td>$9<td>5"), ["Plan: Pro, Price: $9, Seats: 5"]),
        (table("<td>Lite<td>$5<td>1", "<td>Pro<td>$19<td>5"), ["Lite | $5 | 1", "Pro | $19 | 5"]),
        (table("<td>Lite<td>Email<td>$5", "<td>Pro<td>Phone<td>Ask"), ["Lite | Email | $5", "Pro | Phone | Ask"]),
        (table("<th><th><th>", "<td>Lite<td>Email<td>Slow", "<td>A<td>B<td>C"), ["Lite | Email | Slow", "A | B | C"]),
        (table("<td>Zone<td>To 1 kg<td>To 5 kg", "<td>EU<td>$5<td>$9"), ["Zone: EU, To 1 kg: $5, To 5 kg: $9"]),
        (table("<td><h2>Plan</h2><td><h2>Help</h2>", "<td>Pro<td>Phone"), ["Plan: Pro, Help: Phone"]),
        (
            table("<th>Plan<th>Price", "<td>Pro<td>$5", "<th>Extra<th>Notice", "<td>SSO<td>7 days"),
            ["Plan: Pro, Price: $5", "Extra: SSO, Notice: 7 days"],
        ),
        (
            table("<td><th colspan=2>Price", "<td>Plan<td>Monthly<td>Yearly", "<td>Pro<td>$5<td>$50"),
            ["Plan: Pro, Price Monthly: $5, Price Yearly: $50"],
        ),
        ("<table><caption>Japan<tr><th>Size<th>Fee<tr><td>S<td>$2</table>", ["Japan › Size: S, Fee: $2"]),
        (table("<td><p>Dear all,<td>" + table("<th>Size<th>Fee", "<td>S<td>$2")), ["Dear all,", "Size: S, Fee: $2"]),
    ],
)
def test_a_cell_stays_with_its_headings(html, lines):
    assert stored("a.html", html).split("\n") == lines


def test_a_long_row_repeats_its_heading_in_each_passage():
    html = table("<th>Plan<th>Rules<th>Price", f"<td>Pro<td>{'Be kind. ' * 75}<td>{'It depends. ' * 9}")
    assert "\nPlan: Pro, Price: It depends." in stored("a.html", html)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", "<h1>App</h1><details><summary>iOS</summary><p>Needs 17.</details><p>Both are free."),
        (
            "a.html",
            "<h1>App</h1><button role=tab>iOS</button><div role=tabpanel hidden>Needs 17.</div><p>Both are free.",
        ),
        (
            "a.html",
            "<h1>App</h1><ul class=nav><li><a data-toggle=tab href=#i>iOS</a></ul>"
            "<div class=tab-pane id=i>Needs 17.</div><p>Both are free.",
        ),
        (
            "a.html",
            "<h1>App</h1><div class=tabbed-set><div class=tabbed-labels><label>iOS</label></div>"
            "<div class=tabbed-content><div class=tabbed-block>Needs 17.</div></div></div><p>Both are free.",
        ),
        ("a.mdx", "# App\n\n<Tabs items={['iOS']}>\n<Tab>\nNeeds 17.\n</Tab>\n</Tabs>\n\nBoth are free."),
        ("a.mdx", '# App\n\n<TabItem value="iOS">\nNeeds 17.\n</TabItem>\n\nBoth are free.'),
        ("a.md", "# App\n\n> ## iOS\n> Needs 17.\n\nBoth are free."),
        (
            "a.mdx",
            "import Tabs from '@theme/Tabs';\n\n# App\n\n<Tabs>\n  <TabItem value='a' label=\"iOS\">\n"
            "    Needs **17**. {/* or 12 */}\n  </TabItem>\n</Tabs>\n\nBoth are <Tip>free</Tip>.",
        ),
    ],
)
def test_a_tab_names_only_its_own_text(name, content):
    assert titled(name, content) == [("App › iOS", "Needs 17."), ("App", "Both are free.")]


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("| Plan | Terms |\n|-|-|\n| Pro | $5<br>30 days |", "Plan: Pro, Terms: $5; 30 days"),
        ("Five days.\n\n<!-- Billing > Old\n\nThirty days. -->\n{% comment %}Ten.{% endcomment %}", "Five days."),
        ("Open <serverDir>/bin as <your name>, ~~not~~ now.", "Open <serverDir>/bin as <your name>, now."),
        ("Write `<!-- <B/> -->`.\n\n```\nimport a from 'b'\n```", "Write <!-- <B/> -->.\nimport a from 'b'"),
        (':::warning\nNo swaps.\n:::\n\n{% hint style="info" %}\nNone.\n{% endhint %}', "warning No swaps.\nNone."),
        ('Ask <a href={"{{form}}"}>us</a>.\n\n<Code files={[{ content: "rm x" }]} />', "Ask us.\nrm x"),
        ('Add <script src="a.js"> first.\n\nThen {/* wait.', 'Add <script src="a.js"> first.\nThen {/* wait.'),
        ('Paste:\n\n    <script src="a.js"></script>\n\nDone.', 'Paste:\n<script src="a.js"></script>\nDone.'),
        ("Up to 30*20*10 cm.[^1]\n\n[^1]: Packed", "Up to 30*20*10 cm.[^1]\n[^1]: Packed"),
        ("You can\nexport default settings as CSV.", "You can export default settings as CSV."),
        ("In {% if eu %}14{% else %}30{% endif %} days.", "In (if eu) 14 (else) 30 (endif) days."),
        ('{% include note.html content="No swaps." %} {% raw %}{% now %}{% endraw %}', "No swaps. {% now %}"),
        ("Run \\<this>:\n\n> ```\n> get <id>\n> ```", "Run <this>:\nget <id>"),
        ("---\nSale ends soon.\n\n---\nHurry.", "Sale ends soon.\nHurry."),
    ],
)
def test_markdown_reads_as_it_shows(markdown, text):
    assert stored("a.md", markdown) == text


def test_a_heading_in_the_middle_is_no_title():
    assert titled("fees.md", "None.\n\n## Swaps\n\n$5.") == [("fees", "None."), ("fees › Swaps", "$5.")]


def test_a_template_tag_that_shows_text_from_elsewhere_is_named():
    remarks = []
    assert stored("a.md", "In {{< param days >}} days.", remarks) == "In (param days) days."
    assert "template tag param" in remarks[0]


def test_a_component_that_shows_text_from_elsewhere_is_named():
    remarks = []
    assert stored("a.mdx", "Prices:\n\n<PriceTable />", remarks) == "Prices:"
    assert "<PriceTable>" in remarks[0]


@pytest.mark.parametrize(
    "front",
    [
        "--- \ntitle: 'Fees: all' \nurl: https://example.com/f\ntags: [a]\n--- ",
        "---\ntitle: Fees: all\nurl: https://example.com/f\n---",
        '\ufeff+++\r\ntitle = "Fees: all"\r\nurl = "https://example.com/f"\r\ndraft = false\r\n+++\r',
    ],
)
def test_front_matter(front):
    [passage] = split(read("a.md", f"{front}\nNone.")[0])
    assert (passage.title, passage.url, passage.text) == ("Fees: all", "https://example.com/f", "None.")


@pytest.mark.parametrize("front", ["---\ndraft: true\n---", "+++\ndraft = true\n+++", "---\npublished: false\n---"])
def test_a_draft_is_skipped(front):
    assert [found.why for found in read("a.md", f"{front}\nSixty days.")] == ["a draft"]


RATES = [["Zone", "Speed", "Price"], ["EU", "Slow", "2,248"], [None, "Fast", "1,135"]]


def test_a_pdf_has_headings_whole_words_and_tables_that_run_over_pages():
    first = (
        words(50, 100, "Shipping", 18)
        + words(50, 130, "You get a full reim-")
        + words(50, 142, "bursement after a 30-")
        + words(50, 154, "day wait.")
        + documents.table(600, RATES)
    )
    second = documents.table(80, [["US", "Slow", "9"], ["UK", "Fast", "7"]])
    pages = [drawn + words(280, 780, f"Page {number} of 2") for number, drawn in enumerate([first, second], 1)]
    [(title, text)] = titled("a.pdf", pdf(*pages))
    assert title == "Shipping"
    assert text.split("\n") == [
        "You get a full reimbursement after a 30-day wait.",
        "Zone: EU, Speed: Slow, Price: 2,248",
        "Zone: EU, Speed: Fast, Price: 1,135",
        "Zone: US, Speed: Slow, Price: 9",
        "Zone: UK, Speed: Fast, Price: 7",
    ]


def test_pages_that_each_have_a_table_or_a_numbered_heading_stay_apart():
    tables = pdf(
        documents.table(200, RATES[:2]), documents.table(80, [["Plan", "Help", "Seats"], ["Pro", "Chat", "5"]])
    )
    assert stored("a.pdf", tables).endswith("\nPlan: Pro, Help: Chat, Seats: 5")
    text = words(50, 200, "Write to customer-") + words(50, 212, "care@example.com today.")
    tiers = titled("a.pdf", pdf(*(words(50, 50, f"Tier {number}", 16) + text for number in (1, 2))))
    assert [(title[-6:], text) for title, text in tiers] == [
        (f"Tier {number}", "Write to customer-care@example.com today.") for number in (1, 2)
    ]


def test_a_pdf_table_without_rules_is_not_taken_for_columns_of_text():
    columns = [(50, 100, "Returns are"), (50, 112, "free."), (320, 100, "Swaps cost"), (320, 112, "money.")]
    drawn = "".join(words(*line) for line in columns) + documents.table(200, RATES, ruled=False)
    assert stored("a.pdf", pdf(drawn)).split("\n") == [
        "Returns are free.",
        "Swaps cost money.",
        "Zone: EU, Speed: Slow, Price: 2,248",
        "Zone: –, Speed: Fast, Price: 1,135",
    ]


def test_word_with_tracked_changes_and_a_table():
    changed = run("Leave is ") + "<w:del><w:r><w:delText>12</w:delText></w:r></w:del>" + f"<w:ins>{run('16')}</w:ins>"
    rows = word_table([["Years", "Days"], ["1", "20"], ["5", "25"]])
    document = docx(paragraph(run("Leave"), "Heading1"), paragraph(changed + run(" weeks.")), rows)
    assert titled("a.docx", document) == [("Leave", "Leave is 16 weeks.\nYears: 1, Days: 20\nYears: 5, Days: 25")]


def test_word_shows_fields_and_late_rows_and_not_what_is_hidden():
    def marked(mark, text):
        return run(text).replace("<w:r>", f"<w:r><w:rPr>{mark}</w:rPr>")

    field = f"<w:fldSimple w:instr='REF days'>{run('30')}</w:fldSimple>"
    runs = marked("<w:vanish/>", "9") + marked("<w:dstrike/>", "6") + field + marked("<w:vanish w:val='0'/>", " days")
    rows = word_table([["Years", "Days", "Pay"], ["20", "$5"]]).replace(
        "</w:tr><w:tr>", "</w:tr><w:tr><w:trPr><w:gridBefore w:val='1'/></w:trPr>"
    )
    assert stored("a.docx", docx(paragraph(runs), rows)) == "30 days\nYears: –, Days: 20, Pay: $5"


@pytest.mark.parametrize(
    ("value", "shown_as", "text"),
    [(1, "0%", "100%"), (5, '"$"#,##0.00', "$5.00"), (5, "#,##0 [$€-407]", "€5"), (2134, "00000", "02134")],
)
def test_a_workbooks_number_keeps_what_its_format_says(value, shown_as, text):
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Question", "Answer"])
    book.active.append(["How much?", value])
    book.active["B2"].number_format = shown_as
    book.save(data)
    assert stored("faq.xlsx", data.getvalue()) == text


BODY = "<p>Within 14 days.</p>"
ZENDESK = {"id": 1, "title": "Refunds", "body": BODY, "url": "/api/1", "html_url": "/1", "locale": "en-us"}
INTERCOM = {"id": "1", "title": "Refunds", "description": "All about it", "body": BODY, "url": "/1"}
FRESHDESK = {"id": 1, "title": "Refunds", "description": BODY, "description_text": "", "url": "/1", "status": 2}


@pytest.mark.parametrize(
    "export",
    [
        {"sections": [{"id": 5, "description": "Money"}], "articles": [ZENDESK, ZENDESK | {"id": 2, "draft": True}]},
        [ZENDESK, ZENDESK | {"id": 2, "user_segment_ids": [7]}],
        {"type": "list", "data": [INTERCOM | {"state": "published"}, INTERCOM | {"id": "2", "state": "draft"}]},
        [FRESHDESK, FRESHDESK | {"id": 2, "status": 1}],
        [{"visibility": 1, "articles": [FRESHDESK]}, {"visibility": 3, "articles": [FRESHDESK | {"id": 2}]}],
        [{"category": {"description": "All", "all_folders": [{"articles": [FRESHDESK, {"id": 2, "status": 1}]}]}}],
    ],
)
def test_a_help_desks_export(export):
    article, skipped = read("a.json", json.dumps(export))
    [passage] = split(article)
    assert (passage.id, passage.title, passage.text, passage.url) == ("1", "Refunds", "Within 14 days.", "/1")
    assert skipped.withdrawn == "2"


def test_translations_are_articles_of_their_own():
    german = {"title": "Geld", "body": "<p>14 Tage.</p>"}
    zendesk = [ZENDESK | german | {"locale": "de", "source_locale": "en-us"}, ZENDESK]
    translated = {"type": "x", "de": german, "fr": {"body": "60 jours", "state": "draft"}, "es": None}
    for export in (zendesk, [INTERCOM | {"translated_content": translated}]):
        articles = [found for found in read("a.json", json.dumps(export)) if isinstance(found, Article)]
        assert {article.id: article.title for article in articles} == {"1": "Refunds", "1/de": "Geld"}


def test_an_faq_table_names_the_columns_that_it_leaves_out():
    remarks = []
    faq = "Question;Answer;Exceptions;Status\nFee?;$5<br>30 days;Not in Japan;\nNew fee?;$9;;Draft\n"
    article, draft = read("faq.csv", faq, remarks)
    assert [(passage.title, passage.text) for passage in split(article)] == [("Fee?", "$5\n30 days")]
    assert (draft.why, remarks) == ("a draft", ["faq.csv has columns that were not read: Exceptions."])


def test_a_status_that_is_not_known_is_named():
    remarks, statuses = [], ["Internal", "Draft - legal", "In review", "1", "Live"]
    found = read("faq.csv", "Question,Answer,Status\n" + "".join(f"Q,A,{one}\n" for one in statuses), remarks)
    assert [isinstance(item, Article) for item in found] == [False, False, False, True, True]
    assert remarks == ["Articles with the status 1 were taken to be published."]


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("a.pdf", pdf(""), "without text"),
        ("a.pdf", "%PDF-1.4 cut", "damaged"),
        ("a.docx", "PK cut", "damaged"),
        ("a.html", "<div>" * 70_000, "60,000 elements"),
        ("a.html", "<div>" * 2000 + "Deep.", "nested too deeply"),
        ("a.html", table(*["<td rowspan=0 colspan=100>x"] * 100), "100,000 cells"),
        ("a.html", "<main><h1>All</h1><a href=/a>Refunds and returns, explained</a></main>", "links"),
        ("a.html", "<form><p>Sign in<input type=password></form>", "sign-in"),
        ("a.html", "<div id=app>Loading...</div><script src=a.js></script>", "JavaScript"),
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0", "not text"),
        ("a.txt", "word " * 500_000, "2,000,000 characters"),
        ("a.csv", "Plan,Price\nPro,5\n", "no text column (found: Plan, Price)"),
    ],
    ids=range(12),
)
def test_what_cannot_be_read_is_named_with_its_cause(name, content, why):
    [skipped] = read(name, content)
    assert skipped.place == name
    assert why in skipped.why


PIECES = ["<table>", "<tr>", "<td colspan=2>", "<th rowspan=0>", "</td>", "<h2>", "<ol>", "<li>", "<details>", "<dt>"]
PIECES += [
    "<summary>",
    "<A>",
    "</A>",
    "<Tab title='x'>",
    "</Tab>",
    "<br>",
    "\n",
    "---\n",
    "|",
    "```",
    "# ",
    "{",
    "a",
    "1",
]


@given(st.sampled_from(["a.html", "a.mdx", "a.json", "a.csv"]), st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_markup_gives_articles_or_a_cause(name, pieces):
    found = read(name, "".join(pieces))
    assert found
    assert all(item.why if isinstance(item, Skipped) else split(item) for item in found)


@pytest.mark.parametrize(
    "folded",
    [
        "<a href='#' class='q'>Can I cancel?</a><div style='display:none'>Within 14 days.</div>",
        "<h3>Can I cancel?</h3><div hidden>Within 14 days.</div><h3>Fees?</h3>",
        "<button aria-controls='x'>Can I cancel?</button><hr><section id='x' hidden>Within 14 days.</section>",
    ],
)
def test_a_folded_answer_is_read_with_its_question(folded):
    read = str(titled("a.html", f"<main><h1>FAQ</h1><p>Read on.</p>{folded}</main>"))
    assert "Can I cancel?" in read
    assert "Within 14 days." in read


def test_a_hidden_old_answer_and_related_articles_are_not_read():
    page = (
        "<title>Refunds | Acme</title><h1><a href='/'>Acme</a></h1><div class='article-body'><h1>Overview</h1>"
        "<p>How long?</p><p hidden>60 days.</p><p>30 days.</p>"
        "<h2>Related articles</h2><ul><li><a href='/a'>Refunds in 90 days for Gold</a></ul></div>"
    )
    assert titled("a.html", page) == [("Refunds › Overview", "How long?\n30 days.")]


@pytest.mark.parametrize(
    ("body", "fact"),
    [
        ("<p>Norway?</p><nav class='w-dropdown-list'><p>{}</p></nav>", "Yes, for $19."),
        ("<p>We archive what was:</p><ul><li>Not starred<li>{}</ul>", "Last updated over 30 days ago"),
        ("<section><p>Posts.</p><section id='comments'><h2>Comments</h2><p>{}</section></section>", "Edit for 15 min."),
        ("<div class='article'><header>FAQ</header><p class='text-md'>{}<div class='article_body'>Hi.</div>", "Pro."),
    ],
)
def test_text_that_looks_like_a_sites_furniture_is_kept(body, fact):
    assert fact in stored("a.html", f"<main><h1>FAQ</h1>{body.format(fact)}</main>")


def test_an_articles_own_header_and_nested_marks_are_read_once():
    page = (
        "<title>Refunds | Acme</title><header><h1>Acme</h1></header><main><header>Refunds</header>"
        "<div class='article_body'><h1>Who</h1><header>Pro only.</header><aside>Ask first.</aside>"
        "<div itemprop='articleBody'><p>30 days.</p></div></div></main>"
    )
    assert titled("a.html", page) == [("Refunds › Who", "Pro only.\nAsk first.\n30 days.")]
