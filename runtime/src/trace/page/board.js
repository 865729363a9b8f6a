// The scheduler's state after one event.

const MOST_CHIPS = 16, MOST_GROUPS = 24, LOG_CONTEXT = 2;
// How many more items a long list shows each time that it is opened further.
const OPENING = 200;

// Each goroutine's chip on the board, so that the next drawing can slide it from there.
let chips = new Map();
// How far each long list has been opened, by its key.
const opened = new Map();

function drawState(step) {
  const event = steps[step], places = placesAfter(event.index), focus = document.activeElement.dataset.key;
  drawBoard(event, places);
  drawSentence(event);
  drawLog(step);
  drawSource(event, places);
  if (focus) document.querySelector(`[data-key="${CSS.escape(focus)}"]`)?.focus({ preventScroll: true });
}

function chip(g, event, area) {
  const className = g.id === event.g ? "chip current" : "chip", site = latest(g.sites, event.index);
  const node = button(`${area} ${g.id}`, className, () => seekNext(next => next.g === g.id), `G${g.id}`);
  node.style.background = colourOf(g.id);
  node.title = `${nameOf(g)}${site ? ` at ${baseName(site.file)}:${site.line}` : ""}: go to its next event`;
  return node;
}

// Draws the last of the items that there is room for, and buttons that open the list and close it again.
function abridged(key, items, room, draw) {
  const extra = opened.get(key) ?? 0, hidden = Math.max(items.length - room - extra, 0);
  const toggle = (name, text, title, extra) => {
    const node = button(`${name} ${key}`, "more", () => { opened.set(key, extra); drawState(current); }, text);
    return Object.assign(node, { title });
  };
  const nodes = items.slice(hidden).map(draw);
  // The first button keeps its key, and so the focus, when the list has become whole.
  if (extra > 0 && items.length > room) nodes.unshift(toggle(hidden ? "less" : "more", "−", "Show fewer", 0));
  if (hidden) nodes.unshift(toggle("more", `+${hidden.toLocaleString("en")}`, "Show more", extra + OPENING));
  return nodes;
}

function drawBoard(event, places) {
  const before = new Map([...chips].map(([g, node]) => [g, node.getBoundingClientRect()]));
  chips = new Map();
  const label = text => element("div", "label", text);
  const placed = g => chips.set(g, chip(g, event, "board")).get(g);
  const slot = (place, ...heading) => {
    // Both ends of a queue matter: who is next, and who has just come.
    const all = places.get(place) ?? [], head = all.slice(0, MOST_CHIPS - 4).map(placed);
    const tail = abridged(place, all.slice(head.length), 4, placed);
    return element("div", `slot ${place.split(" ")[0]}`, ...heading, ...head, ...tail);
  };

  const cells = ["", "running", "on g0", "runnext", "ring, oldest first"].map(label);
  cells[2].title = "In the scheduler's hands, between two places";
  for (let p = 0; p < data.procs; p++) {
    cells.push(element("div", p === event.p ? "processor active" : "processor", `P${p}`));
    cells.push(...["running", "hand", "next", "ring"].map(kind => slot(`${kind} ${p}`)));
  }
  $("processors").replaceChildren(...cells);

  // Where there are too many groups to show, the newest stay.
  const groups = (id, names, draw) =>
    Object.assign(element("div", "groups", ...abridged(id, names, MOST_GROUPS, draw)), { id });
  const waits = [...places.keys()].filter(place => place.startsWith("wait "));
  const wait = place => slot(place, label(place.slice("wait ".length)));
  const locks = locksAfter(event.index);
  const lock = name => element("div", "slot lock", label(name),
    ...abridged(`lock ${name}`, locks.get(name), MOST_CHIPS, g => chip(g, event, `lock ${name}`)));
  $("places").replaceChildren(
    label("global queue"), slot("global"),
    ...holds.length ? [label("locks held"), groups("locks", [...locks.keys()], lock)] : [],
    label("waiting"), groups("waits", waits, wait),
    label(""), label(`${(places.get("exited")?.length ?? 0).toLocaleString("en")} exited`));

  if (matchMedia("(prefers-reduced-motion)").matches) return;
  const moves = [...chips].map(([g, node]) => [node, before.get(g), node.getBoundingClientRect()]);
  for (const [node, from, to] of moves) {
    if (from && (from.x !== to.x || from.y !== to.y)) {
      node.animate({ translate: [`${from.x - to.x}px ${from.y - to.y}px`, "0 0"] }, { duration: 220, easing: "ease-out" });
    }
  }
}

// Scrolls a pane, and not the page, until a part of it is in sight.
function reveal(pane, top, height) {
  const margin = Math.min(42, pane.clientHeight / 4);
  if (top < pane.scrollTop + margin || top + height > pane.scrollTop + pane.clientHeight - margin) {
    pane.scrollTop = top - pane.clientHeight / 2;
  }
}

function revealChip(event) {
  const node = chips.get(goroutines.get(event.g));
  if (node) reveal($("state"), node.offsetTop, node.offsetHeight);
  else if (event.kind === "end") $("state").scrollTop = $("places").offsetTop;
}

function glyph(kind) {
  const node = element("span", "", MARKS[kind] ? `${MARKS[kind].glyph} ` : "");
  node.style.color = MARKS[kind]?.colour;
  return node;
}

function drawSentence(event) {
  const g = goroutines.get(event.g), where = event.p < 0 ? "" : `on P${event.p}`;
  const words = g ? [chip(g, event, "sentence"), event.sentence.replace(/^G\d+/, "")] : [event.sentence];
  $("sentence").title = event.sentence;
  $("sentence").replaceChildren(glyph(event.kind), ...words, element("small", "", [where, event.kind !== "run" && g?.name].filter(Boolean).join(" · ")));
}

function drawLog(current) {
  const rows = [];
  for (let step = current - LOG_CONTEXT; step <= current + LOG_CONTEXT; step++) {
    const event = steps[step], row = element("li", step === current ? "current" : step > current ? "later" : "");
    if (event) {
      const lead = `${duration(event.time).padStart(10)}  ${event.p < 0 ? "  " : `P${event.p}`}  `;
      row.append(lead, glyph(event.kind), event.sentence, "  ", element("small", "", event.at));
      row.onclick = () => seek(step);
    }
    rows.push(row);
  }
  $("log").replaceChildren(...rows);
}
