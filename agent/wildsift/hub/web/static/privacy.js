// Clears a person's pictures from this page once the hub has erased them.
//
// A script that holds pictures or clips out of sight adds a watcher, and drops them when told.

import { api } from "./common.js";

const EVERY_MS = 2000;
const watchers = [];

export const watch = (urls, erased) => watchers.push({ urls, erased });

const pictures = () => [...document.querySelectorAll('img[src^="/media/"]')];
const address = (img) => img.getAttribute("src").split("?")[0];
watch(
  () => pictures().map(address),
  (gone) => pictures().filter((img) => gone.includes(address(img))).forEach((img) => img.replaceWith("Removed: it has a person")),
);

async function check() {
  const urls = [...new Set(watchers.flatMap((one) => one.urls()))];
  if (document.hidden || !urls.length) return;
  const gone = await api("erased", { urls: urls.slice(0, 1000) }).catch(() => []);
  for (const one of watchers.filter((one) => one.urls().some((url) => gone.includes(url)))) one.erased(gone);
}

document.addEventListener("visibilitychange", check);
(async () => {
  for (;;) await new Promise((wake) => setTimeout(wake, EVERY_MS)).then(check);
})();
