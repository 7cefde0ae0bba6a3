// Preloaded into AVA's main process. AVA has no reporter API, so this listens to the status of its run.
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { Report, failure } = require("./report.cjs");

const BREAKS_A_FILE = /^(hook-failed|uncaught-exception|unhandled-rejection|worker-failed|missing-ava-import)$/;

function messageOf({ type, err = {} }) {
  const details = (err.formattedDetails ?? err.values ?? []).flatMap(({ label, formatted }) => [label, formatted]);
  return [err.message ?? err.originalError?.message, ...details].filter(Boolean).join("\n") || type;
}

function take(report, event) {
  const { type, testFile: file = "", title } = event;
  const message = messageOf(event);
  if (type === "test-passed") {
    report.case(file, [title], event.knownFailing ? "skipped" : "passed");
  } else if (type === "test-failed") {
    report.case(file, [title], "failed", failure(message, !/(thrown in|returned by) test/.test(message)));
  } else if (type === "selected-test" && (event.skip || event.todo)) {
    report.case(file, [title], "skipped");
  } else if (BREAKS_A_FILE.test(type)) {
    report.write("broken", { file, message: failure(message).message });
  } else if (/^(timeout|interrupt|process-exit|internal-error)$/.test(type)) {
    report.write("cut", { why: `AVA stopped early (${type})` });
  }
}

// Workers would inherit it.
process.execArgv.splice(process.execArgv.indexOf(__filename) - 1, 2);

const entry = path.dirname(fs.realpathSync(process.argv[1]));
const status = ["lib", "../lib"].map((folder) => path.join(entry, folder, "run-status.js")).find(fs.existsSync);
if (status) {
  import(pathToFileURL(status)).then(({ default: { prototype } }) => {
    const report = new Report("ava");
    const { emitStateChange } = prototype;
    prototype.emitStateChange = function (event) {
      take(report, event);
      return emitStateChange.call(this, event);
    };
    process.on("exit", () => report.write("ended"));
  });
}
