// The three things that the main card can show: the name, a question and the result.

import { answerForm, form } from "./controls.js";
import { button, element, fill, text } from "./dom.js";
import { explanationList } from "./explanation.js";
import { readAloudButton } from "./speech.js";
import { message, more, named, percent, shown, words } from "./words.js";

const MOST_FINDINGS = 200;
const LONGEST_NAME = 200;

const prompt = (content, lang = words.language) => text("h2", content, { id: "prompt", tabIndex: -1, lang });
const backButton = (actions) => actions.back && button("quiet", `← ${message("Back")}`, actions.back, "B");

export function nameScreen(who, give) {
  const properties = { type: "text", value: who, maxLength: LONGEST_NAME, autocomplete: "name", dir: "auto" };
  const input = element("input", { ...properties, "aria-labelledby": "prompt" });
  const start = element("div.actions", {}, element("button.strong", {}, message("Start")));
  return [prompt(message("What is your name?")), element("p.help", {}, message("Your answers and the result will be kept in a log. You may leave the name empty.")), form(() => give(input.value.trim()), input, start)];
}

export function questionScreen(question, label, earlier, actions) {
  const reasons = element("div.why", { hidden: true, "aria-live": "polite" });
  const why = button("quiet", message("Why this question?"), toggleReasons, "W");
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
      actions.forward && button("quiet", `${message("Forward")} →`, actions.forward, "F"),
      question.why && why,
      readAloudButton(sentences, question.language, actions.complain),
      actions.finish && button("quiet", message("Finish now"), actions.finish),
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
  const { conclusions, gaps } = result;
  const concluded = conclusions.some(({ findings }) => findings);
  const sentences = conclusions.map(
    ({ attribute, findings }) => `${named(attribute)}: ${findings?.map(shown).join(", ") || absence(findings)}`,
  );
  const ending = !result.settled ? message("You finished early. More answers may change this result.") : concluded && result.unasked.length > 0 && message("The questions left could not change the conclusion, so they were not asked.");
  const date = new Date().toLocaleString(words.locale, { dateStyle: "long", timeStyle: "short" });
  return [
    element("h2.label", { id: "prompt", tabIndex: -1 }, concluded ? message("Result") : message("No conclusion")),
    element("dl.conclusions", {}, conclusions.map((each) => conclusion(each, beliefs))),
    result.warnings.map((warning) => text("p.warning", warning, { lang: "en" })),
    ending && element("p.help", {}, ending),
    gaps.length > 0 && [
      element("p.help", {}, message("These answers would help to decide:")),
      element("ul.missing", {}, gaps.map((each) => gap(each, actions))),
    ],
    !concluded && result.settled && !gaps.length && !result.warnings.length &&
      element("p.help", {}, message("No rule covers this case. Check your answers, or ask whoever keeps these rules.")),
    element("p.hint", {}, who && [text("span", who), " · "], date, element("span", { id: "receipt", role: "status" })),
    element(
      "footer",
      {},
      backButton(actions),
      readAloudButton(sentences, language, actions.complain),
      button("quiet", message("Print"), () => window.print()),
    ),
  ];
}

function gap({ attribute, question, certainty, why }, actions) {
  const doubt = message("You were {share} sure of this, which is too little to go on.", { share: percent(certainty ?? 0) });
  return element(
    "li",
    {},
    button("link", text("span", question), () => actions.ask(attribute)),
    certainty !== null && element("p.hint", {}, certainty ? doubt : message("You did not know this, and the result depends on it.")),
    why && element("div.why", {}, explanationList(why)),
  );
}

const absence = (findings) => (findings ? message("None") : message("Unknown"));

function conclusion({ attribute, findings, undecided, incomplete, at_least: low, at_most: high }, beliefs) {
  const bounds = [low && message("at least {least}", { least: low }), high && message("at most {most}", { most: high })].filter(Boolean).join(", ");
  const hypotheses = beliefs.find((belief) => belief.attribute === attribute)?.hypotheses ?? [];
  const row = (finding) => {
    const hypothesis = hypotheses.find(({ value }) => value === finding.value);
    const remarks = [
      hypothesis && `${message("probability")} ${percent(hypothesis.probability)}`,
      finding.certainty < 1 && `${message("certainty")} ${percent(finding.certainty)}`,
    ];
    const remark = remarks.filter(Boolean).join(", ");
    return element("dd", {}, text("strong", shown(finding)), remark && [" ", element("span.hint", {}, remark)]);
  };
  return element(
    findings?.length > 3 ? "div.long" : "div",
    {},
    text("dt", named(attribute)),
    findings?.length ? findings.slice(0, MOST_FINDINGS).map(row) : element("dd.absent", {}, absence(findings)),
    findings?.length > MOST_FINDINGS && element("dd.hint", {}, more(findings.length - MOST_FINDINGS)),
    bounds && text("dd.hint", bounds),
    incomplete && element("dd.hint", {}, message("More answers may add to this list.")),
    undecided.length > 0 && text("dd.hint", `${message("Undecided")}: ${undecided.join(", ")}`),
  );
}
