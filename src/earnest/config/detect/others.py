"""Go, Rust and Makefiles."""

import re
import shlex

from earnest.config.detect.folder import Detected, Folder
from earnest.config.schema import Check


def go(folder: Folder) -> Detected:
    if not folder.has("go.mod"):
        return Detected()
    return Detected("go mod download", (Check("go-test", "go test ./..."),))


def rust(folder: Folder) -> Detected:
    if not folder.has("Cargo.toml"):
        return Detected()
    test = ["cargo", "test", "--workspace", "--no-fail-fast"]
    if folder.has("Cargo.lock"):
        return Detected("cargo fetch --locked", (Check("cargo-test", shlex.join([*test, "--locked"])),))
    # Fetching would write a Cargo.lock, which would then be committed with the agent's work.
    return Detected(None, (Check("cargo-test", shlex.join(test)),))


def make(folder: Folder) -> Detected:
    text = folder.text("GNUmakefile") or folder.text("makefile") or folder.text("Makefile")
    rules = re.findall(r"^([\w.-][\w./ -]*)::?(?![:=])", text, re.MULTILINE)
    targets = {target for rule in rules for target in rule.split()}
    tests = [target for target in ("test", "tests", "check") if target in targets]
    chosen = [*tests[:1], *({"lint"} & targets)]
    return Detected(None, tuple(Check(f"make-{target}", f"make {target}") for target in chosen))
