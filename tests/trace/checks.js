// Uses a trace page as a reader would, and looks only at what it then shows. `tests/page.rs` appends this to
// the page, and runs one of CHECKS.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const one = selector => document.querySelector(selector);
const texts = (selector, root) => all(selector, root).map(node => node.textContent);
const stepNumber = () => parseInt(one("#position").textContent.slice("step ".length));

function expect(actual, wanted, what) {
  const [a, b] = [actual, wanted].map(value => JSON.stringify(value));
  if (a !== b) throw Error(`${what}, ${one("#position").textContent} (${one("#sentence").textContent}): ${a}, not ${b}`);
}

// Says whether the browser would go on to do what it does for that key.
function press(key, target = document.activeElement) {
  return target.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }));
}

// The line that each goroutine in the source pane stands at, once every list there is open.
function lines() {
  for (let more; more = all("#code .more").find(node => node.textContent[0] === "+");) more.click();
  return Object.fromEntries(all("#code .chip").map(chip =>
    [chip.textContent, +chip.closest(".line").querySelector(".number").textContent]));
}

const groups = id => Object.fromEntries(all(`#${id} .slot`)
  .map(slot => [slot.querySelector(".label").textContent, texts(".chip", slot).join(" ")])
  .sort(([a], [b]) => a < b ? -1 : 1));

function isInSight(node, pane) {
  const [inner, outer] = [node, pane].map(part => part.getBoundingClientRect());
  return inner.top >= outer.top && inner.bottom <= outer.bottom;
}

function checkDeadlock() {
  expect(texts("#sentence"), ["the run ends: fatal error: all goroutines are asleep - deadlock!"], "the first step shown");
  expect(one("#ending").textContent.includes("goroutine 1 [sync.WaitGroup.Wait]"), true, "the report");
  expect(groups("waits"), {
    "select {<-never, never<-}": "G6",
    "sync.Mutex.Lock on account.mu": "G3",
    "sync.Mutex.Lock on account.mu#2": "G2",
    "sync.RWMutex.Lock on ledger.RWMutex": "G4",
    "sync.RWMutex.RLock on ledger.RWMutex": "G5",
    "sync.WaitGroup.Wait on all": "G1",
  }, "the waits");
  expect(groups("locks"), { "account.mu": "G2", "account.mu#2": "G3", "ledger.RWMutex, for reading": "G2 G3" }, "the locks");
  expect(Object.entries(lines()).sort().join(" "), "G1,52 G2,24 G3,24 G4,27 G5,39 G6,41", "the lines");
  expect(all("#waits .chip").map(chip => chip.title.split(" at ")[0]).sort(), [
    "G1 main.main", "G2 main.transfer", "G3 main.transfer", "G4 main.(*ledger).audit", "G5 main.main.func1", "G6 main.main.func2",
  ], "the names");
}

