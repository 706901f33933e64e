// The review page. The server holds all that is decided; users' text only ever becomes text nodes.

import { PHRASES } from "./phrases.js";
import { findClasses, sameName } from "./search.js";

const NUMBER_KEYS = 9;
const USUAL_CHOICES = 5;
const LONG_TEXT = 300;
const MAX_PRETICKED = 3;
const MAX_UNDOABLE = 200;
const TAB_ID = crypto.randomUUID();

const $ = (id) => document.getElementById(id);
let language = localStorage.getItem("language") ?? (navigator.language.startsWith("ko") ? "ko" : "en");
let say = PHRASES[language];
let state = null;
let paths = new Map(); // on a tree, each class's joined path
let choices = []; // the classes on the buttons
let ticked = new Set(); // if a row may have several labels
let marks = null; // the shown row's telling words, once they have come
let marking = false;
let matches = []; // what the search box offers: {name, isNew}
let active = -1;
let lastClicked = null; // the class whose button got the first click of a double click
let own = JSON.parse(sessionStorage.getItem("own") ?? "[]"); // the ids of this tab's decisions
let busy = false;
let refreshes = 0; // a choice overtakes a refresh that is under way

const pathOf = (name) => paths.get(name) ?? name;

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// Talking to the server

async function post(action, message) {
  const body = JSON.stringify({ tab: TAB_ID, reviewer: $("reviewer").value, own, ...message });
  let response;
  try {
    response = await fetch(`api/${action}`, { method: "POST", body, keepalive: action === "leave" });
  } catch {
    throw { code: "offline" };
  }
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw answer;
  return answer;
}

function complain(fault) {
  $("alert").hidden = !fault;
  $("alert").textContent = fault ? `${say[fault.code] ?? say.failed} ${fault.detail ?? ""}` : "";
}

// One action at a time, so that a key pressed early never lands on a text that was not seen.
async function exclusively(work) {
  if (busy) return;
  busy = true;
  refreshes += 1;
  document.body.ariaBusy = "true";
  $("saved").textContent = "";
  try {
    await work();
    complain(null);
  } catch (fault) {
    if (["decided_elsewhere", "queue_changed", "not_yours"].includes(fault.code)) await refresh();
    complain(fault);
  } finally {
    busy = false;
    document.body.ariaBusy = "false";
  }
}

function act(action, message = {}, report = () => "") {
  exclusively(async () => {
    show(await post(action, { task: state?.task, ...message }));
    $("saved").textContent = report();
  });
}

// Catch up with other tabs.
async function refresh() {
  const number = (refreshes += 1);
  try {
    const fresh = await post("state", { task: state?.task, key: state?.item?.key });
    if (number !== refreshes) return;
    show(fresh);
    complain(null);
  } catch (fault) {
    complain(fault);
  }
}

function decide(labels) {
  if (!labels.length) return complain({ code: "none_ticked" });
  act("decide", { key: state.item.key, labels }, () => say.saved(labels.join(", ")));
}

function undo(key) {
  act("undo", { key }, () => say.undone);
}

function choose(name) {
  if (!state.multilabel) return decide([name]);
  if (ticked.has(name)) setTicks([...ticked].filter((other) => other !== name));
  else setTicks([...ticked, name]);
}

function setTicks(names) {
  ticked = new Set(names);
  choices = [...new Set([...choices, ...names])];
  complain(null);
  drawChoices();
}

// The server knows the separators, so it says which classes a typed line holds.
function tickTyped(typed) {
  exclusively(async () => setTicks([...ticked, ...(await post("parse", { labels: [typed] })).labels]));
}

// One request at a time, or with a slow model they would take all the browser's connections.
async function fetchMarks() {
  const key = state.item?.key;
  if (marking || !key) return;
  marking = true;
  // Marks are an aid: without the server the text stays plain, and the next choice reports the fault.
  const found = await post("words", { key }).catch(() => null);
  marking = false;
  if (state.item?.key !== key) return fetchMarks();
  marks = found;
  drawText();
}

// Drawing

