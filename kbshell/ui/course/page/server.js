// Running a script on the server, with the files and scripts that stand above it.

export const above = (node, boxes) =>
  boxes.filter((box) => box.node.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING);

/** Always gives an outcome: a refusal, or a server that has gone, is one with status 2. */
export async function run(script, boxes) {
  const files = Object.fromEntries(boxes.filter((box) => box.file).map((box) => [box.file, `${box.editor.value}\n`]));
  const earlier = boxes.filter((box) => !box.file).map((box) => box.editor.value);
  const failure = (output) => ({ output, status: 2 });
  try {
    const reply = await fetch(new URL("run", import.meta.url), {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ script, files, earlier }),
      signal: AbortSignal.timeout(60_000),
    });
    const data = await reply.json();
    return reply.ok ? data : failure(data.errors.map((error) => error.message).join("\n"));
  } catch {
    return failure("The course is not answering. Start kbshell course again, and open the address that it prints.");
  }
}
