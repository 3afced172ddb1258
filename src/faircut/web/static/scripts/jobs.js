/** Starting, polling and cancelling the project's background job. */

/** @import {JobRequest, JobStatus} from "./types.js" */

import { getFailure, requestJson } from "./api.js";
import { navigateToStep, recordUndoStep, reloadProject, waitForWrites } from "./project.js";
import { setState, state } from "./state.js";

const POLL_INTERVAL_MILLISECONDS = 100;

/** @param {string} method @param {JobRequest} [body] @returns {Promise<JobStatus | null>} */
function requestJob(method, body) {
  return requestJson(method, `projects/${state.projectId}/job`, body);
}

/** @param {() => Promise<JobStatus | null>} getFirstStatus */
async function pollJob(getFirstStatus) {
  const { projectId } = state;
  try {
    let job = await getFirstStatus();
    while (job?.state === "running") {
      setState({ job });
      await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MILLISECONDS));
      if (state.projectId !== projectId) return;
      job = await requestJob(state.isCancelling ? "DELETE" : "GET");
    }
    if (job?.state === "finished") await showJobResult();
    if (job?.state === "cancelled") setState({ announcement: "The run was cancelled." });
    setState({ job: job?.state === "failed" ? job : null, isCancelling: false });
  } catch (error) {
    setState({ job: null, isCancelling: false, failure: getFailure(error) });
  }
}

async function showJobResult() {
  const previous = state.project;
  await reloadProject();
  if (previous && previous.result_id !== state.project?.result_id) {
    recordUndoStep(previous);
    setState({ selectedNode: null, reviewTab: "" });
  }
  setState({ sweepCount: state.sweepCount + 1, announcement: "The run has finished." });
  navigateToStep("review");
}

/** @param {JobRequest} jobRequest */
export function startJob(jobRequest) {
  const job = /** @type {const} */ ({ state: "running", stage: "Starting", fraction: null });
  setState({ jobRequest, job, failure: null });
  return pollJob(() => waitForWrites().then(() => requestJob("POST", jobRequest)));
}

/** Follow a job that was started before the page was loaded. */
export async function resumeJob() {
  const job = await requestJob("GET");
  if (job?.state === "running") pollJob(async () => job);
}

export function cancelJob() {
  setState({ isCancelling: true });
}
