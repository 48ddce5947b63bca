"""Keeping the help centre in step with folders and sites."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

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
        ("/sitemap.xml", Raw(200, sitemap(["/help/none"])), "No article could be read"),
        ("/sitemap.xml", Raw(200, sitemap(["/lost.xml"], "sitemapindex")), "lost.xml could not be read"),
        ("/sitemap.xml", Raw(200, sitemap(f"/{number}" for number in range(10_001))), "more than 10,000 pages"),
        ("/help/fees", Raw(500), "1 of its 2 pages"),
        ("/help/fees", Raw(403), "1 of its 2 pages"),
        ("/help/fees", Raw(None), "1 of its 2 pages"),
        ("/help/fees", Raw(302, "", {"Location": "/help/fees"}), "1 of its 2 pages"),
    ],
    ids=range(15),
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


def test_a_newer_export_wins_for_good_and_a_reused_file_name_loses_nothing(grader):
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
    assert "no longer holds them: c" in grader("kb", "add", "new.json").stdout
    grader("kb", "sync")
    assert titles(grader) == ["new c", "new d", "old b"]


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
