/** The board: its toolbar, a column for each cluster, and the side panel. */

/** @import {Placement} from "../placement.js" */

import { renderButton, renderSelect } from "../controls.js";
import { h } from "../dom.js";
import { formatCount, normalizeText } from "../format.js";
import { startJob } from "../jobs.js";
import { moveNode, selectNode, toggleLock } from "../placement.js";
import { setState, state } from "../state.js";
import { handleDrop, renderColumns } from "./board-columns.js";
import { renderChecks, renderHeadlineMetrics } from "./checks.js";
import { renderNodeButtons, renderPerson } from "./person.js";

/** @param {Placement} placement */
export function renderBoard(placement) {
  const { board, review } = placement;
  const text = normalizeText(state.searchText);
  const matches = text
    ? [...board.ids.keys()].filter((node) =>
        normalizeText(`${board.names[node]} ${board.ids[node]}`).includes(text),
      )
    : null;
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => handleBoardKey(placement, event);
  /** @param {DragEvent} event */
  const ondrop = (event) => handleDrop(placement, event);
  const hasSelection = state.selectedNode !== null && state.selectedNode < board.ids.length;
  return h(
    "div.board-layout",
    {},
    renderToolbar(placement, matches),
    h("div.board", { onkeydown, ondrop }, renderColumns(placement, matches)),
    h(
      "div.side-panel",
      { role: "region", "aria-label": "Rules and figures", tabindex: 0 },
      hasSelection && renderPerson(placement, state.selectedNode ?? 0),
      h("div.card.metrics-card", {}, renderHeadlineMetrics(review)),
      renderChecks(review, (nodes) => renderNodeButtons(placement, nodes)),
      h(
        "p.hint",
        { id: "board-help" },
        "Drag a name to move it. Or select it: the arrow keys go from name to name, ",
        h("kbd", {}, "Shift"),
        " with ",
        h("kbd", {}, "←"),
        " or ",
        h("kbd", {}, "→"),
        " moves the person, and ",
        h("kbd", {}, "L"),
        " locks them.",
      ),
    ),
  );
}

/** @param {Placement} placement @param {number[] | null} matches */
function renderToolbar({ board, review, lockedNodes }, matches) {
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({ target }) => setState({ searchText: target.value });
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    if (event.key === "Enter")
      selectNode(matches?.find((node) => node > (state.selectedNode ?? -1)) ?? matches?.[0]);
  };
  /** @type {[string, string][]} */
  const options = [
    ["-1", "Names only"],
    ...board.attributes.map(
      ({ name }, index) => /** @type {[string, string]} */ ([String(index), `Show ${name}`]),
    ),
  ];
  return h(
    "div.row.toolbar",
    {},
    h("input", {
      type: "search",
      "aria-label": "Find a person",
      placeholder: "Find a person",
      value: state.searchText,
      oninput,
      onkeydown,
    }),
    options.length > 1 &&
      renderSelect(
        String(state.cardAttribute),
        options,
        (value) => setState({ cardAttribute: Number(value) }),
        { "aria-label": "Shown beside each name" },
      ),
    h(
      "span.hint.grow",
      { role: "status" },
      matches && formatCount(matches.length, "match", "matches"),
    ),
    review.checks.some(({ met }) => !met) &&
      renderButton("Repair with few moves", () => startJob({ type: "run", replan: true })),
    renderButton(
      lockedNodes.size
        ? `Solve again around ${formatCount(lockedNodes.size, "lock")}`
        : "Solve again",
      () =>
        startJob({
          type: "run",
          replan: false,
          seed: (state.project?.settings.method.seed ?? 0) + 1,
        }),
    ),
  );
}

/** @param {Placement} placement @param {KeyboardEvent} event */
function handleBoardKey(placement, event) {
  const node = state.selectedNode;
  if (node === null || event.ctrlKey || event.metaKey || event.altKey) return;
  const label = placement.labels[node] ?? 0;
  const column = placement.members[label] ?? [];
  const index = column.indexOf(node);
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const rowIndex = { ArrowUp: index - 1, ArrowDown: index + 1, Home: 0, End: column.length - 1 }[
    event.key
  ];
  if (direction && event.shiftKey) {
    moveNode(placement, node, label + direction);
    selectNode(node);
  } else if (direction) {
    const candidates =
      direction > 0
        ? placement.members.slice(label + 1)
        : placement.members.slice(0, label).reverse();
    const target = candidates.find((members) => members.length);
    selectNode(target?.[index] ?? target?.at(-1));
  } else if (rowIndex !== undefined) selectNode(column[rowIndex]);
  else if (event.key.toLowerCase() === "l") toggleLock(placement, node);
  else return;
  event.preventDefault();
}
