// What the visitor has said so far. It is kept by the tab, so a reload keeps it and closing the tab forgets it.

const VERSION = 1;

export function newSession() {
  // crypto.randomUUID exists only on HTTPS and localhost.
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  return { version: VERSION, id, who: null, history: [], finish: false, logged: [] };
}

export function restore(title) {
  try {
    const session = JSON.parse(sessionStorage.getItem(`kbshell ${title}`));
    if (session?.version === VERSION) return session;
  } catch {
    // The browser may forbid storage. The consultation then lasts until a reload.
  }
  return newSession();
}

export function store(title, session) {
  try {
    sessionStorage.setItem(`kbshell ${title}`, JSON.stringify(session));
  } catch {
    // As above.
  }
}

/** The history is a list of [attribute, answer], in which a later answer replaces an earlier one. */
export const answersOf = (session) => Object.fromEntries(session.history);

/** The same for the same answers, in whatever order they were given. */
export const entryOf = (session) => JSON.stringify([session.who, [...new Map(session.history)].sort()]);
