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
        ("My IBAN is ", "DE89 3704 0044 0532 0130 00", " thanks", "account"),
        ("Send it to ", "gb82 west 1234 5698 7654 32", " by monday", "account"),
        ("", "FR1420041010050500013M02606", ".", "account"),
        ("Use ", "NO93 8601 1117 947", " or cash", "account"),
        ("To ", "MT84 MALT 0110 0001 2345 MTLC AST0 01S", " ok", "account"),
        ("To ", "NL91-ABNA-0417-1643-00", "", "account"),
        ("To ", "ES91 2100 0418\n4502 0005 1332", "", "account"),
        ("Refund the order: ", "BE68 5390 0754 7034", "", "account"),
        ("IBAN: ", "GB82 WEST 1234 5698 7654 33", " is refused", "account"),
        ("Sort code ", "20-45-77", ".", "account"),
        ("The routing number for my bank is ", "021000021", ".", "account"),
        ("Account no. ", "31926819", " 2 days ago", "account"),
        ('{"account_number": "', "000123456789", '"}', "account"),
        ("At my bank, account ", "31926819", "", "account"),
        ("BSB ", "062-000", "", "account"),
        ("Kontonummer: ", "532013000", "", "account"),
        ("银行账号：", "1234567890123", "。", "account"),
        ("My SSN is ", "078-05-1120", " I think", "identity"),
        ("ssn ", "536904399", "", "identity"),
        ("Social Security number (SSN): ", "536 90 4399", "", "identity"),
        ("It is ", "536-90-4399", ".", "identity"),
        ("身份证号 ", "11010519491231002X", "", "identity"),
        ("我的是", "11010519491231002X", "。", "identity"),
        ("My ID is ", "11010519491231002X", "", "identity"),
        ("Soy ", "12345678Z", ".", "identity"),
        ("NIE ", "X-2482300-W", "", "identity"),
        ("Sou ", "390.533.447-05", "", "identity"),
        ("Sono ", "RCCMNL83S18D969H", "", "identity"),
        ("Voici ", "2 95 10 99 126 111 93", "", "identity"),
        ("NI number ", "QQ 12 34 56 C", "", "identity"),
        ("My national insurance number is ", "AB123456C", ".", "identity"),
        ("my sin is ", "046 454 286", "", "identity"),
        ("Aadhaar: ", "2341 2341 2346", "", "identity"),
        ("PAN ", "ACUPA7085R", "", "identity"),
        ("Mitt personnummer är ", "880320-0016", "", "identity"),
        ("PESEL ", "44051401359", "", "identity"),
        ("My BSN, as you asked, is ", "111222333", "", "identity"),
        ("ID number ", "7503305044089", "", "identity"),
        ("Passport no: ", "C01X00T478", "", "identity"),
        ("Meine Steuer-ID lautet ", "36 574 261 809", "", "identity"),
        ("Card ", "5555.5555.5555.4444", ".", "card"),
        ("Card ", "4012 8888\n8888 1881", "", "card"),
        ("> ", "4012-8888-\r\n> 8888-1881", "", "card"),
        ("", "4111  1111  1111  1111", "", "card"),
        ("Meine Nummer: ", "0171 2345678", "", "phone"),
        ("Mon portable : ", "06 12 34 56 78", "", "phone"),
        ("Merci, ", "06.12.34.56.78", ".", "phone"),
        ("Danke, ", "0171/2345678", "", "phone"),
        ("Try ", "0412 345 678", " after six", "phone"),
        ("Try ", "090-1234-5678", "", "phone"),
        ("Try ", "(02) 9876 5432", "", "phone"),
        ("Handynummer ", "01712345678", "", "phone"),
        ("Mi móvil es ", "612 345 678", "", "phone"),
        ("Sie erreichen mich unter ", "01712345678", "", "phone"),
        ("Oi, ", "(11) 91234-5678", "", "phone"),
        ("Phone: ", "(030) 1234567", "", "phone"),
        ("OTP ", "482913", " timed out", "secret"),
        ("PIN ", "4821", " fails", "secret"),
        ("Since 2026\n", "4111 1111 1111 1111", "", "card"),
        ("I got the code ", "482913", " by SMS", "secret"),
        ("Use admin / ", "Tr0ub4dor&3", " to get in", "secret"),
        ("Passwort für das Portal: ", "Sommer2026", "", "secret"),
        ("my ssn's ", "536904399", "", "identity"),
        ("Where is my parcel? ", "020 7946 0958", "", "phone"),
        ("The transaction on my card is ", "4111111111111111", "", "card"),
        ("Error: ", "4111111111111111", " was declined", "card"),
        ("Ticket from a customer: ", "020 7946 0958", "", "phone"),
        ("Use ", "LV31 AAFG A05A 8B0A 1B88 9", "", "account"),
        ("Merci, ", "0450 00 12 34", "", "phone"),
        ("CVV ", "7391", "", "secret"),
        ("cvc2: ", "123", "", "secret"),
        ("The security code on the back is ", "737", ".", "secret"),
        ("The CVV for this order is ", "737", "", "secret"),
        ("The 2FA code is ", "482913", ".", "secret"),
        ("OTP: ", "482 913", "", "secret"),
        ("", "482913", " is your Acme verification code", "secret"),
        ("The code you texted me is ", "482913", "", "secret"),
        ("Backup code ", "a1b2c-3d4e5", "", "secret"),
        ("验证码是", "482913", "，", "secret"),
        ("Mon code de vérification est ", "482913", "", "secret"),
        ("Passwort: ", "Sommer2026!x", "", "secret"),
        ("Mein Kennwort lautet ", "Größe2026", ".", "secret"),
        ("Contraseña: ", "Verano2026!x", "", "secret"),
        ("Mot de passe : ", "tournesol", "", "secret"),
        ("Minha senha é ", "Verao2026", "", "secret"),
        ("Пароль: ", "Leto2026", "", "secret"),
        ("パスワードは", "Natsu2026", "です", "secret"),
        ("login admin / ", "Tr0ub4dor&3", "", "secret"),
        ("Credentials: jsmith:", "Hunter22", ".", "secret"),
        ("username/password: ", "jsmith/Hunter22", "", "secret"),
        ("user: jsmith, pass: ", "Hunter22", "", "secret"),
        ("I log in with root / ", "123456", "", "secret"),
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
        "Never share your CVV or one-time code. The CVV is 3 digits, and the verification code is 6-digit.",
        "The OTP is 300 seconds old. 2FA error 40301, status code 403, error code 482913, confirmation code 482913.",
        "Open admin / settings, or log in as admin / settings. See the login page / oauth2 and /login/oauth2/callback.",
        "Sign in with Google / Office365. Write as user jsmith / ticket-48213, or log in at localhost:8080.",
        "Order 536-90-4399, invoice 12345678Z, ticket 390.533.447-05 and 订单号11010519491231002X.",
        "Tracking number 4111 1111 1111 1111, and tracking 9400 4111 1111 1111 1111 22.",
        "Bestellnummer 0171 2345678, commande n° 06 12 34 56 78, and 0123 4567 8901 to Boston 02134-1234.",
        "We never ask for your SSN. Quote 111222333. I sent my passport for order 111222333; passport 2026-12-01.",
        "Your account 31926819 is active. Order ID number 7503305044089. My bank account is 150000 EUR short.",
        "The account number is on invoice 20260042. Bank account: 125000.00, as of 01.02.2026 14:30 or 01 02 2026 10.",
        "Das Passwort ist falsch. La contraseña es incorrecta. Le mot de passe est 12-64 caractères.",
        "Sales: 7310 4012 8888\n8888 1881 9120",
        "Auth code 401, TOTP SHA256, login code E1234, user id:a1b2c3d4e5.",
        "Order numbers 0123-4567890 and 0123-4567891. Your order number for the shoes is 536-90-4399.",
        "Order ID: 0171 2345678, order_number=4111111111111111, Ref. 020 7946 0958.",
        "See /orders/4111111111111111 and | Order | 415-555-0132 |, for the 2FA 2026 rollout.",
        "Ports:\n4012\n8888\n8888\n1881",
    ],
)
def test_what_stays(text):
    assert masked_text(text, REGIONS) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("4111 1111 1111 1111 12/28 737", "[card 1] 12/28 [secret 1]"),
        ("routing and account: 021000021 / 31926819", "routing and account: [account 1] / [account 2]"),
        ("pat@example.com / Hunter22!", "[email 1] / [secret 1]"),
        ("sort code 20-45-77, account 31926819", "sort code [account 1], account [account 2]"),
        ("DE89 3704 0044 0532 0130 00 or de89370400440532013000", "[account 1] or [account 1]"),
        ("SSN 536 90 4399, so 536904399. Tel 0171 2345678", "SSN [identity 1], so [identity 1]. Tel [phone 1]"),
        ("CVV 500. Is 500 wrong? Error 500 on $500", "CVV [secret 1]. Is [secret 1] wrong? Error 500 on $500"),
        (
            "PIN 2026 was refused, my PIN is 2026, on 2026-12-01",
            "PIN [secret 1] was refused, my PIN is [secret 1], on 2026-12-01",
        ),
    ],
)
def test_values_side_by_side(text, expected):
    assert masked_text(text, REGIONS) == expected


@pytest.mark.xfail(strict=True, reason="nothing tells these from an order number or from prose")
@pytest.mark.parametrize(
    "text", ["It is 111222333", "Try 612 345 678", "login admin / swordfish", "The code is 482913"]
)
def test_known_misses(text):
    assert masked_text(text, REGIONS) != text


def test_the_checks_of_stored_grades_still_name_their_values():
    brief = Brief(question="Card 4111.1111.1111.1111", reply="Ring 020 7946 0958")
    brief, _ = masked(brief, REGIONS, {"[card 3]": "e35e", "[phone 2]": "18aa"})
    assert (brief.question, brief.reply) == ("Card [card 3]", "Ring [phone 2]")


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
