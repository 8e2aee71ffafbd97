// What the visitor has done so far. It is kept by the tab, so a reload keeps it and closing the tab forgets it.
//
// A step is {who}, {finish}, {ask}, or {attribute, question, answer}. Those before `at` are taken, and going back only
// moves `at`. An answer that the base refuses is marked with that edition, and is tried again on the next one.

const VERSION = 2;

export function newSession() {
  // crypto.randomUUID exists only on HTTPS and localhost.
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  return { version: VERSION, id, steps: [], at: 0, row: null };
}

export function restore(base) {
  try {
    const session = JSON.parse(sessionStorage.getItem(`kbshell ${base.id}`));
    if (session?.version === VERSION) return session;
  } catch {
    // The browser may forbid storage. The consultation then lasts until a reload.
  }
  return newSession();
}

export function store(base, session) {
  try {
    sessionStorage.setItem(`kbshell ${base.id}`, JSON.stringify(session));
  } catch {
    // As above.
  }
}

/** The answers that were gone back over are kept, to be offered when their questions come again. */
export function withStep(session, step) {
  const later = session.steps.slice(session.at).filter(({ attribute }) => attribute && attribute !== step.attribute);
  const isRenumbered = [step, ...session.steps.slice(session.at)].some(({ removes }) => removes);
  return { ...session, steps: [...taken(session), step, ...(isRenumbered ? [] : later)], at: session.at + 1 };
}

const taken = (session) => session.steps.slice(0, session.at);

export const whoOf = (session) => taken(session).findLast((step) => "who" in step)?.who;
export const lastStep = (session) => taken(session).findLast((step) => !("who" in step)) ?? {};

/** The step that gives each attribute its answer, in the order of asking. */
export function standing(session) {
  let given = new Map();
  for (const step of taken(session).filter(({ answer }) => answer)) {
    if (given.has(step.attribute)) given = new Map([...given].flatMap((entry) => afterChange(step, entry)));
    given.set(step.attribute, step);
  }
  return given;
}

/** A list that is made shorter loses its last things, or the one that the step `removes`; those after that move up. */
function afterChange({ attribute: list, answer, removes }, [path, step]) {
  const [, number, rest] = (path.startsWith(list) && path.slice(list.length).match(/^\[(\d+)(\].*)/s)) || [];
  if (!number) return [[path, step]];
  const position = number - (number > removes);
  const length = Number(String(answer.value).replace(/\D/g, ""));
  return Number(number) === removes || position > length ? [] : [[`${list}[${position}${rest}`, step]];
}

export function requestOf(session, edition) {
  const fitting = [...standing(session)].filter(([, step]) => step.refusedBy !== edition);
  const answers = Object.fromEntries(fitting.map(([attribute, step]) => [attribute, step.answer]));
  return { edition, answers, finish: Boolean(lastStep(session).finish) };
}
