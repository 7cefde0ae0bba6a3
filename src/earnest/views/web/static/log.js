// Adds to the open log at its end, so that the reader's place and selection stay.

const MOST_CHARACTERS_FOLLOWED = 2_000_000;
const LIST_PLACE = "earnest-log-list";

function openLog(page = document) {
  return page.getElementById("log");
}

// The address of what comes after the text that is shown.
export function logAddress() {
  const log = openLog();
  return log && `${location.pathname}?file=${log.dataset.file}&from=${log.dataset.end}`;
}

// True if it is worth asking again at once.
export function extendLog(page) {
  const log = openLog();
  const fresh = openLog(page);
  if (!log || !fresh) return false;
  const isRunning = document.querySelector('[data-state="running"]') !== null;
  if (fresh.dataset.end === log.dataset.end) return isRunning;

  const isFollowed = log.getBoundingClientRect().bottom <= innerHeight + 2 && getSelection().isCollapsed;
  if (fresh.dataset.start !== log.dataset.end) log.append("\n[The log was shortened. Its end follows.]\n");
  log.append(fresh.textContent);
  log.dataset.end = fresh.dataset.end;
  if (isFollowed) {
    dropOldest(log);
    document.getElementById("log-end").scrollIntoView({ block: "nearest" });
  }
  return true;
}

// A tab that follows a log all night must not grow without end.
function dropOldest(log) {
  while (log.childNodes.length > 1 && log.textContent.length > MOST_CHARACTERS_FOLLOWED) {
    log.firstChild.remove();
    document.getElementById("log-cut").hidden = false;
  }
}

// Each log is a page of its own. Without this, picking one would move the list from under the pointer.
function keepListInPlace(list) {
  const place = JSON.parse(sessionStorage.getItem(LIST_PLACE));
  sessionStorage.removeItem(LIST_PLACE);
  list.scrollTop = place?.within ?? list.querySelector("[aria-current]").offsetTop - list.clientHeight / 2;
  if (place) scrollBy(0, list.getBoundingClientRect().top - place.top);
  list.addEventListener("click", () => {
    const now = { top: list.getBoundingClientRect().top, within: list.scrollTop };
    sessionStorage.setItem(LIST_PLACE, JSON.stringify(now));
  });
}

// After the other scripts, one of which shows the forms above the list.
addEventListener("DOMContentLoaded", () => openLog() && keepListInPlace(document.getElementById("logs")));
