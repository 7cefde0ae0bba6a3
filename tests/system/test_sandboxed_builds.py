"""Real toolchains in the sandbox, with a fresh HOME. Each fills its cache without the network."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.support import tools

pytestmark = [pytest.mark.anyio, pytest.mark.programs]

# Looked up before any test swaps PATH and HOME.
CARGO, NODE = shutil.which("cargo"), shutil.which("node")
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
COMMIT = "git init -q && git add . && git -c user.name=T -c user.email=t@example.com commit -qm First"


@pytest.fixture
def build(confined, shell, tree, home):
    async def run(files, script, cache):
        for name, text in files.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_text(text)
        finished = await confined.run(shell(script, timeout=300))
        assert finished.exit_code == 0 and "built 42" in finished.tail, finished.tail
        assert any(path.is_file() for path in (home / cache).rglob("*"))

    return run


async def test_uv(build, tree):
    with zipfile.ZipFile(tree / "dep-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("dep.py", "answer = 42")
        wheel.writestr("dep-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1\n")
        wheel.writestr("dep-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("dep-1.dist-info/RECORD", "")
    project = """
        project = { name = "app", version = "1", requires-python = ">=3.8", dependencies = ["dep"] }
        tool.uv.sources.dep.path = "dep-1-py3-none-any.whl"
    """
    script = "uv sync --offline && uv run --offline python -c 'import dep; print(\"built\", dep.answer)'"
    await build({"pyproject.toml": project}, script, ".cache/uv")
    tool = "uvx --offline --from ./dep-1-py3-none-any.whl python -c 'import dep' && echo built 42"
    await build({}, f"{tool} && ! mkdir ~/.local/share/uv/tools/planted", ".cache/uv")


@pytest.mark.parametrize(
    ("manager", "cache"), [("npm", ".npm/_cacache"), ("pnpm", ".local/share/pnpm/store")]
)
async def test_node(build, on_path, tree, manager, cache):
    on_path(Path(NODE or tools.unavailable("node is not installed")).parent)
    if manager == "pnpm":
        on_path(tools.npm("pnpm@10.18.0") / ".bin")
    app = {"dependencies": {"dep": "file:dep.tgz"}, "scripts": {"test": "node main.js"}}
    files = {
        "package.json": json.dumps(app),
        ".npmrc": "offline=true\naudit=false\nupdate-notifier=false\n",
        "main.js": "console.log('built ' + require('dep'))",
        "package/package.json": json.dumps({"name": "dep", "version": "1.0.0"}),
        "package/index.js": "module.exports = 42",
    }
    await build(files, f"tar czf dep.tgz package && {manager} install && {manager} test", cache)
    assert not (tree / ".pnpm-store").exists()


async def test_cargo(build, on_path, tree, monkeypatch):
    on_path(Path(CARGO).parent if CARGO else tools.conda("rust"))
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    package = 'package = {{ name = "{}", version = "1.0.0", edition = "2021" }}\n'
    files = {
        "dep/Cargo.toml": package.format("dep"),
        "dep/src/lib.rs": "pub const ANSWER: u8 = 42;",
        "app/Cargo.toml": package.format("app") + f'dependencies.dep.git = "file://{tree}/dep"',
        "app/src/main.rs": 'fn main() { println!("built {}", dep::ANSWER) }',
    }
    await build(files, f"cd dep && {COMMIT} && cd ../app && cargo run", ".cargo/git")


async def test_go(build, on_path):
    on_path(tools.conda("go-nocgo=1.26.3"))
    files = {
        "go.mod": "module app\ngo 1.21\n",
        "main.go": 'package main\nfunc main() { println("built", 42) }',
    }
    await build(files, "go run .", ".cache/go-build")
