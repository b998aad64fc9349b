// Calls to the service.

import { $, ask } from "./dom.js";

let askingForToken = null;

// A list in `query` repeats its name, and an empty value is left out.
export async function request(path, { method = "GET", query = {}, json, body } = {}) {
  const given = Object.entries(query).flatMap(([name, values]) => [values ?? ""].flat().map((value) => [name, value]));
  const address = `${path}?${new URLSearchParams(given.filter(([, value]) => value !== ""))}`;
  const token = sessionStorage.getItem("token");
  const headers = { ...(token && { Authorization: `Bearer ${token}` }), ...(json && { "Content-Type": "application/json" }) };
  const response = await fetch(address, { method, headers, body: json ? JSON.stringify(json) : body }).catch(() => null);
  $("offline").hidden = response !== null;
  if (!response) throw Object.assign(new Error("The service cannot be reached, so your last step was not taken."), { status: 0 });
  if (response.status === 401) {
    askingForToken ??= ask("token-dialog", (form) => sessionStorage.setItem("token", form.token));
    await askingForToken;
    askingForToken = null;
    return request(path, { method, query, json, body });
  }
  if (!response.ok) {
    const answer = await response.json().catch(() => ({ detail: `The service failed with status ${response.status}.` }));
    throw Object.assign(new Error(answer.detail), { status: response.status });
  }
  return response;
}

export const get = async (path, query) => (await request(path, { query })).json();
export const post = async (path, json) => (await request(path, { method: "POST", json })).json();
