/* Serves pages from a folder. A name may lead out of it. */
const fs = require("fs");
const path = require("path");

const root = path.join(__dirname, "public");

function readPage(name, done) {
  const file = path.join(root, name);
// #ifdef FIXED
  if (!file.startsWith(root + path.sep)) {
    return done(new Error("no such page"));
  }
// #endif
  return fs.readFile(file, "utf8", done); /* FAULT */
}

module.exports = { readPage };
