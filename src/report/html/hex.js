// Streams of bytes in hexadecimal, one at a time, in which some are chosen and some are lit.

const excerptOf = new Map(data.bytes?.map((excerpt) => [excerpt.path, excerpt]));
const HEX_KEYS = {ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity};

// The value of a byte, or undefined if the page does not have it.
function byteAt(stream, position) {
  const chunks = stream.chunks ??=
    (stream.excerpt?.chunks ?? []).map(([start, encoded]) => [start, atob(encoded)]);
  const [start, bytes] = chunks.findLast(([first]) => first <= position) ?? [0, ""];
  return position - start < bytes.length ? bytes.charCodeAt(position - start) : undefined;
}

class HexPane {
  columns = 8;
  chosen = null;
  lit = new Map();

  // Each stream has a name, a size, tint(position), and perhaps an excerpt or chunks, and a caution.
  // options: title, rows, onchoose(stream, start, end) and ondraw().
  constructor(streams, options) {
    this.streams = streams;
    this.options = options;
    this.list = new List({
      label: `${options.title} bytes`, role: "grid", rows: options.rows, ondraw: options.ondraw,
      draw: (index) => this.drawRow(index), onkey: (event) => this.takeKey(event),
    });
    this.list.node.onpointerdown = (event) => this.point(event, event.shiftKey);
    this.list.node.addEventListener("pointermove", (event) => this.isDragging && event.buttons === 1 && this.point(event, true));
    this.strip = new Strip((position) => this.reveal(position));
    this.caption = element("footer");
    this.menu = element("select", {ariaLabel: options.title, onchange: () => this.show(streams[this.menu.selectedIndex])},
      streams.map((stream) => element("option", nearName(stream.name))));
    this.node = element("div.pane.hex", {ariaLabel: options.title, role: "group"},
      element("header", element("strong", options.title),
        streams.length > 1 ? this.menu : element("code", {title: visible(streams[0].name)}, nearName(streams[0].name)),
        this.offsetBox()),
      this.strip.node, this.list.node, this.caption);
    this.show(streams[0]);
    new ResizeObserver(() => this.fit()).observe(this.node);
  }

  offsetBox() {
    const onkeydown = ({key, target}) => {
      const position = Number(target.value);
      if (key !== "Enter" || !target.value || !Number.isInteger(position)) return;
      this.list.node.focus();
      this.moveTo(position, false);
    };
    return element("input", {placeholder: "offset", ariaLabel: `Go to an offset in the ${this.options.title}`, onkeydown});
  }

  get rowCount() { return Math.ceil(this.stream.size / this.columns); }
  get litHere() { return this.lit.get(this.stream) ?? NOTHING; }

  fit() {
    const columns = this.node.clientWidth >= 560 ? 16 : 8;
    const top = Math.floor(this.list.top * this.columns / columns / ROW_PIXELS) * ROW_PIXELS;
    if (columns === this.columns) return;
    this.columns = columns;
    this.list.setCount(this.rowCount, top);
  }

  show(stream) {
    this.stream = stream;
    this.menu.selectedIndex = this.streams.indexOf(stream);
    const isKnown = stream.excerpt || stream.chunks?.length;
    const note = stream.caution ?? (isKnown ? "" : "their values were not kept");
    this.caption.textContent = this.caption.title = [plural(stream.size, "byte"), note].filter(Boolean).join("; ");
    this.list.setCount(this.rowCount, 0);
    this.showLit();
  }

  reveal(position) { this.list.reveal(Math.floor(position / this.columns), true); }
  isLit(row) { return this.litHere.meets(row * this.columns, (row + 1) * this.columns); }
  leadsOn(row) { return this.isLit(row); }

  showLit() {
    this.strip.mark(this.litHere, this.stream.size);
    if (this.litHere.first !== undefined && !this.list.heightsInView((row) => this.isLit(row)).length) {
      this.reveal(this.litHere.first);
    }
    this.list.draw();
  }

  // lit has the Ranges of each stream. With isChoice, they are what the reader chose here.
  light(lit, isChoice) {
    this.lit = lit;
    if (!isChoice) this.chosen = null;
    this.streams.forEach((stream, index) => {
      const label = visible((lit.has(stream) ? "● " : "") + nearName(stream.name));
      if (this.menu[index].text !== label) this.menu[index].text = label;
    });
    if (lit.size && !lit.has(this.stream)) this.show(this.streams.find((stream) => lit.has(stream)));
    else this.showLit();
  }

  drawRow(index) {
    const {stream, columns, litHere} = this;
    const digits = Math.max(4, (stream.size - 1).toString(16).length);
    const hex = element("span.digits"), text = element("span.letters", {ariaHidden: true});
    for (let position = index * columns; position < Math.min((index + 1) * columns, stream.size); position++) {
      const byte = byteAt(stream, position);
      const className = `${stream.tint(position)} ${litHere.meets(position) ? this.chosen ? "picked" : "lit" : ""}`;
      const letter = byte >= 32 && byte < 127 ? String.fromCharCode(byte) : "·";
      hex.append(element("span", {className, position, role: "gridcell"}, byte?.toString(16).padStart(2, "0") ?? "··"));
      text.append(element("span", {className, position}, byte === undefined ? " " : letter));
    }
    hex.style.width = `${columns * 3}ch`;
    return element("div", {role: "row"}, element("span.offset", (index * columns).toString(16).padStart(digits, "0")), hex, text);
  }

  moveTo(aim, extend) {
    const cursor = Math.max(0, Math.min(aim, this.stream.size - 1));
    const anchor = extend && this.chosen?.stream === this.stream ? this.chosen.anchor : cursor;
    this.chosen = {stream: this.stream, anchor, cursor};
    this.list.reveal(Math.floor(cursor / this.columns));
    this.options.onchoose(this.stream, Math.min(anchor, cursor), Math.max(anchor, cursor) + 1);
  }

  point(event, extend) {
    const {position} = event.target;
    if (event.type === "pointerdown") this.isDragging = position !== undefined;
    if (position === undefined || (extend && position === this.chosen?.cursor)) return;
    // Choosing redraws the cell, which can then no longer pass the focus on.
    event.preventDefault();
    this.list.node.focus({preventScroll: true});
    this.moveTo(position, extend);
  }

  takeKey({key, shiftKey}) {
    const page = this.columns * this.options.rows;
    const step = {...HEX_KEYS, ArrowUp: -this.columns, ArrowDown: this.columns, PageUp: -page, PageDown: page}[key];
    const inView = Math.ceil(this.list.top / ROW_PIXELS) * this.columns;
    if (key === "n" || key === "p") {
      this.lastVisited = this.litHere.neighbour(this.lastVisited ?? inView, key === "n" ? 1 : -1);
      if (this.lastVisited !== undefined) this.reveal(this.lastVisited);
      return true;
    }
    if (step === undefined) return false;
    if (this.chosen?.stream === this.stream) this.moveTo(this.chosen.cursor + step, shiftKey);
    else this.moveTo(Number.isFinite(step) ? this.litHere.first ?? inView : step, false);
    return true;
  }
}
