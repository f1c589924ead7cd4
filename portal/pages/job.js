// One job: what it is doing, and what can be done to it.
import { Problem, call, get, insist, url, withQuery } from "../api.js";
import { confirmFirst } from "../dialog.js";
import { fill, h, refill } from "../dom.js";
import { bytes, moment, number, said } from "../format.js";
import { _, pgettext } from "../i18n.js";
import { requestFacts, runTime, runningClock } from "../job-facts.js";
import { live } from "../live.js";
import { button, card, facts, figures, heading, linkButton, meter, notice } from "../parts.js";
import { FINAL, stateBadge, stateName } from "../states.js";
import { outputCard } from "./job-output.js";
import { resultsCard } from "./job-results.js";
import { whyCard } from "./job-why.js";

const REFRESH_MS = 2000;
const EVENTS_SHOWN = 30;

/**
 * @param {JobDetails} job
 * @param {() => Promise<void>} reload
 */
function actions({ id, state, expired_at: expired }, reload) {
    /** @param {string} verb */
    async function act(verb) {
        const send = verb === "requeue" ? call : insist; // the others are safe to repeat
        const { refused } = await send("POST", `/v1/jobs/${verb}`, { ids: [id] });
        await reload();
        if (refused.length) throw Problem.from(refused[0].error);
    }
    const cancel = () => confirmFirst(_("Cancel job %s?", id),
        _("If it is running it is stopped, and what it has written so far is kept."),
        _("Cancel job"), () => act("cancel"));
    const requeue = () => confirmFirst(_("Run job %s again?", id),
        _("Its output and results are replaced by those of the new run."),
        _("Run again"), () => act("requeue"));
    if (FINAL.includes(state)) return !expired && button(_("Run again"), requeue);
    return [
        state === "pending" && button(_("Hold"), () => act("hold")),
        state === "held" && button(_("Release"), () => act("release"), { kind: "primary" }),
        button(_("Cancel job"), cancel, { kind: "wary" }),
    ];
}

/**
 * As in a shell, so that it shows where an argument ends.
 * @param {string} argument
 */
function quoted(argument) {
    const escaped = argument.replaceAll("'", "'\\''");
    return argument.match(/^[\w@%+=:,.\x2f-]+$/) ? argument : `'${escaped}'`;
}

/** @param {JobDetails} job */
function details(job) {
    const attempt = job.attempts.at(-1);
    const { application, command } = job.spec;
    return card(_("Details"), facts([
        [_("Application"), application && `${application.name} ${application.version}`],
        [_("Command"), !application && command && h("code", {}, command.map(quoted).join(" "))],
        [_("User"), job.user],
        [_("Account"), job.account],
        [_("Queue"), job.queue],
        [_("Booking"), job.request.reservation],
        [_("Site"), job.site],
        ...requestFacts(job.request),
        [_("Run time"), runTime(job)],
        [_("Peak memory"), attempt?.peak_memory_kib ? bytes(attempt.peak_memory_kib * 1024) : null],
        [_("Exit status"), job.exit_code],
        [_("Attempts"), job.attempts.length > 1 && job.attempts.length],
    ]));
}

/** @param {JobDetails} job */
function historyCard({ history }) {
    /** @type {Record<string, string>} */
    const names = {
        submitted: pgettext("event", "Submitted"), dispatched: _("Sent to a site"),
        started: pgettext("event", "Started"),
        released: _("Released"), requeued: _("Queued again"), retried: _("Queued again"),
        preempted: _("Gave way to another job"), cancel_asked: _("Asked to cancel"),
        modified: _("Changed"),
    };
    return card(_("History"), h("ol", { class: "history" },
        history.slice(-EVENTS_SHOWN).map(({ at, event, state, actor, detail }) => h("li", {},
            h("strong", {}, names[event] ?? stateName(state)),
            // The detail of these two is the name of a site or of nodes.
            detail && (["dispatched", "started"].includes(event) ? ` · ${detail}`
                : h("p", {}, said(detail))),
            h("small", {}, moment(at), event !== "started" && actor && ` · ${actor}`)))));
}

