/** The kinds of project, and the drop zone that starts each of them. */

/** @import {Kind} from "../types.js" */

import { renderFilePicker, renderIcon } from "../controls.js";
import { h } from "../dom.js";
import { MAX_UPLOAD_MEBIBYTES, uploadFiles } from "../files.js";

/** @type {{kind: Kind, title: string, description: string, sample: string}[]} */
export const KINDS = [
  {
    kind: "placement",
    title: "Classes or teams",
    description: "Share out a list of people, keeping friends together.",
    sample: "180 pupils with friends, scores and pairs, for six classes.",
  },
  {
    kind: "table",
    title: "Segments of a table",
    description: "Group the rows that are alike, such as customers.",
    sample: "6,000 customers, in segments that mirror men and women.",
  },
  {
    kind: "network",
    title: "Communities in a network",
    description: "Group those who are linked to each other.",
    sample: "1,200 colleagues and who writes to whom.",
  },
];

export function renderDropZone() {
  return h(
    "div.drop-zone",
    {},
    renderIcon("upload"),
    h("p.drop-zone-title", {}, "Drop a workbook or other files here"),
    renderFilePicker("Choose files", uploadFiles, "primary"),
    h(
      "p.hint",
      {},
      `Excel, CSV, Parquet, a graph file or a saved faircut project. Up to ${MAX_UPLOAD_MEBIBYTES} MiB each.`,
    ),
  );
}
