// Keeps the parts marked data-live up to date: soon while a station's reply is pending.

import { $, loginEnded } from "./common.js";
import "./privacy.js";

const shown = new Map();
const parts = () => document.querySelectorAll("[data-live]");
for (const part of parts()) shown.set(part.id, part.innerHTML);

let drawn = new Date();

// A page that answers a form has the form's address, which gives no page when asked again.
const address = document.querySelector("link[rel=canonical]")?.href ?? location.href;

// Replacing a part would take the keyboard's place in it, or what was entered there.
const edited = (field) => (field.type === "checkbox" ? field.checked !== field.defaultChecked : field.value !== field.defaultValue);
const inUse = (part) => part.querySelector(":focus-visible") || [...part.querySelectorAll("input")].some(edited);

function outOfDate(stale) {
  $("out-of-date").hidden = !stale;
  $("drawn").textContent = drawn.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

export async function refresh() {
  const response = await fetch(address, { signal: AbortSignal.timeout(30000) }).catch(() => null);
  outOfDate(!response || response.status >= 500); // A proxy answers for a hub that is down.
  if (!response?.ok) return;
  loginEnded(response.redirected);
  if (response.redirected) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  drawn = new Date();
  for (const part of parts()) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.innerHTML === shown.get(part.id) || inUse(part)) continue;
    shown.set(part.id, fresh.innerHTML);
    // Pictures are never cached, so those already loaded move across.
    const loaded = new Map([...part.querySelectorAll("img")].map((img) => [img.getAttribute("src"), img]));
    for (const img of fresh.querySelectorAll("img")) {
      const src = img.getAttribute("src");
      if (loaded.has(src)) img.replaceWith(loaded.get(src));
      loaded.delete(src);
    }
    part.replaceChildren(...fresh.childNodes);
  }
  fetchFreePreviews();
}

// Where a station has no data limit, nobody has to ask for a page's previews.
function fetchFreePreviews() {
  const form = document.querySelector("form[data-automatic]");
  form?.removeAttribute("data-automatic");
  if (form) fetch(form.action, { method: "POST", redirect: "manual" }).then(refresh).catch(() => {});
}

async function keepFresh() {
  const opened = Date.now();
  for (let last = opened; ; ) {
    await new Promise((wake) => setTimeout(wake, 1000));
    const pending = document.querySelector("[data-pending], #out-of-date:not([hidden])");
    const every = !pending ? 20000 : Date.now() - opened < 60000 ? 900 : 5000;
    if (document.hidden || Date.now() - last < every) continue;
    await refresh().catch(() => {}); // The next round tries again.
    last = Date.now();
  }
}
for (const change of ["online", "offline"]) addEventListener(change, refresh);
keepFresh();
fetchFreePreviews();
