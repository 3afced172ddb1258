/** The rarely needed options of the clustering method. */

/** @import {Settings} from "../types.js" */

import {
  renderCheckbox,
  renderField,
  renderNumberInput,
  renderOptionalNumberInput,
  renderSelect,
} from "../controls.js";
import { h } from "../dom.js";
import { editMethod } from "../settings.js";

/** @param {Settings} settings */
export function renderMethodOptions({ kind, method }) {
  /**
   * @param {string} label
   * @param {"objective" | "preset" | "laplacian" | "solver" | "device" | "affinity" | "metric"} name
   * @param {Record<string, string>} options
   */
  const renderChoice = (label, name, options) =>
    renderField(
      label,
      renderSelect(method[name], Object.entries(options), (value) => editMethod({ [name]: value })),
    );
  const objectives = {
    auto: "Automatic",
    normalized_cut: "Few links cut, by size",
    modularity: "Communities (modularity)",
    edge_cut: "Fewest links cut",
    ...(kind === "table" && {
      inertia: "Compact groups (k-means)",
      mixture: "Overlapping clouds (mixture)",
    }),
  };
  return h(
    "details.card.options",
    {},
    h("summary", {}, "More options"),
    h(
      "div.field-grid",
      {},
      renderChoice("Aim", "objective", objectives),
      renderChoice("Effort", "preset", { fast: "Fast", default: "Normal", strong: "Thorough" }),
      renderField(
        "Seed",
        renderNumberInput(method.seed, (seed) => editMethod({ seed }), { min: 0 }),
        "Another seed gives another solution.",
      ),
      renderField(
        "Resolution",
        renderNumberInput(method.resolution, (resolution) => editMethod({ resolution }), {
          min: 0.001,
          step: "any",
        }),
        "Higher makes smaller communities.",
      ),
      kind === "table" && [
        renderChoice("Distance", "metric", { euclidean: "Euclidean", cosine: "Cosine" }),
        renderField(
          "Scaling of columns",
          renderSelect(
            method.scale ?? "",
            [
              ["", "Automatic"],
              ["standard", "Equal say for each"],
              ["none", "As they are"],
            ],
            (value) => editMethod({ scale: value || null }),
          ),
        ),
        renderChoice("Rows are joined to", "affinity", {
          nearest_neighbors: "Their nearest",
          rbf: "All others",
        }),
        renderField(
          "Number of nearest rows",
          renderOptionalNumberInput(
            method.neighbor_count,
            (value) => editMethod({ neighbor_count: value }),
            { placeholder: "Automatic" },
          ),
        ),
      ],
      renderChoice("Laplacian", "laplacian", {
        auto: "Automatic",
        normalized: "Normalized",
        unnormalized: "Unnormalized",
        regularized: "Regularized",
      }),
      renderChoice("Eigensolver", "solver", {
        auto: "Automatic",
        dense: "Dense",
        chebyshev: "Chebyshev",
        multigrid: "Multigrid",
        "fixed-point": "Fixed point",
      }),
      renderChoice("Run on", "device", { cpu: "The processor", cuda: "An NVIDIA graphics card" }),
    ),
    renderCheckbox(
      "Show the price of fairness",
      method.compare,
      (compare) => editMethod({ compare }),
      "Also makes groups without any rule, to compare with.",
    ),
  );
}
