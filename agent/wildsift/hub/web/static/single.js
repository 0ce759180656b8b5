// The page of one frame, where a label can be given, corrected or withdrawn.

import { $, api } from "./common.js";
import * as viewer from "./viewer.js";
import { refresh } from "./live.js";

const { key, species, given } = $("frame").dataset;

function fail(error) {
  Object.assign($("last"), { hidden: false, textContent: error.message });
}

function mark(current) {
  for (const button of document.querySelectorAll("[data-label]")) {
    button.ariaCurrent = button.dataset.label === current ? "true" : null;
  }
}

async function label(card, label, species) {
  try {
    await api(`frames/${key}/label`, { label, species });
    $("last").hidden = true;
    mark(label);
    await Promise.all([refresh(), viewer.update(card, await api(`frames/${key}`))]);
  } catch (error) {
    fail(error);
  }
}

mark(given);
Object.assign(viewer.handlers, { answer: label, fail });
api(`frames/${key}`).then((card) => {
  viewer.show(viewer.load(Object.assign(card, { chosen: JSON.parse(species) })));
  document.addEventListener("click", (event) => {
    if (event.target.id !== "withdraw") return;
    event.target.blur();
    label(card, null, []);
  });
}, fail);
