// A lane for each P, along an axis of time or of steps.

const LANE = data.procs > 8 ? 22 : 32, BAR = data.procs > 8 ? 13 : 19, LEFT = 38, RIGHT = 12, RULER = 22;
const canvas = $("lanes"), pen = canvas.getContext("2d");
// A trace that lacks its beginning starts late.
const firstTime = data.start > 0 ? events[0].time : 0;
const marked = events.filter(event => event.isMarked);
const view = { from: 0, to: 1, cursor: 0, byTime: true };

const coordinate = index => view.byTime ? events[index].time : events[index].step;
const laneWidth = () => canvas.clientWidth - LEFT - RIGHT;
const valueAt = x => view.from + (x - LEFT) / laneWidth() * (view.to - view.from);

function setView(from, length) {
  const first = view.byTime ? firstTime : 0, last = Math.max(coordinate(events.length - 1), first + 1);
  length = Math.min(length, last - first);
  view.from = Math.max(first, Math.min(from, last - length));
  view.to = view.from + length;
  drawTimeline();
}

// Keeps `pivot` where it is, or else the cursor if that is in sight.
function zoom(factor, pivot) {
  const length = view.to - view.from, cursor = coordinate(view.cursor);
  pivot ??= cursor >= view.from && cursor <= view.to ? cursor : view.from + length / 2;
  factor = Math.max(factor, 10 / length);
  setView(pivot - (pivot - view.from) * factor, length * factor);
}

// Moves by a fraction of what is in sight.
function pan(fraction) {
  const length = view.to - view.from;
  setView(view.from + fraction * length, length);
}

function moveCursor(index) {
  const at = coordinate(view.cursor = index), length = view.to - view.from;
  setView(at < view.from || at > view.to ? at - length / 2 : view.from, length);
  if (events[index].p >= 0) reveal($("scroller"), RULER + events[index].p * LANE, LANE);
}

function drawTimeline() {
  const width = canvas.clientWidth, height = RULER + data.procs * LANE + 6, lane = laneWidth();
  canvas.style.height = `${height}px`;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  pen.font = "11px system-ui, sans-serif";
  const x = value => LEFT + (value - view.from) / (view.to - view.from) * lane;
  const top = p => RULER + p * LANE + LANE - BAR;
  const box = (colour, ...bounds) => { pen.fillStyle = colour; pen.fillRect(...bounds); };
  const text = (colour, ...rest) => { pen.fillStyle = colour; pen.fillText(...rest); };
  const ink = getComputedStyle(canvas).color, faint = getComputedStyle($("summary")).color;

  for (let p = 0; p < data.procs; p++) {
    text(ink, `P${p}`, 10, top(p) + BAR / 2);
    box("#8881", LEFT, top(p), lane, BAR);
  }
  pen.rect(LEFT - 5, 0, lane + 10, height);
  pen.clip();
  const rough = Math.max((view.to - view.from) * 110 / lane, 1), power = 10 ** Math.floor(Math.log10(rough));
  const stride = power * [1, 2, 5, 10].find(factor => factor * power >= rough);
  for (let value = Math.ceil(view.from / stride) * stride; value <= view.to; value += stride) {
    box("#8883", x(value), 6, 1, height - 10);
    const label = view.byTime ? duration(value, 12) : value.toLocaleString("en");
    if (x(value) + pen.measureText(label).width < LEFT + lane) text(faint, label, x(value) + 4, 12);
  }

  // Of the spans that fall on one pixel, only the first is drawn.
  const covered = [];
  for (const { p, g, activity, first, last } of spans) {
    const left = Math.max(Math.round(x(coordinate(first))), LEFT), right = Math.round(x(coordinate(last)));
    if (left > LEFT + lane) break;
    const isRun = activity === "run", row = 2 * p + isRun;
    if (right < LEFT || right < covered[row] || !isRun && !view.byTime && right === left) continue;
    const length = Math.max(Math.min(right, LEFT + lane) - left, 1);
    covered[row] = left + length;
    if (!isRun) {
      box(activity === "syscall" ? "#344054" : "#98a2b3", left, top(p) + BAR - 4, length, 4);
      continue;
    }
    box(colourOf(g), left, top(p), length > 3 ? length - 1 : length, BAR);
    const fits = label => pen.measureText(label).width < length - 6;
    const label = length > 18 && [nameOf(goroutines.get(g)), `G${g}`].find(fits);
    if (label) text("#101418", label, left + 3, top(p) + BAR / 2 - 1);
  }

  pen.textAlign = "center";
  const lastMark = new Map();
  for (const { index, p, kind, time, number } of marked) {
    const at = x(coordinate(index)), { glyph, colour } = MARKS[kind];
    if (at < LEFT || at - lastMark.get(kind + p) < 4) continue;
    lastMark.set(kind + p, at);
    if (kind === "collect" && view.byTime) box(colour + "30", x(time - number), RULER, at - x(time - number), height);
    if (kind === "steal") box(colour + "80", at, top(number) + BAR / 2, 1, top(p) - top(number));
    text(colour, glyph, at, top(p) - (LANE - BAR) / 2);
  }
  box(ink, x(coordinate(view.cursor)) - 1, RULER - 2, 2, height - RULER);
}

