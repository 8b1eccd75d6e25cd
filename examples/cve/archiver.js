/* Packs a folder. Its name reaches a shell. */
const childProcess = require("child_process");

function pack(folder, done) {
// #ifdef FIXED
  childProcess.execFile("tar", ["-cf", "out.tar", "--", folder], done);
// #else
  childProcess.exec("tar -cf out.tar " + folder, done); /* FAULT */
// #endif
}

module.exports = { pack };
