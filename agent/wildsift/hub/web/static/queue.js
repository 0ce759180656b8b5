// The labelling page: holds a few cards ready, sends answers in order, and undoes them.

import { $, api, element } from "./common.js";
import * as viewer from "./viewer.js";

const READY = 4, MAX_LATER = 30, MAX_UNDO = 50;
const station = $("only")?.dataset.station;
let ready = []; // The first is on screen.
let later = [];
const unsent = new Set();
const answered = [];
let line = Promise.resolve(), onScreen, waiting = 0, refilling = false, refilled = 0, cutOff = false;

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
  $("undo").disabled = !answered.length;
  $("later").disabled = ready.length + later.length < 2;
}

function refill() {
  if (refilling) return;
  refilling = true;
  inTurn(async () => {
    const held = new Set([...ready, ...later, ...unsent].map((card) => card.key));
    try {
      const reply = await api("next", { held: [...held].slice(0, 100), more: Math.max(READY - ready.length, 0), station });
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
  draw();
}

viewer.handlers.fail = fail;
viewer.handlers.answer = (card, label, species) => {
  const gone = (other) => other === card || (label === "person" && other.burst === card.burst);
  ready = ready.filter((other) => !gone(other));
  later = later.filter((other) => !gone(other));
  unsent.add(Object.assign(card, { said: label }));
  const entry = { card };
  answered.push(entry);
  if (answered.length > MAX_UNDO) answered.shift();
  inTurn(async () => {
    try {
      const reply = await api(`frames/${card.key}/label`, { label, species });
      entry.id = reply.id;
      const erased = label === "person" ? ` The hub removed ${card.medium === "sound" ? "the clip" : "the burst's pictures"}.` : "";
      const guess = reply.guess ? ` The model had guessed ${reply.guess}.` : "";
      $("last").replaceChildren("You said ", element("b", {}, reply.label), ` for the last one.${guess}${erased}`);
    } catch (error) {
      if (answered.includes(entry)) answered.splice(answered.indexOf(entry), 1);
      // The frame on screen stays, so that a key meant for it cannot land on this one.
      ready.splice(1, 0, card);
      draw();
      throw new Error(`Not saved. ${error.message} The frame will come up again.`);
    } finally {
      unsent.delete(card);
    }
  });
  refill();
  draw();
};

$("undo").onclick = () => {
  const entry = answered.pop();
  putBack(entry.card);
  inTurn(async () => {
    if (entry.id) await api(`frames/${entry.card.key}/undo`, { id: entry.id });
    $("last").replaceChildren("Undone. Label it again.");
  });
  refill();
};

$("later").onclick = () => {
  later = [...later, ready.shift()].slice(-MAX_LATER);
  refill();
  draw();
};

// Asking also renews this page's hold on its cards. A hidden page lets them go.
setInterval(() => {
  if (!document.hidden && Date.now() - refilled > (ready.length < READY ? 1500 : 60000)) refill();
}, 500);
addEventListener("beforeunload", (event) => unsent.size && event.preventDefault());
addEventListener("pagehide", () => {
  const headers = { "Content-Type": "application/json" };
  fetch("/api/next", { method: "POST", headers, body: '{"more": 0}', keepalive: true });
});
refill();
