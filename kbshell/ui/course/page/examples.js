// Each file and each list of commands becomes an editor, with a Run button and the output beside it.

import { above, run } from "./server.js";
import { button, element, fill } from "./shared/dom.js";

const SCRIPT_LINE = /^[$>] /;
const TYPED_LINE = /^> /m;
// A message may be wrapped, but not a line of a tree, a table or a drawing.
const RIGID_LINE = /^[ │├└█]/;

/** Gives the boxes in order. Each has a `node`, an `editor`, and a `file` if it is one. */
export function enliven(article, chapter) {
  const blocks = article.querySelectorAll(".highlight.language-console, .highlight:has(.filename)");
  const boxes = [...blocks].map((block) => {
    const file = block.querySelector(".filename")?.textContent;
    const lines = block.querySelector("code").textContent.trimEnd().split("\n");
    const original = (file ? lines : lines.filter((line) => SCRIPT_LINE.test(line))).join("\n");
    const tells = !file && lines.some((line) => !SCRIPT_LINE.test(line) && line !== "...");
    const printed = tells ? lines.slice(1).join("\n") : "";
    const box = { file, original, printed, node: element("div.example"), editor: element("textarea") };
    block.replaceWith(box.node);
    return box;
  });
  boxes.forEach((box, place) => furnish(box, boxes, `${chapter} ${place} ${box.original}`));
  return boxes;
}

function furnish(box, boxes, key) {
  const { editor, file, node, original } = box;
  const output = element("div.output", { role: "status" });
  const runner = button("run", "Run", () => start());
  const reset = button("reset", "Reset", () => write(original));
  const bare = () => (file ? editor.value : editor.value.replace(/^[$>] /gm, ""));
  const copy = button("copy", "Copy", () => navigator.clipboard.writeText(bare()));
  const line = element("input", { placeholder: "One more line", ariaLabel: "One more line", autocapitalize: "off" });
  const prompt = element("form.prompt", { onsubmit: enter }, line, element("button", {}, "Enter"));

  Object.assign(editor, { spellcheck: false, autocapitalize: "off", wrap: file ? "off" : "soft" });
  editor.ariaLabel = file ?? "Commands";
  editor.oninput = () => write(editor.value);
  editor.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) start();
  };
  const bar = element("div.bar", {}, element("b", {}, file), reset, copy, runner);
  fill(node, element("div.source", {}, bar, editor, !file && TYPED_LINE.test(original) && prompt), output);
  write(localStorage.getItem(key) ?? original);
  if (box.printed) show(output, { output: box.printed }, "What the unchanged example prints");

  function write(text) {
    if (editor.value !== text) editor.value = text;
    editor.rows = text.split("\n").length;
    reset.hidden = text === original;
    if (reset.hidden) localStorage.removeItem(key);
    else localStorage.setItem(key, text);
    for (const caption of document.querySelectorAll(".caption.fresh")) fill(caption, "Before your last edit");
    for (const verdict of document.querySelectorAll(".check .verdict")) fill(verdict);
  }

  /** A file is run by the next commands that name it, within the same fold. Without any, a base is tested. */
  function job() {
    if (!file) return [editor.value, above(node, boxes)];
    const later = boxes.slice(boxes.indexOf(box)).filter((it) => it.node.closest("details") === node.closest("details"));
    const user = later.find((it) => !it.file && it.editor.value.includes(file));
    const script = user?.editor.value ?? `kbshell test ${file}`;
    return [script, [...above((user ?? box).node, boxes), box]];
  }

  /** With one more line, the program starts again and is given them all. A line that it refuses is not kept. */
  async function start(more) {
    if (node.ariaBusy === "true") return;
    const [text, context] = job();
    const script = more ? `${text.trimEnd()}\n> ${more}` : text;
    [node.ariaBusy, runner.textContent] = [true, "Running…"];
    const outcome = await run(script, context);
    [node.ariaBusy, runner.textContent] = [false, "Run"];
    if (more && !outcome.status) {
      write(script);
      line.value = "";
    }
    show(output, outcome, file ? script.split("\n")[0] : "Output").classList.add("fresh");
    if (TYPED_LINE.test(script)) output.querySelector("pre").lastChild.scrollIntoView({ block: "nearest" });
    output.scrollIntoView({ block: "nearest" });
  }

  function enter(event) {
    event.preventDefault();
    start(line.value.trim());
  }
}

/** Gives the caption's element. */
export function show(pane, { output, status, written = {} }, title) {
  const caption = element("div.caption", {}, title);
  const lines = output.trimEnd().split("\n");
  const spans = lines.map((line) => element(RIGID_LINE.test(line) ? "span.rigid" : "span", {}, `${line}\n`));
  const names = Object.keys(written);
  const pictures = names.filter((name) => name.endsWith(".svg"));
  pane.classList.toggle("failed", status > 1);
  fill(
    pane,
    caption,
    pictures.map((name) => element("img", { src: `data:image/svg+xml;base64,${written[name]}`, alt: name })),
    element("pre", { tabIndex: 0 }, spans),
    names.filter((name) => !pictures.includes(name)).map((name) => attachment(name, written[name])),
  );
  return caption;
}

function attachment(name, data) {
  const link = element("a", { href: `data:application/octet-stream;base64,${data}`, download: name }, `Download ${name}`);
  if (!/\.(kb|csv|md|mmd|dot|json)$/.test(name)) return element("p", {}, link);
  const text = new TextDecoder().decode(Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0)));
  return element("details", {}, element("summary", {}, name), element("pre", {}, text), link);
}
