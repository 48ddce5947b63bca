"""Reading Markdown and MDX, with YAML or TOML front matter."""

import html
import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress

from markdown_it import MarkdownIt
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from bot.files.documents.html import read_fragment, title_of
from bot.files.documents.markup import closed_in, is_tag
from bot.files.documents.outline import Document

_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\n(.{0,20000}?)^(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_CODE = re.compile(r"(^[ \t>]*(?:```|~~~).*?(?:^[ \t>]*(?:```|~~~)[ \t]*$|\Z)|`[^`\n]+`)", re.DOTALL | re.MULTILINE)
_UNPUBLISHED = re.compile(
    r"<!--(?:(?!<!--).)*?-->|\{/\*(?:(?!\{/\*).)*?\*/\}|\{%-? *comment *-?%\}.*?(?:\{%-? *endcomment *-?%\}|\Z)"
    r"""|^import [^\n]*["'];? *$|^import \{[^{}]*\} from [^\n]*"""
    r"|^export (?:const \w+ *=|(?:default )?function\b[ \w]*\(|default (?:[({]|\w+;? *$)).*?(?:\n\n|\Z)",
    re.DOTALL | re.MULTILINE,
)
# Indented text is otherwise read as prose, in which these would not show.
_INDENTED_SNIPPET = re.compile(r"(?<=\n\n)( {4,}|\t)<(?:script|style|iframe|link|meta)\b.*(?:\n\1.*)*")
_RAW = re.compile(r"\{%-? *raw *-?%\}((?:(?!\{%-? *raw).)*?)\{%-? *endraw *-?%\}", re.DOTALL)
_ATTRIBUTES = r"""(?:\s(?:[^<>"{}]|"[^"]*"|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}){0,2000}?)?"""
_TAG = re.compile(rf"(?<!\\)<(?P<closes>/?)(?P<name>[A-Za-z][\w.-]*)(?P<attributes>{_ATTRIBUTES})(?P<lone>/?)>")
_LABEL = re.compile(r"""\b(?:title|label|question|summary|name|path)=(?:"([^"]*)"|'([^']*)')""")
_CONTENT = re.compile(r'''\b(?:content|text|code|answer|value)(?:=|: *)"((?:[^"\\]|\\.)*)"''')
_EXPRESSION = re.compile(r"\s[\w-]+=\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}")
# The markers of GitBook, Jekyll and Hugo, and the callouts of Docusaurus and MkDocs.
_TEMPLATE_TAG = re.compile(r"\{%[^{}]*%\}|\{\{[<%][^{}]*[>%]\}\}|^[ \t]*(?::{3,}|!!!|\?\?\?\+?) ?", re.MULTILINE)
# Markdown would take these for emphasis and for a link's address.
_LITERAL = re.compile(r"(?<=\d)\*(?=\d)|\[(?=\^)")


def _parse_front_matter(text: str, is_toml: bool) -> Mapping[str, object]:
    with suppress(YAMLError, ValueError, RecursionError):
        fields = tomllib.loads(text) if is_toml else YAML(typ="base", pure=True).load(text)
        return {str(key).lower(): value for key, value in fields.items()} if isinstance(fields, dict) else {}
    # People write `title: Refunds: how long`, which is not valid YAML.
    pairs = re.findall(r"^(\w+) *[:=] *(.*)$", text, re.MULTILINE)
    return {key.lower(): value.strip("\"' ") for key, value in pairs}


class _TagRewriter:
    """Rewrites one document's components and template markers as plain HTML and text."""

    def __init__(self, text: str, warn: Callable[[str], None]) -> None:
        self._closed = closed_in(text)
        self._warn = warn
        self._paired_markers = set(re.findall(r"\{(?:%-? *end|\{[<%] */)([\w-]+)", text))
        self._tab_names: list[str] = []
        # For each component that is still open, whether it became a box.
        self._open_is_box: list[bool] = []

    def _label(self, name: str, attributes: str) -> str:
        if name == "Tabs":
            listed = re.search(r"items=\{\[([^\]]*)", attributes)
            self._tab_names = [text for _, text in re.findall(r"""(["'])(.+?)\1""", listed[1] if listed else "")]
        is_tab = name in ("Tab", "TabItem", "Tabs.Tab")
        listed_name = self._tab_names.pop(0) if is_tab and self._tab_names else ""
        label = _LABEL.search(attributes)
        if not label and is_tab:
            label = re.search(r"""value=["']([^"']*)""", attributes)
        return "".join(label.groups("")) if label else listed_name

    def as_html(self, tag: re.Match[str]) -> str:
        """Rewrite a tag: a component becomes a box with its title, and a placeholder such as <your-id> stays text."""
        name, attributes = tag["name"], tag["attributes"]
        if not (tag["lone"] or is_tag(name, attributes, self._closed)):
            return f"&lt;{tag[0][1:]}"
        if name.islower() or name.isupper():
            return tag[0].replace(attributes, _EXPRESSION.sub("", attributes))
        if tag["closes"]:
            was_box = self._open_is_box.pop() if self._open_is_box else False
            return "\n\n</div>\n\n" if was_box else ""
        label = html.escape(self._label(name, attributes))
        starts_line = not tag.string[max(0, tag.start() - 200) : tag.start()].rpartition("\n")[2].strip()
        if tag["lone"]:
            if contents := [html.escape(text) for text in _CONTENT.findall(attributes)]:
                return " ".join([label, *contents])
            self._warn(f"Whatever the component <{name}> shows is not in the files that use it, and was not read.")
            return "" if starts_line else f"[{label or name}]"
        self._open_is_box.append(starts_line)
        return f'\n\n<div data-box="{label}">\n\n' if starts_line else ""

    def as_text(self, marker: re.Match[str]) -> str:
        """Return the text of a site generator's marker. One that stands for text from elsewhere leaves its name."""
        if not marker[0].startswith("{"):
            return "\n"
        inside = marker[0].strip("{}%<>- ")
        name = inside.partition(" ")[0]
        if name in ("if", "elsif", "elif", "else", "endif", "unless", "endunless", "ifversion"):
            return f" ({inside}) "
        labelled = _LABEL.search(inside)
        label = "".join(labelled.groups("")) if labelled else ""
        content = " ".join([*_CONTENT.findall(inside), *re.findall(r'url="(http[^"]*)"', inside)])
        if label:
            return f"\n\n{label}: {content}\n\n"
        if content or name in self._paired_markers or name.startswith(("end", "/")):
            return content
        self._warn(f"Whatever the template tag {name} shows is not in the files that use it, and was not read.")
        return f"({inside})"


def _plain_markdown(text: str, warn: Callable[[str], None]) -> str:
    """Rewrite or remove the syntax that site generators add to Markdown. Code is left as it is."""
    # Splitting leaves the prose at the even indexes and the code at the odd ones.
    parts = _CODE.split(text)
    parts[::2] = [_INDENTED_SNIPPET.sub("```\n\\g<0>\n```", part) for part in parts[::2]]
    text = re.sub(
        f"{_CODE.pattern}|{_UNPUBLISHED.pattern}", lambda match: match[1] or "", "".join(parts), flags=_CODE.flags
    )
    tags = _TagRewriter(text, warn)
    parts = _CODE.split(text)

    def plain(part: str) -> str:
        part = _RAW.sub(lambda raw: raw[1].replace("{", "&#123;"), part)
        part = _LITERAL.sub(lambda mark: f"&#{ord(mark[0])};", part)
        return _TAG.sub(tags.as_html, _TEMPLATE_TAG.sub(tags.as_text, part))

    parts[::2] = map(plain, parts[::2])
    return "".join(parts)


def read_markdown(text: str, warn: Callable[[str], None]) -> Document:
    """Read a Markdown file, whose front matter may give its title and address or mark it as a draft."""
    front = _FRONT_MATTER.match(text)
    fields = _parse_front_matter(front[2], is_toml=front[1] == "+++") if front else {}
    # Indented text is prose in MDX and in callouts, and code loses nothing by being read as prose.
    markdown = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"]).disable("code")
    page = markdown.render(_plain_markdown(text[front.end() :] if front and fields else text, warn))
    sections = read_fragment(page)
    values = {key: str(value).strip() for key, value in fields.items() if isinstance(value, str | int | float)}
    is_draft = (
        values.get("draft", "").lower() in ("true", "yes")
        or values.get("published", "").lower() in ("false", "no")
        or "draft" in (values.get("status", "").lower(), values.get("state", "").lower())
    )
    title = values.get("title") or title_of(page, sections)
    return Document(sections, title, values.get("url") or None, "a draft" if is_draft else "")
