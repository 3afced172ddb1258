/** The first rows of a table, each column's role, and the options for reading files. */

/** @import {ColumnRole, Failure, Preview, Reading, Settings, Table} from "../types.js" */

import {
  renderCheckbox,
  renderField,
  renderIcon,
  renderOptionalNumberInput,
  renderResource,
  renderScrollRegion,
  renderSelect,
  renderTextInput,
} from "../controls.js";
import { h } from "../dom.js";
import { formatCount, formatMessage } from "../format.js";
import { editProject } from "../project.js";
import { readPreview } from "../resources.js";
import { editReading, editTables } from "../settings.js";

/** @type {Record<ColumnRole, string>} */
const ROLE_LABELS = {
  id: "Id or unique name",
  name: "Name to show",
  group: "Balance this attribute",
  covariate: "Balance this number",
  choice: "Choice of a person",
  pin: "Pin to a group",
  sample_weight: "Counts as this many",
  feature: "Group by this",
  category: "Group by this code",
  source: "Link from",
  target: "Link to",
  weight: "Link strength",
  ignore: "Ignore",
};

/** @type {ColumnRole[]} */
const SINGLE_COLUMN_ROLES = ["id", "pin", "sample_weight", "source", "target", "weight"];

/** @param {Settings} settings @param {Table} table @returns {ColumnRole[]} */
function listColumnRoles({ kind, tables }, table) {
  /** @type {ColumnRole[]} */
  const nodeRoles = ["id", "name", "group", "covariate", "pin", "sample_weight"];
  if (table.role === "nodes") {
    return kind === "table"
      ? [...nodeRoles, "feature", "category", "ignore"]
      : [...nodeRoles, "choice", "ignore"];
  }
  // Without a list of people, the attributes come from the graph file or the survey.
  const hasNodeTable = tables.some(({ role }) => role === "nodes");
  return ["source", "target", "weight", "choice", ...(hasNodeTable ? [] : nodeRoles), "ignore"];
}

/** @param {Settings} settings @param {number} index @param {Failure} [failure] */
export function renderPreview(settings, index, failure) {
  const table = settings.tables[index];
  return (
    table &&
    h(
      "section.card",
      {},
      h("h2", {}, table.sheet ?? table.file.name),
      renderResource(readPreview(index, failure?.row ?? 0), "Reading…", (preview) => [
        preview.columns.length > 0 && renderCells(settings, table, index, preview, failure),
        h(
          "p.hint",
          {},
          [
            preview.rows.length
              ? `Showing ${preview.rows.length} of ${formatCount(preview.row_count, "row")}.`
              : "",
            ...preview.notes,
          ].join(" "),
        ),
      ]),
      renderReadingOptions(settings, table, index),
    )
  );
}

/** @param {Settings} settings @param {Table} table @param {number} index @param {Preview} preview @param {Failure} [failure] */
function renderCells(settings, table, index, preview, failure) {
  /** @type {[ColumnRole, string][]} */
  const options = listColumnRoles(settings, table).map((role) => [role, ROLE_LABELS[role]]);
  const roles = new Map(Object.entries(table.columns));
  const headers = preview.columns.map((name) => {
    const role = roles.get(name);
    const hasFailure = failure?.column === name;
    return h(
      "th",
      { scope: "col", class: hasFailure && "invalid" },
      h("span.column-name", {}, hasFailure && renderIcon("warning", "Has a problem"), name),
      role &&
        renderSelect(role, options, (value) => setColumnRole(index, name, value), {
          "aria-label": `Role of ${name}`,
          class: role !== "ignore" && "in-use",
        }),
      hasFailure && !failure.row && h("p.cell-error", {}, formatMessage(failure.message)),
    );
  });
  const rows = preview.rows.map((cells, rowIndex) => {
    const rowNumber = preview.row_numbers[rowIndex];
    const hasFailure = failure !== undefined && failure.row === rowNumber;
    const row = cells.map((cell, column) => {
      const name = preview.columns[column] ?? "";
      return h(
        "td",
        {
          class:
            hasFailure && failure.column === name
              ? "invalid"
              : roles.get(name) === "ignore" && "ignored",
        },
        cell,
      );
    });
    const header = h(
      "th",
      { scope: "row" },
      hasFailure && renderIcon("warning", "Has a problem"),
      rowNumber,
    );
    return [
      h("tr", { class: hasFailure && "invalid-row" }, header, row),
      hasFailure &&
        h(
          "tr.invalid-row",
          {},
          h(
            "td",
            { colspan: cells.length + 1 },
            h("p.cell-error", {}, formatMessage(failure.message)),
          ),
        ),
    ];
  });
  const head = h("thead", {}, h("tr", {}, h("th", { scope: "col" }, "Row"), headers));
  return renderScrollRegion("Preview", h("table.preview", {}, head, h("tbody", {}, rows)));
}

