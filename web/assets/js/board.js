// Dragging a card to a column chooses that status in the card's own menu, which is also the way by keyboard.
import { hold } from "./live.js";

let card;

function choiceAt(target) {
  const status = target.closest?.(".column")?.dataset.status;
  return status && card?.querySelector(`button[name=status][value=${status}]:enabled`);
}

function highlight(over) {
  for (const column of document.querySelectorAll(".column")) column.toggleAttribute("data-over", column === over);
}

document.addEventListener("dragstart", (event) => {
  card = event.target.closest?.(".card[draggable=true]");
  if (!card) return;
  event.dataTransfer.effectAllowed = "move";
  event.dataTransfer.setData("application/x-graphban-item", card.id);
  card.toggleAttribute("data-dragged", true);
  hold(true);
});

document.addEventListener("dragover", (event) => {
  if (!card) return;
  const takesIt = choiceAt(event.target);
  highlight(takesIt && event.target.closest(".column"));
  if (takesIt) event.preventDefault();
});

document.addEventListener("drop", (event) => {
  const choice = choiceAt(event.target);
  if (!choice) return;
  event.preventDefault();
  choice.form.requestSubmit(choice);
});

document.addEventListener("dragend", () => {
  card?.removeAttribute("data-dragged");
  card = undefined;
  highlight();
  hold(false);
});
