"""The form that `/grade settings` opens."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from bot.core import Json
from bot.core.identifiers import is_group
from bot.core.working_hours import USUAL_HOURS
from bot.slack.cards.blocks import section
from bot.slack.cards.form_inputs import choice_input, modal, people_input, rubric_input, text_input
from bot.store.channels import ChannelSettings

FORM = "settings_form"
DELIVERIES = {
    "auto": "In the thread, unless another app started it",
    "thread": "In the thread, even if another app started it",
    "private": "Privately, to the requester and the agent",
}
_ASKERS = {"anyone": "Any colleague", "agents": "Only its agents and reviewers"}
_SCREENSHOTS = {"off": "Are not read", "on": "Are sent to the LLM judge's server"}


def _advice_to_list_agents(likely: list[str]) -> Json:
    return section(
        ":bulb: Everyone here is a colleague, so I can only guess that whoever writes first is the customer. "
        "*Listing the agents makes sampling right.*",
        f"Likely agents, by who answers here: {', '.join(f'<@{user}>' for user in likely)}" if likely else None,
    )


def settings_form(current: ChannelSettings, rubric_names: Sequence[str], default_rubric: str, zone: ZoneInfo) -> Json:
    people = [agent for agent in current.agents if not is_group(agent)]
    blocks = [
        section(f"For <#{current.channel}>"),
        rubric_input(rubric_names, f"The default ({default_rubric})", current.rubric),
        text_input(
            "context", "Channel context", current.context, optional=True, hint="Facts given to the judge every time."
        ),
        choice_input(
            "delivery",
            "Where cards go",
            DELIVERIES,
            current.delivery,
            kind="radio_buttons",
            hint="Whatever you choose, cards go privately while guests or another company can read the channel.",
        ),
        text_input(
            "share",
            "Grade a random share of replies, 1 to 100%",
            str(current.sample_percent or ""),
            optional=True,
            lines=False,
            hint="Empty is off. These grades post nothing in the thread. The bot must be in the channel.",
        ),
        people_input(
            "agents", "Agents", people, "Only their replies are sampled. Empty means every colleague, but no app."
        ),
        text_input(
            "group",
            "A user group of agents",
            next(filter(is_group, current.agents), ""),
            optional=True,
            lines=False,
            hint="Its handle, such as @support, or its id. Its members count as agents too.",
        ),
        choice_input(
            "askers",
            "Who may ask for a grade",
            _ASKERS,
            "agents" if current.agents_only else "anyone",
            kind="radio_buttons",
            hint="If no agents are listed, a reply's own author counts as one.",
        ),
        text_input(
            "hours",
            "Working hours",
            current.hours,
            optional=True,
            lines=False,
            hint=f"For reminders and the time to a first reply. Empty is {USUAL_HOURS} {zone}.",
        ),
        text_input(
            "remind_after",
            "Remind of a follow-up after this many working hours",
            f"{current.remind_after:g}" if current.remind_after else "",
            optional=True,
            lines=False,
            hint="Empty is off. The agent gets one DM. If nobody has replied at all, the reviewers get it.",
        ),
        choice_input(
            "screenshots",
            "Screenshots",
            _SCREENSHOTS,
            "on" if current.screenshots else "off",
            kind="radio_buttons",
            hint="Personal data in a picture cannot be masked. The bot never stores pictures.",
        ),
    ]
    return modal("Channel settings", blocks, callback_id=FORM, submit="Save")


def with_likely_agents(form: Json, likely: list[str]) -> Json:
    """Add advice above the list of agents, for a channel where nothing else tells agents from customers."""
    blocks = form["blocks"].copy()
    position = next(number for number, block in enumerate(blocks) if block.get("block_id") == "agents")
    blocks.insert(position, _advice_to_list_agents(likely))
    return form | {"blocks": blocks}
