/** Each server-side resource, with the parts of the saved project that it depends on. */

/** @import {Board, Picture, Preview, ProjectEntry, Resource, Review, Roster, Sweep} from "./types.js" */

import { readResource, state } from "./state.js";

/** @param {string} name @param {unknown} version */
function readProjectResource(name, version) {
  return readResource(`projects/${state.projectId}/${name}`, version);
}

/** The result id is in the URL so that the cache never pairs two results' data. @param {string} name @param {unknown} version */
function readResultResource(name, version) {
  return readProjectResource(`${name}?result=${state.savedProject?.result_id}`, version);
}

export function readProjectList() {
  return /** @type {Resource<ProjectEntry[]>} */ (readResource("projects", null));
}

/** @param {number} index @param {number} row A row number to include, or 0. */
export function readPreview(index, row) {
  const settings = state.savedProject?.settings;
  const table = settings?.tables[index];
  const version = [table?.file, table?.sheet, table?.header, settings?.reading];
  return /** @type {Resource<Preview>} */ (readProjectResource(`tables/${index}/${row}`, version));
}

export function readRoster() {
  const settings = state.savedProject?.settings;
  const version = [settings?.kind, settings?.tables, settings?.reading];
  return /** @type {Resource<Roster>} */ (readProjectResource("roster", version));
}

export function readBoard() {
  return /** @type {Resource<Board | null>} */ (readResultResource("board", null));
}

export function readReview() {
  return /** @type {Resource<Review>} */ (
    readResultResource("review", state.savedProject?.revision)
  );
}

export function readPictures() {
  return /** @type {Resource<Record<string, Picture[]>>} */ (
    readResultResource("pictures", state.savedProject?.moves)
  );
}

export function readSweep() {
  return /** @type {Resource<Sweep | null>} */ (readResultResource("sweep", state.sweepCount));
}

export function readCommand() {
  return /** @type {Resource<string>} */ (readResultResource("command", null));
}
