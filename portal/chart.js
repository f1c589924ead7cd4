// Amounts over time, stacked, as areas or bars. The pointer and the arrow keys read out each step.
import { fill, h, styled, svg } from "./dom.js";
import { amount, number } from "./format.js";
import { _ } from "./i18n.js";

export const COLOURS = 6;
const TICKS = 4;
const BAR_WIDTH = 0.7;

/**
 * @typedef {object} Chart
 * @property {string} label
 * @property {"areas" | "bars"} kind
 * @property {string[]} steps What each step is called
 * @property {(string | false)[]} [ticks] What the axis says at each step. By default it names a few
 * @property {{ name: string, values: (number | null)[] }[]} series From the bottom. Null is a gap
 * @property {number} [ceiling] The top of the scale, if there is a natural one
 */

/**
 * The lowest round number that is no lower.
 * @param {number} value
 */
function roundUp(value) {
    const power = 10 ** Math.floor(Math.log10(value || 1));
    return power * ([1, 2, 3, 4, 6, 8].find((factor) => factor * power >= (value || 1)) ?? 10);
}

/**
 * The indices of each run of values without a gap.
 * @param {(number | null)[]} values
 */
function runs(values) {
    /** @type {number[][]} */
    const found = [];
    values.forEach((value, i) => {
        if (value === null) return;
        if (i === 0 || values[i - 1] === null) found.push([]);
        found[found.length - 1].push(i);
    });
    return found;
}

/**
 * Step i lies from i to i + 1, and the scale from 0 at the top to 1 at the bottom.
 * @param {Chart} chart
 * @param {number[][]} levels For each series the sums under it, and last the totals
 * @param {number} top
 */
function shapes({ kind, series }, levels, top) {
    return series.map(({ values }, n) => {
        const [low, high] = [n, n + 1].map((k) => levels[k].map((level) => 1 - level / top));
        /** @type {(run: number[], y: number[]) => string[]} */
        const edge = (run, y) => [
            `${run[0]},${y[run[0]]}`,
            ...run.map((i) => `${i + 0.5},${y[i]}`),
            `${run[run.length - 1] + 1},${y[run[run.length - 1]]}`];
        const bars = values.map((value, i) => (value
            ? `M${i + (1 - BAR_WIDTH) / 2},${low[i]}V${high[i]}h${BAR_WIDTH}V${low[i]}z` : ""));
        return svg("g", { class: `series-${n}` }, kind === "bars"
            ? svg("path", { class: "bars", d: bars.join("") })
            : runs(values).map((run) => [
                svg("polygon", { class: "area",
                    points: [...edge(run, high), ...edge(run, low).reverse()].join(" ") }),
                svg("polyline", { class: "outline", points: edge(run, high).join(" ") })]));
    }).reverse();
}

/**
 * @param {HTMLElement} plot
 * @param {Chart} chart
 */
function addReadout(plot, { steps, series }) {
    const cursor = h("div", { class: "cursor", hidden: true });
    const tip = h("div", { class: "tip", role: "status" });
    let position = steps.length - 1;

    /** @param {number} step */
    function point(step) {
        position = Math.max(0, Math.min(step, steps.length - 1));
        const at = (position + 0.5) / steps.length;
        styled(plot, { at });
        cursor.hidden = false;
        tip.className = at < 0.5 ? "tip after" : "tip before";
        fill(tip, h("strong", {}, steps[position]), series.map(({ name, values }, n) => {
            const value = values[position];
            return h("div", { class: `key series-${n}` },
                name, " ", h("b", {}, value === null ? _("no data") : amount(value)));
        }).reverse());
    }

    function hide() {
        cursor.hidden = true;
        fill(tip);
    }

    plot.append(cursor, tip);
    plot.addEventListener("pointermove", ({ clientX }) => {
        const { left, width } = plot.getBoundingClientRect();
        point(Math.floor((clientX - left) / width * steps.length));
    });
    plot.addEventListener("keydown", (event) => {
        const step = { ArrowLeft: position - 1, ArrowRight: position + 1, Home: 0, End: Infinity }[
            event.key];
        if (step === undefined) return;
        event.preventDefault();
        point(step);
    });
    plot.addEventListener("focus", () => point(position));
    plot.addEventListener("pointerleave", hide);
    plot.addEventListener("blur", hide);
}

/** @param {Chart} description */
export function chart(description) {
    const { label, kind, steps, series, ceiling } = description;
    const levels = [steps.map(() => 0)];
    series.forEach(({ values }, n) => levels.push(levels[n].map((sum, i) => sum + (values[i] ?? 0))));
    const peak = Math.max(...levels[series.length]);
    const top = ceiling ? Math.max(ceiling, peak) : roundUp(peak);
    const heights = [0, 0.5, 1];

    const plot = h("div", { class: "plot", tabindex: 0, role: "application",
        "aria-label": _("%s. The arrow keys read out the values.", label) },
    svg("svg", { viewBox: `0 0 ${steps.length} 1`, preserveAspectRatio: "none", "aria-hidden": "true" },
        heights.map((y) => svg("path", { class: "rule", d: `M0,${y}H${steps.length}` })),
        shapes(description, levels, top)));
    addReadout(styled(plot, { height: kind === "bars" ? "14rem" : "7.5rem" }), description);

    const every = Math.ceil(steps.length / TICKS);
    const ticks = description.ticks ?? steps.map((text, i) => i % every === Math.floor(every / 2) && text);
    const marks = ticks.map((text, i) => text && styled(h("span", {}, text), { at: (i + 0.5) / steps.length }));
    return h("figure", { class: "chart" },
        h("div", { class: "scale", "aria-hidden": "true" },
            heights.map((part) => h("span", {}, number(part * top, top < 1 ? 4 : 1)))),
        plot,
        h("div", { class: "ticks", "aria-hidden": "true" }, marks),
        h("figcaption", { class: "legend" },
            series.map(({ name }, n) => h("span", { class: `key series-${n}` }, name))));
}
