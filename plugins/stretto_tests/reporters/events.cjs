// Writes the events that runners/events.py reads. Every Node loads the preloads, so they are in ES5.
var fs = require("fs");
var write = fs.writeSync;
var stringify = JSON.stringify;
var opened = 0;

// A pattern for the names of the only tests that are wanted; empty if all are.
exports.only = JSON.parse(process.env.STRETTO_REPORT_ONLY || "[]")
  .map(function (name) {
    return name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  })
  .join("|");

// Workers, and runners that a test starts, are not to report.
exports.silenceNestedRuns = function () {
  Object.keys(process.env).forEach(function (name) {
    if (name.indexOf("STRETTO_REPORT_") === 0) delete process.env[name];
  });
};

// Gives the function that writes an event, which never throws.
exports.open = function () {
  var file;
  try {
    file = fs.openSync(__dirname + "/" + Date.now() + "-" + process.pid + "-" + opened++ + ".jsonl", "a");
  } catch (error) {}
  exports.silenceNestedRuns();
  return function (event, fields) {
    try {
      fields.event = event;
      write(file, stringify(fields) + "\n");
    } catch (error) {}
  };
};

// An error's text, with only the first frame that is in the project's own code.
exports.describe = function (error) {
  var text = String((error && error.stack) || (error && error.message) || error);
  if (error && error.message && text.indexOf(error.message) < 0) text = error.message + "\n" + text;
  var framed = false;
  var lines = text.split("\n").filter(function (line) {
    if (!/^\s+at /.test(line)) return true;
    if (framed || /node_modules|node:|<anonymous>\)/.test(line)) return false;
    return (framed = true);
  });
  return lines.join("\n").slice(0, 8000);
};
