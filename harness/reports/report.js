"use strict";
// Draws the report from its embedded JSON. Text only ever enters the page as text nodes.

// A seed has 64 bits, and a number here would round it.
const keepSeed = (key, value, context) => (key === "seed" && context?.source) || value;
const report = JSON.parse(document.getElementById("data").textContent, keepSeed);
const FAILURES = ["fail", "crash", "timeout", "flaky"];
const STATUSES = [...FAILURES, "not-run", "fixed", "known", "no-room", "unsupported", "pass"];
const NOT_PASSED = "all but pass";
const ALL = "all";
const MOST_ROWS = 500;
const LARGEST_PEAKS = 3;

const byId = (id) => document.getElementById(id);
const unique = (values) => [...new Set(values)];
const groupOf = (result) => result.case.split("/")[0];
const placeOf = (entry) => (entry.binding === "cpp" ? entry.device : `${entry.device} ${entry.binding}`);
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function toneOf(status) {
  if (FAILURES.includes(status) || status === "not-run") return "bad";
  if (status === "pass") return "good";
  return status === "unsupported" ? "muted" : "notable";
}

function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const unit = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${Number((bytes / 1024 ** unit).toPrecision(4))} ${units[unit]}`;
}

function headRow(titles) {
  return make("tr", "", ...titles.map((title) => make("th", "", title)));
}

function drawHeader() {
  const failed = report.results.filter((result) => FAILURES.includes(result.status)).length;
  const exercised = report.devices.length > 0 && report.results.some((result) => ["pass", "known", "fixed"].includes(result.status));
  let [verdict, tone] = exercised ? ["All is well", "good"] : ["No device was exercised", "notable"];
  if (!report.run.complete) [verdict, tone] = ["The run is incomplete", "bad"];
  if (report.findings.length > 0) {
    const cutShort = report.run.complete ? "" : ", in an incomplete run";
    [verdict, tone] = [`${count(report.findings.length, "finding")} from ${count(failed, "failure")}${cutShort}`, "bad"];
  }
  byId("verdict").replaceChildren(make("span", tone, verdict));
  document.title = `gpuassay: ${verdict}`;
  const run = report.run;
  byId("run").append(`gpuassay ${run.version} on ${run.host}, ${run.started}, ${run.tier} tier, seed ${run.seed}`);
  for (const device of report.devices) {
    byId("run").append(make("br", ""), `${device.id}: ${device.name}, ${device.driver}`);
  }
}

function drawFindings() {
  byId("findings").hidden = report.findings.length === 0;
  for (const finding of report.findings) {
    const where = [...finding.devices, ...finding.bindings].join(", ");
    const cases = make("details", "", make("summary", "", count(finding.cases.length, "case")));
    cases.append(make("pre", "", finding.cases.join("\n")));
    byId("findings").append(
      make(
        "article",
        "finding",
        make("h3", "", finding.cause),
        make("p", "", make("strong", "", `Blame: ${finding.blame}`), make("span", "muted", ` (${where})`)),
        make("ul", "", ...finding.evidence.map((line) => make("li", "", line))),
        make("p", "", `Advice: ${finding.advice}`),
        make("pre", "", finding.rerun),
        cases,
      ),
    );
  }
}

function drawCell(place, group) {
  const results = report.results.filter((result) => placeOf(result) === place && groupOf(result) === group);
  const button = make("button", "");
  for (const status of STATUSES) {
    const number = results.filter((result) => result.status === status).length;
    if (number > 0) button.append(make("span", toneOf(status), `${number} ${status}`));
  }
  button.addEventListener("click", () => {
    byId("device-filter").value = place;
    byId("group-filter").value = group;
    byId("status-filter").value = ALL;
    drawResults();
  });
  return make("td", "", results.length > 0 ? button : "");
}

function drawMatrix(places, groups) {
  byId("matrix").append(headRow(["Group", ...places]));
  for (const group of groups) {
    byId("matrix").append(make("tr", "", make("td", "name", group), ...places.map((place) => drawCell(place, group))));
  }
}

function isShown(result) {
  const allows = (id, value) => [ALL, value].includes(byId(id).value);
  const status = byId("status-filter").value === NOT_PASSED ? result.status !== "pass" : allows("status-filter", result.status);
  const text = `${result.case} ${result.message}`.toLowerCase().includes(byId("text-filter").value.toLowerCase());
  return status && text && allows("device-filter", placeOf(result)) && allows("group-filter", groupOf(result));
}

function drawResults() {
  const shown = report.results.filter(isShown);
  shown.sort((left, right) => STATUSES.indexOf(left.status) - STATUSES.indexOf(right.status));
  const cut = shown.length > MOST_ROWS ? `; the first ${MOST_ROWS} are shown` : "";
  byId("shown").textContent = `${shown.length} of ${count(report.results.length, "result")} match${cut}`;
  const rows = shown.slice(0, MOST_ROWS).map((result) =>
    make(
      "tr",
      "",
      make("td", toneOf(result.status), result.status),
      make("td", "name", result.case),
      make("td", "name", placeOf(result)),
      make("td", "", formatBytes(result.peak_bytes)),
      make("td", "message", result.message, result.log ? make("div", "muted", `log: ${result.log}`) : ""),
    ),
  );
  byId("results").replaceChildren(headRow(["Status", "Case", "Device", "Peak", "Message"]), ...rows);
}

function drawFilters(places, groups) {
  const offer = (id, values) => byId(id).append(...values.map((value) => new Option(value, value)));
  offer("device-filter", [ALL, ...places]);
  offer("group-filter", [ALL, ...groups]);
  offer("status-filter", [NOT_PASSED, ALL, ...STATUSES]);
  byId("filters").addEventListener("input", drawResults);
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
}

// Each bar is {name, share, figure, isPeer}. A share of 1 fills its track.
function drawChart(section, title, bars) {
  if (bars.length === 0) return;
  const chart = make("div", "chart");
  for (const { name, share, figure, isPeer } of bars) {
    const bar = make("div", isPeer ? "bar peer" : "bar");
    bar.style.width = `${100 * Math.min(share, 1)}%`;
    chart.append(make("span", "name", name), make("div", "track", bar), make("span", "figure", figure));
  }
  byId(section).append(make("h3", "", title), chart);
}

function drawMemory(device) {
  const headroom = report.headroom.filter((entry) => entry.device === device.id).map((entry) => ({
    name: `${entry.name} (up to ${entry.limited_by})`,
    share: entry.usable_bytes / entry.reported_bytes,
    figure: `${formatBytes(entry.usable_bytes)} used of ${formatBytes(entry.reported_bytes)} reported`,
  }));
  const peaks = report.results
    .filter((result) => result.device === device.id && groupOf(result) !== "headroom" && !result.case.includes("/timed_"))
    .filter((result) => result.peak_bytes > 0)
    .sort((left, right) => right.peak_bytes - left.peak_bytes)
    .slice(0, LARGEST_PEAKS)
    .map((result) => ({
      name: result.case,
      share: result.peak_bytes / result.needs_bytes,
      figure: `peak ${formatBytes(result.peak_bytes)} of ${formatBytes(result.needs_bytes)} declared`,
    }));
  drawChart("memory", device.id, [...headroom, ...peaks]);
}

function formatSeconds(seconds) {
  const [scale, unit] = seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  return `${Number((seconds * scale).toPrecision(3))} ${unit}`;
}

function drawThroughput(device) {
  const measurements = report.measurements.filter((entry) => entry.device === device.id);
  measurements.sort((left, right) => left.name.localeCompare(right.name, "en", { numeric: true }));
  const bar = (entry, share, figure) => {
    const isPeer = entry.binding !== "cpp";
    return { name: isPeer ? `${entry.name} (${entry.binding})` : entry.name, share, figure, isPeer };
  };
  const rates = measurements.filter((entry) => entry.bytes > 0);
  const fastest = Math.max(1, ...rates.map((entry) => entry.fraction_of_copy));
  const speed = (entry) => `${Number((entry.bytes_per_second / 1e9).toPrecision(3))} GB/s`;
  drawChart(
    "throughput",
    `${device.id}, as a fraction of its copy speed at each size`,
    rates.map((entry) => bar(entry, entry.fraction_of_copy / fastest, `${speed(entry)}, ${entry.fraction_of_copy.toFixed(2)} of copy`)),
  );
  const decades = (entry) => Math.log10(Math.max(entry.seconds, 1e-8) / 1e-8) / 8;
  drawChart(
    "throughput",
    `${device.id}, time for one call, on a logarithmic scale from 10 ns to 1 s`,
    measurements.filter((entry) => entry.bytes === 0).map((entry) => bar(entry, decades(entry), formatSeconds(entry.seconds))),
  );
}

const places = unique(report.results.map(placeOf));
const groups = unique(report.results.map(groupOf));
drawHeader();
drawFindings();
drawMatrix(places, groups);
drawFilters(places, groups);
drawResults();
report.devices.forEach(drawMemory);
report.devices.forEach(drawThroughput);
for (const id of ["memory", "throughput"]) {
  byId(id).hidden = byId(id).children.length === 1;
}
