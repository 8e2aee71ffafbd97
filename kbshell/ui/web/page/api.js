// Calls to the server. Addresses are relative, so that the page also works under a proxy's path.

import { message } from "./words.js";

/** Its status is 0 if no reply came. */
export class Refusal extends Error {
  constructor(status, errors) {
    super(errors.map((error) => error.reason ?? error.message).join("\n"));
    this.status = status;
    this.errors = errors;
  }
}

export async function call(address, body, signal) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let reply, content;
  try {
    reply = await fetch(address, { signal, ...(body && post) });
    content = await (reply.headers.has("Content-Disposition") ? reply.blob() : reply.json());
  } catch {
    throw new Refusal(0, [{ message: message("The server did not answer. Your answers are kept.") }]);
  }
  if (!reply.ok) throw new Refusal(reply.status, content.errors ?? [{ message: reply.statusText }]);
  return content;
}
