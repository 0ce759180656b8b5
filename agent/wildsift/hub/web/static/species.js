// The species chosen for the card on screen, with completion on common and scientific names.

import { $, api, element } from "./common.js";

const lists = {}; // By medium: [name, common name, words to search].
const input = $("species");
let medium, offered, chosen, matches = [], active, whenNamed;

const plain = (text) => text.normalize("NFD").replace(/[\p{M}'’]/gu, "").toLowerCase();
const wordsOf = (text) => plain(text).split(/[\s-]+/).filter(Boolean);
const entry = ([name, common]) => [name, common, wordsOf(`${common ?? ""} ${name}`)];
const title = (name, common) => (common ? [`${common} `, element("small", {}, name)] : [name]);

// `named` is called when a typed name should be the whole answer.
export function reset(card, named) {
  medium = card.medium;
  whenNamed = named;
  chosen = new Set(card.chosen);
  offered = new Map(card.suggestions);
  for (const name of chosen) if (!offered.has(name)) offered.set(name, null);
  input.value = "";
  input.placeholder = medium === "sound" ? "Another species" : "Species (optional)";
  if (!lists[medium]) {
    lists[medium] = [];
    api(`species/${medium}`).then(
      (names) => complete((lists[card.medium] = names.map(entry))),
      () => delete lists[card.medium],
    );
  }
  complete();
  draw();
}

// Includes a name that was typed but not entered.
export function selection() {
  if (input.value.trim()) accept(matches[active]);
  return [...chosen];
}

function draw() {
  const buttons = [...offered].map(([name, common], index) => {
    const key = index < 10 ? element("kbd", {}, (index + 1) % 10) : "";
    const button = element("button", { ariaPressed: chosen.has(name) }, key, element("span", {}, ...title(name, common)));
    if (key) button.dataset.keys = key.textContent;
    button.onclick = () => {
      if (!chosen.delete(name)) chosen.add(name);
      button.ariaPressed = chosen.has(name);
      $("birds").disabled = !chosen.size;
    };
    return button;
  });
  $("choices").replaceChildren(...buttons);
  $("birds").disabled = !chosen.size;
}

function complete() {
  const typed = input.value.trim();
  const wanted = wordsOf(typed);
  const all = new Map([...[...offered].map(entry), ...(lists[medium] ?? [])].map((one) => [one[0], one]));
  const found = wanted.length
    ? [...all.values()].filter(([, , words]) => wanted.every((part) => words.some((word) => word.startsWith(part))))
    : [];
  const exact = found.find(([name, common]) => [name, common ?? ""].map(plain).includes(plain(typed)));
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
  highlight(0);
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
  input.blur();
  complete();
  draw();
}

function choose(index) {
  accept(matches[index]);
  if (medium === "picture") whenNamed();
}

input.oninput = complete;
input.onkeydown = (event) => {
  if (event.isComposing) return;
  if (event.key === "Enter" && matches.length) choose(active);
  else if (event.key === "," && matches.length) accept(matches[active]), input.focus();
  else if (event.key === "ArrowDown") highlight(active + 1);
  else if (event.key === "ArrowUp") highlight(active - 1);
  else if (event.key === "Escape" || event.key === "Enter") complete((input.value = "")), input.blur();
  else return;
  event.preventDefault();
};
