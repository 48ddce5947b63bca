import pytest

from bot.core.brief import Brief, Passage
from bot.core.masking import masked, masked_text

REGIONS = ("US", "GB", "CN")
KEY = "-----BEGIN {0}-----\n{1}bWFkZVVwTWFkZVVw\nTWFkZVVw\n-----END {0}-----"
LOG = "".join(f"2026-12-01 14:00:{n % 60:02} 10.1.{n % 250}.7 GET /a/{n} 502 {n}ms\n" for n in range(400))


@pytest.mark.parametrize(
    ("before", "value", "after", "kind"),
    [
        ("Write to ", "first.o'last+x@mail.example.co.uk", ".", "email"),
        ("邮箱是", "li_4@example.cn", "谢谢", "email"),
        ("", "josé@münchen.de", "", "email"),
        ("my number is ", "4155552671", "", "phone"),
        ("Tel. ", "030 12345678", "", "phone"),
        ("The card for the order is ", "4111\xa01111\xa01111\xa01111", "", "card"),
        ("卡号", "6222 0212 3456 7890 128", "", "card"),
        ("The password for your account is ", "Tr0ub4dor", "", "secret"),
        ("Your new password will be ", "Welcome123", ".", "secret"),
        ("password:\n```\n", "Hunter2!x", "\n```", "secret"),
        ('my password is "', "correct horse battery", '"', "secret"),
        ("The API key for prod is ", "9f8e7d6c5b4a39281706", ".", "secret"),
        ("SECRET_ACCESS_KEY=", "wJalrXUtnFEMI/KMDENG/bPxRfiCY", "", "secret"),
        ("Ring ", "+44 20 7946 0958", " today", "phone"),
        ("I'm on ", "020 7946 0958", ".", "phone"),
        ("It's ", "(555) 010-4477", ".", "phone"),
        ("Call me on ", "4155550132", ".", "phone"),
        ("请联系", "13812345678", "，谢谢", "phone"),
        ("客服热线", "400-820-8820", "。", "phone"),
        ("Card ", "4111 1111 1111 1111", " 12/28", "card"),
        ("卡号", "6011000990139424", "。", "card"),
        ("Amex ", "3782-822463-10005", "", "card"),
        ("My password is ", "Tr0ub4dor&3", ", but it fails", "secret"),
        ("my password is ", "swordfish", ".", "secret"),
        ('I set the password to "', "letmein", '" today', "secret"),
        ("password: ", "hunter2!", "", "secret"),
        ("密码是", "abc12345", "，登不上", "secret"),
        ("密码", "889900", "不对", "secret"),
        ("Use ", "sk-" + "proj-a1B2c3D4e5F6g7H8", " there", "secret"),
        ("api_key=", "9f8e7d6c5b4a39281706", "&page=2", "secret"),
        ("Authorization: Bearer ", "abcdef0123456789xyz", "", "secret"),
        ('-H "Authorization: Basic ', "dXNlcjpzYW1wbGUtb25seQ==", '"', "secret"),
        ("amqp://:", "s4mple@pw", "@queue.example.com/jobs", "secret"),
        ("postgres://app:", "madeUp77", "@db.example.com:5432/shop", "secret"),
        ("curl -X POST -u ops:", "madeUp77", " https://example.com", "secret"),
        ("DB_PASS=", "madeUp77", "", "secret"),
        ("PGPASSWORD=", "madeUp77", " psql", "secret"),
        ('{"client_secret": "', "q8Zk1mN0pR4sT7uV", '"}', "secret"),
        ("AccountKey=", "c2FtcGxlMTIzNDU2Nzg5MA==", ";EndpointSuffix=x", "secret"),
        ("Cookie: sessionid=", "0a1b2c3d4e5f6a7b8c9d", "; theme=dark", "secret"),
        ("https://hooks.slack.com/services/", "T000/B000/madeUpMadeUpMadeUp", "", "secret"),
        ("Try ", "SG." + "madeUpMadeUpMadeUp1234" + "." + "m4deUp" * 7, ".", "secret"),
        ("Try ", "shpat_" + "0a1b" * 8, ".", "secret"),
        ("I changed my password to ", "Hunter22", " today", "secret"),
        ("My PIN is ", "4821", ".", "secret"),
        ("See ", KEY.format("RSA PRIVATE KEY", "Proc-Type: 4,ENCRYPTED\n\n"), " here", "secret"),
        ("See ", KEY.format("PGP PRIVATE KEY BLOCK", "Version: 2\n\n"), " here", "secret"),
        ("", "-----BEGIN OPENSSH PRIVATE KEY-----\nbWFkZVVwTWFkZVVwTWFkZVVw", "\nIs that right", "secret"),
        ("Write to me (", "pat@example.com", "): thanks", "email"),
        ("mailto:", "pat@example.com", "", "email"),
        (LOG, "+44 20 7946 0958", "", "phone"),
        (LOG, "020 7946 0958", "", "phone"),
        ("2026-12-01 14:00 ", "+33 1 23 45 67 89", " 10.0.0.1", "phone"),
    ],
    ids=lambda part: part[-30:],
)
def test_what_is_hidden(before, value, after, kind):
    assert masked_text(before + value + after, REGIONS) == f"{before}[{kind} 1]{after}"


