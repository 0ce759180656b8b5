// The naming page: one visit at a time, and one key for its species.

import { handlers, meant, save, seen, showing } from "./answering.js";
import { isLoaded, picture } from "./close-up.js";
import { $, api, element } from "./common.js";
import * as species from "./species.js";

const MAX_LATER = 200, MAX_UNDO = 50;
const address = new URLSearchParams(location.search);
const tab = Math.random().toString(36).slice(2);
const answered = [];
let first = address.getAll("first"), later = [], goOn = address.has("all");
let card, index = 0, drawn, line = Promise.resolve(), busy = 0, cutOff = false, loaded = 0;

const say = (...parts) => $("last").replaceChildren(...parts);
const fail = (error) => say(element("span", { className: "failed" }, error.message));
const several = () => $("several").ariaPressed === "true";
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// Requests go one at a time, so that an undo cannot overtake its answer.
function inTurn(job) {
  busy += 1;
  line = line.then(job).catch(fail).finally(() => (busy -= 1));
}

// The visit on screen stays there until `card` is cleared.
async function load() {
  loaded = Date.now();
  const wanted = { first: [...new Set([...(card ? [card.key] : []), ...first])].slice(0, 3), skip: later, go_on: goOn, station: address.get("station"), tab };
  const reply = await api("visits/next", wanted).catch((error) => Promise.reject(((cutOff = true), error)));
  if (cutOff) say();
  cutOff = false;
  const [next] = reply.cards;
  if (!next && later.length) return (later = []), load();
  if (card && next?.key === card.key) card.frames = card.frames.map((old) => ({ ...(next.frames.find((one) => one.key === old.key) ?? old), stamp: old.stamp }));
  else show(next);
  drawFrames();
  $("done").hidden = Boolean(card);
  $("done").querySelector("h2").textContent = reply.asked && !address.has("station") ? "The open questions are with someone else, or wait for a picture" : "No questions about species";
  $("go-on").hidden = goOn || !(reply.unknown + reply.unconfirmed);
  $("left").textContent = reply.unknown + reply.unconfirmed
    ? `${count(reply.unknown, "visit")} of unknown animals, and ${count(reply.unconfirmed, "visit")} named only by the model.`
      + (goOn ? " They wait for their station, for an answer under Label, or for someone else who is looking at them." : " Their pictures are fetched as you go.")
    : "No visit is left to name. New ones will appear here by themselves.";
  $("undo").disabled = !answered.length;
  $("later").disabled = reply.cards.length + later.length < 2;
  Object.assign($("visits-waiting"), { hidden: !reply.asked, textContent: reply.asked.toLocaleString("en") });
}

function show(next) {
  [card, index, drawn] = [next, 0, null];
  showing($("visit"), null);
  $("visit").hidden = !card;
  if (!card) return;
  $("count").value = "";
  $("named").textContent = card.named ? `Named ${card.named}.` : "";
  setSeveral(false);
  species.reset(card, () => name(species.selection()), () => !several());
  $("species").placeholder = card.suggestions.length ? "None of these: type a name" : "Type its name";
  $("species").blur();
}

function drawFrames() {
  const state = JSON.stringify([card?.frames, index]);
  if (!card || state === drawn) return;
  drawn = state;
  const frame = card.frames[index], shown = card;
  $("close-up").replaceChildren(picture(frame, true));
  $("whole").replaceChildren(picture(frame, false));
  // The time in sight counts from the first picture.
  $("close-up").querySelector("img")?.addEventListener("load", () => {
    if (shown === card && !$("visit").dataset.key) showing($("visit"), card.key);
  });
  const thumbs = card.frames.map((one, place) => {
    const thumb = element("button", { className: "pane", ariaCurrent: place === index, ariaLabel: `Frame ${place + 1}` }, picture(one, true));
    thumb.onclick = () => ((index = place), drawFrames());
    return one.preview || one.coming ? thumb : "";
  });
  $("strip").replaceChildren(...thumbs);
  $("fetch").hidden = card.frames.every((one) => one.preview || one.coming || one.refusal);
  $("next-frame").disabled = card.frames.filter((one) => one.preview).length < 2;
  $("source").replaceChildren(element("a", { href: `/frames/${frame.key}` }, card.where), element("span", {}, card.taken));
}

