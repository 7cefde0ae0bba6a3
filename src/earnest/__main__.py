"""The process's entry point. It comes before any heavy import."""

import atexit
import gc
import io
import sys


def main() -> None:
    # Collecting garbage among the imports, and once more at exit, would be a sixth of `earnest status`.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="replace")  # A title may be beyond the terminal's encoding.
    from earnest.cli.main import main as dispatch

    dispatch()


if __name__ == "__main__":
    main()
