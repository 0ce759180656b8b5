// The viewer: one card, its answers and their keys. queue.js and single.js decide what comes next.

import * as answering from "./answering.js";
import { $, api, element } from "./common.js";
import { watch } from "./privacy.js";
import * as species from "./species.js";
import * as stage from "./stage.js";

export { load } from "./stage.js";
export const handlers = { answer() {}, fail() {} };
let wanted, shown; // These differ while a card loads.

export async function show(card) {
  wanted = card;
  answering.showing($("viewer"), null);
  if (!card) {
    shown = null;
    stage.silence();
    $("viewer").hidden = true;
    return;
  }
  if (!card.loaded) await card.loading;
  if (wanted !== card) return;
  shown = card;
  $("viewer").hidden = false;
  $("viewer").dataset.medium = card.medium;
  $("viewer").classList.toggle("video", card.video);
  const href = `/stations/${card.station}?camera=${encodeURIComponent(card.camera)}`;
  $("source").replaceChildren(element("a", { href }, card.station), ` · ${card.camera}`, element("span", {}, card.taken));
  stage.show(card);
  choose(card, card.chosen);
  describe(card);
  answering.showing($("viewer"), card.key);
}

export function choose(card, names) {
  species.reset(Object.assign(card, { chosen: names }), () => answer("animal"));
}

const coming = (card, part) => !card.media[part] && card.fetches[part]?.coming;

function describe(card) {
  const { original, preview } = card.fetches;
  const whole = card.video ? "Whole clip" : "Original";
  let words = card.size ? `${whole}, ${card.size.replace(" ", "\u00a0")}` : `Fetch ${whole.toLowerCase()}`;
  if (card.media.original) words = card.video ? "Clip fetched" : "Original shown";
  else if (coming(card, "original")) words = card.progress ? `Fetching ${Math.floor(100 * card.progress)}%` : "Asked the station…";
  $("original").firstChild.textContent = words;
  $("original").title = "Fetch the original from the station, within its daily data budget";
  $("original").disabled = card.private || Boolean(card.media.original) || coming(card, "original");
  if (original?.refusal) handlers.fail(new Error(`The original cannot be fetched: ${original.refusal}`));
  $("save").hidden = !card.media.original;
  Object.assign($("save"), { href: `${card.media.original}?uncover=1`, download: card.file.split("/").pop() });

  $("uncover").hidden = !card.covered || card.uncovered || !card.main;

  words = "The hub has no preview of this.";
  if (card.private) words = `The hub keeps no ${card.medium === "sound" ? "clip of a human voice" : "picture of a burst with a person"}.`;
  else if (card.media.preview) words = "This picture did not load.";
  else if (coming(card, "preview")) words = "Asked the station. It will appear here when it comes.";
  else if (preview?.refusal) words = preview.refusal;
  $("absent").hidden = Boolean(card.main || card.blob);
  $("absent").firstChild.textContent = words;
  $("fetch-preview").hidden = card.private || Boolean(card.media.preview) || coming(card, "preview");
}

const pictures = (card) => JSON.stringify([card.media, card.comparisons, card.covered, card.uncovered]);
export const urls = (card) => [...Object.values(card.media), ...card.comparisons.map(({ url }) => url)];
export const reload = (card) => api(`frames/${card.key}`).then((fresh) => update(card, fresh), () => {});
watch(() => (shown ? urls(shown) : []), () => reload(shown));

// Takes in what the hub now knows of a card, and shows pictures that have come or gone.
// The stamp stays, as it stands for the label that the person has seen.
export async function update(card, { stamp, suggestions, ...fresh }) {
  const changed = pictures({ ...card, ...fresh }) !== pictures(card), wasBlank = !card.main;
  Object.assign(card, fresh);
  if (changed) await stage.load(card).loading;
  if (card !== shown) return;
  if (changed) stage.show(card);
  if (wasBlank && card.main) answering.showing($("viewer"), card.key);
  describe(card);
}

function answer(label) {
  if (!shown || !answering.seen()) return;
  shown.chosen = species.selection();
  document.activeElement.closest("input")?.blur();
  handlers.answer(shown, label, label === "animal" ? shown.chosen : []);
}

async function request(part) {
  const card = shown;
  if (await answering.meant()) api(`frames/${card.key}/fetch/${part}`, {}).then((fresh) => update(card, fresh), handlers.fail);
}

answering.handlers.word = species.type;
answering.handlers.tooSoon = () => {
  $("too-soon").animate({ opacity: [1, 1, 0], visibility: ["visible", "visible", "hidden"] }, 1200);
};

$("original").onclick = () => request("original");
$("uncover").onclick = () => update(shown, { uncovered: true });
$("fetch-preview").onclick = () => request("preview");
for (const button of document.querySelectorAll("[data-label]")) button.onclick = () => answer(button.dataset.label);
for (const button of document.querySelectorAll("[data-keys]")) button.ariaKeyShortcuts = button.dataset.keys;

setInterval(() => {
  const card = shown;
  if (!card || document.hidden) return;
  const clipComing = card.medium === "sound" && card.fetches.preview && card.media.preview && !card.media.clip;
  if (coming(card, "original") || coming(card, "preview") || clipComing || card.awaits_parts) {
    reload(card);
  }
}, 1000);
