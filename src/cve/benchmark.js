// The benchmark's page: an overview, and at #CVE-ID or ?CVE=CVE-ID a view of one entry.

const KINDS = {
  recognised: {tone: "good", label: "recognised", means: "flagged, and quiet after the patch"},
  detected: {tone: "warning", label: "detected", means: "flagged, but still after the patch"},
  undetected: {tone: "bad", label: "undetected", means: "not flagged"},
  failed: {tone: "odd", label: "failed", means: "a run crashed or timed out"},
  unsupported: {tone: "neutral", label: "no rules", means: "for this language or CWE"},
  missing: {tone: "empty", label: "missing", means: "not run"},
};
const CONTEXT_LINES = 6;
const tools = data.ranking.map((total) => total.tool);

const scoreOf = (entry, tool) => entry.scores.find((score) => score.tool === tool);
const kindOf = (score) => score.verdict === "failed" && score.unsupported ? "unsupported" : score.verdict;
const badge = (kind) => element(`span.badge.${KINDS[kind].tone}`, KINDS[kind].label);
const cweName = (cwe) => cwe.replace(/^CWE-0+/, "CWE-");
const weaknessesOf = (entry) => entry.prePatch.weaknesses ?? [];
const figure = (value, spell) => element("td.number", value === undefined ? "–" : spell(value));

function verdictBar(entries, tool) {
  const kinds = entries.filter((entry) => entry.counted).map((entry) => kindOf(scoreOf(entry, tool)));
  return bar(Object.entries(KINDS).map(
    ([kind, look]) => ({...look, count: kinds.filter((each) => each === kind).length})));
}

function rateCell(total, rate, verdicts) {
  if (data.scoring === "upstream") {
    return element("td.number", `${verdicts.reduce((sum, each) => sum + total.percentages[each], 0)}%`);
  }
  return element("td.number", `${Math.round(rate.percent)}% `,
    element("span.faint", `(${Math.round(rate.low)}–${Math.round(rate.high)})`));
}

function ranking() {
  const figures = ["Recognised", "Detected at all", "Alerts per kLOC", "Time", "Memory"];
  return table(
    ["#", "Tool", element("th.wide", "Verdicts"), ...figures.map((name) => element("th.number", name))],
    data.ranking.map((total, index) => [
      index + 1,
      element("strong", {title: total.version ?? ""}, total.tool),
      verdictBar(data.entries, total.tool),
      rateCell(total, total.recognition, ["recognised"]),
      rateCell(total, total.detection, ["recognised", "detected"]),
      figure(total.alerts_per_kloc, (value) => value.toFixed(1)),
      figure(total.wall_ms, duration),
      figure(total.max_rss_kb || undefined, (value) => `${Math.round(value / 1024)} MiB`),
    ]));
}

function entryTable(entries) {
  return table(["Entry", "Weakness", ...tools], entries.map((entry) => [
    element("td.id", link(`#${entry.CVE}`, entry.CVE)),
    [...new Set(weaknessesOf(entry).map((weakness) => weakness.explanation))].join(", "),
    ...tools.map((tool) => badge(kindOf(scoreOf(entry, tool)))),
  ]));
}

function byCwe() {
  const groups = new Map();
  for (const entry of data.entries) {
    for (const cwe of new Set(entry.CWEs.length ? entry.CWEs.map(cweName) : ["no CWE"])) {
      if (!groups.has(cwe)) groups.set(cwe, []);
      groups.get(cwe).push(entry);
    }
  }
  const sorted = [...groups].sort(([a, few], [b, many]) =>
    many.length - few.length || a.localeCompare(b, "en", {numeric: true}));
  return element("div.scrolls",
    element("div.cwe-heading", ["CWE", ...tools].map((name) => element("span", name))),
    sorted.map(([cwe, entries]) => {
      const details = element("details.cwe", element("summary",
        element("span", cwe, " ", element("span.faint", `(${entries.length})`)),
        tools.map((tool) => verdictBar(entries, tool))));
      details.addEventListener("toggle", () => details.append(entryTable(entries)), {once: true});
      return details;
    }));
}

function allEntries() {
  const list = entryTable(data.entries);
  const oninput = (event) => {
    const wanted = event.target.value.toLowerCase();
    for (const row of list.querySelectorAll("tbody tr")) {
      row.hidden = !row.textContent.toLowerCase().includes(wanted);
    }
  };
  return [element("input", {type: "search", placeholder: "Filter", ariaLabel: "Filter", oninput}), list];
}

function overview() {
  return [
    element("h1", "CVE benchmark"),
    element("p.faint",
      `${plural(tools.length, "tool")} on ${plural(data.entries.length, "entry", "entries")}, `,
      data.scoring === "strict" ? "with strict scoring. Ranges are 95% intervals." : "with upstream's scoring."),
    data.notes.map((note) => element("p.note", note)),
    element("h2", "Ranking"),
    tools.length ? ranking() : element("p", "No tool has been run on these entries."),
    element("div.legend", Object.entries(KINDS).map(([kind, look]) => element("span", badge(kind), " ", look.means))),
    element("h2", "By CWE"), byCwe(),
    element("h2", "Entries"), allEntries(),
  ];
}

