// Charts, in the colours of the style sheet. Chart.js is loaded with the first of them.
"use strict";

const PALETTE_SIZE = 8;

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const seriesColour = (index) => colour(`series-${index % PALETTE_SIZE}`);

function destroyCharts() {
  for (const chart of Object.values(window.Chart?.instances ?? {})) chart.destroy();
}

/** A chart that is drawn once its view is on the page. `description` stands for it where it cannot be seen. */
async function chartBox(description, configuration) {
  await loadScript("chart.js");
  if (!window.Chart) return note("There are no charts, since Chart.js was not installed where this site was written.");
  const canvas = el("canvas", { role: "img", ariaLabel: description });
  const box = el("div", { className: "chart" }, canvas);
  box.draw = () => {
    Object.assign(Chart.defaults, { color: colour("muted"), borderColor: colour("line"), animation: false });
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    Chart.defaults.maintainAspectRatio = false;
    new Chart(canvas, configuration);
  };
  return box;
}

/** A plugin that draws upright lines with a few words each, for marks of {x, text, tone}. */
function marksPlugin(marks) {
  const afterDatasetsDraw = ({ ctx, chartArea, scales }) => {
    const taken = [];
    ctx.save();
    ctx.font = `12px ${Chart.defaults.font.family}`;
    ctx.textBaseline = "top";
    for (const { x, text, tone } of marks) {
      const at = scales.x.getPixelForValue(x);
      if (at < chartArea.left || at > chartArea.right) continue;
      ctx.strokeStyle = ctx.fillStyle = colour(tone);
      ctx.setLineDash(tone === "muted" ? [2, 3] : [6, 4]);
      ctx.beginPath();
      ctx.moveTo(at, chartArea.top);
      ctx.lineTo(at, chartArea.bottom);
      ctx.stroke();
      const width = ctx.measureText(text).width;
      const left = at + width + 6 > chartArea.right ? Math.max(at - width - 4, 0) : at + 4;
      const isFree = (row) => taken.every((box) => box.row !== row || box.right < left || box.left > left + width);
      const row = [0, 1, 2].find(isFree);
      if (row == null) continue;
      taken.push({ row, left, right: left + width });
      ctx.fillText(text, left, chartArea.top + 3 + 15 * row);
    }
    ctx.restore();
  };
  return { id: "marks", marks, afterDatasetsDraw };
}

/** A small line of the latest values. A change of under a tenth looks small, as it is. */
function sparkline(values) {
  const shown = values.length > 1 ? values : [1, 1];
  const middle = (Math.min(...shown) + Math.max(...shown)) / 2;
  const reach = Math.max(Math.max(...shown) - middle, 0.1 * middle);
  const points = shown.map((value, place) =>
    `${(100 * place) / (shown.length - 1)},${10 - (9 * (value - middle)) / reach}`);
  const image = shape("svg", { class: "sparkline", viewBox: "0 0 100 20", "aria-hidden": "true" });
  image.append(shape("polyline", { points: points.join(" ") }));
  return image;
}
