// Downloads an export, and shows what one should know before relying on it.

import { $, element, request } from "./common.js";

const MAX_TABLE_BYTES = 50000; // With the rest of the order, it must fit the hub's limit on a request.

async function readTable(file) {
  if (file.size > MAX_TABLE_BYTES) throw new Error(`${file.name} is over 50 kB. Give it to wildsift export on the hub.`);
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${file.name} is not UTF-8 text. Save it as 'CSV UTF-8'.`);
  }
}

$("export").onsubmit = async (event) => {
  event.preventDefault();
  Object.assign($("download"), { disabled: true, textContent: "Preparing…" });
  let notes;
  try {
    const order = Object.fromEntries([...new FormData(event.target)].filter(([, value]) => value.trim()));
    const [table] = $("deployments").files;
    if (table) order.deployments = await readTable(table);
    const response = await request("export", order);
    const [, download] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
    element("a", { href: URL.createObjectURL(await response.blob()), download }).click();
    notes = JSON.parse(response.headers.get("Export-Notes"));
  } catch (error) {
    notes = [error.message];
  }
  $("notes").replaceChildren(...notes.map((note) => element("p", { className: "notice" }, note)));
  $("notes").scrollIntoView({ block: "nearest" });
  Object.assign($("download"), { disabled: false, textContent: "Download" });
};
