// The rules by which a key or tap becomes an answer, for every page that takes answers.
//
// A page calls `showing` when it puts something new on screen, and ignores an answer unless `seen`.
// It may then move on at once, but saves only if `meant`. A button's data-keys are its shortcuts.

import { SEEN_MS, api, ask } from "./common.js";

const WORD_MS = 500; // Letters that follow each other sooner than this are a word.

export const handlers = { word() {}, tooSoon() {} };

let current, seenTimer, reverting = false;

// The node gets `key` as its data-key once it has been in sight for long enough.
export function showing(node, key) {
  clearTimeout(seenTimer);
  current = { node, key };
  delete node.dataset.key;
  if (key && reverting) node.dataset.key = key;
  else if (key && !document.hidden) seenTimer = setTimeout(() => (node.dataset.key = key), SEEN_MS);
}
const showAnew = () => current && showing(current.node, current.key);
document.addEventListener("visibilitychange", showAnew);
document.addEventListener("close", showAnew, { capture: true }); // Of a dialog that covered it.

export function seen() {
  const enough = Boolean(current?.node.dataset.key);
  if (!enough) handlers.tooSoon();
  return enough;
}

let letters = "", wordTimer, undecided = [], byLetter = false;

// False if the key that is being handled turns out to begin a word. `revert` is called first.
export function meant(revert) {
  return byLetter ? new Promise((resolve) => undecided.unshift({ resolve, revert })) : Promise.resolve(true);
}

function decide(wasWord) {
  clearTimeout(wordTimer);
  reverting = true;
  for (const { resolve, revert } of undecided.splice(0)) {
    if (wasWord) revert?.();
    resolve(!wasWord);
  }
  reverting = false;
  letters = "";
}

document.addEventListener("pointerdown", () => decide(false));

// After a click, Enter and Space must mean what the page says, and not that button again.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());

document.addEventListener("keydown", (event) => {
  const key = event.key === " " ? "space" : event.key.toLowerCase();
  const chord = event.ctrlKey || event.metaKey || event.altKey;
  const elsewhere = event.defaultPrevented || event.target.closest("input, select, textarea") || document.querySelector("dialog[open]");
  const activating = ["enter", "space"].includes(key) && event.target.closest("button, a, summary");
  if (elsewhere || activating || key === "shift" || (chord && key !== "z")) return;
  const control = [...document.querySelectorAll("[data-keys]")].find(
    (one) => one.offsetParent && one.dataset.keys.split(" ").includes(key),
  );
  const letter = !chord && /^\p{L}$/u.test(key);
  if (control || letter) event.preventDefault();
  if (event.repeat) return; // A key held down acts once.

  if (letter && (!control || (letters && letters[0].toLowerCase() !== key))) {
    const word = letters + event.key;
    decide(true);
    return handlers.word(word);
  }
  if (!letter || letters.length > 1) decide(false); // "ee" may begin a word, but "eee" does not.
  if (!control) return;
  if (control.matches("input")) return control.focus(), control.dispatchEvent(new Event("shortcut"));
  if (letter) {
    letters += event.key;
    clearTimeout(wordTimer);
    wordTimer = setTimeout(decide, WORD_MS, false);
  }
  byLetter = letter;
  control.click();
  byLetter = false;
  control.classList.add("pressed");
  setTimeout(() => control.classList.remove("pressed"), 120);
});

// A new name that is nearly one on the list is queried, before it becomes another species.
async function spelt(names, medium) {
  const near = new Map(Object.entries(await api(`species/${medium}/near`, { names })));
  for (const [typed, known] of near) {
    const choice = await ask(`“${typed}” is not on the species list. Did you mean ${known}?`, "Go back", `Yes, ${known}`, `Add “${typed}”`);
    if (!choice) throw new Error("The name was in doubt.");
    if (choice === 2) near.delete(typed);
  }
  return names.map((name) => near.get(name) ?? name);
}

// Saves a label, and asks first if the frame has got another since `card.stamp` was given out.
// Gives the hub's reply, or null if the other label stays.
export async function save(card, body, path = `frames/${card.key}/label`) {
  return send(card, body.species?.length ? { ...body, species: await spelt(body.species, card.medium) } : body, path);
}

async function send(card, body, path) {
  try {
    const reply = await api(path, { ...body, stamp: card.stamp });
    card.stamp = reply.stamp;
    return reply;
  } catch (error) {
    if (!error.stamp) throw error;
    card.stamp = error.stamp;
    return (await ask(error.message, "Keep that", "Replace it with mine")) ? send(card, body, path) : null;
  }
}
