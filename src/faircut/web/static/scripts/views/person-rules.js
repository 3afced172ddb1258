/** Rules about particular people: pairs and locks. */

/** @import {Pair, PairKind, Project, Roster, Rules} from "../types.js" */

import { renderButton, renderCard, renderField, renderIconButton } from "../controls.js";
import { h } from "../dom.js";
import { formatClusterName, formatNumber, normalizeText } from "../format.js";
import { editLocks, editPair, getPins, listPairs } from "../settings.js";
import { setState, state } from "../state.js";

const MAX_SUGGESTION_COUNT = 50;
const MAX_LISTED_COUNT = 500;

/** @param {Roster} roster @param {string} id */
function getName({ ids, names }, id) {
  return names[ids.indexOf(id)] ?? id;
}

/** @param {Rules} rules @param {Roster} roster */
export function renderPairRules(rules, roster) {
  /** @param {SubmitEvent & {target: HTMLFormElement, submitter: HTMLButtonElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const inputs = [...event.target.querySelectorAll("input")];
    const ids = inputs.map((input) => findId(roster, input));
    if (ids[0] && ids[0] === ids[1]) inputs[1]?.setCustomValidity("Choose two different people.");
    if (!event.target.reportValidity()) return;
    editPair(/** @type {PairKind} */ (event.submitter.value), /** @type {Pair} */ (ids), "added");
    event.target.reset();
    setState({ announcement: "Pair added.", suggestionText: "", focusTarget: "first-person" });
  };
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({ target }) => {
    target.setCustomValidity("");
    setState({ suggestionText: target.value });
  };
  const inputProps = {
    type: "text",
    list: "people",
    required: true,
    autocomplete: "off",
    placeholder: "Type a name",
    oninput,
    onfocus: oninput,
  };
  const text = normalizeText(state.suggestionText);
  const suggestions = roster.names
    .values()
    .filter((name) => normalizeText(name).includes(text))
    .take(MAX_SUGGESTION_COUNT);
  return renderCard(
    "Together or apart",
    h(
      "form.stack",
      { onsubmit },
      h(
        "div.field-grid",
        {},
        renderField("One person", h("input", { ...inputProps, id: "first-person" })),
        renderField("Another person", h("input", inputProps)),
      ),
      h(
        "datalist",
        { id: "people" },
        [...suggestions].map((name) => h("option", { value: name })),
      ),
      h(
        "div.row",
        {},
        h("button.button", { value: "together" }, "Keep together"),
        h("button.button", { value: "apart" }, "Keep apart"),
      ),
    ),
    renderPairList(rules, roster, "together"),
    renderPairList(rules, roster, "apart"),
  );
}

/** Resolve a typed name or id, or mark the input as invalid. @param {Roster} roster @param {HTMLInputElement} input */
function findId({ ids, names }, input) {
  const text = input.value.trim();
  if (!ids.length) return text; // a large roster is not sent, and the run validates the id
  const exactId = ids[names.indexOf(text)] ?? ids[ids.indexOf(text)];
  const matches = exactId
    ? [exactId]
    : ids.filter((_, node) => normalizeText(names[node] ?? "") === normalizeText(text));
  if (matches.length !== 1) input.setCustomValidity("Pick a name from the list.");
  return matches[0];
}

/** @param {Rules} rules @param {Roster} roster @param {PairKind} kind */
function renderPairList(rules, roster, kind) {
  return renderRemovableList(
    `Kept ${kind}`,
    listPairs(rules, kind, roster[kind]),
    (pair) => pair.map((id) => getName(roster, id)).join(" and "),
    (pair) => editPair(kind, pair, "removed"),
  );
}

/** @param {Project} project @param {Roster} roster */
export function renderLockRules(project, roster) {
  const pins = getPins(project, roster.pins);
  return (
    pins.size > 0 &&
    renderCard(
      "Locked people",
      renderRemovableList(
        "Kept in their group",
        [...pins],
        ([id, name]) => `${getName(roster, id)} in ${formatClusterName(name)}`,
        ([id]) => editLocks([id], null),
      ),
      renderButton("Unlock everyone", () => editLocks([...pins.keys()], null)),
    )
  );
}

/**
 * @template Item
 * @param {string} title
 * @param {Item[]} items
 * @param {(item: Item) => string} formatItem
 * @param {(item: Item) => void} onRemove
 */
function renderRemovableList(title, items, formatItem, onRemove) {
  const chips = items.slice(0, MAX_LISTED_COUNT).map((item) => {
    const text = formatItem(item);
    return h(
      "li",
      {},
      text,
      renderIconButton("cross", `Remove: ${text}`, () => onRemove(item)),
    );
  });
  const remainder = items.length - chips.length;
  return (
    items.length > 0 &&
    h(
      "div",
      {},
      h("h3", {}, `${title} (${formatNumber(items.length)})`),
      h("ul.chips", {}, chips),
      remainder > 0 && h("p.hint", {}, `And ${formatNumber(remainder)} more.`),
    )
  );
}
