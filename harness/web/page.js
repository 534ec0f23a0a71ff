// What all pages share. Text from runs only ever becomes text nodes, never markup.
"use strict";

const MOST_ROWS = 200;

const byId = (id) => document.getElementById(id);

/** An element. Children are nodes, text, or lists of them; null and false are left out. */
function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return node;
}

const span = (className, ...children) => el("span", { className }, children);
const note = (...children) => el("p", { className: "muted" }, children);
/** A name, which breaks after a slash if it must. */
const code = (text) => span("name", text.split(/(?<=\/)/).map((part) => [part, el("wbr")]));

/** An element of an SVG picture. */
function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.append(...children);
  return node;
}

/** A bar that fills this share of its track. */
function bar(share, colour) {
  const filled = span("bar");
  Object.assign(filled.style, { width: `${100 * Math.min(share, 1)}%`, background: colour });
  return span("track", filled);
}

/** A table. A heading that starts with ">" is of a column of figures, and one with "~" is left out on a phone. */
function table(headings, rows) {
  const kinds = headings.map((heading) => (/^~?>/.test(heading) ? "figure " : "") +
    (heading.startsWith("~") ? "wide-only" : ""));
  const cells = (tag, contents) => contents.map((content, column) => el(tag, { className: kinds[column] }, content));
  const head = el("tr", {}, cells("th", headings.map((heading) => heading.replace(/^~?>?/, ""))));
  const body = el("tbody");
  const more = el("button", { type: "button", className: "more" });
  // Rows may be functions, so that a long list costs nothing until it is shown.
  more.onclick = () => {
    const next = rows.slice(body.rows.length, body.rows.length + MOST_ROWS);
    body.append(...next.map((row) => el("tr", {}, cells("td", typeof row === "function" ? row() : row))));
    more.textContent = `Show more (${rows.length - body.rows.length} left)`;
    more.hidden = body.rows.length === rows.length;
  };
  more.onclick();
  return el("div", {}, el("div", { className: "scrolls" }, el("table", {}, el("thead", {}, head), body)), more);
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function scaled(value, base, units) {
  let unit = 0;
  for (; value >= base * 0.9995 && unit + 1 < units.length; ++unit) value /= base;
  return `${Number(value.toPrecision(value >= 999.5 ? 4 : 3))} ${units[unit]}`.trim();
}

const formatSeconds = (seconds) => scaled(seconds * 1e9, 1000, ["ns", "µs", "ms", "s"]);
const formatBytes = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);
/** So many of a unit a second, by default bytes. */
const formatRate = (rate, unit = "B") =>
  scaled(rate, 1000, ["", "k", "M", "G", "T", "P"].map((prefix) => `${prefix}${unit}/s`));
const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;
const byName = new Intl.Collator("en", { numeric: true }).compare;

function groupBy(list, keyOf) {
  const groups = new Map();
  for (const item of list) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return new Map([...groups].sort(([left], [right]) => byName(left, right)));
}

const FAILURES = ["fail", "crash", "timeout", "flaky"];
const toneOf = (status) =>
  FAILURES.includes(status) || status === "not-run" ? "bad" : { pass: "good", unsupported: "muted" }[status] ?? "notable";

/** A finding, whose evidence and cases are lists. `places` are its devices and bindings. */
function findingCard({ cause, blame, culprit, evidence, like, advice, rerun, cases, rule, call, source, build_log, traceback, reproducer, is_warning }, places) {
  const folded = (title, text) => text && el("details", {}, el("summary", {}, title), el("pre", {}, text));
  return el("article", { className: `card edge-${is_warning ? "notable" : "bad"} finding` },
    el("h3", {}, cause),
    el("p", {}, el("b", {}, `Blame: ${blame || "unknown"}${culprit ? ` (${culprit})` : ""}`), span("muted", places.map((place) => ` · ${place}`))),
    rule && el("p", {}, `Rule: ${rule}`),
    call && el("p", {}, "Call: ", code(call)),
    el("ul", {}, evidence.map((line) => el("li", {}, line))),
    like && el("p", {}, `Like: ${like}`),
    advice && el("p", {}, `Advice: ${advice}`),
    reproducer && el("p", {}, "Reproducer: ", code(reproducer)),
    rerun && el("pre", {}, rerun),
    folded("Python's traceback", traceback),
    folded("The last source that was built", source),
    folded("Its build log", build_log),
    folded(counted(cases.length, "case"), cases.join("\n")));
}
