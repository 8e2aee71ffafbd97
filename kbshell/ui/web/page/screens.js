// The three things that the main card can show: the name, a question and the result.

import { answerForm, form } from "./controls.js";
import { button, element, fill, text } from "./dom.js";
import { explanationList } from "./explanation.js";
import { readAloudButton } from "./speech.js";
import { named, percent, shown, words } from "./words.js";

const MOST_FINDINGS = 200;
const LONGEST_NAME = 200;

const prompt = (content, lang = words.language) => text("h2", content, { id: "prompt", tabIndex: -1, lang });
const backButton = (actions) => actions.back && button("quiet", `← ${words.back}`, actions.back, "B");

export function nameScreen(who, give) {
  const properties = { type: "text", value: who, maxLength: LONGEST_NAME, autocomplete: "name", dir: "auto" };
  const input = element("input", { ...properties, "aria-labelledby": "prompt" });
  const start = element("div.actions", {}, element("button.strong", {}, words.start));
  return [prompt(words.name), element("p.help", {}, words.nameHelp), form(() => give(input.value.trim()), input, start)];
}

export function questionScreen(question, label, earlier, actions) {
  const reasons = element("div.why", { hidden: true, "aria-live": "polite" });
  const why = button("quiet", words.why, toggleReasons, "W");
  why.ariaExpanded = false;
  const sentences = [question.text, question.help, ...question.choices.map((choice) => choice.label)];
  return [
    element("p.label", {}, label),
    prompt(question.text, question.language),
    question.help && text("p.help", question.help, { lang: question.language }),
    element("p.warning", { id: "mistake", role: "alert" }),
    answerForm(question, earlier, actions.give),
    element(
      "footer",
      {},
      backButton(actions),
      question.why && why,
      readAloudButton(sentences, question.language, actions.complain),
      actions.finish && button("quiet", words.finish, actions.finish),
    ),
    reasons,
  ];

  function toggleReasons() {
    why.ariaExpanded = reasons.hidden;
    reasons.hidden = !reasons.hidden;
    fill(reasons, explanationList(question.why)).scrollIntoView({ block: "nearest" });
  }
}

export function resultScreen({ result, beliefs }, who, language, actions) {
  const { conclusions, missing } = result;
  const concluded = conclusions.some(({ findings }) => findings);
  const sentences = conclusions.map(
    ({ attribute, findings }) => `${named(attribute)}: ${findings?.map(shown).join(", ") || absence(findings)}`,
  );
  const wanted = (attribute, position) =>
    element("li", {}, button("link", text("span", result.missing_questions[position]), () => actions.ask(attribute)));
  const ending = !result.settled ? words.cutShort : concluded && result.unasked.length > 0 && words.settled;
  const date = new Date().toLocaleString(words.language, { dateStyle: "long", timeStyle: "short" });
  return [
    element("h2.label", { id: "prompt", tabIndex: -1 }, concluded ? words.result : words.noConclusion),
    element("dl.conclusions", {}, conclusions.map((each) => conclusion(each, beliefs))),
    result.warnings.map((warning) => text("p.warning", warning, { lang: "en" })),
    ending && element("p.help", {}, ending),
    missing.length > 0 && [element("p.help", {}, words.missing), element("ul.missing", {}, missing.map(wanted))],
    element("p.hint", {}, who && [text("span", who), " · "], date, element("span", { id: "receipt", role: "status" })),
    element(
      "footer",
      {},
      backButton(actions),
      readAloudButton(sentences, language, actions.complain),
      button("quiet", words.print, () => window.print()),
    ),
  ];
}

const absence = (findings) => (findings ? words.nothing : words.unknown);

function conclusion({ attribute, findings, undecided, incomplete, at_least: low, at_most: high }, beliefs) {
  const bounds = [low && words.atLeast(low), high && words.atMost(high)].filter(Boolean).join(", ");
  const hypotheses = beliefs.find((belief) => belief.attribute === attribute)?.hypotheses ?? [];
  const row = (finding) => {
    const hypothesis = hypotheses.find(({ value }) => value === finding.value);
    const remarks = [
      hypothesis && `${words.probability} ${percent(hypothesis.probability)}`,
      finding.certainty < 1 && `${words.certainty} ${percent(finding.certainty)}`,
    ];
    const remark = remarks.filter(Boolean).join(", ");
    return element("dd", {}, text("strong", shown(finding)), remark && [" ", element("span.hint", {}, remark)]);
  };
  return element(
    findings?.length > 3 ? "div.long" : "div",
    {},
    text("dt", named(attribute)),
    findings?.length ? findings.slice(0, MOST_FINDINGS).map(row) : element("dd.absent", {}, absence(findings)),
    findings?.length > MOST_FINDINGS && element("dd.hint", {}, words.more(findings.length - MOST_FINDINGS)),
    bounds && text("dd.hint", bounds),
    incomplete && element("dd.hint", {}, words.incomplete),
    undecided.length > 0 && text("dd.hint", `${words.undecided}: ${undecided.join(", ")}`),
  );
}
