// The section on where input went.

const SINK_TONES = {branch: "warning", address: "odd", jump: "bad", exec: "bad", path: "odd", write: "plain", send: "plain"};

const textChunks = (text) => [[0, Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("")]];

function inputStream(source) {
  const file = source.name === "stdin" ? run.selectors.find(({kind}) => kind === "stdin")?.name : source.name;
  const read = new Ranges(source.read), unused = new Ranges(source.unused);
  const stream = {name: source.name, size: Math.max(source.size ?? 0, read.end), steers: new Ranges(), excerpt: excerptOf.get(file)};
  const argument = run.command[/^argv\[(\d+)\]$/.exec(source.name)?.[1]];
  if (argument !== undefined && !run.command_hex) stream.chunks = textChunks(argument);
  if (stream.excerpt && stream.excerpt.size !== (source.size ?? stream.excerpt.size)) {
    Object.assign(stream, {excerpt: undefined, caution: "the file has changed since the run"});
  } else if (stream.excerpt && roleOf(file) === "written") {
    stream.caution = "as they are after the run wrote to this file";
  }
  stream.tint = (position) => {
    if (!read.meets(position)) return "unread";
    return unused.meets(position) ? "unused" : stream.steers.meets(position) ? "steers" : "carries";
  };
  return stream;
}

function outputStream({kind, target}) {
  const isText = kind === "exec" || kind === "path";
  const stream = {name: target, tainted: new Ranges(), size: 0};
  if (isText) Object.assign(stream, {name: `${kind}: ${target}`, chunks: textChunks(target)});
  else stream.excerpt = excerptOf.get(target);
  stream.tint = (position) => stream.tainted.meets(position) ? "carries" : "unused";
  return stream;
}

function flowModel() {
  const places = new Places(), outputs = new Map();
  const sinks = data.sinks.map((sink) => ({
    label: sink.kind,
    place: sink.location && places.at(sink.location, sink.kind, SINK_TONES[sink.kind]),
    output: sink.target !== undefined && lookUp(outputs, `${sink.kind} ${sink.target}`, () => outputStream(sink)),
  }));
  const model = {inputs: run.sources.map(inputStream), places: [...places.all.values()], sinks, flows: data.flows};
  eachFlow(model, ({sink, start, end, origins, next}) => {
    if (sink.output) sink.output.tainted.add(start, end);
    for (let at = origins; at < next && !sink.output; at += ORIGIN_FIELDS) {
      const [source, first, length] = data.flows.slice(at, at + ORIGIN_FIELDS);
      model.inputs[source].steers.add(first, first + length);
    }
  });
  for (const stream of outputs.values()) {
    stream.size = Math.max(stream.tainted.end, stream.excerpt?.size ?? stream.chunks?.[0][1].length ?? 0);
    if (stream.excerpt?.size < stream.size) Object.assign(stream, {excerpt: undefined, caution: "the file has changed since"});
  }
  const passed = new Set(run.hops.map(({name}) => name));
  const isOnTheWay = ({name}) => Number(passed.has(name) || name.startsWith("pipe:"));
  return {...model, outputs: [...outputs.values()].sort((a, b) => isOnTheWay(a) - isOnTheWay(b))};
}

function flowSection() {
  if (data.whyNoTaint !== undefined) return element("p.note", `Nothing was tainted. ${data.whyNoTaint}`);
  const legend = [swatch("steers", "steers the code"), swatch("carries", "only carried"), swatch("unused", "not used"), swatch("unread", "not read")];
  return [
    data.flowsLeftOut > 0 && element("p.note",
      `This page has no room for ${plural(data.flowsLeftOut, "more flow")}, so some bytes reach more than it shows. The JSON report has all.`),
    new Explorer(flowModel(), {rows: 22, context: 2, legend}).node,
  ];
}

// Each step by which input passed from one process to another.
function hopSection(showProcess) {
  const who = (id) => [element("strong", programOf(id)), " ", element("span.faint", processById.get(id)?.pid)];
  const onactivate = (index) => processById.has(run.hops[index].to) && showProcess(run.hops[index].to);
  const list = new List({
    label: "Between processes", role: "listbox", rows: Math.min(run.hops.length, 12),
    onchoose: () => {}, onclick: onactivate, onactivate,
    draw: (index) => {
      const {from, to, via, name, bytes} = run.hops[index];
      return element("div.place", {role: "option"},
        element("span.label", who(from), " → ", tag("plain", via), name && [" ", nearName(name)], " → ", who(to)),
        bytes && element("span.faint", plural(bytes, "byte")));
    },
  });
  list.setCount(run.hops.length);
  return element("div.panel.plain-list", list.node);
}
