/** Icons, form controls and status messages that several views use. */

/** @import {Children, Props} from "./dom.js" */
/** @import {Resource} from "./types.js" */

import { h } from "./dom.js";
import { formatMessage } from "./format.js";

const ICON_PATHS = {
  check: "M4 12.5l5 5L20 6.5",
  cross: "M6 6l12 12M18 6L6 18",
  warning: "M12 3.5L2.5 20h19zM12 10v4.5M12 17.2v.1",
  lock: "M5.5 11h13v9.5h-13zM8.5 11V7.5a3.5 3.5 0 017 0V11",
  upload: "M12 16V4M7 9l5-5 5 5M4 16v4h16v-4",
  download: "M12 4v12M7 11l5 5 5-5M4 16v4h16v-4",
  undo: "M8 5L3.5 9.5 8 14M4 9.5h10.5a5 5 0 010 10H10",
  redo: "M16 5l4.5 4.5L16 14M20 9.5H9.5a5 5 0 000 10H14",
  trash: "M4 7h16M9.5 7V4h5v3M6.5 7l1 13h9l1-13",
  print: "M7 9V4h10v5M7 17H4V9h16v8h-3M7 14h10v6H7z",
  right: "M5 12h14M13 6l6 6-6 6",
  left: "M19 12H5M11 6l-6 6 6 6",
  both: "M3 12h18M8 7l-5 5 5 5M16 7l5 5-5 5",
  placement:
    "M9 11a3.5 3.5 0 100-7 3.5 3.5 0 000 7zM2.5 20a6.5 6.5 0 0113 0M16 4.5a3.5 3.5 0 010 6.5M18 14.5a6.5 6.5 0 013.5 5.5",
  table: "M3.5 5h17v14h-17zM3.5 10h17M3.5 14.5h17M9.5 5v14",
  network:
    "M6 9a2.5 2.5 0 100-5 2.5 2.5 0 000 5zM18 11a2.5 2.5 0 100-5 2.5 2.5 0 000 5zM11 21a2.5 2.5 0 100-5 2.5 2.5 0 000 5zM8.5 7l7 1M7 9l3 7M16.5 10.5l-4 6",
};

/** @typedef {keyof typeof ICON_PATHS} IconName */

/** @param {IconName} name @param {string} [label] Omit it for a decorative icon. */
export function renderIcon(name, label) {
  const role = label ? { role: "img", "aria-label": label } : { "aria-hidden": true };
  return h(
    `svg.icon.icon-${name}`,
    { viewBox: "0 0 24 24", ...role },
    h("path", { d: ICON_PATHS[name] }),
  );
}

/** @param {Children} content @param {() => unknown} onclick @param {Props} [props] */
export function renderButton(content, onclick, props = {}) {
  return h("button.button", { type: "button", onclick, ...props }, content);
}

/** @param {IconName} icon @param {string} label @param {() => unknown} onclick @param {Props} [props] */
export function renderIconButton(icon, label, onclick, props = {}) {
  return renderButton(renderIcon(icon), onclick, {
    class: "icon-button",
    "aria-label": label,
    title: label,
    ...props,
  });
}

/** @param {string} label @param {Children} control @param {string} [hint] */
export function renderField(label, control, hint) {
  return h(
    "label.field",
    {},
    h("span.field-label", {}, label),
    control,
    hint && h("span.hint", {}, hint),
  );
}

/**
 * @template {string} Value
 * @param {Value} value
 * @param {[Value, string][]} options Values and their labels.
 * @param {(value: Value) => void} onChange
 * @param {Props} [props]
 */
export function renderSelect(value, options, onChange, props = {}) {
  /** @param {{target: {value: Value}}} event */
  const onchange = (event) => onChange(event.target.value);
  return h(
    "select",
    { value, onchange, ...props },
    options.map(([value, label]) => h("option", { value }, label)),
  );
}

/** A value that fails the input's own constraints is reported, and not passed on.
 * @param {string | number | null} value @param {(value: string) => void} onChange @param {Props} [props] */