// Only what is near a mark is drawn at first; a button stands for each stretch in between.
function listing(view, side) {
  const texts = new Map();
  for (const [first, ...lines] of view.text ?? []) lines.forEach((text, index) => texts.set(first + index, text));
  const marked = [...view.weak, ...view.alerts.map(([, , line]) => line)];
  for (const line of marked) if (!texts.has(line)) texts.set(line, "");
  const near = new Set(marked.flatMap(
    (line) => Array.from({length: 2 * CONTEXT_LINES + 1}, (_, index) => line - CONTEXT_LINES + index)));
  const weakness = side === "prePatch" ? ".weak" : ".patched";
  const draw = (line) => [
    element(`div${view.weak.includes(line) ? weakness : ""}`, element("span", line), element("span", texts.get(line))),
    ...view.alerts.filter((alert) => alert[2] === line).map(([tool, rule]) =>
      element("div.alert", element("span", "▲"), element("span", element("strong", tool), " ", rule))),
  ];

  const source = element("div.source");
  let folded = [];
  const fold = () => {
    const lines = folded;
    const onclick = (event) => event.target.replaceWith(...lines.flatMap(draw));
    if (lines.length) source.append(element("button", {onclick}, `Show ${plural(lines.length, "line")}`));
    folded = [];
  };
  for (const line of [...texts.keys()].sort((a, b) => a - b)) {
    if (marked.length && !near.has(line)) {
      folded.push(line);
    } else {
      fold();
      source.append(...draw(line));
    }
  }
  fold();
  return source;
}

function sourcePanel(file, side) {
  const view = file[side];
  return element("section.panel",
    element("header", element("strong", side === "prePatch" ? "Before the patch " : "After the patch "),
      view && element("code", view.file)),
    !view && element("p.faint", "The patch removed this file."),
    view && !view.text && element("p.faint", "The source is not here; weir cve download-commits fetches it."),
    view && listing(view, side));
}

function references(entry) {
  const home = /^(https:\/\/(github|gitlab)\.com\/.*?)(\.git)?\/?$/.exec(entry.repository)?.[1];
  const commit = ({commit: id}) => link(home ? `${home}/commit/${id}` : "", element("code", id.slice(0, 12)));
  const id = encodeURIComponent(entry.CVE);
  const cwe = (name) => link(/^CWE-\d+$/.test(name) ? `https://cwe.mitre.org/data/definitions/${name.slice(4)}.html` : "", name);
  return [
    ...entry.CWEs.map(cweName).map(cwe),
    ...entry.sample ? [] : [
      link(`https://nvd.nist.gov/vuln/detail/${id}`, "NVD"),
      link(`https://www.cve.org/CVERecord?id=${id}`, "MITRE"),
    ],
    link(entry.repository, entry.repository),
    [commit(entry.prePatch), " → ", commit(entry.postPatch)],
  ].map((item, index) => [index > 0 && " · ", item]);
}

function entryView(entry) {
  const weaknesses = weaknessesOf(entry);
  const run = ({status, alerts}) => status === "SUCCESS" ? plural(alerts, "alert") : status ?? "–";
  return [
    element("p", link("#", "← All entries")),
    element("h1", entry.CVE),
    element("p.faint", references(entry)),
    weaknesses.map(({location, explanation}) =>
      element("p", element("code", `${location.file}:${location.line}`), " ", explanation)),
    element("h2", "Verdicts"),
    table(["Tool", "Verdict", "Weaknesses hit", "By rule (alerts before → after)", "Before", "After",
      element("th.number", "Time")],
    tools.map((tool) => scoreOf(entry, tool)).map((score) => [
      element("strong", score.tool),
      [badge(kindOf(score)), score.by_counts && element("span.faint", " by counts")],
      `${score.weaknesses_hit} of ${weaknesses.length}`,
      score.hit_rules.map(({rule, before, after}) => element("div", element("code", rule), ` ${before} → ${after}`)),
      run(score.prePatch), run(score.postPatch), figure(score.wall_ms, duration),
    ])),
    element("h2", "Source"),
    element("p.faint", "Red is the weak line, green is what it became, and ▲ is an alert on the line above."),
    entry.files.map((file) => element("div.sides", sourcePanel(file, "prePatch"), sourcePanel(file, "postPatch"))),
  ];
}

let front = null;
let frontScroll = 0;

function route() {
  const id = location.href.includes("#") ? location.hash.slice(1) : new URLSearchParams(location.search).get("CVE");
  const entry = data.entries.find((each) => each.CVE === id);
  document.title = entry ? `${entry.CVE} · CVE benchmark` : "CVE benchmark";
  if (front?.[0].isConnected) frontScroll = scrollY;
  show(entry ? entryView(entry) : front ??= overview());
  scrollTo(0, entry ? 0 : frontScroll);
}

addEventListener("hashchange", route);
route();
