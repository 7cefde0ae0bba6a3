// Loaded by Mocha's `--require`. It listens beside the project's own reporter, since Mocha takes only one.
const { createRequire } = require("node:module");
const { Report, failure } = require("./report.cjs");

// A suite that threw while it was defined stays open, and would lend its title to the next file's tests.
function titles(test) {
  if (!test.parent?.suites) return test.titlePath(); // It comes from a worker.
  const own = [test.title];
  for (let suite = test.parent; !suite.root; suite = suite.parent) {
    if (suite.file === test.file) own.unshift(suite.title);
  }
  return own;
}

function listen(runner, report) {
  runner.on("pass", (test) => report.case(test.file ?? "", titles(test), "passed"));
  runner.on("pending", (test) => report.case(test.file ?? "", titles(test), "skipped"));
  runner.on("fail", (test, error) => {
    const why = failure(error?.message || error, /assert/i.test(error?.name));
    if (test.type === "test" && test.file) report.case(test.file, titles(test), "failed", why);
    else report.write("broken", { file: test.file ?? test.parent?.file ?? "", message: why.message });
  });
  runner.on("end", () => report.write("ended"));
}

function watch({ prototype }) {
  const report = new Report("mocha");
  const { run, loadFilesAsync } = prototype;
  let unloaded = 0;

  // Mocha itself stops at the first file that does not load.
  if (loadFilesAsync) {
    prototype.loadFilesAsync = async function (...options) {
      const { files } = this;
      for (const file of files) {
        this.files = [file];
        await loadFilesAsync.apply(this, options).catch((error) => {
          unloaded += 1;
          console.error(error);
          report.write("broken", { file, message: failure(error).message });
        });
      }
      this.files = files;
      this.lazyLoadFiles?.(true);
    };
  }
  prototype.run = function (done) {
    Object.assign(prototype, { run, loadFilesAsync }); // Tests may use Mocha themselves.
    const runner = run.call(this, (failures) => done?.(failures + unloaded));
    listen(runner, report);
    return runner;
  };
}

if (!process.env.MOCHA_WORKER_ID) {
  const mocha = createRequire(require("node:fs").realpathSync(process.argv[1]))("mocha");
  watch(mocha.Mocha ?? mocha);
}
