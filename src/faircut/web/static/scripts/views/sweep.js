/** The sweep over cluster counts and balance bounds. */

/** @import {Project, Review, Sweep} from "../types.js" */

import { renderButton, renderCard, renderField, renderResource, renderTable } from "../controls.js";
import { h } from "../dom.js";
import { capitalizeText, formatBalance } from "../format.js";
import { startJob } from "../jobs.js";
import { readSweep } from "../resources.js";
import { editRules } from "../settings.js";
import { renderPicture } from "./metrics.js";

/** @param {Project} project @param {Review} review */
export function renderSweep({ settings }, { clusters }) {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const form = new FormData(event.target);
    startJob({
      type: "sweep",
      min_cluster_count: Number(form.get("from")),
      max_cluster_count: Number(form.get("to")),
      min_balances: String(form.get("bounds") ?? "")
        .split(/[ ,]+/)
        .filter(Boolean)
        .map(Number),
    });
  };
  const count = clusters.names.length;
  const countProps = { type: "number", min: 2, required: true };
  return h(
    "div.medium.stack",
    {},
    renderCard(
      "What would another number of groups, or another balance, give?",
      h(
        "form.field-grid.align-end",
        { onsubmit },
        renderField(
          "Fewest groups",
          h("input", { ...countProps, name: "from", value: Math.max(2, count - 2) }),
        ),
        renderField("Most groups", h("input", { ...countProps, name: "to", value: count + 2 })),
        clusters.attributes.length > 0 &&
          renderField(
            "Balances to try",
            h("input", {
              type: "text",
              name: "bounds",
              value: "0.7, 0.8, 0.9",
              required: true,
              pattern: "((0?\\.\\d+|1(\\.0*)?)[ ,]*)+",
            }),
          ),
        h("button.button.primary", {}, "Compare"),
      ),
      h(
        "p.hint",
        {},
        settings.rules.named_clusters.length
          ? "Your groups stay as they are. The comparison uses equal sizes, and leaves out the groups’ names and the locks."
          : "Your groups stay as they are. The comparison leaves out the locks.",
      ),
    ),
    renderResource(readSweep(), "Loading…", (sweep) => sweep && renderSweepResult(sweep)),
  );
}

/** @param {Sweep} sweep */
function renderSweepResult({ points, measure, picture }) {
  const rows = points.map(
    ({ n_clusters: count, min_balance, balance, met, quality, stability }) => {
      const selectPoint = () => {
        editRules({
          cluster_count: count,
          named_clusters: [],
          ...(min_balance !== null && { min_balance }),
        });
        startJob({ type: "run", replan: false });
      };
      return [
        count,
        min_balance ?? "None",
        `${balance === null ? "" : formatBalance(balance)}${met ? "" : " (not met)"}`,
        quality.toFixed(3),
        stability?.toFixed(2),
        renderButton("Use", selectPoint, {
          "aria-label": `Use ${count} groups with balance ${min_balance ?? "none"}`,
        }),
      ];
    },
  );
  return renderCard(
    "Comparison",
    renderPicture(picture),
    renderTable(
      "Results of the comparison",
      [
        "Groups",
        "Least balance",
        "Balance reached",
        capitalizeText(measure),
        "Stability",
        "Action",
      ],
      rows,
    ),
    h("p.hint", {}, "Stability is 1 if every seed gives the same groups."),
  );
}