function show(fresh) {
  const item = fresh.item;
  const isNext = item?.key !== state?.item?.key;
  state = fresh;
  paths = new Map(fresh.paths);
  own = fresh.own.slice(-MAX_UNDOABLE);
  sessionStorage.setItem("own", JSON.stringify(own));
  history.replaceState(null, "", `#${state.task}`);
  if (item && isNext) {
    const likely = item.likely.map(([name]) => name).filter((name) => state.classes.includes(name));
    // Of the classes that the model would add, only the likeliest come ticked.
    const added = likely.filter((name) => item.suggested.includes(name) && !item.labels.includes(name));
    const isTicked = (name) => item.labels.includes(name) || added.slice(0, MAX_PRETICKED).includes(name);
    ticked = new Set(likely.length ? [...new Set([...added, ...item.suggested])].filter(isTicked) : item.suggested);
    const first = new Set([...ticked, ...item.labels, ...item.votes.flatMap(([labels]) => labels)]);
    const allFit = state.classes.length <= NUMBER_KEYS;
    const count = allFit || state.multilabel ? NUMBER_KEYS : USUAL_CHOICES;
    choices = [...new Set([...first, ...likely, ...(allFit ? state.classes : [])])];
    choices = choices.slice(0, Math.max(count, first.size));
    marks = null;
    closeSearch();
    $("text").scrollTop = 0;
    fetchMarks();
  }
  draw();
  if (isNext && !choices.length && !state.classes.length) $("search").focus();
}

function draw() {
  document.documentElement.lang = language;
  for (const node of document.querySelectorAll("[data-say]")) node.textContent = say[node.dataset.say];
  $("reviewer").ariaLabel = say.yourName;
  $("reviewer").placeholder = state?.reviewer || say.yourName;
  if (!state) return;
  const { item, multilabel } = state;
  document.title = `${say[state.task]} · ${state.dataset} · Munseo`;
  $("dataset").textContent = state.dataset;
  $("columns").hidden = false;
  $("card").hidden = $("skip").hidden = !item;
  $("card").dataset.key = item?.key ?? "";
  $("finished").hidden = Boolean(item);
  $("save").hidden = $("clear").hidden = !item || !multilabel;
  $("keep").hidden = !item?.labels.length;
  drawProgress();
  drawRecent();
  if (!item) return drawFinished();
  $("reason").textContent = reason(item);
  $("question").textContent = !state.classes.length ? say.pickFirst : multilabel ? say.pickSeveral : say.pickOne;
  $("context").replaceChildren(...item.context.flatMap(([name, text]) => [element("dt", "", name), element("dd", "", text)]));
  $("examples").replaceChildren(...item.examples.map((text) => element("li", "", text)));
  $("search").placeholder = $("search").ariaLabel = say.search(state.classes.length);
  drawText();
  drawChoices();
}

function reason(item) {
  const sentences = {
    changed: say.changed(item.suggested.join(", ")),
    typical: say.typical(item.stands_for),
    audit: say.random,
    conflict: "",
  };
  const votes = item.votes.map(([labels, count]) => `${labels.join(" + ")} ×${count}`).join(", ");
  const more = [votes && say.conflict(votes), item.parent && say.parentOnly(item.parent)];
  return [sentences[item.reason] ?? say[item.reason], ...more].filter(Boolean).join(" ");
}

function drawProgress() {
  $("tab-audit").hidden = !Object.values(state.progress.audit).some(Boolean);
  for (const [task, { waiting }] of Object.entries(state.progress)) {
    $(`tab-${task}`).ariaCurrent = String(task === state.task);
    $(`tab-${task}`).querySelector(".count").textContent = waiting || "✓";
  }
  const { done, skipped, waiting } = state.progress[state.task];
  const parts = [say.progress(done, done + waiting), ...(skipped ? [say.skippedCount(skipped)] : [])];
  $("progress-text").textContent = parts.join(" · ");
  $("progress").value = waiting ? done / (done + waiting) : 1;
}

