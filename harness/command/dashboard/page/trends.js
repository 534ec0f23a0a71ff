// Time and peak memory from run to run.
"use strict";

const NIGHT_RANGES = [["all", "all nights"], [30, "30 nights"], [90, "90 nights"], [365, "365 nights"]];

/** The fitted level as the corners of a staircase, scaled by a factor. */
function staircase(trend, factor) {
  const { steps, deviceRuns } = trend;
  const edges = [trend.restart ?? deviceRuns[0], ...steps.map((step) => step.deviceRun - 0.5), deviceRuns.at(-1)];
  const levels = [...steps.map((step) => step.before), steps.at(-1)?.after ?? trend.level];
  return levels.flatMap((level, place) => [edges[place], edges[place + 1]].map((x) => ({ x, y: level * factor })));
}

function trendMarks(trend, deviceRuns) {
  const marks = trend.steps.map(({ deviceRun, before, after }) =>
    ({ x: deviceRun - 0.5, text: formatChange(after / before), tone: after > before ? "bad" : "good" }));
  if (trend.restart) marks.push({ x: trend.restart - 0.5, text: "new method", tone: "muted" });
  deviceRuns.forEach(({ driver }, place) => {
    if (place > 0 && driver !== deviceRuns[place - 1].driver) marks.push({ x: place - 0.5, text: driver, tone: "muted" });
  });
  return marks;
}

/** Memory is shown from zero, in powers of two. Time is shown over at least a tenth, so that noise looks small. */
function valueAxis(trend, format) {
  const ticks = { maxTicksLimit: 9, callback: (y) => format(y) };
  const highest = trend.values.reduce((left, right) => Math.max(left, right));
  if (format === formatSeconds) {
    const low = trend.values.reduce((left, right) => Math.min(left, right), 0.95 * trend.level);
    const high = Math.max(highest, 1.05 * trend.level);
    const room = 0.1 * (high - low);
    return { suggestedMin: Math.max(low - room, 0), suggestedMax: high + room, ticks };
  }
  const stepSize = 2 ** Math.floor(Math.log2(Math.max(1, highest / 3)));
  return { min: 0, max: stepSize * Math.floor(1.1 * highest / stepSize + 1), ticks: { ...ticks, stepSize } };
}

/** Dates go under points, and under only the first of a night. A run that lacks the series has a place but no point. */
function dateTicks(trend, deviceRuns, min, gap) {
  const places = trend.deviceRuns;
  const firsts = places.filter((x, index) => x >= min && deviceRuns[x].night !== deviceRuns[places[index - 1]]?.night);
  const ticks = [];
  for (const value of firsts.reverse()) {
    if (ticks.length === 0 || ticks[0].value - value >= gap) ticks.unshift({ value });
  }
  return ticks;
}

function trendOptions(trend, deviceRuns, first, format) {
  const deviceRunOf = (item) => deviceRuns[item.raw.x];
  const label = ({ raw, dataIndex }) => {
    const [below, above] = trend.intervals?.slice(2 * dataIndex, 2 * dataIndex + 2) ?? [0, 0];
    const interval = `${format(raw.y * (1 - below / 1000))} to ${format(raw.y * (1 + above / 1000))}`;
    return below + above > 0 ? `${format(raw.y)} (${interval})` : format(raw.y);
  };
  const footer = ([item]) => (item ? [deviceRunOf(item).driver, deviceRunOf(item).commit].filter(Boolean).map(formatFact) : "");
  const onClick = (event, _, chart) => {
    const hit = chart.getElementsAtEventForMode(event.native, "point", { intersect: true }, false);
    const point = hit.find((one) => one.datasetIndex === 0);
    const deviceRun = point && deviceRuns[trend.deviceRuns[point.index]];
    // A finger needs its tap for the tooltip. The chart must outlive its own event.
    if (deviceRun && matchMedia("(hover: none) and (pointer: coarse)").matches === false) {
      setTimeout(() => (location.hash = address("runs", { night: deviceRun.night, run: deviceRun.run })));
    }
  };
  const [min, max] = [Math.max(first, trend.deviceRuns[0]) - 0.5, deviceRuns.length - 0.5];
  const gap = (max - min) / (innerWidth < 640 ? 3 : 8);
  const afterBuildTicks = (axis) => (axis.ticks = dateTicks(trend, deviceRuns, min, gap));
  return {
    onClick,
    interaction: { mode: "nearest", intersect: false },
    scales: {
      x: {
        type: "linear", min, max, afterBuildTicks, grid: { drawOnChartArea: false, tickColor: colour("muted") },
        ticks: { maxRotation: 0, autoSkip: false, callback: (x) => deviceRuns[x]?.night },
      },
      y: valueAxis(trend, format),
    },
    plugins: {
      legend: { display: false },
      tooltip: {
        filter: (item) => item.datasetIndex === 0,
        callbacks: { title: ([item]) => (item ? deviceRunOf(item).night : ""), label, footer },
      },
    },
  };
}

