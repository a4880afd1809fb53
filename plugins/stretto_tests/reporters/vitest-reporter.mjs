import { createRequire } from "node:module";

// Through Node, since Vite would read it as an ES module.
const events = createRequire(import.meta.url)("./events.cjs");
const describe = (task) => (task.result?.errors ?? []).map(events.describe).join("\n");
const place = (test) => ({ file: test.module.moduleId, name: test.fullName });

export default class Reporter {
  onInit(vitest) {
    this.emit = events.open();
    this.config = vitest.config;
    // One failure must not hide the other tests.
    for (const { config } of [vitest, ...(vitest.projects ?? [])]) config.bail = 0;
  }

  onTestModuleQueued(module) {
    this.emit("enter", { file: module.moduleId });
  }

  onTestModuleEnd(module) {
    this.emit("leave", { file: module.moduleId });
  }

  onTestCaseReady(test) {
    this.emit("enter", place(test));
  }

  onTestCaseResult(test) {
    this.emit("leave", place(test));
  }

  onTestRunEnd(modules, errors, reason) {
    this.interrupted = reason === "interrupted";
    this.onFinished(modules.map((module) => module.task), errors);
  }

  // All that Vitest calls before version 3.
  onFinished(files = [], errors = []) {
    if (this.ended) return;
    this.ended = true;
    for (const file of files) {
      if (file.tasks.length) this.report(file.filepath, file, [], "");
      else if (file.result?.state === "fail") this.emit("load", { file: file.filepath, message: describe(file) });
      else if (!file.result && file.mode === "run") this.interrupted = true;
    }
    // They fail the run and no test, so a test that fails already would hide them.
    if (errors.length && !this.config.dangerouslyIgnoreUnhandledErrors)
      this.emit("result", { name: "Unhandled errors", outcome: "failed", message: errors.map(events.describe).join("\n") });
    this.emit("end", { complete: !this.interrupted });
  }

  // A suite's own error is from a hook, and fails its tests.
  report(file, task, names, inherited) {
    const message = describe(task) || inherited;
    if (task.tasks) {
      for (const child of task.tasks) this.report(file, child, [...names, child.name], message);
      return;
    }
    const state = task.result?.state ?? task.mode;
    const pass = task.fails ? "skipped" : "passed";
    const outcome = inherited ? "failed" : { pass, fail: "failed", skip: "skipped", todo: "skipped" }[state];
    const name = names.join(" > ");
    this.emit("start", { file, name });
    if (outcome) this.emit("result", { file, name, outcome, message: outcome === "failed" ? message : "" });
    else this.interrupted = true;
  }
}
