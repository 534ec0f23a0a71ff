// Users' benchmarks: each as a table and as lines over an axis, and all of them on a roofline.
"use strict";

const PLOT = { width: 720, height: 300, left: 92, right: 24, top: 12, bottom: 44 };

const topicOf = ({ name }) => name.split("/").slice(0, 2).join("/");
const choiceOf = (one, axis) => one.choices?.[one.axes?.indexOf(axis)] ?? "";
/** Each [unit, so many a second], with bytes last. */
const ratesOf = (one) => [...Object.entries(one.counts ?? {}).map(([unit, count]) => [unit, count / one.seconds]),
  ["B", one.bytes_per_second]].filter(([, rate]) => rate > 0);
const speedOf = (one) => ratesOf(one)[0]?.[1] ?? 1 / one.seconds;

/** A scale has `place(value)` from 0 to 1, and ticks of [value, text]. This one starts at 0. */
function linearScale(values, format) {
  const most = Math.max(...values);
  const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(most / 5))).find((one) => 5 * one >= most);
  const ticks = Array.from({ length: Math.ceil(most / step) + 1 }, (_, count) => [count * step, count ? format(count * step) : "0"]);
  return { place: (value) => value / ticks.at(-1)[0], ticks };
}

function logarithmicScale(values, format) {
  const [low, high] = [Math.floor(Math.log10(Math.min(...values) / 1.2)), Math.ceil(Math.log10(1.2 * Math.max(...values)))];
  const ticks = Array.from({ length: high - low + 1 }, (_, count) => 10 ** (low + count)).map((value) => [value, format(value)]);
  return { place: (value) => (Math.log10(value) - low) / (high - low), ticks };
}

