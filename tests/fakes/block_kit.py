"""Slack's documented limits on blocks, which its SDK does not check for plain dicts."""

_TYPES = {"section", "context", "header", "actions", "divider", "input"}


def _walk(node):
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _walk(child)


def text_objects(blocks):
    return [node for node in _walk(blocks) if node.get("type") in ("mrkdwn", "plain_text")]


def elements(blocks, kind):
    return [node for node in _walk(blocks) if node.get("type") == kind]


def shown(message):
    """All the words of a message or view."""
    return "\n".join([message.get("text") or "", *(text["text"] for text in text_objects(message.get("blocks") or []))])


def _block_faults(block):
    kind = block.get("type")
    limits = {"context": 10, "actions": 25}
    yield kind not in _TYPES, "unknown block"
    yield len(block.get("block_id", "")) > 255, "block_id too long"
    yield kind in limits and not 1 <= len(block["elements"]) <= limits[kind], "element count"
    yield kind == "header" and (len(block["text"]["text"]) > 150 or block["text"]["type"] != "plain_text"), "header"
    yield kind == "section" and not (block.get("text") or block.get("fields")), "empty section"
    fields = block.get("fields", [])
    yield len(fields) > 10 or any(len(field["text"]) > 2000 for field in fields), "fields"
    yield any(not 1 <= len(text["text"]) <= 3000 for text in text_objects(block)), "text length"
    action_ids = [node["action_id"] for node in _walk(block) if "action_id" in node]
    yield len(set(action_ids)) < len(action_ids), "action_id repeated"
    for node in _walk(block):
        if node.get("type") == "button":
            yield len(node["text"]["text"]) > 75 or not 1 <= len(node.get("value", "-")) <= 2000, "button"
        if "options" in node:
            options = node["options"]
            yield not 1 <= len(options) <= (10 if node["type"] in ("checkboxes", "radio_buttons") else 100), "options"
            yield any(len(o["text"]["text"]) > 75 or not 1 <= len(o["value"]) <= 150 for o in options), "option"
            yield node.get("initial_option", options[0]) not in options, "initial option"
        yield not 1 <= len(node.get("initial_value", "-")) <= 3000, "initial value"


def faults(blocks, *, in_view=False):
    block_ids = [block["block_id"] for block in blocks if "block_id" in block]
    checks = [
        (len(blocks) > (100 if in_view else 50), "too many blocks"),
        (len(set(block_ids)) < len(block_ids), "block_id repeated"),
        (not in_view and sum(len(text["text"]) for text in text_objects(blocks)) > 12_000, "too long in all"),
        *(check for block in blocks for check in _block_faults(block)),
    ]
    return [fault for failed, fault in checks if failed]


def view_faults(view):
    titles = [view[part]["text"] for part in ("title", "submit", "close") if part in view]
    checks = [
        (any(len(title) > 24 for title in titles), "title too long"),
        (len(view.get("private_metadata", "")) > 3000, "private_metadata too long"),
        (bool(elements(view["blocks"], "input")) and "submit" not in view, "inputs without submit"),
    ]
    return faults(view["blocks"], in_view=True) + [fault for failed, fault in checks if failed]
