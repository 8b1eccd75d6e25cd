"use strict";
// What all of weir's pages share. Nothing here parses markup, so text from the data stays text.

const data = JSON.parse(document.getElementById("data").textContent);

// Shows the characters that would hide or reorder the text around them.
function visible(text) {
  return String(text).replace(/[^\P{Cc}\t]|[\p{Cf}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u{${character.codePointAt(0).toString(16)}}`);
}

// element("td.number", {title: "t"}, "text", node, [more]); null and false are left out.
function element(name, ...contents) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const content of contents.flat(Infinity)) {
    if (content instanceof Node) node.append(content);
    else if (typeof content === "object") Object.assign(node, content);
    else if (content !== false && content !== undefined) node.append(visible(content));
  }
  return node;
}

// Only web addresses and places in the page become links.
function link(address, text) {
  const isSafe = /^(https?:\/\/|#)/.test(address);
  return isSafe ? element("a", {href: address, rel: "noreferrer"}, text) : element("span", text);
}

// A heading or a cell that is not an element gets a plain one.
function table(headings, rows) {
  const row = (tag, cells) => element("tr", cells.map(
    (cell) => cell instanceof HTMLTableCellElement ? cell : element(tag, cell)));
  return element("div.scrolls", element("table",
    element("thead", row("th", headings)),
    element("tbody", rows.map((cells) => row("td", cells)))));
}

// Each part has a count, a tone and a label.
function bar(parts) {
  const present = parts.filter((part) => part.count);
  const words = (part) => `${part.count} ${part.label}`;
  return element("div.bar", {role: "img", ariaLabel: present.map(words).join(", ")},
    present.map((part) => {
      const node = element(`span.${part.tone}`, {title: words(part)}, part.count);
      node.style.flexGrow = part.count;
      return node;
    }));
}

const grouped = (number) => number.toLocaleString("en");
const plural = (count, one, many = `${one}s`) => `${grouped(count)} ${count === 1 ? one : many}`;

function duration(ms) {
  if (ms < 9.95) return `${ms.toFixed(1)} ms`;
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  return ms < 120000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60000)} min`;
}

function show(...contents) {
  document.getElementById("page").replaceChildren(element("div", contents));
}
