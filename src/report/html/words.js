// The report, and the phrases that the sections share.

const run = data.run;
const processById = new Map(run.processes.map(
  (process, index) => [process.id, Object.assign(process, {name: data.programs[index]})]));

const programOf = (id) => processById.get(id)?.name ?? `process ${id}`;
const lastName = (path) => path.slice(path.lastIndexOf("/") + 1);
const nearName = (path) => path.startsWith(`${run.cwd}/`) ? path.slice(run.cwd.length + 1) : path;
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const tag = (tone, ...contents) => element(`span.tag.${tone}`, contents);

function size(bytes) {
  const step = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
  return step ? `${(bytes / 1024 ** step).toFixed(1)} ${"KMGT"[step - 1]}iB` : plural(bytes, "byte");
}

// "a, b and c", or "a, b, c and 4 more"
function series(words, most = 3) {
  const shown = words.length > most ? [...words.slice(0, most), `${grouped(words.length - most)} more`] : words;
  return [shown.slice(0, -1).join(", "), shown.at(-1)].filter(Boolean).join(" and ");
}

// "png.c:212" or "gzip+0x4f20"
function placeName({file, line, module, offset = 0}) {
  if (file !== undefined) return `${lastName(file)}:${line}`;
  return `${module === undefined ? "" : `${lastName(module)}+`}0x${offset.toString(16)}`;
}

// Sets apart the flag that would allow something, so that one click takes it.
function withRemedy(why) {
  const [, before, flag, after] = /^(.*?; allow with )(--.*?)( in place of that rule)?$/.exec(why) ?? [, why];
  return [before, flag && element("code.remedy", flag), after];
}

// Pairs of a label and its contents; false is left out.
function facts(...pairs) {
  return element("dl", pairs.filter(Boolean).map(([label, ...contents]) => [element("dt", label), element("dd", contents)]));
}

// The value for key, which make() gives if the map has none yet.
function lookUp(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}
