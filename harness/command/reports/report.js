// Draws the report from its embedded JSON.

// A seed has 64 bits, and a number here would round it.
const keepSeed = (key, value, context) => (key === "seed" && context?.source) || value;
const report = JSON.parse(byId("data").textContent, keepSeed);
const STATUSES = [...FAILURES, "not-run", "fixed", "known", "no-room", "unsupported", "pass"];
const NOT_PASSED = "all but plain passes";
const ALL = "all";
const LARGEST_PEAKS = 3;

const unique = (values) => [...new Set(values)];
const seenDefects = report.wrong_results.filter((one) => one.seen);
const groupOf = (result) => result.case.split("/")[0];
const placeOf = (entry) => (entry.binding === "cpp" ? entry.device : `${entry.device} ${entry.binding}`);

function headline() {
  const warnings = report.findings.filter((one) => one.is_warning).length;
  const failures = report.results.filter((result) => FAILURES.includes(result.status)).length;
  const caveats = [...report.caveats, ...(warnings > 0 ? [`there ${warnings > 1 ? "are" : "is"} ${counted(warnings, "warning")}`] : [])];
  const findings = `${counted(report.findings.length - warnings, "finding")} from ${counted(failures, "failure")}`;
  const [words, tone] = {
    passed: caveats.length > 0 ? ["Nothing new failed", "notable"] : ["All is well", "good"],
    failed: [report.run.complete ? findings : `${findings}, in an incomplete run`, "bad"],
    incomplete: ["The run is incomplete", "bad"],
    "nothing-checked": ["No device was exercised", "notable"],
    "only-known": ["No case passed: all that ran show known defects", "notable"],
  }[report.verdict];
  return [[words, ...caveats].join("; "), tone];
}

function drawHeader() {
  const [verdict, tone] = headline();
  byId("verdict").replaceChildren(span(tone, verdict));
  document.title = `gpuassay: ${verdict}`;
  const run = report.run;
  byId("run").append(`gpuassay ${run.version} on ${run.host}, ${run.started}, `,
    run.command ? code(run.command) : `${run.tier} tier, seed ${run.seed}`);
  for (const device of report.devices) {
    byId("run").append(el("br"), `${device.id}: ${device.name}, ${device.driver}`);
  }
}

function drawCell(place, group) {
  const results = report.results.filter((result) => placeOf(result) === place && groupOf(result) === group);
  const counts = STATUSES.map((status) => {
    const count = results.filter((result) => result.status === status).length;
    return count > 0 && span(toneOf(status), `${count} ${status}`);
  });
  const onclick = () => {
    byId("device-filter").value = place;
    byId("group-filter").value = group;
    byId("status-filter").value = ALL;
    drawResults();
  };
  return results.length > 0 && el("button", { onclick }, counts);
}

function isShown(result) {
  const allows = (id, value) => [ALL, value].includes(byId(id).value);
  const status = byId("status-filter").value === NOT_PASSED ? result.status !== "pass" || result.note : allows("status-filter", result.status);
  const text = `${result.case} ${result.message}`.toLowerCase().includes(byId("text-filter").value.toLowerCase());
  return status && text && allows("device-filter", placeOf(result)) && allows("group-filter", groupOf(result));
}

function drawResults() {
  const shown = report.results.filter(isShown);
  shown.sort((left, right) => STATUSES.indexOf(left.status) - STATUSES.indexOf(right.status));
  byId("shown").textContent = `${shown.length} of ${counted(report.results.length, "result")} match`;
  const row = (result) => () => [span(toneOf(result.status), result.status), span("name", result.case),
    span("name", placeOf(result)), formatBytes(result.peak_bytes),
    el("div", { className: "message" }, result.message, result.log && el("small", {}, `log: ${result.log}`))];
  byId("results").replaceChildren(table(["Status", "Case", "Device", ">Peak", "Message"], shown.map(row)));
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
  const row = ({ name, share, figure, isPeer }) => [code(name), bar(share, isPeer ? "var(--muted)" : "var(--series-0)"), span("", figure)];
  byId(section).append(el("h3", {}, title), el("div", { className: "bars" }, bars.map(row)));
}

