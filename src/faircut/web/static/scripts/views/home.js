/** The start page: new work, samples and stored projects. */

/** @import {ProjectEntry} from "../types.js" */

import { renderIcon, renderIconButton, renderResource } from "../controls.js";
import { h } from "../dom.js";
import { openSample } from "../files.js";
import { readProjectList } from "../resources.js";
import { setState, state } from "../state.js";
import { KINDS, renderDropZone } from "./kinds.js";

export function renderHome() {
  const samples = KINDS.map(({ kind, title, sample }) =>
    h(
      "button.tile",
      { type: "button", disabled: Boolean(state.busyMessage), onclick: () => openSample(kind) },
      renderIcon(kind),
      h("span", {}, h("strong", {}, title), h("span.hint", {}, sample)),
    ),
  );
  return h(
    "div.narrow.stack",
    {},
    h(
      "div.hero",
      {},
      h("h1", {}, "From a spreadsheet to fair groups"),
      h(
        "p",
        {},
        "Form classes, teams or segments that mirror the whole population and keep to your rules. Your data never leaves this computer.",
      ),
    ),
    renderDropZone(),
    h("section", {}, h("h2", {}, "Or try a made-up sample"), h("div.tiles", {}, samples)),
    h(
      "section",
      {},
      h("h2", {}, "Your projects"),
      renderResource(readProjectList(), "Loading…", renderProjectList),
    ),
  );
}

/** @param {ProjectEntry[]} entries */
function renderProjectList(entries) {
  if (!entries.length) return h("p.hint", {}, "None yet. Your work is saved here as you go.");
  const items = entries.map((entry) => {
    const time = new Date(entry.modified_time * 1000).toLocaleString(undefined, {
      dateStyle: "medium",
      timeStyle: "short",
    });
    return h(
      "li",
      { key: entry.id },
      h("a.grow", { href: `#/${entry.id}/${entry.has_result ? "review" : "data"}` }, entry.name),
      h("span.hint", {}, time),
      renderIconButton("trash", `Delete ${entry.name}`, () => setState({ deletionTarget: entry })),
    );
  });
  return h("ul.card.row-list", {}, items);
}
