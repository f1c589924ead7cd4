// The queues, with their defaults and limits. Operators add and change them.
import { call, get, url } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { checkbox, countInput, durationInput, field, fieldRow, input } from "../form.js";
import { duration, number } from "../format.js";
import { _, ngettext, pgettext } from "../i18n.js";
import { live } from "../live.js";
import { badge, button, heading } from "../parts.js";
import { table, twoLines } from "../table.js";

/**
 * Null if it names nothing.
 * @param {number | null} cpus
 * @param {number | null} seconds
 * @param {number | null} [jobs]
 */
function amounts(cpus, seconds, jobs) {
    return [jobs && ngettext("%d job", "%d jobs", jobs, jobs),
        cpus && ngettext("%d CPU", "%d CPUs", cpus, cpus),
        seconds && duration(seconds)].filter(Boolean).join(", ") || null;
}

/**
 * @param {Queue | null} queue Null for a new one
 * @param {() => Promise<void>} reload
 */
function edit(queue, reload) {
    const unlimited = { placeholder: _("No limit") };
    const name = input({ required: true });
    const description = input({ value: queue?.description });
    const tier = countInput({ value: queue?.tier ?? 0, min: -1000, max: 1000, required: true });
    const maxTime = durationInput(queue?.max_time_s, unlimited);
    const [maxCpus, userJobs, userCpus] = [queue?.max_cpus, queue?.user_max_jobs, queue?.user_max_cpus]
        .map((value) => countInput({ ...unlimited, value }));
    const restricted = checkbox(_("Only for operators and by grant"), queue?.restricted ?? false);
    const terms = () => ({
        description: description.value.trim(),
        tier: Number(tier.value),
        restricted: restricted.box.checked,
        max_time_s: maxTime.value() ?? 0,
        max_cpus: Number(maxCpus.value),
        user_max_jobs: Number(userJobs.value),
        user_max_cpus: Number(userCpus.value),
    });
    return ask(queue ? _("Change %s", queue.name) : _("Add a queue"), [
        !queue && field(_("Name"), name),
        field(_("Description"), description),
        field(_("Tier"), tier, _("A higher tier goes first, and may preempt a lower one.")),
        fieldRow(field(_("Most CPUs for a job"), maxCpus), field(_("Longest time for a job"), maxTime.element)),
        fieldRow(field(_("Most CPUs for a user"), userCpus), field(_("Most jobs for a user"), userJobs)),
        restricted.element,
    ], _("Save"), () => (queue ? call("PATCH", url`/v1/queues/${queue.name}`, terms())
        : call("POST", "/v1/queues", { name: name.value.trim(), ...terms() })).then(reload));
}

/** @param {Visit} visit */
export function queuesPage({ me, signal }) {
    const operator = me.role === "operator";
    /** @type {(reply: { queues: Queue[] }) => Child} */
    const render = ({ queues }) => h("div", { class: "card" }, table(_("Queues"), [
        { label: _("Queue"), kind: "main", cell: (queue) => twoLines([queue.name,
            queue.default && badge(_("Default"), "busy"), queue.restricted && badge(_("By grant"), "warn")],
        queue.description) },
        { label: _("Tier"), kind: "number", cell: ({ tier }) => number(tier) },
        { label: _("Sites"), cell: ({ sites }) => sites.join(", ") || _("All") },
        { label: _("Limit for a job"), cell: (queue) => amounts(queue.max_cpus, queue.max_time_s) },
        { label: _("Limit for a user"), cell: (queue) => amounts(queue.user_max_cpus, null, queue.user_max_jobs) },
        { label: _("When preempted"), cell: ({ preempt }) =>
            (preempt === "suspend" ? pgettext("when preempted", "Suspended") : _("Queued again")) },
        operator && { label: _("Actions"), kind: "buttons", cell: (queue) => button(_("Change"),
            () => edit(queue, list.reload), { kind: "small", name: _("Change %s", queue.name) }) },
    ], queues));
    const list = live(signal, (ended) => get("/v1/queues", {}, ended), render);
    return [
        heading(_("Queues"), { lead: _("A higher tier goes first, and may preempt a lower one."),
            actions: operator && button(_("Add a queue"), () => edit(null, list.reload), { icon: "plus" }) }),
        list.element,
    ];
}
