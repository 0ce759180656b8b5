// The labelling page: holds a few cards ready, sends answers in order, and undoes them.

import { meant, save } from "./answering.js";
import { $, api, element } from "./common.js";
import { watch } from "./privacy.js";
import * as viewer from "./viewer.js";

const READY = 4, MAX_LATER = 30, MAX_UNDO = 50;
const station = $("only")?.dataset.station;
// A reload keeps the tab's name. It is stored only meanwhile, since a duplicated tab would copy it.
const tab = sessionStorage.tab ?? Math.random().toString(36).slice(2);
sessionStorage.removeItem("tab");
let ready = []; // The first is on screen.
let later = [];
const unsent = new Set();
const answered = [];
let line = Promise.resolve(), onScreen, waiting = 0, refilling = false, refilled = 0, cutOff = false, undoing = 0;

// Requests go one at a time, so that an undo cannot overtake its answer.
const inTurn = (job) => (line = line.then(job).catch(fail));

function fail(error) {
  $("last").replaceChildren(element("span", { className: "failed" }, error.message));
}

function draw() {
  if (ready[0] !== onScreen) viewer.show((onScreen = ready[0]));
  // While more may be on its way, the page does not yet say that all is done.
  if (ready.length || !refilling) $("done").hidden = ready.length > 0;
  [$("done-why").hidden, $("done-others").hidden] = [waiting > 0, !waiting];
  $("undo").disabled = !answered.length && !unsent.size;
  $("later").disabled = ready.length + later.length < 2;
}

function refill() {
  if (refilling) return;
  refilling = true;
  inTurn(async () => {
    const held = new Set([...ready, ...later, ...unsent].map((card) => card.key));
    try {
      const reply = await api("next", { held: [...held].slice(0, 100), more: Math.max(READY - ready.length, 0), station, tab });
      const still = (card) => card === ready[0] || !held.has(card.key) || reply.held.includes(card.key);
      const have = new Set([...ready, ...later, ...unsent].map((card) => card.key));
      const bursts = new Set([...unsent].filter((card) => card.said === "person").map((card) => card.burst));
      const fresh = reply.cards.filter((card) => !have.has(card.key) && !bursts.has(card.burst));
      later = later.filter(still);
      ready = [...ready.filter(still), ...fresh.map(viewer.load)];
      if (!ready.length) ready = later.splice(0, 1);
      waiting = reply.waiting;
      if (!station) Object.assign($("waiting"), { hidden: !waiting, textContent: waiting.toLocaleString("en") });
      if (cutOff) $("last").replaceChildren();
      cutOff = false;
    } catch (error) {
      if (!$("last").querySelector(".failed")) fail(error), (cutOff = true);
    }
    refilled = Date.now();
    refilling = false;
    draw();
  });
}

function putBack(card) {
  ready = [card, ...ready.filter((other) => other.key !== card.key)];
  later = later.filter((other) => other.key !== card.key);
  draw();
}

viewer.handlers.fail = fail;
viewer.handlers.answer = (card, label, species) => {
  if (undoing) return; // Another frame is about to take this one's place.
  if (!card.main && !card.blob) return fail(new Error("There is nothing to see, so this was not saved. Choose Later."));
  const gone = (other) => other === card || (label === "person" && other.burst === card.burst);
  ready = ready.filter((other) => !gone(other));
  later = later.filter((other) => !gone(other));
  unsent.add(Object.assign(card, { said: label }));
  const decided = meant(() => (unsent.delete(card), putBack(card)));
  inTurn(async () => {
    if (!(await decided)) return;
    // An answer that is not saved is listed too, or Undo would take the one before it.
    const entry = { card };
    answered.push(entry);
    if (answered.length > MAX_UNDO) answered.shift();
    try {
      // A question hides the earlier label, so an answer without species leaves those as they are.
      const reply = await save(card, { label, species: species.length ? species : null });
      if (!reply) return $("last").replaceChildren("The other label stays.");
      entry.id = reply.id;
      const erased = label === "person" ? ` The hub removed ${card.medium === "sound" ? "the clip" : "the burst's pictures"}.` : "";
      const guess = reply.guess ? ` The model had guessed ${reply.guess}.` : "";
      $("last").replaceChildren("You said ", element("b", {}, reply.label), ` for the last one.${guess}${erased}`);
    } catch (error) {
      // The frame on screen stays, so that a key meant for it cannot land on this one.
      ready.splice(1, 0, card);
      throw new Error(`Not saved. ${error.message} The frame will come up again.`);
    } finally {
      unsent.delete(card);
      draw();
    }
  });
  refill();
  draw();
};

// An answer leaves the list only once it is undone, so that pressing again retries it.
async function undoLast() {
  const entry = answered.at(-1);
  if (!entry) return;
  try {
    if (entry.id) entry.card.stamp = (await api(`frames/${entry.card.key}/undo`, { id: entry.id })).stamp;
  } catch (error) {
    if (error.status === 409) answered.length = 0;
    throw new Error(`Not undone. ${error.message}`);
  }
  answered.pop();
  // Its names stay on offer but are not chosen, or a correction would be saved beside the mistake.
  const { suggestions, chosen } = entry.card;
  const again = chosen.map((name) => [name, new Map(suggestions).get(name)]);
  Object.assign(entry.card, { suggestions: new Map([...suggestions, ...again]), chosen: [] });
  putBack(entry.card);
  $("last").replaceChildren("Undone. Label it again.");
}

$("undo").onclick = (event) => {
  if (event.pointerType === "touch" && event.detail === 2) return; // A double tap undoes once.
  const decided = meant();
  undoing += 1;
  inTurn(() => decided.then((yes) => yes && undoLast()).finally(() => ((undoing -= 1), draw())));
  refill();
};

$("later").onclick = () => {
  const card = ready.shift();
  if (!card) return;
  later = [...later, card].slice(-MAX_LATER);
  meant(() => putBack(card));
  refill();
  draw();
};

watch(() => [...ready, ...later].flatMap(viewer.urls), (gone) => {
  const stays = (card) => !gone.includes(card.media.preview);
  if (ready[0] && !stays(ready[0])) $("last").replaceChildren("That one turned out to have a person, and was removed.");
  [ready, later] = [ready.filter(stays), later.filter(stays)];
  for (const card of [...ready, ...later]) if (viewer.urls(card).some((url) => gone.includes(url))) viewer.reload(card);
  refill();
  draw();
});

// Asking also renews this page's hold on its cards. A hidden page lets them go.
setInterval(() => {
  if (!document.hidden && Date.now() - refilled > (ready.length < READY ? 1500 : 60000)) refill();
}, 500);
addEventListener("beforeunload", (event) => unsent.size && event.preventDefault());
addEventListener("pagehide", () => {
  const headers = { "Content-Type": "application/json" };
  fetch("/api/next", { method: "POST", headers, body: JSON.stringify({ more: 0, tab }), keepalive: true });
  sessionStorage.tab = tab;
});
refill();
