// The page's course: send the answers so far, and show what comes back.

import { call, Refusal } from "./api.js";
import { button, element, fill, text } from "./dom.js";
import { onKey, TYPING } from "./keys.js";
import { showAnswers, showBeliefs, showProof } from "./panels.js";
import { nameScreen, questionScreen, resultScreen } from "./screens.js";
import { lastStep, newSession, requestOf, restore, standing, store, whoOf, withStep } from "./session.js";
import { hush } from "./speech.js";
import { message, words } from "./words.js";

const PATIENCE = 4000;
const CHANGED = 409;

const part = (id) => document.getElementById(id);
let base, session, waiting;

/** Runs a task in place of any that still waits for the server, so that no button is ever dead. */
async function attempt(task) {
  waiting?.abort();
  const { signal } = (waiting = new AbortController());
  const again = () => attempt(task);
  const slow = () => signal.aborted || complain(message("The server is slow to answer. Your answers are kept."), again);
  const timer = setTimeout(slow, PATIENCE);
  document.body.ariaBusy = true;
  try {
    await task(signal);
  } catch (error) {
    if (!(error instanceof Refusal)) reportError(error);
    if (!signal.aborted) complain(error.message, again);
  }
  clearTimeout(timer);
  if (!signal.aborted) document.body.ariaBusy = false;
}

async function readBase(signal) {
  Object.assign(words, await call("words.json", null, signal));
  base = await call("api/base", null, signal);
  document.documentElement.lang = words.language;
  document.title = part("title").textContent = base.title;
}

async function start(signal) {
  await readBase(signal);
  await move(placed(restore(base)), signal);
}

/** The session as it stood at this entry of the browser's history. */
const placed = (session) => (history.state?.id === session.id ? { ...session, at: history.state.at } : session);
const go = (wanted) => attempt((signal) => move(wanted, signal));

function advance(step) {
  const [wanted, { edition }] = [withStep(session, step), base];
  return attempt((signal) => move(wanted, signal, { step, edition }));
}

/** Shows another session once the server has accepted it. `fresh` is a new step, and the edition that it answers. */
async function move(wanted, signal, fresh) {
  let progress, notice;
  let { ask } = lastStep(wanted);
  const isStale = () => fresh?.step.answer && fresh.edition !== base.edition;
  while (!progress) {
    try {
      progress = await call("api/next", { ...requestOf(wanted, base.edition), ask }, signal);
    } catch (error) {
      const refused = error.errors?.map(({ attribute }) => standing(wanted).get(attribute)).filter(Boolean) ?? [];
      if (error.status === CHANGED) {
        const { id } = base;
        await readBase(signal);
        if (base.id !== id) return start(signal);
      } else if (refused.includes(fresh?.step)) return isStale() ? startOver(signal) : correct(fresh.step, error);
      else if (refused.length) notice = setAside(refused) ?? notice;
      else if (ask && error.status === 422) ask = undefined;
      else if (fresh?.step.answer && error.errors?.[0].reason) return correct(fresh.step, error);
      else throw error;
    }
  }
  const isAsAsked = ({ attribute, question }) => attribute === fresh.step.attribute && question === fresh.step.question;
  if (isStale() && !progress.answers.some(isAsAsked)) return startOver(signal);
  // Each step leaves an entry in the browser's history, so that its Back and Forward move through the consultation.
  const place = { id: wanted.id, at: wanted.at };
  if (fresh) history.pushState({ ...place, follows: history.state?.at === session.at }, "");
  else if (history.state?.id !== place.id || history.state.at !== place.at) history.replaceState(place, "");
  store(base, (session = { ...wanted, row: wanted.id === session?.id ? session.row : wanted.row }));
  complain(notice);
  show(progress, ask);
  if (part("receipt") && base.logs) await log(signal);
}

async function startOver(signal) {
  await move(session, signal);
  complain(message("The questions have changed. Please go on from here."));
}

/** A wrong answer stays in its field. */
function correct({ attribute }, { errors }) {
  const { reason } = errors.find((error) => error.attribute === attribute) ?? errors[0];
  if (part("mistake")?.dataset.attribute !== attribute) return complain(reason);
  complain();
  part("mistake").textContent = reason;
  part("stage").querySelector(TYPING)?.focus();
  part("mistake").scrollIntoView({ block: "nearest" });
}

/** Gives a notice of those that were in use until now. */
function setAside(steps) {
  const questions = steps.filter((step) => !step.refusedBy).map((step) => step.question);
  for (const step of steps) step.refusedBy = base.edition;
  const notice = message("The questions have changed, so your answers to these are set aside:");
  return questions.length ? [notice, ...questions].join("\n") : undefined;
}

