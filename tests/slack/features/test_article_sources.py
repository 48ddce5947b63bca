import pytest

from bot.knowledge import fetching
from tests.fakes.block_kit import shown
from tests.fakes.site import FakeSite, page
from tests.fakes.slack import AGENT, LEAD
from tests.fakes.web import wait_for

DAY = 86_401


@pytest.fixture
def office(idle_office, monkeypatch):
    monkeypatch.setenv("GRADER_EMBEDDINGS", "false")
    return idle_office.start(GRADER_EMBEDDINGS="false", GRADER_REVIEWERS=LEAD)


@pytest.fixture
def site():
    with FakeSite() as server:
        server.pages = {f"/help/{name}": page(name, f"All about {name}.") for name in ("fees", "refunds", "swaps")}
        yield server


def next_dm(office, action):
    count = len(office.slack.posts(LEAD))
    action()
    return wait_for(lambda: office.slack.posts(LEAD)[count:])[0]


def add_site(office, address):
    form = office.form(LEAD, office.ask(LEAD, "sources"), "Add a site")
    return next_dm(office, lambda: office.submit(LEAD, form, address=address))


def texts(office):
    return {row["text"] for row in office.sql("SELECT text FROM passages")}


def test_a_reviewer_adds_syncs_and_removes_a_site(office, site, monkeypatch):
    # The test's own server stands for a public one.
    monkeypatch.setattr(fetching, "is_public_address", lambda address: True)
    assert "3 added" in shown(add_site(office, f"{site.url}/help/"))
    listing = office.ask(LEAD, "sources")
    assert "3 articles, last synced well on" in shown(listing)
    site.pages["/help/fees"] = page("fees", "None.")
    assert "1 updated" in shown(next_dm(office, lambda: office.use(LEAD, listing, "Sync now")))
    for user, answer in ((AGENT, "reviewer"), (LEAD, "removed, with 3 articles"), (LEAD, "has been removed")):
        assert answer in shown(office.answer_to(lambda user=user: office.use(user, listing, "Remove")))
    assert texts(office) == set()


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_site_added_from_slack_cannot_be_local(office, site, grader, host):
    assert "private or local" in shown(add_site(office, site.url.replace("127.0.0.1", host)))
    assert (site.asked, office.sql("SELECT * FROM article_sources")) == ([], [])
    assert grader("kb", "add", site.url).exit_code == 0


def test_a_site_added_from_slack_is_checked_again_at_every_sync(office, site, grader, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(fetching, "is_public_address", lambda address: True)
        add_site(office, site.url)
    site.asked.clear()
    assert "private or local" in grader("kb", "sync").stderr
    assert (site.asked, len(texts(office))) == ([], 3)


@pytest.mark.parametrize(
    "address",
    ["0.0.0.0", "10.0.0.1", "100.64.0.1", "169.254.0.1", "::1", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1"],
)
def test_which_addresses_are_private(address):
    assert not fetching.is_public_address(address)
    assert fetching.is_public_address("93.184.215.14")


def test_the_reviewers_hear_once_of_a_held_sync_and_can_apply_it(office, site, grader):
    grader("kb", "add", site.url)
    before = texts(office)
    site.pages = dict.fromkeys(site.pages, page("Moved", "See our new site."))
    told = next_dm(office, lambda: office.clock.advance(DAY))
    assert "3 articles have turned into the same text" in shown(told)
    office.clock.advance(DAY)
    wait_for(lambda: site.asked.count("/help/swaps") == 3)
    wait_for(lambda: office.sql("SELECT 1 FROM article_sources WHERE checked_at > ?", office.clock() - 600))
    office.settle()
    assert (texts(office), len(office.slack.posts(LEAD))) == (before, 1)
    office.use(LEAD, told, "Apply anyway")
    wait_for(lambda: texts(office) == {"See our new site."})


def test_retention_removes_earlier_versions(office, site, grader):
    grader("kb", "add", site.url)
    site.pages["/help/fees"] = page("fees", "None.")
    grader("kb", "sync")
    assert len(office.sql("SELECT 1 FROM article_versions")) == 1
    office.stop()
    office.clock.advance(2 * DAY)
    office.start(GRADER_EMBEDDINGS="false", GRADER_RETENTION_DAYS="1")
    wait_for(lambda: not office.sql("SELECT 1 FROM article_versions"))
    assert len(texts(office)) == 3
