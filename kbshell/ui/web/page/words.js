// The page's own words, in the language of the base where they exist in it.

const english = {
  yes: "Yes", no: "No", dontKnow: "Don’t know", next: "Next", none: "None of these", choose: "Choose…",
  back: "Back", why: "Why this question?", readAloud: "Read aloud", finish: "Finish now", restart: "Start again",
  print: "Print", retry: "Try again", change: "Change", start: "Start",
  question: (number) => `Question ${number}`, changing: "Changing an answer",
  name: "What is your name?", nameHelp: "Your answers and the result will be kept in a log. You may leave the name empty.",
  graded: "Somewhere in between?", answer: "Answer", sure: "How sure are you?", several: "Tick all that apply.",
  whole: "A whole number", number: "A number", from: (low) => `from ${low}`, to: (high) => `up to ${high}`,
  result: "Result", noConclusion: "No conclusion", unknown: "Unknown", nothing: "None", undecided: "Undecided",
  certainty: "certainty", probability: "probability", more: (count) => `and ${count} more`,
  beliefs: "Probabilities", answers: "Your answers", how: "How this was reached",
  above: "explained above", below: "continued below", missing: "These answers would help to decide:",
  settled: "The questions left could not change the conclusion, so they were not asked.",
  cutShort: "You finished early. More answers may change this result.",
  logged: "Saved in the log.", notLogged: "This result is not in the log yet.",
  offline: "The server did not answer. Your answers are kept.", dropped: "The questions have changed, so an answer was dropped:",
  forget: "Forget these answers and start again?",
  noVoice: "This browser has no voice for this language.",
};

const russian = {
  yes: "Да", no: "Нет", dontKnow: "Не знаю", next: "Далее", none: "Ничего из этого", choose: "Выберите…",
  back: "Назад", why: "Зачем этот вопрос?", readAloud: "Прочитать вслух", finish: "Завершить", restart: "Начать заново",
  print: "Печать", retry: "Повторить", change: "Изменить", start: "Начать",
  question: (number) => `Вопрос ${number}`, changing: "Изменение ответа",
  name: "Как вас зовут?", nameHelp: "Ответы и результат будут записаны в журнал. Имя можно не указывать.",
  graded: "Что-то среднее?", answer: "Ответить", sure: "Насколько вы уверены?", several: "Отметьте всё, что подходит.",
  whole: "Целое число", number: "Число", from: (low) => `от ${low}`, to: (high) => `до ${high}`,
  result: "Результат", noConclusion: "Вывод сделать не удалось", unknown: "Неизвестно", nothing: "Ничего", undecided: "Не решено",
  certainty: "уверенность", probability: "вероятность", more: (count) => `и ещё ${count}`,
  beliefs: "Вероятности", answers: "Ваши ответы", how: "Как получен результат",
  above: "объяснено выше", below: "продолжение ниже", missing: "Решить помогут ответы на эти вопросы:",
  settled: "Остальные вопросы не изменили бы результат, поэтому не задавались.",
  cutShort: "Опрос завершён досрочно. Новые ответы могут изменить результат.",
  logged: "Записано в журнал.", notLogged: "Результат пока не записан в журнал.",
  offline: "Сервер не отвечает. Ваши ответы сохранены.", dropped: "Вопросы изменились, поэтому ответ сброшен:",
  forget: "Сбросить ответы и начать заново?",
  noVoice: "В этом браузере нет голоса для этого языка.",
};

const vietnamese = {
  yes: "Có", no: "Không", dontKnow: "Không biết", next: "Tiếp", none: "Không có mục nào", choose: "Chọn…",
  back: "Quay lại", why: "Vì sao hỏi câu này?", readAloud: "Đọc to", finish: "Kết thúc", restart: "Làm lại",
  print: "In", retry: "Thử lại", change: "Sửa", start: "Bắt đầu",
  question: (number) => `Câu ${number}`, changing: "Sửa câu trả lời",
  name: "Bạn tên là gì?", nameHelp: "Câu trả lời và kết quả sẽ được lưu vào nhật ký. Bạn có thể để trống tên.",
  graded: "Chưa chắc chắn?", answer: "Trả lời", sure: "Bạn chắc chắn đến mức nào?", several: "Chọn tất cả các mục phù hợp.",
  whole: "Số nguyên", number: "Một số", from: (low) => `từ ${low}`, to: (high) => `đến ${high}`,
  result: "Kết quả", noConclusion: "Chưa có kết luận", unknown: "Chưa rõ", nothing: "Không có", undecided: "Chưa xác định",
  certainty: "độ chắc chắn", probability: "xác suất", more: (count) => `và ${count} mục khác`,
  beliefs: "Xác suất", answers: "Câu trả lời của bạn", how: "Cách đi đến kết quả",
  above: "đã giải thích ở trên", below: "xem tiếp bên dưới", missing: "Trả lời các câu sau sẽ giúp đi đến kết luận:",
  settled: "Các câu còn lại không thể làm thay đổi kết quả nên không được hỏi.",
  cutShort: "Bạn đã kết thúc sớm. Trả lời thêm có thể làm thay đổi kết quả.",
  logged: "Đã lưu vào nhật ký.", notLogged: "Kết quả này chưa được lưu vào nhật ký.",
  offline: "Máy chủ không phản hồi. Câu trả lời của bạn vẫn được giữ.", dropped: "Câu hỏi đã thay đổi nên một câu trả lời bị bỏ:",
  forget: "Xóa các câu trả lời và làm lại từ đầu?",
  noVoice: "Trình duyệt này không có giọng đọc cho ngôn ngữ này.",
};

export const words = { ...english, language: "en" };

export function useLanguage(language) {
  const translation = { ru: russian, vi: vietnamese }[language];
  if (translation) Object.assign(words, translation, { language });
}

/** Never rounded to 0% or 100%, which would claim more than is known. */
export function percent(share) {
  const format = (value) => value.toLocaleString(words.language, { style: "percent", maximumFractionDigits: 1 });
  if (share > 0 && share < 0.001) return `<${format(0.001)}`;
  return share < 1 && share > 0.999 ? `>${format(0.999)}` : format(share);
}

/** A value from the API as people read it. */
export function shown({ value, text }) {
  if (typeof value === "boolean") return value ? words.yes : words.no;
  if (Array.isArray(value) && !value.length) return words.nothing;
  return value === null ? words.dontKnow : text;
}

export const named = (attribute) => attribute.replaceAll("_", " ");
