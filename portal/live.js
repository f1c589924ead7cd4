// A part of a page that shows what the API says: while it loads, if that fails, and as it changes.
import { isPassing, pause } from "./api.js";
import { fill, h, refill } from "./dom.js";
import { _ } from "./i18n.js";
import { button, errorNotice, notice } from "./parts.js";

/**
 * @typedef {object} Live
 * @property {HTMLElement} element
 * @property {() => Promise<void>} reload Of several that overlap, the last counts
 */

export function loading() {
    return h("div", { class: "loading", role: "status" },
        h("span", { class: "unseen" }, _("Loading…")), h("i"), h("i"), h("i"));
}

/**
 * Whether a redraw would take away something that the user is in the middle of.
 * @param {HTMLElement} element
 */
function isInUse(element) {
    const selection = getSelection();
    return Boolean(document.querySelector("dialog[open]") ?? element.querySelector(":active"))
        || Boolean(selection?.toString() && element.contains(selection.anchorNode));
}

/**
 * @template T
 * @param {AbortSignal} signal Ends it
 * @param {(signal: AbortSignal) => Promise<T>} load
 * @param {(data: T) => Child} render Runs only if the data has changed
 * @param {number} [everyMs] How often to load again while the tab is in view
 * @returns {Live}
 */
export function live(signal, load, render, everyMs) {
    const trouble = h("div", { class: "trouble" });
    const content = h("div", { class: "stack" }, loading());
    const element = h("div", { class: "live" }, trouble, content);
    let current = new AbortController();
    let shown = "";
    let pending = false;

    /** @param {boolean} asked Whether the user waits for it */
    async function update(asked) {
        if (signal.aborted) return;
        current.abort();
        const mine = (current = new AbortController()).signal;
        pending = true;
        element.setAttribute("aria-busy", String(asked));
        try {
            const data = await load(mine);
            if (mine.aborted) return;
            const text = JSON.stringify(data);
            if (text !== shown && (asked || !isInUse(element))) {
                refill(content, render(data));
                shown = text;
            }
            fill(trouble);
        } catch (error) {
            if (mine.aborted) return;
            showFailure(error, asked);
        }
        pending = false;
        element.setAttribute("aria-busy", "false");
    }

    /**
     * @param {unknown} error
     * @param {boolean} asked
     */
    function showFailure(error, asked) {
        if (shown && !asked && isPassing(error)) {
            fill(trouble, notice("warn", _("Reconnecting…"), _("What you see may be out of date.")));
        } else if (asked || shown) {
            shown = "";
            fill(content);
            fill(trouble, errorNotice(error), button(_("Try again"), () => update(true)));
        }
    }

    async function keepFresh() {
        await update(true);
        while (everyMs && !signal.aborted) {
            await pause(everyMs, signal);
            if (!pending && !document.hidden) await update(false);
        }
    }

    signal.addEventListener("abort", () => current.abort());
    queueMicrotask(keepFresh);
    return { element, reload: () => update(true) };
}
