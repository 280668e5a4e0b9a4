// The example browser. Submitted words only ever become text nodes, and ids stay strings.
"use strict";

const PAGE_SIZE = 40;
const form = document.getElementById("choices");
const list = document.getElementById("examples");
const count = document.getElementById("count");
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

function example(id, position, known, sides, score) {
  const answers = sides.map(({ name, texts, said, scores, credit }) => {
    const text = element("p", "said", ...markedWords(texts[said[position]], credit[score]?.[position]));
    text.dir = "auto";
    const figure = element("b", "figure", String(scores[score][position]));
    return element("div", "", element("small", "", element("bdi", "", name), figure), text);
  });
  const gold = Object.entries(known?.gold ?? {}).map(([label, text]) =>
    element("p", "gold", element("small", "", `${label}: `), text));
  const item = element("li", "", element("div", "", element("p", "id", id), ...gold, element("div", "sides", ...answers)));
  if (known?.image) {
    item.prepend(Object.assign(element("img"), { loading: "lazy", alt: "The item's image", src: known.image }));
  }
  return item;
}

async function show() {
  const request = ++latestRequest;
  const choice = Object.fromEntries(new FormData(form));
  const scripts = [form.dataset.items, `entry-${choice.first}`, `entry-${choice.second}`];
  const [items, ...loaded] = await Promise.all(scripts.map(load));
  if (request !== latestRequest) return;
  const names = [form.elements.first, form.elements.second].map((select) => select.selectedOptions[0].text);
  const sides = loaded.map((side, place) => ({ ...side, name: names[place] }));

  const words = choice.search.toLowerCase().split(/\s+/).filter(Boolean);
  const matching = [...items.ids.keys()].filter((position) => {
    const id = items.ids[position];
    const gold = Object.values(items.units?.[id].gold ?? {});
    const text = [id, ...sides.map((side) => side.texts[side.said[position]]), ...gold].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const gap = (position) => sides[0].scores[choice.score][position] - sides[1].scores[choice.score][position];
  const key = { gap: (p) => -Math.abs(gap(p)), first: (p) => -gap(p), second: gap, id: (p) => p }[choice.order];
  matching.sort((a, b) => key(a) - key(b));

  const addPage = () => {
    for (const position of matching.slice(list.children.length, list.children.length + PAGE_SIZE)) {
      const id = items.ids[position];
      list.append(example(id, position, items.units?.[id], sides, choice.score));
    }
    more.hidden = list.children.length >= matching.length;
  };
  list.replaceChildren();
  addPage();
  more.onclick = addPage;
  count.textContent = `${matching.length.toLocaleString("en")} of ${items.ids.length.toLocaleString("en")} items`;
}

function refresh() {
  show().catch((error) => (count.textContent = error.message));
}

// The choices live in the address, so that a view can be linked to.
function restore() {
  for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
    const field = form.elements.namedItem(name);
    if (field && (!field.options || [...field.options].some((option) => option.value === value))) field.value = value;
  }
  const { first, second } = form.elements;
  if (first.value === second.value && !location.hash.includes("second=")) second.selectedIndex = 0;
  refresh();
}

form.hidden = false;
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  history.replaceState(null, "", `#${new URLSearchParams(new FormData(form))}`);
  refresh();
});
window.addEventListener("hashchange", restore);
restore();
