/** Step 4: downloads, printable lists, the project file and the equivalent command. */

/** @import {Placement} from "../placement.js" */
/** @import {Project} from "../types.js" */

import { renderButton, renderCard, renderIcon, renderNotice, renderResource } from "../controls.js";
import { h } from "../dom.js";
import { downloadFile, PROJECT_SUFFIX } from "../files.js";
import { formatCount } from "../format.js";
import { createPlacement } from "../placement.js";
import { readCommand } from "../resources.js";
import { runTask, setState, state } from "../state.js";
import { formatVerdict } from "./checks.js";
import { renderStaleNotice, renderWithResult } from "./review.js";

/** @param {Project} project */
export function renderExportStep(project) {
  const title = "Keep the result";
  const result = renderWithResult(project, title, (review, board) => {
    const command = readCommand();
    return [
      h(
        "div.stack.screen-only",
        {},
        h("h1", {}, title),
        renderStaleNotice(review) ||
          renderNotice(
            review.checks.every(({ met }) => met) ? "success" : "warning",
            `${formatVerdict(review)}.`,
          ),
        h(
          "div.tiles",
          {},
          renderDownloadTile(
            "Workbook",
            "For Excel: a sheet for each group, and one with every rule.",
            "workbook",
            ".xlsx",
          ),
          board &&
            renderTile("print", "Print the lists", "A page for each group, with names only.", () =>
              print(),
            ),
          renderDownloadTile(
            "Labels",
            "A CSV file with each id and its group.",
            "labels",
            " labels.csv",
          ),

          renderDownloadTile(
            "Your table with groups",
            "A CSV file with your own columns and one more.",
            "table",
            " table.csv",
          ),
          renderDownloadTile(
            "Report",
            "One web page with the figures and pictures.",
            "report",
            " report.html",
          ),
          review.kind === "table" &&
            renderDownloadTile(
              "Model",
              "Places new rows later, with faircut predict.",
              "model",
              ".model",
            ),
          review.kind === "network" &&
            renderDownloadTile(
              "Network",
              "A GraphML file with the groups, for Gephi.",
              "graph",
              ".graphml",
            ),
        ),
        renderCard(
          "Repeat this run in a terminal",
          renderResource(command, "Loading…", (value) => renderCommand(project, value)),
        ),
      ),
      board && renderPrintableLists(createPlacement(project, board, review)),
    ];
  });
  const target = { id: state.projectId, name: project.name };
  return h(
    "div.narrow.stack",
    {},
    result,
    h(
      "div.screen-only",
      {},
      renderCard(
        "This project",
        h(
          "p",
          {},
          "It is saved on this computer after every change. A project file carries it to another one. That file holds all your data, so guard it as you would the spreadsheet.",
        ),
        h(
          "div.row",
          {},
          renderButton([renderIcon("download"), "Save a project file"], () =>
            downloadFile("project", PROJECT_SUFFIX),
          ),
          renderButton([renderIcon("trash"), "Delete this project"], () =>
            setState({ deletionTarget: target }),
          ),
        ),
      ),
    ),
  );
}

/** @param {"download" | "print"} icon @param {string} title @param {string} description @param {() => void} onclick */
function renderTile(icon, title, description, onclick) {
  return h(
    "button.tile",
    { type: "button", onclick },
    renderIcon(icon),
    h("span", {}, h("strong", {}, title), h("span.hint", {}, description)),
  );
}

/** @param {string} title @param {string} description @param {string} kind @param {string} suffix */
function renderDownloadTile(title, description, kind, suffix) {
  return renderTile("download", title, description, () => downloadFile(kind, suffix));
}

/** @param {Project} project @param {string} text */
function renderCommand({ moves }, text) {
  const moveCount = Object.keys(moves).length;
  const copyCommand = () =>
    runTask("", async () => {
      await navigator.clipboard.writeText(text);
      setState({ announcement: "Copied." });
    });
  return [
    h(
      "pre",
      {},
      h(
        "code",
        {},
        text.split(" ").map((word) => [h("span", {}, word), " "]),
      ),
    ),
    moveCount > 0 &&
      h(
        "p.hint",
        {},
        `It gives the groups as they were before your ${formatCount(moveCount, "move")} by hand.`,
      ),
    h(
      "div.row",
      {},
      renderButton(state.announcement === "Copied." ? "Copied" : "Copy the command", copyCommand),
      renderButton([renderIcon("download"), "Download its input files"], () =>
        downloadFile("inputs", " inputs.zip"),
      ),
    ),
  ];
}

/** @param {Placement} placement */
function renderPrintableLists({ board, members, titles }) {
  const lists = members.map((nodes, label) =>
    h(
      "section",
      {},
      h("h2", {}, titles[label]),
      h(
        "ol",
        {},
        nodes.map((node) => h("li", {}, board.names[node])),
      ),
    ),
  );
  return h("div.print-only", {}, lists);
}
