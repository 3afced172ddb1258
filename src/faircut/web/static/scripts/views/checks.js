/** The server's verdict on each rule, and the headline metrics. */

/** @import {Children} from "../dom.js" */
/** @import {Check, Review} from "../types.js" */

import { renderIcon } from "../controls.js";
import { h } from "../dom.js";
import { capitalizeText, formatCount, formatNumber, formatPercent } from "../format.js";

/** @param {Review} review */
export function formatVerdict({ checks }) {
  const violatedCount = checks.filter(({ met }) => !met).length;
  if (violatedCount) return `${formatCount(violatedCount, "rule is", "rules are")} not met`;
  return checks.length ? "Every rule is met" : "No rules were set";
}

/** @param {Review} review @param {(nodes: number[]) => Children} [renderNodes] Lists the nodes that violate a rule. */
export function renderChecks(review, renderNodes) {
  const isMet = review.checks.every(({ met }) => met);
  const items = review.checks
    .toSorted((a, b) => Number(a.met) - Number(b.met))
    .map((check) =>
      h(
        "li",
        { class: check.met ? "met" : "violated" },
        check.met ? renderIcon("check", "Met") : renderIcon("cross", "Not met"),
        h(
          "div",
          {},
          formatRule(check),
          renderNodes && !check.met && check.nodes.length
            ? renderNodes(check.nodes)
            : h("span.hint", {}, capitalizeText(check.found)),
        ),
      ),
    );
  return h(
    "section.card.checks",
    {},
    h(
      "h2.verdict",
      { class: isMet ? "met" : "violated", "aria-live": "polite" },
      renderIcon(isMet ? "check" : "warning"),
      formatVerdict(review),
    ),
    h("ul", {}, items),
  );
}

/** The page says "group" for a cluster. Only these texts contain that word, and none quotes user data. @param {Check} check */
function formatRule({ limit, rule }) {
  return capitalizeText(limit.includes("size") ? rule.replace("cluster", "group") : rule);
}

/** @param {Review} review */
export function renderHeadlineMetrics({ clusters: { cut, dispersion }, choices, moved_nodes }) {
  const metrics = [
    choices && [
      formatPercent(choices.met / Math.max(1, choices.total)),
      `of choices met (${formatNumber(choices.met)} of ${formatNumber(choices.total)})`,
    ],
    cut && !choices && !dispersion && [formatPercent(cut.share_inside), "of links inside groups"],
    cut &&
      !dispersion && [
        formatNumber(cut.without_neighbour),
        choices ? "with none of their choices" : "without a neighbour",
      ],
    dispersion && [formatPercent(dispersion.explained_variance), "of the variation explained"],
    typeof dispersion?.silhouette === "number" && [
      dispersion.silhouette.toFixed(2),
      "silhouette (1 is best)",
    ],
    moved_nodes && [formatNumber(moved_nodes.length), "moved from earlier groups"],
  ];
  return h(
    "ul.headline-metrics",
    {},
    metrics.map(
      (metric) =>
        metric && h("li", {}, h("strong", {}, metric[0]), " ", h("span.hint", {}, metric[1])),
    ),
  );
}
