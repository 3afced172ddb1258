/** The frame around every view: header, step navigation, messages and dialogs. */

/** @import {Project} from "../types.js" */

import {
  renderButton,
  renderIconButton,
  renderNotice,
  renderSpinner,
  renderTextInput,
} from "../controls.js";
import { h } from "../dom.js";
import { editProject, redoEdit, undoEdit } from "../project.js";
import { setState, state } from "../state.js";
import { renderDataStep } from "./data.js";
import { renderDeletionDialog, renderJobDialog } from "./dialogs.js";
import { renderExportStep } from "./export.js";
import { renderHome } from "./home.js";
import { renderReviewStep } from "./review.js";
import { renderRulesStep } from "./rules.js";

const STEPS = [
  { name: "data", title: "Data", render: renderDataStep },
  { name: "rules", title: "Rules", render: renderRulesStep },
  { name: "review", title: "Review", render: renderReviewStep },
  { name: "export", title: "Keep", render: renderExportStep },
];

function getCurrentStep() {
  return STEPS.find(({ name }) => name === state.step) ?? STEPS[0];
}

/** The project's name is left out, because browsers store titles in their history. */
export function getPageTitle() {
  return state.project ? `${getCurrentStep()?.title} · faircut` : "faircut";
}

export function renderShell() {
  const { project, projectId, failure, busyMessage } = state;
  const content = project
    ? getCurrentStep()?.render(project)
    : projectId
      ? renderSpinner("Opening…")
      : renderHome();
  return h(
    "div.shell",
    {},
    h(
      "header.header",
      {},
      h(
        "a.brand",
        { href: "#/", title: "All projects" },
        h("img", { src: "logo.svg", alt: "", width: 28, height: 28 }),
        "faircut",
      ),
      project ? renderProjectControls(project) : h("span.hint", {}, "Runs on this computer only"),
    ),
    h(
      "main",
      { id: "main", tabindex: -1 },
      h("div.view", { key: `${projectId} ${state.step}` }, content),
      h(
        "div.toasts",
        {},
        failure &&
          renderNotice(
            "error",
            failure.message,
            renderButton("Dismiss", () => setState({ failure: null })),
          ),
        busyMessage && renderSpinner(busyMessage),
      ),
      h("p.visually-hidden", { role: "status" }, state.announcement),
    ),
    state.job && renderJobDialog(state.job),
    state.deletionTarget && renderDeletionDialog(state.deletionTarget),
  );
}

/** @param {Project} project */
function renderProjectControls(project) {
  const links = STEPS.map(({ name, title }, index) => {
    const props = {
      href: `#/${state.projectId}/${name}`,
      "aria-current": name === state.step ? "step" : null,
    };
    return h("li", {}, h("a", props, h("span.step-number", {}, index + 1), title));
  });
  /** @param {string} name */
  const renameProject = (name) => editProject((draft) => Object.assign(draft, { name }));
  return [
    renderTextInput(project.name, renameProject, {
      class: "project-name",
      "aria-label": "Project name",
      required: true,
      maxlength: 200,
    }),
    h("nav.steps", { "aria-label": "Steps" }, h("ol", {}, links)),
    h(
      "div.history",
      {},
      h("span.hint.save-status", {}, state.pendingEdits.length ? "Saving…" : "Saved"),
      renderIconButton("undo", "Undo", undoEdit, { "aria-disabled": !state.undoStack.length }),
      renderIconButton("redo", "Redo", redoEdit, { "aria-disabled": !state.redoStack.length }),
    ),
  ];
}
