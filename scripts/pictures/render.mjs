// Block Kit on standard input, a page that looks like Slack on standard output.
import { readFileSync } from "node:fs";
import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import { Message } from "slack-blocks-to-jsx";

// In Slack, `verbatim` only stops automatic links and mentions; the lookalike would drop all formatting too.
const withoutVerbatim = (key, value) => (key === "verbatim" ? undefined : value);
const { blocks, users, channels } = JSON.parse(readFileSync(0, "utf8"), withoutVerbatim);
const style = readFileSync(new URL("node_modules/slack-blocks-to-jsx/dist/style.css", import.meta.url), "utf8");
const icon = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 36 36"><rect width="36" height="36" rx="8"
  fill="#1264a3"/><path d="M10 19l6 6 11-13" fill="none" stroke="#fff" stroke-width="4"/></svg>`;
const message = createElement(Message, {
  blocks,
  name: "Reply Grader",
  logo: `data:image/svg+xml,${encodeURIComponent(icon)}`,
  time: new Date(2026, 11, 21, 9, 0),
  theme: "light",
  data: { users, channels },
});
console.log(`<meta charset="utf-8"><style>${style}</style>
<body style="margin:0;background:#fff;font-family:Lato,sans-serif">
<div style="padding:12px;width:${process.argv[2] - 24}px">${renderToStaticMarkup(message)}</div>`);
