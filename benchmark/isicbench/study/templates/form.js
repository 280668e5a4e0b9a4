// A rating form: it keeps its answers in the browser, and saves them as a file.
"use strict";

const { study, rater, format } = document.body.dataset;
const storageKey = `isicbench/${study}/${rater}`;
const trials = [...document.querySelectorAll("[data-trial]")];
const fileName = `${study}-${rater}.json`;
let given = {}; // an input's name -> its value. Also `practised`, and `saved`: the answers at the last save
let byPointer = false;

function withStorage(action) {
  try {
    action();
  } catch {
    document.getElementById("unkept").hidden = false;
  }
}

const namesIn = (part) => [...new Set([...part.querySelectorAll("input")].map((input) => input.name))];
const openTrials = () => trials.filter((trial) => !namesIn(trial).every((name) => name in given));
const practice = [...document.querySelectorAll("[data-right]")];
const isRight = (card) => given[namesIn(card)[0]] === card.dataset.right;

const answers = () => trials.map((trial) => ({
  trial: trial.dataset.trial,
  ...Object.fromEntries(namesIn(trial).map((name) => [name.split(" ")[1], given[name] ?? null])),
}));

function savingAdvice(open) {
  if (!given.saved) return open ? "" : "That was the last one. Now save your answers.";
  if (given.saved !== JSON.stringify(answers())) return "Your latest answers are not in the file yet. Save again.";
  if (!open) return `All done, thank you. Send the file ${fileName}, from your downloads; of several, the newest.`;
  return `Not finished: ${open} of ${trials.length} still open. Your answers so far are in ${fileName}.`;
}

function show() {
  for (const input of document.querySelectorAll("input")) input.checked = input.value === given[input.name];
  for (const card of practice) {
    const feedback = `${isRight(card) ? "Right." : "Not quite."} ${card.dataset.why}`;
    card.querySelector(".feedback").textContent = namesIn(card)[0] in given ? feedback : "";
  }
  document.getElementById("study").hidden = !given.practised;
  const open = openTrials().length;
  document.getElementById("progress").textContent = `${trials.length - open} of ${trials.length} answered`;
  document.getElementById("next").hidden = !open;
  document.getElementById("saved").textContent = savingAdvice(open);
}

function restore() {
  withStorage(() => (given = JSON.parse(localStorage.getItem(storageKey)) ?? {}));
  show();
}

function keep() {
  withStorage(() => localStorage.setItem(storageKey, JSON.stringify(given)));
  show();
}

function record({ target }) {
  given[target.name] = target.value;
  given.practised ||= practice.every(isRight);
  keep();
}

function save() {
  const content = { isicbench_answers: Number(format), study, rater, saved_at: Date.now(), answers: answers() };
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify(content, null, 1)], { type: "application/json" }));
  link.download = fileName;
  link.click();
  given.saved = JSON.stringify(content.answers);
  keep();
}

// A tab's own, so that scrolling in one writes over no answer of another.
function keepPlace() {
  withStorage(() => sessionStorage.setItem(storageKey, scrollY));
}

// The browser cannot do this, since the study is still hidden when it tries.
function returnToPlace() {
  let place = null;
  withStorage(() => (place = sessionStorage.getItem(storageKey)));
  const open = openTrials();
  if (place !== null) scrollTo(0, Number(place));
  else if (open.length < trials.length) (open[0] ?? trials.at(-1)).scrollIntoView({ block: "center" });
  window.addEventListener("pagehide", keepPlace);
  document.addEventListener("visibilitychange", keepPlace); // a phone may drop a tab without a `pagehide`
}

// If a page opens localStorage before Chromium's main process has registered the page, it reads nothing, and its
// writes are lost without an error. A reply from IndexedDB comes only after that point.
async function start() {
  document.body.inert = true; // an answer given now would overwrite the stored ones
  history.scrollRestoration = "manual";
  const loaded = new Promise((resolve) => window.addEventListener("load", resolve)); // images then have their heights
  try {
    await indexedDB.databases();
  } catch {
    // Storage is blocked, which `restore` reports.
  }
  restore();
  window.addEventListener("storage", restore); // the same form in another tab
  await loaded;
  returnToPlace();
  document.body.inert = false;
}

document.addEventListener("input", record);
// After a click, the arrow keys are meant to scroll. With the focus left on the answer, they would change it.
document.addEventListener("pointerdown", () => (byPointer = true));
document.addEventListener("keydown", () => (byPointer = false));
for (const type of ["focusin", "click"]) {
  document.addEventListener(type, ({ target }) => byPointer && target.matches("input") && target.blur());
}
document.getElementById("save").addEventListener("click", save);
document.getElementById("next").addEventListener("click", () => {
  const [trial] = openTrials();
  const question = [...trial.querySelectorAll("fieldset")].find((one) => !(namesIn(one)[0] in given));
  trial.scrollIntoView({ block: "center" });
  question.focus({ preventScroll: true });
});
start();
