// Accounting: CPU hours over time, and by user, account or site.
import { remember } from "../address.js";
import { get } from "../api.js";
import { COLOURS, chart } from "../chart.js";
import { h } from "../dom.js";
import { select } from "../form.js";
import { HOUR_MS, NONE, amount, duration, moment, number, percent, timeAs } from "../format.js";
import { _ } from "../i18n.js";
import { live } from "../live.js";
import { badge, card, empty, figures, heading, meter, segments } from "../parts.js";
import { table } from "../table.js";

/**
 * @typedef {"user" | "account" | "site"} Group
 * @typedef {Partial<Record<Group, string | null>> & { period?: string, cpu_hours: number, gpu_hours: number,
 *   attempts: number, mean_wait_s: number | null, lost_cpu_hours: number, cost: string }} Row
 * @typedef {{ zone: string, currency: string | null, usage: Row[], total: Row }} Usage
 * @typedef {{ account: string, budget: string, spent: string, remaining: string, exhausted: boolean,
 *   renews_at: string | null }} Budget
 */

/**
 * @param {string} decimal
 * @param {string | null} currency
 */
function money(decimal, currency) {
    return `${number(Number(decimal), 2)} ${currency ?? ""}`.trim();
}

/** @param {number} fraction */
function measure(fraction) {
    const part = Number.isFinite(fraction) ? fraction : 0;
    return h("span", { class: "measure" }, meter(part), percent(part));
}

/**
 * The days or months of a period, as the centre names them: 2026-03-01 or 2026-03.
 * @param {string} period
 */
function stepsOf(period) {
    const now = new Date();
    const [year, month] = [now.getFullYear(), now.getMonth()];
    const today = Date.UTC(year, month, now.getDate());
    const count = { week: 7, year: 12 }[period] ?? 30;
    return Array.from({ length: count }, (_none, i) => (period === "year"
        ? new Date(Date.UTC(year, month + 1 - count + i)).toISOString().slice(0, "YYYY-MM".length)
        : new Date(today + (1 - count + i) * 24 * HOUR_MS).toISOString().slice(0, "YYYY-MM-DD".length)));
}

/**
 * @param {Row} row
 * @param {Group} group
 */
function nameOf(row, group) {
    return row[group] ?? _("None");
}

/**
 * The largest have a colour each, and the rest share one.
 * @param {Row[]} ranked
 * @param {Row[]} rows By step too
 * @param {Group} group
 * @param {string[]} steps
 */
function hoursChart(ranked, rows, group, steps) {
    const leaders = ranked.slice(0, ranked.length > COLOURS ? COLOURS - 1 : COLOURS);
    const names = [...leaders.map((row) => nameOf(row, group)), _("Others")].slice(0, ranked.length).slice(0, COLOURS);
    const series = names.map((name) => ({ name, values: steps.map(() => 0) }));
    for (const row of rows) {
        const rank = leaders.findIndex((leader) => leader[group] === row[group]);
        const [values, step] = [series.at(rank)?.values, steps.indexOf(row.period ?? "")];
        if (values && step >= 0) values[step] += row.cpu_hours;
    }
    const byMonth = steps[0].length === "YYYY-MM".length;
    return chart({
        label: _("CPU hours"),
        kind: "bars",
        steps: steps.map((step) =>
            timeAs(step, { timeZone: "UTC", month: "short", ...(byMonth ? { year: "numeric" } : { day: "numeric" }) })),
        series,
    });
}

/**
 * @param {{ sums: Usage, course: Usage, group: Group, steps: string[] }} data
 * @param {string} groupName
 */