export function renderTextInput(value, onChange, props = {}) {
  /** @param {{target: HTMLInputElement}} event */
  const onchange = ({ target }) => {
    if (target.reportValidity()) onChange(target.value);
  };
  return h("input", {
    type: "text",
    autocomplete: "off",
    spellcheck: "false",
    value: value ?? "",
    onchange,
    ...props,
  });
}

/** @param {number} value @param {(value: number) => void} onChange @param {Props} [props] */
export function renderNumberInput(value, onChange, props = {}) {
  return renderTextInput(value, (text) => onChange(Number(text)), {
    type: "number",
    min: 1,
    required: true,
    ...props,
  });
}

/** @param {number | null} value @param {(value: number | null) => void} onChange @param {Props} [props] */
export function renderOptionalNumberInput(value, onChange, props = {}) {
  return renderTextInput(value, (text) => onChange(text ? Number(text) : null), {
    type: "number",
    min: 1,
    ...props,
  });
}

/** @param {string} label @param {boolean} checked @param {(checked: boolean) => void} onChange @param {string} [hint] */
export function renderCheckbox(label, checked, onChange, hint) {
  const input = h("input", { type: "checkbox", checked, onchange: () => onChange(!checked) });
  return h("label.checkbox", {}, input, h("span", {}, label, hint && h("span.hint", {}, hint)));
}

/**
 * @template {string} Value
 * @param {string} legend
 * @param {Value} selected
 * @param {[Value, string][]} options
 * @param {(value: Value) => void} onChange
 */
export function renderRadioGroup(legend, selected, options, onChange) {
  const radios = options.map(([value, label]) => {
    const input = h("input", {
      type: "radio",
      name: legend,
      checked: value === selected,
      onchange: () => onChange(value),
    });
    return h("label", {}, input, label);
  });
  return h("fieldset.radio-group", {}, h("legend.field-label", {}, legend), radios);
}

/** @param {Children} content @param {(files: File[]) => void} onSelect @param {string} [className] */
export function renderFilePicker(content, onSelect, className) {
  /** @param {{target: HTMLInputElement}} event */
  const onchange = ({ target }) => {
    if (target.files?.length) onSelect([...target.files]);
    target.value = ""; // so that selecting the same file again fires the event
  };
  return h(
    "label.button",
    { class: className },
    content,
    h("input.visually-hidden", { type: "file", multiple: true, onchange }),
  );
}

/** @param {string} title @param {Children[]} content */
export function renderCard(title, ...content) {
  return h("section.card", { key: title }, h("h2", {}, title), content);
}

/** @param {"error" | "warning" | "success"} severity @param {Children} message @param {Children} [actions] */
export function renderNotice(severity, message, actions) {
  const icon = /** @type {const} */ ({ error: "cross", warning: "warning", success: "check" })[
    severity
  ];
  const role = severity === "error" ? "alert" : "status";
  return h(
    `div.notice.${severity}`,
    { role },
    renderIcon(icon),
    h(
      "div.notice-content",
      {},
      typeof message === "string" ? formatMessage(message) : message,
      actions,
    ),
  );
}

/** @param {string} message */
export function renderSpinner(message) {
  return h("p.loading", { role: "status" }, h("span.spinner"), message);
}

/**
 * @template Value
 * @param {Resource<Value>} resource
 * @param {string} loadingMessage
 * @param {(value: Value) => Children} renderValue
 */
export function renderResource({ value, failure }, loadingMessage, renderValue) {
  if (failure) return renderNotice("error", failure.message);
  return value === undefined ? renderSpinner(loadingMessage) : renderValue(value);
}

/** @param {string} label @param {Children[]} content */
export function renderScrollRegion(label, ...content) {
  return h("div.scroll-region", { role: "region", "aria-label": label, tabindex: 0 }, content);
}

/** The first cell of each row is its header. @param {string} label @param {string[]} headers @param {Children[][]} rows */
export function renderTable(label, headers, rows) {
  const head = h(
    "tr",
    {},
    headers.map((header) => h("th", { scope: "col" }, header)),
  );
  const body = rows.map(([header, ...cells]) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, header),
      cells.map((cell) => h("td", {}, cell)),
    ),
  );
  return renderScrollRegion(label, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}
