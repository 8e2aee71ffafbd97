// Reading a page aloud, from the first paragraph in view. Code, tables and folded solutions are passed over.

import { button, element } from "./shared/dom.js";
import { hush, readAloud } from "./shared/speech.js";

const UNSPOKEN = ".example, .output, .question, .headerlink, table, details:not([open])";
const NO_VOICE = "This browser has no English voice.";

export function addReader(article) {
  if (!window.speechSynthesis) return;
  const notice = element("span", { role: "status" });
  const reader = button("run", "Read aloud", () => (reader.ariaPressed === "true" ? stop() : read()));
  document.body.append(element("div.reader.md-typeset", {}, notice, reader));
  addEventListener("pagehide", stop);

  function follow(block) {
    article.querySelector(".spoken")?.classList.remove("spoken");
    block?.classList.add("spoken");
  }

  function stop() {
    hush();
    follow(null);
    Object.assign(reader, { ariaPressed: false, textContent: "Read aloud" });
  }

  function read() {
    const top = document.querySelector("header").getBoundingClientRect().bottom;
    const parts = [...article.querySelectorAll("h1, h2, h3, p, li:not(:has(p))")]
      .filter((block) => !block.closest(UNSPOKEN) && block.getBoundingClientRect().bottom > top)
      .flatMap((block) => sentences(block).map((text) => ({ block, text })));
    notice.textContent = "";
    const utterances = readAloud(parts.map((part) => part.text), "en", () => {
      stop();
      notice.textContent = NO_VOICE;
    });
    if (!utterances.length) return;
    Object.assign(reader, { ariaPressed: true, textContent: "Stop reading" });
    utterances.forEach((utterance, place) => (utterance.onstart = () => follow(parts[place].block)));
    utterances.at(-1).onend = stop;
  }
}

/** Some voices fall silent part of the way through a long utterance. */
function sentences(block) {
  const copy = block.cloneNode(true);
  for (const part of copy.querySelectorAll(UNSPOKEN)) part.remove();
  return copy.textContent.replace(/\s+/g, " ").trim().split(/(?<=[.?!]) /).filter(Boolean);
}
