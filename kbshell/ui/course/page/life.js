// A board to draw on. The steps come from the engine, which runs the chapter's rules as the student has left them.

import { above, run } from "./server.js";
import { button, element, fill } from "./shared/dom.js";

const SIDE = 20;
const STEPS_A_REQUEST = 40;
const MILLISECONDS_A_STEP = 150;

export function addBoard(mark, boxes) {
  let alive = new Set(["2 1", "3 2", "1 3", "2 3", "3 3"]);
  let step = 0;
  let game = null; // Whatever stops a game replaces this, so that steps still on their way are dropped.
  const status = element("span", { role: "status" });
  const player = button("run", "Play", () => (game ? change(alive, step) : play(Infinity)));
  const cells = Array.from({ length: SIDE * SIDE }, (_, place) => {
    const key = `${place % SIDE} ${Math.floor(place / SIDE)}`;
    const cell = button("cell", "", () => change(new Set(alive.delete(key) ? alive : alive.add(key)), 0));
    return Object.assign(cell, { ariaLabel: key, tabIndex: -1 });
  });
  const controls = [player, button("step", "Step", () => play(1)), button("clear", "Clear", () => change(new Set(), 0))];
  fill(mark, element("div.board", { style: `--side: ${SIDE}` }, cells), element("div.question", {}, controls, status));
  paint();

  function paint(trouble) {
    for (const cell of cells) cell.ariaPressed = alive.has(cell.ariaLabel);
    const hidden = alive.size - cells.filter((cell) => alive.has(cell.ariaLabel)).length;
    player.textContent = game ? "Stop" : "Play";
    status.textContent = trouble ?? `Step ${step}: ${alive.size} alive${hidden ? `, ${hidden} off the board` : ""}`;
  }

  function change(cells, steps, trouble) {
    [alive, step, game] = [cells, steps, null];
    paint(trouble);
  }

  async function play(steps) {
    const own = (game = {});
    paint();
    while (steps > 0 && alive.size) {
      const lines = [...[...alive].map((key) => `flip ${key}`), `step ${Math.min(steps, STEPS_A_REQUEST)}`];
      const outcome = await run([`kbshell lab life ${mark.dataset.life} --json`, ...lines].join("\n> "), above(mark, boxes));
      const printed = outcome.output.split("\n").filter((line) => !line.startsWith(">"));
      if (game !== own) return;
      if (outcome.status) return change(alive, step, printed.filter((line) => !line.startsWith("[")).join("\n"));
      for (const frame of printed.filter((line) => line.startsWith("["))) {
        alive = new Set(JSON.parse(frame).map((cell) => cell.join(" ")));
        [step, steps] = [step + 1, steps - 1];
        paint();
        if (!alive.size || !steps) break;
        await new Promise((done) => setTimeout(done, MILLISECONDS_A_STEP));
        if (game !== own) return;
      }
    }
    change(alive, step);
  }
}
