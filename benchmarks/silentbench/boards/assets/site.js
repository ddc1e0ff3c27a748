// Sorts and filters a board. Every page reads well without it.
"use strict";

const table = document.querySelector("#board");
const body = table.tBodies[0];
const rows = [...body.rows];
const controls = document.querySelector(".controls");
const search = controls.querySelector("#filter");
const verified = controls.querySelector("#verified");
const collator = new Intl.Collator(undefined, { numeric: true });

function sortBy(header) {
  const { first, kind } = header.dataset;
  const flipped = { ascending: "descending", descending: "ascending" };
  const order = flipped[header.getAttribute("aria-sort")] ?? first;
  const sign = order === "ascending" ? 1 : -1;
  const compare = kind === "number" ? (a, b) => a - b : collator.compare;
  const value = (row) => row.cells[header.cellIndex].dataset.value;
  // A row without a value comes last in both orders.
  const known = rows.filter(value).sort((a, b) => sign * compare(value(a), value(b)));
  body.append(...known, ...rows.filter((row) => !value(row)));
  table.querySelector("[aria-sort]").removeAttribute("aria-sort");
  header.setAttribute("aria-sort", order);
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const text = row.dataset.words.toLowerCase();
    const matches = words.every((word) => text.includes(word));
    row.hidden = !matches || (verified.checked && !("verified" in row.dataset));
    document.getElementById(`point-${row.dataset.key}`)?.toggleAttribute("hidden", row.hidden);
  }
  const shown = rows.filter((row) => !row.hidden).length;
  controls.querySelector("output").value = `${shown} of ${rows.length} shown`;
}

for (const header of table.querySelectorAll("th[data-kind]")) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  button.addEventListener("click", () => sortBy(header));
  header.append(button);
}
controls.addEventListener("input", filter);
controls.hidden = false;
addEventListener("pageshow", filter); // Going back restores what was typed.
