/** The columns of the board. Unchanged columns reuse their virtual nodes, which keeps a move fast. */

/** @import {VirtualNode} from "../dom.js" */
/** @import {Placement} from "../placement.js" */
/** @import {Board, Review} from "../types.js" */

import { renderIcon } from "../controls.js";
import { h } from "../dom.js";
import { formatNumber } from "../format.js";
import { getNeighbors, moveNode } from "../placement.js";
import { setState, state } from "../state.js";

const NODE_DRAG_TYPE = "application/x-faircut-node";

/** @type {WeakMap<Board, Map<string, {signature: string, element: VirtualNode}>>} */
const caches = new WeakMap();
/** @type {WeakMap<Review, ReturnType<typeof describeCluster>[]>} */
const headersByReview = new WeakMap();

/**
 * @param {Board} board
 * @param {string} key
 * @param {unknown} dependencies Compared as JSON.
 * @param {() => VirtualNode} render
 */
function renderMemoized(board, key, dependencies, render) {
  const cache = caches.get(board) ?? new Map();
  caches.set(board, cache);
  const signature = JSON.stringify(dependencies);
  if (cache.get(key)?.signature !== signature) cache.set(key, { signature, element: render() });
  return /** @type {VirtualNode} */ (cache.get(key).element);
}

/** @param {Placement} placement @param {number[] | null} matches */
export function renderColumns(placement, matches) {
  const { board, review, members, titles } = placement;
  const flagsByNode = collectFlags(placement, matches);
  const values = board.attributes[state.cardAttribute]?.values;
  const headers = headersByReview.get(review) ?? [];
  headersByReview.set(review, headers);
  return members.map((nodes, label) => {
    const title = titles[label] ?? "";
    const header = headers[label] ?? describeCluster(review, label);
    headers[label] = header;
    const cardState = [state.cardAttribute, nodes, nodes.map((node) => flagsByNode.get(node))];
    const renderCards = () => {
      const cards = nodes.map((node) =>
        renderCard(board, node, flagsByNode.get(node) ?? [], values?.[node]),
      );
      return cards.length
        ? h("ul", { role: "listbox", "aria-label": title }, cards)
        : h("p.hint", {}, "Nobody yet");
    };
    const props = {
      class: state.dropTarget === label && "drop-target",
      style: { containIntrinsicHeight: `auto ${8 + nodes.length * 1.75}rem` },
      /** @param {DragEvent} event */
      ondragover: (event) => acceptDrag(event, label),
    };
    return renderMemoized(board, `column ${label}`, [props, header, cardState], () =>
      h(
        "section.column",
        props,
        renderColumnHeader(title, header),
        renderMemoized(board, `cards ${label}`, cardState, renderCards),
      ),
    );
  });
}

/** @param {DragEvent} event @param {number} label */
function acceptDrag(event, label) {
  if (!event.dataTransfer?.types.includes(NODE_DRAG_TYPE)) return;
  event.preventDefault();
  if (state.dropTarget !== label) setState({ dropTarget: label });
}

/** @param {Placement} placement @param {DragEvent} event */
export function handleDrop(placement, event) {
  const node = event.dataTransfer?.getData(NODE_DRAG_TYPE);
  if (node && state.dropTarget !== null) moveNode(placement, Number(node), state.dropTarget);
  setState({ dropTarget: null });
}

/** @param {Placement} placement @param {number[] | null} matches */
function collectFlags({ board, review, members, lockedNodes }, matches) {
  const { selectedNode } = state;
  const { chosen, choosers } = getNeighbors(board, selectedNode);
  const nodesByFlag = {
    selected: selectedNode === null ? [] : [selectedNode],
    focusable: [selectedNode ?? members.find((nodes) => nodes.length)?.[0] ?? 0],
    locked: lockedNodes,
    violated: review.checks.flatMap(({ met, nodes }) => (met ? [] : nodes)),
    unmatched: review.unmatched_nodes,
    moved: review.moved_nodes ?? [],
    chosen,
    chooser: board.is_directed ? choosers : chosen,
    match: matches ?? [],
  };
  /** @type {Map<number, string[]>} */
  const flagsByNode = new Map();
  for (const [flag, nodes] of Object.entries(nodesByFlag)) {
    for (const node of nodes) flagsByNode.set(node, [...(flagsByNode.get(node) ?? []), flag]);
  }
  return flagsByNode;
}

