// A week of hours with the CPUs that are free in each. A click, a drag or the keyboard picks a window.
import { h, styled } from "../dom.js";
import { HOUR_MS, moment, number, timeAs } from "../format.js";
import { _, ngettext } from "../i18n.js";

export const DAYS = 7;
const HOURS = 24;
const MOVES = new Map([["ArrowUp", -1], ["ArrowDown", 1], ["ArrowLeft", -HOURS], ["ArrowRight", HOURS]]);

/**
 * @typedef {object} Outlook
 * @property {(time: number) => number} free The CPUs in the hour that begins then
 * @property {number} capacity
 * @property {number} wanted
 * @property {[start: number, end: number]} chosen
 * @property {[start: number, end: number][]} booked
 */

/**
 * @param {HTMLElement} cell
 * @param {number} time
 * @param {Outlook} outlook
 */
function paintCell(cell, time, { free, capacity, wanted, chosen, booked }) {
    const overlaps = (/** @type {number[]} */ [start, end]) => start < time + HOUR_MS && end > time;
    const past = time + HOUR_MS <= Date.now();
    const cpus = free(time);
    cell.className = past ? "past" : cpus >= wanted ? "room" : "full";
    cell.classList.toggle("booked", !past && booked.some(overlaps));
    cell.textContent = past ? "" : number(cpus);
    cell.setAttribute("aria-disabled", String(past));
    cell.setAttribute("aria-selected", String(!past && overlaps(chosen)));
    cell.setAttribute("aria-label", past ? moment(time)
        : ngettext("%s: %d CPU free", "%s: %d CPUs free", cpus, moment(time), cpus));
    styled(cell, { free: cpus / (capacity || 1) });
}

/**
 * @param {Date} first A local midnight
 * @param {(start: number, end?: number) => void} choose Without an end, only the start is meant
 */
export function calendar(first, choose) {
    // By the local clock, so that a day on which it is changed still lines up.
    const times = Array.from({ length: DAYS * HOURS }, (_none, i) =>
        new Date(first.getFullYear(), first.getMonth(), first.getDate(), i).getTime());
    const cells = times.map(() => h("td", { role: "gridcell", tabindex: -1 }));
    const now = Math.max(0, times.findIndex((time) => time + HOUR_MS > Date.now()));
    let [anchor, focused] = [now, now];
    let dragging = false;
    cells[now].tabIndex = 0;

    /** @param {number} index */
    function focus(index) {
        cells[focused].tabIndex = -1;
        focused = Math.max(now, Math.min(index, cells.length - 1));
        cells[focused].tabIndex = 0;
        cells[focused].focus();
    }

    /** @param {boolean} extend */
    function pick(extend) {
        if (!extend) anchor = focused;
        const [from, to] = [times[anchor], times[focused]].sort((a, b) => a - b);
        choose(from, extend ? to + HOUR_MS : undefined);
    }

    cells.slice(now).forEach((cell, i) => {
        cell.addEventListener("mousedown", ({ button, shiftKey }) => {
            if (button !== 0) return;
            dragging = true;
            focus(now + i);
            pick(shiftKey);
        });
        cell.addEventListener("mouseenter", ({ buttons }) => {
            dragging = dragging && buttons === 1;
            if (!dragging) return;
            focus(now + i);
            pick(true);
        });
    });

    /** @param {KeyboardEvent} event */
    function onkeydown(event) {
        const move = MOVES.get(event.key);
        if (!move && !["Enter", " "].includes(event.key)) return;
        event.preventDefault();
        if (move) focus(focused + move);
        if (!move || event.shiftKey) pick(event.shiftKey);
    }

    const days = times.filter((_time, i) => i % HOURS === 0);
    const element = h("table", { class: "calendar", role: "grid", "aria-multiselectable": "true",
        "aria-label": _("Free CPUs by the hour"), onkeydown },
    h("thead", {}, h("tr", {}, h("th", {}, h("span", { class: "unseen" }, _("Hour"))),
        days.map((time) => h("th", { scope: "col" },
            timeAs(time, { weekday: "short" }), h("small", {}, timeAs(time, { day: "numeric" })))))),
    h("tbody", {}, Array.from({ length: HOURS }, (_none, hour) => h("tr", {},
        h("th", { scope: "row" }, timeAs(hour * HOUR_MS, { hour: "numeric", timeZone: "UTC" })),
        days.map((_time, i) => cells[i * HOURS + hour])))));

    return {
        element,
        paint: (/** @type {Outlook} */ outlook) =>
            cells.forEach((cell, i) => paintCell(cell, times[i], outlook)),
    };
}
