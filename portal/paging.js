// A long list that the centre searches and pages, so that its length does not matter.
import { remember } from "./address.js";
import { h } from "./dom.js";
import { input } from "./form.js";
import { number } from "./format.js";
import { _ } from "./i18n.js";
import { icon } from "./icons.js";
import { live } from "./live.js";
import { button } from "./parts.js";

export const PAGE_SIZE = 50;
const TYPING_MS = 150;

/**
 * The cursor of each page after the first, up to this one. It is kept in the history, so Back
 * returns to the same page.
 * @returns {string[]}
 */
function trail() {
    return history.state?.trail ?? [];
}

/**
 * @template T
 * @param {Visit} visit
 * @param {(cursor: string | undefined, signal: AbortSignal) => Promise<{ rows: T[], next: string | null }>} load
 * @param {(rows: T[]) => Child} render
 * @param {number} [everyMs]
 */
export function paged(visit, load, render, everyMs) {
    const loadPage = async (/** @type {AbortSignal} */ signal) =>
        ({ address: location.hash, cursors: trail(), ...await load(trail().at(-1), signal) });

    const list = live(visit.signal, loadPage, ({ rows, next, cursors }) => {
        const before = cursors.length * PAGE_SIZE;
        return [
            h("div", { class: "card" }, render(rows)),
            (next || before > 0) && h("nav", { class: "pager", "aria-label": _("Paging") },
                h("span", {}, rows.length > 0 && _("Rows %s to %s", number(before + 1), number(before + rows.length))),
                button(_("Previous"), () => turnTo(cursors.slice(0, -1)), { disabled: !before }),
                button(_("Next"), () => next && turnTo([...cursors, next]), { disabled: !next })),
        ];
    }, everyMs);

    /** @param {string[]} cursors */
    async function turnTo(cursors) {
        history.replaceState({ trail: cursors }, "");
        await list.reload();
        scrollTo(0, 0);
    }

    /** @param {Record<string, string>} changes To the address's query */
    function filter(changes) {
        remember(visit, changes);
        return turnTo([]);
    }

    /** @param {string} label */
    function searchBox(label) {
        const box = input(
            { type: "search", value: visit.query.get("search"), placeholder: label, "aria-label": label });
        let typing = 0;
        box.addEventListener("input", () => {
            clearTimeout(typing);
            typing = setTimeout(() => filter({ search: box.value.trim() }), TYPING_MS);
        });
        visit.signal.addEventListener("abort", () => clearTimeout(typing));
        return h("div", { class: "search" }, icon("search"), box);
    }

    return { element: list.element, filter, searchBox };
}
