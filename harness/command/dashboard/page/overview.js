// The first page: did last night break anything?
"use strict";

const STALE_HOURS = 48;
const MOST_BUSY_DEVICES = 3;

function answer(summary) {
  const { newFailures, losses, newChanges, oldFailures, oldChanges, doubts, suspects, absences, rows } = summary;
  const parts = (...pairs) =>
    pairs.filter(([count]) => count > 0).map(([count, noun]) => counted(count, noun)).join(", ");
  const states = rows.map((row) => row.cells.at(-1));
  const ran = states.filter((state) => "psf".includes(state)).length;
  const broke = parts([newFailures.count, "new failure"], [losses.count, "lost case"], [newChanges.count, "new regression"]);
  const absent = parts([absences.length, "missing result"]);
  const before = parts([oldFailures.count, "failure"], [oldChanges.count, "regression"]);
  const details = `${counted(ran, "device")} checked${before && ` · ${before} known from before`}`;
  const rises = parts([suspects.count, "unconfirmed rise"]);
  const unjudged = parts([doubts.count, "inconclusive rise"]);
  const news = [broke, absent, unjudged, rises].filter(Boolean).join(", ");
  const verdict = (tone, headline) => ({ tone, headline, news, details });
  // A step may take nights to be confirmed. The latest comes first.
  const began = newFailures.count + losses.count > 0 ? null : newChanges.groups[0]?.night;
  if (began && began !== summary.nights.at(-1)) return verdict("bad", `A regression from ${began} is now confirmed`);
  if (broke) return verdict("bad", ran === 0 && losses.count > 0 ? "Nothing was checked last night" : "Last night broke something");
  if (absent) return verdict("notable", "Last night is incomplete");
  if (ran === 0) return verdict("notable", "Nothing was checked last night");
  if (unjudged) return verdict("notable", "Last night is inconclusive");
  if (rises) return verdict("notable", "Last night may have broken something");
  if (summary.busyDevices.length > 0) return verdict("notable", "Last night was too busy for reliable times");
  return before ? verdict("notable", "Nothing new broke last night") : verdict("good", "Nothing broke last night");
}

function groupsSection(title, { count, groups, ungrouped = count, findings = [], findingCount = 0 }, tone, more) {
  if (count === 0) return null;
  const left = ungrouped - groups.reduce((sum, group) => sum + group.count, 0);
  return el("section", {},
    el("h2", {}, title, " ", span("count", count.toLocaleString("en"))),
    findings.map(explainedCard),
    findingCount > findings.length &&
      el("p", {}, el("a", { href: more(null) }, `and ${counted(findingCount - findings.length, "more finding")}`)),
    groups.map((group) => groupCard(group, tone, more(group))),
    left > 0 && el("p", {}, el("a", { href: more(null) }, `and ${left.toLocaleString("en")} more, in other groups`)));
}

function absencesSection(absences, night) {
  const entry = ({ host, reason }) => [link("runs", { night, host }, host), el("div", {}, reason)];
  return absences.length > 0 && el("section", {},
    el("h2", {}, "Missing ", span("count", `${absences.length}`)),
    el("article", { className: "card edge-notable" }, el("div", { className: "entries" }, absences.map(entry))));
}

function busyNotes(sentences) {
  const left = sentences.length - MOST_BUSY_DEVICES;
  return [
    sentences.slice(0, MOST_BUSY_DEVICES).map((text) => el("p", { className: "notable busy" }, `Unreliable times: ${text}.`)),
    left > 0 && el("p", { className: "notable" }, `So were those of ${counted(left, "more device")}.`),
  ];
}

function overview() {
  const summary = site.summary;
  const night = summary.nights.at(-1);
  const { tone, headline, news, details } = answer(summary);
  const peaks = peakRows();
  const slow = peaks.filter(({ isSlow }) => isSlow).length;
  const hours = (Date.now() - Date.parse(summary.lastStarted)) / 3600e3;
  const inRuns = (group) => address("runs", { night, host: group && deviceOf(group.device).host });
  const inChanges = (state) => (group) =>
    address("changes", { state, q: group && `${titleOf(deviceOf(group.device))} ${group.night}` });
  return [
    el("section", { className: `verdict edge-${tone}` },
      el("h1", { className: tone }, headline),
      news && el("p", { className: "news" }, news),
      el("p", {}, link("runs", { night }, `Night of ${night}`), ` · ${details}`,
        slow > 0 && [" · ", span("bad", counted(slow, "slow device"))],
        summary.flakyCount > 0 && [" · ", link("flaky", {}, counted(summary.flakyCount, "flaky case"))]),
      busyNotes(summary.busyDevices),
      hours > STALE_HOURS &&
        el("p", { className: "notable" }, `No run has come in for ${Math.floor(hours / 24)} days.`)),
    groupsSection("Began to fail", summary.newFailures, "bad", inRuns),
    groupsSection("No longer checked", summary.losses, "bad", inRuns),
    groupsSection("New regressions", summary.newChanges, "bad", inChanges("open")),
    absencesSection(summary.absences, night),
    groupsSection("Slower while other work loaded the machine", summary.doubts, "notable", inChanges("inconclusive")),
    slow > 0 && peaksSection(peaks, 3),
    summary.warnings.length > 0 &&
      el("section", {}, el("h2", {}, "Warnings"), summary.warnings.map((one) => storedFinding(one, one.host))),
    el("section", {}, el("h2", {}, "Devices by night"), statusGrid("status", {})),
    slow === 0 && peaksSection(peaks),
    groupsSection("Higher last night, not yet confirmed", summary.suspects, "notable", inChanges("suspected")),
    groupsSection("Ceased to fail", summary.recoveries, "good", inRuns),
    groupsSection("Failing as before", summary.oldFailures, "notable", inRuns),
    groupsSection("Regressions that are still open", summary.oldChanges, "notable", inChanges("open")),
  ];
}
