// The list of jobs, or of an array's elements.
import { get, url } from "../api.js";
import { h } from "../dom.js";
import { select } from "../form.js";
import { moment, number, said } from "../format.js";
import { _, pgettext } from "../i18n.js";
import { runTime, runningClock } from "../job-facts.js";
import { PAGE_SIZE, paged } from "../paging.js";
import { empty, heading, linkButton, segments } from "../parts.js";
import { FINAL, STARTED, WAITING, stateBadge } from "../states.js";
import { table, twoLines } from "../table.js";

const REFRESH_MS = 4000;
const STATES = new Map([["waiting", WAITING], ["running", STARTED], ["finished", FINAL],
    ["failed", ["failed", "timeout"]]]);

/** @param {Job} job */
function note({ array, reason }) {
    // The job's page says what "grid why" would.
    if (!array) return reason && !reason.includes("\"grid why\"") && said(reason);
    return _("%s of %s completed", number(array.counts.completed ?? 0), number(array.size));
}

/**
 * @param {Job[]} jobs
 * @param {boolean} withUsers
 */
function jobTable(jobs, withUsers) {
    return table(_("Jobs"), [
        { label: _("Name"), kind: "main", cell: (job) =>
            twoLines(h("a", { class: "row-link", href: url`#/jobs/${job.id}` }, job.name), note(job)) },
        { label: _("State"), cell: (job) => stateBadge(job.state) },
        { label: _("ID"), cell: (job) => job.id },
        withUsers && { label: _("User"), cell: (job) => job.user },
        { label: _("Site"), cell: (job) => job.site },
        { label: _("CPUs"), kind: "number", cell: (job) => number(job.request.cpus ?? 1) },
        { label: _("Run time"), kind: "number", cell: runTime },
        { label: _("Submitted"), kind: "number", cell: (job) => moment(job.submitted_at) },
    ], jobs);
}

/** @param {boolean} filtered */
function nothing(filtered) {
    if (filtered) return empty("search", _("No jobs match"), _("Try another search or another state."));
    return empty("jobs", _("No jobs yet"),
        _("Run an application or a script of your own. Gridspan finds the site that can start it first."),
        linkButton(_("Submit your first job"), "#/new", { kind: "primary" }));
}

/** @param {Visit} visit */
export function jobsPage(visit) {
    const { me, query } = visit;
    const array = query.get("array");
    const operator = me.role === "operator";

    /**
     * @param {string | undefined} after
     * @param {AbortSignal} signal
     */
    async function load(after, signal) {
        /** @type {{ jobs: Job[], next: string | null }} */
        const { jobs, next } = await get("/v1/jobs", {
            all: true, array, order: !array && "newest", after, limit: PAGE_SIZE,
            search: query.get("search"), user: query.get("user"), state: STATES.get(query.get("state") ?? "")?.join(),
        }, signal);
        return { rows: jobs, next, clock: runningClock(jobs) };
    }

    const list = paged(visit, load,
        (jobs) => (jobs.length ? jobTable(jobs, operator) : nothing([...query.values()].some(Boolean))), REFRESH_MS);
    const owner = select([["", _("Everyone's jobs")], [me.name, _("My jobs")]], query.get("user"),
        { "aria-label": _("Whose jobs"), onchange: () => list.filter({ user: owner.value }) });
    return [
        array ? heading(_("Elements of job %s", array), { back: [url`#/jobs/${array}`, _("Job %s", array)] })
            : heading(_("Jobs")),
        h("div", { class: "toolbar", role: "search" },
            !array && list.searchBox(_("Search by name or ID")),
            segments(_("State"), [["", _("All")], ["waiting", _("Waiting")], ["running", _("Running")],
                ["finished", pgettext("state", "Finished")], ["failed", _("Failed")]],
            query.get("state") ?? "", (state) => list.filter({ state })),
            operator && !array && owner),
        list.element,
    ];
}
