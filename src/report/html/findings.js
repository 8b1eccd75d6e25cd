// The section on findings. Each has an Explorer of its own, which is made when it is opened.

const FINDINGS_OPEN = 3;

function findingModel(finding) {
  const places = new Places();
  const sinks = [], flows = [];
  const addFlow = (location, label, tone, origins = []) => {
    if (!location) return;
    addSteering(flows, sinks.length, 0, origins);
    sinks.push({label, place: places.at(location, label, tone)});
  };
  const hasSource = ({file}) => codeOf.has(file) && !file.startsWith("/usr/include/");
  const isFault = (frame) => finding.location && placeKey(frame) === placeKey(finding.location);
  addFlow(finding.location, "fault", "bad", finding.origins);
  addFlow(finding.check, "last check", "warning", finding.origins);
  addFlow(finding.allocated?.find(hasSource), "allocated", "good");
  addFlow(finding.freed?.find(hasSource), "freed", "odd");
  for (const frame of finding.stack ?? []) if (hasSource(frame) && !isFault(frame)) addFlow(frame, "on the stack", "neutral");

  const blamed = new Ranges(finding.origins);
  const excerpt = excerptOf.get(finding.input);
  const input = {
    name: finding.input, excerpt, size: Math.max(excerpt?.size ?? 0, blamed.end),
    tint: (position) => blamed.meets(position) ? "blamed" : "unused",
  };
  return {inputs: input.name && input.size ? [input] : [], outputs: [], places: [...places.all.values()], sinks, flows};
}

function findingBody(finding) {
  const model = findingModel(finding);
  const explorer = new Explorer(model,
    {rows: 16, context: 4, legend: [swatch("blamed", "responsible"), swatch("steers", "steers the last check")]});
  const visit = ({row}) => {
    explorer.code.list.reveal(row, true);
    explorer.code.list.moveTo(row);
  };
  const drawFrame = (frame) => {
    const place = model.places.find(({location}) => placeKey(location) === placeKey(frame));
    const name = element("code", placeName(frame));
    return element("div", place ? element("button.quiet", {onclick: () => visit(place)}, name) : name,
      " ", element("span.faint", frame.function));
  };
  const stack = (title, frames) => frames && [title, frames.map(drawFrame)];
  if (finding.location) requestAnimationFrame(() => visit(model.sinks[0].place));
  return element("div.body", explorer.node, element("div.stacks",
    [stack("Stack", finding.stack), stack("Allocated", finding.allocated), stack("Freed", finding.freed)]
      .map((pair) => pair && facts(pair))));
}

function findingSection() {
  if (!run.findings.length) return element("p.faint", "No fault was found, which is no proof that there is none.");
  return run.findings.map((finding, index) => {
    const details = element("details.finding.panel", {open: index < FINDINGS_OPEN}, element("summary",
      element("span.badge.bad", finding.rule),
      finding.location && element("code", placeName(finding.location)),
      element("span.message", finding.message),
      finding.cwe > 0 && link(`https://cwe.mitre.org/data/definitions/${finding.cwe}.html`, `CWE-${finding.cwe}`)));
    const fill = () => details.open && details.children.length === 1 && details.append(findingBody(finding));
    details.ontoggle = fill;
    fill();
    return details;
  });
}
