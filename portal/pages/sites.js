// The sites: what each has free now, and its load over time.
import { remember } from "../address.js";
import { call, get, insist, url } from "../api.js";
import { chart } from "../chart.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { field, input } from "../form.js";
import { HOUR_MS, clock, day, mebibytes, moment, number, percent, said } from "../format.js";
import { _, ngettext } from "../i18n.js";
import { showInvitation } from "../invitation.js";
import { live } from "../live.js";
import { button, card, empty, figures, heading, meter, notice, segments } from "../parts.js";
import { stateBadge } from "../states.js";

const REFRESH_MS = 15000;
const PERIODS = new Map([
    ["hour", { hours: 1, step_s: 60 }],
    ["", { hours: 24, step_s: 600 }],
    ["week", { hours: 7 * 24, step_s: 3600 }],
    ["month", { hours: 30 * 24, step_s: 4 * 3600 }],
]);

/**
 * @typedef {{ start: string, cpus: number, cpus_busy: number, cpus_grid: number }} Step
 * @typedef {{ from: string, to: string, step_s: number, sites: { name: string, steps: Step[] }[] }} Load
 */

/**
 * Names about four of the times, each the first of a quarter of an hour, of six hours, and so on.
 * @param {number[]} times
 * @param {number} span
 */
function roundTimes(times, span) {
    const every = HOUR_MS * ([0.25, 6, 48].find((hours) => hours * HOUR_MS * 5 > span) ?? 7 * 24);
    const slot = (/** @type {number} */ time) =>
        Math.floor((time - new Date(time).getTimezoneOffset() * 60000) / every);
    return times.map((time, i) => i > 0 && i < times.length * 0.95 && slot(time) !== slot(times[i - 1])
        && (every > 24 * HOUR_MS ? day(time) : clock(time)));
}

/**
 * @param {string} name
 * @param {Load} load
 */
function loadChart(name, { from, to, step_s: seconds, sites }) {
    const known = sites.find((site) => site.name === name)?.steps ?? [];
    if (!known.length) return h("p", { class: "quiet-text" }, _("No load was recorded in this period."));
    const [start, span] = [Date.parse(from), Date.parse(to) - Date.parse(from)];
    const times = Array.from({ length: Math.ceil(span / 1000 / seconds) }, (_none, i) => start + i * seconds * 1000);
    const byTime = new Map(known.map((step) => [Date.parse(step.start), step]));
    const values = (/** @type {(step: Step) => number} */ read) =>
        times.map((time) => byTime.get(time)).map((step) => (step ? read(step) : null));
    return chart({
        label: _("Busy CPUs at %s", name),
        kind: "areas",
        steps: times.map(moment),
        ticks: roundTimes(times, span),
        ceiling: Math.ceil(Math.max(...known.map(({ cpus }) => cpus))),
        series: [
            { name: _("CPUs for Gridspan"), values: values((step) => step.cpus_grid) },
            { name: _("CPUs for local work"),
                values: values((step) => Math.max(0, step.cpus_busy - step.cpus_grid)) },
        ],
    });
}

/**
 * @param {string} label
 * @param {number} free
 * @param {number} total
 * @param {(value: number) => string} format
 */
function gauge(label, free, total, format) {
    return total > 0 && h("div", {}, label, meter(1 - free / total),
        h("small", {}, _("%s of %s in use", format(total - free), format(total))));
}

/**
 * @param {Site} site
 * @param {() => Promise<void>} reload
 */
function drainButton({ name, state }, reload) {
    const order = (/** @type {string} */ verb) => insist("POST", url`/v1/sites/${name}/${verb}`).then(reload);
    const drain = () => ask(_("Drain %s?", name),
        h("p", {}, _("It gets no new work until you resume it. Its running jobs carry on.")),
        _("Drain"), () => order("drain"));
    if (state === "up") return button(_("Drain"), drain, { kind: "small", name: _("Drain %s", name) });
    return state !== "unreachable"
        && button(_("Resume"), () => order("resume"), { kind: "small", name: _("Resume %s", name) });
}

/**
 * @param {Site} site
 * @param {Load} load
 * @param {Child} action
 */
function siteCard(site, load, action) {
    const about = [site.description, site.adapter,
        ngettext("%d node", "%d nodes", site.node_count, site.node_count),
        ngettext("%d job", "%d jobs", site.jobs, site.jobs)];
    return card(site.name, [
        h("small", { class: "subtitle" }, about.filter(Boolean).join(" · ")),
        site.reason && notice("warn", said(site.reason)),
        site.cpus > 0 && h("div", { class: "gauges" },
            gauge(_("CPUs"), site.cpus_free, site.cpus, number),
            gauge(_("Memory"), site.memory_mib_free, site.memory_mib, mebibytes),
            gauge(_("GPUs"), site.gpus_free, site.gpus, number)),
        loadChart(site.name, load),
    ], [stateBadge(site.state), action]);
}

/** @param {Site[]} sites */
function totals(sites) {
    const up = sites.filter(({ state }) => state === "up");
    const sum = (/** @type {Site[]} */ some, /** @type {"cpus" | "cpus_free" | "jobs"} */ name) =>
        some.reduce((total, site) => total + site[name], 0);
    return figures([
        [_("Sites up"), _("%s of %s", up.length, sites.length)],
        [_("Free CPUs"), _("%s of %s", number(sum(up, "cpus_free")), number(sum(up, "cpus")))],
        [_("Load"), percent(1 - sum(up, "cpus_free") / sum(up, "cpus") || 0)],
        [_("Jobs at sites"), number(sum(sites, "jobs"))],
    ]);
}

/** @param {() => Promise<void>} reload */
async function addSite(reload) {
    const [name, description] = [input({ required: true }), input({ placeholder: _("Optional") })];
    const invitation = await ask(_("Add a site"), [field(_("Name"), name), field(_("Description"), description)],
        _("Add site"), () => call("POST", "/v1/sites",
            { name: name.value.trim(), description: description.value.trim() || undefined }));
    if (invitation) await Promise.all([showInvitation(invitation, "grid-gateway join"), reload()]);
}

/** @param {Visit} visit */
export function sitesPage(visit) {
    const operator = visit.me.role === "operator";

    /** @type {(signal: AbortSignal) => Promise<[{ sites: Site[] }, Load]>} */
    function load(signal) {
        const { hours = 24, step_s: step } = PERIODS.get(visit.query.get("period") ?? "") ?? {};
        const from = new Date(Date.now() - hours * HOUR_MS).toISOString();
        return Promise.all([get("/v1/sites", {}, signal), get("/v1/load", { from, step_s: step }, signal)]);
    }

    /** @type {import("../live.js").Live} */
    const list = live(visit.signal, load, ([{ sites }, history]) => (sites.length
        ? [totals(sites), h("div", { class: "tiles large" },
            sites.map((site) => siteCard(site, history, operator && drainButton(site, list.reload))))]
        : h("div", { class: "card" }, empty("sites", _("No sites yet"),
            _("A site is a cluster that runs the federation's jobs. An operator invites it.")))), REFRESH_MS);

    const periods = segments(_("Period"),
        [["hour", _("Hour")], ["", _("Day")], ["week", _("Week")], ["month", _("Month")]],
        visit.query.get("period") ?? "", (period) => {
            remember(visit, { period });
            list.reload();
        });
    return [
        heading(_("Sites"), { actions: [periods,
            operator && button(_("Add a site"), () => addSite(list.reload), { icon: "plus" })] }),
        list.element,
    ];
}
