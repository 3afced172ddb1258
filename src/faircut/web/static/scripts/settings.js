/** Reading and editing parts of the project's settings. */

/** @import {ColumnRole, ConflictingRule, Kind, Method, Pair, PairKind, Project, Reading, Rules, Settings} from "./types.js" */

import { editProject, requestChange } from "./project.js";
import { runTask } from "./state.js";

/** @param {Partial<Rules>} changes */
export function editRules(changes) {
  editProject(({ settings }) => Object.assign(settings.rules, structuredClone(changes)));
}

/** @param {Partial<Method>} changes */
export function editMethod(changes) {
  editProject(({ settings }) => Object.assign(settings.method, changes));
}

/** @param {Partial<Reading>} changes */
export function editReading(changes) {
  editProject(({ settings }) => Object.assign(settings.reading, changes));
}

/** @param {Settings} settings @param {ColumnRole} role */
export function findColumns({ tables }, role) {
  return tables.flatMap(({ columns }) =>
    Object.keys(columns).filter((name) => columns[name] === role),
  );
}

/** @param {Pair} first @param {string[]} second */
function isSamePair(first, second) {
  return first.every((id) => second.includes(id));
}

/** Apply the user's edits to the pairs in the files. @param {Rules} rules @param {PairKind} kind @param {Pair[]} filePairs */
export function listPairs(rules, kind, filePairs) {
  const { added, removed } = rules[kind];
  const edited = [...added, ...removed];
  return [
    ...added,
    ...filePairs.filter((pair) => !edited.some((other) => isSamePair(pair, other))),
  ];
}

/** @param {PairKind} kind @param {Pair} pair @param {"added" | "removed"} change */
export function editPair(kind, pair, change) {
  editProject(({ settings }) => {
    const edits = settings.rules[kind];
    edits.added = edits.added.filter((other) => !isSamePair(other, pair));
    edits.removed = edits.removed.filter((other) => !isSamePair(other, pair));
    edits[change].unshift(pair);
  });
}

/** Apply the user's locks to the pins in the files. @param {Project} project @param {Record<string, string>} filePins */
export function getPins({ locks }, filePins) {
  const entries = Object.entries({ ...filePins, ...locks });
  return new Map(entries.flatMap(([id, name]) => (name === null ? [] : [[id, name]])));
}

/** @param {string[]} ids @param {string | null} clusterName Null unlocks. */
export function editLocks(ids, clusterName) {
  editProject((project) => {
    project.locks = { ...project.locks, ...Object.fromEntries(ids.map((id) => [id, clusterName])) };
  });
}

/** @param {ConflictingRule} rule @param {number} nodeCount */
export function dropRule({ kind, subject, ids }, nodeCount) {
  if (kind === "together" || kind === "apart") editPair(kind, /** @type {Pair} */ (ids), "removed");
  else if (kind === "pin") editLocks(ids, null);
  else if (kind === "choice") editRules({ keep_a_neighbour: false });
  else if (kind === "max_moves") editRules({ max_moves: null });
  else if (kind === "mean") {
    editProject(({ settings }) => {
      for (const { columns } of settings.tables) {
        if (subject && columns[subject] === "covariate") columns[subject] = "ignore";
      }
    });
  } else {
    editProject(({ settings: { rules } }) => {
      Object.assign(rules, { equal_sizes: false, min_size: null, max_size: null });
      for (const cluster of rules.named_clusters)
        Object.assign(cluster, { min_size: 1, max_size: nodeCount });
    });
  }
}

/** Apply an edit that changes which columns exist or apply, and have their roles guessed.
 * @param {(settings: Settings) => void} edit */
export function editTables(edit) {
  editProject(({ settings }) => edit(settings));
  runTask("Reading…", () => requestChange("guesses"));
}

/** @param {Kind} kind */
export function editKind(kind) {
  editTables((settings) => {
    if (kind === "table" || settings.kind === "table") {
      for (const table of settings.tables) table.columns = {};
      settings.method.objective = "auto";
    }
    settings.rules.equal_sizes = settings.rules.keep_a_neighbour = kind === "placement";
    settings.kind = kind;
  });
}
