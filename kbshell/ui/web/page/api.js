// Calls to the server. Addresses are relative, so that the page also works under a proxy's path.

export class Refusal extends Error {
  constructor(errors) {
    super(errors.map((error) => error.message).join("\n"));
    this.errors = errors;
  }
}

export async function call(name, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(`api/${name}`, body ? post : {});
  const data = await reply.json();
  if (!reply.ok) throw new Refusal(data.errors);
  return data;
}
