// The viewer: one card, its answers and their keys. queue.js and single.js decide what comes next.

import { $, api, element } from "./common.js";
import * as species from "./species.js";
import * as stage from "./stage.js";

export { load } from "./stage.js";
export const handlers = { answer() {}, fail() {} };
let wanted, shown; // These differ while a card loads, and no answer counts until they agree.

export async function show(card) {
  wanted = card;
  if (!card) {
    shown = null;
    stage.silence();
    $("viewer").hidden = true;
    return;
  }
  await card.loading;
  if (wanted !== card) return;
  shown = card;
  $("viewer").hidden = false;
  Object.assign($("viewer").dataset, { medium: card.medium, key: card.key });
  const station = element("a", { href: `/stations/${card.station}` }, card.station);
  $("source").replaceChildren(station, ` · ${card.camera}`, element("span", {}, card.taken));
  stage.show(card);
  species.reset(card, () => answer("animal"));
  describe(card);
}

const coming = (card, part) => !card.media[part] && card.fetches[part]?.coming;

function describe(card) {
  const { original, preview } = card.fetches;
  let words = card.size ? `Original, ${card.size.replace(" ", "\u00a0")}` : "Fetch original";
  if (card.media.original) words = "Original shown";
  else if (coming(card, "original")) words = card.progress ? `Fetching ${Math.floor(100 * card.progress)}%` : "Asked the station…";
  $("original").firstChild.textContent = words;
  $("original").title = "Fetch the original from the station, within its daily data budget";
  $("original").disabled = card.private || Boolean(card.media.original) || coming(card, "original");
  if (original?.refusal) handlers.fail(new Error(`The original cannot be fetched: ${original.refusal}`));
  $("save").hidden = !card.media.original;
  Object.assign($("save"), { href: card.media.original ?? "", download: card.file.split("/").pop() });

  words = "The hub has no preview of this.";
  if (card.private) words = `The hub keeps no ${card.medium === "sound" ? "clip of a human voice" : "picture of a burst with a person"}.`;
  else if (card.media.preview) words = "This picture did not load.";
  else if (coming(card, "preview")) words = "Asked the station. It will appear here when it comes.";
  else if (preview?.refusal) words = preview.refusal;
  $("absent").hidden = Boolean(card.main || card.blob);
  $("absent").firstChild.textContent = words;
  $("fetch-preview").hidden = card.private || Boolean(card.media.preview) || coming(card, "preview");
}

// Takes in what the hub now knows of a card, and shows pictures that have come or gone.
export async function update(card, fresh) {
  const changed = Object.keys(fresh.media).join() !== Object.keys(card.media).join();
  Object.assign(card, fresh);
  if (changed) await stage.load(card).loading;
  if (card !== shown) return;
  if (changed) stage.show(card);
  describe(card);
}

function answer(label) {
  if (!shown || shown !== wanted) return;
  shown.chosen = label === "animal" ? species.selection() : [];
  document.activeElement.closest("input")?.blur();
  handlers.answer(shown, label, shown.chosen);
}

function request(part) {
  const card = shown;
  api(`frames/${card.key}/fetch/${part}`, {}).then((fresh) => update(card, fresh), handlers.fail);
}

$("original").onclick = () => request("original");
$("fetch-preview").onclick = () => request("preview");
for (const button of document.querySelectorAll("[data-label]")) button.onclick = () => answer(button.dataset.label);
for (const button of document.querySelectorAll("[data-keys]")) button.ariaKeyShortcuts = button.dataset.keys;

setInterval(() => {
  const card = shown;
  if (!card || document.hidden) return;
  const clipComing = card.medium === "sound" && card.fetches.preview && card.media.preview && !card.media.clip;
  if (coming(card, "original") || coming(card, "preview") || clipComing) {
    api(`frames/${card.key}`).then((fresh) => update(card, fresh), () => {});
  }
}, 1000);

// After a click, Enter and Space must mean what the page says, and not that button again.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());

document.addEventListener("keydown", (event) => {
  const key = event.key === " " ? "space" : event.key.toLowerCase();
  const typing = event.target.closest("input, select") || event.defaultPrevented;
  const activating = ["enter", "space"].includes(key) && event.target.closest("button, a, summary");
  const shortcut = (event.ctrlKey || event.metaKey || event.altKey) && key !== "z";
  if (typing || activating || shortcut) return;
  const button = [...document.querySelectorAll("[data-keys]")].find(
    (one) => one.offsetParent && one.dataset.keys.split(" ").includes(key),
  );
  if (!button && key !== "s") return;
  event.preventDefault();
  if (event.repeat) return; // A key held down must not label frames unseen.
  if (!button) return $("species").focus();
  button.click();
  button.classList.add("pressed");
  setTimeout(() => button.classList.remove("pressed"), 120);
});
