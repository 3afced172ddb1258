/** The number, names and sizes of the clusters. */

/** @import {NamedCluster, Roster, Rules, Settings} from "../types.js" */

import {
  renderButton,
  renderCard,
  renderCheckbox,
  renderField,
  renderIconButton,
  renderNumberInput,
  renderOptionalNumberInput,
  renderRadioGroup,
  renderTextInput,
} from "../controls.js";
import { h } from "../dom.js";
import { formatCount, formatNumber } from "../format.js";
import { editRules } from "../settings.js";

const DEFAULT_CLUSTER_COUNT = 4;

/** @param {Settings} settings @param {Roster} roster */
export function renderClusterRules({ rules }, roster) {
  const { cluster_count, named_clusters } = rules;
  const mode = named_clusters.length ? "named" : cluster_count === "auto" ? "auto" : "count";
  const count =
    named_clusters.length || (cluster_count === "auto" ? DEFAULT_CLUSTER_COUNT : cluster_count);
  /** @param {typeof mode} value */
  const setMode = (value) =>
    editRules({
      cluster_count: value === "auto" ? "auto" : count,
      named_clusters: value === "named" ? createNamedClusters(count, roster) : [],
    });
  return renderCard(
    "Groups",
    renderRadioGroup(
      "How many groups",
      mode,
      [
        ["count", "A number"],
        ["named", "Name each one"],
        ["auto", "Let the data decide"],
      ],
      setMode,
    ),
    mode === "named"
      ? renderNamedClusters(named_clusters, roster)
      : renderCommonSizes(rules, roster),
  );
}

/** Suggest even sizes, and the names that the pins use. @param {number} count @param {Roster} roster */
function createNamedClusters(count, { node_count, pins }) {
  const names = new Set(Object.values(pins).sort());
  for (let number = 1; names.size < count; number++) names.add(`Group ${number}`);
  const size = node_count / names.size;
  return [...names].map((name) => ({
    name,
    min_size: Math.floor(size),
    max_size: Math.ceil(size),
  }));
}

/** @param {Rules} rules @param {Roster} roster */
function renderCommonSizes({ cluster_count, equal_sizes, min_size, max_size }, { node_count }) {
  return h(
    "div.stack",
    {},
    cluster_count !== "auto" &&
      renderField(
        "Number of groups",
        renderNumberInput(cluster_count, (value) => editRules({ cluster_count: value }), {
          max: node_count,
        }),
        `${formatNumber(node_count)} in all, so ${formatNumber(node_count / cluster_count)} to a group on average.`,
      ),
    renderCheckbox("All groups have the same size, give or take one", equal_sizes, (checked) =>
      editRules({ equal_sizes: checked }),
    ),
    h(
      "div.field-grid",
      {},
      renderField(
        "Smallest size",
        renderOptionalNumberInput(min_size, (value) => editRules({ min_size: value }), {
          placeholder: "Any",
        }),
      ),
      renderField(
        "Largest size",
        renderOptionalNumberInput(max_size, (value) => editRules({ max_size: value }), {
          placeholder: "Any",
        }),
      ),
    ),
  );
}

/** @param {NamedCluster[]} clusters @param {Roster} roster */
function renderNamedClusters(clusters, { node_count }) {
  const rows = clusters.map((cluster, index) => {
    /** @param {Partial<NamedCluster>} changes */
    const editCluster = (changes) =>
      editRules({ named_clusters: clusters.with(index, { ...cluster, ...changes }) });
    return h(
      "li",
      {},
      renderTextInput(cluster.name, (name) => editCluster({ name: name.trim() }), {
        "aria-label": `Name of group ${index + 1}`,
        required: true,
      }),
      renderNumberInput(cluster.min_size, (value) => editCluster({ min_size: value }), {
        "aria-label": `Smallest size of ${cluster.name}`,
      }),
      renderNumberInput(cluster.max_size, (value) => editCluster({ max_size: value }), {
        "aria-label": `Largest size of ${cluster.name}`,
      }),
      renderIconButton("trash", `Remove ${cluster.name}`, () =>
        editRules({ named_clusters: clusters.toSpliced(index, 1) }),
      ),
    );
  });
  /** @param {"min_size" | "max_size"} bound */
  const formatTotal = (bound) =>
    formatNumber(clusters.reduce((total, cluster) => total + cluster[bound], 0));
  const added = {
    min_size: 1,
    max_size: node_count,
    ...clusters.at(-1),
    name: `Group ${clusters.length + 1}`,
  };
  const headings = ["Name", "Smallest", "Largest"].map((text) => h("span.field-label", {}, text));
  return [
    h("ul.named-clusters", {}, h("li", { "aria-hidden": true }, headings), rows),
    h(
      "div.row",
      {},
      renderButton("Add a group", () => editRules({ named_clusters: [...clusters, added] })),
      h(
        "span.hint",
        {},
        `${formatCount(clusters.length, "group")} with room for ${formatTotal("min_size")} to ${formatTotal("max_size")}. You have ${formatNumber(node_count)}.`,
      ),
    ),
  ];
}