function drawText() {
  const pieces = marks?.pieces ?? [[state.item.text, 0]];
  const nodes = pieces.map(([text, weight]) => {
    if (!weight) return text;
    const mark = element("mark", "", text);
    mark.style.setProperty("--strength", 0.2 + 0.55 * weight);
    return mark;
  });
  $("text").replaceChildren(...nodes);
  $("text").classList.toggle("long", state.item.text.length > LONG_TEXT);
  $("legend").textContent = pieces.some(([, weight]) => weight) ? say.legend(marks.label) : "";
}

function drawChoices() {
  const { item, multilabel } = state;
  const chances = new Map(item.likely);
  const descriptions = new Map(state.descriptions);
  const buttons = choices.map((name, place) => {
    const button = element("button", "choice");
    if (descriptions.get(name)) button.title = descriptions.get(name);
    button.append(element("kbd", "", place < NUMBER_KEYS ? place + 1 : ""), element("span", "name", pathOf(name)));
    if (item.labels.includes(name)) button.append(element("span", "tag current", say.current));
    else if (item.suggested.includes(name)) button.append(element("span", "tag", say.suggested));
    else if (!state.classes.includes(name)) button.append(element("span", "tag", say.isNew));
    if (multilabel && item.labels.includes(name) && !item.suggested.includes(name)) {
      button.append(element("span", "tag", say.remove));
    }
    if (chances.has(name)) {
      const percent = Math.round(100 * chances.get(name));
      button.append(Object.assign(element("span", "chance", `${percent || "<1"}%`), { title: say.chance }));
    }
    if (multilabel) button.ariaPressed = String(ticked.has(name));
    // The second click of a double click would answer the next text, or hit what lay under a search result.
    button.onclick = (event) => {
      if (event.detail < 2 || (multilabel && lastClicked === name)) choose(name);
      if (event.detail < 2) lastClicked = name;
    };
    return button;
  });
  const focused = multilabel ? [...$("choices").children].indexOf(document.activeElement) : -1;
  $("choices").replaceChildren(...buttons);
  $("choices").classList.toggle("many", choices.length > USUAL_CHOICES);
  buttons[focused]?.focus();
  $("clear").disabled = !ticked.size;
}

function drawRecent() {
  const entries = state.recent.map(({ key, text, was, label }) => {
    const names = label.join(", ");
    const outcome = !names ? say.skipped : names === was.join(", ") ? say.kept(names) : names;
    const button = element("button", "plain", say.undo);
    button.onclick = (event) => event.detail < 2 && undo(key);
    const entry = element("li", "");
    entry.title = `${text}\n${outcome}`;
    entry.append(element("span", "quiet", text), element("span", names ? "outcome" : "", outcome), button);
    return entry;
  });
  $("recent").replaceChildren(...entries);
  $("no-recent").hidden = entries.length > 0;
  $("undo").disabled = !entries.length;
}

const otherTask = () => Object.keys(state.progress).find((task) => state.progress[task].waiting);

function drawFinished() {
  const { done, skipped } = state.progress[state.task];
  $("finished-title").textContent = done + skipped ? say.finished : say.empty[state.task];
  $("finished-text").textContent = done ? say.finishedText : "";
  $("other").hidden = !otherTask();
  $("other").textContent = say.goTo[otherTask()] ?? "";
  $("more").hidden = !state.has_more;
  $("unskip").hidden = !skipped;
  $("unskip").textContent = say.unskip(skipped);
}

// The search box

function search() {
  const query = $("search").value.trim();
  const classes = [...new Set([...state.classes, ...ticked])];
  matches = findClasses(classes, query, pathOf).map((name) => ({ name }));
  const isKnown = classes.some((name) => sameName(name, query) || sameName(pathOf(name), query));
  if (query && !isKnown) matches.push({ name: query, isNew: true });
  active = query ? 0 : -1;
  drawMatches();
}

// What the list's last line says of a typed line that is no class.
function offer(typed) {
  const parts = typed.replaceAll(state.separator, ",").split(",").map((part) => part.trim()).filter(Boolean);
  const areKnown = parts.every((part) => state.classes.some((name) => sameName(name, part)));
  return state.multilabel && parts.length > 1 && areKnown ? say.tickAll(parts) : say.add(typed);
}

