// Single keys press the control that names them in aria-keyshortcuts.

export const TYPING = "input[type=text], input[type^=date], input[type=time], select";

export function onKey(event) {
  if (event.key === "Escape") document.getElementById("prompt")?.focus();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches(TYPING)) return;
  if (event.key === "Enter" && event.target.matches("input")) {
    event.preventDefault();
    if (!event.repeat) event.target.form.requestSubmit();
    return;
  }
  // On a Cyrillic keyboard the key's place stands in for its letter.
  const key = /^[!-~]$/.test(event.key) ? event.key.toUpperCase() : event.code.replace(/^Key/, "");
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find((each) => each.ariaKeyShortcuts === key);
  if (!control) return;
  event.preventDefault();
  if (event.repeat) return;
  if (control.matches("input")) control.focus();
  control.click();
}
