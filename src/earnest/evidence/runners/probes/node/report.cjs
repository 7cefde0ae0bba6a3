// What the JavaScript reporters share: a report that is on disk after every line.
const fs = require("node:fs");
const path = require("node:path");

class Report {
  constructor(runner) {
    const name = `${Date.now()}000000-${process.pid}.events`;
    this.file = fs.openSync(path.join(process.env.EARNEST_REPORT_TO, name), "a");
    this.write("started", { runner, narrowed: "EARNEST_NARROWED" in process.env });
    // The runner has read Earnest's flags by now. Tests that share its process must see only the command's.
    if (["jest", "vitest", "mocha"].includes(runner) && process.env.EARNEST_ARGUMENTS) {
      process.argv.splice(2, Infinity, ...JSON.parse(process.env.EARNEST_ARGUMENTS));
    }
  }

  write(type, fields) {
    // A lone surrogate, in a test's name or in a message that was cut, is not valid JSON to Earnest.
    const valid = (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
    fs.writeSync(this.file, JSON.stringify({ type, ...fields }, valid) + "\n");
  }

  case(file, names, status, failure = {}) {
    this.write("case", { file, name: names.join(" > "), status, ...failure });
  }
}

function failure(message, isAssertion) {
  const withoutStack = String(message).split(/\n\s+at /)[0];
  return { how: isAssertion ? "assertion" : "exception", message: withoutStack.slice(0, 2000) };
}

module.exports = { Report, failure };
