// What stands beside the question: the probability bars, and the answers so far.

import { button, element, fill, text } from "./dom.js";
import { explained, folded, proofList } from "./explanation.js";
import { message, more, percent, shown } from "./words.js";

const MOST_BARS = 8;

export function showBeliefs(panel, beliefs) {
  const before = new Map([...panel.querySelectorAll(".bar")].map((bar) => [bar.dataset.key, bar.style.width]));
  const bar = (attribute, hypothesis) => {
    const key = JSON.stringify([attribute, hypothesis.value]);
    const node = element("div.bar", { "data-key": key });
    node.style.width = `${hypothesis.probability * 100}%`;
    if (before.has(key) && matchMedia("(prefers-reduced-motion: no-preference)").matches) {
      node.animate({ width: [before.get(key), node.style.width] }, { duration: 350, easing: "ease-out" });
    }
    const figure = element("span.figure", {}, percent(hypothesis.probability));
    return element("li", {}, text("span", shown(hypothesis)), figure, element("div.track", {}, node));
  };
  const groups = beliefs.map(({ attribute, name, hypotheses }) => [
    beliefs.length > 1 && text("h3", name),
    element("ol.bars", {}, hypotheses.slice(0, MOST_BARS).map((hypothesis) => bar(attribute, hypothesis))),
    hypotheses.length > MOST_BARS && element("p.hint", {}, more(hypotheses.length - MOST_BARS)),
  ]);
  fill(panel, element("h2.label", {}, message("Probabilities")), groups).hidden = !beliefs.length;
}

/** Under the answer to a list stand its things, each with its own answers. */
export function showAnswers(panel, answers, actions) {
  const byOwner = new Map(answers.map(({ owner }) => [owner, []]));
  for (const answer of answers) byOwner.get(answer.owner).push(answer);
  const listOf = (owner) => element("dl", {}, byOwner.get(owner)?.map(row));
  fill(panel, element("h2.label", {}, message("Your answers")), listOf(null)).hidden = !answers.length;

  function row(answer) {
    const doubt = answer.value !== null && answer.certainty < 1 ? `, ${percent(answer.certainty)}` : "";
    const value = button("link", text("span", shown(answer) + doubt), () => actions.ask(answer.attribute));
    value.title = message("Change");
    // The proof calls a question by its attribute's name, so that is shown while the proof is open.
    const question = element("dt", {}, text("span", answer.question), " ", text("code", answer.attribute));
    const below = answer.things && answer.value !== null && things(answer);
    return element("div", {}, question, element("dd", {}, value), below);
  }

  function things(list) {
    const { length } = list.things;
    const thing = ({ path, title }, index) => {
      const remove = button("quiet", message("Remove"), () => actions.resize(list, length - 1, index + 1));
      remove.ariaLabel = message("Remove {thing}", { thing: title });
      return element("section", {}, element("header", {}, text("h3", title), remove), listOf(path));
    };
    const add = button("quiet", message("Add {item}", { item: list.item }), () => actions.resize(list, length + 1));
    return element("dd.things", {}, list.things.map(thing), add);
  }
}

export function showProof(panel, result, actions) {
  panel.hidden = !result;
  if (!result) return fill(panel);
  const warnings = result.warnings.map((warning) => text("p.warning", warning, { lang: "en" }));
  const proof = folded(message("How this was reached, rule by rule"), warnings, proofList(result.how));
  fill(panel, whyNot(result.conclusions.filter(({ others }) => others.length), actions), proof);
}

function whyNot(conclusions, actions) {
  const reply = element("div.why", { "aria-live": "polite" });
  const group = ({ attribute, name, others }) =>
    element("optgroup", { label: name }, others.map((other) => text("option", other.label, { attribute, other })));
  const question = message("Did you expect something else?");
  const menu = element("select", { ariaLabel: question }, new Option(message("Choose…")), conclusions.map(group));
  menu.onchange = () => {
    const { attribute, other } = menu.selectedOptions[0];
    fill(reply);
    if (other) actions.whyNot(attribute, other.value, (why) => fill(reply, explained(why.reasons, why.why_not)));
  };
  return conclusions.length > 0 && folded(question, menu, reply);
}
