// The page of one frame, where a label can be given, corrected or withdrawn.

import { meant, save } from "./answering.js";
import { $, api, ask } from "./common.js";
import { refresh } from "./live.js";
import * as viewer from "./viewer.js";

// The stamp is that of the label that this page shows, which may be older than the card's.
const { key, stamp, given, species } = $("frame").dataset;
const offered = JSON.parse(species); // A label's species or the model's, with their common names.
let saved = offered.map(([name]) => name);

function fail(error) {
  Object.assign($("last"), { hidden: false, textContent: error.message });
}

function mark(current) {
  for (const button of document.querySelectorAll("[data-label]")) {
    button.ariaCurrent = button.dataset.label === current ? "true" : null;
  }
}

// A name given beside the earlier ones may be a correction or a second animal.
async function intended(names) {
  const added = names.filter((name) => !saved.includes(name));
  const kept = saved.length && saved.every((name) => names.includes(name));
  if (!kept || !added.length) return names;
  const words = (some) => some.map((name) => new Map(offered).get(name) ?? name).join(", ");
  const text = `Does ${words(added)} replace ${words(saved)}?`;
  return [null, added, names][await ask(text, "Cancel", "Yes, replace it", "No, both are there")];
}

async function label(card, label, names) {
  if (!(await meant())) return;
  try {
    const species = await intended(names);
    const reply = species && (await save(card, { label, species }));
    if (species && !reply) return location.reload();
    if (reply) (saved = reply.species), mark(label);
    $("last").hidden = true;
    viewer.choose(card, saved);
    Promise.allSettled([refresh(), api(`frames/${key}`).then((fresh) => viewer.update(card, fresh))]);
  } catch (error) {
    fail(new Error(`Not saved. ${error.message}`));
  }
}

mark(given);
Object.assign(viewer.handlers, { answer: label, fail });
api(`frames/${key}`).then((card) => {
  const suggestions = new Map([...offered, ...card.suggestions]);
  viewer.show(viewer.load(Object.assign(card, { stamp, suggestions, chosen: saved })));
  document.addEventListener("click", (event) => event.target.id === "withdraw" && label(card, null, []));
}, fail);
