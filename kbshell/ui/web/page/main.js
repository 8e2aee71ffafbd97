// The page's course: send the answers so far, and show what comes back.

import { call, Refusal } from "./api.js";
import { button, element, fill, text } from "./dom.js";
import { explanationList } from "./explanation.js";
import { onKey, TYPING } from "./keys.js";
import { showAnswers, showBeliefs } from "./panels.js";
import { nameScreen, questionScreen, resultScreen } from "./screens.js";
import { answersOf, entryOf, newSession, restore, store } from "./session.js";
import { hush } from "./speech.js";
import { useLanguage, words } from "./words.js";

const part = (id) => document.getElementById(id);
let base, session, back;
let busy = false;
let place = history.state ?? 0;

async function start() {
  try {
    base = await call("base");
  } catch (error) {
    return failed(error, start);
  }
  useLanguage(base.language);
  document.documentElement.lang = words.language;
  document.title = part("title").textContent = base.title;
  session = restore(base.title);
  await go(session);
}

/** Moves to another session once the server has accepted it. `ask` names a question to show out of turn. */
async function go(wanted, { ask, earlier, notice } = {}) {
  if (busy) return;
  let progress;
  try {
    document.body.ariaBusy = busy = true;
    progress = await call("next", { answers: answersOf(wanted), finish: wanted.finish, ask });
  } catch (error) {
    progress = error;
  }
  document.body.ariaBusy = busy = false;
  if (progress instanceof Error) return recover(progress, wanted, { ask, earlier });
  session = wanted;
  store(base.title, session);
  complain(notice);
  show(progress, ask, earlier);
}

/** A new answer that is wrong stays in its field. An old one that the base no longer allows is dropped. */
function recover(error, wanted, options) {
  const faulty = new Set(error.errors?.map(({ attribute }) => attribute).filter(Boolean));
  const kept = wanted.history.filter(([attribute]) => !faulty.has(attribute));
  if (kept.length === wanted.history.length) return failed(error, () => go(wanted, options));
  const newest = wanted.history.at(-1);
  if (!session.history.includes(newest) && faulty.has(newest[0]) && base.inputs.includes(newest[0])) {
    const { message } = error.errors.find(({ attribute }) => attribute === newest[0]);
    part("mistake").textContent = message.replace(`${newest[0]}: `, "");
    return part("stage").querySelector(TYPING)?.focus();
  }
  return go({ ...wanted, history: kept }, { notice: `${words.dropped} ${error.message}` });
}

function show(progress, ask, earlier) {
  const naming = base.logs && session.who === null;
  const result = !naming && progress.result;
  const byAttribute = new Map(progress.answers.map((answer) => [answer.attribute, answer]));
  const answers = [...new Map(session.history).keys()].map((attribute) => byAttribute.get(attribute)).filter(Boolean);
  hush();
  back = naming ? null : wayBack(ask, byAttribute);
  const actions = { back, complain, ask: (attribute) => go(session, { ask: attribute }) };
  if (naming) fill(part("stage"), nameScreen(earlier ?? "", (who) => advance({ who })));
  else if (result) fill(part("stage"), resultScreen(progress, session.who, base.language, actions));
  else showQuestion(progress, ask, earlier, actions);
  showBeliefs(part("beliefs"), naming ? [] : progress.beliefs);
  showAnswers(part("answers"), answers, (answer) => go(session, { ask: answer.attribute, earlier: answer }));
  fill(part("how"), result && [element("h2.label", {}, words.how), explanationList(result.how)]).hidden = !result;
  fill(part("tools"), answers.length > 0 && button(result ? "strong" : "quiet", words.restart, () => restart(result)));
  document.body.classList.toggle("finished", Boolean(result));
  (part("stage").querySelector(TYPING) ?? part("prompt")).focus({ preventScroll: true });
  window.scrollTo(0, 0);
  if (result && base.logs) log(session);
}

function showQuestion({ question, answers }, ask, earlier, actions) {
  const give = (answer) => advance({ history: [...session.history, [question.attribute, answer]], finish: false });
  const finish = !ask && answers.length > 0 && (() => advance({ finish: true }));
  const isChange = answers.some(({ attribute }) => attribute === question.attribute);
  const label = isChange ? words.changing : words.question(answers.length + 1);
  const own = earlier?.attribute === question.attribute ? earlier : null;
  fill(part("stage"), questionScreen(question, label, own, { ...actions, give, finish }));
}

function restart(result) {
  const isSafe = result && (!base.logs || session.logged.includes(entryOf(session)));
  if (isSafe || confirm(words.forget)) go(newSession());
}

function wayBack(ask, byAttribute) {
  if (ask) return () => go(session);
  if (session.finish) return () => go({ ...session, finish: false });
  if (session.history.length) {
    const earlier = byAttribute.get(session.history.at(-1)[0]);
    return () => go({ ...session, history: session.history.slice(0, -1) }, { earlier });
  }
  return base.logs && (() => go({ ...session, who: null }, { earlier: session.who }));
}

/** Each step forward leaves an entry in the browser's history, so that the browser's Back goes back a step too. */
async function advance(changes) {
  const wanted = { ...session, ...changes };
  await go(wanted);
  if (session === wanted) history.pushState(++place, "");
}

/** The server ignores a repeat too, but it forgets when it is restarted, and the tab does not. */
async function log(finished) {
  const [entry, receipt] = [entryOf(finished), part("receipt")];
  if (!finished.logged.includes(entry)) {
    try {
      await call("log", { answers: answersOf(finished), finish: finished.finish, id: finished.id, who: finished.who });
    } catch {
      return complain(words.notLogged, () => log(finished));
    }
    finished.logged.push(entry);
    store(base.title, session);
  }
  fill(receipt, ` · ${words.logged}`);
}

const failed = (error, retry) => complain(error instanceof Refusal ? error.message : words.offline, retry);

function complain(message, retry) {
  const again = () => {
    complain();
    retry();
  };
  fill(part("alert"), message && text("span", message), retry && button("plain", words.retry, again));
}

addEventListener("keydown", onKey);
addEventListener("popstate", ({ state }) => {
  if ((state ?? 0) < place && back) back();
  place = state ?? 0;
});
// The second click of a double click would land on the next question's button, and answer it unread.
addEventListener("click", (event) => {
  if (event.detail === 2 && event.target.closest("form button")) {
    event.preventDefault();
    event.stopPropagation();
  }
}, { capture: true });
start();
