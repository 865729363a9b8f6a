// The scheduler's state after one event, and the source beside it.

const MOST_CHIPS = 16, MOST_WAITS = 24, MOST_IN_GUTTER = 3, LOG_CONTEXT = 2, CODE_CONTEXT = 200;

// Each goroutine's chip on the board, so that the next drawing can slide it from there.
let chips = new Map();
let shownCode = {};

function drawState(step) {
  const event = steps[step], places = placesAfter(event.index);
  drawBoard(event, places);
  drawSentence(event);
  drawLog(step);
  drawSource(event, places);
}

function chip(g, event) {
  const node = element("span", g.id === event.g ? "chip current" : "chip", `G${g.id}`);
  node.style.background = colourOf(g.id);
  node.dataset.g = g.id;
  node.title = `${nameOf(g)} ${siteOf(latest(g.sites, event.index))}\nClick for its next event`;
  return node;
}

function drawBoard(event, places) {
  const before = new Map([...chips].map(([g, node]) => [g, node.getBoundingClientRect()]));
  chips = new Map();
  const label = text => element("div", "label", text);
  const slot = place => {
    const all = places.get(place) ?? [], hidden = all.length - MOST_CHIPS;
    const nodes = (hidden > 0 ? all.toSpliced(MOST_CHIPS - 4, hidden) : all).map(g => {
      chips.set(g, chip(g, event));
      return chips.get(g);
    });
    if (hidden > 0) nodes.splice(-4, 0, element("small", "", `… ${hidden.toLocaleString("en")} more …`));
    return element("div", `slot ${place.split(" ")[0]}`, ...nodes);
  };

  const cells = ["", "running", "on g0", "runnext", "ring, oldest first"].map(label);
  cells[2].title = "In the scheduler's hands, between two places";
  for (let p = 0; p < data.procs; p++) {
    cells.push(element("div", p === event.p ? "processor active" : "processor", `P${p}`));
    cells.push(...["running", "hand", "next", "ring"].map(kind => slot(`${kind} ${p}`)));
  }
  $("processors").replaceChildren(...cells);

  // Where there are too many to show, the newest waits stay.
  const waits = [...places.keys()].filter(place => place.startsWith("wait "));
  const shown = waits.slice(-MOST_WAITS).sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const rest = [`${(places.get("exited")?.length ?? 0).toLocaleString("en")} exited`];
  if (waits.length > shown.length) rest.unshift(counted(waits.length - shown.length, "other wait"));
  const wait = place => {
    const node = slot(place);
    node.prepend(label(place.slice("wait ".length)));
    return node;
  };
  $("places").replaceChildren(
    label("global queue"), slot("global"),
    label("waiting"), element("div", "waits", ...shown.map(wait)),
    label(""), label(rest.join(", ")));
  const [chipBox, stateBox] = [chips.get(goroutines.get(event.g)), $("state")].map(node => node?.getBoundingClientRect());
  if (chipBox) $("state").scrollTop += Math.max(chipBox.bottom + 8 - stateBox.bottom, 0) + Math.min(chipBox.top - 30 - stateBox.top, 0);

  if (matchMedia("(prefers-reduced-motion)").matches) return;
  for (const [g, node] of chips) {
    const from = before.get(g), to = node.getBoundingClientRect();
    if (from && (from.x !== to.x || from.y !== to.y)) {
      node.animate({ translate: [`${from.x - to.x}px ${from.y - to.y}px`, "0 0"] }, { duration: 220, easing: "ease-out" });
    }
  }
}

function glyph(kind) {
  const node = element("span", "", MARKS[kind] ? `${MARKS[kind].glyph} ` : "");
  node.style.color = MARKS[kind]?.colour;
  return node;
}

function drawSentence(event) {
  const g = goroutines.get(event.g), where = event.p < 0 ? "" : `on P${event.p}`;
  const words = g ? [chip(g, event), event.sentence.replace(/^G\d+/, "")] : [event.sentence];
  $("sentence").replaceChildren(glyph(event.kind), ...words, element("small", "", [where, g?.name].filter(Boolean).join(" · ")));
}

function drawLog(current) {
  const rows = [];
  for (let step = current - LOG_CONTEXT; step <= current + LOG_CONTEXT; step++) {
    const event = steps[step], row = element("li", step === current ? "current" : step > current ? "later" : "");
    if (event) {
      const lead = `${duration(event.time).padStart(10)}  ${event.p < 0 ? "  " : `P${event.p}`}  `;
      row.append(lead, glyph(event.kind), event.sentence, "  ", element("small", "", siteOf(event)));
      row.dataset.step = step;
    }
    rows.push(row);
  }
  $("log").replaceChildren(...rows);
}

// Each goroutine stands at the line of its last event that had one: at first, its `go` statement.
function drawSource(event, places) {
  const sites = goroutines.get(event.g)?.sites ?? [];
  const site = latest(sites, event.index) ?? sites[0] ?? shownCode.site ?? events.find(event => event.file);
  if (!site) return;
  const { file, line } = site, code = $("code");
  if (shownCode.site?.file !== file || !shownCode.rows.has(line)) {
    const first = Math.max(line - CODE_CONTEXT, 1);
    const row = (text, offset) => [first + offset, element("div", "line",
      element("span", "gutter"), element("span", "number", String(first + offset)), text)];
    shownCode.rows = new Map(file.lines.slice(first - 1, line + CODE_CONTEXT).map(row));
    code.replaceChildren(...shownCode.rows.values());
    $("file").textContent = file.name;
  }
  shownCode.site = site;

  const standing = new Map();
  for (const [place, all] of places) {
    for (const g of place === "exited" ? [] : all) {
      const site = latest(g.sites, event.index);
      if (site?.file === file) add(standing, site.line, g);
    }
  }
  for (const [number, row] of shownCode.rows) {
    const all = (standing.get(number) ?? []).sort((a, b) => (a.id === event.g) - (b.id === event.g));
    const room = goroutines.size < 100 ? MOST_IN_GUTTER : MOST_IN_GUTTER - 1;
    const shown = all.length > room ? all.slice(1 - room) : all;
    const more = all.length > shown.length ? [element("small", "", `+${all.length - shown.length}`)] : [];
    row.firstChild.replaceChildren(...more, ...shown.map(g => chip(g, event)));
    row.classList.toggle("current", number === line && site.g === event.g && site.index <= event.index);
  }
  const offset = shownCode.rows.get(line)?.offsetTop - code.scrollTop;
  if (offset < 42 || offset > code.clientHeight - 84) code.scrollTop += offset - code.clientHeight / 2;
}
