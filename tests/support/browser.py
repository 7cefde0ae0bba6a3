"""A real Chromium, and a dashboard for it to look at."""

import threading
from contextlib import contextmanager

from earnest.git.repository import Repository
from earnest.views.web.server import address_of, listen, server_for
from tests.support import tools


@contextmanager
def dashboard(project, key=None, port=0):
    """Its address, while it is served from a thread. With a `key`, use `at_home`: it starts commands."""
    server = server_for(Repository.containing(project.repo), key)
    with listen(port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        address = address_of(listener)
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = tools.debian("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()
