// Failures and steps, in groups that began in one run of one device.
"use strict";

const STATE_TONES = {
  open: "bad", inconclusive: "notable", suspected: "notable", acknowledged: "muted", recovered: "muted", improved: "good",
  peer: "muted",
};

const runLink = (run, night, ...children) => link("runs", { night, run }, children);

function whatChanged(group) {
  if (group.isFirst) return note("It has not passed on this device before.");
  if (group.changed.length === 0) return note("Nothing that is recorded changed there.");
  const item = ({ what, before, after }) =>
    el("li", {}, el("b", {}, what), ` ${formatFact(before)} → ${formatFact(after)}`);
  return el("ul", { className: "changed" }, group.changed.map(item));
}

const bisectLine = ({ bisect }) => bisect && el("div", { className: "bisect" },
  note("To find the commit, with your build command in ", code("BUILD"), ":"), el("pre", {}, bisect));

function changeEntry(change, device) {
  const format = formatOf(change.metric);
  const view = change.metric === "time" ? "trends" : "memory";
  return [
    span(`figure ${STATE_TONES[change.state]}`, formatChange(change.after / change.before)),
    el("div", {},
      link(view, { device, name: change.name, binding: change.binding }, code(change.name)), " ",
      span("muted", `${change.binding} · ${format(change.before)} → ${format(change.after)}`,
        change.state !== "open" && ` · ${change.state}`, change.note && `: ${change.note}`)),
  ];
}

function failureEntry(failure) {
  return [
    failure.passedSince ? span("muted", failure.status) : span("bad", failure.status),
    el("div", {}, code(failure.name), " ",
      span("muted", failure.binding, failure.passedSince ? " · passed since" : failure.remark && ` · ${failure.remark}`),
      el("div", { className: "muted message" }, failure.message)),
  ];
}

/** `more` is where the entries that the group leaves out can be seen. */
function groupCard(group, tone, more) {
  const device = deviceOf(group.device);
  const entry = (one) => (one.metric ? changeEntry(one, group.device) : failureEntry(one));
  const left = group.count - group.entries.length;
  return el("article", { className: `card edge-${tone}` },
    el("h3", {}, titleOf(device), " ", span("muted", device.name), " ",
      span("since", "from ", runLink(group.run, group.night, group.night))),
    whatChanged(group),
    el("div", { className: "entries" }, group.entries.map(entry)),
    left > 0 && el("p", {}, el("a", { href: more }, `and ${left.toLocaleString("en")} more`)),
    bisectLine(group));
}

/** A finding, with the run in which its failures began. */
function explainedCard(group) {
  const card = storedFinding(group.finding, deviceOf(group.device).host);
  card.querySelector("p").after(el("p", {}, "From ", runLink(group.run, group.night, group.night)), whatChanged(group));
  card.append(bisectLine(group) || "");
  return card;
}

async function changesView(parameters) {
  const { groups } = await load("changes");
  const state = parameters.state ?? "all";
  const render = (matches) => {
    const narrowed = groups.map((group) => {
      const title = titleOf(deviceOf(group.device));
      const entries = group.entries.filter((change) =>
        (state === "all" || change.state === state) && matches(change.name, change.binding, title, group.night));
      return { ...group, entries, count: entries.length };
    }).filter((group) => group.count > 0);
    const tone = (group) => (group.entries.some((change) => change.state === "open") ? "bad" : "muted");
    const shown = narrowed.slice(0, MOST_ROWS);
    return shown.length > 0 && [
      shown.map((group) => groupCard(group, tone(group))),
      shown.length < narrowed.length && note(`The filter reaches ${narrowed.length - shown.length} earlier groups.`),
    ];
  };
  const [search, results] = filtered("changes", parameters, render);
  const states = ["all", ...Object.keys(STATE_TONES)].map((word) => [word, word]);
  return [
    el("h1", {}, "Changes in time and memory"),
    note(`Steps of more than ${Number((100 * site.summary.threshold).toPrecision(3))}% that lasted, the latest first. `,
      "Accept one with ", code("gpuassay history acknowledge"), "."),
    el("div", { className: "controls" },
      menu("State", states, state, (word) => address("changes", { ...parameters, state: word })), search),
    groups.length > 0 ? results : note("No series has had a step."),
  ];
}