function setSeveral(on) {
  $("several").ariaPressed = on;
  $("these").hidden = !on;
}

// `target` is the visit or one of its frames, and `path` its place in the API.
function answer(target, body, path, scope) {
  if (!seen()) return;
  const shown = card, decided = meant();
  showing($("visit"), null);
  inTurn(async () => {
    const reply = await decided.then((yes) => yes && save(target, body, `${path}/${scope === "visit" ? "name" : "label"}`)).catch((error) => fail(new Error(`Not saved. ${error.message}`)));
    if (reply === null) say("The other answer stays.");
    else if (!reply) return showing($("visit"), shown.key);
    else {
      answered.push({ path, id: reply.id, key: shown.key });
      if (answered.length > MAX_UNDO) answered.shift();
      say("You said ", element("b", {}, reply.label), ` for the last ${scope}.`);
    }
    first = first.filter((key) => key !== shown.key);
    card = null;
    await load();
  });
}

function name(names) {
  if (!$("count").reportValidity()) return;
  if (!several()) species.unchoose();
  answer(card, { species: names, count: Number($("count").value) || null }, `visits/${card.key}`, "visit");
}

handlers.word = species.type;
handlers.tooSoon = () => fail(new Error("That was too quick, and was not counted."));
$("these").onclick = () => name(species.selection());
$("unknown").onclick = () => name([]);
$("several").onclick = () => (setSeveral(!several()), species.unchoose());
$("count-up").onclick = () => $("count").stepUp();
$("count-down").onclick = () => ($("count").value = Math.max($("count").value - 1, 0) || "");
$("count").onkeydown = (event) => ["Enter", "Escape"].includes(event.key) && $("count").blur();
$("go-on").onclick = () => ((goOn = true), inTurn(load));

for (const button of document.querySelectorAll("[data-label]")) {
  const frame = () => card.frames[index];
  button.onclick = () => isLoaded($("whole")) && answer(frame(), { label: button.dataset.label }, `frames/${frame().key}`, "frame");
}

$("next-frame").onclick = () => {
  do index = (index + 1) % card.frames.length;
  while (!card.frames[index].preview);
  drawFrames();
};

// Runs the job unless the key turns out to begin a word.
function onPurpose(job) {
  const decided = meant();
  inTurn(async () => (await decided) && (await job(), load()));
}

$("fetch").onclick = () => onPurpose(() => api(`visits/${card.key}/fetch`, {}));

$("later").onclick = () => onPurpose(() => {
  if (!card) return;
  later = [...later, card.visit].slice(-MAX_LATER);
  first = first.filter((key) => key !== card.key);
  card = null;
});

$("undo").onclick = () => onPurpose(async () => {
  const last = answered.at(-1);
  if (!last) return;
  await api(`${last.path}/undo`, { id: last.id }).catch((error) => {
    if (error.status === 409) answered.length = 0;
    throw new Error(`Not undone. ${error.message}`);
  });
  answered.pop();
  first.unshift(last.key);
  card = null;
  say("Undone. Name it again.");
});

// Asking also renews this page's hold on its visits.
setInterval(() => {
  const waits = !card || card.frames.some((one) => one.coming || one.key === card.key && !one.preview);
  if (!busy && !document.hidden && Date.now() - loaded > (waits ? 1000 : 20000)) inTurn(load);
}, 250);
addEventListener("pagehide", () => {
  const headers = { "Content-Type": "application/json" };
  fetch("/api/visits/next", { method: "POST", headers, body: JSON.stringify({ more: 0, tab }), keepalive: true });
});
inTurn(load);
