// Labelled fields, and forms that say what went wrong.
import { fill, h, newId } from "./dom.js";
import { _ } from "./i18n.js";
import { errorNotice } from "./parts.js";

/** @typedef {import("./dom.js").Attributes} Attributes */

/**
 * @param {string} label
 * @param {HTMLElement} control Or an element whose first control the label is for
 * @param {Child} [help]
 */
export function field(label, control, help) {
    const target = control.querySelector("input, select, textarea") ?? control;
    const helpId = newId();
    target.id = newId();
    if (help) target.setAttribute("aria-describedby", helpId);
    return h("div", { class: "field" },
        h("label", { for: target.id }, label), control, help && h("small", { id: helpId }, help));
}

/** @param {Attributes} [attributes] */
export function input(attributes) {
    return h("input", { type: "text", autocomplete: "off", spellcheck: "false", ...attributes });
}

/** @param {Attributes} [attributes] */
export function countInput(attributes) {
    return input({ type: "number", min: 1, step: 1, ...attributes });
}

/**
 * @param {[value: string, label: string][]} choices
 * @param {string | null} [chosen]
 * @param {Attributes} [attributes]
 */
export function select(choices, chosen, attributes) {
    return h("select", attributes,
        choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));
}

/**
 * Choices that are their own labels.
 * @param {{ name: string }[]} things
 * @returns {[string, string][]}
 */
export function named(things) {
    return things.map(({ name }) => [name, name]);
}

/**
 * @param {string} label
 * @param {boolean} checked
 * @param {Child} [help]
 */
export function checkbox(label, checked, help) {
    const box = h("input", { type: "checkbox", checked });
    const element = h("label", { class: "checkbox" },
        box, h("span", {}, label, help && h("small", {}, help)));
    return { element, box };
}

/**
 * A number with a choice of units. value() is in the smallest, and undefined if it is left empty.
 * @param {[size: number, label: string][]} units From the smallest
 * @param {number} usual The size of the unit that an empty field has
 * @param {number | null | undefined} initial
 * @param {Attributes} [attributes]
 */
function quantity(units, usual, initial, attributes) {
    const count = input({ type: "number", min: 0.01, step: "any", ...attributes });
    const unit = select(units.map(([size, label]) => [String(size), label]), null,
        { "aria-label": _("Unit") });
    /** @param {number | null | undefined} value */
    function set(value) {
        const fitting = units.map(([size]) => size).filter((size) => value && value % size === 0);
        const size = value ? fitting.pop() ?? units[0][0] : usual;
        count.value = value ? String(value / size) : "";
        unit.value = String(size);
    }
    set(initial);
    return {
        element: h("div", { class: "quantity" }, count, unit),
        value: () => Math.round(Number(count.value) * Number(unit.value)) || undefined,
        set,
    };
}

/**
 * In seconds.
 * @param {number | null} [initial]
 * @param {Attributes} [attributes]
 */
export function durationInput(initial, attributes) {
    return quantity([[60, _("minutes")], [3600, _("hours")], [86400, _("days")]], 3600, initial,
        attributes);
}

/**
 * In MiB.
 * @param {Attributes} [attributes]
 */
export function memoryInput(attributes) {
    return quantity([[1, "MiB"], [1024, "GiB"]], 1024, null, attributes);
}

/** @param {...Child} fields */
export function fieldRow(...fields) {
    return h("div", { class: "field-row" }, fields);
}

/**
 * @param {Child} fields
 * @param {string} verb
 * @param {(report: (progress: Child) => void) => Promise<unknown>} act What it throws is shown
 *   above the button, and all that was entered stays
 * @param {{ beside?: Child, kind?: string }} options
 */
export function form(fields, verb, act, { beside, kind = "primary" } = {}) {
    const outcome = h("div", { class: "outcome", "aria-live": "polite" });
    const send = h("button", { type: "submit", class: `button ${kind}` }, verb);
    /** @param {Event} event */
    async function submit(event) {
        event.preventDefault();
        if (send.hasAttribute("aria-disabled")) return;
        send.setAttribute("aria-disabled", "true");
        fill(outcome);
        try {
            await act((progress) => fill(outcome, progress));
            fill(outcome);
        } catch (error) {
            fill(outcome, errorNotice(error)).scrollIntoView({ block: "nearest" });
        }
        send.removeAttribute("aria-disabled");
    }
    return h("form", { onsubmit: submit },
        fields, outcome, h("div", { class: "actions" }, send, beside));
}