async function trendFigure(metric, device, { deviceRuns, entry }, parameters) {
  const trend = (await load(`trends-${device.id}-${entry.file}`))[metric][entry.item];
  const format = formatOf(metric);
  const since = site.summary.nights.at(-Number(parameters.nights)) ?? "";
  const first = Number(parameters.nights) > 0 ? Math.max(0, deviceRuns.findIndex((deviceRun) => deviceRun.night >= since)) : 0;
  const line = { pointRadius: 0, pointHitRadius: 0, pointHoverRadius: 0, borderWidth: 0 };
  const datasets = [
    {
      data: trend.deviceRuns.map((x, place) => ({ x, y: trend.values[place] })),
      borderColor: seriesColour(0), backgroundColor: seriesColour(0), borderWidth: 1, pointHitRadius: 6,
      pointRadius: deviceRuns.length - first > 150 ? 1 : 2.5,
    },
    { ...line, data: staircase(trend, 1), borderColor: colour("muted"), borderWidth: 1 },
    { ...line, data: staircase(trend, Math.exp(2 * trend.noise)), fill: "+1", backgroundColor: colour("band") },
    { ...line, data: staircase(trend, Math.exp(-2 * trend.noise)) },
  ];
  const step = ({ deviceRun, before, after }) => el("li", {},
    runLink(deviceRuns[deviceRun].run, deviceRuns[deviceRun].night, deviceRuns[deviceRun].night), `: ${format(before)} → ${format(after)} `,
    span(after > before ? "bad" : "good", formatChange(after / before)), " ",
    link("changes", { q: `${entry.name} ${titleOf(device)} ${deviceRuns[deviceRun].night}` }, "what changed"));
  return el("figure", {},
    el("h2", {}, code(entry.name), " ", span("muted", entry.binding)),
    await chartBox(`${entry.name} from run to run`, {
      type: "line",
      data: { datasets },
      options: trendOptions(trend, deviceRuns, first, format),
      plugins: [marksPlugin(trendMarks(trend, deviceRuns))],
    }),
    el("figcaption", { className: "muted" },
      `Now ${format(trend.level)}. `,
      trend.noise > 0 && `The band is twice the noise, which is ${(100 * trend.noise).toFixed(1)}% from run to run. `,
      "Dashed lines are steps, and dotted ones changes of driver or method."),
    el("ul", { className: "steps" }, trend.steps.slice(-10).map(step)));
}

async function seriesView(view, metric, title, parameters) {
  const device = chosenDevice(parameters);
  if (!device) return [el("h1", {}, title), note("No device has been seen yet.")];
  const { deviceRuns, [metric]: all } = await load(`device-${device.id}`);
  // What has risen comes first.
  const entries = [...all].sort((left, right) => Math.max(right.step, 1) - Math.max(left.step, 1) ||
    (metric === "memory" ? right.latest - left.latest : 0) || byName(left.name, right.name));
  const named = entries.filter((entry) => entry.name === parameters.name);
  const chosen = named.find((entry) => entry.binding === parameters.binding) ?? named[0] ?? entries[0];
  const row = (entry) => () => [
    link(view, { ...parameters, device: device.id, name: entry.name, binding: entry.binding }, code(entry.name)),
    entry.binding,
    sparkline(entry.recent),
    formatOf(metric)(entry.latest),
    entry.step !== 1 && span(entry.step > 1 ? "bad" : "good", formatChange(entry.step)),
  ];
  const [search, results] = filtered(view, parameters, (matches) => {
    const rows = entries.filter((entry) => matches(entry.name, entry.binding)).map(row);
    return rows.length > 0 && table(["Name", "Binding", "~Last 30 runs", ">Latest", ">Last step"], rows);
  });
  return [
    el("h1", {}, title),
    el("div", { className: "controls" }, deviceMenu(view, parameters, device),
      menu("Range", NIGHT_RANGES, parameters.nights ?? "all", (nights) => address(view, { ...parameters, nights }))),
    parameters.name != null && named.length === 0 && note("This device has no series ", code(parameters.name), "."),
    chosen ? [await trendFigure(metric, device, { deviceRuns, entry: chosen }, parameters),
      el("div", { className: "controls" }, search), results] : note(`No ${metric} was measured on this device.`),
  ];
}

const trendsView = (parameters) => seriesView("trends", "time", "Trends in time", parameters);
const memoryView = (parameters) => seriesView("memory", "memory", "Peak memory", parameters);
