// What every view is built from, beside page.js.
"use strict";

function address(view, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return `#/${view}${given.length > 0 ? "?" + new URLSearchParams(given) : ""}`;
}

const link = (view, parameters, ...children) => el("a", { href: address(view, parameters) }, children);

/** A menu of [value, text] that leads to `destination(value)`. */
function menu(name, choices, chosen, destination) {
  const options = choices.map(([value, text]) => el("option", { value, selected: `${value}` === `${chosen}` }, text));
  const onchange = (event) => (location.hash = destination(event.target.value));
  return el("label", {}, name, el("select", { name: name.toLowerCase(), onchange }, options));
}

/** A search box, and the part of the page that `render(matches)` fills for it. The address keeps what is typed. */
function filtered(view, parameters, render) {
  const results = el("div", { className: "results" });
  const input = el("input", { type: "search", name: "filter", placeholder: "part of a name" });
  input.value = parameters.q ?? "";
  const show = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    const matches = (...texts) => words.every((word) => texts.some((text) => text.toLowerCase().includes(word)));
    results.replaceChildren(el("div", {}, render(matches) || note("Nothing matches.")));
  };
  input.oninput = () => {
    parameters.q = input.value;
    history.replaceState(null, "", address(view, parameters));
    show();
  };
  show();
  return [el("label", {}, "Filter", input), results];
}

const formatChange = (ratio) => `${ratio >= 1 ? "+" : "−"}${Math.abs(100 * (ratio - 1)).toFixed(0)}%`;
const formatTime = (time) => time.replace("T", " ").replace(/:\d\dZ$/, " UTC");
const formatFact = (fact) => (/^[0-9a-f]{40,}$/.test(fact) ? fact.slice(0, 12) : fact || "none");
const formatOf = (metric) => (metric === "time" ? formatSeconds : formatBytes);

/** The site's data. `summary` is there before any view is drawn. */
const site = { summary: null, received: new Map(), scripts: new Map() };

/** Each file of data calls this. */
function receive(name, value) {
  site.received.set(name, value);
}

function loadScript(path) {
  if (!site.scripts.has(path)) {
    // A browser must never pair one night's summary with files that it kept from another.
    const src = `gpuassay/${path}?${encodeURIComponent(site.summary?.written ?? Date.now())}`;
    site.scripts.set(path, new Promise((onload, reject) => {
      const onerror = () => {
        site.scripts.delete(path);
        reject(new Error(`The file ${path} could not be loaded. Reload the page if the site was written anew.`));
      };
      document.head.append(el("script", { src, onload, onerror }));
    }));
  }
  return site.scripts.get(path);
}

const load = (name) => loadScript(`data/${name}.js`).then(() => site.received.get(name));

const devices = () => site.summary.rows.filter((row) => row.id != null);
const deviceOf = (id) => devices().find((device) => `${device.id}` === `${id}`);
const titleOf = (device) => `${device.host} ${device.label}`;

/** The device that an address names, or else the first that has measurements. */
function chosenDevice(parameters) {
  if (parameters.device != null && !deviceOf(parameters.device)) throw new Error("The history has no such device.");
  const isMeasured = (device) => site.summary.measured[device.id] > 0;
  return deviceOf(parameters.device) ?? devices().find(isMeasured) ?? devices()[0];
}

function deviceMenu(view, parameters, device) {
  const choices = devices().map((one) => [one.id, `${titleOf(one)} · ${one.name}`]);
  return menu("Device", choices, device.id, (id) => address(view, { ...parameters, device: id }));
}
