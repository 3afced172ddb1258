/** Creating and deleting projects, uploads and downloads. */

import { RequestError, requestJson, sendRequest } from "./api.js";
import { navigateToStep, recordUndoStep, requestChange, waitForWrites } from "./project.js";
import { openRoute } from "./router.js";
import { runTask, setState, state } from "./state.js";

/** The server enforces the same limit, but a browser reports its early refusal as a lost connection. */
export const MAX_UPLOAD_MEBIBYTES = 256;
export const PROJECT_SUFFIX = ".faircut";

/** @param {File} file */
function validateFileSize(file) {
  if (file.size > MAX_UPLOAD_MEBIBYTES * 2 ** 20) {
    throw new RequestError(413, {
      message: `${file.name} is over the limit of ${MAX_UPLOAD_MEBIBYTES} MiB. The faircut command reads larger files.`,
    });
  }
}

/** @param {string} path @param {Blob} [body] */
async function createProject(path, body) {
  const { id } = await requestJson("POST", path, body);
  history.pushState(null, "", `#/${id}/data`);
  await openRoute();
}

/** @param {string} kind */
export function openSample(kind) {
  return runTask("Making the sample…", () => createProject(`projects?sample=${kind}`));
}

/** Open a project file, or add data files to the current project or to a new one. @param {File[]} files */
export function uploadFiles(files) {
  return runTask("Reading your files…", async () => {
    files.forEach(validateFileSize);
    const projectFile = files.find((file) => file.name.endsWith(PROJECT_SUFFIX));
    if (projectFile) return createProject("archives", projectFile);
    if (!state.projectId) await createProject("projects");
    navigateToStep("data");
    recordUndoStep();
    for (const file of files) {
      setState({ busyMessage: `Reading ${file.name}…` });
      await requestChange(`files?name=${encodeURIComponent(file.name)}`, file);
    }
  });
}

/** @param {string} projectId */
export function deleteProject(projectId) {
  setState({ deletionTarget: null });
  return runTask("Deleting…", async () => {
    await waitForWrites();
    await requestJson("DELETE", `projects/${projectId}`);
    state.resources.clear();
    location.hash = "#/";
  });
}

/** @param {string} kind @param {string} suffix Appended to the project's name. */
export function downloadFile(kind, suffix) {
  return runTask("Preparing the download…", async () => {
    await waitForWrites();
    const response = await sendRequest("GET", `projects/${state.projectId}/downloads/${kind}`);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(await response.blob());
    link.download = `${state.project?.name}${suffix}`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  });
}
