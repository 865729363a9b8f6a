// The source of one file, with each goroutine beside the line that it has come to.

const MOST_IN_GUTTER = 3;
// The file, its rows, and those that have goroutines or marks.
const shown = { file: undefined, rows: [], used: [] };

function showFile(file) {
  if (shown.file === file) return;
  const row = (text, index) =>
    element("div", "line", element("span", "gutter"), element("span", "number", String(index + 1)), text);
  Object.assign(shown, { file, rows: file.lines.map(row), used: [] });
  $("code").replaceChildren();
  for (const row of shown.rows) $("code").append(row);
  for (const { race, label, line } of accesses.filter(access => access.file === file)) {
    const mark = button(`${label} ${race.index}`, "access", () => seek(race.step - 1), glyph("race"), label);
    shown.rows[line - 1].append(Object.assign(mark, { title: "Go to this data race" }));
  }
}

// Where an event happens: at the line of the goroutine that acts, or else of the one that it moves.
function siteOf(event) {
  const newest = latest(sites, event.index), own = goroutines.get(event.g)?.sites ?? [];
  return newest?.index === event.index ? newest : latest(own, event.index) ?? (event.kind === "end" ? newest : undefined);
}

function drawSource(event, places) {
  if (sites.length === 0) return;
  showFile(shown.file ?? sites[0].file);
  const standing = new Map(), counts = new Map();
  for (const [place, all] of places) {
    for (const g of place === "exited" ? [] : all) {
      const site = latest(g.sites, event.index);
      if (site) add(counts, site.file, g);
      if (site?.file === shown.file) add(standing, site.line, g);
    }
  }

  const tab = file => {
    const count = files.length > 1 && counts.has(file) ? [element("small", "", ` ${counts.get(file).length}`)] : [];
    const mark = accesses.some(access => access.race === event && access.file === file) ? [glyph("race")] : [];
    const choose = () => {
      showFile(file);
      drawState(current);
      revealLine($("code").querySelector(".racing") ?? shown.used[0] ?? shown.rows[0]);
    };
    const node = button(`file ${file.name}`, file === shown.file ? "current" : "", choose, ...mark, baseName(file), ...count);
    return Object.assign(node, { title: file.name });
  };
  $("files").replaceChildren(...files.map(tab));

  for (const row of shown.used.splice(0)) {
    row.firstChild.replaceChildren();
    row.className = "line";
  }
  const use = line => shown.used[shown.used.push(shown.rows[line - 1]) - 1];
  const site = siteOf(event);
  if (site?.file === shown.file) use(site.line).classList.add("current");
  for (const { race, file, line } of accesses) if (race === event && file === shown.file) use(line).classList.add("racing");
  for (const [line, all] of standing) {
    // The event's own goroutines go last, where they stay in sight.
    const matters = g => g.id === event.g || g.id === site?.g;
    all.sort((a, b) => matters(a) - matters(b));
    const room = all.length > MOST_IN_GUTTER ? MOST_IN_GUTTER - 1 : MOST_IN_GUTTER;
    const key = `line ${shown.file.name} ${line}`;
    use(line).firstChild.replaceChildren(...abridged(key, all, room, g => chip(g, event, "source")));
  }
}

function revealTab() {
  const tabs = $("files"), tab = tabs.querySelector(".current");
  if (!tab) return;
  const [inner, outer] = [tab, tabs].map(node => node.getBoundingClientRect());
  tabs.scrollLeft += Math.min(inner.left - outer.left, Math.max(Math.ceil(inner.right - outer.right), 0));
}

const revealLine = row => reveal($("code"), row.offsetTop, row.offsetHeight);
