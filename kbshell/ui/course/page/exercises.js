// Checking a student's answers. A chapter marks the places with empty elements, which show nowhere else.

import { show } from "./examples.js";
import { above, run } from "./server.js";
import { button, element, fill } from "./shared/dom.js";

const CHECK_FILE = "check.kb";

function judge(verdict, right, advice) {
  fill(verdict, right ? "Right." : `Not yet. ${advice}`).classList.toggle("right", right);
}

/** A decimal with a point or a comma, a fraction or a percentage. */
function number(text) {
  const [, top, bottom, percent] = text.replaceAll(",", ".").match(/^(-?[\d.]+)(?:\/([\d.]+))?(%)?$/) ?? [];
  return top / (bottom ?? 1) / (percent ? 100 : 1);
}

/** `data-answer` lists the right answers between bars. A number may miss by `data-within`. */
export function addQuestion(mark) {
  const { answer, within, hint } = mark.dataset;
  const field = element("input", { autocapitalize: "off", "aria-label": "Your answer" });
  const verdict = element("span.verdict", { role: "status" });
  const plain = (text) => text.toLowerCase().replace(/\s/g, "");
  const fits = (right, given) => (within ? Math.abs(number(given) - right) <= within : given === right);
  field.oninput = () => fill(verdict);
  function onsubmit(event) {
    event.preventDefault();
    const given = plain(field.value);
    const advice = within && Number.isNaN(number(given)) ? "Give a number, such as 0.25, 1/4 or 25%." : hint;
    judge(verdict, answer.split("|").some((right) => fits(plain(right), given)), advice);
  }
  fill(mark, element("form.question", { onsubmit }, field, element("button", {}, "Check"), verdict));
}

/** Runs the solution's check.kb, and the commands that name it, on the student's own files. */
export function addCheck(mark, boxes) {
  const tests = boxes.find((box) => box.file === CHECK_FILE);
  const script = boxes.find((box) => !box.file && box.original.includes(CHECK_FILE)).original;
  const verdict = element("span.verdict", { role: "status" });
  const output = element("div.output");
  const checker = button("run", "Check my work", async () => {
    checker.disabled = true;
    fill(verdict, "Checking…");
    const outcome = await run(script, [...above(mark, boxes), { file: CHECK_FILE, editor: { value: tests.original } }]);
    checker.disabled = false;
    judge(verdict, outcome.status === 0, mark.dataset.check);
    show(output, { ...outcome, written: {} }, "The checks").classList.add("fresh");
  });
  fill(mark, element("div.check", {}, element("div.question", {}, checker, verdict), output));
}
