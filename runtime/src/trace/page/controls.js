// Stepping. The address's fragment holds the step, so a link can name one.

const PLAY_INTERVAL = 400;
let current = 0, player, linker;

function seek(step) {
  current = Math.max(0, Math.min(step, steps.length - 1));
  const event = steps[current];
  $("slider").value = current;
  $("position").textContent = `step ${current + 1} of ${steps.length}, at ${duration(event.time)}`;
  moveCursor(event.index);
  const site = siteOf(event);
  if (site) showFile(site.file);
  drawState(current);
  revealChip(event);
  revealTab();
  if (site) revealLine(shown.rows[site.line - 1]);
  // Browsers limit how often the address may change.
  clearTimeout(linker);
  linker = setTimeout(() => history.replaceState(null, "", `#${current + 1}`), 300);
}

// Goes to the next step that passes the test, starting over at the end. A cut trace may have none.
function seekNext(test) {
  const later = steps.findIndex((event, step) => step > current && test(event));
  const next = later >= 0 ? later : steps.findIndex(test);
  if (next >= 0) seek(next);
}

function togglePlay() {
  const advance = () => current + 1 < steps.length ? seek(current + 1) : togglePlay();
  player = player ? clearInterval(player) : setInterval(advance, PLAY_INTERVAL);
  $("play").textContent = player ? "Pause" : "Play";
}

function markButton([kind, { label }]) {
  const begins = event => event.isMarked && event.kind === kind, count = steps.filter(begins).length;
  const node = button(kind, "", () => seekNext(begins), glyph(kind), `${label}: ${count.toLocaleString("en")}`);
  return Object.assign(node, { disabled: count === 0, title: "Go to the next" });
}

function drawEnding() {
  const { status, headline, report } = ending;
  if (status === 0) return $("summary").append(`, ${headline}`);
  $("ending").hidden = false;
  $("headline").textContent = `The run ended with ${headline === `exit status ${status}` ? "" : `status ${status}: `}${headline}`;
  $("report").textContent = report || "gol printed no report.";
}

// What each key does. Most have a button too.
const KEYS = {
  ArrowLeft: ({ shiftKey }) => seek(current - (shiftKey ? 10 : 1)),
  ArrowRight: ({ shiftKey }) => seek(current + (shiftKey ? 10 : 1)),
  Home: () => seek(0),
  End: () => seek(Infinity),
  " ": togglePlay,
  "+": () => zoom(1 / 2),
  "=": () => zoom(1 / 2),
  "-": () => zoom(2),
  "0": () => setView(0, Infinity),
  "[": () => pan(-1 / 4),
  "]": () => pan(1 / 4),
};

// The source and the report scroll sideways by the arrows.
function isOurs({ key, target, altKey, ctrlKey, metaKey }) {
  const scrolls = target.matches?.("#code, #report") && /^(Arrow|Home|End)/.test(key);
  return key in KEYS && !altKey && !ctrlKey && !metaKey && !scrolls;
}

function start() {
  const firstRace = steps.find(event => event.kind === "race");
  const length = duration(events.at(-1).time - firstTime, 3);
  $("summary").textContent = `${counted(goroutines.size, "goroutine")} on ${counted(data.procs, "P")}, ${length}`;
  $("notice").hidden = !data.cut;
  $("notice").textContent = `This trace is cut: it has only ${data.cut}.`;
  if (ending) drawEnding();

  $("marks").append(...Object.entries(MARKS).filter(([kind]) => kind !== "race" || firstRace).map(markButton));
  $("slider").max = steps.length - 1;
  $("slider").oninput = () => seek(+$("slider").value);
  for (const node of document.querySelectorAll("[aria-keyshortcuts]")) {
    node.onclick = KEYS[node.getAttribute("aria-keyshortcuts").replace("Space", " ")];
  }
  onkeydown = key => {
    if (!isOurs(key)) return;
    key.preventDefault();
    KEYS[key.key](key);
  };
  // A click in the source must not take the arrows away from stepping.
  $("code").onpointerup = () => $("code").blur();
  // Some browsers press the button that has the focus when space comes up.
  onkeyup = key => { if (isOurs(key)) key.preventDefault(); };

  // What matters in a failing run is a data race, or else at its end.
  const opening = firstRace?.step ?? (ending?.status ? Infinity : 1);
  onhashchange = () => seek((parseInt(location.hash.slice(1)) || opening) - 1);
  watchTimeline(seek);
  onhashchange();
}

document.title = `${data.title} · gol trace`;
$("title").textContent = data.title;
if (events.length > 0) start();
