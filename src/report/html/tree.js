// A List of nodes that fold, and that a filter narrows. Trees can be very deep, so nothing recurses.

class Tree {
  rows = [];
  chosen = null;

  // nodes have a parent, or null, which comes before them. options: label, rows, draw(node, twisty),
  // onchoose(node); optionally compare(a, b) and onactivate(node).
  constructor(nodes, options) {
    this.nodes = nodes;
    this.options = options;
    this.roots = [];
    for (const node of nodes) {
      node.depth = node.parent ? node.parent.depth + 1 : 0;
      node.shown = true;
      (node.parent ? node.parent.children ??= [] : this.roots).push(node);
    }
    this.list = new List({
      label: options.label, role: "tree", rows: options.rows,
      draw: (index) => this.drawRow(this.rows[index]),
      onchoose: (index) => options.onchoose(this.chosen = this.rows[index]),
      onclick: (index, event) => {
        if (!options.onactivate || event.target.closest(".twisty")) this.fold(this.rows[index]);
      },
      onactivate: (index) => (options.onactivate ?? this.fold).call(this, this.rows[index]),
      onkey: (event) => this.takeKey(event.key),
    });
  }

  drawRow(node) {
    const twisty = element("span.twisty", node.children ? node.open ? "▾" : "▸" : "");
    twisty.style.marginLeft = `${Math.min(node.depth, 16) * 0.9}rem`;
    return Object.assign(this.options.draw(node, twisty),
      {role: "treeitem", ariaLevel: node.depth + 1, ariaExpanded: node.children ? Boolean(node.open) : null});
  }

  refresh(top) {
    const waiting = this.roots.toReversed();
    this.rows = [];
    for (let node; (node = waiting.pop());) {
      if (!node.shown) continue;
      this.rows.push(node);
      if (!node.open || !node.children) continue;
      if (this.options.compare) node.sorted ??= node.children.sort(this.options.compare);
      for (let index = node.children.length; index--;) waiting.push(node.children[index]);
    }
    this.list.cursor = this.rows.indexOf(this.chosen);
    this.list.setCount(this.rows.length, top);
  }

  // Shows the nodes that match, and those above them. Returns how many match.
  filter(matches) {
    let count = 0;
    for (const node of this.nodes) node.shown = false;
    for (const node of this.nodes.toReversed()) {
      node.matches = matches(node);
      count += node.matches;
      node.shown ||= node.matches;
      if (node.shown && node.parent) node.parent.shown = true;
    }
    return count;
  }

  fold(node) {
    node.open = !node.open;
    this.refresh();
  }

  choose(node) {
    for (let above = node.parent; above; above = above.parent) above.open = true;
    this.refresh();
    this.list.moveTo(this.rows.indexOf(node));
  }

  takeKey(key) {
    const node = this.rows[this.list.cursor];
    if (!node || (key !== "ArrowLeft" && key !== "ArrowRight")) return false;
    if (node.children && Boolean(node.open) === (key === "ArrowLeft")) this.fold(node);
    else if (key === "ArrowRight" && node.children) this.list.takeKey("ArrowDown");
    else if (key === "ArrowLeft" && node.parent) this.choose(node.parent);
    return true;
  }
}

// Calls back with the words that are typed, in lower case. Enter and the down key go on to the list.
function searchBox(label, list, onsearch) {
  const box = element("input", {type: "search", placeholder: label, ariaLabel: label, spellcheck: false});
  box.oninput = () => onsearch(box.value.toLowerCase().split(" ").filter(Boolean));
  box.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.preventDefault();
    list.node.focus();
    list.takeKey("Home");
  };
  return box;
}
