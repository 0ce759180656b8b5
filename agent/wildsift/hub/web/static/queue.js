// The labelling page: holds a few cards ready, sends answers in order, and undoes them.

import { $, api, element } from "./common.js";
import * as desk from "./desk.js";

const READY = 4, MAX_LATER = 30, MAX_UNDO = 50;
const station = $("only")?.dataset.station;
let hand = []; // The first is on the desk.
let later = [];
const unsent = new Set();
const answered = [];
let line = Promise.resolve(), onDesk, waiting = 0, refilling = false, refilled = 0, cutOff = false;

// Requests go one at a time, so that an undo cannot overtake its answer.
const inTurn = (job) => (line = line.then(job).catch(fail));

function fail(error) {
  $("last").replaceChildren(element("span", { className: "failed" }, error.message));
}

function draw() {
  if (hand[0] !== onDesk) desk.show((onDesk = hand[0]));
  // While more may be on its way, the page does not yet say that all is done.
  if (hand.length || !refilling) $("done").hidden = hand.length > 0;
  [$("done-why").hidden, $("done-others").hidden] = [waiting > 0, !waiting];
  $("undo").disabled = !answered.length;
  $("later").disabled = hand.length + later.length < 2;
}

function refill() {
  if (refilling) return;
  refilling = true;
  inTurn(async () => {
    const held = new Set([...hand, ...later, ...unsent].map((card) => card.key));
    try {
      const reply = await api("next", { held: [...held].slice(0, 100), more: Math.max(READY - hand.length, 0), station });
      const still = (card) => card === hand[0] || !held.has(card.key) || reply.held.includes(card.key);
      const have = new Set([...hand, ...later, ...unsent].map((card) => card.key));
      const bursts = new Set([...unsent].filter((card) => card.said === "person").map((card) => card.burst));
      const fresh = reply.cards.filter((card) => !have.has(card.key) && !bursts.has(card.burst));
      later = later.filter(still);
      hand = [...hand.filter(still), ...fresh.map(desk.load)];
      if (!hand.length) hand = later.splice(0, 1);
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
  hand = [card, ...hand.filter((other) => other.key !== card.key)];
  draw();
}

desk.handlers.fail = fail;
desk.handlers.answer = (card, label, species) => {
  const gone = (other) => other === card || (label === "person" && other.burst === card.burst);
  hand = hand.filter((other) => !gone(other));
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
      // The frame on the desk stays, so that a key meant for it cannot land on this one.
      hand.splice(1, 0, card);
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
  later = [...later, hand.shift()].slice(-MAX_LATER);
  refill();
  draw();
};

// Asking also renews this page's hold on its cards. A hidden page lets them go.
setInterval(() => {
  if (!document.hidden && Date.now() - refilled > (hand.length < READY ? 1500 : 60000)) refill();
}, 500);
addEventListener("beforeunload", (event) => unsent.size && event.preventDefault());
addEventListener("pagehide", () => {
  const headers = { "Content-Type": "application/json" };
  fetch("/api/next", { method: "POST", headers, body: '{"more": 0}', keepalive: true });
});
refill();
