// Small things that every script needs. Text only ever enters a page as text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const SEEN_MS = 500; // Longer than a double tap.

// A question that needs a choice. Gives its index; the first is the safe one, which Escape means.
// It takes no choice at first, since a tap or key meant for the page may be under way.
export function ask(text, ...choices) {
  const buttons = choices.map((choice, value) => element("button", { value, disabled: true }, choice));
  const form = element("form", { method: "dialog", className: "row" }, ...buttons);
  const dialog = document.body.appendChild(element("dialog", { ariaLabel: text }, element("p", {}, text), form));
  dialog.showModal();
  setTimeout(() => {
    for (const button of buttons) button.disabled = false;
    buttons[0].focus();
  }, SEEN_MS);
  return new Promise((resolve) => {
    dialog.onclose = () => (dialog.remove(), resolve(Number(dialog.returnValue)));
  });
}

// The page stays, with all that is unsaved, while the person logs in again in another tab.
export const loginEnded = (ended) => ($("logged-out").hidden = !ended);

// GET without a body, POST with one. Throws an Error that is fit to show.
export async function request(path, body, signal) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(`/api/${path}`, { ...options, signal })
    .catch(() => Promise.reject(new Error("The hub cannot be reached.")));
  loginEnded(response.status === 401);
  if (response.ok) return response;
  const { detail, stamp } = await response.json().catch(() => ({}));
  const error = new Error(detail ?? `The hub answered with error ${response.status}.`);
  throw Object.assign(error, { status: response.status, stamp });
}

export const api = async (path, body) => (await request(path, body, AbortSignal.timeout(20000))).json();
