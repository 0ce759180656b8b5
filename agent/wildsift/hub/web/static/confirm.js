// A page of one species. Only visits whose picture is on the page are confirmed.

import { handlers, meant, seen, showing } from "./answering.js";
import { isLoaded, picture } from "./close-up.js";
import { $, api, element } from "./common.js";

const MAX_SKIPPED = 300;
const species = $("grid").dataset.species;
const answered = [];
let tiles = [], skipped = [], leftOut = [], line = Promise.resolve(), cutOff = false;

const say = (...parts) => $("last").replaceChildren(...parts);
const fail = (error) => say(element("span", { className: "failed" }, error.message));
const inTurn = (job) => (line = line.then(job).catch(fail));
const isOut = (tile) => tile.pane.ariaPressed === "true";
const right = () => tiles.filter((tile) => isLoaded(tile.pane) && !isOut(tile));
const page = (fetch) => api("visits/page", { species, skip: skipped, fetch });

function count() {
  const { length } = right(), lacking = tiles.filter(({ frames: [one] }) => !one.preview && !one.coming && !one.refusal).length;
  $("confirm").firstChild.textContent = length ? `Confirm ${length}` : "Next page";
  $("confirm").disabled = !tiles.length;
  Object.assign($("fetch"), { hidden: !lacking, textContent: `Fetch ${lacking} picture${lacking > 1 ? "s" : ""}` });
  $("undo").disabled = !answered.length;
  const link = `/name?${new URLSearchParams(leftOut.slice(-24).map((key) => ["first", key]))}`;
  Object.assign($("left-out"), { hidden: !leftOut.length, href: link, textContent: "Name those left out" });
}

function draw(tile) {
  tile.pane.replaceChildren(picture(tile.frames[0], true));
  tile.pane.disabled = !tile.frames[0].preview;
  // Each new picture must be in sight for a moment before the page can be confirmed.
  tile.pane.querySelector("img")?.addEventListener("load", () => (showing($("grid"), species), count()));
}

async function turnPage() {
  tiles = await page(false).catch((error) => Promise.reject(((cutOff = true), error)));
  if (cutOff) say();
  cutOff = false;
  const items = tiles.map((tile) => {
    tile.pane = element("button", { className: "pane", ariaPressed: false, ariaLabel: `Leave out ${tile.where}, ${tile.taken}` });
    tile.pane.onclick = () => ((tile.pane.ariaPressed = !isOut(tile)), count());
    draw(tile);
    return element("li", {}, tile.pane, element("small", {}, `${tile.taken} · ${tile.where}`));
  });
  $("grid").replaceChildren(...items);
  $("done").hidden = tiles.length > 0;
  $("passed-over").textContent = skipped.length ? `Left out or without a picture, and not confirmed: ${skipped.length}.` : "";
  showing($("grid"), species);
  count();
}

// Tiles keep their places while pictures come in.
async function update(fetch) {
  for (const fresh of await page(fetch)) {
    const tile = tiles.find((one) => one.visit === fresh.visit && !one.frames[0].preview);
    if (tile) draw(Object.assign(tile, fresh));
  }
  count();
}

handlers.tooSoon = () => fail(new Error("That was too quick, and was not counted."));
$("fetch").onclick = () => inTurn(() => update(true));

$("confirm").onclick = () => {
  if (!seen()) return;
  const shown = tiles, chosen = right();
  showing($("grid"), null);
  inTurn(async () => {
    const stamps = Object.fromEntries(chosen.map((tile) => [tile.key, tile.stamp]));
    const ids = await api("visits/confirm", { species, stamps }).catch((error) => {
      showing($("grid"), species);
      throw new Error(`Not saved. ${error.message}`);
    });
    answered.push({ ids: Object.entries(ids), skipped, leftOut });
    skipped = [...skipped, ...shown.filter((tile) => !chosen.includes(tile)).map((tile) => tile.visit)].slice(-MAX_SKIPPED);
    leftOut = [...leftOut, ...shown.filter(isOut).map((tile) => tile.key)];
    const saved = Object.keys(ids).length;
    say(`Confirmed ${saved}.`, saved < chosen.length ? ` ${chosen.length - saved} had been named meanwhile.` : "");
    await turnPage();
  });
};

$("undo").onclick = () => {
  const decided = meant();
  inTurn(async () => {
    const last = answered.at(-1);
    if (!(await decided) || !last) return;
    for (; last.ids.length; last.ids.pop()) {
      const [key, id] = last.ids.at(-1);
      // One that someone has named again since stays as they left it.
      await api(`visits/${key}/undo`, { id }).catch((error) => error.status === 409 || Promise.reject(error));
    }
    ({ skipped, leftOut } = answered.pop());
    say("Undone.");
    await turnPage();
  });
};

(async function watch() {
  if (!document.hidden && cutOff) await inTurn(() => cutOff && turnPage());
  else if (!document.hidden && tiles.some((tile) => tile.frames[0].coming)) await inTurn(() => update(false));
  setTimeout(watch, 1500);
})();
inTurn(turnPage);
