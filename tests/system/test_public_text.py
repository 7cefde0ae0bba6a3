from pathlib import Path

import pytest

from earnest.system import public_text
from earnest.system.public_text import keep_folder_private, publishable
from earnest.text.markdown_escaping import escape_inline


@pytest.mark.parametrize("written", [str, escape_inline])
def test_secrets_and_local_paths_go_however_markdown_escapes_them(monkeypatch, written):
    monkeypatch.setattr(public_text, "_folders", {})
    monkeypatch.setenv("HOME", "/home/ada")
    monkeypatch.setenv("SHOP_TOKEN", "_Made<Up*9!1Value*")
    keep_folder_private(Path("/home/ada/_shop_"), "checkout")
    keep_folder_private(Path("/app"), "data")
    text = "_Made<Up*9!1Value* in /home/ada/_shop_/a.py, /home/ada/b.py, /home/adam and /app/login"
    assert (
        publishable(written(text)) == "[redacted] in [checkout]/a.py, [home]/b.py, /home/adam and /app/login"
    )


def test_a_folder_is_private_under_its_real_path_too(monkeypatch, tmp_path):
    monkeypatch.setattr(public_text, "_folders", {})
    (tmp_path / "data").symlink_to(real := tmp_path.resolve() / "large-disk")
    keep_folder_private(tmp_path / "data", "data")
    assert publishable(f"{real}/a.py and {tmp_path}/data/b.py") == "[data]/a.py and [data]/b.py"
