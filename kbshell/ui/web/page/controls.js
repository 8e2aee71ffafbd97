// The form that takes an answer, with the control that suits the question's type.

import { button, element, text } from "./dom.js";
import { message, percent } from "./words.js";

const GRADES = 5;
const MOST_RADIOS = 12;
const PICKERS = { date: "date", time: "time", datetime: "datetime-local" };

/** `earlier` is the answer to show at first, if any. `give` is called with {value, certainty}. */
export function answerForm(question, earlier, give) {
  const dontKnow = button("plain", message("Don’t know"), () => give({ value: null, certainty: 1 }), "?");
  return (question.type === "boolean" ? yesOrNo : valueForm)(question, earlier, give, dontKnow);
}

export function form(submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return element("form", { onsubmit }, ...children);
}

function yesOrNo(question, earlier, give, dontKnow) {
  const [yes, no] = [message("Yes"), message("No")];
  const sure = (value, label, key) => button("strong", label, () => give({ value, certainty: 1 }), key);
  const answerAt = (grade) => ({ value: grade ? grade > 0 : null, certainty: Math.abs(grade) / GRADES });
  const describe = (grade) =>
    grade ? `${grade > 0 ? yes : no}, ${percent(answerAt(grade).certainty)}` : message("Don’t know");
  const start = typeof earlier?.value === "boolean" ? (earlier.value ? GRADES : -GRADES) * earlier.certainty : 0;
  const range = { min: -GRADES, max: GRADES, value: start };
  const { input, heading } = slider(message("Somewhere in between?"), range, describe);
  const scale = element("div.scale", {}, element("span", {}, no), input, element("span", {}, yes));
  const submit = element("button.plain", {}, message("Answer"));
  return form(
    () => give(answerAt(input.valueAsNumber)),
    element("div.actions.even", {}, sure(true, yes, "Y"), sure(false, no, "N"), dontKnow),
    element("div.doubt", {}, heading, element("div.actions", {}, scale, submit)),
  );
}

function valueForm(question, earlier, give, dontKnow) {
  const next = element("button.strong", {}, message("Next"));
  const long = question.choices.length > MOST_RADIOS;
  const control = { choice: long ? menu : ticks, many: ticks }[question.type] ?? field;
  const { node, read } = control(question, earlier?.value ?? null, next);
  const range = { min: 10, max: 100, step: 10, value: (earlier?.certainty || 1) * 100 };
  const { input, heading } = slider(message("How sure are you?"), range, (share) => percent(share / 100));
  return form(
    () => give({ value: read(), certainty: input.valueAsNumber / 100 }),
    node,
    !question.item && element("div.doubt", {}, heading, input),
    element("div.actions", {}, next, dontKnow),
  );
}

function slider(label, range, describe) {
  const input = element("input", { type: "range", id: "doubt", ...range });
  const output = element("strong");
  input.oninput = () => {
    output.textContent = describe(input.valueAsNumber);
    input.setAttribute("aria-valuetext", output.textContent);
  };
  input.oninput();
  return { input, heading: element("p", {}, element("label", { htmlFor: input.id }, label), output) };
}

function ticks(question, earlier, next) {
  const several = question.type === "many";
  const inputs = question.choices.map(({ value }, position) =>
    element("input", {
      type: several ? "checkbox" : "radio",
      name: "answer",
      value,
      required: !several,
      checked: [earlier].flat().includes(value),
      ...(position < 9 && { "aria-keyshortcuts": position + 1 }),
    }),
  );
  const ticked = () => inputs.filter((input) => input.checked).map((input) => input.value);
  const rows = question.choices.map(({ label }, position) =>
    element("label.choice", { "data-key": position < 9 ? position + 1 : "" }, inputs[position], text("span", label)),
  );
  const hint = several && element("p.hint", {}, message("Tick all that apply."));
  const node = element("fieldset", { "aria-labelledby": "prompt" }, hint, rows);
  if (several) {
    // Going on with nothing ticked says "none", which is not the same as not knowing.
    node.onchange = () => (next.textContent = ticked().length ? message("Next") : message("None of these"));
    node.onchange();
  }
  return { node, read: () => (several ? ticked() : ticked()[0]) };
}

function menu(question, earlier) {
  const options = question.choices.map(({ value, label }) => new Option(label, value, false, value === earlier));
  const blank = new Option(message("Choose…"), "");
  const node = element("select", { required: true, "aria-labelledby": "prompt" }, blank, options);
  return { node, read: () => node.value };
}

/** Numbers go to the server as typed: it reads 0,6 and 60%, and says what is wrong with the rest. */
function field({ type, low, unit, hint }, earlier) {
  const numeric = type === "number" || type === "integer";
  const input = element("input", {
    type: PICKERS[type] ?? "text",
    // Without a last day, a browser waits for a year of six digits before it moves on to the hour.
    ...(type === "datetime" && { max: "9999-12-31T23:59" }),
    // A phone's number pad has no minus sign.
    inputMode: numeric && low !== null && low >= 0 ? (type === "integer" ? "numeric" : "decimal") : "text",
    value: typeof earlier === "string" ? earlier : "",
    required: true,
    autocomplete: "off",
    dir: "auto",
    "aria-labelledby": "prompt",
    "aria-describedby": "unit hint mistake",
  });
  const line = unit ? element("div.measure", {}, input, text("span", unit, { id: "unit" })) : input;
  return { node: [line, hint && element("p.hint", { id: "hint" }, hint)], read: () => input.value };
}
