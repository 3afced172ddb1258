/** Opening, editing and saving the project. An edit shows at once and is saved in the background. */

/** @import {Project} from "./types.js" */

import { getFailure, RequestError, requestJson } from "./api.js";
import { setState, state } from "./state.js";

const MAX_UNDO_DEPTH = 200;

/** Writes run one at a time, because each needs the revision that the previous one returned. */
let writeQueue = Promise.resolve();

/** @param {() => Promise<void>} write */
function enqueueWrite(write) {
  const completion = writeQueue.then(write);
  writeQueue = completion.catch(() => {});
  return completion;
}

export function waitForWrites() {
  return writeQueue;
}

/** @param {string} step */
export function navigateToStep(step) {
  location.hash = `#/${state.projectId}/${step}`;
}

/** @param {Project} savedProject */
function applyPendingEdits(savedProject) {
  const project = structuredClone(savedProject);
  for (const edit of state.pendingEdits) edit(project);
  setState({ savedProject, project });
}

export async function reloadProject() {
  applyPendingEdits(await requestJson("GET", `projects/${state.projectId}`));
}

/**
 * Send a request that makes the server change the project.
 * @param {string} path
 * @param {Blob} [body]
 */
export function requestChange(path, body) {
  return enqueueWrite(async () => {
    applyPendingEdits(await requestJson("POST", `projects/${state.projectId}/${path}`, body));
  });
}

async function savePendingEdits() {
  const editCount = state.pendingEdits.length;
  if (!editCount || !state.project) return;
  try {
    const saved = await requestJson("PUT", `projects/${state.projectId}`, state.project);
    state.pendingEdits.splice(0, editCount);
    applyPendingEdits(saved);
  } catch (error) {
    state.pendingEdits.length = 0;
    if (state.savedProject) applyPendingEdits(state.savedProject);
    const { message } = getFailure(error);
    setState({ failure: { message: `Your last change was not saved. ${message}` } });
    if (error instanceof RequestError && error.status === 409) await reloadProject();
  }
}

/** @param {(project: Project) => void} edit */
function applyEdit(edit) {
  if (!state.savedProject) return;
  state.pendingEdits.push(edit);
  enqueueWrite(savePendingEdits); // queued ahead of the render, so that the two overlap
  applyPendingEdits(state.savedProject);
}

export function recordUndoStep(snapshot = state.project) {
  if (!snapshot) return;
  setState({ undoStack: [...state.undoStack, snapshot].slice(-MAX_UNDO_DEPTH), redoStack: [] });
}

/** @param {(project: Project) => void} edit Mutates a copy, and may be called more than once. */
export function editProject(edit) {
  const previous = state.project;
  applyEdit(edit);
  recordUndoStep(previous);
}

/** @param {Project[]} source @param {Project[]} target @param {string} announcement */
function restoreSnapshot(source, target, announcement) {
  const snapshot = source.pop();
  if (!snapshot || !state.project) return;
  target.push(state.project);
  applyEdit((project) => {
    Object.assign(project, structuredClone(snapshot), { revision: project.revision });
  });
  setState({ announcement });
}

export function undoEdit() {
  restoreSnapshot(state.undoStack, state.redoStack, "Undone.");
}

export function redoEdit() {
  restoreSnapshot(state.redoStack, state.undoStack, "Redone.");
}
