/** The placement on the board: the result's labels with the user's moves and locks. */

/** @import {Board, Project, Review} from "./types.js" */

import { formatClusterName } from "./format.js";
import { editProject } from "./project.js";
import { editLocks, getPins } from "./settings.js";
import { setState } from "./state.js";

/** @typedef {ReturnType<typeof createPlacement>} Placement */

const collator = new Intl.Collator(undefined, { numeric: true });

/** @type {WeakMap<Board, number[]>} */
const sortedNodesByBoard = new WeakMap();

/** @param {Project} project @param {Board} board @param {Review} review */
export function createPlacement(project, board, review) {
  const sortedNodes =
    sortedNodesByBoard.get(board) ??
    [...board.names.keys()].sort((a, b) =>
      collator.compare(board.names[a] ?? "", board.names[b] ?? ""),
    );
  sortedNodesByBoard.set(board, sortedNodes);
  const labels = board.labels.map((label, node) => project.moves[node] ?? label);
  const members = review.clusters.names.map(() => /** @type {number[]} */ ([]));
  for (const node of sortedNodes) members[labels[node] ?? 0]?.push(node);
  const pins = getPins(project, board.pins);
  const lockedNodes = new Set(sortedNodes.filter((node) => pins.has(board.ids[node] ?? "")));
  const titles = review.clusters.names.map(formatClusterName);
  return { board, review, labels, members, lockedNodes, titles };
}

/** @param {Placement} placement @param {number} node @param {number} label */
export function moveNode({ board, labels, lockedNodes, titles }, node, label) {
  if (label === labels[node] || !titles[label]) return;
  if (lockedNodes.has(node)) {
    setState({ announcement: `${board.names[node]} is locked. Unlock them first.` });
    return;
  }
  editProject(({ moves }) => {
    if (label === board.labels[node]) delete moves[node];
    else moves[node] = label;
  });
  setState({ selectedNode: node, announcement: `${board.names[node]} moved to ${titles[label]}.` });
}

/** @param {Placement} placement @param {number} node */
export function toggleLock({ board, review, labels, lockedNodes }, node) {
  const clusterName = lockedNodes.has(node) ? null : review.clusters.names[labels[node] ?? 0];
  editLocks(board.ids.slice(node, node + 1), clusterName ?? null);
  setState({ announcement: `${board.names[node]} ${clusterName ? "locked" : "unlocked"}.` });
}

/** Select a node, and scroll to its card by focusing it. @param {number | undefined} node */
export function selectNode(node) {
  if (node !== undefined) setState({ selectedNode: node, focusTarget: `node-${node}` });
}

/** @param {Board} board @param {number | null} node @returns {{chosen: number[], choosers: number[]}} */
export function getNeighbors({ neighbors }, node) {
  if (node === null || !neighbors) return { chosen: [], choosers: [] };
  const choosers = [...neighbors.keys()].filter((other) => neighbors[other]?.includes(node));
  return { chosen: neighbors[node] ?? [], choosers };
}