function drawMatches() {
  const options = matches.map(({ name, isNew }, place) => {
    const option = element("li", isNew ? "new" : "", isNew ? offer(name) : pathOf(name));
    Object.assign(option, { id: `match-${place}`, role: "option", ariaSelected: String(place === active) });
    option.onclick = () => pickMatch(place);
    return option;
  });
  $("matches").replaceChildren(...options);
  $("matches").hidden = !options.length;
  $("search").ariaExpanded = String(options.length > 0);
  $("search").setAttribute("aria-activedescendant", options[active]?.id ?? "");
  options[active]?.scrollIntoView({ block: "nearest" });
}

function pickMatch(place) {
  const match = matches[place];
  if (!match) return;
  closeSearch();
  lastClicked = null;
  if (!state.multilabel) decide([match.name]);
  else if (match.isNew) tickTyped(match.name);
  else setTicks([...ticked, match.name]);
}

function closeSearch() {
  $("search").blur();
  $("search").value = "";
  hideMatches();
}

function hideMatches() {
  matches = [];
  drawMatches();
}

function onSearchKey(event) {
  // Such a key only finishes a Korean syllable. Safari sends it after the composition, with the code 229.
  if (event.isComposing || event.keyCode === 229) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && matches.length) {
    active = active < 0 && step < 0 ? matches.length - 1 : (active + step + matches.length) % matches.length;
    drawMatches();
  } else if (event.key === "Enter") pickMatch(active);
  else if (event.key === "Escape") closeSearch();
  else return;
  event.preventDefault();
}

// Keys go by their place on the keyboard, so they work while it is set to Korean.

function keyAction(event) {
  const click = (id) => () => $(id).offsetParent && $(id).click();
  if (event.ctrlKey || event.metaKey) return event.code === "KeyZ" && click("undo");
  const number = /^(?:Digit|Numpad)([0-9])$/.exec(event.code)?.[1];
  if (event.key === "/") return () => $("search").focus();
  if (number === "0") return click("clear");
  if (number) return () => state.item && number <= choices.length && choose(choices[number - 1]);
  if (event.key === "Enter") return !event.target.closest("button:not([aria-pressed])") && click("save");
  return { KeyS: click("skip"), KeyK: click("keep"), KeyU: click("undo") }[event.code];
}

document.addEventListener("keydown", (event) => {
  if (event.target === $("search")) return onSearchKey(event);
  if (event.target === $("reviewer")) return event.key === "Enter" && !event.isComposing && event.target.blur();
  const action = state && !event.altKey && keyAction(event);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
});

// A button that was clicked must not take the Enter that is meant to save.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());

const CLICKS = {
  "tab-check": () => act("state", { task: "check" }),
  "tab-label": () => act("state", { task: "label" }),
  "tab-audit": () => act("state", { task: "audit" }),
  other: () => act("state", { task: otherTask() }),
  more: () => act("more"),
  unskip: () => act("unskip"),
  skip: () => act("skip", { key: state.item.key }, () => say.skipped),
  keep: () => decide(state.item.labels),
  clear: () => setTicks([]),
  save: () => decide([...ticked]),
  undo: () => undo(state.recent[0].key),
  language: () => {
    language = language === "ko" ? "en" : "ko";
    say = PHRASES[language];
    localStorage.setItem("language", language);
    $("saved").textContent = "";
    draw();
  },
};
for (const [id, action] of Object.entries(CLICKS)) $(id).onclick = (event) => event.detail < 2 && action();

$("search").oninput = $("search").onfocus = search;
$("search").onblur = hideMatches;
$("matches").onmousedown = (event) => event.preventDefault(); // the box keeps the focus
document.addEventListener("visibilitychange", () => document.hidden || busy || refresh());
window.addEventListener("pagehide", () => post("leave", {}).catch(() => null));
$("reviewer").value = localStorage.getItem("reviewer") ?? "";
$("reviewer").oninput = () => localStorage.setItem("reviewer", $("reviewer").value);

draw();
act("state", { task: { "#check": "check", "#label": "label", "#audit": "audit" }[location.hash] });
