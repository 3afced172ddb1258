/** Step 3: the result, in tabs. */

/** @import {Children} from "../dom.js" */
/** @import {Board, Project, Review} from "../types.js" */

import { renderButton, renderIcon, renderNotice, renderSpinner } from "../controls.js";
import { h } from "../dom.js";
import { startJob } from "../jobs.js";
import { createPlacement } from "../placement.js";
import { navigateToStep } from "../project.js";
import { readBoard, readReview } from "../resources.js";
import { setState, state } from "../state.js";
import { renderBoard } from "./board.js";
import { renderMetrics } from "./metrics.js";
import { renderSweep } from "./sweep.js";

/**
 * Load the result for `renderContent`, or show why there is none.
 * @param {Project} project
 * @param {string} title
 * @param {(review: Review, board: Board | null) => Children} renderContent
 */
export function renderWithResult(project, title, renderContent) {
  if (!project.result_id) {
    return h(
      "div.card.empty-state",
      {},
      renderIcon(project.settings.kind),
      h("h1", {}, "No groups yet"),
      h("p.hint", {}, "Set the rules and make the groups. They will appear here."),
      renderButton("Go to the rules", () => navigateToStep("rules"), { class: "primary" }),
    );
  }
  if (project.result_id === state.savedProject?.result_id) {
    const [review, board] = [readReview(), readBoard()];
    if (review.value && board.value !== undefined) return renderContent(review.value, board.value);
    const failure = review.failure ?? board.failure;
    if (failure)
      return h("div.narrow.stack", {}, h("h1", {}, title), renderNotice("error", failure.message));
  }
  return h("div.narrow.stack", {}, h("h1", {}, title), renderSpinner("Loading the groups…"));
}

/** @param {Project} project */
export function renderReviewStep(project) {
  const title = "Review the groups";
  return renderWithResult(project, title, (review, board) => {
    const tabs = [
      ...(board
        ? [{ name: "Board", render: () => renderBoard(createPlacement(project, board, review)) }]
        : []),
      { name: "Figures", render: () => renderMetrics(review) },
      { name: "Other numbers of groups", render: () => renderSweep(project, review) },
    ];
    const selectedName = state.reviewTab || (review.kind === "placement" ? "Board" : "Figures");
    const selected = tabs.find(({ name }) => name === selectedName) ?? tabs[0];
    const buttons = tabs.map(({ name }) =>
      h(
        "button",
        {
          type: "button",
          "aria-pressed": name === selected?.name,
          onclick: () => setState({ reviewTab: name }),
        },
        name,
      ),
    );
    return h(
      "div.stack",
      {},
      h(
        "div.page-title",
        {},
        h("h1", {}, title),
        h("div.tabs", { role: "group", "aria-label": "View" }, buttons),
        renderButton(
          ["Next: keep the result", renderIcon("right")],
          () => navigateToStep("export"),
          { class: "primary" },
        ),
      ),
      renderStaleNotice(review),
      h(
        "div.stack",
        { key: "warnings", hidden: !review.warnings.length },
        review.warnings.map((warning) => renderNotice("warning", warning)),
      ),
      h("div", { key: selected?.name }, selected?.render()),
    );
  });
}

/** @param {Review} review */
export function renderStaleNotice({ is_stale }) {
  return (
    is_stale &&
    renderNotice(
      "warning",
      "The data or the rules have changed. These groups and their figures still follow the earlier ones.",
      h(
        "div.row",
        {},
        renderButton("Update with few moves", () => startJob({ type: "run", replan: true })),
        renderButton("Make new groups", () => startJob({ type: "run", replan: false })),
      ),
    )
  );
}
