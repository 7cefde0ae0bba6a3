import { Report, failure } from "./report.cjs";

export default class {
  report = new Report("vitest");
  reported = new Set();
  isWhole = true;
  hasEnded = false;

  // Vitest 3 and later.
  onTestModuleEnd(module) {
    this.addFile(module.task);
  }

  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }

  // Vitest 3 and earlier.
  onFinished(files = []) {
    files.forEach((file) => this.addFile(file));
    if (this.isWhole && !this.hasEnded) this.report.write("ended");
    this.hasEnded = true;
  }

  addFile(file) {
    if (this.reported.has(file.id)) return;
    this.reported.add(file.id);
    const error = file.result?.errors?.[0];
    if (error) this.report.write("broken", { file: file.filepath, message: failure(error.message).message });
    if (!file.result && file.mode === "run") this.isWhole = false;
    for (const task of file.tasks) this.addTask(file.filepath, file.projectName ? [file.projectName] : [], task, error);
  }

  // `hookError` is from a `beforeAll` or `afterAll`, after which Vitest calls the tests skipped or passed.
  addTask(file, parents, task, hookError) {
    const names = [...parents, task.name];
    const error = task.result?.errors?.[0] ?? hookError;
    const state = task.result?.state ?? task.mode;
    if (task.tasks) {
      for (const child of task.tasks) this.addTask(file, names, child, error);
    } else if (state === "fail" || hookError) {
      const asserted = error?.name === "AssertionError" || error?.diff;
      this.report.case(file, names, "failed", failure(error?.message, asserted));
    } else if (state === "run" || state === "queued") {
      this.isWhole = false;
    } else {
      this.report.case(file, names, state === "pass" && !task.fails ? "passed" : "skipped");
    }
  }
}
