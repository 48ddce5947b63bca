"""How well questions are grouped into knowledge gaps. The questions and their topics are model-written."""

import random
from itertools import combinations

from bot.judges.encoders.models import Models
from bot.judges.selection import shared_models
from bot.knowledge.gaps import describe, nearest

TOPICS = [
    "Do you support SAML single sign-on?|Can we log in with Okta SSO?|How do I set up single sign-on for my team?"
    "|Is SSO available on our plan?",
    "How do I reset my password?|I forgot my password and can't log in|The password reset email never arrives"
    "|忘记密码了怎么重置？",
    "Can I get my invoice in euros?|Is it possible to be billed in EUR?|We need invoices in another currency"
    "|How do I change the billing currency?",
    "How do I add our VAT number to invoices?|Our VAT ID is missing from the invoice|Where do I enter a tax number?"
    "|Can you put the VAT number on the receipt?",
    "Do you ship to Japan?|Can you deliver to Tokyo?|Is shipping to Japan possible?|可以寄到日本吗？",
    "Where is my parcel?|My order hasn't arrived yet|How can I track my delivery?|Tracking says my parcel is stuck",
    "What is the API rate limit?|We keep getting 429 errors from the API|Can you raise our API rate limit?"
    "|How many API requests a minute can we make?",
    "How do I rotate an API key?|Our API key leaked, can we revoke it?|Where do I create a new API key?"
    "|Can I regenerate the API token?",
    "How do I delete my account?|Please close my account and erase my data|I want my account removed for good"
    "|怎么注销账号？",
    "How do I cancel my subscription?|I want to stop my plan from renewing|Where can I cancel the monthly plan?"
    "|Please cancel our subscription",
    "Is there a dark mode?|Can I switch the app to a dark theme?|How do I turn on dark mode?|Any night mode planned?",
    "Can I export my data to CSV?|How do I download a report as a spreadsheet?|Is there an Excel export?"
    "|Need a CSV export of all our records",
    "The VPN keeps disconnecting|I can't connect to the VPN from home|VPN drops every few minutes|VPN 连不上怎么办？",
    "Do you have a discount for nonprofits?|We're a charity, is there special pricing?|Is there a nonprofit plan?"
    "|Do NGOs get a discount?",
]
ORDERS = 20


def measure(models: Models | None) -> tuple[float, float]:
    """Of the pairs put together, the share that belong together; and the other way round."""
    asked = [describe(text, models) | {"topic": at} for at, line in enumerate(TOPICS) for text in line.split("|")]
    right = joined = belonging = 0
    for seed in range(ORDERS):
        random.Random(seed).shuffle(asked)
        leaders, placed = [], []
        for question in asked:
            if not (leader := nearest(question, leaders)):
                leaders.append(leader := question)
            placed.append((question["topic"], leader))
        for (topic, leader), (other_topic, other_leader) in combinations(placed, 2):
            joined += leader is other_leader
            belonging += topic == other_topic
            right += leader is other_leader and topic == other_topic
    return right / joined, right / belonging


if __name__ == "__main__":
    for name, models in [("by meaning", shared_models(None)), ("by words alone", None)]:
        print(
            "{}: {:.0%} of joined pairs belong together, and {:.0%} of those that do are joined".format(
                name, *measure(models)
            )
        )
