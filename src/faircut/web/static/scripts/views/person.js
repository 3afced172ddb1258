/** The panel of the selected person: their attributes, cluster, lock and choices. */

/** @import {Placement} from "../placement.js" */

import { renderButton, renderIcon, renderIconButton, renderSelect } from "../controls.js";
import { h } from "../dom.js";
import { formatNumber } from "../format.js";
import { getNeighbors, moveNode, selectNode, toggleLock } from "../placement.js";
import { setState } from "../state.js";
import { formatVerdict } from "./checks.js";

const MAX_LISTED_NODES = 12;

/** @param {Placement} placement @param {number} node */
export function renderPerson(placement, node) {
  const { board, labels, lockedNodes, titles } = placement;
  const isLocked = lockedNodes.has(node);
  const { chosen, choosers } = getNeighbors(board, node);
  const facts = board.attributes.map(
    ({ name, values }) => `${name}:\u00a0${values[node] ?? "unknown"}`,
  );
  /** @param {"right" | "left" | "both"} icon @param {string} title @param {number[]} nodes */
  const renderNeighbors = (icon, title, nodes) =>
    h(
      "div",
      {},
      h("h3", {}, renderIcon(icon), title),
      nodes.length ? renderNodeButtons(placement, nodes, labels[node]) : h("p.hint", {}, "Nobody"),
    );
  return h(
    "section.card.person-panel",
    {},
    h(
      "div.row",
      {},
      h("h2.grow", {}, board.names[node]),
      renderIconButton("cross", "Close the person’s details", () =>
        setState({ selectedNode: null }),
      ),
    ),
    h("p.hint", {}, facts.join(" · ")),
    h("strong.tablet-only", {}, formatVerdict(placement.review)),
    h(
      "div.row",
      {},
      renderSelect(
        String(labels[node]),
        titles.map((title, label) => [String(label), title]),
        (value) => moveNode(placement, node, Number(value)),
        { "aria-label": "Move to", class: "grow", disabled: isLocked },
      ),
      renderButton([renderIcon("lock"), isLocked ? "Unlock" : "Lock"], () =>
        toggleLock(placement, node),
      ),
    ),
    board.neighbors &&
      h(
        "div.neighbors",
        {},
        board.is_directed
          ? [
              renderNeighbors("right", "Chose", chosen),
              renderNeighbors("left", "Was chosen by", choosers),
            ]
          : renderNeighbors("both", "Linked to", chosen),
      ),
  );
}

/** @param {Placement} placement @param {number[]} nodes @param {number} [markedLabel] Members of this cluster get a check mark. */
export function renderNodeButtons({ board, labels, titles }, nodes, markedLabel) {
  const items = nodes
    .slice(0, MAX_LISTED_NODES)
    .map((node) =>
      h(
        "li",
        {},
        h("button.link", { type: "button", onclick: () => selectNode(node) }, board.names[node]),
        h(
          "span.hint",
          {},
          labels[node] === markedLabel && renderIcon("check", "Same group"),
          titles[labels[node] ?? 0],
        ),
      ),
    );
  const remainder = nodes.length - items.length;
  return h(
    "ul.node-list",
    {},
    items,
    remainder > 0 && h("li.hint", {}, `and ${formatNumber(remainder)} more`),
  );
}
