// Turns V8's counts, which go by positions in the code that ran, into lines of the changed files.
const { existsSync, readFileSync, statSync } = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
// What Jest and Vitest put before a module's first line, unknown to its source map.
const WRAPPER = /^(\(\{"Object\.<anonymous>":function\(.*?\)\{|'use strict';async \(.*?\)=>\{\{)/;

class LineReader {
  constructor({ tree, lines, checked_out: checkedOut }, ask, report) {
    Object.assign(this, { tree, lines, checkedOut, ask, report });
    this.relevant = new Map();
    this.tables = new Map();
  }

  read(scripts) {
    const own = scripts.map((script) => ({ ...script, file: fileOf(script.url) })).filter(({ file }) => this.isOwn(file));
    const loaded = [...new Set(own.map(({ file }) => file))];
    this.report("loaded", { files: loaded });
    for (const script of own.filter(({ file }) => this.isRelevant(file))) {
      const ranges = script.functions.flatMap((entry) => entry.ranges);
      for (const [file, positions] of this.tableOf(script)) {
        const ran = [...positions.keys()].filter((line) => positions.get(line).some((at) => countAt(ranges, at)));
        const missed = [...positions.keys()].filter((line) => !ran.includes(line));
        this.report("lines", { file, ran, missed, after_loaded: loaded });
      }
    }
    if (this.isDebugging) this.ask("Debugger.disable");
    this.isDebugging = false;
  }

  isOwn(file) {
    return file.startsWith(`${this.tree}/`) && !file.includes("/node_modules/", this.tree.length);
  }

  watched(file) {
    return this.lines[path.relative(this.tree, file)];
  }

  // A changed file, or one that was built from a changed file.
  isRelevant(file) {
    if (!this.relevant.has(file)) {
      const exists = existsSync(file) && statSync(file).isFile();
      const map = exists && sourceMapOf(readFileSync(file, "utf8"), file);
      if (exists && !map && statSync(file).mtimeMs > this.checkedOut) {
        const why = `The tests run ${path.relative(this.tree, file)}, which was built without a source map.`;
        this.report("gap", { family: "javascript", why, if_never_loaded: true });
      }
      this.relevant.set(file, Boolean(this.watched(file) || (map && map.files.some((it) => this.watched(it)))));
    }
    return this.relevant.get(file);
  }

  // For each changed file in the script: the positions in the script of each changed line.
  tableOf({ scriptId, file }) {
    if (!this.tables.has(scriptId)) {
      this.isDebugging ||= this.ask("Debugger.enable");
      const code = this.ask("Debugger.getScriptSource", { scriptId })?.scriptSource ?? "";
      const table = this.plainTable(code, file) ?? this.mappedTable(code, file);
      if (!table.size && this.watched(file)) {
        const why = "It was transformed without a source map.";
        this.report("gap", { family: "javascript", file: path.relative(this.tree, file), why });
      }
      this.tables.set(scriptId, table);
    }
    return this.tables.get(scriptId);
  }

  plainTable(code, file) {
    if (!this.watched(file) || !existsSync(file)) return null;
    let text = readFileSync(file, "utf8");
    if (!code.startsWith("\uFEFF")) text = text.replace(/^\uFEFF/, "");
    const shebang = /^#!.*/.exec(text)?.[0].length ?? 0;
    // Node strips types by blanking them, which moves nothing.
    const isBlanked = code.length >= text.length && text.split("").every((it, at) => code[at] === it || /[\s;()]/.test(code[at]));
    const found = isBlanked ? shebang : code.indexOf(text.slice(shebang));
    if (found < 0) return null;
    const [starts, rows] = [lineStarts(text), text.split("\n")];
    const words = (line) => [...(rows[line - 1] ?? "").matchAll(/[\w$]+|[^\s{});]/g)].map(({ index }) => index);
    const positions = (line) => words(line).map((column) => found - shebang + starts[line - 1] + column);
    return new Map([[path.relative(this.tree, file), new Map(this.watched(file).map((it) => [it, positions(it)]))]]);
  }

  mappedTable(code, file) {
    const [map, starts, table] = [sourceMapOf(code, file), lineStarts(code), new Map()];
    // A transformer may name its one source in any way.
    const files = map?.files.length === 1 && this.watched(file) ? [file] : (map?.files ?? []);
    const wanted = files.map((it) => new Set(this.watched(it)));
    starts[0] = WRAPPER.exec(code)?.[0].length ?? 0;
    for (const [row, column, source, line] of segmentsOf(map?.mappings ?? "")) {
      if (!wanted[source]?.has(line)) continue;
      let at = starts[row] + column;
      while (code[at] === " " || code[at] === "\t") at += 1; // esbuild maps a statement from its indentation.
      if (/[\s{});]/.test(code[at] ?? " ")) continue;
      const name = path.relative(this.tree, files[source]);
      if (!table.has(name)) table.set(name, new Map());
      if (!table.get(name).has(line)) table.get(name).set(line, []);
      table.get(name).get(line).push(at);
    }
    return table;
  }
}

function fileOf(url) {
  return url.startsWith("file:///") ? fileURLToPath(url) : url;
}

function lineStarts(text) {
  return [0, ...[...text.matchAll(/\n/g)].map(({ index }) => index + 1)];
}

// That of the innermost range.
function countAt(ranges, at) {
  let inner;
  for (const range of ranges) {
    const isInside = !inner || range.endOffset - range.startOffset <= inner.endOffset - inner.startOffset;
    if (range.startOffset <= at && at < range.endOffset && isInside) inner = range;
  }
  return inner?.count ?? 0;
}

function sourceMapOf(code, file) {
  const url = [...code.matchAll(/\/\/# sourceMappingURL=(\S+)\s*$/gm)].pop()?.[1];
  if (!url) return null;
  const isInline = url.startsWith("data:");
  const home = isInline ? file : path.resolve(path.dirname(file), url);
  try {
    const map = JSON.parse(isInline ? Buffer.from(url.split(",")[1], "base64") : readFileSync(home, "utf8"));
    const files = map.sources.map((it) => path.resolve(path.dirname(home), map.sourceRoot ?? "", fileOf(it ?? "")));
    return { files, mappings: map.mappings };
  } catch {
    return null; // The callers report a missing map, and a damaged one is no better.
  }
}

// Each mapping as [generated row, generated column, source index, source line from 1].
function* segmentsOf(mappings) {
  let [source, line] = [0, 1];
  for (const [row, segments] of mappings.split(";").entries()) {
    let column = 0;
    for (const segment of segments.split(",").filter(Boolean)) {
      const steps = numbersOf(segment);
      column += steps[0];
      if (steps.length >= 4) yield [row, column, (source += steps[1]), (line += steps[2])];
    }
  }
}

// Base64 VLQ: five bits a digit, a sixth that says "more", and the sign in the lowest bit.
function numbersOf(segment) {
  const numbers = [];
  let [value, shift] = [0, 0];
  for (const character of segment) {
    const digit = BASE64.indexOf(character);
    value += (digit & 31) << shift;
    shift += 5;
    if (digit < 32) {
      numbers.push(value & 1 ? -(value >> 1) : value >> 1);
      [value, shift] = [0, 0];
    }
  }
  return numbers;
}

module.exports = { LineReader };

// A name that is no file's keeps this out of the project's own coverage report.
//# sourceURL=earnest:covered-lines
