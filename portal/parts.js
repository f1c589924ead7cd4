// The pieces that pages are made of.
import { Problem } from "./api.js";
import { h, styled } from "./dom.js";
import { sentence } from "./format.js";
import { _ } from "./i18n.js";
import { icon } from "./icons.js";

/** @typedef {import("./icons.js").IconName} IconName */

const TOAST_MS = 5000;

/**
 * A page's heading. It also names the browser's tab.
 * @param {string} title
 * @param {{ lead?: Child, actions?: Child, back?: [href: string, label: string] }} extras
 */
export function heading(title, { lead, actions, back } = {}) {
    document.title = `${title} · Gridspan`;
    return h("header", { class: "heading" },
        back && h("a", { class: "back", href: back[0] }, icon("left"), back[1]),
        h("div", { class: "title" }, h("h1", {}, title), lead && h("p", { class: "lead" }, lead)),
        actions && h("div", { class: "actions" }, actions));
}

/**
 * @param {string} title
 * @param {Child} content
 * @param {Child} [actions]
 */
export function card(title, content, actions) {
    return h("section", { class: "card", "aria-label": title },
        h("header", {}, h("h2", {}, title), actions && h("div", { class: "actions" }, actions)),
        content);
}

/**
 * @param {string} label
 * @param {() => unknown} act If it fails, a toast says why. Presses are ignored until it ends
 * @param {{ kind?: string, icon?: IconName, name?: string, disabled?: boolean }} options
 *   `name` is for screen readers, where the label alone does not say enough
 */
export function button(label, act, { kind = "", icon: symbol, name, disabled } = {}) {
    const element = h("button",
        { type: "button", class: `button ${kind}`, "aria-label": name, disabled, onclick: press },
        symbol && icon(symbol), label);
    async function press() {
        if (element.classList.contains("working")) return;
        element.classList.add("working");
        try {
            await act();
        } catch (error) {
            toast(sentence(error instanceof Error ? error.message : String(error)), "bad");
        }
        element.classList.remove("working");
    }
    return element;
}

/**
 * @param {string} label
 * @param {string} href
 * @param {{ kind?: string, icon?: IconName }} options
 */
export function linkButton(label, href, { kind = "", icon: symbol } = {}) {
    return h("a", { class: `button ${kind}`, href }, symbol && icon(symbol), label);
}

/**
 * @param {string} label
 * @param {Tone} [tone]
 */
export function badge(label, tone = "plain") {
    return h("span", { class: `badge ${tone}` }, label);
}

/**
 * @param {Tone} tone
 * @param {string} message
 * @param {...Child} notes
 */
export function notice(tone, message, ...notes) {
    return h("div", { class: `notice ${tone}`, role: tone === "bad" && "alert" },
        icon(tone === "good" ? "check" : "alert"),
        h("div", {}, h("strong", {}, message), notes.map((note) => note && h("p", {}, note))));
}

/** @param {unknown} error */
export function errorNotice(error) {
    if (error instanceof Problem) return notice("bad", sentence(error.message), ...error.notes);
    console.error(error);
    return notice("bad", _("Something went wrong in this page"), String(error));
}

/**
 * Stands where there is nothing to show.
 * @param {IconName} symbol
 * @param {string} title
 * @param {Child} [text]
 * @param {Child} [action]
 */
export function empty(symbol, title, text, action) {
    return h("div", { class: "empty" },
        icon(symbol), h("strong", {}, title), text && h("p", {}, text), action);
}

/**
 * @param {string} text
 * @param {Tone} [tone]
 */
export function toast(text, tone = "good") {
    const element = h("div", { class: `toast ${tone}` },
        icon(tone === "good" ? "check" : "alert"), text);
    document.getElementById("toasts")?.append(element);
    setTimeout(() => element.remove(), tone === "good" ? TOAST_MS : 2 * TOAST_MS);
}

/** @param {[label: string, value: Child][]} pairs Those without a value are left out */
export function facts(pairs) {
    return h("dl", { class: "facts" }, pairs.map(([label, value]) => (value || value === 0)
        && h("div", {}, h("dt", {}, label), h("dd", {}, value))));
}

/** @param {[label: string, value: string][]} items */
export function figures(items) {
    return h("dl", { class: "figures" }, items.map(([label, value]) =>
        h("div", {}, h("dt", {}, label), h("dd", {}, value))));
}

/**
 * A bar beside a number, which says the same in words.
 * @param {number} fraction
 * @param {number} [mark] Where a line crosses it
 */
export function meter(fraction, mark) {
    return styled(
        h("span", { class: "meter", "aria-hidden": "true" }, mark !== undefined && h("i")),
        { part: Math.min(fraction || 0, 1), mark: mark ?? 0 });
}

/**
 * Buttons of which one is pressed.
 * @param {string} label
 * @param {[value: string, label: string][]} choices
 * @param {string} chosen
 * @param {(value: string) => unknown} choose
 */
export function segments(label, choices, chosen, choose) {
    const buttons = choices.map(([value, text], position) => h("button", {
        type: "button",
        "aria-pressed": String(value === chosen),
        onclick() {
            buttons.forEach((one, i) => one.setAttribute("aria-pressed", String(i === position)));
            choose(value);
        },
    }, text));
    return h("div", { class: "segments", role: "group", "aria-label": label }, buttons);
}

/**
 * A text to pass on, with a button that copies it.
 * @param {string} text
 */
export function copyable(text) {
    const copy = button(_("Copy"), async () => {
        await navigator.clipboard.writeText(text);
        copy.replaceChildren(icon("check"), _("Copied"));
    }, { icon: "copy" });
    return h("div", { class: "copyable" }, h("code", {}, text), copy);
}
