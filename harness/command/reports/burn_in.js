// Each card's state over the time of a burn-in.

const TRACES = [
  ["clock_mhz", "Clock, MHz"],
  ["memory_clock_mhz", "Memory clock, MHz"],
  ["celsius", "Temperature, °C"],
  ["watts", "Power, W"],
  ["slowed_by_heat", "Throttled by heat"],
  ["slowed_by_power", "Throttled by power"],
  ["ecc_corrected", "ECC errors, corrected"],
  ["ecc_uncorrected", "ECC errors, uncorrected"],
];

/** One figure against time, on a scale from 0. */
function trace(title, points, seconds) {
  const values = points.map(([, value]) => value);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const place = ([time, value]) => `${(300 * time) / seconds},${58 - (54 * value) / (most || 1)}`;
  const range = least === most ? `${Math.round(most)}` : `${Math.round(least)} to ${Math.round(most)}`;
  return el("figure", { className: "trace" },
    el("figcaption", {}, title, span("muted", range)),
    shape("svg", { viewBox: "0 0 300 60", preserveAspectRatio: "none", role: "img", "aria-label": `${title}: ${range}` },
      shape("polyline", { points: points.map(place).join(" ") })));
}

/** A card that two APIs reach has one set of charts. */
function burnIn({ devices, readings }) {
  return [...new Set(devices.map((device) => device.hardware))].flatMap((hardware) => {
    const ids = devices.filter((device) => device.hardware === hardware).map((device) => device.id);
    const own = readings.filter((reading) => ids.includes(reading.device)).sort((left, right) => left.time - right.time);
    if (own.length < 2) return [];
    const seconds = own.at(-1).time - own[0].time;
    const charts = TRACES.map(([key, title]) => {
      const points = own.filter(({ state }) => key in state).map(({ time, state }) => [time - own[0].time, state[key]]);
      return points.length > 0 && trace(title, points, seconds);
    });
    return [el("h3", {}, `${ids.join(" and ")}, over ${Math.round(seconds).toLocaleString("en")} s`), el("div", { className: "traces" }, charts)];
  });
}
