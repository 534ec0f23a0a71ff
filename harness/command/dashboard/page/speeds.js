// The latest speeds: devices and bindings side by side, and throughput against size.
"use strict";

async function latestMeasurements() {
  const latest = await load("latest");
  const all = devices().flatMap((device) => latest[device.id].map((measurement) => ({ ...measurement, device })));
  // A binding has one colour in every view, and the commonest has the first.
  const bindings = [...groupBy(all, ({ binding }) => binding).values()]
    .sort((left, right) => right.length - left.length);
  bindings.forEach((own, place) => {
    const colour = seriesColour(place);
    for (const measurement of own) measurement.colour = colour;
  });
  return all;
}

const formatOfCopy = ({ ofCopy, ofLink }) => (ofLink ? `${ofLink.toFixed(2)} of link` : ofCopy > 0 ? ofCopy.toFixed(2) : "");
const trendLink = ({ device, name, binding }, ...children) =>
  link("trends", { device: device.id, name, binding }, children);

function barsOf(measurements) {
  const hasRates = measurements.every((measurement) => measurement.rate > 0);
  const valueOf = (measurement) => (hasRates ? measurement.rate : measurement.seconds);
  const largest = Math.max(...measurements.map(valueOf));
  const row = (measurement) => () => {
    const isOld = measurement.night !== site.summary.nights.at(-1);
    return [
      [trendLink(measurement, titleOf(measurement.device)),
        el("small", { className: "wide-only" }, measurement.device.name),
        isOld && el("small", {}, `as of ${measurement.night}`)],
      measurement.binding, bar(valueOf(measurement) / largest, measurement.colour), formatSeconds(measurement.seconds),
      measurement.rate > 0 && formatRate(measurement.rate), formatOfCopy(measurement),
    ];
  };
  const fastestFirst = [...measurements].sort((left, right) => left.seconds - right.seconds);
  return table(["Device", "Binding", hasRates ? "Speed" : "Time taken", ">Time", "~>Throughput", "~>Of copy"],
    fastestFirst.map(row));
}

async function sideBySideView(parameters) {
  const byMeasurement = groupBy(await latestMeasurements(), (measurement) => measurement.name);
  const title = el("h1", {}, "Devices and bindings side by side");
  if (byMeasurement.size === 0) return [title, note("Nothing has been measured yet.")];
  const widest = [...byMeasurement].reduce((best, next) => (next[1].length >= best[1].length ? next : best))[0];
  const chosen = byMeasurement.has(parameters.name) ? parameters.name : widest;
  const row = ([name, measurements]) => () => {
    const best = measurements.reduce((left, right) => (right.seconds < left.seconds ? right : left));
    return [link("side-by-side", { ...parameters, name }, code(name)), `${titleOf(best.device)} · ${best.binding}`,
      formatSeconds(best.seconds), `${measurements.length}`];
  };
  const [search, results] = filtered("side-by-side", parameters, (matches) => {
    const rows = [...byMeasurement].filter(([name]) => matches(name)).map(row);
    return rows.length > 0 && table(["Name", "Fastest", ">Time", "~>Entries"], rows);
  });
  return [title, el("figure", {}, el("h2", {}, code(chosen)), barsOf(byMeasurement.get(chosen))),
    el("div", { className: "controls" }, search), results];
}

/** A measurement with the last whole number in its name as `size`, and the name without it as `family`. */
function withSize(measurement) {
  const parts = /^(.*[/:])(\d+)((?:\/.*)?)$/.exec(measurement.name.replace(/\/(threads|repeats|iterations):\d+/g, ""));
  if (!parts || measurement.rate <= 0 || Number(parts[2]) === 0) return [];
  const rest = measurement.name.slice(parts[1].length + parts[2].length);
  return [{ ...measurement, size: Number(parts[2]), family: `${parts[1]}*${rest}` }];
}

const formatSize = (size) =>
  (size % 1024 === 0 ? scaled(size, 1024, ["", "Ki", "Mi", "Gi", "Ti"]) : size.toLocaleString("en"));

