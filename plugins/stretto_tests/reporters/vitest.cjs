// A preload that adds a reporter to Vitest's arguments, since `npm test -- …` reaches only a script's last command.
var argv = process.argv;
var isVitest = /[\\/](\.bin[\\/]vitest|vitest[\\/]vitest\.mjs)$/.test(argv[1] || "");

if (process.env.STRETTO_REPORT_VITEST === __dirname && isVitest && !/^(bench|list|init)$/.test(argv[2])) {
  var added = ["--reporter=" + __dirname + "/vitest-reporter.mjs"];
  var hasReporter = argv.some(function (word) {
    return /^--reporters?(=|$)/.test(word);
  });
  if (!hasReporter) added.unshift("--reporter=default");
  var events = require("./events.cjs");
  if (events.only && !/ (-t|--testNamePattern)/.test(argv.join(" "))) added.push("--testNamePattern=" + events.only);
  var end = argv.indexOf("--");
  argv.splice.apply(argv, [end < 0 ? argv.length : end, 0].concat(added));
  events.silenceNestedRuns();
}
