// What only the browser can do: stars, the clipboard, downloads and keys. Gradio runs this once, as a function of
// `element`, the starred list. Texts are read from and written to `textContent` alone.

const { model, separator } = element.querySelector("[data-model]").dataset;
const storageKey = `hf-monkey stars of ${model}`;
const ITEM = "[data-do=star]";
const STEPS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1, Home: -Infinity, End: Infinity };

const stars = () => new Set(JSON.parse(localStorage.getItem(storageKey)));
const itemsBeside = (node) => [...node.closest(".list").querySelectorAll(ITEM)];
const textBeside = (node) => itemsBeside(node).map((item) => item.textContent).join(separator) + "\n";

function keep(starred) {
  localStorage.setItem(storageKey, JSON.stringify([...starred]));
  showStarred();
}

function showStarred() {
  const rows = [...stars()].map((text) => {
    const row = element.querySelector("template").content.cloneNode(true);
    row.querySelector(ITEM).textContent = text;
    return row;
  });
  element.querySelector("ul").replaceChildren(...rows);
  markLists();
}

// Each list is one stop for the Tab key, however long it is.
function markLists() {
  const starred = stars();
  for (const list of document.querySelectorAll(".list")) {
    const items = itemsBeside(list);
    const stop = items.includes(document.activeElement) ? document.activeElement : items[0];
    for (const item of items) {
      setAttribute(item, "aria-pressed", String(starred.has(item.textContent)));
      setAttribute(item, "tabindex", item === stop ? "0" : "-1");
    }
  }
}

// Writing an unchanged value would wake the observer below for ever.
function setAttribute(node, name, value) {
  if (node.getAttribute(name) !== value) node.setAttribute(name, value);
}

const actions = {
  star(button) {
    const starred = stars();
    const place = element.contains(button) ? itemsBeside(button).indexOf(button) : null;
    if (!starred.delete(button.textContent)) starred.add(button.textContent);
    keep(starred);
    if (place !== null) focusAt([...element.querySelectorAll(ITEM)], place);
  },
  clear() {
    if (confirm("Remove all stars?")) keep([]);
  },
  async copy(button) {
    await navigator.clipboard.writeText(textBeside(button));
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  },
  download(button) {
    const link = document.createElement("a");
    link.href = `data:text/plain;charset=utf-8,${encodeURIComponent(textBeside(button))}`;
    link.download = `${button.closest(".list").ariaLabel.toLowerCase().replaceAll(" ", "-")}.txt`;
    link.click();
  },
  jump: () => document.getElementById("wishes").scrollIntoView(),
};

function focusAt(items, place) {
  items[Math.max(0, Math.min(place, items.length - 1))]?.focus();
  markLists();
}

// A search first empties the lists, which must not move the field being typed in out of sight, as it may hold a
// mistake. Its first texts are then brought into view.
let revealed;
function reveal() {
  const lists = document.querySelector(".lists");
  const heading = lists?.querySelector(".list:has(li) header");
  const stage = `${lists?.dataset.search} ${heading ? "filled" : "empty"}`;
  if (stage !== revealed) {
    revealed = stage;
    (heading ?? document.querySelector("#wishes input:focus"))?.scrollIntoView({ block: "nearest" });
  }
}

// Gradio's dropdown has no setting for this.
function keepSmallLetters() {
  for (const input of document.querySelectorAll("#wishes input")) setAttribute(input, "autocapitalize", "off");
}

document.addEventListener("click", ({ target }) => actions[target.dataset.do]?.(target));

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (target.matches(ITEM) && key in STEPS) {
    event.preventDefault();
    const items = itemsBeside(target);
    focusAt(items, items.indexOf(target) + STEPS[key]);
  } else if (key === "Enter" && !event.isComposing && target.matches("#wishes input:not([aria-expanded=true])")) {
    if (matchMedia("(pointer: coarse)").matches) target.blur(); // puts a phone's keyboard away
    document.getElementById("invent").click();
  }
}, { capture: true });

const changes = { subtree: true, childList: true, characterData: true, attributes: true };
for (const react of [markLists, reveal, keepSmallLetters]) {
  new MutationObserver(react).observe(document.getElementById("panes"), changes);
}
window.addEventListener("storage", showStarred);
showStarred();
