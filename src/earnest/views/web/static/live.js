// Asks for the page again each second, and shows what is new.

import { extendLog, logAddress } from "./log.js";
import { update } from "./update.js";

const LOOK_EVERY_MS = 1000;
const TIMEOUT_MS = 15000;
const connection = document.getElementById("connection");
let version = "";

// A row that moves to another group is built anew, which would drop the focus.
function keepingFocus(change) {
  const focused = document.activeElement;
  const row = focused.closest(".issue");
  change();
  if (focused.isConnected) return;
  const successor = document.getElementById(focused.id) ?? document.getElementById(row?.id)?.querySelector("a");
  const closedGroup = successor?.closest("details:not([open])");
  (closedGroup?.querySelector("summary") ?? successor)?.focus({ preventScroll: true });
}

async function look() {
  const response = await fetch(logAddress() ?? location.href, {
    headers: { "If-None-Match": version },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.status === 304) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (page.body.dataset.site !== document.body.dataset.site) {
    // Another repository has this port now. What was typed for the old one must not be sent to it.
    location.reload();
    return;
  }
  keepingFocus(() => update(document.querySelector("main"), page.querySelector("main")));
  const mayHaveMore = extendLog(page);
  document.title = page.title;
  // A log can grow while the page's version stays the same.
  version = mayHaveMore ? "" : (response.headers.get("ETag") ?? "");
}

function show(tone, text) {
  connection.className = tone;
  if (connection.textContent !== text) connection.textContent = text;
}

async function keepCurrent() {
  try {
    if (!document.hidden) await look();
    show("good", "live");
  } catch {
    show("bad", "disconnected");
  }
  setTimeout(keepCurrent, LOOK_EVERY_MS);
}

keepCurrent();
