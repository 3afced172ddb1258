/** The metrics of a result: checks, the price of fairness, each cluster, and the pictures. */

/** @import {ClusterSummary, Picture, Review} from "../types.js" */

import { renderCard, renderResource, renderTable } from "../controls.js";
import { h } from "../dom.js";
import { formatBalance, formatClusterName, formatNumber, formatPercent } from "../format.js";
import { readPictures } from "../resources.js";
import { renderChecks, renderHeadlineMetrics } from "./checks.js";

const MAX_LISTED_CLUSTERS = 100;

/** @param {Review} review */
export function renderMetrics(review) {
  return h(
    "div.stack",
    {},
    h(
      "div.two-columns",
      {},
      h(
        "div.stack",
        {},
        h("div.card.metrics-card", {}, renderHeadlineMetrics(review)),
        renderChecks(review),
      ),
      review.plain && renderComparison(review.clusters, review.plain),
    ),
    renderClusterTable(review),
    renderResource(readPictures(), "Drawing the pictures…", (sections) =>
      h(
        "div.gallery",
        {},
        Object.entries(sections).map(([title, pictures]) =>
          renderCard(title, h("div.pictures", {}, pictures.map(renderPicture))),
        ),
      ),
    ),
  );
}

/** @param {Picture} picture */
export function renderPicture({ title, description, data_url }) {
  return h("figure", {}, h("figcaption", {}, title), h("img", { src: data_url, alt: description }));
}

/** @param {ClusterSummary} clusters @returns {[string, string][]} */
function listMetrics({ attributes, cut, dispersion, sizes }) {
  const metrics = new Map(
    attributes.map(({ name, balance }) => [`Balance of ${name}`, formatBalance(balance)]),
  );
  if (dispersion) metrics.set("Variation explained", formatPercent(dispersion.explained_variance));
  else if (cut) {
    metrics.set("Links inside groups", formatPercent(cut.share_inside));
    metrics.set("Left without a link", formatNumber(cut.without_neighbour));
    metrics.set("Modularity", cut.modularity.toFixed(3));
  }
  const sorted = sizes.toSorted((a, b) => a - b);
  metrics.set("Sizes", `${formatNumber(sorted[0] ?? 0)} to ${formatNumber(sorted.at(-1) ?? 0)}`);
  return [...metrics];
}

/** @param {ClusterSummary} fair @param {ClusterSummary} plain */
function renderComparison(fair, plain) {
  const plainMetrics = new Map(listMetrics(plain));
  const rows = listMetrics(fair).map(([name, value]) => [
    name,
    plainMetrics.get(name),
    h("strong", {}, value),
  ]);
  return renderCard(
    "The price of fairness",
    renderTable("Plain beside fair", ["Figure", "Without any rule", "Your groups"], rows),
  );
}

/** @param {Review} review */
function renderClusterTable({ clusters: { names, sizes, attributes, means }, segments }) {
  const rows = names.slice(0, MAX_LISTED_CLUSTERS).map((name, label) => [
    formatClusterName(name),
    formatNumber(sizes[label] ?? 0),
    ...(segments
      ? [
          h(
            "ul.traits",
            {},
            segments[label]?.map((trait) => h("li", {}, trait)),
          ),
        ]
      : []),
    ...attributes.map(({ groups, counts }) => formatShares(groups, counts[label] ?? [])),
    ...means.map(({ mean_by_cluster }) =>
      mean_by_cluster[label]?.toLocaleString("en", { maximumSignificantDigits: 4 }),
    ),
  ]);
  rows.push([
    "Everyone",
    formatNumber(sizes.reduce((total, size) => total + size, 0)),
    ...(segments ? [""] : []),
    ...attributes.map(({ groups, totals }) => formatShares(groups, totals)),
    ...means.map(({ overall }) => overall.toLocaleString("en", { maximumSignificantDigits: 4 })),
  ]);
  const headers = [
    "Group",
    "Size",
    ...(segments ? ["What sets it apart"] : []),
    ...attributes.map(({ name }) => name),
    ...means.map(({ name }) => `Average ${name}`),
  ];
  return renderCard(
    "Each group",
    renderTable("Figures of each group", headers, rows),
    names.length > MAX_LISTED_CLUSTERS &&
      h("p.hint", {}, `The first ${MAX_LISTED_CLUSTERS} of ${formatNumber(names.length)} groups.`),
  );
}

/** @param {string[]} groups @param {number[]} counts */
function formatShares(groups, counts) {
  const total = counts.reduce((sum, count) => sum + count, 0) || 1;
  return groups
    .map((group, index) => `${group}\u00a0${formatPercent((counts[index] ?? 0) / total)}`)
    .join(" · ");
}