/** @param {Board} board @param {number} node @param {string[]} flags @param {string | number | null} [value] */
function renderCard(board, node, flags, value) {
  const [isChosen, isChooser] = [flags.includes("chosen"), flags.includes("chooser")];
  const selectCard = () => setState({ selectedNode: node });
  /** @param {DragEvent} event */
  const ondragstart = (event) => event.dataTransfer?.setData(NODE_DRAG_TYPE, String(node));
  const props = {
    key: node,
    id: `node-${node}`,
    class: flags.join(" "),
    role: "option",
    "aria-selected": flags.includes("selected"),
    "aria-describedby": (flags.includes("focusable") && "board-help") || null,
    tabindex: flags.includes("focusable") ? 0 : -1,
    draggable: String(!flags.includes("locked")),
    onfocus: selectCard,
    onclick: selectCard,
    ondragstart,
    ondragend: () => setState({ dropTarget: null }),
  };
  const icons = [
    isChosen && isChooser && renderIcon("both", "Linked both ways with the selected person"),
    isChosen && !isChooser && renderIcon("right", "Chosen by the selected person"),
    !isChosen && isChooser && renderIcon("left", "Chose the selected person"),
    flags.includes("violated") && renderIcon("warning", "Breaks a rule"),
    flags.includes("unmatched") &&
      !flags.includes("violated") &&
      renderIcon("warning", "Has none of their choices"),
    flags.includes("locked") && renderIcon("lock", "Locked"),
    flags.includes("moved") && h("span.tag", {}, "moved"),
  ];
  const text = typeof value === "number" ? formatNumber(value) : value;
  return h(
    "li.person",
    props,
    h("span.person-name", {}, board.names[node]),
    icons.filter(Boolean),
    h("span.tag", {}, text),
  );
}

/** @param {Review} review @param {number} label */
function describeCluster({ clusters, checks }, label) {
  const violated = checks.filter((check) => !check.cluster_met[label]);
  /** @param {string} subject */
  const isViolated = (subject) => violated.some((check) => check.subject === subject);
  return {
    size: clusters.sizes[label] ?? 0,
    isSizeViolated: violated.some(({ limit }) => limit.includes("size")),
    metrics: [
      ...clusters.attributes.map(({ name, groups, counts }) => ({
        name,
        text: groups
          .map((group, index) => `${group}\u00a0${formatNumber(counts[label]?.[index] ?? 0)}`)
          .join(" · "),
        isViolated: isViolated(name),
      })),
      ...clusters.means.map(({ name, mean_by_cluster }) => {
        const mean = mean_by_cluster[label];
        return {
          name,
          text: typeof mean === "number" ? formatNumber(mean) : "none",
          isViolated: isViolated(name),
        };
      }),
    ],
  };
}

/** @param {string} title @param {ReturnType<typeof describeCluster>} description */
function renderColumnHeader(title, { size, isSizeViolated, metrics }) {
  const rows = metrics.map(({ name, text, isViolated }) =>
    h(
      "div",
      { class: isViolated && "violated" },
      h("dt", {}, isViolated && renderIcon("warning", "Not met"), name),
      h("dd", {}, text),
    ),
  );
  return h(
    "div.column-header",
    {},
    h(
      "h2",
      {},
      h("span.person-name", {}, title),
      h(
        "span.size",
        { class: isSizeViolated && "violated" },
        isSizeViolated && renderIcon("warning", "Size not met"),
        size,
        h("span.visually-hidden", {}, " people"),
      ),
    ),
    h("dl", {}, rows),
  );
}
