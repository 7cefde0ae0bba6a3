// Sends the page's forms with the dashboard's key, which arrives in the printed address.

const KEY = "earnest-key";
const refusal = document.getElementById("refusal");

function takeKey() {
  const given = new URLSearchParams(location.hash.slice(1)).get("key");
  if (given) {
    localStorage.setItem(KEY, given);
    // Out of the address bar, so that a copied link or a shared screen does not give it away.
    history.replaceState(null, "", location.pathname + location.search);
  }
  document.documentElement.classList.toggle("has-key", localStorage.getItem(KEY) !== null);
}

function replyTo(question) {
  return question.querySelector("textarea").value.trim() || question.querySelector(":checked")?.value;
}

// Several answers are numbered, as on the terminal.
function textOf(form) {
  const replies = [...form.querySelectorAll("fieldset")].map(replyTo);
  if (!replies.every(Boolean)) throw new Error("Choose or write an answer to each question.");
  if (replies.length > 1) return replies.map((reply, index) => `${index + 1}. ${reply}`).join("\n");
  return replies[0] ?? form.querySelector("textarea")?.value;
}

async function send(form) {
  const seen = form.dataset.seen && Number(form.dataset.seen);
  const body = JSON.stringify({ text: textOf(form), seen });
  const response = await fetch(form.dataset.url, {
    method: "POST",
    headers: { "Content-Type": "application/json", "Earnest-Key": localStorage.getItem(KEY) ?? "" },
    referrerPolicy: "same-origin", // Under the page's own policy, some browsers send no Origin.
    body,
  }).catch(() => {
    throw new Error("The dashboard does not answer. Start it again, and see whether this was done.");
  });
  if (response.ok) return;
  const isExplained = response.headers.get("Content-Type") === "application/json";
  throw new Error(isExplained ? (await response.json()).error : "The dashboard failed. See its terminal.");
}

async function submit(event) {
  event.preventDefault();
  const form = event.target;
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  refusal.hidden = true;
  try {
    await send(form);
    form.reset();
  } catch (error) {
    refusal.hidden = false;
    refusal.querySelector("p").textContent = error.message;
  }
  form.ariaBusy = null;
}

// An answer in one's own words replaces the choice, and a choice made afterwards must not be ignored.
function keepOneAnswer({ target }) {
  const question = target.closest("fieldset");
  if (!question) return;
  const own = question.querySelector("textarea");
  if (target !== own) own.value = "";
  else if (own.value) for (const choice of question.querySelectorAll("input")) choice.checked = false;
}

takeKey();
addEventListener("hashchange", takeKey);
addEventListener("storage", takeKey);
addEventListener("submit", submit);
addEventListener("input", keepOneAnswer);
refusal.querySelector("button").addEventListener("click", () => (refusal.hidden = true));