function show(progress, ask) {
  const [who, given] = [whoOf(session), standing(session)];
  const naming = base.needs_name && who === undefined;
  const result = !naming && progress.result;
  const byAttribute = new Map(progress.answers.map((answer) => [answer.attribute, answer]));
  const answers = [...given.keys()].map((attribute) => byAttribute.get(attribute)).filter(Boolean);
  const actions = { back: session.at > 0 && back, complain, whyNot, download: base.document && download };
  actions.name = (who) => advance({ who });
  actions.ask = (attribute) => advance({ ask: attribute });
  actions.resize = ({ attribute, question }, length, removes) =>
    advance({ attribute, question, answer: { value: String(length), certainty: 1 }, removes });
  hush();
  if (naming) fill(part("stage"), nameScreen(session.steps[session.at]?.who ?? "", base.logs, actions.name));
  else if (result) fill(part("stage"), resultScreen(progress, base.needs_name && who, actions));
  else showQuestion(progress, ask, actions);
  showBeliefs(part("beliefs"), naming ? [] : progress.beliefs);
  showAnswers(part("answers"), answers, actions);
  showProof(part("how"), result, actions);
  fill(part("tools"), answers.length > 0 && button(result ? "strong" : "quiet", message("Start again"), restart));
  (part("stage").querySelector(TYPING) ?? part("prompt")).focus({ preventScroll: true });
  window.scrollTo(0, 0);
}

function showQuestion({ question, answers }, ask, actions) {
  const [{ attribute }, coming] = [question, session.steps.slice(session.at)];
  const earlier = coming.find((step) => step.attribute === attribute) ?? standing(session).get(attribute);
  const isChange = answers.some((answer) => answer.attribute === attribute);
  const turn = isChange ? message("Changing an answer") : message("Question {number}", { number: answers.length + 1 });
  const label = [turn, ...question.about.map(({ title }) => title)].join(" · ");
  const give = (answer) => advance({ attribute, question: question.text, answer });
  const forward = earlier && earlier === coming[0] && earlier.refusedBy !== base.edition && (() => advance(earlier));
  const finish = !ask && answers.length > 0 && (() => advance({ finish: true }));
  fill(part("stage"), questionScreen(question, label, earlier?.answer, { ...actions, give, forward, finish }));
}

/** Asks about the result on screen. If the base has changed since, the new result is shown in its place. */
function enquire(address, more, then) {
  attempt(async (signal) => {
    try {
      then(await call(address, { ...requestOf(session, base.edition), ...more }, signal));
      complain();
    } catch (error) {
      if (error.status !== CHANGED) throw error;
      await startOver(signal);
    }
  });
}

const whyNot = (attribute, value, then) => enquire("api/why-not", { attribute, value }, then);

function download() {
  enquire("api/document", { who: whoOf(session) }, (file) => {
    element("a", { href: URL.createObjectURL(file), download: base.document }).click();
  });
}

/** The browser goes back if it can, so that its Forward works. It keeps only its last 50 entries or so. */
function back() {
  if (!(history.state?.follows && window.navigation?.canGoBack)) return go({ ...session, at: session.at - 1 });
  document.body.ariaBusy = true;
  history.back();
}

function restart() {
  const isSafe = part("receipt") && (!base.logs || part("receipt").textContent);
  if (isSafe || confirm(message("Forget these answers and start again?"))) go(newSession());
}

/** The server is asked each time, since it alone knows whether its log holds this very result. */
async function log(signal) {
  const [logged, receipt] = [session, part("receipt")];
  const entry = { ...requestOf(logged, base.edition), id: logged.id, who: whoOf(logged), last: logged.row };
  try {
    const { row } = await call("api/log", entry);
    if (logged.id === session.id) store(base, Object.assign(session, { row }));
    fill(receipt, ` · ${message("Saved in the log.")}`);
    if (!signal.aborted && part("alert").querySelector("button")) complain();
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === CHANGED) await move(session, signal);
    else complain(message("This result is not in the log yet."), () => go(session));
  }
}

function complain(complaint, retry) {
  const again = () => {
    complain();
    retry();
  };
  fill(part("alert"), complaint && text("span", complaint), retry && button("plain", message("Try again"), again));
}

addEventListener("keydown", onKey);
addEventListener("popstate", () => session && go(placed(session)));
// The second click of a double click would land on the next question's button, and answer it unread.
addEventListener("click", (event) => {
  if (event.detail === 2 && event.target.closest("form button")) {
    event.preventDefault();
    event.stopPropagation();
  }
}, { capture: true });
attempt(start);