const CHECKS = {
  // examples/worker_pool.gol: func1 is a worker, and func2 sends the jobs.
  every_goroutine_is_at_its_line() {
    const within = { "main.main": [23, 51], "main.main.func1": [29, 33], "main.main.func2": [35, 42] };
    const linesOf = g => within[all("#code .chip").find(chip => chip.textContent === g).title.split(" ")[1]];
    const isChannelOperation = line => /<-|range (jobs|results)|close\(/.test(all(".line")[line - 1].textContent);
    let previous = 0, wakings = 0;
    for (; stepNumber() > previous; previous++, press("ArrowRight")) {
      const standing = lines(), sentence = one("#sentence").textContent;
      expect(texts("#files button"), ["worker_pool.gol"], "the files");
      expect(Object.keys(standing).sort(), texts("#state .chip").sort(), "the goroutines beside the source");
      for (const [g, line] of Object.entries(standing)) {
        const [first, last] = linesOf(g);
        const isInCollatz = first === 29 && 12 <= line && line <= 21;
        expect(first <= line && line <= last || isInCollatz, true, `${g} is at line ${line}`);
      }

      const [, child] = sentence.match(/^(G\d+) is created by G1/) ?? [];
      if (child) expect([standing.G1, standing[child]], Array(2).fill(linesOf(child)[0]), "a parent and its child");
      // The last worker wakes func2 from within WaitGroup.Go.
      const [, woken, waker] = sentence.match(/^(G\d+) is woken by (G\d+)/) ?? [];
      if (waker && standing[woken] !== 40) {
        expect(isChannelOperation(standing[waker]), true, `the waker is at line ${standing[waker]}`);
        wakings++;
      }
    }
    expect(wakings > 10, true, "enough wakings");
    expect(one("#summary").textContent.endsWith("exit status 0"), true, "the ending");
  },

  a_deadlock_shows_who_holds_what() {
    checkDeadlock();
    expect(one("#notice").hidden, true, "no notice");
    press("Home");
    expect(groups("locks"), {}, "the locks at the start");
  },

  a_late_deadlock_is_kept() {
    checkDeadlock();
    expect(one("#notice").textContent.includes("only the last 100000 events"), true, "the notice");
    press("Home");
    expect([groups("waits")["chan receive on start"], groups("locks")["account.mu"], lines().G2], ["G2 G3", "G2", 23], "the start");
  },

  // The race comes in the middle of a run that is too long to keep.
  a_race_has_both_accesses_marked() {
    expect(one("#sentence").textContent.startsWith("✖ G1 reads in a data race with an earlier write by G2 (-e:3)"), true, "the first step shown");
    const marked = all(".line.racing").map(line => texts(".number, .access", line).join(" "));
    expect(marked, ["3 ✖ earlier write by G2", "5 ✖ read by G1"], "the accesses");
    expect(texts("#files button"), ["✖ -e"], "the file's tab");
    expect(one("#report").textContent.includes("Previous write of count by goroutine 2"), true, "the report");
    expect(one("#notice").textContent.includes("up to the first data race"), true, "the notice");
    press("Home");
    one(".access").click();
    expect(all(".line.racing").length, 2, "a mark leads to its race");
  },

  // 40 goroutines wait on a channel each, at the end of a long file, on 16 Ps.
  a_crowd_fits_a_small_screen() {
    expect(document.documentElement.scrollWidth <= innerWidth, true, "the page fits");
    expect(one("#slider").offsetWidth > 200, true, "the slider has room");
    expect(all(".line").length > 1000, true, "the file is whole");
    expect(isInSight(one(".line.current"), one("#code")), true, "the line is in sight");

    expect(texts("#waits > .more"), ["+17"], "the waits left out");
    one("#waits > .more").click();
    expect(all("#waits .chip").length, 41, "the waits, opened");
    one("#waits > .more").click();
    expect(all("#waits .chip").length, 24, "the waits, closed");
    expect(texts("#code .more"), ["+38"], "the goroutines left out");
    expect(Object.keys(lines()).length, 41, "the goroutines, opened");

    const turn = options => one("#lanes").dispatchEvent(new WheelEvent("wheel", { deltaY: -90, cancelable: true, ...options }));
    expect([turn({}), turn({ ctrlKey: true })], [true, false], "the wheel scrolls, or with Ctrl zooms");
    const lastLane = steps.findIndex(event => event.p === 15 && event.kind === "run");
    Object.assign(one("#slider"), { value: lastLane }).dispatchEvent(new Event("input"));
    expect(one("#scroller").scrollTop > 0, true, "the lanes follow the step");
    expect(isInSight(one("#state .chip.current"), one("#state")), true, "the board follows the step");
  },

  a_searched_schedule_has_one_queue() {
    let longest = 0, furthest = 0;
    for (let previous = 0; stepNumber() > previous; previous++, press("ArrowRight")) {
      expect(all(".slot.hand .chip").length <= 1, true, "at most one on g0");
      expect(texts(".slot.next .chip, .slot.ring .chip"), [], "the P's own queues");
      longest = Math.max(longest, all(".slot.global .chip").length);

      const [tab, tabs] = ["#files .current", "#files"].map(part => one(part).getBoundingClientRect());
      expect(tab.left > tabs.left - 1 && tab.right < tabs.right + 1, true, "the file's tab is in sight");
      furthest = Math.max(furthest, one("#files").scrollLeft);
    }
    expect([longest >= 4, furthest > 0], [true, true], "a queue and a scroll");
  },

  all_works_by_keyboard() {
    const step = all("button").find(node => node.textContent === "Step");
    step.focus();
    step.click();
    expect(stepNumber(), 2, "Step");
    expect([press(" "), one("#play").textContent, stepNumber()], [false, "Pause", 2], "space, on a button");
    press(" ");
    expect(one("#play").textContent, "Play", "space again");

    one("#state .chip").focus();
    document.activeElement.click();
    expect([stepNumber(), document.activeElement.textContent], [3, "G1"], "a chip keeps the focus");

    const picture = () => one("#lanes").toDataURL(), whole = picture();
    const pictures = ["+", "]", "[", "-", "+", "0"].map(key => (press(key), picture()));
    expect(pictures.map(other => other === whole), [false, false, false, true, false, true], "zooming");
    expect([pictures[1] === pictures[0], pictures[2] === pictures[0]], [false, true], "moving sideways");

    expect([press(" ", one("#axis")), one("#play").textContent], [false, "Pause"], "space, on the menu");
    press(" ");

    one("#code").focus();
    expect([press("ArrowRight"), stepNumber()], [true, 3], "an arrow scrolls the source");
  },
};

function report(name) {
  const errors = [];
  onerror = message => { errors.push(message); };
  try {
    CHECKS[name]();
  } catch (error) {
    errors.push(String(error));
  }
  parent.document.querySelector("output").textContent = errors.join("\n") || "passed";
}
