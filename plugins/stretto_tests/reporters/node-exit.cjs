// `node --test` passes a file whose process exits with 0, even in the middle of a test.
if (process.env.NODE_TEST_CONTEXT && !process.env.STRETTO_IN_NODE_TEST) {
  // A child that a test forks is given this preload too, and may exit as it likes.
  process.env.STRETTO_IN_NODE_TEST = "1";
  const { writeFileSync } = require("fs");
  const exit = process.exit;
  process.exit = function (...args) {
    try {
      // `--test-force-exit` calls it too.
      if (!/node:internal/.test(new Error().stack.split("\n")[2])) writeFileSync(`${__dirname}/exited`, "");
    } catch {}
    return exit.apply(this, args);
  };
}
