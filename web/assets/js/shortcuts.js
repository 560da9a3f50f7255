// Single-key shortcuts. A page offers one by putting `data-key` on a control, or around one.

const SETTING = "graphban.shortcuts";
const CONTROLS = "a, button, input";
const CHORD_MS = 1500;

const switchBox = document.getElementById("use-shortcuts");
let chordBegan = Number.NEGATIVE_INFINITY;

function press(key) {
  const offered = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const control = offered?.matches(CONTROLS) ? offered : offered?.querySelector(CONTROLS);
  return activate(control);
}

function activate(control) {
  control?.focus();
  if (control?.matches("a, button")) control.click();
  return Boolean(control);
}

function moveFocus(step) {
  const rows = Array.from(document.querySelectorAll("[data-row]"));
  const index = rows.findIndex((row) => row.closest("li").contains(document.activeElement));
  rows[index < 0 ? 0 : index + step]?.focus();
  return rows.length > 0;
}

// Returns whether the key did something.
function handle(key, now) {
  const isInChord = now - chordBegan < CHORD_MS;
  chordBegan = key === "g" && !isInChord ? now : Number.NEGATIVE_INFINITY;
  if (isInChord) return press(`g ${key}`);
  if (key === "j" || key === "k") return moveFocus(key === "j" ? 1 : -1);
  const row = document.activeElement.closest(".row, .card");
  return (key === "s" && activate(row?.querySelector("[popovertarget]"))) || press(key);
}

if (switchBox) {
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input:not([type=checkbox], [type=radio]), textarea, select");
    if (isTyping || !switchBox.checked || event.ctrlKey || event.metaKey || event.altKey) return;
    if (handle(event.key, event.timeStamp)) event.preventDefault();
  });
  switchBox.addEventListener("change", () => localStorage.setItem(SETTING, switchBox.checked ? "on" : "off"));
  switchBox.checked = localStorage.getItem(SETTING) !== "off";
}
