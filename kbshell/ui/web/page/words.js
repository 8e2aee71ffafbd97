// The page's own words. They are marked in English, and looked up in the catalogue that the server sends.

export const words = { language: "en", locale: "en", messages: {} };

const filled = (pattern, values) => pattern.replace(/\{(\w+)\}/g, (_, name) => written(values[name]));
const written = (value) => value.toLocaleString(words.locale, { maximumSignificantDigits: 17, useGrouping: "min2" });

export const message = (pattern, values = {}) => filled(words.messages[pattern] ?? pattern, values);

export function plural(one, many, count, values = {}) {
  const forms = words.messages[one] ?? { one, other: many };
  return filled(forms[new Intl.PluralRules(words.language).select(count)], { count, ...values });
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

export const named = (attribute) => attribute.replaceAll("_", " ");
export const more = (count) => message("and {count} more", { count });
