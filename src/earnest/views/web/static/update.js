// Changes a part of the page only where it differs from a fresh copy.
// Nodes stay in place, and with them the scroll position, selection, open sections and typed text.

// These are set in the browser, so the server's copy knows nothing of them.
const BROWSERS_OWN = ["open", "aria-busy", "style"];

function isSame(old, fresh) {
  return old.nodeName === fresh.nodeName && old.id === fresh.id;
}

function updateAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (BROWSERS_OWN.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

export function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.data = fresh.data;
    return;
  }
  if (old.hasAttribute("data-keep") && fresh.hasAttribute("data-keep")) return; // A script fills it.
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
