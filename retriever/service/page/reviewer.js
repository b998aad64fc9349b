// Who is deciding. Each tab keeps its own name through reloads, and a new tab starts with the last one that was typed.

import { $, ask } from "./dom.js";

export const knownReviewer = () => sessionStorage.getItem("reviewer") ?? "";

function use(name) {
  if (name) sessionStorage.setItem("reviewer", name);
  $("reviewer").textContent = name || "Your name";
}

export const showReviewer = () => use(knownReviewer() || localStorage.getItem("reviewer"));

export async function changeReviewer() {
  $("name-dialog").querySelector("input").value = knownReviewer();
  const name = await ask("name-dialog", (form) => form.reviewer.trim());
  if (!name) return;
  localStorage.setItem("reviewer", name);
  use(name);
}

// Gives the name, after asking for it if there is none. It is empty if the question was cancelled.
export async function reviewer() {
  if (!knownReviewer()) await changeReviewer();
  return knownReviewer();
}
