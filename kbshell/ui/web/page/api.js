// Calls to the server. Addresses are relative, so that the page also works under a proxy's path.

export class Refusal extends Error {
  constructor(status, errors) {
    super(errors.map((error) => error.message).join("\n"));
    this.status = status;
    this.errors = errors;
  }
}

export async function call(address, body, signal) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(address, { signal, ...(body && post) });
  if (!reply.ok) throw new Refusal(reply.status, (await reply.json()).errors);
  return reply.headers.has("Content-Disposition") ? reply.blob() : reply.json();
}
