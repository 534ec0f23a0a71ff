// Draws the page from its embedded JSON.

const report = JSON.parse(byId("data").textContent);
const MARGIN = { left: 72, right: 16, top: 20, bottom: 28 };

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function drawHeader() {
  const { run, minimum } = report;
  const failed = run.exit_status !== 0 || report.problems.length + report.broken_limits.length > 0;
  const budget = run.memory_budget ? ` of ${formatBytes(run.memory_budget)}` : "";
  const verdict = report.measured ? `Peak ${formatBytes(report.peak_bytes)}${budget}` : "Nothing was measured";
  byId("verdict").replaceChildren(span(failed ? "bad" : "good", verdict));
  byId("command").textContent = run.command.map(quoted).join(" ");
  const figures = [`The command ${run.ending} after ${formatSeconds(run.seconds)}.`];
  if (report.measured) {
    figures.push(`Allocations: ${report.allocations}. Failed: ${report.failed_allocations}.`);
    figures.push(`Never released: ${formatBytes(report.leaked_bytes)}.`);
  }
  figures.push(...report.devices.map((device) => `${device.name}: peak ${formatBytes(device.peak_bytes)}.`));
  if (minimum?.passes_at_bytes) figures.push(`Smallest budget that passed: ${minimum.passes_at_bytes} bytes.`);
  byId("figures").textContent = figures.join(" ");
  const remark = (tone) => (text) => el("div", { className: `card edge-${tone}` }, text);
  byId("remarks").append(
    ...[...report.problems, ...report.broken_limits].map(remark("bad")),
    ...[...report.findings, ...report.warnings].map(remark("notable")),
  );
}

function ticks(highest, step) {
  return Array.from({ length: Math.floor(highest / step) + 1 }, (_, index) => index * step);
}

function drawTimeline() {
  const chart = byId("timeline");
  const { width, height } = chart.getBoundingClientRect();
  const { step_seconds: step, highest_bytes: levels } = report.timeline;
  // A limit far above the peak would flatten the chart.
  const limits = Object.entries({ budget: report.run.memory_budget, "max peak": report.run.max_peak }).filter(
    ([, bytes]) => bytes && bytes <= 4 * report.peak_bytes,
  );
  const top = Math.max(report.peak_bytes, 4, ...limits.map(([, bytes]) => bytes));
  const duration = step * levels.length;
  const plotWidth = width - MARGIN.left - MARGIN.right;
  const x = (time) => MARGIN.left + (time / duration) * plotWidth;
  const y = (bytes) => height - MARGIN.bottom - (bytes / top) * (height - MARGIN.top - MARGIN.bottom);
  const level = (bytes, kind) => shape("line", { class: kind, x1: x(0), x2: x(duration), y1: y(bytes), y2: y(bytes) });

  chart.replaceChildren();
  for (const bytes of ticks(top, 2 ** Math.floor(Math.log2(top / 3)))) {
    chart.append(level(bytes, "grid"), shape("text", { x: x(0) - 6, y: y(bytes) + 4, "text-anchor": "end" }, formatBytes(bytes)));
  }
  const rough = (duration * 80) / plotWidth;
  const timeStep = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(rough))).find((s) => s >= rough);
  for (const time of ticks(duration, timeStep)) {
    chart.append(shape("text", { x: x(time), y: height - 8, "text-anchor": "middle" }, formatSeconds(time)));
  }
  const steps = levels.map((bytes, index) => `V${y(bytes).toFixed(1)}H${x((index + 1) * step).toFixed(1)}`);
  chart.append(shape("path", { class: "area", d: `M${x(0)} ${y(0)}${steps.join("")}V${y(0)}Z` }));
  for (const [name, bytes] of limits) {
    const label = shape("text", { class: "limit", x: x(0) + 4, y: y(bytes) - 5 }, `${name} ${formatBytes(bytes)}`);
    chart.append(level(bytes, "limit"), label);
  }
  for (const failure of report.failures) {
    const mark = `M${x(failure.seconds)} ${y(0)}V${y(top) - 6}l-4 -8h8l-4 8`;
    chart.append(shape("path", { class: "failure", d: mark }, shape("title", {}, `Failed: ${failure.message}`)));
  }
  chart.append(shape("circle", { class: "peak", cx: x(report.peak_seconds), cy: y(report.peak_bytes), r: 3.5 }));
  chart.onpointermove = (event) => {
    const index = Math.floor(((event.clientX - chart.getBoundingClientRect().left - x(0)) / plotWidth) * levels.length);
    if (index in levels) byId("pointed").textContent = `${formatBytes(levels[index])} at ${formatSeconds(index * step)}`;
  };
}

// `columns` maps each title to the text of its cell. The last column may wrap.
function drawTable(title, items, columns) {
  if (items.length === 0) return;
  const rows = items.map((item) => () => Object.values(columns).map((cell) => cell(item)));
  byId("main").append(el("section", { className: "limited" }, el("h2", {}, title), table(Object.keys(columns), rows)));
}

function drawTables() {
  const origin = (item) => {
    const maker = item.test ?? `${item.program} (process ${item.pid})`;
    return report.devices.length > 1 ? `${maker} on ${report.devices[item.device].name}` : maker;
  };
  const when = (item) => `#${item.number} at ${formatSeconds(item.seconds)}`;
  const groups = {
    Count: (group) => group.count,
    Each: (group) => formatBytes(group.bytes),
    Bytes: (group) => group.bytes,
    Total: (group) => formatBytes(group.bytes * group.count),
    Kind: (group) => group.kind,
    First: when,
    "Made by": origin,
  };
  const holders = (failure) => failure.holders.map((group) => `${group.count} × ${formatBytes(group.bytes)}`).join(", ");
  drawTable("Failed allocations", report.failures, {
    Allocation: when,
    "Asked by": origin,
    "Largest holders": holders,
    "What happened": (failure) => failure.message,
  });
  const tests = [...report.tests].sort((a, b) => b.leftover_bytes - a.leftover_bytes || b.peak_bytes - a.peak_bytes);
  drawTable("Tests", tests, {
    Peak: (test) => formatBytes(test.peak_bytes),
    Leftover: (test) => formatBytes(test.leftover_bytes),
    "Gone after gc.collect()": (test) => (test.collected_bytes ? formatBytes(test.collected_bytes) : ""),
    Outcome: (test) => test.outcome,
    Test: (test) => test.name,
  });
  drawTable("Live at the peak", report.live_at_peak, groups);
  drawTable("Never released", report.leaks, groups);
  drawTable("Largest allocations of the run", report.largest, groups);
}

drawHeader();
drawTables();
byId("memory").hidden = !report.measured;
if (report.measured) {
  drawTimeline();
  window.addEventListener("resize", drawTimeline);
}
