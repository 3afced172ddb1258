/** Step 1: the kind of project, its files and what each is for. */

/** @import {Failure, Project, Resource, Roster, Settings, Table, TableRole} from "../types.js" */

import {
  renderButton,
  renderCard,
  renderFilePicker,
  renderIcon,
  renderIconButton,
  renderNotice,
  renderSelect,
  renderSpinner,
} from "../controls.js";
import { h } from "../dom.js";
import { uploadFiles } from "../files.js";
import { formatCount } from "../format.js";
import { editProject, navigateToStep } from "../project.js";
import { readRoster } from "../resources.js";
import { editKind, editTables } from "../settings.js";
import { setState, state } from "../state.js";
import { KINDS, renderDropZone } from "./kinds.js";
import { renderPreview } from "./preview.js";

/** @param {Settings} settings @returns {[TableRole, string][]} */
function listTableRoles({ kind }) {
  return [
    ["nodes", kind === "table" ? "The rows to group" : "The list of people"],
    ["edges", kind === "network" ? "The links" : "Choices or links"],
    ["together", "Pairs to keep together"],
    ["apart", "Pairs to keep apart"],
    ["initial_labels", "Earlier groups, to change little"],
    ["vectors", "Vectors to group by (.npy)"],
    ["unused", "Not used"],
  ];
}

/** @param {Project} project */
export function renderDataStep({ settings }) {
  if (!settings.tables.length) {
    return h("div.narrow.stack", {}, h("h1", {}, "Add your data"), renderDropZone());
  }
  const roster = readRoster();
  const { failure } = roster;
  const defaultIndex =
    failure?.table_index ?? settings.tables.findIndex(({ role }) => role === "nodes");
  const index = Math.min(state.tableIndex ?? Math.max(0, defaultIndex), settings.tables.length - 1);
  const items = settings.tables.map((table, tableIndex) =>
    renderTableItem(settings, table, tableIndex, index, failure),
  );
  return h(
    "div.stack",
    {},
    h(
      "div.page-title",
      {},
      h(
        "div",
        {},
        h("h1", {}, "Check your data"),
        h(
          "p.hint",
          {},
          "faircut has guessed what each sheet and column is for. Change whatever is wrong.",
        ),
      ),
      renderButton(["Next: set the rules", renderIcon("right")], () => navigateToStep("rules"), {
        class: "primary",
        disabled: Boolean(failure),
      }),
    ),
    renderKindChoice(settings),
    h(
      "div.data-layout",
      {},
      renderCard(
        "Files and sheets",
        h("ul.table-list", {}, items),
        renderFilePicker([renderIcon("upload"), "Add or replace files"], uploadFiles),
      ),
      h(
        "div.stack",
        {},
        renderRosterStatus(settings, roster, index),
        renderPreview(settings, index, failure?.table_index === index ? failure : undefined),
      ),
    ),
  );
}

/** @param {Settings} settings */
function renderKindChoice(settings) {
  const tiles = KINDS.map(({ kind, title, description }) => {
    const onchange = () => editKind(kind);
    return h(
      "label.tile",
      {},
      h("input", { type: "radio", name: "kind", checked: kind === settings.kind, onchange }),
      h("span", {}, h("strong", {}, title), h("span.hint", {}, description)),
    );
  });
  return h("fieldset.tiles", {}, h("legend.visually-hidden", {}, "What to make"), tiles);
}

/** @param {Settings} settings @param {Table} table @param {number} index @param {number} selectedIndex @param {Failure} [failure] */
function renderTableItem(settings, table, index, selectedIndex, failure) {
  const title = table.sheet ?? table.file.name;
  /** @param {TableRole} role */
  const setRole = (role) => {
    setState({ tableIndex: index });
    editTables(({ tables }) => {
      for (const [otherIndex, other] of tables.entries()) {
        if (otherIndex === index) Object.assign(other, { role, columns: {} });
        else if (other.role === role) Object.assign(other, { role: "unused", columns: {} });
      }
    });
  };
  const removeTable = () => editProject((project) => project.settings.tables.splice(index, 1));
  return h(
    "li",
    { class: index === selectedIndex && "selected" },
    h(
      "button.table-title",
      {
        type: "button",
        "aria-pressed": index === selectedIndex,
        onclick: () => setState({ tableIndex: index }),
      },
      failure?.table_index === index && renderIcon("warning", "Has a problem"),
      h("strong", {}, title),
      table.sheet && h("span.hint", {}, table.file.name),
    ),
    renderIconButton("trash", `Remove ${title}`, removeTable),
    renderSelect(table.role, listTableRoles(settings), setRole, {
      "aria-label": `Use of ${title}`,
    }),
  );
}

/** @param {Settings} settings @param {Resource<Roster>} roster @param {number} selectedIndex */
function renderRosterStatus({ kind }, { value, failure }, selectedIndex) {
  if (failure) {
    const tableIndex = failure.table_index ?? selectedIndex;
    const button =
      tableIndex !== selectedIndex && renderButton("Show me", () => setState({ tableIndex }));
    return renderNotice("error", failure.message, button);
  }
  if (!value) return h("div.notice", {}, renderSpinner("Checking the data…"));
  const counts = [
    kind === "table"
      ? formatCount(value.node_count, "row")
      : formatCount(value.node_count, "person", "people"),
    ...(value.edge_count
      ? [formatCount(value.edge_count, value.is_directed ? "choice" : "link")]
      : []),
  ];
  const list = h(
    "ul",
    {},
    value.notes.map((line) => h("li", {}, line)),
  );
  return [
    renderNotice(
      "success",
      h("details", {}, h("summary", {}, `Found ${counts.join(" and ")}`), list),
    ),
    value.warnings.map((warning) => renderNotice("warning", warning)),
  ];
}