function describePoint({ offsetX, offsetY }) {
  const p = Math.floor((offsetY - RULER) / LANE), [low, high] = [valueAt(offsetX - 1), valueAt(offsetX + 1)];
  const span = spans.findLast(span => span.p === p && coordinate(span.first) <= high && coordinate(span.last) >= low);
  if (!span) return "";
  const [first, last] = [events[span.first], events[span.last]];
  const doing = { run: "runs", syscall: "is in a system call", compile: "waits for the compiler" }[span.activity];
  const rest = span.activity === "run" ? `, until ${last.sentence} ${last.at}` : ` at ${first.at}`;
  return `${nameOf(goroutines.get(span.g))} ${doing} on P${p} for ${duration(last.time - first.time, 3)}${rest}`;
}

function watchTimeline(seek) {
  const hint = $("hover").textContent;
  let grip;
  canvas.onpointerdown = ({ offsetX, pointerId }) => {
    canvas.setPointerCapture(pointerId);
    grip = { x: offsetX, value: valueAt(offsetX), hasMoved: false };
  };
  canvas.onpointermove = pointer => {
    if (!grip) $("hover").textContent = describePoint(pointer) || hint;
    else if (grip.hasMoved ||= Math.abs(pointer.offsetX - grip.x) > 3) {
      setView(view.from + grip.value - valueAt(pointer.offsetX), view.to - view.from);
    }
  };
  canvas.onpointerup = () => {
    if (grip && !grip.hasMoved) seek(countWhile(steps, step => coordinate(step.index) <= grip.value) - 1);
    grip = undefined;
  };
  canvas.onpointercancel = () => grip = undefined;
  // A plain wheel is left to scroll the lanes. A pinch on a touchpad comes with Ctrl.
  canvas.onwheel = wheel => {
    if (wheel.ctrlKey || wheel.metaKey) zoom(Math.exp(wheel.deltaY / 300), valueAt(wheel.offsetX));
    else if (wheel.shiftKey || Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) pan((wheel.deltaX || wheel.deltaY) / laneWidth());
    else return;
    wheel.preventDefault();
  };
  $("axis").onchange = () => {
    view.byTime = $("axis").value === "time";
    setView(0, Infinity);
  };
  onresize = drawTimeline;

  // A sleep, or the compiler, can take nearly all of the time and crowd the events out of sight.
  const pixels = new Set(steps.map(step => Math.round(500 * (step.time - firstTime) / (events.at(-1).time - firstTime))));
  $("axis").value = pixels.size < Math.min(steps.length, 500) / 3 ? "steps" : "time";
  $("axis").onchange();
}