/** @param {number} index @param {string} name @param {ColumnRole} role */
function setColumnRole(index, name, role) {
  editProject(({ settings }) => {
    const columns = settings.tables[index]?.columns ?? {};
    for (const other of Object.keys(columns)) {
      if (other === name) columns[other] = role;
      else if (columns[other] === role && SINGLE_COLUMN_ROLES.includes(role))
        columns[other] = "ignore";
    }
  });
}

/** @param {Settings} settings @param {Table} table @param {number} index */
function renderReadingOptions({ kind, reading }, table, index) {
  /** @param {Partial<Reading>} changes */
  const editDialect = (changes) =>
    editTables((settings) => Object.assign(settings.reading, changes));
  /** @param {string} value */
  const setHeader = (value) =>
    editTables(({ tables }) => Object.assign(tables[index] ?? {}, { header: JSON.parse(value) }));
  /** @param {string} text */
  const setMissing = (text) =>
    editReading({
      missing: text
        .split(",")
        .map((item) => item.trim())
        .filter(Boolean),
    });
  const acceptsHeader = table.role === (kind === "table" ? "nodes" : "edges");
  return h(
    "details.options",
    {},
    h("summary", {}, "Reading options"),
    h(
      "div.field-grid",
      {},
      acceptsHeader &&
        renderField(
          "First row",
          renderSelect(
            String(table.header),
            [
              ["null", "Automatic"],
              ["true", "Names the columns"],
              ["false", "Is data"],
            ],
            setHeader,
          ),
        ),
      renderField(
        "Separator",
        renderSelect(
          reading.delimiter ?? "",
          [
            ["", "Automatic"],
            [",", "Comma"],
            [";", "Semicolon"],
            ["tab", "Tab"],
            ["|", "Bar"],
            [" ", "Spaces"],
          ],
          (value) => editDialect({ delimiter: value || null }),
        ),
      ),
      renderField(
        "Decimal mark",
        renderSelect(
          reading.decimal ?? "",
          [
            ["", "Automatic"],
            [".", "Point: 1.5"],
            [",", "Comma: 1,5"],
          ],
          (value) => editDialect({ decimal: value || null }),
        ),
      ),
      renderField(
        "Text encoding",
        renderTextInput(reading.encoding, (value) => editDialect({ encoding: value || null }), {
          placeholder: "Automatic",
        }),
      ),
      renderField(
        "Rows above the header",
        renderOptionalNumberInput(reading.skip_rows, (value) => editDialect({ skip_rows: value }), {
          min: 0,
          placeholder: "Automatic",
        }),
      ),
      kind === "table" &&
        renderField(
          "Also means “missing”",
          renderTextInput(reading.missing.join(", "), setMissing, { placeholder: "refused, -999" }),
        ),
    ),
    kind !== "table" && [
      renderCheckbox(
        "A link is a choice that one person made",
        reading.directed,
        (directed) => editReading({ directed }),
        "Always so for columns of choices. Otherwise links count both ways.",
      ),
      renderCheckbox("Every link is equally strong", reading.unweighted, (unweighted) =>
        editReading({ unweighted }),
      ),
    ],
  );
}
