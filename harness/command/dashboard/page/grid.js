// Devices by nights. A cell has a sign as well as a colour.
"use strict";

const CELLS = {
  p: ["passed", ""],
  s: ["a rise in time or memory began", "▲"],
  f: ["failed", "✕"],
  m: ["missing", "?"],
  i: ["incomplete", "…"],
  u: ["nothing checked", "–"],
  ".": ["no run", ""],
};

const cellClass = (state) => `cell state-${state === "." ? "none" : state}`;

function gridRow(row, first, nights) {
  const title = row.id == null ? row.host : titleOf(row);
  const cell = (night, place) => {
    const state = row.cells[first + place];
    const label = `${title}, ${night}: ${CELLS[state][0]}`;
    const href = address("runs", { night, host: row.host });
    const properties = { className: cellClass(state), title: label, ariaLabel: label };
    return el("td", {}, state === "." ? el("span", properties) : el("a", { ...properties, href }, CELLS[state][1]));
  };
  const heading = row.id == null ? title : link("trends", { device: row.id }, title);
  const model = el("small", { title: row.name ?? "" }, row.name);
  return el("tr", {}, el("th", { scope: "row" }, heading, model), nights.map(cell));
}

/** As many nights as fit, up to `parameters.until`. */
function statusGrid(view, parameters) {
  const all = site.summary.nights;
  const width = document.querySelector("main").clientWidth;
  const count = Math.max(7, Math.floor((width - (width < 640 ? 130 : 260)) / 22));
  const end = parameters.until ? Math.max(1, all.filter((night) => night <= parameters.until).length) : all.length;
  const first = Math.max(0, end - count);
  const nights = all.slice(first, end);
  const weeks = [];
  for (let last = nights.length; last > 0; last -= 7) {
    const colSpan = Math.min(7, last);
    weeks.unshift(el("th", { colSpan }, colSpan >= 2 || nights.length === 1 ? nights[last - 1].slice(5) : ""));
  }
  const page = (text, last) => link(view, { until: all[last] }, text);
  return [
    el("div", { className: "scrolls" },
      el("table", { className: "grid" },
        el("thead", {}, el("tr", {}, el("td"), weeks)),
        el("tbody", {}, site.summary.rows.map((row) => gridRow(row, first, nights))))),
    el("p", { className: "legend" },
      Object.entries(CELLS).map(([state, [words, sign]]) => span("", span(cellClass(state), sign), words)),
      first > 0 && page("← Earlier", first - 1),
      end < all.length && page("Later →", Math.min(all.length, end + count) - 1)),
  ];
}

const statusView = (parameters) => [el("h1", {}, "Devices by night"), statusGrid("status", parameters)];
