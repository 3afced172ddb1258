/** A minimal virtual DOM. Strings only ever become text nodes or attribute values. */

/**
 * @typedef {Record<string, unknown>} Props
 * @typedef {{tag: string, props: Props, children: (VirtualNode | string)[]}} VirtualNode
 * @typedef {VirtualNode | string | number | false | null | undefined} Child
 * @typedef {Child | Children[]} Children
 */

const SVG_TAGS = new Set(["svg", "path"]);

/** @type {WeakMap<Node, VirtualNode | string>} */
const renderedNodes = new WeakMap();

/**
 * Create a virtual element, as hyperscript does. Besides attributes and `on…` handlers, `props`
 * takes `key` (identity among siblings), `style` (an object) and `onMount`.
 * @param {string} selector A tag name followed by class names, as in "div.card.wide".
 * @param {Props} [props]
 * @param {Children[]} children
 * @returns {VirtualNode}
 */
export function h(selector, props = {}, ...children) {
  const [tag = "", ...classNames] = selector.split(".");
  const className = [...classNames, props.class].filter(Boolean).join(" ");
  return {
    tag,
    props: { ...props, class: className || null },
    children: flattenChildren(children),
  };
}

/**
 * An absent child becomes empty text, so that its siblings keep their indices.
 * @param {Children} children
 * @returns {(VirtualNode | string)[]}
 */
function flattenChildren(children) {
  if (Array.isArray(children)) return children.flatMap(flattenChildren);
  if (typeof children === "number") return [String(children)];
  return [children || ""];
}

/**
 * Make the children of `parent` match `children`. Reused elements keep focus and scroll position.
 * @param {Element} parent
 * @param {(VirtualNode | string)[]} children
 */
export function patchChildren(parent, children) {
  const existing = new Map(
    [...parent.childNodes].map((node, index) => [
      getIdentity(renderedNodes.get(node), index),
      node,
    ]),
  );
  const identities = children.map(getIdentity);
  const retained = new Set(identities);
  for (const [identity, node] of existing) {
    if (!retained.has(identity)) node.remove();
  }
  let next = parent.firstChild;
  for (const [index, child] of children.entries()) {
    const node = existing.get(identities[index] ?? "") ?? createNode(child);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    patchNode(node, child);
  }
}

/** @param {VirtualNode | string | undefined} node @param {number} index */
function getIdentity(node, index) {
  if (typeof node !== "object") return `text ${index}`;
  return node.props.key === undefined ? `${node.tag} ${index}` : `key ${node.props.key}`;
}

/** @param {VirtualNode | string} node @returns {ChildNode} */
function createNode(node) {
  if (typeof node === "string") return document.createTextNode("");
  return SVG_TAGS.has(node.tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", node.tag)
    : document.createElement(node.tag);
}

/** @param {Node} target @param {VirtualNode | string} node */
function patchNode(target, node) {
  const previous = renderedNodes.get(target);
  if (previous === node) return;
  renderedNodes.set(target, node);
  if (typeof node === "string") {
    target.nodeValue = node;
    return;
  }
  const element = /** @type {HTMLElement} */ (target);
  const previousProps = typeof previous === "object" ? previous.props : {};
  patchChildren(element, node.children); // first, since a select's value needs its options
  for (const name of Object.keys({ ...previousProps, ...node.props })) {
    const value = node.props[name];
    // Text that is being typed must survive a render. Other controls always follow the state.
    const isControlled = name === "checked" || (name === "value" && node.tag === "select");
    const current = isControlled ? Reflect.get(element, name) : previousProps[name];
    if (value !== current) setProp(element, name, value);
  }
  if (!previous && typeof node.props.onMount === "function") node.props.onMount(element);
}

/** @param {HTMLElement} element @param {string} name @param {unknown} value */
function setProp(element, name, value) {
  if (name === "key" || name === "onMount") return;
  if (name === "style") {
    // The content security policy forbids the style attribute, but not the CSS object model.
    Object.assign(element.style, value);
  } else if (name.startsWith("on") || name === "value" || name === "checked") {
    Reflect.set(element, name, value ?? null);
  } else if (
    value === undefined ||
    value === null ||
    (value === false && !name.startsWith("aria-"))
  ) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, String(value));
  }
}
