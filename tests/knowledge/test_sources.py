"""Keeping the help centre in step with folders and sites."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bot.knowledge.importing import remove_source
from bot.store.database import Store
from tests.fakes.site import FakeSite, page, sitemap
from tests.fakes.web import Raw, wait_for

ZENDESK = "/api/v2/help_center/de/articles?page%5Bsize%5D=100"


@pytest.fixture(autouse=True)
def words_alone(monkeypatch):
    monkeypatch.setenv("GRADER_EMBEDDINGS", "false")


@pytest.fixture
def site():
    with FakeSite() as server:
        server.pages = {f"/help/{name}": page(name, f"All about {name}.") for name in ("fees", "refunds", "swaps")}
        yield server


def titles(grader):
    return sorted(row["title"] for row in grader("kb", "list", "--json").lines)


def passages():
    with closing(sqlite3.connect("grader.db")) as db:
        return set(db.execute("SELECT id, text FROM passages"))


def test_a_sync_of_a_thousand_pages_stores_only_what_changed(grader, site):
    site.pages = {f"/help/{number}": page(f"Topic {number}", f"It costs ${number}.") for number in range(1000)}
    assert "1,000 added" in grader("kb", "add", site.url).stdout
    before = passages()
    site.pages["/help/7"] = page("Topic 7", "It is free.")
    del site.pages["/help/8"]
    assert "0 added, 1 updated, 998 unchanged, 0 skipped, 1 removed" in grader("kb", "sync").stdout
    assert {text for _, text in before - passages()} == {"It costs $7.", "It costs $8."}
    assert [text for _, text in passages() - before] == ["It is free."]


def test_robots_txt_the_host_and_the_path_are_kept_to(grader, site):
    with FakeSite() as other:
        listed = [site.url + path for path in [*site.pages, "/blog/a", "/help/away", "/help/around"]]
        site.answers = {
            "/robots.txt": Raw(
                200, f"User-agent: *\nDisallow: /*fees$\nSitemap: {other.url}/s.xml\nSitemap: {site.url}/i.xml"
            ),
            "/i.xml": Raw(200, sitemap([f"{site.url}/1.xml.gz", f"{other.url}/2.xml"], "sitemapindex")),
            "/1.xml.gz": Raw(200, gzip.compress(sitemap([*listed, f"{other.url}/help/a"]).encode())),
            "/help/away": Raw(302, "", {"Location": f"{other.url}/help/a"}),
            "/help/around": Raw(301, "", {"Location": "/help/fees"}),
        }
        added = grader("kb", "add", f"{site.url}/help/")
        assert other.asked == []
    assert (added.exit_code, titles(grader)) == (0, ["refunds", "swaps"])
    assert not {"/help/fees", "/blog/a"} & set(site.asked)
    assert "2 skipped, forbidden by robots.txt" in added.stdout
    assert "leads to another host" in added.stdout


@pytest.mark.parametrize(
    ("path", "answer", "cause"),
    [
        ("/robots.txt", Raw(503), "robots.txt could not be read"),
        ("/robots.txt", Raw(200, "User-agent: reply-grader\nDisallow: /"), "forbidden by robots.txt"),
        ("/sitemap.xml", Raw(500), "answered 500"),
        ("/sitemap.xml", Raw(404), "answered 404"),
        ("/sitemap.xml", Raw(200, "<h1>Back soon</h1>"), "no sitemap"),
        ("/sitemap.xml", Raw(200, sitemap(["/help/fees"])[:-9]), "cut short"),
        ("/sitemap.xml", Raw(200, '<!DOCTYPE a [<!ENTITY b "c">]><urlset>&b;</urlset>'), "not plain XML"),
        ("/sitemap.xml", Raw(200, sitemap([])), "lists no page"),
        ("/sitemap.xml", Raw(200, sitemap(["/lost.xml"], "sitemapindex")), "lost.xml could not be read"),
        ("/sitemap.xml", Raw(200, sitemap(f"/{number}" for number in range(10_001))), "more than 10,000 pages"),
    ],
    ids=range(10),
)
def test_a_failed_or_partial_fetch_removes_nothing(grader, site, path, answer, cause):
    grader("kb", "add", site.url)
    del site.pages["/help/swaps"]
    site.answers = {path: answer, "/llms.txt": Raw(200, "- [Fees](/help/fees)")}
    synced = grader("kb", "sync")
    assert (synced.exit_code, titles(grader)) == (1, ["fees", "refunds", "swaps"])
    assert cause in synced.stderr
    assert cause in grader("kb", "sources").stdout
    site.answers = {}
    assert (grader("kb", "sync").exit_code, titles(grader)) == (0, ["fees", "refunds"])


@pytest.mark.parametrize("answer", [Raw(500), Raw(None), Raw(302, "", {"Location": "/help/fees"})])
def test_a_page_that_fails_stays_as_it_was_and_holds_up_no_other(grader, site, answer):
    grader("kb", "add", site.url)
    del site.pages["/help/swaps"]
    site.answers = {"/help/fees": answer}
    for _ in range(3):
        synced = grader("kb", "sync")
        assert (synced.exit_code, titles(grader)) == (1, ["fees", "refunds"])
    assert "1 of its 2 pages" in synced.stderr
    assert "1 of its 2 pages" in grader("kb", "sources").stdout


SIGN_IN = Raw(200, "<form><input type=password></form>")


@pytest.mark.parametrize("answer", [Raw(401), Raw(403), SIGN_IN, Raw(302, "", {"Location": "/login"})])
@pytest.mark.parametrize("comes_back", [True, False])
def test_a_withdrawn_page_goes_at_the_second_sync_in_a_row(grader, site, answer, comes_back):
    grader("kb", "add", site.url)
    del site.pages["/help/swaps"]
    site.answers = {"/help/fees": answer, "/login": SIGN_IN}
    grader("kb", "sync")
    assert titles(grader) == ["fees", "refunds"]
    if comes_back:
        site.answers["/help/fees"] = [Raw(200, site.pages["/help/fees"]), answer]
        grader("kb", "sync")
    grader("kb", "sync")
    assert titles(grader) == ["fees"] * comes_back + ["refunds"]


@pytest.mark.parametrize("listed", ["/help/fees", "/help/none"])
def test_a_page_that_the_sitemap_leaves_out_is_asked_for(grader, site, listed):
    grader("kb", "add", site.url)
    site.answers = {"/sitemap.xml": Raw(200, sitemap([listed]))}
    site.pages["/help/swaps"] = page("swaps", "Now free.")
    assert "1 updated" in grader("kb", "sync").stdout
    del site.pages["/help/refunds"]
    grader("kb", "sync")
    assert titles(grader) == ["fees", "swaps"]


WORDS = ["tea", "cups", "jugs", "pots", "lids", "mats", "trays", "urns", "tins", "bags", "spoons", "milk"]


def topics(count):
    return {f"/help/{number}": page(f"Topic {number}", f"{WORDS[number]} cost ${number}.") for number in range(count)}


@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        (lambda number: Raw(200, page("Back soon", "We are working on it.")), "turned into the same text"),
        (lambda number: Raw(200, page(f"Topic {number}", "We are working on it.")), "turned into the same text"),
        (lambda number: Raw(200, page("Just a moment", f"Request {number}.")), "turned into the same text"),
        (lambda number: Raw(200, page(f"Topic {number}", f"Sign in to read it. ID a{number}f")), "the same text"),
        (lambda number: Raw(200, page("Sorry", WORDS[number])), "taken the same title"),
        (lambda number: Raw(404), "6 of its 12 articles have gone"),
        (lambda number: Raw(403), "6 of its 12 articles have gone"),
    ],
    ids=range(7),
)
def test_a_sync_that_looks_like_a_fault_changes_nothing_until_it_is_accepted(grader, site, faulty, cause):
    site.pages = topics(12)
    grader("kb", "add", site.url)
    before = passages()
    site.answers = {f"/help/{number}": faulty(number) for number in range(6)}
    site.pages["/help/11"] = page("Topic 11", "It is free.")
    for command in (["sync"], ["sync"], ["add", site.url]):
        held = grader("kb", *command)
        assert (bool(held.exit_code), passages()) == (True, before)
        assert cause in held.stderr
    assert grader("kb", "sync", "--accept").exit_code == 0
    assert {"It is free.", "tea cost $0."} & {text for _, text in passages()} == {"It is free."}


def test_a_site_that_only_has_a_holding_page_is_not_added(grader, site):
    site.pages = dict.fromkeys(site.pages, page("Back soon", "We are working on it."))
    assert "have the same text" in grader("kb", "add", site.url).stderr
    assert (titles(grader), grader("kb", "sources").stdout) == ([], "")


def test_a_source_that_is_removed_during_its_sync_stays_removed(grader, site, monkeypatch):
    grader("kb", "add", site.url)
    site.pages["/help/tea"], answer = page("Tea", "Hot."), site.answer

    def remove_meanwhile(path, *rest):
        if path == "/help/swaps":
            with Store(Path("grader.db")) as store:
                remove_source(store, site.url)
        return answer(path, *rest)

    monkeypatch.setattr(site, "answer", remove_meanwhile)
    grader("kb", "sync")
    assert (titles(grader), grader("kb", "sources").stdout) == ([], "")


@pytest.mark.parametrize(
    ("typed", "listing", "article"),
    [
        ("/support/home", "/support/sitemap.xml", "/support/solutions/articles/1-fees"),
        ("/en/support/solutions/folders/7", "/sitemap.xml", "/en/support/solutions/articles/1-fees"),
        ("/acme/en/", "/acme/sitemap.xml", "/acme/en/articles/1-fees"),
        ("/en/collections/12-billing", "/sitemap.xml", "/en/articles/1-fees"),
        ("/docs/index.html?utm_source=mail#top", "/sitemap.xml", "/docs/fees.html"),
        ("/docs/index.en.html", None, "/docs/fees.en.html"),
        ("/kb/", "/sitemap.xml", "/kb/index.php?article=1"),
        ("/docs/", None, "/docs/guide/fees.html"),
    ],
)
def test_the_address_in_a_browsers_bar_finds_the_articles(grader, site, typed, listing, article):
    landing = typed.partition("?")[0]
    site.pages = {}
    site.answers = {
        landing: Raw(200, page("How can we help?", f"Browse our articles. <a href='{article}'>Fees</a>")),
        article: Raw(200, page("Fees", "There are none.")),
        listing: Raw(200, sitemap([site.url + landing, site.url + article])),
    }
    assert (grader("kb", "add", site.url + typed).exit_code, titles(grader)) == (0, ["Fees"])


def test_a_landing_page_alone_is_refused(grader, site):
    site.pages, site.answers = {}, {"/support/home": Raw(200, page("How can we help?", "Search our articles."))}
    refused = grader("kb", "add", f"{site.url}/support/home")
    assert (refused.exit_code, titles(grader)) == (2, [])
    assert "landing page" in refused.stderr


@pytest.mark.parametrize(
    "stamp",
    [
        "Updated {} days ago",
        "Modified on: Tue, {} Mar, 2026 at 9:14 AM",
        "Zuletzt aktualisiert vor {} Tagen",
        "Vor über {} Wochen aktualisiert",
        "Mis à jour il y a plus de {} semaines",
        "{}日前に更新",
        "{}일 전에 업데이트됨",
        "Обновлено {} дня назад",
        "Updated {} days ago · 2 min read",
        "Last updated on Mar {}, 2026 by Sam",
    ],
)
def test_a_date_stamp_is_no_edit(grader, site, stamp):
    for days, expected in ((3, "3 added"), (4, "3 unchanged")):
        site.pages["/help/fees"] = page("Fees", f"{stamp.format(days)}</p><p>Updated cards take 3 days.")
        assert expected in grader("kb", "add", site.url).stdout
    assert "Updated cards take 3 days." in {text for _, text in passages()}


def test_earlier_versions_are_kept_until_the_article_is_removed_by_hand(grader, site):
    fees = f"{site.url}/help/fees"
    grader("kb", "add", site.url)
    site.pages["/help/fees"] = page("fees", "They are $5.")
    grader("kb", "sync")
    assert "All about fees." not in grader("kb", "show", fees).stdout
    del site.pages["/help/fees"]
    grader("kb", "sync")
    history = grader("kb", "show", fees, "--history").stdout
    assert history.index("All about fees.") < history.index("They are $5.")
    site.pages["/help/fees"] = page("fees", "They are $6.")
    grader("kb", "sync")
    grader("kb", "remove", fees)
    assert "They are" not in grader("kb", "show", fees, "--history").output


def test_a_page_that_is_gone_goes_and_one_that_is_blank_or_busy_stays(grader, site):
    grader("kb", "add", site.url)
    site.answers = {
        "/help/fees": Raw(410),
        "/help/swaps": Raw(200, "<div id=app></div>"),
        "/help/refunds": [Raw(429, "", {"Retry-After": "0"})],
    }
    assert (grader("kb", "sync").exit_code, titles(grader)) == (0, ["refunds", "swaps"])


@pytest.mark.parametrize(("status", "target"), [(301, "/"), (302, "/login"), (302, "/help/swaps")])
def test_a_page_that_stands_in_for_an_article_does_not_replace_it(grader, site, status, target):
    grader("kb", "add", site.url)
    site.answers = dict.fromkeys(["/", "/login"], Raw(200, page("Welcome", "Hello.")))
    site.answers["/help/fees"] = Raw(status, "", {"Location": target})
    assert "leads to another page" in grader("kb", "sync").stdout
    assert titles(grader) == ["fees", "refunds", "swaps"]


def test_one_page_whose_address_needs_its_slash(grader, site):
    site.pages, site.answers = {}, {"/fees/": Raw(200, page("Fees", "None."))}
    grader("kb", "add", f"{site.url}/fees/")
    assert (grader("kb", "sync").exit_code, titles(grader)) == (0, ["Fees"])


def test_llms_txt(grader, site):
    site.pages = {}
    site.answers = {
        "/llms.txt": Raw(200, "# Acme\n\n## Docs\n\n- [Fees](fees.md): all\n- [Tea](/tea#top)"),
        "/fees.md": Raw(200, "# Fees\n\nNone.", {"Content-Type": "text/plain"}),
        "/tea": Raw(200, page("茶", "免费。").encode("gbk"), {"Content-Type": "text/html; charset=gbk"}),
    }
    grader("kb", "add", site.url)
    assert {row["title"]: row["url"] for row in grader("kb", "list", "--json").lines} == {
        "Fees": f"{site.url}/fees.md",
        "茶": f"{site.url}/tea",
    }


@pytest.mark.parametrize("path", ["", "/hc/de"])
def test_zendesk_is_read_through_its_api(grader, site, path):
    def article(number, **more):
        return {"id": number, "title": f"T{number}", "body": "<p>Ja.</p>", "html_url": f"/hc/{number}"} | more

    second = f"{ZENDESK}&page%5Bafter%5D=x"
    site.answers = {
        "/api/v2/help_center/locales": Raw(200, {"default_locale": "de"}),
        ZENDESK: Raw(200, {"articles": [article(1), article(2)], "meta": {"has_more": True, "after_cursor": "x"}}),
        second: Raw(200, {"articles": [article(3), article(4, draft=True)], "meta": {"has_more": False}}),
    }
    assert "1 skipped, a draft" in grader("kb", "add", site.url + path).stdout
    site.answers[ZENDESK].body["articles"][0]["draft"] = True
    whole, site.answers[second] = site.answers[second], Raw(404)
    assert (grader("kb", "sync").exit_code, titles(grader)) == (1, ["T1", "T2", "T3"])
    site.answers[second] = whole
    assert (grader("kb", "sync").exit_code, titles(grader)) == (0, ["T2", "T3"])


def test_a_site_with_no_list_is_refused_and_not_remembered(grader, site):
    site.pages = {}
    refused = grader("kb", "add", site.url)
    assert refused.exit_code == 2
    assert "sitemap: the site answered 404; llms.txt" in refused.stderr
    assert grader("kb", "sources").stdout == ""
    assert "https://" in grader("kb", "add", "help.example.com").stderr


def test_what_was_removed_by_hand_stays_away_until_it_is_added_again(grader, site):
    grader("kb", "add", site.url)
    grader("kb", "remove", f"{site.url}/help/fees")
    grader("kb", "sync")
    assert titles(grader) == ["refunds", "swaps"]
    grader("kb", "add", site.url)
    grader("kb", "sync")
    assert len(titles(grader)) == 3
    grader("kb", "remove", site.url + "/")
    assert (titles(grader), grader("kb", "sources").stdout) == ([], "")


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)


@pytest.mark.parametrize("command", [("sync",), ("add", "help")])
def test_a_folder_loses_what_is_gone_or_a_draft_and_keeps_what_is_damaged(grader, command):
    for name in "abcd":
        write(f"help/{name}.md", "Text.")
    write("help/list.csv", "id,title,text\n1,e,Text.\n")
    grader("kb", "add", "help")
    grader("kb", "add", "help/a.md")
    Path("help/a.md").unlink()
    write("help/b.md", "---\ndraft: true\n---\nText.")
    write("help/list.csv", "id,tit")
    assert "2 removed" in grader("kb", *command).stdout
    assert titles(grader) == ["c", "d", "e"]
    Path("help").rename("elsewhere")
    assert "no longer there" in grader("kb", "sync").stderr
    grader("kb", "remove", "help", "--keep-articles")
    assert (titles(grader), grader("kb", "sources").stdout) == (["c", "d", "e"], "")


def test_a_newer_export_wins_for_good_and_a_file_is_the_whole_truth_about_its_articles(grader):
    def export(name, **titles_by_id):
        write(name, json.dumps([{"id": key, "title": title, "text": "T."} for key, title in titles_by_id.items()]))

    export("old.json", a="old a", b="old b")
    export("new.json", a="new a", c="new c")
    grader("kb", "add", "old.json")
    assert "old.json were replaced" in grader("kb", "add", "new.json").stdout
    export("new.json", c="new c")
    for _ in range(2):
        grader("kb", "sync")
    assert titles(grader) == ["new c", "old b"]
    export("new.json", d="new d")
    assert "1 removed" in grader("kb", "add", "new.json").stdout
    grader("kb", "sync")
    assert titles(grader) == ["new d", "old b"]
    assert "new c" in grader("kb", "show", "c", "--history").stdout


@pytest.mark.parametrize("command", [("sync",), ("add", "faq.csv")])
def test_a_reworded_question_replaces_its_old_row(grader, command):
    write("faq.csv", "Question,Answer\nRefunds?,30 days\nFees?,None\n")
    grader("kb", "add", "faq.csv")
    write("faq.csv", "Question,Answer\nHow long do refunds take?,14 days\nFees?,None\n")
    grader("kb", *command)
    assert {text for _, text in passages()} == {"14 days", "None"}


@pytest.mark.parametrize("files", [["all.json", "all.json"], ["en.json", "de.json"]])
def test_freshdesks_translations_are_each_kept(grader, files):
    editions = [("Refunds", "They take thirty days."), ("Erstattungen", "Sie dauern dreißig Tage.")]
    for name in files:
        own = [edition for file, edition in zip(files, editions, strict=True) if file == name]
        write(name, json.dumps([{"id": 7, "title": title, "description": text, "status": 2} for title, text in own]))
        grader("kb", "add", name)
    for _ in range(2):
        assert titles(grader) == ["Erstattungen", "Refunds"]
        grader("kb", "sync")


def test_the_rows_of_an_faq_are_kept_in_step_one_by_one(grader):
    write("faq.csv", "Question,Answer\nA?,Yes\nB?,Yes\nC?,Yes\nD?,Yes\n")
    grader("kb", "add", "faq.csv")
    grader("kb", "remove", "faq.csv#B?")
    write("faq.csv", "Question,Answer\nNew?,Yes\nA?,Yes\nB?,Yes\nC?,\n")
    grader("kb", "sync")
    assert titles(grader) == ["A?", "C?", "New?"]


def test_a_draft_does_not_remove_another_lists_article_of_the_same_number(grader):
    write("a.csv", "id,title,text\n1,Fees,None.\n2,Swaps,Free.\n")
    write("b.csv", "id,title,text,status\n1,Tea,Hot.,draft\n2,Swaps,Free.,draft\n3,Cups,Big.,\n")
    grader("kb", "add", "a.csv")
    grader("kb", "add", "b.csv")
    assert titles(grader) == ["Cups", "Fees"]


def test_a_link_is_followed_to_where_it_points_now(grader):
    write("v1/old.md", "Text.")
    write("v2/new.md", "Text.")
    Path("current").symlink_to("v1")
    grader("kb", "add", "current")
    Path("current").unlink()
    Path("current").symlink_to("v2")
    Path("v2/more").symlink_to("../v1")
    assert "a link to a folder" in grader("kb", "sync").stdout
    assert titles(grader) == ["new"]


def test_a_named_encoding_is_kept_for_the_sync(grader):
    Path("a.txt").write_bytes("Ask 李.".encode("gb18030"))
    assert "a.txt is not Unicode, and was read as" in grader("kb", "add", "a.txt").stdout
    grader("kb", "add", "a.txt", "--encoding", "gb18030")
    assert "1 unchanged" in grader("kb", "sync").stdout
    assert "Ask 李." in grader("kb", "show", "a.txt").stdout
    assert "no encoding" in grader("kb", "add", "a.txt", "--encoding", "hex").stderr


def test_the_bot_syncs_once_a_day(office, grader, site):
    grader("kb", "add", site.url)
    del site.pages["/help/fees"]
    office.clock.advance(86_401)
    wait_for(lambda: office.sql("SELECT 1 FROM article_sources WHERE synced_at > ?", office.clock() - 600))
    assert titles(grader) == ["refunds", "swaps"]
    assert site.asked.count("/sitemap.xml") == 2


def test_pages_made_from_one_template_can_all_change(grader, site):
    for text in ("It costs ${}.", "It now costs ${}0."):
        site.pages = {f"/help/{number}": page(f"Plan {number}", text.format(number)) for number in range(6)}
        assert grader("kb", "add", site.url).exit_code == 0


def test_removing_a_part_of_a_site_leaves_its_articles_to_the_whole(grader, site):
    for command in (["add", site.url], ["add", f"{site.url}/help/fees"], ["remove", f"{site.url}/help/fees"], ["sync"]):
        grader("kb", *command)
    assert titles(grader) == ["fees", "refunds", "swaps"]


@pytest.mark.parametrize("has_sitemap", [True, False])
def test_a_sources_only_page_goes_within_two_syncs(grader, site, has_sitemap):
    site.answers = {} if has_sitemap else {"/sitemap.xml": Raw(404)}
    assert ("one page of 3" in grader("kb", "add", f"{site.url}/help/fees").stdout) == has_sitemap
    del site.pages["/help/fees"]
    for left in (["fees"], []):
        grader("kb", "sync")
        assert titles(grader) == left


def test_a_sources_only_file_goes_when_it_becomes_a_draft(grader):
    write("a.md", "Text.")
    grader("kb", "add", "a.md")
    write("a.md", "---\ndraft: true\n---\nText.")
    grader("kb", "sync")
    assert titles(grader) == []


@pytest.mark.parametrize(("title", "text", "is_kept"), [("Costs", "Our fees are $5.", True), ("Oops", "Gone.", False)])
def test_an_unlisted_page_with_a_new_title_stays_if_it_is_about_the_same(grader, site, title, text, is_kept):
    grader("kb", "add", site.url)
    del site.pages["/help/fees"]
    site.answers["/help/fees"] = Raw(200, page(title, text))
    for _ in range(3):
        grader("kb", "sync")
    assert titles(grader) == [title] * is_kept + ["refunds", "swaps"]


def test_a_not_found_page_that_is_sent_as_a_good_one_never_becomes_an_article(grader, site, monkeypatch):
    grader("kb", "add", site.url)
    answer = site.answer

    def never_404(path, *rest):
        is_missing = (given := answer(path, *rest)).status == 404 or path == "/help/fees"
        return Raw(200, page("Not found", f"Sorry, {path} does not exist.")) if is_missing else given

    monkeypatch.setattr(site, "answer", never_404)
    for left in (["fees"], [], []):
        grader("kb", "sync")
        assert titles(grader) == [*left, "refunds", "swaps"]


def test_a_small_site_that_refuses_every_page_is_held(grader, site):
    grader("kb", "add", site.url)
    site.answers = dict.fromkeys(site.pages, Raw(403))
    for _ in range(3):
        assert "3 of its 3 articles have gone" in grader("kb", "sync").stderr
    assert len(titles(grader)) == 3
