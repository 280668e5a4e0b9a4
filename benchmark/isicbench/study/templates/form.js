// A rating form: it keeps its answers in the browser, and saves them as a file.
"use strict";

const { study, rater, format } = document.body.dataset;
const storageKey = `isicbench/${study}/${rater}`;
const trials = [...document.querySelectorAll("[data-trial]")];
let given = {}; // an input's name -> its value

function withStorage(action) {
  try {
    action();
  } catch {
    document.getElementById("unkept").hidden = false;
  }
}

const namesIn = (part) => [...new Set([...part.querySelectorAll("input")].map((input) => input.name))];
const openTrials = () => trials.filter((trial) => !namesIn(trial).every((name) => name in given));

function show() {
  for (const input of document.querySelectorAll("input")) {
    const value = given[input.name];
    if (input.type === "radio") {
      input.checked = input.value === value;
    } else {
      // A slider always stands somewhere, which is no answer until it is touched.
      input.value = value ?? 0.5;
      input.nextElementSibling.value = value ?? "not set";
      input.parentElement.classList.toggle("unset", value === undefined);
    }
  }
  const practised = [...document.querySelectorAll("[data-right]")].map((card) => {
    const answer = given[namesIn(card)[0]];
    const right = answer === card.dataset.right;
    card.querySelector(".feedback").textContent = answer ? `${right ? "Right." : "Not quite."} ${card.dataset.why}` : "";
    return right;
  });
  document.getElementById("study").hidden = !practised.every(Boolean);
  const open = openTrials().length;
  document.getElementById("progress").textContent = `${trials.length - open} of ${trials.length} answered`;
  document.getElementById("next").hidden = !open;
}

function restore() {
  withStorage(() => (given = JSON.parse(localStorage.getItem(storageKey)) ?? {}));
  show();
}

function record({ target }) {
  if (!target.matches("input")) return;
  given[target.name] = target.value;
  withStorage(() => localStorage.setItem(storageKey, JSON.stringify(given)));
  show();
}

function save() {
  const answers = trials.map((trial) => ({
    trial: trial.dataset.trial,
    ...Object.fromEntries(namesIn(trial).map((name) => [name.split(" ")[1], given[name] ?? null])),
  }));
  const content = JSON.stringify({ isicbench_answers: Number(format), study, rater, answers }, null, 1);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/json" }));
  link.download = `${study}-${rater}.json`;
  link.click();
}

document.addEventListener("input", record);
document.addEventListener("click", (event) => event.target.type === "range" && record(event)); // left where it stood
document.getElementById("save").addEventListener("click", save);
document.getElementById("next").addEventListener("click", (event) => {
  event.preventDefault();
  const [trial] = openTrials();
  trial.scrollIntoView({ block: "center" });
  trial.querySelector("input").focus({ preventScroll: true });
});
window.addEventListener("storage", restore); // the same form in another tab
restore();
