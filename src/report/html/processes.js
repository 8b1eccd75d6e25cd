// The section on processes: their tree, on a timeline.

const hasFailed = ({exit}) => Boolean(exit && (exit.code || exit.signal));

function exitWords({exit, survivor}) {
  if (survivor) return `${survivor} after the command had ended`;
  if (!exit) return "not seen to end";
  return exit.signal ? `killed by signal ${exit.signal}` : `exited with ${exit.code}`;
}

class Timeline {
  constructor(showFiles) {
    this.span = run.processes.reduce((most, {start_ms, wall_ms}) => Math.max(most, start_ms + wall_ms), 0.001);
    this.showFiles = showFiles;
    this.nodeOf = new Map();
    for (const process of run.processes) {
      this.nodeOf.set(process.id, {process, parent: this.nodeOf.get(process.parent) ?? null, open: true});
    }
    this.detail = element("aside");
    this.tree = new Tree([...this.nodeOf.values()], {
      label: "Processes", rows: Math.max(9, Math.min(run.processes.length, 18)),
      draw: (node, twisty) => this.drawRow(node, twisty),
      onchoose: ({process}) => this.describe(process),
      onactivate: ({process}) => showFiles(process),
    });
    this.search = searchBox("Search commands", this.tree.list, (words) => this.filter(words));
    this.count = element("span.faint.count");
    this.node = element("div.panel.timeline",
      element("header", this.search, this.count),
      element("div.split", element("div", this.axis(), this.tree.list.node), this.detail),
      element("footer.legend", element("span", element("span.swatch.busy"), " share of time on a processor"),
        element("span", element("span.swatch.idle"), " waiting"),
        run.network_closed && element("span", element("span.swatch.closed"), " after a secret was read"),
        keyHints("↑ ↓: choose", "← →: fold", "Enter: its files")));
    this.filter([]);
    this.describe(run.processes[0]);
  }

  share(ms) { return `${100 * ms / this.span}%`; }

  axis() {
    const unit = 10 ** Math.floor(Math.log10(this.span / 6));
    const step = [1, 2, 5, 10].map((factor) => factor * unit).find((each) => this.span / each <= 6);
    const ticks = Array.from({length: Math.ceil(this.span / step - 0.4)}, (_, index) => {
      const ms = Number((index * step).toPrecision(3));
      const tick = element("span", ms >= 1000 ? `${ms / 1000} s` : ms ? `${ms} ms` : "0");
      tick.style.left = this.share(ms);
      return tick;
    });
    this.tree.list.node.style.setProperty("--step", this.share(step));
    this.tree.list.node.style.setProperty("--closed", this.share(run.network_closed?.at_ms ?? this.span));
    return element("div.axis", {ariaHidden: true}, element("span.label"), element("span.track", ticks), element("span.time"));
  }

  filter(words) {
    const textOf = (node) => node.text ??= `${node.process.name} ${node.process.argv.join(" ")} ${node.process.pid}`.toLowerCase();
    const count = this.tree.filter((node) => words.every((word) => textOf(node).includes(word)));
    for (const node of this.tree.nodes) node.open = true;
    this.count.textContent = plural(count, "process", "processes");
    this.tree.refresh(0);
  }

  drawRow({process, matches}, twisty) {
    const busy = element("span.busy");
    const bar = element(`span.idle${hasFailed(process) ? ".failed" : ""}`, busy);
    Object.assign(bar.style, {left: this.share(process.start_ms), width: this.share(process.wall_ms)});
    busy.style.height = `${Math.min(100, 100 * (process.user_ms + process.system_ms) / (process.wall_ms || 1))}%`;
    return element(`div${matches ? "" : ".faint"}`,
      element("span.label", twisty, element("strong", process.name), " ",
        element("span.faint", process.argv.slice(1, 40).join(" ").slice(0, 200))),
      element("span.track", bar), element("span.time", duration(process.wall_ms)));
  }

  describe(process) {
    this.detail.replaceChildren(
      element("h3", process.name, " ", tag(hasFailed(process) ? "bad" : "neutral", exitWords(process))),
      facts(
        ["Time", `${duration(process.wall_ms)}, from ${duration(process.start_ms)}`],
        ["CPU", `${duration(process.user_ms)} user, ${duration(process.system_ms)} system`],
        ["Memory", size(process.max_rss_kb * 1024)],
        ["I/O", `read ${size(process.read_bytes)}, wrote ${size(process.write_bytes)}`],
        ["Pid", process.pid],
        ["Program", element("code", process.path)],
        process.script && ["Script", element("code", process.script)],
        ["Command", element("code", process.argv.join(" "))]));
    if (data.paths.length) {
      this.detail.firstChild.after(element("button.quiet", {onclick: () => this.showFiles(process)}, "Show its files"));
    }
  }

  showProcess(id) {
    this.search.value = "";
    this.filter([]);
    this.tree.choose(this.nodeOf.get(id));
    goTo("processes", this.tree.list.node);
  }
}
