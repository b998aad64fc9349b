// Elements are made here, and text only ever enters them as text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export function say(text, isError = false) {
  $("message").textContent = text;
  $("message").className = isError ? "error" : "";
}

// Makes an event's handler of `work`, so that its failure is shown.
export const guarded = (work) => async () => {
  try {
    await work();
  } catch (error) {
    say(error.message, true);
  }
};

export const localTime = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const number = (value) => value.toLocaleString("en");
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

// A long text is cut, so that what is said about it stays in view.
export const quoted = (text) => `“${text.replace(/^(.{60}).{2,}$/su, "$1…")}”`;

export function percent(share) {
  if (share === null || share === undefined) return "";
  return share < 0.005 ? "<1%" : share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

export function markSelected(list, chosen) {
  for (const row of list.children) row.ariaSelected = row === chosen;
  chosen?.scrollIntoView({ block: "nearest" });
}

// Show a dialog until its form is sent and `use` takes it without an error. Gives what `use` gave, or null if cancelled.
export function ask(id, use) {
  const dialog = $(id), form = dialog.querySelector("form"), error = form.querySelector(".error");
  const send = form.querySelector(".primary");
  let outcome = null;
  if (error) error.textContent = "";
  for (const cancel of form.querySelectorAll("[data-close]")) cancel.onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(form, event.submitter));
    send.disabled = true;
    try {
      outcome = await use(fields);
      dialog.close();
    } catch (failure) {
      error.textContent = failure.message;
    } finally {
      send.disabled = false;
    }
  };
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (!document.querySelector("dialog[open]")) document.activeElement?.blur();
      resolve(outcome);
    };
  });
}

// Ask a question, on which Enter means no. Gives true or false, or null after Esc.
export function confirmed(lines, yes, no) {
  const dialog = $("confirm-dialog");
  dialog.querySelector("p").textContent = lines.filter(Boolean).join("\n");
  dialog.querySelector("[value=yes]").textContent = yes;
  dialog.querySelector("[value=no]").textContent = no;
  return ask("confirm-dialog", ({ answer }) => answer === "yes");
}
