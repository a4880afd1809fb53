// A preload that listens to Mocha's runner, so that the project's own reporter stays.
var events = require("./events.cjs");
var emitter = require("events").prototype;
var original = emitter.emit;
var emit, loading, loadError;

function place(test) {
  return { file: test.file || (test.parent && test.parent.file), name: test.titlePath().join(" > ") };
}

function result(test, outcome, error) {
  emit("result", Object.assign(place(test), { outcome: outcome, message: error ? events.describe(error) : "" }));
}

function walk(suite, visit) {
  visit(suite);
  (suite.suites || []).forEach(function (child) {
    walk(child, visit);
  });
}

function watch(runner) {
  function on(event, listener) {
    runner.on(event, function (test, error) {
      try {
        listener(test, error);
      } catch (fault) {}
    });
  }
  var failed = false;
  if (events.only) runner.grep(new RegExp(events.only));
  // One failure must not hide the other tests. Parallel workers cannot be told so.
  var bails = runner.suite._bail && runner.isParallelMode && runner.isParallelMode();
  walk(runner.suite, function (suite) {
    suite._bail = false;
  });
  on("test", function (test) {
    emit("start", place(test));
  });
  on("pass", function (test) {
    // `--dry-run` passes every test without running it.
    result(test, runner._opts && runner._opts.dryRun ? "skipped" : "passed");
  });
  on("pending", function (test) {
    emit("start", place(test));
    result(test, "skipped");
  });
  on("fail", function (test, error) {
    var hidden = [];
    failed = true;
    // The tests behind a failed hook are never mentioned.
    if (test.type === "hook") {
      walk(test.parent, function (suite) {
        (suite.tests || []).forEach(function (other) {
          if (!other.state && !other.pending) hidden.push(other);
        });
      });
    }
    (hidden.length ? hidden : [test]).forEach(function (one) {
      result(one, "failed", error);
    });
  });
  on("end", function () {
    emit("end", { complete: !runner._abort && !(bails && failed) });
  });
}

// Mocha prints the error of a file that cannot load, and exits without an event.
function watchLoading() {
  var print = console.error;
  console.error = function () {
    if (loading) loadError = [].slice.call(arguments).map(events.describe).join(" ");
    return print.apply(this, arguments);
  };
  process.on("exit", function () {
    if (loading) emit("load", { file: loading, message: loadError });
  });
}

var isMocha = /[\\/](_?mocha(\.[cm]?js)?|mocha[\\/]lib[\\/]cli[\\/]cli(\.[cm]?js)?)$/.test(process.argv[1] || "");

if (process.env.STRETTO_REPORT_MOCHA === __dirname && isMocha) {
  // Its classes are in other files in each version, but they are always event emitters.
  emitter.emit = function (event, context, file) {
    if (event === "pre-require" && this.root && file) {
      if (!emit) watchLoading();
      emit = emit || events.open();
      loading = file;
    } else if (event === "post-require" && this.root) {
      loading = undefined;
    } else if (event === "start" && this.suite && this.suite.root) {
      emitter.emit = original;
      emit = emit || events.open();
      watch(this);
    }
    return original.apply(this, arguments);
  };
}
