// A lane for each P, along an axis of time or of steps.

const LANE = 32, BAR = 19, LEFT = 38, RIGHT = 12, RULER = 22;
const canvas = $("lanes"), pen = canvas.getContext("2d");
const marked = events.filter(event => event.isMarked);
const view = { from: 0, to: 1, cursor: 0, byTime: true };

const coordinate = index => view.byTime ? events[index].time : events[index].step;
const laneWidth = () => canvas.clientWidth - LEFT - RIGHT;
const valueAt = x => view.from + (x - LEFT) / laneWidth() * (view.to - view.from);

function setView(from, length) {
  const whole = Math.max(coordinate(events.length - 1), 1);
  length = Math.min(length, whole);
  view.from = Math.max(0, Math.min(from, whole - length));
  view.to = view.from + length;
  drawTimeline();
}

function moveCursor(index) {
  const at = coordinate(view.cursor = index), length = view.to - view.from;
  setView(at < view.from || at > view.to ? at - length / 2 : view.from, length);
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
  for (const { index, p, kind, time, detail } of marked) {
    const at = x(coordinate(index)), { glyph, colour } = MARKS[kind];
    if (at < LEFT || at - lastMark.get(kind + p) < 4) continue;
    lastMark.set(kind + p, at);
    if (kind === "collect" && view.byTime) box(colour + "30", x(time - detail), RULER, at - x(time - detail), height);
    if (kind === "steal") box(colour + "80", at, top(detail) + BAR / 2, 1, top(p) - top(detail));
    text(colour, glyph, at, top(p) - 6);
  }
  box(ink, x(coordinate(view.cursor)) - 1, RULER - 2, 2, height - RULER);
}

function describePoint({ offsetX, offsetY }) {
  const p = Math.floor((offsetY - RULER) / LANE), [low, high] = [valueAt(offsetX - 1), valueAt(offsetX + 1)];
  const span = spans.findLast(span => span.p === p && coordinate(span.first) <= high && coordinate(span.last) >= low);
  if (!span) return "";
  const [first, last] = [events[span.first], events[span.last]];
  const doing = { run: "runs", syscall: "is in a system call", compile: "waits for the compiler" }[span.activity];
  const ending = span.activity === "run" ? `, until ${last.sentence} ${siteOf(last)}` : ` at ${siteOf(first)}`;
  return `${nameOf(goroutines.get(span.g))} ${doing} on P${p} for ${duration(last.time - first.time, 3)}${ending}`;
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
  canvas.onwheel = wheel => {
    wheel.preventDefault();
    const pivot = valueAt(wheel.offsetX), length = view.to - view.from;
    const factor = Math.max(Math.exp(wheel.deltaY / 300), 10 / length);
    setView(pivot - (pivot - view.from) * factor + wheel.deltaX / laneWidth() * length, length * factor);
  };
  $("fit").onclick = () => setView(0, Infinity);
  $("axis").onchange = () => {
    view.byTime = $("axis").value === "time";
    setView(0, Infinity);
  };
  onresize = drawTimeline;

  // A sleep, or the compiler, can take nearly all of the time and crowd the events out of sight.
  const pixels = new Set(steps.map(step => Math.round(500 * step.time / events.at(-1).time)));
  $("axis").value = pixels.size < Math.min(steps.length, 500) / 3 ? "steps" : "time";
  $("axis").onchange();
}
