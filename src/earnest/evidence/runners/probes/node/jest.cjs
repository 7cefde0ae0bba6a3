const { Report, failure } = require("./report.cjs");

module.exports = class {
  onRunStart() {
    this.report = new Report("jest");
  }

  onTestResult(test, { testFilePath: file, testResults, testExecError, failureMessage }) {
    const project = test.context.config.displayName?.name;
    for (const { ancestorTitles, title, status, failureMessages, failureDetails } of testResults) {
      const names = [...(project ? [project] : []), ...ancestorTitles, title];
      if (status === "failed") {
        const opening = failureMessages[0]?.slice(0, 80);
        const asserted = failureDetails?.[0]?.matcherResult || /expect\(|assert/i.test(opening);
        this.report.case(file, names, status, failure(failureMessages[0], asserted));
      } else {
        this.report.case(file, names, status === "passed" ? "passed" : "skipped");
      }
    }
    if (testExecError) {
      this.report.write("broken", { file, message: failure(testExecError.message || failureMessage).message });
    }
  }

  onRunComplete(_, { wasInterrupted }) {
    if (!wasInterrupted) this.report.write("ended");
  }
};