function render({ sums: { usage, total, currency, zone }, course, group, steps }, groupName) {
    if (!usage.length) {
        return h("div", { class: "card" },
            empty("usage", _("No usage in this period"), _("Hours are counted here when jobs have run.")));
    }
    const ranked = [...usage].sort((a, b) => b.cpu_hours - a.cpu_hours);
    const wait = (/** @type {Row} */ { mean_wait_s: seconds }) => (seconds === null ? NONE : duration(seconds));
    const cost = (/** @type {Row} */ row) => money(row.cost, currency);
    const priced = Number(total.cost) > 0;
    return [
        figures([
            [_("CPU hours"), amount(total.cpu_hours)],
            [_("GPU hours"), amount(total.gpu_hours)],
            [_("Mean wait"), wait(total)],
            priced ? [_("Cost"), cost(total)] : [_("CPU hours lost to preemption"), amount(total.lost_cpu_hours)],
        ]),
        card(_("CPU hours"), hoursChart(ranked, course.usage, group, steps), h("small", {}, _("Time zone: %s", zone))),
        h("div", { class: "card" }, table(_("Usage"), [
            { label: groupName, kind: "main", cell: (row) => nameOf(row, group) },
            { label: _("Part of the whole"), kind: "wide", cell: (row) => measure(row.cpu_hours / total.cpu_hours) },
            { label: _("CPU hours"), kind: "number", cell: (row) => amount(row.cpu_hours) },
            { label: _("GPU hours"), kind: "number", cell: (row) => amount(row.gpu_hours) },
            { label: _("Runs"), kind: "number", cell: (row) => number(row.attempts) },
            { label: _("Mean wait"), kind: "number", cell: wait },
            priced && { label: _("Cost"), kind: "number", cell: cost },
        ], ranked)),
    ];
}

/** @param {{ budgets: Budget[], currency: string | null }} reply */
function budgetCard({ budgets, currency }) {
    return budgets.length > 0 && card(_("Budgets"), table(_("Budgets"), [
        { label: _("Account"), kind: "main", cell: ({ account, exhausted }) =>
            [account, exhausted && badge(_("Used up"), "bad")] },
        { label: _("Part spent"), kind: "wide", cell: ({ spent, budget }) => measure(Number(spent) / Number(budget)) },
        { label: _("Budget"), kind: "number", cell: ({ budget }) => money(budget, currency) },
        { label: _("Left"), kind: "number", cell: ({ remaining }) => money(remaining, currency) },
        { label: _("Renews"), kind: "number", cell: ({ renews_at: time }) => moment(time) },
    ], budgets));
}

/** @param {Visit} visit */
export function usagePage(visit) {
    const { me, query } = visit;
    /** @type {[Group, string, string][]} */
    const all = [["user", _("User"), _("By user")], ["site", _("Site"), _("By site")],
        ["account", _("Account"), _("By account")]];
    const groups = all.filter(([group]) => group !== "user" || me.role === "operator");
    const chosen = () => groups.find(([group]) => group === query.get("by")) ?? groups[0];

    /** @param {AbortSignal} signal */
    async function load(signal) {
        const [group] = chosen();
        const steps = stepsOf(query.get("period") ?? "");
        const unit = query.get("period") === "year" ? "month" : "day";
        const [sums, course] = await Promise.all([group, `${group},${unit}`].map((by) =>
            get("/v1/usage", { by, from: steps[0], to: steps.at(-1) }, signal)));
        return { sums, course, group, steps };
    }

    const view = live(visit.signal, load, (data) => render(data, chosen()[1]));
    /** @param {Record<string, string>} changes */
    function change(changes) {
        remember(visit, changes);
        view.reload();
    }
    const by = select(groups.map(([group, , label]) => [group, label]), chosen()[0],
        { "aria-label": _("Grouping"), onchange: () => change({ by: by.value }) });
    return [
        heading(me.role === "operator" ? _("Usage") : _("Your usage"), { actions: h("div", { class: "toolbar" },
            segments(_("Period"), [["week", _("7 days")], ["", _("30 days")], ["year", _("12 months")]],
                query.get("period") ?? "", (period) => change({ period })), by) }),
        view.element,
        live(visit.signal, (signal) => get("/v1/budgets", {}, signal), budgetCard).element,
    ];
}
