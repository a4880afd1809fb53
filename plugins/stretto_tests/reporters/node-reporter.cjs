// A reporter for `node --test`. It prints nothing.
const { resolve } = require("path");
const { fileURLToPath } = require("url");
const events = require("./events.cjs");

module.exports = async function* (source) {
  const emit = events.open();
  const reported = [];
  const begun = new Map();
  const printed = new Map();
  const filesWithTests = new Set();
  let complete = true;

  function note(type, data) {
    const file = data.file?.startsWith("file:") ? fileURLToPath(data.file) : data.file && resolve(data.file);
    // A file is itself reported as a test if it has none, or if its process fails.
    const isFile = data.nesting === 0 && resolve(data.name ?? "") === file;
    if (type === "test:stderr") {
      printed.set(file, ((printed.get(file) ?? "") + data.message).slice(-8000));
    } else if (type === "test:dequeue" || type === "test:complete") {
      const names = [...(begun.get(file) ?? []).slice(0, data.nesting), data.name];
      if (type === "test:dequeue" && !isFile) begun.set(file, names);
      emit(type === "test:dequeue" ? "enter" : "leave", { file, name: isFile ? "" : names.join(" > ") });
    } else if (type === "test:start") {
      reported.splice(data.nesting, Infinity, data.name);
    } else if (type === "test:pass" || type === "test:fail") {
      const error = data.details?.error;
      if (isFile) {
        if (error && filesWithTests.has(file)) complete = false;
        else if (error) emit("load", { file, message: events.describe(printed.get(file) ?? error) });
        return;
      }
      filesWithTests.add(file);
      const name = [...reported.slice(0, data.nesting), data.name].join(" > ");
      if (data.details?.type === "suite" && (!error || error.failureType === "subtestsFailed")) return;
      const isSet = (mark) => mark !== undefined && mark !== false;
      const outcome = isSet(data.todo) ? "skipped" : error ? "failed" : isSet(data.skip) ? "skipped" : "passed";
      emit("start", { file, name });
      emit("result", { file, name, outcome, message: error ? events.describe(error.cause ?? error) : "" });
    }
  }

  // On SIGTERM Node fails the tests that are running and ends in good order, which would hide what they were.
  let ending = false;
  if (process.listenerCount("SIGTERM")) process.prependListener("SIGTERM", () => (ending = true));
  for await (const { type, data } of source) {
    try {
      if (!ending) note(type, data);
    } catch {
      complete = false;
    }
  }
  emit("end", { complete: complete && !ending });
};
