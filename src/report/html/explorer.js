// Input, code and output side by side: what is chosen in one lights up what it is tied to in the others.
//
// flows is one list of numbers. A flow has its sink, start, end, whether it is a copy, whether it is
// coarse, and how many origins follow; an origin has its source, start and length.

const FLOW_FIELDS = 6, ORIGIN_FIELDS = 3;
const GUTTER_PIXELS = 40;
const SVG = "http://www.w3.org/2000/svg";

// Calls visit(flow) with one object, whose origins are at flows[flow.origins] up to flows[flow.next].
function eachFlow({flows, sinks}, visit) {
  const flow = {next: 0};
  for (let at = 0; at < flows.length; at = flow.next) {
    flow.sink = sinks[flows[at]];
    flow.start = flows[at + 1];
    flow.end = flows[at + 2];
    flow.isCopy = flows[at + 3];
    flow.isCoarse = flows[at + 4];
    flow.origins = at + FLOW_FIELDS;
    flow.next = flow.origins + flows[at + 5] * ORIGIN_FIELDS;
    visit(flow);
  }
}

function addSteering(flows, sink, source, origins) {
  flows.push(sink, 0, 0, 0, 0, origins.length);
  for (const {start, end} of origins) flows.push(source, start, end - start);
}

// The Ranges of each stream, and the sinks of each place.
const nothingLit = () => ({inputs: new Map(), outputs: new Map(), places: new Map(), isCoarse: false});

// choice is {input, start, end}, {output, start, end} or {place}.
function follow(model, choice) {
  const {flows, inputs} = model;
  const lit = nothingLit();
  const light = (streams, stream, start, end) => lookUp(streams, stream, () => new Ranges()).add(start, end);

  function forwards(flow) {
    for (let at = flow.origins; at < flow.next; at += ORIGIN_FIELDS) {
      const origin = flows[at + 1];
      const start = Math.max(origin, choice.start), end = Math.min(origin + flows[at + 2], choice.end);
      if (start >= end || inputs[flows[at]] !== choice.input) continue;
      const span = flow.isCopy ? [start - origin + flow.start, end - origin + flow.start] : [flow.start, flow.end];
      if (flow.sink.output) light(lit.outputs, flow.sink.output, ...span);
      return true;
    }
    return false;
  }

  function backwards(flow) {
    const start = Math.max(flow.start, choice.start ?? 0), end = Math.min(flow.end, choice.end ?? Infinity);
    if (choice.place ? flow.sink.place !== choice.place : flow.sink.output !== choice.output || start >= end) return false;
    for (let at = flow.origins; at < flow.next; at += ORIGIN_FIELDS) {
      const origin = flows[at + 1];
      if (flow.isCopy) light(lit.inputs, inputs[flows[at]], origin + start - flow.start, origin + end - flow.start);
      else light(lit.inputs, inputs[flows[at]], origin, origin + flows[at + 2]);
    }
    if (flow.sink.output) light(lit.outputs, flow.sink.output, start, end);
    return true;
  }

  eachFlow(model, (flow) => {
    if (!(choice.input ? forwards(flow) : backwards(flow))) return;
    if (flow.sink.place) lookUp(lit.places, flow.sink.place, () => new Set()).add(flow.sink);
    lit.isCoarse ||= Boolean(flow.isCoarse);
  });
  if (choice.place) lookUp(lit.places, choice.place, () => new Set());
  else light(choice.input ? lit.inputs : lit.outputs, choice.input ?? choice.output, choice.start, choice.end);
  // In the model's order, which has the results before what only led to them.
  lit.outputs = new Map(model.outputs.filter((each) => lit.outputs.has(each)).map((each) => [each, lit.outputs.get(each)]));
  return lit;
}

