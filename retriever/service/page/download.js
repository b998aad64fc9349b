// The download dialog.

import { request } from "./api.js";
import { $, ask, element, number, say } from "./dom.js";

export function download({ id, columns, rows }, index) {
  const dialog = $("download-dialog"), format = dialog.querySelector("select");
  const needs = (kind, name) => index.format !== kind && `an index of ${name}, and this is one of ${index.ontology}`;
  const unfit = Object.entries({
    omop: needs("omop", "OMOP") || (!columns.code && "source codes. Upload the file again, and pick their column"),
    sdtm: needs("meddra", "MedDRA"),
  }).map(([value, reason]) => Object.assign(dialog.querySelector(`[value=${value}]`), { disabled: reason, reason }));
  $("unfit").replaceChildren(...unfit.filter((one) => one.disabled).map((one) => element("li", {}, `Not for this file: ${one.text}. It needs ${one.reason}.`)));
  if (format.selectedOptions[0].disabled) format.selectedIndex = 0;
  $("unreviewed").textContent =
    `Include the auto rows (${number(rows.auto ?? 0)}), and those with no match (${number(rows.no_match ?? 0)}) as unmappable`;
  format.onchange = () => {
    for (const label of dialog.querySelectorAll("[data-formats]")) {
      label.hidden = label.control.disabled = !label.dataset.formats.split(" ").includes(format.value);
    }
  };
  format.onchange();
  return ask("download-dialog", async (query) => {
    const response = await request(`files/${id}/download`, { query });
    const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
    const link = element("a", { href: URL.createObjectURL(await response.blob()), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    say([`Downloaded ${name}.`, ...JSON.parse(response.headers.get("X-Notes"))].join(" "));
  });
}
