// The page's own words. They are marked in English, and looked up in the catalogue that the server sends.

export const words = { language: "en", locale: "en", messages: {} };

export function message(pattern, values = {}) {
  const filled = (_, name) => values[name].toLocaleString(words.locale);
  return (words.messages[pattern] ?? pattern).replace(/\{(\w+)\}/g, filled);
}

/** Never rounded to 0% or 100%, which would claim more than is known. */
export function percent(share) {
  const format = (value) => value.toLocaleString(words.locale, { style: "percent", maximumFractionDigits: 1 });
  if (share > 0 && share < 0.001) return `<${format(0.001)}`;
  return share < 1 && share > 0.999 ? `>${format(0.999)}` : format(share);
}

/** A value from the API as people read it. */
export function shown({ value, text }) {
  if (typeof value === "boolean") return value ? message("Yes") : message("No");
  if (Array.isArray(value) && !value.length) return message("None");
  return value === null ? message("Don’t know") : text;
}

export const more = (count) => message("and {count} more", { count });
