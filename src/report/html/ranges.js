// A set of numbers, as half-open ranges.

class Ranges {
  #items = [];
  #settled = true;

  constructor(ranges = []) {
    for (const {start, end} of ranges) this.add(start, end);
  }

  add(start, end) {
    const last = this.#items.at(-1);
    if (last && start >= last[0] && start <= last[1]) {
      last[1] = Math.max(last[1], end);
    } else if (start < end) {
      this.#settled &&= !last || start > last[1];
      this.#items.push([start, end]);
    }
    return this;
  }

  // They ascend, and do not touch.
  get items() {
    if (!this.#settled) {
      const sorted = this.#items.sort((a, b) => a[0] - b[0]);
      this.#items = [];
      this.#settled = true;
      for (const [start, end] of sorted) this.add(start, end);
    }
    return this.#items;
  }

  get count() { return this.items.reduce((sum, [start, end]) => sum + end - start, 0); }
  get first() { return this.items[0]?.[0]; }
  get end() { return this.items.at(-1)?.[1] ?? 0; }

  // The index of the first range that ends after position.
  #search(position) {
    const items = this.items;
    let low = 0;
    for (let high = items.length; low < high;) {
      const middle = (low + high) >>> 1;
      if (items[middle][1] > position) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  meets(start, end = start + 1) { return this.items[this.#search(start)]?.[0] < end; }

  // The start of the next range after position, or with a way of -1 the one before, going round.
  neighbour(position, way) {
    const items = this.items;
    const index = this.#search(position) + (way < 0 ? -1 : Number(this.meets(position)));
    return items.at(index % items.length)?.[0];
  }

  // As the summary says it: "byte 7", "bytes 0 to 3 and 16", or "90 bytes between 16 and 4095".
  toString() {
    if (this.items.length > 3) return `${plural(this.count, "byte")} between ${this.first} and ${this.end - 1}`;
    const spans = this.items.map(([start, end]) => end - start > 1 ? `${start} to ${end - 1}` : `${start}`);
    return `${this.count === 1 ? "byte" : "bytes"} ${series(spans)}`;
  }
}

const NOTHING = new Ranges();
