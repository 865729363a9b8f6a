// Stepping. The address's fragment holds the step, so a link can name one.

const PLAY_INTERVAL = 400;
let current = 0, player, linker;

function seek(step) {
  current = Math.max(0, Math.min(step, steps.length - 1));
  const event = steps[current];
  $("slider").value = current;
  $("position").textContent = `step ${current + 1} of ${steps.length}, at ${duration(event.time)}`;
  moveCursor(event.index);
  drawState(current);
  // Browsers limit how often the address may change.
  clearTimeout(linker);
  linker = setTimeout(() => history.replaceState(null, "", `#${current + 1}`), 300);
}

// Goes to the next step that passes the test, starting over at the end.
function seekNext(test) {
  const later = steps.findIndex((event, step) => step > current && test(event));
  seek(later >= 0 ? later : steps.findIndex(test));
}

function togglePlay() {
  const advance = () => current + 1 < steps.length ? seek(current + 1) : togglePlay();
  player = player ? clearInterval(player) : setInterval(advance, PLAY_INTERVAL);
  $("play").textContent = player ? "Pause" : "Play";
}

function markButton([kind, { label }]) {
  const begins = event => event.isMarked && event.kind === kind, count = steps.filter(begins).length;
  const button = element("button", "", glyph(kind), `${label}: ${count.toLocaleString("en")}`);
  return Object.assign(button, { disabled: count === 0, title: "Go to the next", onclick: () => seekNext(begins) });
}

function start() {
  $("summary").textContent =
    `${counted(goroutines.size, "goroutine")} on ${counted(data.procs, "P")}, ${duration(events.at(-1).time, 3)}`;
  $("notice").hidden = !data.cut;
  $("notice").textContent =
    `This trace is cut: it shows the first ${counted(events.length, "event")}, and the program went on.`;
  $("marks").append(...Object.entries(MARKS).map(markButton));
  $("slider").max = steps.length - 1;
  $("slider").oninput = () => seek(+$("slider").value);
  $("back").onclick = () => seek(current - 1);
  $("forward").onclick = () => seek(current + 1);
  $("play").onclick = togglePlay;
  document.querySelector("main").onclick = ({ target }) => {
    const { g, step } = target.closest("[data-g], [data-step]")?.dataset ?? {};
    if (g) seekNext(event => event.g === +g); else if (step) seek(+step);
  };
  onkeydown = key => {
    const distance = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[key.key];
    const plays = key.key === " " && key.target.tagName !== "BUTTON";
    if (!distance && !plays || key.altKey || key.metaKey || key.target.tagName === "SELECT") return;
    key.preventDefault();
    if (plays) togglePlay(); else seek(current + distance * (key.shiftKey ? 10 : 1));
  };
  onhashchange = () => seek((parseInt(location.hash.slice(1)) || 1) - 1);
  watchTimeline(seek);
  onhashchange();
}

document.title = `${data.title} · gol trace`;
$("title").textContent = data.title;
if (events.length > 0) start();
