// Sorting, filtering and picking columns. Without this script the tables stand whole, in rank order.
// The choices live in the address, so that Back and a link both keep them.
"use strict";

const options = document.getElementById("options");
const main = document.querySelector("table.main");
const headings = [...document.querySelectorAll(".sortable th[data-order]")];
const rankOrder = new Map([...main.tBodies].map((block) => [block, [...block.rows]]));
const boxes = (name) => [...options.querySelectorAll(`[name=${name}]`)];
const checked = (name) => boxes(name).filter((box) => box.checked).map((box) => box.value);
const tableNumber = (heading) => [...document.querySelectorAll(".sortable")].indexOf(heading.closest("table"));
const sortName = (heading) => `sort${tableNumber(heading) || ""}`;

function remember(name, value) {
  const address = new URL(location);
  value === null ? address.searchParams.delete(name) : address.searchParams.set(name, value);
  history.replaceState(null, "", address);
  carryColumns();
}

// To the other tracks and subsets.
function carryColumns() {
  const columns = new URLSearchParams(location.search).get("columns");
  for (const link of document.querySelectorAll(".switch a")) link.search = columns === null ? "" : new URLSearchParams({ columns });
}

function sortBy(heading, ascending) {
  const byText = heading.dataset.order === "text";
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

  const direction = ascending ? 1 : -1;
  const key = (row) => (byText ? String : Number.parseFloat)(row.cells[heading.cellIndex].firstChild.textContent);
  const compare = byText
    ? (a, b) => direction * a.localeCompare(b, "en", { numeric: true })
    : (a, b) => Number.isNaN(a) - Number.isNaN(b) || direction * (a - b) || 0; // a missing figure comes last
  // Entries, controls and reported rows each stay among themselves.
  for (const block of heading.closest("table").tBodies) {
    block.append(...[...block.querySelectorAll("tr:not(.divider)")].sort((a, b) => compare(key(a), key(b))));
  }
}

function showColumns() {
  const chosen = checked("columns");
  for (const { cellIndex, dataset } of [...main.tHead.rows[0].cells].slice(3)) {
    for (const row of main.rows) row.cells[cellIndex]?.classList.toggle("folded", !chosen.includes(dataset.column));
  }
  // An order by figures that are out of sight would look arbitrary.
  const sorted = main.querySelector("th.folded[aria-sort]");
  if (sorted) {
    sorted.removeAttribute("aria-sort");
    for (const [block, rows] of rankOrder) block.append(...rows);
    remember(sortName(sorted), null);
  }
  for (const preset of options.querySelectorAll(".presets button")) {
    preset.setAttribute("aria-pressed", String(preset.value.split(" ").sort()) === String([...chosen].sort()));
  }
}

function filterEntries() {
  const allowed = checked("uses");
  const wanted = boxes("name")[0]?.value.trim().toLowerCase();
  for (const line of document.querySelectorAll("[data-uses]")) {
    const permitted = line.dataset.uses.split(" ").every((input) => allowed.includes(input));
    line.hidden = !(permitted && line.dataset.name.toLowerCase().includes(wanted));
  }
  const entries = [...main.querySelectorAll("[data-uses]")];
  const shown = entries.filter((line) => !line.hidden).length;
  options.querySelector("output").value = shown < entries.length ? `Showing ${shown} of ${entries.length} entries` : "";
}

function apply() {
  for (const name of ["columns", "uses"]) {
    remember(name, boxes(name).every((box) => box.checked === box.defaultChecked) ? null : checked(name).join(" "));
  }
  remember("name", boxes("name")[0]?.value || null);
  showColumns();
  filterEntries();
}

function check(name, values) {
  for (const box of boxes(name)) box.checked = values?.split(" ").includes(box.value) ?? box.defaultChecked;
}

function restore() {
  const saved = new URLSearchParams(location.search);
  for (const name of ["columns", "uses"]) check(name, saved.get(name));
  for (const field of boxes("name")) field.value = saved.get("name") ?? "";
  carryColumns();
  for (const heading of headings) {
    const [column, order] = (saved.get(sortName(heading)) ?? "").split(":");
    if (column === heading.dataset.column) sortBy(heading, order === "up");
  }
  showColumns();
  filterEntries();
}

for (const heading of headings) {
  const button = Object.assign(document.createElement("button"), { type: "button", className: "sort" });
  button.append(heading.firstChild);
  heading.prepend(button);
  button.addEventListener("click", () => {
    const before = heading.getAttribute("aria-sort");
    const ascending = before ? before === "descending" : heading.dataset.order !== "down";
    sortBy(heading, ascending);
    remember(sortName(heading), `${heading.dataset.column}:${ascending ? "up" : "down"}`);
  });
}

// A browser takes a button under the pinned column to be in view, and so would not scroll to it.
document.addEventListener("focusin", ({ target }) => {
  const cell = target.closest(".scroll th:not(.name)");
  if (!cell || !target.matches(":focus-visible")) return;
  const covered = cell.parentElement.cells[0].getBoundingClientRect().right - cell.getBoundingClientRect().left;
  if (covered > 0) cell.closest(".scroll").scrollLeft -= covered;
});

options.hidden = false;
options.addEventListener("input", apply);
options.addEventListener("submit", (event) => event.preventDefault());
options.querySelector(".presets").addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  check("columns", target.value);
  apply();
});
restore();
window.addEventListener("pageshow", restore); // after the browser has put back its own idea of the form
