// Calls to the service.

import { ask } from "./dom.js";

// The service's messages name the command line's options.
const FIELDS = {
  "--encoding": "Encoding",
  "--sheet": "Sheet",
  "--source-vocabulary": "a Source vocabulary",
  "--code-column": "a file that was uploaded with a Code column",
  "--include-auto": "“Include the auto rows”",
};

export const inPageTerms = (text) => text.replace(/--[a-z-]+/g, (option) => FIELDS[option] ?? option);

let askingForToken = null;

export async function request(path, { method = "GET", query = {}, json, body } = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value !== undefined);
  const token = sessionStorage.getItem("token");
  const headers = { ...(token && { Authorization: `Bearer ${token}` }), ...(json && { "Content-Type": "application/json" }) };
  let response;
  try {
    response = await fetch(`${path}?${new URLSearchParams(given)}`, { method, headers, body: json ? JSON.stringify(json) : body });
  } catch {
    throw new Error("The service cannot be reached. Start it again, and repeat your last step.");
  }
  if (response.status === 401) {
    askingForToken ??= ask("token-dialog", (form) => sessionStorage.setItem("token", form.token));
    await askingForToken;
    askingForToken = null;
    return request(path, { method, query, json, body });
  }
  if (!response.ok) {
    const answer = await response.json().catch(() => ({ detail: `The service failed with status ${response.status}.` }));
    throw Object.assign(new Error(inPageTerms(answer.detail)), { status: response.status });
  }
  return response;
}

export const get = async (path, query) => (await request(path, { query })).json();
export const post = async (path, json) => (await request(path, { method: "POST", json })).json();
