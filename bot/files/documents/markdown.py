"""Markdown and MDX, with YAML or TOML front matter."""

import html
import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress

from markdown_it import MarkdownIt
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from bot.files.documents.html import read_fragment
from bot.files.documents.outline import Document

_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\n(.{0,20000}?)^(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_CODE = re.compile(r"(^[ \t]*(?:```|~~~).*?(?:^[ \t]*(?:```|~~~)[ \t]*$|\Z)|`[^`\n]+`)", re.DOTALL | re.MULTILINE)
_UNPUBLISHED = re.compile(
    r"<!--.*?(?:-->|\Z)|\{/\*.*?(?:\*/\}|\Z)|\{%-? *comment *-?%\}.*?(?:\{%-? *endcomment *-?%\}|\Z)"
    r"""|^import [^\n]*["'];? *$|^import \{[^{}]*\} from [^\n]*|^export (?:const|default|function) .*?(?:\n\n|\Z)""",
    re.DOTALL | re.MULTILINE,
)
_ATTRIBUTES = r"""(?:\s(?:[^<>"{}]|"[^"]*"|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}){0,2000}?)?"""
_TAG = re.compile(rf"<(?P<closes>/?)(?P<name>[A-Za-z][\w.-]*)(?P<attributes>{_ATTRIBUTES})(?P<lone>/?)>")
_LABEL = re.compile(r"""\b(?:title|label|question|summary|name|path)=(?:"([^"]*)"|'([^']*)')""")
_CONTENT = re.compile(r'''\b(?:content|text|code|answer|value)(?:=|: *)"((?:[^"\\]|\\.)*)"''')
_EXPRESSION = re.compile(r"\s[\w-]+=\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}")
# The markers of GitBook, Jekyll and Hugo, and the callouts of Docusaurus and MkDocs.
_TEMPLATE_TAG = re.compile(r"\{%[^{}]*%\}|\{\{[<%][^{}]*[>%]\}\}|^[ \t]*(?::{3,}|!!!|\?\?\?\+?) ?", re.MULTILINE)
_LONE_ELEMENTS = {"br", "hr", "img", "input", "wbr", "col", "source", "p", "li", "td", "th", "tr"}


def _fields(text: str, is_toml: bool) -> Mapping[str, object]:
    with suppress(YAMLError, ValueError, RecursionError):
        fields = tomllib.loads(text) if is_toml else YAML(typ="base", pure=True).load(text)
        return {str(key).lower(): value for key, value in fields.items()} if isinstance(fields, dict) else {}
    # People write `title: Refunds: how long`, which is no YAML.
    pairs = re.findall(r"^(\w+) *[:=] *(.*)$", text, re.MULTILINE)
    return {key.lower(): value.strip("\"' ") for key, value in pairs}


class _Tags:
    """A component becomes a box with its title, and a placeholder such as <your-id> stays text."""

    def __init__(self, text: str, tell: Callable[[str], None]) -> None:
        self._closed, self._tell = set(re.findall(r"</([A-Za-z][\w.-]*)", text)), tell
        self._are_boxes: list[bool] = []

    def as_html(self, tag: re.Match[str]) -> str:
        name, attributes = tag["name"], tag["attributes"]
        if name not in self._closed and not tag["lone"] and name.lower() not in _LONE_ELEMENTS:
            return tag[0] if "=" in attributes and name.islower() else "\\" + tag[0]
        if name.islower() or name.isupper():
            return tag[0].replace(attributes, _EXPRESSION.sub("", attributes))
        if tag["closes"]:
            return "\n\n</div>\n\n" if self._are_boxes and self._are_boxes.pop() else ""
        label = html.escape("".join(found.groups("")) if (found := _LABEL.search(attributes)) else "")
        starts_line = not tag.string[max(0, tag.start() - 200) : tag.start()].rpartition("\n")[2].strip()
        if tag["lone"]:
            if said := [html.escape(text) for text in _CONTENT.findall(attributes)]:
                return " ".join([label, *said])
            self._tell(f"Whatever the component <{name}> shows is not in the files that use it, and was not read.")
            return "" if starts_line else f"[{label or name}]"
        self._are_boxes.append(starts_line)
        return f'\n\n<div data-box="{label}">\n\n' if starts_line else ""


def _marker(marker: re.Match[str]) -> str:
    if label := _LABEL.search(marker[0]):
        return f"\n\n{''.join(label.groups(''))}:\n\n"
    address = re.search(r'url="(http[^"]*)"', marker[0])
    return address[1] if address else "" if marker[0].startswith("{") else "\n"


def _plain_markdown(text: str, tell: Callable[[str], None]) -> str:
    """Without what site generators add to Markdown. Code is left as it is."""
    text = re.sub(f"{_CODE.pattern}|{_UNPUBLISHED.pattern}", lambda found: found[1] or "", text, flags=_CODE.flags)
    tags, parts = _Tags(text, tell), _CODE.split(text)
    parts[::2] = [_TAG.sub(tags.as_html, _TEMPLATE_TAG.sub(_marker, part)) for part in parts[::2]]
    return "".join(parts)


def read_markdown(text: str, tell: Callable[[str], None]) -> Document:
    front = _FRONT_MATTER.match(text)
    fields = _fields(front[2], is_toml=front[1] == "+++") if front else {}
    # Indented text is prose in MDX and in callouts, and code loses nothing by being read as prose.
    markdown = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"]).disable("code")
    sections = read_fragment(markdown.render(_plain_markdown(text[front.end() :] if front and fields else text, tell)))
    values = {key: str(value).strip() for key, value in fields.items() if isinstance(value, str | int | float)}
    is_draft = (
        values.get("draft", "").lower() in ("true", "yes")
        or values.get("published", "").lower() in ("false", "no")
        or "draft" in (values.get("status", "").lower(), values.get("state", "").lower())
    )
    title = values.get("title") or next((section.headings[0] for section in sections if section.headings), "")
    return Document(sections, title, values.get("url") or None, "a draft" if is_draft else "")