function tell(choice, lit) {
  const bytesOf = (streams) => series([...streams].map(([stream, ranges]) => `${ranges} of ${nearName(stream.name)}`), 2);
  const places = series([...lit.places.keys()].sort((a, b) => a.row - b.row).map(({location}) => placeName(location)));
  const inputs = bytesOf(lit.inputs), outputs = bytesOf(lit.outputs);
  const [s, is] = choice.end - choice.start === 1 ? ["s", "is"] : ["", "are"];
  const doubt = lit.isCoarse ? " Some origins were too scattered to keep, and include bytes in between." : "";

  if (choice.input) {
    const reached = [places, outputs].filter(Boolean).join(", and ");
    return `${capital(inputs)} reach${s && "es"} ${reached || "no code and no output"}.${doubt}`;
  }
  const origins = inputs || (run.taint?.origins === false ? "input whose origins were not kept" : "");
  if (choice.output) {
    if (!origins) return `${capital(outputs)} ${is} not from the input.`;
    return `${capital(outputs)} come${s} from ${origins}${places && `, by way of ${places}`}.${doubt}`;
  }
  const {function: name} = choice.place.location;
  const subject = name ? `${places} in ${name}` : places;
  if (!origins) return `${subject}: ${series([...choice.place.tags.keys()])}.`;
  return `${subject} is reached by ${origins}${outputs && `, and puts out ${outputs}`}.${doubt}`;
}

// Curves across a gutter, from the lit rows on its left to those on its right; many to many pass one point.
function drawWires(gutter, left, right) {
  const heights = [left.list.heightsInView((row) => left.leadsOn(row)), right.list.heightsInView((row) => right.isLit(row))];
  const curve = (x, y, toX, toY) => `M${x},${y} C${(x + toX) / 2},${y} ${(x + toX) / 2},${toY} ${toX},${toY}`;
  const hub = heights.flat().reduce((sum, y) => sum + y, 0) / heights.flat().length;
  const curves = heights.every((all) => all.length > 1)
    ? heights.flatMap((all, side) => all.map((y) => curve(side * GUTTER_PIXELS, y, GUTTER_PIXELS / 2, hub)))
    : heights[0].flatMap((y) => heights[1].map((toY) => curve(0, y, GUTTER_PIXELS, toY)));
  gutter.firstChild.setAttribute("d", curves.join(" "));
}

// model: inputs and outputs (streams), places, sinks (each with perhaps a place and an output) and flows.
class Explorer {
  panes = [];

  constructor(model, {rows, context, legend}) {
    const gutters = [];
    const ondraw = () => gutters.forEach((gutter, index) => drawWires(gutter, this.panes[index], this.panes[index + 1]));
    const longest = [...model.inputs, ...model.outputs].reduce((most, {size}) => Math.max(most, size), 0);
    this.model = model;
    this.code = new CodePane(model.places,
      {rows, leastRows: Math.ceil(longest / 8), context, ondraw, onchoose: (place) => this.choose({place})});
    const hexPane = (streams, title, key) => streams.length && new HexPane(streams,
      {title, rows: this.code.height, ondraw, onchoose: (stream, start, end) => this.choose({[key]: stream, start, end})});
    this.input = hexPane(model.inputs, "Input", "input");
    this.output = hexPane(model.outputs, "Output", "output");
    this.panes = [this.input, this.code, this.output].filter(Boolean);

    const parts = this.panes.flatMap((pane, index) => {
      if (index === 0) return pane.node;
      gutters.push(document.createElementNS(SVG, "svg"));
      gutters.at(-1).append(document.createElementNS(SVG, "path"));
      return [gutters.at(-1), pane.node];
    });
    this.status = element("p.status", {role: "status"});
    this.node = element("div.explorer", this.status, element("div.panes", parts),
      element("div.legend", legend, keyHints("← ↑ ↓ →: choose", "Shift: extend", "n p: next lit", "Esc: clear")));
    this.node.addEventListener("keydown", ({key}) => key === "Escape" && this.choose(null));
    this.choose(null);
  }

  choose(choice) {
    const lit = choice ? follow(this.model, choice) : nothingLit();
    if (this.input) this.input.light(lit.inputs, Boolean(choice?.input));
    if (this.output) this.output.light(lit.outputs, Boolean(choice?.output));
    this.code.light(lit.places, Boolean(choice?.place));
    this.status.classList.toggle("faint", !choice);
    this.status.textContent = choice ? visible(tell(choice, lit)) : "Choose a byte or a line, and what it is tied to lights up.";
  }
}

const swatch = (tint, meaning) => element("span", element(`span.swatch.${tint}`, "4f"), " ", meaning);
