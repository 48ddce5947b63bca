"""A public help site, which has a sitemap of its `pages` unless a path in `answers` says otherwise."""

from tests.fakes.web import Loopback, Raw


def page(title, text):
    return f"<nav><a href='/'>Home</a></nav><main><h1>{title}</h1><p>{text}</p></main>"


def sitemap(urls, kind="urlset"):
    entry = "url" if kind == "urlset" else "sitemap"
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return f'<?xml version="1.0"?><{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{kind}>'


class FakeSite(Loopback):
    def __init__(self):
        super().__init__()
        self.pages, self.answers, self.asked = {}, {}, []

    def answer(self, path, headers, body):
        self.asked.append(path)
        if answer := self.answers.get(path):
            return answer.pop(0) if isinstance(answer, list) else answer
        if path == "/sitemap.xml" and self.pages:
            return Raw(200, sitemap(self.url + listed for listed in self.pages), {"Content-Type": "application/xml"})
        return Raw(200, self.pages[path]) if path in self.pages else Raw(404, "Not found")
