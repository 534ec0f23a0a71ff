// The runs of one night with their findings, and the flaky cases.
"use strict";

const lines = (text) => text.split("\n").filter(Boolean);

const storedFinding = (finding, host) =>
  findingCard({ ...finding, evidence: lines(finding.evidence), cases: lines(finding.cases) },
    lines(finding.devices).map((label) => `${host} ${label}`));

function runSection(run, night) {
  const counts = (deviceRun) =>
    Object.entries(deviceRun.counts).map(([status, count]) => span(`tally ${toneOf(status)}`, `${count} ${status}`));
  const deviceRun = (one) =>
    [[link("trends", { device: one.device }, one.label), el("small", {}, one.name)], one.driver, counts(one)];
  const failure = (one) => [[code(one.name), el("div", { className: "muted message" }, one.message)],
    [one.label, el("small", {}, one.binding)], span("bad", one.status)];
  const failed = run.deviceRuns.flatMap((one) => FAILURES.map((status) => one.counts[status] ?? 0))
    .reduce((sum, count) => sum + count, 0);
  const facts = Object.entries({ ...run.facts, seed: run.seed, shard: run.shard === "1/1" ? "" : run.shard });
  return el("section", { className: "run" },
    el("h2", {}, runLink(run.id, night, run.host), " ", span("muted", formatTime(run.started))),
    run.missing && el("p", { className: "card edge-notable" }, el("b", {}, "Missing: "), run.missing),
    !run.missing && !run.complete && el("p", { className: "card edge-notable" }, "This run ended early."),
    el("ul", { className: "changed" },
      facts.filter(([, value]) => value)
        .map(([name, value]) => el("li", {}, el("b", {}, name), ` ${formatFact(value)}`))),
    run.deviceRuns.length > 0 && table(["Device", "~Driver", "Results"], run.deviceRuns.map(deviceRun)),
    run.findings.map((finding) => storedFinding(finding, run.host)),
    run.failures.length > 0 && el("details", { open: run.findings.length === 0 },
      el("summary", {}, counted(failed, "failure"),
        failed > run.failures.length && ` (the first ${run.failures.length})`),
      table(["Case", "Device", "Status"], run.failures.map(failure))));
}

async function runsView(parameters) {
  const { nights, rows } = site.summary;
  const night = parameters.night ?? nights.at(-1);
  if (!nights.includes(night)) throw new Error("The history has no run of that night.");
  const all = await load(`night-${night}`);
  const host = parameters.host ?? all.find((run) => `${run.id}` === parameters.run)?.host;
  const runs = all.filter((run) => (parameters.run ? `${run.id}` === parameters.run : !host || run.host === host));
  const hosts = [["", "all"], ...[...new Set(rows.map((row) => row.host))].map((name) => [name, name])];
  const place = nights.indexOf(night);
  const isLost = (row) => row.id != null && (!host || row.host === host) && row.cells[place] === "m" &&
    !all.some((run) => (run.missing && run.host === row.host) || run.deviceRuns.some((deviceRun) => deviceRun.device === row.id));
  return [
    el("h1", {}, `Runs of ${night}`),
    el("div", { className: "controls" },
      menu("Night", [...nights].reverse().map((date) => [date, date]), night,
        (date) => address("runs", { night: date, host })),
      menu("Host", hosts, host ?? "", (name) => address("runs", { night, host: name })),
      parameters.run && link("runs", { night, host }, "All of this host's runs")),
    rows.filter(isLost).map((row) =>
      el("p", { className: "card edge-notable" }, el("b", {}, "Missing: "),
        `${titleOf(row)} (${row.name}) was not found.`)),
    runs.length > 0 ? runs.map((run) => runSection(run, night)) : note("There is no such run on that night."),
  ];
}

async function flakyView(parameters) {
  const cases = [...(await load("flaky"))]
    .sort((left, right) => byName(right.night, left.night) || right.failures - left.failures);
  const row = (flaky) => () => [
    [code(flaky.name), el("small", {}, `${titleOf(deviceOf(flaky.device))} · ${flaky.binding}`)],
    span("strip", flaky.recent.map((status) => el("i", { className: toneOf(status), title: status }))),
    `${flaky.failures} of ${flaky.recent.length}`,
    runLink(flaky.run, flaky.night, flaky.night),
  ];
  const [search, results] = filtered("flaky", parameters, (matches) => {
    const rows = cases.filter((flaky) => matches(flaky.name, flaky.binding, titleOf(deviceOf(flaky.device)))).map(row);
    return rows.length > 0 && table(["Case", "~Results, oldest first", ">Failed", ">Last failure"], rows);
  });
  return [
    el("h1", {}, "Flaky cases"),
    note("Cases that, in their last 30 results, broke more than once, or failed and then passed within one run."),
    cases.length > 0 ? [el("div", { className: "controls" }, search), results] : el("p", {}, "No case is flaky."),
  ];
}
