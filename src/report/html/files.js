// The section on files: every path in one tree.
//
// data.accesses is one list of numbers. An access has its path, process, kind, operation, whether the
// path existed, whether it was allowed, its count and its other path. Words index data.words.

const ACCESS_FIELDS = 8;
const ACCESSES_SHOWN = 100;
const ROWS_OPEN = 80;
// Each is a bit of a path's mask.
const USES = [
  {name: "refused", tone: "bad"},
  {name: "write", tone: "warning"},
  {name: "execute", tone: "odd"},
  {name: "read", tone: "plain"},
  {name: "enumerate", tone: "good", label: "list"},
  {name: "probe", tone: "neutral"},
].map((use, index) => ({label: use.name, ...use, bit: 1 << index}));
const USE_OF = Object.fromEntries(USES.map((use) => [use.name, use]));
if (run.audited) USE_OF.refused.label = "would refuse";

function accessAt(at) {
  const [path, process, kind, operation, exists, allowed, count, other] = data.accesses.slice(at, at + ACCESS_FIELDS);
  return {path, process, kind: data.words[kind], operation: data.words[operation], exists, allowed, count, other: data.words[other]};
}

const factOf = (path, field) => data.words[data.facts[2 * path + field]];
let pathNumbers;
function roleOf(name) {
  pathNumbers ??= new Map(data.paths.map((path, number) => [path, number]));
  return factOf(pathNumbers.get(name), 0);
}

// What was done to each path, by one process or by all.
function useMasks(process) {
  const {accesses} = data;
  const masks = new Uint8Array(data.paths.length);
  const bits = data.words.map((word) => USE_OF[word]?.bit);
  for (let at = 0; at < accesses.length; at += ACCESS_FIELDS) {
    if (process && accesses[at + 1] !== process.id) continue;
    const allowed = accesses[at + 5];
    masks[accesses[at]] |= (allowed || run.audited ? bits[accesses[at + 2]] : 0) | (allowed ? 0 : USE_OF.refused.bit);
  }
  return masks;
}

// The working directory is a root of its own, and a folder that only leads to one name joins it.
function pathNodes() {
  const nodes = [], folders = new Map();
  const add = (name, parent, full) => {
    const node = {name, parent, full, path: -1, heirs: 0, children: null, depth: 0, open: false, shown: true, matches: false, mask: 0, total: 0};
    if (parent) parent.heirs++;
    nodes.push(node);
    folders.set(full, node);
    return node;
  };
  add(run.cwd, null, run.cwd);
  if (run.cwd !== "/") add("/", null, "/");
  data.paths.forEach((path, number) => {
    const missing = [];
    let node;
    for (let rest = path; !(node = folders.get(rest)); rest = rest.slice(0, rest.lastIndexOf("/")) || "/") {
      missing.push(rest);
      if (rest[0] !== "/") break;
    }
    for (const full of missing.reverse()) node = add(node ? lastName(full) : full, node ?? null, full);
    node.path = number;
  });

  const onlyLeads = (node) => node?.parent && node.path < 0 && node.heirs === 1;
  for (const node of nodes) {
    if (onlyLeads(node.parent)) Object.assign(node, {name: `${node.parent.name}/${node.name}`, parent: node.parent.parent});
  }
  return nodes.filter((node) => !onlyLeads(node));
}

class Files {
  words = [];
  wanted = 0;

  constructor(showProcess) {
    this.showProcess = showProcess;
    this.detail = element("aside", element("p.faint", "Choose a path to see who used it, and how."));
    this.tree = new Tree(pathNodes(), {
      label: "Files", rows: 20,
      draw: (node, twisty) => this.drawRow(node, twisty),
      onchoose: (node) => this.describe(node),
      compare: (a, b) => !a.children - !b.children || (a.name < b.name ? -1 : 1),
    });
    this.search = searchBox("Search paths", this.tree.list, (words) => this.update({words}));
    this.chips = USES.map((use) => element(`button.chip.${use.tone}`, {onclick: () => this.update({wanted: this.wanted ^ use.bit})}));
    this.scope = element("button.chip.plain", {ariaPressed: true, onclick: () => this.setProcess(null)});
    this.count = element("span.faint.count", {role: "status"});
    this.node = element("div.panel.files",
      element("header", this.search, this.scope, this.chips, this.count),
      element("div.split", this.tree.list.node, this.detail),
      element("footer.legend", keyHints("/: search", "↑ ↓: choose", "← →: fold")));
    this.setProcess(null);
  }

  setProcess(process) {
    this.scope.hidden = !process;
    this.scope.textContent = process ? visible(`only ${process.name} ${process.pid} ×`) : "";
    this.update({process, masks: useMasks(process)});
  }

