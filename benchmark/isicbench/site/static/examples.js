// The example browser. Submitted words only ever become text nodes, and ids stay strings.
"use strict";

const PAGE_SIZE = 40;
const form = document.getElementById("choices");
const list = document.getElementById("examples");
const count = document.getElementById("count");
const meaning = document.getElementById("meaning");
const more = document.getElementById("more");
const loading = new Map();
const arrived = new Map();
let latestRequest = 0;

// Each data file calls this.
function receive(name, content) {
  arrived.set(name, content);
}

function load(name) {
  if (!loading.has(name)) {
    const script = document.createElement("script");
    const address = `data/${name}.js`;
    script.src = address;
    loading.set(name, new Promise((resolve, reject) => {
      script.onload = () => resolve(arrived.get(name));
      script.onerror = () => {
        loading.delete(name);
        reject(new Error(`${address} could not be loaded. Reload the page.`));
      };
    }));
    document.head.append(script);
  }
  return loading.get(name);
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function markedWords(text, signs = "") {
  // Splitting on a group keeps the words, at the odd places.
  return text.split(/([^ \n]+)/).map((part, place) => {
    const kind = place % 2 && { "+": "earned", "-": "lost" }[signs[(place - 1) / 2]];
    return kind ? element("mark", kind, part) : part;
  });
}

// Equal values are stored once.
const at = (packed, position) => packed?.values[packed.places[position]];

// So that a search finds curly quotes and accents whichever way they are typed.
const folded = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[‘’ʼ`]/g, "'").replace(/[“”„]/g, '"').toLowerCase();

const image = (src, alt) => Object.assign(element("img"), { loading: "lazy", alt, src });
const labelled = (label, text) => element("p", "gold", element("small", "", `${label}: `), text);

function groups(setting, target) {
  if (!setting?.cell.length) return [];
  const sides = { "its cell": setting.cell.filter((one) => one !== target).slice(0, 6), distractors: setting.distractors };
  const figures = Object.entries(sides).map(([title, images]) =>
    element("figure", "", element("div", "", ...images.map((one) => image(one, title))), element("figcaption", "", title)));
  return [element("div", "groups-of-images", ...figures), element("p", "note", setting.grouping)];
}

function example(position, items, sides, score) {
  const target = at(items.images, position);
  const settings = sides.map(({ track }) => at(items.settings?.[track], position));
  const shared = sides[0].track === sides[1].track;
  const { digits } = form.elements.score.selectedOptions[0].dataset;
  const answers = sides.map(({ name, texts, readings, scores, credit }, place) => {
    const text = element("p", "said", ...markedWords(at(texts, position), credit[score]?.[position]));
    text.dir = "auto";
    const figure = element("b", "figure", scores[score][position].toFixed(digits));
    const reading = at(readings, position);
    return element("div", "", element("small", "", element("bdi", "", name), figure), text,
      ...(reading ? [element("p", "note reading", `Claims read: ${reading}`)] : []),
      ...(shared ? [] : groups(settings[place], target)));
  });
  const item = element("li", "", element("div", "",
    element("p", "id", items.ids[position]),
    ...(settings[0] ? [labelled("issue", settings[0].question)] : []),
    ...Object.entries(at(items.gold, position) ?? {}).map(([label, text]) => labelled(label, text)),
    ...(shared ? groups(settings[0], target) : []),
    element("div", "sides", ...answers)));
  if (target) item.prepend(image(target, "The item's image"));
  return item;
}

function fail(message) {
  list.replaceChildren();
  more.hidden = true;
  count.textContent = message;
}

async function show() {
  const request = ++latestRequest;
  const choice = Object.fromEntries(new FormData(form));
  if (!(choice.first && choice.second)) return fail("Choose two entries.");
  const scripts = ["items", `entry-${choice.first}`, `entry-${choice.second}`];
  const [items, ...loaded] = await Promise.all(scripts.map((name) => load(form.dataset.prefix + name)));
  if (request !== latestRequest) return;
  const names = [form.elements.first, form.elements.second].map((select) => select.selectedOptions[0].text);
  const sides = loaded.map((side, place) => ({ ...side, name: names[place] }));
  meaning.textContent = form.elements.score.selectedOptions[0].dataset.meaning;

  const words = folded(choice.search).split(/\s+/).filter(Boolean);
  const matching = [...items.ids.keys()].filter((position) => {
    if (choice.subset && !items.subsets[choice.subset][position]) return false;
    if (!words.length) return true;
    const gold = Object.values(at(items.gold, position) ?? {});
    const shown = sides.flatMap((side) => [at(items.settings?.[side.track], position)?.question, at(side.texts, position)]);
    const text = folded([items.ids[position], ...shown, ...gold].join(" "));
    return words.every((word) => text.includes(word));
  });
  const gap = (position) => sides[0].scores[choice.score][position] - sides[1].scores[choice.score][position];
  const key = { gap: (p) => -Math.abs(gap(p)), first: (p) => -gap(p), second: gap, id: (p) => p }[choice.order];
  matching.sort((a, b) => key(a) - key(b));

  const addPage = () => {
    for (const position of matching.slice(list.children.length, list.children.length + PAGE_SIZE)) {
      list.append(example(position, items, sides, choice.score));
    }
    more.hidden = list.children.length >= matching.length;
  };
  list.replaceChildren();
  addPage();
  more.onclick = addPage;
  count.textContent = `${matching.length.toLocaleString("en")} of ${items.ids.length.toLocaleString("en")} items`;
}

function refresh() {
  show().catch((error) => fail(error.message));
}

// The choices live in the address, so that a view can be linked to.
function restore() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const { first, second } = form.elements;
  const missing = [];
  form.reset();
  for (const [name, value] of wanted) {
    const field = form.elements.namedItem(name);
    if (!field) continue;
    const known = !field.options || [...field.options].some((option) => option.value === value);
    if (known || field === first || field === second) field.value = value;
    if (!known && !field.value) missing.push(value);
  }
  if (!wanted.has("second") && first.value) {
    const track = [...first.selectedOptions[0].parentElement.children];
    second.value = (track.find((option) => option.value !== first.value) ?? first).value;
  }
  if (!missing.length) return refresh();
  latestRequest++;
  fail(`This board has no entry “${missing[0]}”. It may have been renamed or withdrawn. Choose one above.`);
}

// Following this link would replace the choices in the address.
document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault();
  document.getElementById("main").focus();
});
form.hidden = false;
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  history.replaceState(null, "", `#${new URLSearchParams(new FormData(form))}`);
  refresh();
});
window.addEventListener("hashchange", restore);
restore();
