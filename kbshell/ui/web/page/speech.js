// Reading aloud, with the browser's own speech.

import { button } from "./dom.js";
import { message } from "./words.js";

const speech = window.speechSynthesis;
speech?.getVoices(); // Some browsers only start to load their voices when first asked.

export const hush = () => speech?.cancel();

/** A second press stops the reading. `complain` is told when there is no voice to read with. */
export function readAloudButton(sentences, language, complain) {
  const noVoice = () => complain(message("This browser has no voice for this language."));
  const read = () => readAloud(sentences.filter(Boolean), language, noVoice);
  return speech && button("quiet", message("Read aloud"), () => (speech.speaking ? hush() : read()), "R");
}

/** Queues an utterance for each sentence, and returns them. The course reads its chapters with this too. */
export function readAloud(sentences, language, noVoice) {
  const voices = speech.getVoices();
  const fitting = voices.filter((voice) => voice.lang.split(/[-_]/)[0] === language.split("-")[0]);
  if (voices.length && !fitting.length) {
    noVoice();
    return [];
  }
  // A remote voice sends the text to its maker, so one on this device comes first.
  const voice = fitting.find((each) => each.localService) ?? fitting[0];
  return sentences.map((sentence) => {
    const utterance = Object.assign(new SpeechSynthesisUtterance(sentence), { lang: language }, voice && { voice });
    utterance.onerror = ({ error }) => ["canceled", "interrupted"].includes(error) || noVoice();
    speech.speak(utterance);
    return utterance;
  });
}