  showFilesOf(process) {
    this.search.value = "";
    Object.assign(this, {words: [], wanted: 0});
    this.setProcess(process);
    goTo("files", this.tree.list.node);
  }

  update(changes) {
    const {words, wanted, masks, tree} = Object.assign(this, changes);
    const paths = words.length ? this.lowered ??= data.paths.map((path) => path.toLowerCase()) : null;
    const byMask = new Uint32Array(1 << USES.length);
    const count = tree.filter((node) => {
      const mask = node.path < 0 || (paths && !words.every((word) => paths[node.path].includes(word))) ? 0 : masks[node.path];
      byMask[mask]++;
      return Boolean(mask & (wanted || ~0));
    });
    for (const node of tree.nodes) Object.assign(node, {mask: node.matches ? masks[node.path] : 0, total: Number(node.matches)});
    for (const node of tree.nodes.toReversed()) {
      if (!node.parent) continue;
      node.parent.mask |= node.mask;
      node.parent.total += node.total;
    }

    USES.forEach(({bit, label}, index) => {
      const total = byMask.reduce((sum, each, mask) => mask & bit ? sum + each : sum, 0);
      Object.assign(this.chips[index],
        {textContent: `${label} ${grouped(total)}`, ariaPressed: Boolean(wanted & bit), hidden: !total && !(wanted & bit)});
    });
    this.count.textContent = plural(count, "path");
    if (words.length || wanted) for (const node of tree.nodes) node.open = true;
    else this.openWhatMatters();
    tree.refresh(0);
  }

  // The run's own directory, and wherever it wrote or was refused, as far as a few screens hold them.
  openWhatMatters() {
    const {nodes, roots} = this.tree;
    for (const node of nodes) node.open = !node.parent;
    const waiting = roots.flatMap((root) => root.children ?? []);
    let room = ROWS_OPEN;
    for (const node of waiting) {
      const matters = node.mask & (USE_OF.refused.bit | USE_OF.write.bit) || node.full.startsWith(`${run.cwd}/`);
      const children = matters ? node.children?.filter((child) => child.shown) ?? [] : [];
      if (!children.length || children.length > Math.min(room, ROWS_OPEN / 5)) continue;
      room -= children.length;
      node.open = true;
      waiting.push(...children);
    }
  }

  drawRow(node, twisty) {
    const isFolder = node.children || factOf(node.path, 1) === "directory";
    const role = factOf(node.path, 0);
    const own = node.matches ? this.masks[node.path] : 0;
    const shown = node.children && !node.open ? node.mask : own;
    // Nearly everything is probed before it is used.
    const uses = USES.filter(({bit, name}) => shown & bit && (name !== "probe" || shown === bit));
    return element(`div${role === "absent" && !node.children ? ".faint" : ""}`,
      element("span.label", twisty, element(node.parent ? "span" : "strong", node.name, isFolder && node.name !== "/" && "/"),
        node.children && element("span.faint", " ", grouped(node.total))),
      uses.map(({tone, label, bit}) => tag(own & bit ? tone : `${tone}.within`, label)),
      role && role !== "written" && element("span.faint.role", role));
  }

  describe({full, path, total}) {
    const found = [];
    for (let at = 0; at < data.accesses.length; at += ACCESS_FIELDS) if (data.accesses[at] === path) found.push(at);
    const refusals = new Map(run.refusals.filter(({target}) => target === full).map((each) => [`${each.rule} ${each.remedy}`, each]));
    const about = path < 0 ? `holds ${plural(total, "path")}` : [factOf(path, 1), factOf(path, 0)].filter(Boolean).join(", ");
    this.detail.replaceChildren(element("div",
      element("h3", element("code", full)), element("p.faint", about),
      [...refusals.values()].map(({rule, remedy}) =>
        element("p.note.bad", withRemedy(remedy ? `${rule}; allow with ${remedy}` : rule))),
      found.slice(0, ACCESSES_SHOWN).map(accessAt).map((access) => element("div.access",
        tag(access.allowed ? USE_OF[access.kind].tone : "bad", USE_OF[access.kind].label),
        processButton(access.process, this.showProcess),
        element("span.faint", access.operation, access.count > 1 && ` ×${grouped(access.count)}`,
          !access.allowed && `, ${USE_OF.refused.label}`, !access.exists && ", not there",
          access.other && ` ⇄ ${nearName(access.other)}`))),
      found.length > ACCESSES_SHOWN && element("p.faint", `and ${grouped(found.length - ACCESSES_SHOWN)} more`)));
  }
}

function processButton(id, showProcess) {
  return element("button.quiet", {disabled: !processById.has(id), onclick: () => showProcess(id)}, programOf(id));
}
