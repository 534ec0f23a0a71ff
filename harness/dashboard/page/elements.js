// What every view is built from. Text from runs only ever becomes text nodes, never markup.
"use strict";

const MOST_ROWS = 200;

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

function address(view, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return `#/${view}${given.length > 0 ? "?" + new URLSearchParams(given) : ""}`;
}

const link = (view, parameters, ...children) => el("a", { href: address(view, parameters) }, children);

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

/** A menu of [value, text] that leads to `destination(value)`. */
function menu(name, choices, chosen, destination) {
  const options = choices.map(([value, text]) => el("option", { value, selected: `${value}` === `${chosen}` }, text));
  const onchange = (event) => (location.hash = destination(event.target.value));
  return el("label", {}, name, el("select", { name: name.toLowerCase(), onchange }, options));
}

/** A search box, and the part of the page that `render(matches)` fills for it. The address keeps what is typed. */
function filtered(view, parameters, render) {
  const results = el("div", { className: "results" });
  const input = el("input", { type: "search", name: "filter", placeholder: "part of a name" });
  input.value = parameters.q ?? "";
  const show = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    const matches = (...texts) => words.every((word) => texts.some((text) => text.toLowerCase().includes(word)));
    results.replaceChildren(el("div", {}, render(matches) || note("Nothing matches.")));
  };
  input.oninput = () => {
    parameters.q = input.value;
    history.replaceState(null, "", address(view, parameters));
    show();
  };
  show();
  return [el("label", {}, "Filter", input), results];
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function scaled(value, base, units) {
  let unit = 0;
  for (; value >= base * 0.9995 && unit + 1 < units.length; ++unit) value /= base;
  return `${Number(value.toPrecision(value >= 999.5 ? 4 : 3))} ${units[unit]}`.trim();
}

const formatSeconds = (seconds) => scaled(seconds * 1e9, 1000, ["ns", "µs", "ms", "s"]);
const formatBytes = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const formatRate = (rate) => scaled(rate, 1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]);
const formatChange = (ratio) => `${ratio >= 1 ? "+" : "−"}${Math.abs(100 * (ratio - 1)).toFixed(0)}%`;
const formatTime = (time) => time.replace("T", " ").replace(/:\d\dZ$/, " UTC");
const formatFact = (fact) => (/^[0-9a-f]{40,}$/.test(fact) ? fact.slice(0, 12) : fact || "none");
const formatOf = (metric) => (metric === "time" ? formatSeconds : formatBytes);
const byName = new Intl.Collator("en", { numeric: true }).compare;

const FAILURES = ["fail", "crash", "timeout", "flaky"];
const toneOf = (status) =>
  FAILURES.includes(status) ? "bad" : status === "pass" ? "good" : status === "unsupported" ? "muted" : "notable";

/** The site's data. `summary` is there before any view is drawn. */
const site = { summary: null, received: new Map(), scripts: new Map() };

/** Each file of data calls this. */
function receive(name, value) {
  site.received.set(name, value);
}

function loadScript(path) {
  if (!site.scripts.has(path)) {
    // A browser must never pair one night's summary with files that it kept from another.
    const src = `gpuassay/${path}?${encodeURIComponent(site.summary?.written ?? Date.now())}`;
    site.scripts.set(path, new Promise((onload, reject) => {
      const onerror = () => {
        site.scripts.delete(path);
        reject(new Error(`The file ${path} could not be loaded. Reload the page if the site was written anew.`));
      };
      document.head.append(el("script", { src, onload, onerror }));
    }));
  }
  return site.scripts.get(path);
}

const load = (name) => loadScript(`data/${name}.js`).then(() => site.received.get(name));

const devices = () => site.summary.rows.filter((row) => row.id != null);
const deviceOf = (id) => devices().find((device) => `${device.id}` === `${id}`);
const titleOf = (device) => `${device.host} ${device.label}`;

/** The device that an address names, or else the first that has measurements. */
function chosenDevice(parameters) {
  if (parameters.device != null && !deviceOf(parameters.device)) throw new Error("The history has no such device.");
  const isMeasured = (device) => site.summary.measured[device.id] > 0;
  return deviceOf(parameters.device) ?? devices().find(isMeasured) ?? devices()[0];
}

function deviceMenu(view, parameters, device) {
  const choices = devices().map((one) => [one.id, `${titleOf(one)} · ${one.name}`]);
  return menu("Device", choices, device.id, (id) => address(view, { ...parameters, device: id }));
}
