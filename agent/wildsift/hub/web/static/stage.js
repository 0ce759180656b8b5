// Shows a card's picture or spectrogram, and the tools for looking and listening closer.

import { meant } from "./answering.js";
import { $, element } from "./common.js";

const ZOOMS = [1, 2.5, 5];
const BRIGHTER = ["none", "brightness(1.8)", "brightness(3.2) contrast(1.1)"];
const DARKER = ["none", "brightness(0.7) contrast(1.4)", "brightness(0.55) contrast(2.2)"]; // For a flash's glare.
const PANS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const audio = new Audio();
const cursor = element("div", { className: "cursor" });
let card, compared, zoom, light, centre, listening;

function image(url, alt) {
  const img = element("img", { src: url, alt, draggable: false });
  return img.decode().then(() => img, () => null);
}

// Starts to load all that a card shows. The card keeps the results, so showing it takes no time.
export function load(next) {
  const { original, preview, crop, clip, comparison } = next.media;
  const sound = next.medium === "sound";
  const url = next.video ? preview : original ?? preview, how = next.uncovered ? "?uncover=1" : "";
  next.loading = Promise.all([
    url && image(url + how, sound ? "Spectrogram of the clip" : "The frame to label"),
    crop && image(crop + how, "Close-up of where the frame differs from its scene"),
    clip && (how || !next.covered) && fetch(clip + how).then((reply) => (reply.ok ? reply.blob() : null)).catch(() => null),
    next.video && comparison && image(comparison + how, "More frames of the clip"),
  ]).then(([main, close, blob, more]) => Object.assign(next, { main, close, blob, more, loaded: true }));
  next.others = next.comparisons.map(({ title, url }) => image(url + how, title));
  return next;
}

// The same card again, as when its original has come, keeps its zoom and light.
export function show(next) {
  if (next !== card) {
    zoom = light = 0;
    const [x, y, width, height] = next.focus ?? [0, 0, 1, 1];
    centre = [x + width / 2, y + height / 2];
  }
  card = next;
  compared = -1;
  $("crop").hidden = !card.close;
  $("more").hidden = !card.more;
  $("more").firstElementChild.replaceChildren(card.more || "");
  $("compare").disabled = !card.main || !card.comparisons.length;
  $("zoom").disabled = $("brighten").disabled = $("darken").disabled = !card.main;
  $("play").disabled = !card.blob;
  silence();
  if (card.blob) audio.src = URL.createObjectURL(card.blob);
  if (card.blob && listening) play();
  draw(card.main);
}

export function silence() {
  audio.pause();
  URL.revokeObjectURL(audio.src);
}

function draw(img, whole = true) {
  const picture = $("picture");
  picture.replaceChildren(img ?? "");
  $("crop").firstElementChild.replaceChildren((whole ? card.close : card.main) ?? "");
  if (img) picture.style.setProperty("--ratio", img.naturalWidth / img.naturalHeight);
  if (img && whole && card.focus) {
    const [left, top, width, height] = card.focus.map((share) => `${100 * share}%`);
    Object.assign(picture.appendChild(element("div", { className: "focus" })).style, { left, top, width, height });
  }
  if (card.blob) picture.append(cursor);
  $("badge").hidden = compared < 0;
  const warning = card.more && compared === 0 ? "" : ": not the frame to label";
  $("badge").textContent = compared < 0 ? "" : card.comparisons[compared].title + warning;
  adjust();
}

function adjust() {
  const scale = ZOOMS[zoom];
  centre = centre.map((share) => (zoom ? Math.min(Math.max(share, 0.5 / scale), 1 - 0.5 / scale) : share));
  const [x, y] = centre.map((share) => 100 * (0.5 - share));
  $("picture").style.transform = zoom ? `scale(${scale}) translate(${x}%, ${y}%)` : "";
  $("stage").classList.toggle("zoomed", zoom > 0);
  $("viewer").style.setProperty("--light", light < 0 ? DARKER[-light] : BRIGHTER[light]);
  $("zoom").ariaPressed = zoom > 0;
  $("brighten").ariaPressed = light > 0;
  $("darken").ariaPressed = light < 0;
  $("compare").ariaPressed = compared >= 0;
}

// The B of "bear" leaves the picture as it was.
function relight(next) {
  const before = light;
  meant(() => adjust((light = before)));
  adjust((light = next));
}

function play() {
  listening = true;
  audio.play().catch(() => {}); // A browser may want a key or tap first.
}

function follow() {
  cursor.style.left = `${(100 * audio.currentTime) / audio.duration || 0}%`;
  cursor.hidden = audio.paused;
  $("play").firstChild.data = audio.paused ? "Play " : "Pause ";
  if (!audio.paused) requestAnimationFrame(follow);
}
audio.onplay = follow;
audio.onerror = () => {
  const unknown = audio.error.code === MediaError.MEDIA_ERR_SRC_NOT_SUPPORTED;
  const textContent = `This browser cannot play the clip. ${unknown ? "It needs Opus in Ogg." : "Check its sound output."}`;
  if (card.blob) Object.assign($("badge"), { hidden: false, textContent });
};
follow();

$("play").onclick = () => (audio.paused ? play() : audio.pause());
$("zoom").onclick = () => adjust((zoom = (zoom + 1) % ZOOMS.length));
$("brighten").onclick = () => relight((Math.max(light, 0) + 1) % BRIGHTER.length);
$("darken").onclick = () => relight((Math.min(light, 0) - 1) % DARKER.length);
$("compare").onclick = async () => {
  let asked = card;
  meant(() => ((asked = null), (compared = -1), draw(card.main)));
  const next = compared + 1 < card.others.length ? compared + 1 : -1;
  const img = next < 0 ? card.main : await card.others[next];
  if (asked !== card) return;
  compared = next;
  draw(img);
};

$("more").onclick = () => $("compare").click();

// The close-up trades places with the frame.
$("crop").onclick = () => {
  const enlarge = !$("picture").contains(card.close);
  compared = -1;
  zoom = 0;
  draw(enlarge ? card.close : card.main, !enlarge);
};

// While zoomed, the arrow keys pan, ahead of any shortcut that they have.
addEventListener("keydown", (event) => {
  if (!zoom || !PANS[event.key] || $("viewer").hidden || event.target.closest("input, dialog")) return;
  event.preventDefault();
  centre = centre.map((share, axis) => share + (0.25 * PANS[event.key][axis]) / ZOOMS[zoom]);
  adjust();
}, { capture: true });

// A tap zooms in on its spot, or plays from it; a drag moves the zoomed picture.
let last, travelled;
$("picture").onpointerdown = (event) => {
  last = event;
  travelled = 0;
  $("picture").setPointerCapture(event.pointerId);
};
$("picture").onpointermove = (event) => {
  if (!event.buttons || !last || !zoom) return;
  const box = $("picture").getBoundingClientRect();
  const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
  travelled += Math.hypot(dx, dy);
  centre = [centre[0] - dx / box.width, centre[1] - dy / box.height];
  last = event;
  adjust();
};
$("picture").onclick = (event) => {
  if (travelled > 6) return;
  const box = $("picture").getBoundingClientRect();
  const spot = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  if (card.medium === "picture") {
    centre = spot;
    $("zoom").click();
  } else if (audio.duration) {
    audio.currentTime = spot[0] * audio.duration;
    play();
  }
};
