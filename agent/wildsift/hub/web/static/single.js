// The page of one frame, where a label can be given, corrected or withdrawn.

import { $, api } from "./common.js";
import * as desk from "./desk.js";
import { refresh } from "./live.js";

const { key, species } = $("frame").dataset;

function fail(error) {
  Object.assign($("last"), { hidden: false, textContent: error.message });
}

async function label(card, label, species) {
  try {
    await api(`frames/${key}/label`, { label, species });
    $("last").hidden = true;
    await Promise.all([refresh(), desk.update(card, await api(`frames/${key}`))]);
  } catch (error) {
    fail(error);
  }
}

Object.assign(desk.handlers, { answer: label, fail });
api(`frames/${key}`).then((card) => {
  desk.show(desk.load(Object.assign(card, { chosen: JSON.parse(species) })));
  document.addEventListener("click", (event) => {
    if (event.target.id !== "withdraw") return;
    event.target.blur();
    label(card, null, []);
  });
}, fail);
