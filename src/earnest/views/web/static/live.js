// Asks for the page again each second, and changes only what differs.
// Nodes stay in place, and with them the scroll position, focus, selection and open sections.

const LOOK_EVERY_MS = 1000;
const TIMEOUT_MS = 15000;
const connection = document.getElementById("connection");
let version = "";

function isSame(old, fresh) {
  return old.nodeName === fresh.nodeName && old.id === fresh.id;
}

function updateAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // `open` is the reader's.
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    // A log grows at its end, and appending keeps what is selected in it.
    if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
    else old.data = fresh.data;
    return;
  }
  updateAttributes(old, fresh);
  const named = new Map([...old.children].filter((child) => child.id).map((child) => [child.id, child]));
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const [id, child] of named) if (!wanted.has(id)) child.remove();

  let place = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const match = child.id ? named.get(child.id) : place;
    if (!match || !isSame(match, child)) {
      old.insertBefore(child, place);
      continue;
    }
    // Skipping to the match, not moving it, keeps its scroll position; what is skipped is rebuilt if needed.
    while (place && place !== match) place = removed(place, named);
    place = match.nextSibling;
    update(match, child);
  }
  while (place) place = removed(place, named);
}

function removed(node, named) {
  const next = node.nextSibling;
  named.delete(node.id);
  node.remove();
  return next;
}

async function look() {
  const response = await fetch(location.href, {
    headers: { "If-None-Match": version },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.status === 304) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const root = document.documentElement;
  const followsLog = document.getElementById("log") && scrollY > 0 && scrollY + innerHeight >= root.scrollHeight - 2;
  update(document.querySelector("main"), page.querySelector("main"));
  if (followsLog) scrollTo(scrollX, root.scrollHeight);
  document.title = page.title;
  version = response.headers.get("ETag") ?? "";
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