function drawMemory(device) {
  const headroom = report.headroom.filter((entry) => entry.device === device.id).map((entry) => ({
    name: `${entry.name} (up to ${entry.limited_by})`,
    share: entry.usable_bytes / entry.reported_bytes,
    figure: `${formatBytes(entry.usable_bytes)} used of ${formatBytes(entry.reported_bytes)} reported`,
  }));
  const peaks = report.results
    .filter((result) => result.device === device.id && !result.exclusive)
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

function drawThroughput(device) {
  const [users, own] = [true, undefined].map((isUsers) =>
    report.measurements.filter((entry) => entry.device === device.id && entry.is_users === isUsers && entry.seconds > 0));
  if (users.length > 0) byId("sweeps").append(el("div", {}, el("h3", {}, device.id), sweepSections(users)));
  const isLimit = (entry) => entry.layer === "device" && (entry.bytes > 0 || entry.counts);
  drawChart("throughput", `${device.id}, as a share of its hardware's peak`, own.filter(isLimit).map((entry) => ({
    name: entry.name,
    share: entry.fraction_of_peak ?? 0,
    figure: [entry.reached ? `${formatRate(entry.reached)} by ${entry.reached_by}; itself ` : "",
      formatRate(ratesOf(entry)[0][1], ratesOf(entry)[0][0]), ", ",
      entry.peak ? el("span", { title: entry.peak_from }, `${formatPercent(entry.fraction_of_peak)} of peak`) : "peak unknown"],
  })));
  const measurements = own.filter((entry) => !isLimit(entry));
  measurements.sort((left, right) => byName(left.name, right.name));
  const row = (entry, share, figure) => {
    const isPeer = entry.binding !== "cpp";
    return { name: isPeer ? `${entry.name} (${entry.binding})` : entry.name, share, figure, isPeer };
  };
  const isTransfer = (entry) => ["upload", "download"].includes(entry.traffic);
  const rates = measurements.filter((entry) => entry.bytes > 0 && !isTransfer(entry));
  const fastest = Math.max(1, ...rates.map((entry) => entry.fraction_of_copy));
  drawChart(
    "throughput",
    `${device.id}, as a fraction of its copy speed at each size`,
    rates.map((entry) => row(entry, entry.fraction_of_copy / fastest, `${formatRate(entry.bytes_per_second)}, ${entry.fraction_of_copy.toFixed(entry.fraction_of_copy < 0.1 ? 3 : 2)} of copy`)),
  );
  const ofLink = (entry) => (entry.fraction_of_limit ? `, ${entry.fraction_of_limit.toFixed(2)} of link` : "");
  drawChart(
    "throughput",
    `${device.id}, transfers as a fraction of its link's speed`,
    measurements.filter(isTransfer).map((entry) => row(entry, entry.fraction_of_limit ?? 0, formatRate(entry.bytes_per_second) + ofLink(entry))),
  );
  const decades = (entry) => Math.log10(Math.max(entry.seconds, 1e-8) / 1e-8) / 8;
  drawChart(
    "throughput",
    `${device.id}, time for one call, on a logarithmic scale from 10 ns to 1 s`,
    measurements.filter((entry) => entry.bytes === 0).map((entry) => row(entry, decades(entry), formatSeconds(entry.seconds))),
  );
}

const places = unique(report.results.map(placeOf));
const groups = unique(report.results.map(groupOf));
drawHeader();
byId("notes").append(...(report.run.notes ?? []).map((note) => el("p", {}, note)));
byId("findings").append(...report.findings.map((one) => findingCard(one, [...one.devices, ...one.bindings])));
byId("defects").append(...seenDefects.map((one) =>
  el("p", {}, span("name", placeOf(one)), `: ${one.reason}`, one.fixed_in && span("muted", ` (fixed in ${one.fixed_in})`))));
const unchecked = report.wrong_results.length - seenDefects.length;
if (unchecked > 0) byId("defects").append(el("p", {}, span("muted", `Not checked: ${counted(unchecked, "listed defect")} with wrong results`)));
byId("matrix").append(table(["Group", ...places],
  groups.map((group) => [span("name", group), ...places.map((place) => drawCell(place, group))])));
drawFilters(places, groups);
drawResults();
report.devices.forEach(drawMemory);
report.devices.forEach(drawThroughput);
if (report.run.repeat_seconds) byId("burn-in").append(...burnIn(report));
for (const id of ["findings", "notes", "defects", "memory", "throughput", "sweeps", "burn-in"]) {
  byId(id).hidden = byId(id).children.length === 1;
}