/** @param {JobDetails} job */
function elementsCard({ id, array }) {
    if (!array) return null;
    const finished = FINAL.reduce((sum, state) => sum + (array.counts[state] ?? 0), 0);
    return card(_("Elements"), [
        figures(Object.entries(array.counts).map(([state, count]) => [stateName(state), number(count)])),
        meter(finished / array.size),
        h("small", {}, _("%s of %s have finished. Each has its own output and results.",
            number(finished), number(array.size))),
    ], linkButton(_("List the elements"), withQuery("#/jobs", { array: id }), { kind: "small" }));
}

/** @param {JobDetails} job */
function standing({ state, reason, expired_at: expired }) {
    const text = said(reason);
    const failed = ["failed", "timeout"].includes(state);
    return [
        state === "held" && notice("plain", _("This job waits until it is released"), text),
        failed && notice("bad", state === "failed" ? _("This job failed") : _("This job ran out of time"), text),
        text && !failed && !["held", "pending"].includes(state) && notice("plain", text),
        expired && notice("plain", _("Its output and results were removed on %s", moment(expired))),
    ];
}

/**
 * Holds a card that lives on its own, and makes it anew only when its key changes.
 * @param {AbortSignal} signal
 */
function slot(signal) {
    const element = h("div", { class: "stack" });
    let owner = new AbortController();
    /** @type {string | false} */
    let shown = false;
    signal.addEventListener("abort", () => owner.abort());
    return {
        element,
        /**
         * @param {string | false} key False empties it
         * @param {(signal: AbortSignal) => Child} make
         */
        show(key, make) {
            if (key === shown) return;
            shown = key;
            owner.abort();
            owner = new AbortController();
            fill(element, key && make(owner.signal));
        },
    };
}

/** @param {Visit} visit */
export function jobPage({ id, signal }) {
    const [top, summary, side] = [0, 1, 2].map(() => h("div", { class: "stack" }));
    const [why, output, results] = [0, 1, 2].map(() => slot(signal));
    const [arrayId, index] = id.split("_");
    /** @type {[string, string]} */
    const back = index ? [withQuery("#/jobs", { array: arrayId }), _("Elements of job %s", arrayId)]
        : ["#/jobs", _("Jobs")];
    const announcer = h("span", { class: "unseen", role: "status" });

    /** @param {AbortSignal} ended */
    async function load(ended) {
        /** @type {JobDetails} */
        const job = await get(url`/v1/jobs/${id}`, {}, ended);
        return { job, clock: runningClock([job]) };
    }

    /** @param {{ job: JobDetails }} data */
    function render({ job }) {
        const hasFiles = !job.array && !job.expired_at;
        const attempt = job.attempts.length;
        refill(top, heading(job.name, { back, actions: actions(job, watch.reload),
            lead: [stateBadge(job.state), _("Job %s, submitted %s", id, moment(job.submitted_at))] }));
        refill(summary, [standing(job), elementsCard(job)]);
        refill(side, [details(job), historyCard(job)]);
        if (announcer.textContent !== stateName(job.state)) fill(announcer, stateName(job.state));
        why.show(job.state === "pending" && id, (ended) => whyCard(id, ended));
        output.show(hasFiles && attempt > 0 && String(attempt),
            (ended) => outputCard(id, ended, watch.reload));
        results.show(hasFiles && attempt > 0 && FINAL.includes(job.state) && String(attempt),
            (ended) => resultsCard(id, ended));
        return null;
    }

    const watch = live(signal, load, render, REFRESH_MS);
    fill(top, heading(_("Job %s", id), { back }));
    return [top, watch.element, announcer, h("div", { class: "columns" },
        h("div", { class: "stack" }, summary, why.element, results.element, output.element), side)];
}
