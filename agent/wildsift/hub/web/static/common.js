// Small things that every script needs. Text only ever enters a page as text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// GET without a body, POST with one. Throws an Error that is fit to show.
export async function request(path, body, signal) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(`/api/${path}`, { ...options, signal })
    .catch(() => Promise.reject(new Error("The hub cannot be reached.")));
  if (response.status === 401) location.assign("/login");
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The hub answered with error ${response.status}.`);
}

export const api = async (path, body) => (await request(path, body, AbortSignal.timeout(20000))).json();
