/** Step 2: the rules, in plain words. */

/** @import {Project, Roster, Settings} from "../types.js" */

import {
  renderButton,
  renderCard,
  renderCheckbox,
  renderField,
  renderIcon,
  renderNotice,
  renderNumberInput,
  renderOptionalNumberInput,
  renderSpinner,
} from "../controls.js";
import { h } from "../dom.js";
import { formatPercent } from "../format.js";
import { startJob } from "../jobs.js";
import { navigateToStep } from "../project.js";
import { readRoster } from "../resources.js";
import { editRules, findColumns } from "../settings.js";
import { state } from "../state.js";
import { renderClusterRules } from "./cluster-rules.js";
import { renderMethodOptions } from "./method.js";
import { renderLockRules, renderPairRules } from "./person-rules.js";

const DEFAULT_MIN_BALANCE = 0.8;
const listFormat = new Intl.ListFormat("en");

/** @param {Project} project */
export function renderRulesStep(project) {
  const { value: roster, failure } = readRoster();
  const title = h("h1", {}, "Set the rules");
  if (failure) {
    const notice = renderNotice(
      "error",
      failure.message,
      renderButton("Go to the data", () => navigateToStep("data")),
    );
    return h("div.narrow.stack", {}, title, notice);
  }
  if (!roster) return h("div.narrow.stack", {}, title, renderSpinner("Reading the data…"));
  const { settings } = project;
  const runButton = renderButton(
    ["Make the groups", renderIcon("right")],
    () => startJob({ type: "run", replan: false }),
    { class: "primary" },
  );
  return h(
    "div.medium.stack",
    {},
    h(
      "div.page-title",
      {},
      h(
        "div",
        {},
        title,
        h(
          "p.hint",
          {},
          "If the rules can all be met, they will be. If not, you will see which ones conflict.",
        ),
      ),
      runButton,
    ),
    h(
      "div.two-columns",
      {},
      h(
        "div.stack",
        {},
        renderClusterRules(settings, roster),
        renderBalanceRules(settings),
        renderChangeRules(project),
      ),
      h(
        "div.stack",
        {},
        renderChoiceRules(settings, roster),
        renderPairRules(settings.rules, roster),
        renderLockRules(project, roster),
      ),
    ),
    renderMethodOptions(settings),
    h("div.row.end", {}, runButton),
  );
}

/** @param {Settings} settings */
function renderBalanceRules(settings) {
  const { min_balance: bound, combine_groups, max_mean_difference } = settings.rules;
  const [attributes, covariates] = [
    findColumns(settings, "group"),
    findColumns(settings, "covariate"),
  ];
  const link = h("a", { href: `#/${state.projectId}/data` }, "Choose the columns to balance");
  return renderCard(
    "Balance",
    attributes.length > 0 &&
      renderCheckbox(
        `Every group mirrors everyone in ${listFormat.format(attributes)}`,
        bound !== null,
        (checked) => editRules({ min_balance: checked ? DEFAULT_MIN_BALANCE : null }),
      ),
    attributes.length > 0 &&
      bound !== null &&
      renderField(
        "Least balance, where 1 is a perfect mirror",
        renderNumberInput(bound, (value) => editRules({ min_balance: value }), {
          min: 0.01,
          max: 1,
          step: 0.01,
        }),
        `Those who are 40% of everyone will be ${formatPercent(0.4 * bound)} to ${formatPercent(Math.min(1, 0.4 / bound))} of each group.`,
      ),
    attributes.length > 1 &&
      renderCheckbox("Also balance their combinations", combine_groups, (checked) =>
        editRules({ combine_groups: checked }),
      ),
    covariates.length > 0 &&
      renderField(
        `How far a group’s average ${listFormat.format(covariates)} may stray`,
        renderNumberInput(
          max_mean_difference,
          (value) => editRules({ max_mean_difference: value }),
          { min: 0.001, step: "any" },
        ),
        "In standard deviations. If scores typically differ from the average by 15 points, 0.1 allows 1.5 points.",
      ),
    h("p", {}, attributes.length + covariates.length === 0 && "Nothing is balanced yet. ", link),
  );
}

/** @param {Settings} settings @param {Roster} roster */
function renderChoiceRules({ kind, rules }, { edge_count, is_directed }) {
  if (kind !== "table" && !edge_count) return null;
  const [label, hint] = is_directed
    ? [
        "Everyone gets at least one of their own choices",
        "Beyond that, as many choices as possible are met.",
      ]
    : ["Leave as few as possible without a neighbour in their group", ""];
  return renderCard(
    is_directed ? "Friends" : "Neighbours",
    renderCheckbox(
      label,
      rules.keep_a_neighbour,
      (checked) => editRules({ keep_a_neighbour: checked }),
      hint,
    ),
  );
}

/** @param {Project} project */
function renderChangeRules({ settings, result_id }) {
  if (!result_id && !settings.tables.some(({ role }) => role === "initial_labels")) return null;
  return renderCard(
    "Changing earlier groups",
    renderField(
      "Move at most this many",
      renderOptionalNumberInput(
        settings.rules.max_moves,
        (value) => editRules({ max_moves: value }),
        { min: 0 },
      ),
      "Leave it empty to move as few as the rules allow.",
    ),
    result_id &&
      renderButton("Update my groups with few moves", () =>
        startJob({ type: "run", replan: true }),
      ),
  );
}
