// Builds elements. A string always becomes a text node, so nobody's text is ever read as markup.

/** @typedef {Record<string, string | number | boolean | null | undefined | Listener>} Attributes */
/** @typedef {(event: any) => unknown} Listener */

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function flatten(child) {
    if (Array.isArray(child)) return child.flatMap(flatten);
    if (child === false || child === null || child === undefined) return [];
    return [child instanceof Node ? child : String(child)];
}

/**
 * Replaces what is in an element.
 * @template {Element} T
 * @param {T} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
    element.replaceChildren(...flatten(children));
    return element;
}

/**
 * @param {Element} element
 * @param {Attributes} attributes
 */
function assign(element, attributes) {
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
        else if (value === true) element.setAttribute(name, "");
        else if (value || value === 0 || value === "") element.setAttribute(name, String(value));
    }
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} [attributes] A function, as in `onclick`, listens. False and null are left out
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
    const element = document.createElement(tag);
    assign(element, attributes);
    return fill(element, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes, ...children) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    assign(element, attributes);
    return fill(element, children);
}

/**
 * Sets custom properties, since the content security policy forbids the attribute `style`.
 * @template {HTMLElement} T
 * @param {T} element
 * @param {Record<string, string | number>} properties Without their dashes
 */
export function styled(element, properties) {
    for (const [name, value] of Object.entries(properties))
        element.style.setProperty(`--${name}`, String(value));
    return element;
}

/**
 * As fill(), but the keyboard's focus stays on the control of the same name, or else of the same position.
 * @param {HTMLElement} element
 * @param {Child} children
 */
export function refill(element, children) {
    const controls = () => [...element.querySelectorAll("a, button, summary, [tabindex]")];
    const nameOf = (/** @type {Element} */ control) =>
        control.getAttribute("aria-label") ?? control.getAttribute("href") ?? control.textContent;
    const focused = controls().find((control) => control === document.activeElement);
    const position = controls().findIndex((control) => control === focused);
    const scrolled = [...element.querySelectorAll(".scrolls")].map((box) => box.scrollLeft);
    fill(element, children);
    element.querySelectorAll(".scrolls").forEach((box, i) => box.scrollTo(scrolled[i] ?? 0, 0));
    const successor = focused && (controls().find((one) => nameOf(one) === nameOf(focused)) ?? controls()[position]);
    if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}

let lastId = 0;

export function newId() {
    return `e${++lastId}`;
}
