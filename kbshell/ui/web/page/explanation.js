// Explanations: plain sentences, and one step away the proof as nested lists.

import { element, text } from "./dom.js";
import { message, words } from "./words.js";

const DEEPEST = 7;
const MOST_SENTENCES = 5;

export function sentences(reasons) {
  const first = reasons.map((sentence) => text("p", sentence));
  const rest = first.length > MOST_SENTENCES + 1 && folded(message("More reasons"), first.splice(MOST_SENTENCES));
  return element("div.reasons", {}, first, rest);
}

export const folded = (summary, ...children) => element("details", {}, element("summary", {}, summary), children);

export const explained = (reasons, proof) => [sentences(reasons), folded(message("Show the rules"), proofList(proof))];

/** Each branch is drawn once, and one that runs too deep starts again at the margin. */
export function proofList({ roots, steps }) {
  const margin = element("ul.steps", { lang: "en" });
  const waiting = new Set(roots);
  const drawn = new Set(roots);
  for (const position of waiting) {
    waiting.delete(position);
    margin.append(item(position, 0));
  }
  return margin;

  function item(position, depth) {
    const step = steps[position];
    const node = element("li", { "data-kind": step.kind }, text("span", step.text));
    const remark = (content) => node.append(" ", element("span.hint", { lang: words.language }, `(${content})`));
    if (depth && step.supports.length && drawn.has(position)) {
      remark(waiting.has(position) ? message("continued below") : message("explained above"));
      return node;
    }
    drawn.add(position);
    if (depth >= DEEPEST && step.supports.length) {
      waiting.add(position);
      remark(message("continued below"));
      return node;
    }
    if (step.because) node.append(text("q", step.because));
    if (step.supports.length) node.append(element("ul", {}, step.supports.map((each) => item(each, depth + 1))));
    return node;
  }
}
