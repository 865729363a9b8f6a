"use strict";
// The data, and where every goroutine is after any event. Each goroutine has a list of its moves,
// so a jump costs a binary search for each, however long the trace.

const $ = id => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const files = data.files.map(([name, text]) => ({ name, lines: text.split("\n") }));
const events = data.events.map(([time, p, g, kind, sentence, at, label, number], index) => ({
  index, time, p, g, number,
  kind: data.strings[kind], sentence: data.strings[sentence], at: data.strings[at], label: data.strings[label],
}));
const spans = data.spans.map(([p, g, activity, first, last]) =>
  ({ p, g, activity: data.strings[activity], first, last }));
const ending = data.ending && { status: data.ending[0], headline: data.ending[1], report: data.ending[2] };

// A trace that lacks its beginning may have goroutines whose names are lost.
const names = new Map(data.goroutines.map(([id, name]) => [id, data.strings[name]]));
const ids = new Set([...events.map(event => event.g), ...data.sites.map(([, g]) => g)]);
ids.delete(0);
const goroutines = new Map([...ids].map(id => [id, { id, name: names.get(id) ?? "", moves: [], sites: [] }]));

// Each time that a goroutine comes to a line. One event can bring both a parent and its child to one.
const sites = data.sites.map(([index, g, file, line]) => ({ index, g, line, file: files[file] }))
  .filter(({ file, line }) => line <= file.lines.length);
for (const site of sites) goroutines.get(site.g).sites.push(site);

// The two accesses of each data race, with the event that reports it. The earlier has an event just before that.
const accesses = data.accesses.map(([index, file, line]) =>
  ({ race: events[index + (events[index].kind === "rival")], label: events[index].label, file: files[file], line }))
  .filter(({ file, line }) => line <= file.lines.length);

// Each time that a goroutine holds a lock: from one event until another, or for ever.
const holds = [];
{
  const open = new Map();
  for (const { index, kind, label, number } of events) {
    const key = `${number} ${label}`;
    if (kind === "lock") {
      holds.push({ label, g: goroutines.get(number), from: index, until: Infinity });
      add(open, key, holds.at(-1));
    } else if (kind === "unlock" && open.get(key)?.length) {
      open.get(key).pop().until = index;
    }
  }
}

const MARKS = {
  race: { label: "data races", glyph: "✖", colour: "#c01574" },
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
    const isAt = (g, place) => g?.moves.at(-1)?.place === place;
    const leaveSyscall = () => {
      if (inSyscall[p] !== g && isAt(inSyscall[p], `running ${p}`)) move(inSyscall[p], "wait system call");
      inSyscall[p] = undefined;
    };
    if (kind === "compile") compiling.add(g);
    event.step = steps.length;
    if (["compile", "case", "at", "rival"].includes(kind) || kind === "return" && compiling.delete(g)) continue;
    // One steal or overflow moves a batch of goroutines, each with an event of its own.
    const isBatch = kind === "steal" || kind === "overflow";
    // Those before the start only sum up what has been cut.
    if (index >= data.start) {
      event.isMarked = kind in MARKS && !(isBatch && lastKind[p] === kind);
      lastKind[p] = kind;
      event.step = steps.push(event);
    }
    switch (kind) {
      case "runnext":
        if (runnext[p] !== g && isAt(runnext[p], `next ${p}`)) move(runnext[p], `hand ${p}`);
        move(runnext[p] = g, `next ${p}`);
        break;
      case "handoff": leaveSyscall(); break;
      case "create": case "ready": case "preempt": case "yield": case "pick": move(g, `hand ${p}`); break;
      case "ring": case "refill": case "steal": move(g, `ring ${p}`); break;
      case "global": case "overflow": move(g, "global"); break;
      case "run": case "return": case "step": leaveSyscall(); move(g, `running ${p}`); break;
      case "syscall": inSyscall[p] = g; break;
      case "park": move(g, `wait ${event.label}`); break;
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

// For each lock that is held, its holders.
function locksAfter(index) {
  const locks = new Map();
  for (const { label, g, from, until } of holds) if (from <= index && index < until) add(locks, label, g);
  return locks;
}

function add(groups, key, item) {
  if (groups.has(key)) groups.get(key).push(item); else groups.set(key, [item]);
}

const colourOf = id => `hsl(${(id * 137.508 + 70) % 360} 68% 74%)`;
const nameOf = g => `G${g.id} ${g.name}`.trim();
const baseName = file => file.name.split("/").at(-1);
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

// `key` tells which button stands for the same thing after the next drawing.
function button(key, className, onclick, ...children) {
  const node = Object.assign(element("button", className, ...children), { onclick });
  node.dataset.key = key;
  return node;
}
