/** Modal dialogs: a job's progress or failure, and the confirmation of a deletion. */

/** @import {Children} from "../dom.js" */
/** @import {ConflictingRule, Failure, JobStatus} from "../types.js" */

import { renderButton, renderNotice } from "../controls.js";
import { h } from "../dom.js";
import { deleteProject } from "../files.js";
import { capitalizeText, formatClusterName } from "../format.js";
import { cancelJob, startJob } from "../jobs.js";
import { navigateToStep } from "../project.js";
import { dropRule } from "../settings.js";
import { setState, state } from "../state.js";

/** @param {string} title @param {() => void} onDismiss @param {Children[]} content */
function renderDialog(title, onDismiss, ...content) {
  /** @param {Event} event */
  const oncancel = (event) => {
    event.preventDefault();
    onDismiss();
  };
  /** @param {HTMLDialogElement} dialog */
  const onMount = (dialog) => dialog.showModal();
  const props = { key: title, "aria-labelledby": "dialog-title", oncancel, onMount };
  return h("dialog", props, h("div.stack", {}, h("h2", { id: "dialog-title" }, title), content));
}

/** @param {JobStatus} job */
export function renderJobDialog({ stage, fraction, failure }) {
  if (failure) return renderFailureDialog(failure);
  return renderDialog(
    "Making the groups",
    cancelJob,
    h("progress", {
      key: fraction === null,
      "aria-label": "Progress",
      ...(fraction !== null && { value: fraction }),
    }),
    h("p", { role: "status" }, state.isCancelling ? "Cancelling…" : `${capitalizeText(stage)}…`),
    h(
      "p.hint",
      {},
      "The first run after installing takes longer, while faircut prepares itself for this computer.",
    ),
    h("div.row.end", {}, renderButton("Cancel", cancelJob)),
  );
}

/** @param {Failure} failure */
function renderFailureDialog({ message, conflicts = [], table_index, node_count = 1 }) {
  const closeDialog = () => setState({ job: null, focusTarget: "main" });
  const step = typeof table_index === "number" ? "data" : "rules";
  const openStep = () => {
    closeDialog();
    navigateToStep(step);
  };
  const buttons = h(
    "div.row.end",
    {},
    renderButton(`Change the ${step}`, openStep),
    renderButton("Close", closeDialog),
  );
  if (!conflicts.length)
    return renderDialog(
      "The groups could not be made",
      closeDialog,
      renderNotice("error", message),
      buttons,
    );
  const items = conflicts.map((rule) => {
    const text = describeRule(rule);
    const dropAndRun = () => {
      dropRule(rule, node_count);
      startJob(state.jobRequest);
    };
    return h(
      "li",
      {},
      h("span.grow", {}, text),
      renderButton("Drop this rule", dropAndRun, { "aria-label": `Drop this rule: ${text}` }),
    );
  });
  const explanation =
    conflicts.length === 1
      ? "It cannot be met with this number of groups. Drop it to run again, or change the rules."
      : "They cannot all be met at once. Drop any one of them, and the run starts again.";
  return renderDialog(
    conflicts.length === 1 ? "This rule cannot be met" : "These rules conflict",
    closeDialog,
    h("p", {}, explanation),
    h("ul.row-list", {}, items),
    buttons,
  );
}

/** @param {ConflictingRule} rule */
function describeRule({ kind, subject, names: [first, ...others] }) {
  return {
    together: `${first} and ${others[0]} stay together`,
    apart: `${first} and ${others[0]} stay apart`,
    pin: `${first} is locked in ${formatClusterName(subject ?? "")}`,
    choice: `Everyone gets one of their choices${first ? `: ${first} chose ${others.join(", ")}` : ""}`,
    sizes: "The limits on the sizes of the groups",
    mean: `Each group’s average ${subject} is near the overall average`,
    max_moves: "The limit on how many may move",
  }[kind];
}

/** @param {{id: string, name: string}} project */
export function renderDeletionDialog({ id, name }) {
  const closeDialog = () => setState({ deletionTarget: null, focusTarget: "main" });
  return renderDialog(
    "Delete this project?",
    closeDialog,
    h(
      "p",
      {},
      `“${name}”, its copies of your files and its results will be removed from this computer. This cannot be undone. Your original files and downloads stay.`,
    ),
    h(
      "div.row.end",
      {},
      renderButton("Keep it", closeDialog),
      renderButton("Delete", () => deleteProject(id), { class: "danger" }),
    ),
  );
}
