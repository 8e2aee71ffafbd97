// The three things that the main card can show: the name, a question and the result.

import { answerForm, form } from "./controls.js";
import { button, element, fill, text } from "./dom.js";
import { explained, sentences } from "./explanation.js";
import { readAloudButton } from "./speech.js";
import { message, more, percent, shown, words } from "./words.js";

const MOST_FINDINGS = 200;
const LONGEST_NAME = 200;

const prompt = (content, lang = words.language) => text("h2", content, { id: "prompt", tabIndex: -1, lang });
const backButton = (actions) => actions.back && button("quiet", `← ${message("Back")}`, actions.back, "B");

export function nameScreen(who, logs, give) {
  const properties = { type: "text", value: who, maxLength: LONGEST_NAME, autocomplete: "name", dir: "auto" };
  const input = element("input", { ...properties, "aria-labelledby": "prompt" });
  const start = element("div.actions", {}, element("button.strong", {}, message("Start")));
  const optional = message("You may leave the name empty.");
  return [
    prompt(message("What is your name?")),
    element("p.help", {}, logs && message("Your answers and the result will be kept in a log."), " ", optional),
    form(() => give(input.value.trim()), input, start),
  ];
}

export function questionScreen(question, label, earlier, actions) {
  const reasons = element("div.why", { hidden: true, "aria-live": "polite" });
  const why = button("quiet", message("Why this question?"), toggleReasons, "W");
  why.ariaExpanded = false;
  const aloud = [question.text, question.help, ...question.choices.map((choice) => choice.label)];
  return [
    element("p.label", {}, label),
    prompt(question.text, question.language),
    question.help && text("p.help", question.help, { lang: question.language }),
    element("p.warning", { id: "mistake", role: "alert", "data-attribute": question.attribute }),
    answerForm(question, earlier, actions.give),
    element(
      "footer",
      {},
      backButton(actions),
      actions.forward && button("quiet", `${message("Forward")} →`, actions.forward, "F"),
      question.why && why,
      readAloudButton(aloud, question.language, actions.complain),
      actions.finish && button("quiet", message("Finish now"), actions.finish),
    ),
    reasons,
  ];

  function toggleReasons() {
    why.ariaExpanded = reasons.hidden;
    reasons.hidden = !reasons.hidden;
    fill(reasons, explained(question.reasons, question.why)).scrollIntoView({ block: "nearest" });
  }
}

export function resultScreen({ result, beliefs }, who, actions) {
  const { conclusions, gaps, reasons } = result;
  const concluded = conclusions.some(({ findings }) => findings);
  const headline = ({ name, findings }) => `${name}: ${findings?.map(shown).join(", ") || absence(findings)}`;
  const date = new Date().toLocaleString(words.locale, { dateStyle: "long", timeStyle: "short" });
  const isTroubled = result.conflicts.length + result.problems.length > 0;
  return [
    element("h2.label", { id: "prompt", tabIndex: -1 }, concluded ? message("Result") : message("No conclusion")),
    element("dl.conclusions", {}, conclusions.map((each) => conclusion(each, beliefs))),
    sentences(reasons),
    isTroubled && element("p.warning", {}, message("The rules conflict or fail in this case.")),
    ending(result, concluded),
    gaps.length > 0 && [
      element("p.help", {}, message("These answers would help to decide:")),
      element("ul.missing", {}, gaps.map((each) => gap(each, actions))),
    ],
    actions.download && element("div.actions", {}, button("plain", message("Download the document"), actions.download)),
    element("p.hint", {}, who && [text("span", who), " · "], date, element("span", { id: "receipt", role: "status" })),
    element(
      "footer",
      {},
      backButton(actions),
      readAloudButton([...conclusions.map(headline), ...reasons], words.locale, actions.complain),
      button("quiet", message("Print"), () => window.print()),
    ),
  ];
}

function ending({ settled, unasked, gaps }, concluded) {
  if (!settled) return element("p.help", {}, message("You finished early. More answers might change this result."));
  const spared = message("The questions left could not change the conclusion, so they were not asked.");
  return concluded && unasked.length > 0 && !gaps.length && element("p.help", {}, spared);
}

function gap({ attribute, question, remarks }, actions) {
  const link = button("link", text("span", question), () => actions.ask(attribute));
  return element("li", {}, link, remarks.length > 0 && text("p.hint", remarks.join(" ")));
}

const absence = (findings) => (findings ? message("None") : message("Unknown"));

function conclusion({ attribute, name, findings, undecided, incomplete, at_least: least, at_most: most }, beliefs) {
  const ends = [least && message("at least {least}", { least }), most && message("at most {most}", { most })];
  const bounds = ends.filter(Boolean).join(", ");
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
    text("dt", name),
    findings?.length ? findings.slice(0, MOST_FINDINGS).map(row) : element("dd.absent", {}, absence(findings)),
    findings?.length > MOST_FINDINGS && element("dd.hint", {}, more(findings.length - MOST_FINDINGS)),
    bounds && text("dd.hint", bounds),
    incomplete && element("dd.hint", {}, message("More answers may add to this list.")),
    undecided.length > 0 && text("dd.hint", `${message("Undecided")}: ${undecided.join(", ")}`),
  );
}
