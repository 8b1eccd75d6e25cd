/* Reads a list of options. The text is run as code. */
function parseOptions(text) {
// #ifdef FIXED
  const options = JSON.parse(text);
// #else
  const options = eval("(" + text + ")"); /* FAULT */
// #endif
  return Object.assign({ colour: true }, options);
}

module.exports = { parseOptions };
