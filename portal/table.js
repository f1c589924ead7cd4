// Tables. On a phone each row becomes a card, with its cells labelled.
import { h, refill } from "./dom.js";
import { NONE, number } from "./format.js";
import { _ } from "./i18n.js";
import { button } from "./parts.js";

const ROWS_AT_ONCE = 200;

/**
 * @template T
 * @typedef {object} Column
 * @property {string} label
 * @property {(row: T) => Child} cell
 * @property {"main" | "number" | "buttons" | "wide"} [kind] The main column names the row
 */

/**
 * @template T
 * @param {string} label
 * @param {(Column<T> | false)[]} wanted
 * @param {T[]} rows A long list is shown in portions
 * @returns {HTMLElement}
 */
export function table(label, wanted, rows) {
    const columns = wanted.flatMap((column) => (column ? [column] : []));
    const line = (/** @type {T} */ row) => h("tr", {}, columns.map((column) => {
        const content = column.cell(row) ?? NONE;
        return column.kind === "main"
            ? h("th", { class: "main", scope: "row" }, content)
            : h("td", { class: column.kind, "data-label": column.label,
                "data-none": content === NONE }, content);
    }));
    const head = columns.map(({ label: text, kind }) => h("th", { class: kind, scope: "col" },
        h("span", { class: kind === "buttons" && "unseen" }, text)));
    const body = h("tbody");
    const footer = h("div", { class: "pager" });
    function showMore() {
        body.append(...rows.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE).map(line));
        refill(footer, body.rows.length < rows.length && [
            h("span", {}, _("%s of %s", number(body.rows.length), number(rows.length))),
            button(_("Show more"), showMore)]);
    }
    showMore();
    return h("div", { class: "table scrolls" },
        h("table", { "aria-label": label }, h("thead", {}, h("tr", {}, head)), body), footer);
}

/**
 * A cell's text, with a quieter line under it.
 * @param {Child} text
 * @param {Child} note
 */
export function twoLines(text, note) {
    return [text, note && h("small", {}, note)];
}