@pytest.mark.parametrize(
    "text",
    [
        "Order 4155550132, order #4111111111111111 and 112-3456789-1234567 cost $1,299.00.",
        "订单号13812345678，金额1,299元，2026年12月25日发货。",
        "Invoice INV-2026-004821 of 2026-12-25, paid 25/12/2026 at 14:30; call after 2026-12-28.",
        "Tracking 1Z999AA10123456784, version 10.2.3, 5-10 business days.",
        "My password is incorrect. Your password was reset. The password is too short, and the token is invalid.",
        "The password is 8-64 characters. Reset your password: go to Settings. Use the password reset link.",
        "I got a call about 20241225001. I bought a phone for 1 299 000. 手机已发货，运单 773012345678",
        "The enamel pin is $12.99. A password is mandatory. Reset your password: Settings, then Security.",
        "密码是8位以上，请在帮助中心重置密码。",
        "Export the password to KeePass2, or copy the password from 1Password. Each password is unique.",
        "Your password is confidential. The PIN is optional, and the password was unreadable.",
        "Pin to 3.11.7, or pin react@18.2.0. The pin is v2. Token v2.1.0-beta.20261201 is out.",
        "Use git@example.com:team/app.git, ssh -p 22 deploy@web.example.com or scp a ops@example.com:/srv.",
        "Upload logo@2x.png, and open ssh://deploy@web.example.com/app.",
        "Migration 20240101120007 ran at 2026-12-01 14:00:07.100 on 201.234.156.78 and 13.107.42.14.",
        "Set PASSWORD=${DB_PASSWORD}, PWD=/srv/app, password: <your password> and Authorization: Bearer YOUR_API_KEY.",
        "Use postgres://user:password@localhost/db. Basic authentication is off; call token getAccessTokenSilently.",
    ],
)
def test_what_stays(text):
    assert masked_text(text, REGIONS) == text


def test_both_the_old_and_the_new_password_are_hidden():
    assert masked_text("password from Summer2023 to Winter2024.", REGIONS) == "password from [secret 1] to [secret 2]."


def test_one_value_has_one_tag_across_the_case_and_its_passages():
    brief, masker = masked(
        Brief(
            question="My password is Hunter22. Who do I call or write to?",
            reply="Hunter22 is weak. Ring (415) 555-0132 or write to hlep@example.com, not Help@example.com.",
            passages=[Passage(text="Support: help@example.com, +1 415 555 0132.")],
        ),
        REGIONS,
    )
    assert brief.reply == "[secret 1] is weak. Ring [phone 1] or write to [email 1], not [email 2]."
    assert brief.passages[0].text == "Support: [email 2], [phone 1]."
    assert masker.unmask("Write to [email 1].") == "Write to hlep@example.com."
