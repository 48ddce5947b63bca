import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.core.errors import InputError
from bot.core.ref import Ref
from bot.sources.slack.links import parse_link, permalink

ROOT, TS = "1738580900.000100", "1738580940.349469"
timestamps = st.from_regex(r"1[0-9]{9}\.[0-9]{6}", fullmatch=True)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("https://a.slack.com/archives/C1/p1738580940349469", Ref("C1", "", TS)),
        (
            f"<https://o.enterprise.slack.com/archives/G1/p1738580940349469?cid=G1&amp;thread_ts={ROOT}|x>",
            Ref("G1", ROOT, TS),
        ),
        ("please https://a.slack-gov.com/archives/C1/p1738580940349469.", Ref("C1", "", TS)),
        (f"https://app.slack.com/client/T1/C1/thread/C1-{ROOT}/{TS}", Ref("C1", ROOT, TS)),
        (f"https://app.slack.com/client/T1/C1/thread/C1-{ROOT}", Ref("C1", ROOT, ROOT)),
    ],
)
def test_link_forms(text, place):
    assert parse_link(text) == place


@pytest.mark.parametrize("text", ["hello", "https://a.slack.com/archives/C1", "https://a.slack.com/archives/C1/p12"])
def test_what_is_no_message(text):
    with pytest.raises(InputError, match="not a link to a message"):
        parse_link(text)


@given(
    st.from_regex(r"[CG][A-Z0-9]{8,10}", fullmatch=True),
    timestamps,
    timestamps,
    st.sampled_from(["{}", "<{}>", "<{}|a>"]),
)
def test_a_permalink_reads_back_as_its_place(channel, ts, root, wrapping):
    link = permalink("https://a.slack.com/", Ref(channel, root or "", ts)).replace("&", "&amp;")
    assert parse_link(wrapping.format(link)) == Ref(channel, root if root not in (None, ts) else "", ts)
