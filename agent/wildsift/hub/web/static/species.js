// The species chosen for the card on screen, with completion on common and scientific names.

import { $, api, element } from "./common.js";

const lists = {}; // By medium: [name, common name, words to search].
const input = $("species"), confirm = document.querySelector("[data-needs-species]");
let medium, offered, chosen, matches = [], active, whenNamed, oneKey, listIsFresh, openedByKey;

const plain = (text) => text.normalize("NFD").replace(/[\p{M}'’]/gu, "").toLowerCase();
const wordsOf = (text) => plain(text).split(/[\s-]+/).filter(Boolean);
const entry = ([name, common]) => [name, common, wordsOf(`${common ?? ""} ${name}`)];
const title = (name, common) => (common ? [`${common} `, element("small", {}, name)] : [name]);

// `named` is called when a typed name should be the whole answer, and so is a chosen one while `atOnce`.
export function reset(card, named, atOnce) {
  oneKey = atOnce;
  medium = card.medium;
  whenNamed = named;
  chosen = new Set(card.chosen);
  offered = new Map(card.suggestions);
  for (const name of chosen) if (!offered.has(name)) offered.set(name, null);
  input.value = "";
  input.placeholder = medium === "sound" ? "Another species" : "Species (optional)";
  listIsFresh = false;
  if (!lists[medium]) loadNames();
  complete();
  draw();
}

function loadNames() {
  const wanted = medium;
  lists[wanted] ??= [];
  api(`species/${wanted}`).then((names) => {
    const [marked, , isKnown] = matches[active] ?? [];
    complete((lists[wanted] = names.map(entry)));
    // The list may come just after a name was marked, and Enter must still take that one.
    const place = matches.findIndex(([name]) => name === marked);
    if (isKnown && place >= 0) highlight(place);
  }, () => {});
}

// Takes a word that was begun outside the field.
export function type(letters) {
  input.focus();
  if (document.activeElement !== input) return;
  input.value += letters;
  complete();
}

// Includes a name that was typed but not entered.
export function selection() {
  if (input.value.trim()) accept(matches[active]);
  return [...chosen];
}

export function unchoose() {
  chosen.clear();
  draw();
}

function draw() {
  const buttons = [...offered].map(([name, common], index) => {
    const key = index < 10 ? element("kbd", {}, (index + 1) % 10) : "";
    const button = element("button", { ariaPressed: chosen.has(name) }, key, element("span", {}, ...title(name, common)));
    if (key) button.dataset.keys = key.textContent;
    button.onclick = () => {
      if (!chosen.delete(name)) chosen.add(name);
      button.ariaPressed = chosen.has(name);
      confirm.disabled = !chosen.size;
      if (oneKey?.()) whenNamed();
    };
    return button;
  });
  $("choices").replaceChildren(...buttons);
  confirm.disabled = !chosen.size;
}

// The names that `typed` may mean, and among them the one that it spells in full.
function search(typed) {
  const wanted = wordsOf(typed);
  const all = new Map([...[...offered].map(entry), ...(lists[medium] ?? [])].map((one) => [one[0], one]));
  const found = wanted.length
    ? [...all.values()].filter(([, , words]) => wanted.every((part) => words.some((word) => word.startsWith(part))))
    : [];
  return { found, exact: found.find(([name, common]) => [name, common ?? ""].map(plain).includes(plain(typed))) };
}

// In "skunk", the S that opened the field may also have been the first letter.
function searchFirst(typed) {
  const [alone, withS] = [search(typed), search(openedByKey && typed ? `s${typed}` : "")];
  return { found: [...alone.found, ...withS.found], exact: alone.exact ?? withS.exact };
}

// Enter takes the name as typed. One that merely begins like it must be chosen.
function complete() {
  const typed = input.value.trim();
  const { found, exact } = searchFirst(typed);
  matches = [...new Set([...(exact ? [exact] : []), ...found])].slice(0, 6);
  if (typed && !exact) matches.push([typed, null]);
  const options = matches.map(([name, common, words], index) => {
    const option = element("li", { id: `match-${index}`, role: "option" }, ...(words ? title(name, common) : [`Add “${name}”`]));
    option.onpointerdown = (event) => event.preventDefault(); // The field keeps the focus.
    option.onclick = () => choose(index);
    return option;
  });
  $("matches").replaceChildren(...options);
  $("matches").hidden = !options.length;
  input.ariaExpanded = options.length > 0;
  highlight(exact ? 0 : -1);
}

function highlight(index) {
  active = (index + matches.length) % matches.length;
  [...$("matches").children].forEach((option, place) => (option.ariaSelected = place === active));
  input.setAttribute("aria-activedescendant", matches.length ? `match-${active}` : "");
}

function accept([name, common, words]) {
  if (!words) lists[medium]?.unshift(entry([name, common]));
  offered.set(name, common);
  chosen.add(name);
  input.value = "";
  openedByKey = false;
  complete();
  draw();
}

function choose(index) {
  accept(matches[index]);
  if (oneKey ? oneKey() : medium === "picture") whenNamed();
}

input.onfocus = () => {
  if (!listIsFresh) loadNames(); // Others may have named new species.
  listIsFresh = true;
  openedByKey = false;
};
input.addEventListener("shortcut", () => (openedByKey = true));

input.oninput = () => {
  // A list, typed or pasted: all but the last name are complete.
  const names = input.value.split(/[,;\t]/), rest = names.pop();
  for (const name of names.map((one) => one.trim()).filter(Boolean)) accept(searchFirst(name).exact ?? [name, null]);
  if (names.length) input.value = rest.trimStart();
  complete();
};

// A column from a spreadsheet is a list too, but the field would join its lines.
input.onpaste = (event) => {
  event.preventDefault();
  const text = event.clipboardData.getData("text").trim().replace(/[\r\n]+/g, ",");
  input.setRangeText(text, input.selectionStart, input.selectionEnd, "end");
  openedByKey = false;
  input.oninput();
};

input.onkeydown = (event) => {
  if (event.isComposing) return;
  if (event.key === "Enter" && event.repeat); // Held down, it would add a name and also answer.
  else if (event.key === "Enter" && matches.length) choose(active);
  else if (event.key === "Enter" && chosen.size) whenNamed();
  else if (event.key === "," && matches.length) accept(matches[active]);
  else if (event.key === "ArrowDown") highlight(active + 1);
  else if (event.key === "ArrowUp") highlight(active - 1);
  else if (event.key === "Escape" || event.key === "Enter") complete((input.value = "")), input.blur();
  else return;
  event.preventDefault();
};
