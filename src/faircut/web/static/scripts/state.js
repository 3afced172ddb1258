/** The state of the page, and the cache of data that the server derives from the project. */

/** @import {Failure, JobRequest, JobStatus, Project, Resource} from "./types.js" */

import { getFailure, requestJson } from "./api.js";

/** @param {string} projectId Empty on the start page. */
function createState(projectId) {
  return {
    projectId,
    step: "data",
    project: /** @type {Project | null} */ (null),
    /** The project as the server last confirmed it, without the pending edits. */
    savedProject: /** @type {Project | null} */ (null),
    pendingEdits: /** @type {((project: Project) => void)[]} */ ([]),
    undoStack: /** @type {Project[]} */ ([]),
    redoStack: /** @type {Project[]} */ ([]),
    resources: /** @type {Map<string, Resource<unknown>>} */ (new Map()),
    failure: /** @type {Failure | null} */ (null),
    busyMessage: "",
    announcement: "",
    job: /** @type {JobStatus | null} */ (null),
    jobRequest: /** @type {JobRequest} */ ({ type: "run", replan: false }),
    isCancelling: false,
    deletionTarget: /** @type {{id: string, name: string} | null} */ (null),
    tableIndex: /** @type {number | null} */ (null),
    reviewTab: "",
    searchText: "",
    suggestionText: "",
    selectedNode: /** @type {number | null} */ (null),
    dropTarget: /** @type {number | null} */ (null),
    cardAttribute: 0,
    sweepCount: 0,
    /** Id of the element that receives focus after the next render. */
    focusTarget: "",
  };
}

export const state = createState("");
export const stateEvents = new EventTarget();
let isRenderScheduled = false;

/** @param {Partial<typeof state>} changes */
export function setState(changes) {
  Object.assign(state, changes);
  if (isRenderScheduled) return;
  isRenderScheduled = true;
  queueMicrotask(() => {
    isRenderScheduled = false;
    stateEvents.dispatchEvent(new Event("change"));
  });
}

/** @param {string} projectId */
export function resetState(projectId) {
  setState(createState(projectId));
}

/**
 * Return the cached response for `path`, and fetch it again whenever `version` changes.
 * The previous value stays available while the next one loads.
 * @param {string} path
 * @param {unknown} version Compared as JSON.
 * @returns {Resource<unknown>}
 */
export function readResource(path, version) {
  const serialized = JSON.stringify(version);
  const cached = state.resources.get(path);
  if (cached?.version === serialized) return cached;
  /** @type {Resource<unknown>} */
  const resource = { ...cached, version: serialized, isLoading: true };
  state.resources.set(path, resource);
  requestJson("GET", path)
    .then(
      (value) => ({ value, failure: undefined }),
      (error) => ({ value: undefined, failure: getFailure(error) }),
    )
    .then((outcome) => {
      Object.assign(resource, outcome, { isLoading: false });
      setState({});
    });
  return resource;
}

/**
 * Run `task`, and show its error if it fails.
 * @param {string} busyMessage
 * @param {() => Promise<unknown>} task
 */
export async function runTask(busyMessage, task) {
  setState({ busyMessage, failure: null });
  try {
    await task();
  } catch (error) {
    setState({ failure: getFailure(error) });
  } finally {
    setState({ busyMessage: "" });
  }
}
