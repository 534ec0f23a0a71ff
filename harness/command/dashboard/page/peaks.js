// Each device's share of its hardware's peak, with the ones that fall behind first.
"use strict";

const LOWEST_HEALTHY = 0.6;
const LOWEST_OF_LIKE = 0.9;
const MOST_SOUND_ROWS = 8;

/** The devices that are still reporting, each with its measurements by name, of which some may be `isSlow`. */
function peakRows() {
  const rows = devices().filter((device) => !".m".includes(device.cells.at(-1))).map((device) => ({
    device, own: new Map((site.summary.peaks?.[device.id] ?? []).map((one) => [one.name, { ...one, device }])),
  })).filter(({ own }) => own.size > 0);
  for (const like of groupBy(rows, ({ device }) => device.name).values()) {
    for (const all of groupBy(like.flatMap(({ own }) => [...own.values()]), ({ name }) => name).values()) {
      // The upper median, so that of two cards the faster sets the mark.
      const usual = all.map(({ ofPeak }) => ofPeak).sort((left, right) => left - right)[all.length >> 1];
      for (const one of all) one.isSlow = one.ofPeak < Math.max(LOWEST_HEALTHY, LOWEST_OF_LIKE * usual);
    }
  }
  for (const row of rows) row.isSlow = [...row.own.values()].some(({ isSlow }) => isSlow);
  return rows.sort((left, right) => right.isSlow - left.isSlow);
}

function peaksSection(rows, mostSound = MOST_SOUND_ROWS) {
  if (rows.length === 0) return null;
  const names = [...new Set(rows.flatMap(({ own }) => [...own.keys()]))].sort(byName);
  const cell = (one) => one && trendLink(one, one.isSlow ? el("b", { className: "bad" }, `▼ ${formatPercent(one.ofPeak)}`) : formatPercent(one.ofPeak));
  const shown = rows.slice(0, rows.filter(({ isSlow }) => isSlow).length + mostSound);
  const heading = (name) => ">" + name.replace(/^health\/(arithmetic\/)?/, "").replace("transfer/", "to ");
  return el("section", { id: "peaks" },
    el("h2", {}, "Share of the hardware's peak"),
    table(["Device", ...names.map(heading)],
      shown.map(({ device, own }) => [[titleOf(device), el("small", {}, device.name)], ...names.map((name) => cell(own.get(name)))])),
    note("▼ is under 60% of the peak, or more than a tenth behind like cards. ",
      shown.length < rows.length && link("peaks", {}, `All ${counted(rows.length, "device")}`)));
}

const peaksView = () => peaksSection(peakRows(), Infinity) ?? note("No device has a known peak yet.");
