// The section on connections: each address, what was tried there, and by which programs.

function networkSection() {
  const all = [...Map.groupBy(run.connections, ({kind, address, allowed}) => `${allowed} ${kind} ${address}`).values()]
    .map((same) => ({
      ...same[0],
      count: same.reduce((sum, {count}) => sum + count, 0),
      programs: [...new Set(same.map(({process}) => programOf(process)))],
    }))
    .sort((a, b) => a.allowed - b.allowed || (a.family === "unix") - (b.family === "unix"));
  let shown = all;

  const draw = (index) => {
    const {kind, address, allowed, count, programs} = shown[index];
    return element("div", {role: "listitem"},
      element("span.kind", tag(allowed ? "plain" : "bad", kind)),
      element("span.label", {title: visible(address)}, address),
      !allowed && tag("bad", USE_OF.refused.label),
      element("span.label.faint", series(programs)), element("span.time", `×${grouped(count)}`));
  };
  const list = new List({label: "Connections", role: "list", rows: Math.min(all.length, 12), draw});
  const search = searchBox("Search addresses", list, (words) => {
    shown = all.filter(({address, programs}) => words.every((word) => `${address} ${programs}`.toLowerCase().includes(word)));
    list.setCount(shown.length, 0);
  });
  list.setCount(all.length);
  return element("div.panel.plain-list", all.length > list.options.rows && element("header", search), list.node);
}
