import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Report, failure } from "./report.cjs";

export default async function* (events) {
  const report = new Report("node");
  const names = [];
  const errorOutput = new Map();
  let unfinished = 0;

  for await (const { type, data } of events) {
    const file = data?.file?.startsWith("file:") ? fileURLToPath(data.file) : resolve(data?.file ?? "/");
    // Node reports a file as a test of its own when it crashes or declares no test.
    const isFile = data?.nesting === 0 && resolve(data.name ?? "") === file;
    if (type === "test:stderr") {
      errorOutput.set(file, ((errorOutput.get(file) ?? "") + data.message).slice(-4000));
    } else if (type === "test:dequeue" && !isFile) {
      unfinished += 1;
    } else if (type === "test:start") {
      names.splice(data.nesting, Infinity, data.name);
    } else if ((type === "test:pass" || type === "test:fail") && isFile) {
      addFile(report, file, data.details.error, errorOutput.get(file) ?? "");
    } else if (type === "test:pass" || type === "test:fail") {
      unfinished -= 1;
      addTest(report, file, [...names.slice(0, data.nesting), data.name], data);
    }
  }
  if (unfinished <= 0) report.write("ended");
}

function addFile(report, file, error, output) {
  const message = /^\w*Error\b.*/m.exec(output)?.[0] ?? error?.message;
  const isScript = !readFileSync(file, "utf8").includes("node:test");
  if (isScript) {
    const why = error && failure(message, message.startsWith("AssertionError"));
    report.case(file, ["(script)"], error ? "failed" : "passed", why);
  } else if (error) {
    report.write("broken", { file, message });
  }
}

function addTest(report, file, names, { skip, todo, details: { type, error } }) {
  const isSkipped = skip !== undefined || todo !== undefined;
  const failedWithin = error?.failureType === "subtestsFailed";
  const asserted = failedWithin || error?.cause?.code === "ERR_ASSERTION";
  const why = error && failure(error.cause?.message ?? error.message, asserted);
  if (type !== "suite") {
    report.case(file, names, isSkipped ? "skipped" : error ? "failed" : "passed", isSkipped ? {} : why);
  } else if (error && !failedWithin && !isSkipped) {
    report.write("broken", { file, message: why.message }); // A hook threw, or the suite's own body.
  }
}
