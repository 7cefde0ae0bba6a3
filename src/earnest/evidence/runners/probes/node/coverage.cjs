// Preloaded into every Node process of a check. It asks V8 which of the changed lines ran.
const childProcess = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const threads = require("node:worker_threads");
const vm = require("node:vm");
const { LineReader } = require("./covered-lines.cjs");

// Kept here, because tests may mock them.
const { appendFileSync, existsSync, readFileSync, readdirSync } = fs;
const now = Date.now;

const folder = process.env.EARNEST_COVERAGE;
const RUNS_NO_TESTS = /^(npm|npx|pnpm|yarn|corepack|tsc|eslint|prettier|c8)\b/;
const entry = process.argv[1] ?? "";
const isWorker = Boolean(process.send) && entry.includes("node_modules");
const id = `${process.pid}-${threads.threadId}-${now()}`;

function report(type, fields) {
  // A process may outlive its check.
  if (existsSync(folder)) appendFileSync(`${folder}/node.lines`, `${JSON.stringify({ type, ...fields })}\n`);
}

// Calls `before` ahead of a method, which otherwise stays as it is.
function intercept(owner, name, before) {
  owner[name] = new Proxy(owner[name], {
    apply(method, self, args) {
      before(args);
      return Reflect.apply(method, self, args);
    },
  });
}

class Recorder {
  constructor(session) {
    const prototype = Object.getPrototypeOf(session);
    const { post } = prototype;
    // A session in its own thread answers at once.
    this.ask = (method, params) => {
      let answer;
      post.call(session, method, params, (_, result) => (answer = result));
      return answer;
    };
    this.reader = new LineReader(JSON.parse(readFileSync(`${folder}/watched.json`, "utf8")), this.ask, report);
    this.spent = 0;
    this.started = now();
    // Taking V8's counts resets them. So where the project measures too, its counts are read, not taken.
    this.dumps = process.env.NODE_V8_COVERAGE && path.resolve(process.env.NODE_V8_COVERAGE);
    this.isShared = false;
    intercept(prototype, "post", (args) => this.overhear(args));
    if (!this.dumps) {
      this.ask("Profiler.enable");
      this.ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
    }
  }

  overhear(args) {
    const callback = args[args.length - 1];
    if (args[0] === "Profiler.startPreciseCoverage") this.isShared = true;
    if (args[0] === "Profiler.takePreciseCoverage" && typeof callback === "function") {
      args[args.length - 1] = (error, answer) => {
        if (answer) this.reader.read(answer.result);
        callback(error, answer);
      };
    }
  }

  take() {
    if (this.isShared) return;
    const start = now();
    this.reader.read(this.dumps ? this.dump() : (this.ask("Profiler.takePreciseCoverage")?.result ?? []));
    this.spent += now() - start;
  }

  // Tells test files apart, as far as that costs no more than a twentieth of the run.
  takeIfCheap() {
    if (this.spent * 20 <= now() - this.started) this.take();
  }

  dump() {
    const own = new RegExp(`^coverage-${process.pid}-\\d+-${threads.threadId}\\.json$`);
    require("node:v8").takeCoverage();
    const names = readdirSync(this.dumps).filter((name) => own.test(name));
    return names.flatMap((name) => JSON.parse(readFileSync(path.join(this.dumps, name), "utf8")).result);
  }
}

// Jest and Vitest may kill a worker as soon as it has sent the result of a test file.
function endsTestFile(message) {
  if (Array.isArray(message)) return "JEST_WORKER_ID" in process.env && message[0] === 0;
  return message?.type === "testfileFinished" || (message?.taskId !== undefined && "result" in message);
}

function takeAtEachEnd(recorder) {
  let hasFinished = false;
  const finish = () => {
    hasFinished = true;
    recorder.take();
    report("exited", { process: id });
  };
  // After the project's own exit handlers, unless one of them ends the process at once.
  if (process.reallyExit) intercept(process, "reallyExit", () => hasFinished || finish());
  const emit = process.emit;
  process.emit = function (event, ...args) {
    try {
      return emit.call(this, event, ...args);
    } finally {
      if (event === "exit") finish();
    }
  };
  const onMessage = ([message]) => endsTestFile(message) && recorder.take();
  if (!threads.isMainThread) intercept(threads.MessagePort.prototype, "postMessage", onMessage);
  else if (isWorker) intercept(process, "send", onMessage);
  if (/^jest\b/.test(path.basename(entry))) intercept(vm, "createContext", () => recorder.takeIfCheap());
}

// A test may give the Node that it starts an environment of its own.
function followChildren() {
  const preload = `--require ${JSON.stringify(__filename)}`;
  const withPreload = (env) => ({
    ...env,
    EARNEST_COVERAGE: folder,
    NODE_OPTIONS: env.NODE_OPTIONS?.includes(__filename) ? env.NODE_OPTIONS : `${preload} ${env.NODE_OPTIONS ?? ""}`,
  });
  for (const name of ["spawn", "spawnSync", "execFile", "execFileSync", "exec", "execSync", "fork"]) {
    intercept(childProcess, name, (args) => {
      const at = args.findIndex((argument) => argument?.env);
      const startsNode = name === "fork" || /\b(node|tsx|npx)\b|\.[cm]?[jt]s\b/.test(String(args[0]));
      if (at > 0 && startsNode) args[at] = { ...args[at], env: withPreload(args[at].env) };
    });
  }
  threads.Worker = new Proxy(threads.Worker, {
    construct(Worker, args, subclass) {
      const worker = Reflect.construct(Worker, args, subclass);
      const why = "A test stops a worker thread, which loses V8's counts.";
      if (!/node_modules|^node:/.test(String(args[0]))) {
        intercept(worker, "terminate", () => report("gap", { family: "javascript", why }));
      }
      return worker;
    },
  });
}

function connect() {
  try {
    const session = new (require("node:inspector").Session)();
    session.connect();
    return session;
  } catch {
    return null; // `node --test` gives only its children an inspector. A test file without counts is noticed later.
  }
}

const session = folder && existsSync(folder) && !RUNS_NO_TESTS.test(path.basename(entry)) && connect();
if (session) {
  takeAtEachEnd(new Recorder(session));
  followChildren();
  // Any process but a runner's worker must be heard from again, or its counts are lost.
  report("instrumented", { family: "javascript", process: threads.isMainThread && !isWorker ? id : "" });
}

// A name that is no file's keeps this out of the project's own coverage report.
//# sourceURL=earnest:coverage
