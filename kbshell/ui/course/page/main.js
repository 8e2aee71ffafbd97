// Brings a chapter to life. The manual's pages are left as they are, but for the voice.

import { enliven } from "./examples.js";
import { addCheck, addQuestion } from "./exercises.js";
import { addBoard } from "./life.js";
import { addReader } from "./reading.js";
import { element } from "./shared/dom.js";

const article = document.querySelector("article");
const chapter = location.pathname.match(/\/tutorial\/([^/.]+)/)?.[1];

document.head.append(element("link", { rel: "stylesheet", href: new URL("course.css", import.meta.url) }));
addReader(article);
if (chapter) {
  document.body.classList.add("chapter");
  const boxes = enliven(article, chapter);
  for (const mark of article.querySelectorAll("[data-answer]")) addQuestion(mark);
  for (const mark of article.querySelectorAll("[data-check]")) addCheck(mark, boxes);
  for (const mark of article.querySelectorAll("[data-life]")) addBoard(mark, boxes);
}
