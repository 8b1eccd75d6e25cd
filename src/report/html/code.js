// Places in the code, among the lines around them, of which one is chosen and some are lit.

const codeOf = new Map(data.code?.map(({path, chunks}) => [path, new Map(chunks.flatMap(
  ([first, ...lines]) => lines.map((text, index) => [first + index, text])))]));

const TOKENS = /(\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\* .*)|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|\b\d\w*)|(^\s*#\s*\w+|\b(?:break|case|const|continue|default|do|else|enum|fn|for|func|goto|if|let|match|return|sizeof|static|struct|switch|typedef|while)\b)/;

function colouredCode(text) {
  const kinds = [null, "comment", "literal", "keyword"];
  return text.split(TOKENS).map((part, index) => part && (index % 4 ? element(`span.${kinds[index % 4]}`, part) : part));
}

const placeKey = ({file, line, module, offset}) => JSON.stringify([file, line, module, offset]);

// Gathers places: each is a location with the tags of what happens there.
class Places {
  all = new Map();

  at(location, label, tone) {
    const place = lookUp(this.all, placeKey(location), () => ({location, tags: new Map()}));
    place.tags.set(label, tone);
    return place;
  }
}

// The program's own files come first, then those without source, then bare modules.
function codeRows(places, context) {
  const units = Map.groupBy(places, ({location}) => location.file ?? location.module ?? "generated code");
  const rank = ([name, [{location}]]) => codeOf.has(name) ? Number(name.startsWith("/usr/")) : location.file ? 2 : 3;
  const rows = [];
  for (const [name, own] of [...units].sort((a, b) => rank(a) - rank(b))) {
    const lines = codeOf.get(name);
    const numberOf = ({location}) => location.line ?? location.offset;
    let next = null;
    rows.push({heading: name});
    own.sort((a, b) => numberOf(a) - numberOf(b)).forEach((place, index) => {
      const line = numberOf(place);
      if (!lines?.has(line)) {
        rows.push({place});
        return;
      }
      const first = Math.max(line - context, next ?? 1);
      const end = Math.min(line + context + 1, own[index + 1] ? numberOf(own[index + 1]) : Infinity);
      const skips = next === null || first > next + 1;
      if (skips) rows.push({gap: place.location.function ?? ""});
      for (next = skips ? first : next; next < end && lines.has(next); next++) {
        rows.push({line: next, text: lines.get(next), place: next === line && place});
      }
    });
  }
  return rows;
}

class CodePane {
  lit = NOTHING;
  litSinks = new Map();

  // options: rows (the most in view), context (lines), onchoose(place) and ondraw().
  constructor(places, options) {
    this.rows = codeRows(places, options.context);
    this.rows.forEach((row, index) => row.place && (row.place.row = index));
    this.height = Math.max(6, Math.min(options.rows, Math.max(this.rows.length, options.leastRows ?? 0)));
    this.list = new List({
      label: "Code", role: "listbox", rows: this.height, ondraw: options.ondraw,
      draw: (index) => this.drawRow(this.rows[index], index),
      canChoose: (index) => Boolean(this.rows[index].place),
      onchoose: (index) => options.onchoose(this.rows[index].place),
      onkey: ({key}) => (key === "n" || key === "p") && this.visit(key === "n" ? 1 : -1),
    });
    this.strip = new Strip((index) => this.list.reveal(index, true));
    this.count = element("span.faint");
    this.caption = element("footer", plural(places.length, "place"));
    this.node = element("div.pane.code", {role: "group", ariaLabel: "Code"},
      element("header", element("strong", "Code"), this.count), this.strip.node, this.list.node, this.caption);
    this.list.setCount(this.rows.length);
    this.strip.mark(NOTHING, this.rows.length);
  }

  sinksAt(index) { return [...this.litSinks.get(this.rows[index].place) ?? []]; }
  isLit(index) { return this.lit.meets(index); }
  leadsOn(index) { return this.sinksAt(index).some((sink) => sink.output); }

  visit(way) {
    this.lastVisited = this.lit.neighbour(this.lastVisited ?? this.list.top / ROW_PIXELS, way);
    if (this.lastVisited !== undefined) this.list.reveal(this.lastVisited, true);
    return true;
  }

  light(places, isChoice) {
    this.litSinks = places;
    this.lit = new Ranges([...places.keys()].map(({row}) => ({start: row, end: row + 1})));
    if (!isChoice) this.list.cursor = -1;
    this.count.textContent = places.size && !isChoice ? `${grouped(places.size)} lit` : "";
    this.strip.mark(this.lit, this.rows.length);
    if (places.size && !isChoice && !this.list.heightsInView((index) => this.isLit(index)).length) {
      this.list.reveal(this.lit.first, true);
    }
    this.list.draw();
  }

  drawRow({heading, gap, line, text, place}, index) {
    if (heading !== undefined) return element("div.heading", {title: visible(heading)}, nearName(heading));
    if (gap !== undefined) return element("div.gap", element("span.offset", "⋯"), gap);

    const words = text === undefined ? [placeName(place.location), " ", element("span.faint", place.location.function)] : colouredCode(text);
    return element(`div${place ? ".place" : ""}${this.isLit(index) ? ".lit" : ""}`, {role: "option", ariaDisabled: !place},
      element("span.offset", line), element("span.text", {title: visible(text ?? "").trim()}, words),
      place && [...place.tags].sort().map(([label, tone]) =>
        tag(this.sinksAt(index).some((sink) => sink.label === label) ? `${tone}.on` : tone, label)));
  }
}
