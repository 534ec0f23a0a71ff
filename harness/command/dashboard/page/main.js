// Shows the view that the address names, as in #/trends?device=1&name=...
"use strict";

const VIEWS = new Map([
  ["", ["Last night", overview]],
  ["status", ["Status", statusView]],
  ["trends", ["Trends", trendsView]],
  ["changes", ["Changes", changesView]],
  ["side-by-side", ["Side by side", sideBySideView]],
  ["throughput", ["Throughput", throughputView]],
  ["sweeps", ["Sweeps", sweepsView]],
  ["peaks", ["Peaks", peaksView]],
  ["memory", ["Memory", memoryView]],
  ["flaky", ["Flaky", flakyView]],
  ["runs", ["Runs", runsView]],
]);

let latestRequest = 0;

async function contentOf(view, parameters) {
  try {
    site.summary ??= await load("summary");
    document.querySelector("footer").textContent =
      `Written by gpuassay ${site.summary.version} at ${formatTime(site.summary.written)}`;
    if (site.summary.nights.length === 0) return el("h1", {}, "The history has no runs yet");
    if (!VIEWS.has(view)) throw new Error("There is no such view.");
    return await VIEWS.get(view)[1](parameters);
  } catch (error) {
    return el("p", { className: "card edge-bad", role: "alert" }, error.message);
  }
}

async function show() {
  const request = ++latestRequest;
  const [, view, query] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash);
  const content = await contentOf(view, Object.fromEntries(new URLSearchParams(query)));
  // A slow view must not replace one that was asked for after it.
  if (request !== latestRequest) return;
  const tab = ([name, [text]]) => el("a", { href: address(name), ariaCurrent: name === view ? "page" : null }, text);
  document.querySelector("nav").replaceChildren(...[...VIEWS].map(tab));
  document.title = `${VIEWS.get(view)?.[0] ?? "Not found"} · gpuassay`;
  const focused = document.activeElement?.name;
  const main = document.querySelector("main");
  destroyCharts();
  main.replaceChildren(el("div", {}, content));
  for (const box of main.querySelectorAll(".chart")) box.draw();
  [...main.querySelectorAll("select")].find((select) => select.name === focused)?.focus();
  main.dataset.shown = location.hash;
}

addEventListener("hashchange", () => show().then(() => scrollTo(0, 0)));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
show();
