/** The URL fragment "#/<project id>/<step>" selects the view, so a reload returns to it. */

import { getFailure } from "./api.js";
import { resumeJob } from "./jobs.js";
import { reloadProject, waitForWrites } from "./project.js";
import { resetState, setState, state } from "./state.js";

export async function openRoute() {
  const [, projectId = "", step = "data"] = location.hash.match(/^#\/([0-9a-f]+)\/(\w+)$/) ?? [];
  const isOtherProject = projectId !== state.projectId;
  if (isOtherProject) {
    await waitForWrites();
    resetState(projectId);
  }
  setState({ step, focusTarget: "main" });
  scrollTo(0, 0);
  if (isOtherProject && projectId) {
    try {
      await reloadProject().then(resumeJob);
    } catch (error) {
      history.replaceState(null, "", "#/");
      resetState("");
      setState({ failure: getFailure(error) });
    }
  }
}
