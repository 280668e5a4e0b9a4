// Sorting and filtering. Without this script the tables stand in rank order.
"use strict";

function sortKey(cell, byText) {
  return byText ? cell.firstChild.textContent : Number.parseFloat(cell.firstChild.textContent);
}

function sortTable(table, heading) {
  const byText = heading.dataset.order === "text";
  const before = heading.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : heading.dataset.order !== "down";
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

  const direction = ascending ? 1 : -1;
  const compare = byText
    ? (a, b) => direction * a.localeCompare(b, "en", { numeric: true })
    : (a, b) => Number.isNaN(a) - Number.isNaN(b) || direction * (a - b) || 0; // a missing figure comes last
  // Entries, controls and reported rows each stay among themselves.
  for (const block of table.tBodies) {
    const key = (row) => sortKey(row.cells[heading.cellIndex], byText);
    block.append(...[...block.querySelectorAll("tr:not(.divider)")].sort((a, b) => compare(key(a), key(b))));
  }
}

for (const heading of document.querySelectorAll(".sortable th[data-order]")) {
  const button = document.createElement("button");
  button.type = "button";
  button.append(...heading.childNodes);
  button.addEventListener("click", () => sortTable(heading.closest("table"), heading));
  heading.append(button);
}

const filters = document.getElementById("filters");

function applyFilters() {
  const form = new FormData(filters);
  const allowed = form.getAll("uses");
  const wanted = form.get("name").trim().toLowerCase();
  for (const line of document.querySelectorAll("[data-uses]")) {
    const permitted = line.dataset.uses.split(" ").every((input) => allowed.includes(input));
    line.hidden = !(permitted && line.dataset.name.toLowerCase().includes(wanted));
  }
  const entries = [...document.querySelectorAll("table.main [data-uses]")];
  const shown = entries.filter((line) => !line.hidden).length;
  filters.querySelector("output").value = shown < entries.length ? `${shown} of ${entries.length} entries` : "";
}

if (filters) {
  filters.hidden = false;
  filters.addEventListener("input", applyFilters);
  filters.addEventListener("submit", (event) => event.preventDefault());
  window.addEventListener("pageshow", applyFilters); // going back restores the boxes
}
