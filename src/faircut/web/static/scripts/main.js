/** Entry point: renders on every state change, and handles the page-wide events. */

import { patchChildren } from "./dom.js";
import { uploadFiles } from "./files.js";
import { redoEdit, undoEdit } from "./project.js";
import { openRoute } from "./router.js";
import { state, stateEvents } from "./state.js";
import { getPageTitle, renderShell } from "./views/shell.js";

const root = /** @type {HTMLElement} */ (document.getElementById("app"));

stateEvents.addEventListener("change", () => {
  patchChildren(root, [renderShell()]);
  document.title = getPageTitle();
  if (state.focusTarget) {
    document
      .getElementById(state.focusTarget)
      ?.focus({ preventScroll: state.focusTarget === "main" });
    state.focusTarget = "";
  }
});

addEventListener("hashchange", openRoute);

addEventListener("beforeunload", (event) => {
  if (state.pendingEdits.length) event.preventDefault();
});

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.matches("input:read-write");
  if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
  if (isTyping || state.job) return;
  event.preventDefault();
  if (event.shiftKey) redoEdit();
  else undoEdit();
});

addEventListener("dragover", (event) => {
  if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
});

addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  if (!state.job) uploadFiles([...event.dataTransfer.files]);
});

openRoute();
