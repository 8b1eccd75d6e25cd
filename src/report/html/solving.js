// The section on the inputs that weir solve made: each with the bytes that changed, and the line it aims at.

function solvingSection() {
  const {alternatives} = run.solving;
  if (!alternatives.length) return element("p.faint", "No other input was found.");

  const places = new Places();
  const model = {outputs: [], sinks: [], flows: []};
  model.inputs = alternatives.map(({input, aim, location, changed}, index) => {
    const excerpt = excerptOf.get(input), bytes = new Ranges(changed);
    model.sinks.push({label: aim, place: location && places.at(location, aim, "warning")});
    addSteering(model.flows, index, index, changed);
    return {
      name: input, excerpt, changed: bytes, size: Math.max(excerpt?.size ?? 0, bytes.end),
      tint: (position) => bytes.meets(position) ? "steers" : "unused",
    };
  });
  model.places = [...places.all.values()];

  const explorer = new Explorer(model, {rows: 14, context: 2, legend: swatch("steers", `changed from ${nearName(run.solving.input)}`)});
  const list = new List({
    label: "New inputs", role: "listbox", rows: Math.min(alternatives.length, 8),
    onchoose: (index) => {
      const input = model.inputs[index];
      explorer.choose(input.changed.count ? {input, start: input.changed.first, end: input.changed.end} : null);
      if (explorer.input.stream !== input) explorer.input.show(input);
    },
    draw: (index) => {
      const {input, aim, result, ending, faulty, location} = alternatives[index];
      return element("div.place", {role: "option"}, element("span.label", nearName(input)),
        element("span.label", location && placeName(location), " ",
          tag(result === "turned" ? "good" : "neutral", result?.replace("-", " ") ?? aim)),
        element("span.label.faint", faulty ? tag("bad", ending) : ending));
    },
  });
  list.setCount(alternatives.length);
  return [element("div.panel.plain-list", list.node), explorer.node];
}