/** Each series has a label and points of [x, y, text], and may have no `line` or no `dots`. */
function plot(description, across, up, series) {
  const { width, height, left, right, top, bottom } = PLOT;
  const x = (value) => left + (width - left - right) * across.place(value);
  const y = (value) => height - bottom - (height - top - bottom) * up.place(value);
  const text = (x, y, anchor, words) => shape("text", { x, y, "text-anchor": anchor }, words);
  const coloured = (node, { colour }, place) => {
    node.style.color = `var(--${colour ?? `series-${place % 8}`})`;
    return node;
  };
  const drawn = series.map((one, place) => coloured(shape("g", {},
    shape("polyline", { points: one.line === false ? "" : one.points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") }),
    ...(one.dots === false ? [] : one.points).map(([a, b, words]) => shape("circle", { cx: x(a), cy: y(b), r: 4 }, shape("title", {}, words)))), one, place));
  const skip = Math.ceil(across.ticks.length / 12);
  return el("figure", { className: "plot" },
    shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
      ...up.ticks.flatMap(([value, words]) =>
        [shape("line", { x1: left, x2: width - right, y1: y(value), y2: y(value) }), text(left - 8, y(value) + 4, "end", words)]),
      ...across.ticks.filter((_, place) => place % skip === 0).map(([value, words]) => text(x(value), height - bottom + 18, "middle", words)),
      text((left + width - right) / 2, height - 6, "middle", across.title), ...drawn),
    el("figcaption", { className: "legend" }, series.map((one, place) => one.label && coloured(span("", `● ${one.label}`), one, place))));
}

/** The first rate, or else the time, over one axis, with a line for each setting of the others. */
function sweepPlot(sweep, axis, varying) {
  const unit = ratesOf(sweep[0])[0]?.[0];
  const valueOf = (one) => (unit ? new Map(ratesOf(one)).get(unit) ?? 0 : one.seconds);
  const format = (value) => (unit ? formatRate(value, unit) : formatSeconds(value));
  const choices = [...new Set(sweep.map((one) => choiceOf(one, axis)))].sort((left, right) => left - right || byName(left, right));
  const across = { title: axis, place: (place) => (place + 0.5) / choices.length, ticks: [...choices.entries()] };
  const hasBindings = sweep.some(({ binding }) => binding !== sweep[0].binding);
  const labelOf = (one) =>
    [...varying.filter((other) => other !== axis).map((other) => `${other} ${choiceOf(one, other)}`), ...(hasBindings ? [one.binding] : [])].join(", ");
  return plot(`${topicOf(sweep[0])} over ${axis}`, across, linearScale(sweep.map(valueOf), format),
    [...groupBy(sweep, labelOf)].map(([label, own]) => ({
      label,
      points: own.map((one) => [choices.indexOf(choiceOf(one, axis)), valueOf(one), `${one.name}: ${format(valueOf(one))}`])
        .sort((left, right) => left[0] - right[0]),
    })));
}

function sweepTable(sweep, axes) {
  const units = [...new Set(sweep.flatMap((one) => ratesOf(one).map(([unit]) => unit)))];
  // The type and the size say what the work is, unless nothing else varies.
  const isBest = (one) => {
    const others = sweep.filter((other) => other !== one && other.binding === one.binding);
    const alike = others.filter((other) => ["n", "type"].every((axis) => choiceOf(other, axis) === choiceOf(one, axis)));
    const rivals = alike.length === 0 && units.length > 0 ? others : alike;
    return rivals.length > 0 && rivals.every((other) => speedOf(other) <= speedOf(one));
  };
  const bound = (one) => Object.entries(one.limits ?? {})
    .map(([name, limit]) => [new Map(ratesOf(one)).get(name === "memory" ? "B" : "FLOP") / limit, name])
    .sort((left, right) => right[0] - left[0]).map(([share, name]) => `${Number((100 * share).toPrecision(share < 1 ? 2 : 3))}% of ${name}`)[0];
  const row = (one) => () => [one.binding, ...(axes.length > 0 ? axes.map((axis) => choiceOf(one, axis)) : [code(one.name)]), formatSeconds(one.seconds),
    ...units.map((unit) => ratesOf(one).filter(([own]) => own === unit).map(([, rate]) => formatRate(rate, unit))), bound(one), isBest(one) && el("b", { className: "good" }, "best")];
  return table(["Binding", ...(axes.length > 0 ? axes : ["Name"]).map((axis) => ` ${axis}`), ">Time", ...units.map((unit) => `>${unit}/s`), ">Of its limit", ""], sweep.map(row));
}

function sweepSection([topic, sweep]) {
  const axes = [...new Set(sweep.flatMap((one) => one.axes ?? []))];
  const spread = (axis) => new Set(sweep.map((one) => choiceOf(one, axis))).size;
  const varying = axes.filter((axis) => spread(axis) > 1).sort((left, right) => spread(right) - spread(left));
  const chart = el("div", {}, varying.length > 0 && sweepPlot(sweep, varying[0], varying));
  const onchange = (event) => chart.replaceChildren(sweepPlot(sweep, event.target.value, varying));
  return el("section", { className: "sweep" }, el("h2", {}, code(topic)),
    varying.length > 1 && el("label", {}, "Over", el("select", { onchange }, varying.map((axis) => new Option(axis, axis)))),
    chart, sweepTable(sweep.sort((left, right) => byName(left.name, right.name)), axes));
}

/** FLOP a second against FLOP a byte, under the device's measured limits. */
function roofline(measurements) {
  const placed = measurements.filter((one) => one.counts?.FLOP > 0 && one.bytes_per_second > 0 && one.limits?.memory > 0);
  if (placed.length === 0) return null;
  const { memory, ...ceilings } = Object.assign({}, ...placed.map(({ limits }) => limits));
  const pointOf = (one) => [one.counts.FLOP / one.seconds / one.bytes_per_second, one.counts.FLOP / one.seconds, one.name];
  const across = logarithmicScale([...placed.map((one) => pointOf(one)[0]), ...Object.values(ceilings).map((rate) => rate / memory)],
    (value) => `${Number(value.toPrecision(1))}`);
  const [least, most] = [across.ticks[0][0], across.ticks.at(-1)[0]];
  const roofs = Object.entries(ceilings).map(([type, rate], place) => ({
    label: `limits: ${formatRate(memory)}, and ${formatRate(rate, "FLOP")} in ${type}`, colour: place ? "muted" : "ink", dots: false,
    points: [[least, least * memory], [rate / memory, rate], [most, rate]],
  }));
  const series = [...[...groupBy(placed, topicOf)].map(([label, own]) => ({ label, line: false, points: own.map(pointOf) })), ...roofs];
  const up = logarithmicScale(series.flatMap(({ points }) => points.map(([, rate]) => rate)), (rate) => formatRate(rate, "FLOP"));
  return el("section", { className: "roofline" }, el("h2", {}, "Roofline"),
    plot("Arithmetic against its intensity", { ...across, title: "FLOP for each byte" }, up, series));
}

/** For the measurements of one device. */
const sweepSections = (measurements) => [[...groupBy(measurements, topicOf)].map(sweepSection), roofline(measurements)];
