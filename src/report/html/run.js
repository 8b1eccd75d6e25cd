// The page of a run: its heading, and a section for each part that the report has.

const QUESTIONS_SHOWN = 500;

function goTo(id, focused) {
  const section = document.getElementById(id);
  section.scrollIntoView();
  (focused ?? section.querySelector(".list, summary") ?? section).focus({preventScroll: true});
}

function heading() {
  const {search} = run;
  const ending = search
    ? element(`span.badge.${run.findings.length ? "bad" : "good"}`, plural(run.findings.length, "finding"))
    : element(`span.badge.${run.exit?.code === 0 && !run.exit.limit ? "good" : "bad"}`, data.outcome);
  return element("header.run",
    element("h1", {title: visible(data.command)}, data.command),
    element("p", ending, element("span.faint", " in ", element("code", run.cwd),
      search && `; ${plural(search.runs, "run")} in ${duration(run.wall_ms)} reached ${plural(search.edges, "edge")}, `
        + `of which the seeds had ${grouped(search.seed_edges)}`)),
    data.closure && element("p.note.bad", data.closure, "."),
    run.incomplete.map((sentence) => element("p.note", sentence)));
}

function refusalSection() {
  return table(["What", "Why"], data.tellings.map(({what, why}) => [element("code", what), withRemedy(why)]));
}

function questionSection() {
  const more = run.questions.length - QUESTIONS_SHOWN;
  return [
    table(["Program", "Asked to", "Answer"], run.questions.slice(0, QUESTIONS_SHOWN).map((question) => [
      programOf(question.process),
      [question.action, " ", element("code", nearName(question.target))],
      [tag(question.answer.startsWith("allow") ? "good" : "bad", question.answer.replaceAll("-", " ")),
        question.whole_folder && [" for all of ", element("code", question.folder)]],
    ])),
    more > 0 && element("p.faint", `and ${grouped(more)} more`),
  ];
}

// Whoever passes the page on should know what goes with it.
function colophon() {
  const held = [...excerptOf.keys(), ...codeOf.keys()].map(nearName);
  return element("footer.faint", `Written by weir ${data.weir}. `, held.length > 0 &&
    `This page holds parts of ${series(held, 20)}, as they were when it was written.`);
}

function switchLook() {
  const {style} = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

function start() {
  const timeline = run.processes.length > 0 && new Timeline((process) => files && files.showFilesOf(process));
  const files = data.paths.length > 0 && new Files((id) => timeline.showProcess(id));
  const addresses = new Set(run.connections.map(({address}) => address));
  const sections = [
    (run.search || run.findings.length) && ["findings", "Findings", run.findings.length, findingSection()],
    run.solving && ["inputs", "New inputs", run.solving.alternatives.length, solvingSection()],
    data.tellings.length && ["refused", run.audited ? "Would be refused" : "Refused", run.refusals.length, refusalSection()],
    run.questions.length && ["asked", "Asked", run.questions.length, questionSection()],
    (run.taint || data.sinks.length) && ["flows", "Where input went", null, flowSection()],
    run.hops.length && ["hops", "Between processes", run.hops.length, hopSection((id) => timeline.showProcess(id))],
    timeline && ["processes", "Processes", run.processes.length, timeline.node],
    files && ["files", "Files", data.paths.length, files.node],
    addresses.size && ["connections", "Connections", addresses.size, networkSection()],
    ["summary", "Summary", null, element("div.panel.summary", data.summary.trimEnd().split("\n").map((line) => element("div", line)))],
  ].filter(Boolean);

  const tab = ([id, title, count], index) => element("a",
    {href: `#${id}`, title: `Key: ${index + 1}`, onclick: (event) => { event.preventDefault(); goTo(id); }},
    title, count !== null && element("span.faint", " ", grouped(count)));
  show(heading(),
    element("nav", sections.map(tab), element("button.quiet", {onclick: switchLook, title: "Key: t", ariaLabel: "Light or dark"}, "◐")),
    sections.map(([id, title, , body]) => element("section", {id, tabIndex: -1}, element("h2", title), body)),
    colophon());

  addEventListener("keydown", (event) => {
    if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "/" && files) goTo("files", files.search);
    else if (event.key === "t") switchLook();
    else if (sections[event.key - 1]) goTo(sections[event.key - 1][0]);
    else return;
    event.preventDefault();
  });
}

start();
