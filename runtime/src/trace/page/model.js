"use strict";
// The data, and where every goroutine is after any event. Each goroutine has a list of its moves,
// so a jump costs a binary search for each, however long the trace.

const $ = id => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const files = data.files.map(([name, text]) => ({ name, lines: text.split("\n") }));
const events = data.events.map(([time, p, g, kind, sentence, file, line, detail], index) => ({
  index, time, p, g, line, detail,
  kind: data.strings[kind], sentence: data.strings[sentence], file: files[file],
}));
const spans = data.spans.map(([p, g, activity, first, last]) =>
  ({ p, g, activity: data.strings[activity], first, last }));
const goroutines = new Map(data.goroutines.map(([id, name]) =>
  [id, { id, name: data.strings[name], moves: [], sites: [] }]));

const MARKS = {
  steal: { label: "steals", glyph: "▼", colour: "#d92d20" },
  preempt: { label: "preemptions", glyph: "◆", colour: "#dc7a03" },
  pick: { label: "61-tick picks", glyph: "●", colour: "#7a5af8" },
  overflow: { label: "overflows", glyph: "▲", colour: "#1581d8" },
  collect: { label: "collections", glyph: "■", colour: "#14945a" },
};

// The events that one steps through. The rest only add detail to these or to the timeline.
const steps = [];
{
  const runnext = [], inSyscall = [], lastKind = [], compiling = new Set();
  for (const event of events) {
    const { index, p, kind } = event, g = goroutines.get(event.g);
    const move = (g, place) => g.moves.push({ index, place });
    const isAt = (g, place) => g?.moves.at(-1).place === place;
    if (event.file) g.sites.push(event);
    if (kind === "compile") compiling.add(g);
    event.step = steps.length;
    if (kind === "compile" || kind === "case" || kind === "return" && compiling.delete(g)) continue;
    // One steal or overflow moves a batch of goroutines, each with an event of its own.
    const isBatch = kind === "steal" || kind === "overflow";
    event.isMarked = kind in MARKS && !(isBatch && lastKind[p] === kind);
    lastKind[p] = kind;
    event.step = steps.push(event);
    switch (kind) {
      case "runnext":
        if (runnext[p] !== g && isAt(runnext[p], `next ${p}`)) move(runnext[p], `hand ${p}`);
        move(runnext[p] = g, `next ${p}`);
        break;
      case "handoff":
        if (isAt(inSyscall[p], `running ${p}`)) move(inSyscall[p], "wait system call");
        break;
      case "create": case "ready": case "preempt": case "yield": case "pick": move(g, `hand ${p}`); break;
      case "ring": case "refill": case "steal": move(g, `ring ${p}`); break;
      case "global": case "overflow": move(g, "global"); break;
      case "run": case "return": case "step": inSyscall[p] = undefined; move(g, `running ${p}`); break;
      case "syscall": inSyscall[p] = g; break;
      case "park": move(g, `wait ${data.strings[event.detail]}`); break;
      case "exit": move(g, "exited"); break;
    }
  }
}

// How many of a list's first items pass the test, which no later one does.
function countWhile(items, test) {
  let low = 0, high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(items[middle])) low = middle + 1; else high = middle;
  }
  return low;
}

const latest = (items, index) => items[countWhile(items, item => item.index <= index) - 1];

// For each place, its goroutines in the order of their arrival.
function placesAfter(index) {
  const moves = [], places = new Map();
  for (const g of goroutines.values()) {
    const move = latest(g.moves, index);
    if (move) moves.push([move, g]);
  }
  for (const [{ place }, g] of moves.sort(([a], [b]) => a.index - b.index)) add(places, place, g);
  return places;
}

function add(groups, key, item) {
  if (groups.has(key)) groups.get(key).push(item); else groups.set(key, [item]);
}

const colourOf = id => `hsl(${(id * 137.508 + 70) % 360} 68% 74%)`;
const nameOf = g => `G${g.id} ${g.name}`.trim();
const siteOf = event => event?.file ? `${event.file.name.split("/").at(-1)}:${event.line}` : "";
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function duration(nanoseconds, digits = 6) {
  const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([size]) => nanoseconds >= size) ?? [1, "ns"];
  return `${+(nanoseconds / size).toPrecision(digits)} ${unit}`;
}

// The only way in which anything enters the page: strings become text nodes, never markup.
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}
