// A scrolling list that draws only the rows in view, so its length costs nothing.

const ROW_PIXELS = 22;
// A browser gives an element only so much height. A longer list scrolls by more than a pixel a pixel.
const MOST_PIXELS = 8e6;
let listCount = 0;

class List {
  count = 0;
  cursor = -1;
  top = 0;

  // options: label, role, rows (in view) and draw(index); optionally canChoose(index),
  // onchoose(index), onactivate(index), onkey(event), which returns true if it took the key, and ondraw().
  constructor(options) {
    this.options = options;
    this.id = `list-${listCount++}`;
    this.height = options.rows * ROW_PIXELS;
    this.layer = element("div.rows");
    this.spacer = element("div.spacer", this.layer);
    this.node = element("div.list", {tabIndex: 0, role: options.role, ariaLabel: options.label}, this.spacer);
    this.node.style.height = `${this.height}px`;
    this.node.onscroll = () => this.followScroll();
    this.node.onkeydown = (event) => {
      const isPlain = !event.ctrlKey && !event.metaKey && !event.altKey;
      if (isPlain && (options.onkey?.(event) || this.takeKey(event.key))) event.preventDefault();
    };
    this.node.onclick = (event) => {
      const index = event.target.closest(".row")?.index;
      if (index !== undefined && options.onchoose && this.canChoose(index)) {
        this.moveTo(index);
        options.onclick?.(index, event);
      }
    };
  }

  get room() { return Math.max(0, this.count * ROW_PIXELS - this.height); }
  get scale() { return Math.max(1, this.room / (MOST_PIXELS - this.height)); }
  canChoose(index) { return this.options.canChoose?.(index) ?? true; }

  setCount(count, top = this.top) {
    this.count = count;
    this.spacer.style.height = `${Math.min(count * ROW_PIXELS, MOST_PIXELS)}px`;
    this.scrollTo(top);
  }

  scrollTo(top) {
    this.top = Math.max(0, Math.min(top, this.room));
    this.node.scrollTop = this.top / this.scale;
    this.draw();
  }

  followScroll() {
    if (Math.abs(this.node.scrollTop - this.top / this.scale) < 1) return;
    this.top = Math.min(this.node.scrollTop * this.scale, this.room);
    this.draw();
  }

  // A near row is brought to the edge; a far one, or any with toMiddle, to the middle.
  reveal(index, toMiddle = false) {
    const y = index * ROW_PIXELS;
    const nearest = Math.min(y, Math.max(this.top, y + ROW_PIXELS - this.height));
    const distance = Math.abs(nearest - this.top);
    const middle = (index - Math.floor(this.options.rows / 2.5)) * ROW_PIXELS;
    this.scrollTo(distance > (toMiddle ? 0 : this.height) ? middle : nearest);
  }

  moveTo(index) {
    this.cursor = index;
    this.options.onchoose(index);
    this.reveal(index);
  }

  takeKey(key) {
    const {rows, onchoose, onactivate} = this.options;
    const steps = {ArrowDown: 1, ArrowUp: -1, PageDown: rows, PageUp: -rows, End: this.count, Home: -this.count};
    if (key === "Enter" && onactivate && this.cursor >= 0) onactivate(this.cursor);
    if (!onchoose || !(key in steps) || !this.count) return key === "Enter";

    const aim = Math.max(0, Math.min(this.cursor + steps[key], this.count - 1));
    for (const way of [Math.sign(steps[key]), -Math.sign(steps[key])]) {
      let index = aim;
      while (index >= 0 && index < this.count && !this.canChoose(index)) index += way;
      if (index >= 0 && index < this.count) {
        this.moveTo(index);
        break;
      }
    }
    return true;
  }

  draw() {
    const first = Math.floor(this.top / ROW_PIXELS);
    const start = Math.max(0, first - 4);
    const end = Math.min(this.count, first + this.options.rows + 5);
    const rows = [];
    for (let index = start; index < end; index++) {
      const row = Object.assign(this.options.draw(index), {index, id: `${this.id}-${index}`});
      row.classList.add("row");
      row.classList.toggle("chosen", index === this.cursor);
      if (this.options.onchoose) row.ariaSelected = index === this.cursor;
      rows.push(row);
    }
    this.layer.replaceChildren(...rows);
    this.layer.style.top = `${Math.round(this.top / this.scale + start * ROW_PIXELS - this.top)}px`;
    this.node.setAttribute("aria-activedescendant", this.cursor < 0 ? "" : `${this.id}-${this.cursor}`);
    this.options.ondraw?.();
  }

  // How far below the list's top each row in view is, of those that pass.
  heightsInView(passes) {
    return [...this.layer.children].filter((row) => passes(row.index))
      .map((row) => (row.index + 0.5) * ROW_PIXELS - this.top)
      .filter((y) => y > 0 && y < this.height);
  }
}

// The whole of a list in one strip, with what is lit marked on it. A click goes there.
class Strip {
  static CELLS = 120;

  constructor(onpick) {
    this.node = element("div.strip", {ariaHidden: true}, Array.from({length: Strip.CELLS}, (_, cell) =>
      element("span", {onclick: () => onpick(this.firsts[cell] ?? Math.floor(cell * this.size / Strip.CELLS))})));
  }

  mark(ranges, size) {
    this.size = size;
    this.firsts = [];
    const cellOf = (position) => Math.min(position * Strip.CELLS / size, Strip.CELLS);
    for (const [start, end] of ranges.items) {
      for (let cell = Math.floor(cellOf(start)); cell < cellOf(end); cell++) {
        this.firsts[cell] ??= Math.max(start, Math.floor(cell * size / Strip.CELLS));
      }
    }
    [...this.node.children].forEach((node, cell) => node.classList.toggle("on", cell in this.firsts));
  }
}

// hints: "KEY KEY: what they do"
function keyHints(...hints) {
  return element("span.hints", hints.map((hint) => {
    const [keys, action] = hint.split(": ");
    return element("span", keys.split(" ").map((key) => element("kbd", key)), " ", action);
  }));
}
