// Downloads an export, and shows what one should know before relying on it.

import { $, element, request } from "./common.js";

$("export").onsubmit = async (event) => {
  event.preventDefault();
  Object.assign($("download"), { disabled: true, textContent: "Preparing…" });
  let notes;
  try {
    const order = Object.fromEntries([...new FormData(event.target)].filter(([, value]) => value.trim()));
    const response = await request("export", order);
    const [, download] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
    element("a", { href: URL.createObjectURL(await response.blob()), download }).click();
    notes = JSON.parse(response.headers.get("Export-Notes"));
  } catch (error) {
    notes = [error.message];
  }
  $("notes").replaceChildren(...notes.map((note) => element("p", { className: "notice" }, note)));
  Object.assign($("download"), { disabled: false, textContent: "Download" });
};
