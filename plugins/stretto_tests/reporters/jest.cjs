// A preload that adds itself to Jest's reporters. `--reporters` would drop those that the project has set.
var events = require("./events.cjs");
var Module = require("module");

function Reporter() {}
module.exports = Reporter;

function place(test, result) {
  return { file: test.path, name: result.ancestorTitles.concat(result.title).join(" > ") };
}

Reporter.prototype = {
  onRunStart: function () {
    this.emit = events.open();
    this.files = 0;
  },
  onTestStart: function (test) {
    this.emit("enter", { file: test.path });
  },
  onTestCaseStart: function (test, result) {
    this.emit("enter", place(test, result));
  },
  onTestCaseResult: function (test, result) {
    this.emit("leave", place(test, result));
  },
  onTestResult: function (test, file) {
    var emit = this.emit;
    this.files++;
    emit("leave", { file: test.path });
    file.testResults.forEach(function (result) {
      var fields = place(test, result);
      emit("start", fields);
      fields.outcome = result.status === "passed" || result.status === "failed" ? result.status : "skipped";
      if (result.failing && result.status === "passed") fields.outcome = "skipped";
      fields.message = events.describe((result.failureMessages || []).join("\n"));
      emit("result", fields);
    });
    if (file.testExecError) {
      var message = events.describe(file.testExecError.message ? file.testExecError : file.failureMessage);
      emit(file.testResults.length ? "result" : "load", { file: test.path, outcome: "failed", message: message });
    }
  },
  onRunComplete: function (contexts, all) {
    (this.emit || events.open())("end", { complete: (this.files || 0) >= all.numTotalTestSuites });
  },
  getLastError: function () {},
};

function withReporter(configs) {
  var config = configs.globalConfig;
  var reporters = (config.reporters || [["default", {}]]).concat([[__filename, {}]]);
  // One failure must not hide the other tests.
  var changes = { reporters: reporters, bail: 0, testNamePattern: events.only || config.testNamePattern };
  var globalConfig = Object.freeze(Object.assign({}, config, changes));
  return Object.assign({}, configs, { globalConfig: globalConfig });
}

if (process.env.STRETTO_REPORT_JEST === __dirname) {
  var load = Module._load;
  Module._load = function (request, parent) {
    var loaded = load.apply(this, arguments);
    if (request !== "jest-config" || !/@jest[\\/]core/.test(parent && parent.filename)) return loaded;
    var readConfigs = function () {
      var configs = loaded.readConfigs.apply(loaded, arguments);
      if (!process.env.STRETTO_REPORT_JEST) return configs;
      return configs.then ? configs.then(withReporter) : withReporter(configs);
    };
    return Object.assign({}, loaded, { readConfigs: readConfigs });
  };
}