function throughputChart(family, measurements) {
  const datasets = [...groupBy(measurements, (measurement) => measurement.binding)].map(([label, own]) => ({
    label, data: own.map(({ size, rate }) => ({ x: size, y: rate })),
    borderColor: own[0].colour, backgroundColor: own[0].colour, borderWidth: 2, pointRadius: 3.5,
  }));
  const bySize = groupBy(measurements.filter((measurement) => measurement.ofCopy > 0), ({ size }) => `${size}`);
  const limit = [...bySize.values()].map((own) =>
    ({ x: own[0].size, y: Math.max(...own.map(({ rate, ofCopy }) => rate / ofCopy)) }));
  if (limit.length > 0) {
    datasets.push({
      label: "copy limit", data: limit,
      borderColor: colour("muted"), borderDash: [6, 4], borderWidth: 1.5, pointRadius: 2,
    });
  }
  const sizes = [...new Set(measurements.map(({ size }) => size))];
  const afterBuildTicks = (axis) => (axis.ticks = sizes.map((value) => ({ value })));
  const callbacks = {
    title: ([item]) => `size ${item.raw.x.toLocaleString("en")}`,
    label: (item) => `${item.dataset.label}: ${formatRate(item.raw.y)}`,
  };
  return chartBox(`Throughput of ${family} against size`, {
    type: "line",
    data: { datasets },
    options: {
      interaction: { mode: "nearest", axis: "x", intersect: false },
      scales: {
        x: {
          type: "logarithmic", min: sizes[0] / 1.3, max: sizes.at(-1) * 1.3, afterBuildTicks,
          title: { display: true, text: "size" }, ticks: { callback: formatSize },
        },
        y: { beginAtZero: true, ticks: { maxTicksLimit: 7, callback: (rate) => formatRate(rate) } },
      },
      plugins: { legend: { labels: { usePointStyle: true, pointStyle: "line" } }, tooltip: { callbacks } },
    },
  });
}

async function throughputView(parameters) {
  const title = el("h1", {}, "Throughput against size");
  const device = chosenDevice(parameters);
  if (!device) return [title, note("No device has been seen yet.")];
  const own = (await latestMeasurements()).filter((measurement) => measurement.device === device).flatMap(withSize);
  const families = groupBy(own.sort((left, right) => left.size - right.size), ({ family }) => family);
  const controls = el("div", { className: "controls" }, deviceMenu("throughput", parameters, device));
  if (families.size === 0) return [title, controls, note("No measurement here has a size and a throughput.")];
  const widest = [...families].reduce((best, next) => (next[1].length > best[1].length ? next : best))[0];
  const chosen = families.has(parameters.family) ? parameters.family : widest;
  const choices = [...families.keys()].map((family) => [family, family]);
  controls.append(menu("Work", choices, chosen, (family) => address("throughput", { device: device.id, family })));
  const row = (measurement) => [trendLink(measurement, measurement.size.toLocaleString("en")), measurement.binding,
    formatSeconds(measurement.seconds), formatRate(measurement.rate), formatOfCopy(measurement), measurement.night];
  return [title, controls,
    el("figure", {}, await throughputChart(chosen, families.get(chosen)),
      el("figcaption", { className: "muted" },
        "The copy limit is the speed of a plain copy of that size, in the same run.")),
    table(["Size", "Binding", "~>Time", ">Throughput", ">Of copy", "~>Night"], families.get(chosen).map(row))];
}

async function sweepsView(parameters) {
  const title = el("h1", {}, "Your benchmarks");
  const all = (await latestMeasurements()).filter(({ details }) => details);
  if (all.length === 0) return [title, note("No run with ", code("--suite"), " has measured anything yet.")];
  const device = parameters.device == null ? all[0].device : chosenDevice(parameters);
  const own = all.filter((one) => one.device === device);
  // Settings that a benchmark no longer has would stay in its chart for ever.
  const latest = [...groupBy(own, topicOf).values()].flatMap((sweep) => {
    const night = sweep.map((one) => one.night).sort().at(-1);
    return sweep.filter((one) => one.night === night);
  });
  return [title, el("div", { className: "controls" }, deviceMenu("sweeps", parameters, device)),
    latest.length === 0 ? note("None has run on this device.")
      : sweepSections(latest.map((one) => ({ ...one, ...one.details, bytes_per_second: one.rate })))];
}
