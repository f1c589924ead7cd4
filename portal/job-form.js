// What the two forms for a new job share: resources, placement, and sending it.
import { get, insist, keyer, url } from "./api.js";
import { h } from "./dom.js";
import { countInput, durationInput, field, fieldRow, input, memoryInput, named, select } from "./form.js";
import { period } from "./format.js";
import { _ } from "./i18n.js";
import { card, toast } from "./parts.js";
import { upload } from "./upload.js";

/** @typedef {{ queues: Queue[], sites: Site[], reservations: Reservation[] }} Choices */

/**
 * @param {AbortSignal} signal
 * @returns {Promise<Choices>}
 */
export async function loadChoices(signal) {
    const replies = await Promise.all(
        ["/v1/queues", "/v1/sites", "/v1/reservations"].map((path) => get(path, {}, signal)));
    return Object.assign({}, ...replies);
}

/**
 * As `grid submit --nodes --cpus`: a job of several tasks on each node keeps their size.
 * @param {JobRequest} request
 * @param {number} nodes 0 leaves it, and so for `cpus`
 * @param {number} cpus On each node
 * @returns {JobRequest}
 */
function reshape(request, nodes, cpus) {
    if (!nodes && !cpus) return {};
    const { tasks = 1, cpus_per_task: size = 1 } = request;
    const before = request.nodes ?? 1;
    const count = nodes || before;
    if (!request.tasks) return { nodes: nodes || undefined, cpus_per_task: cpus || undefined };
    if (!cpus && !request.nodes && !request.tasks_per_node && tasks > nodes) return { nodes };
    const keepsSize = tasks > before && cpus % size === 0;
    const each = !cpus ? request.tasks_per_node ?? (request.nodes ? Math.ceil(tasks / before) : 1)
        : keepsSize ? cpus / size : 1;
    return { nodes: count, tasks: count * each, tasks_per_node: each,
        cpus_per_task: cpus && !keepsSize ? cpus : request.cpus_per_task };
}

/**
 * Fields that outrank a template or a script where they are filled in.
 * @param {Visit} visit
 * @param {Choices} choices
 * @param {string} lead What an empty field means
 */
export function jobOptions({ me, query }, { queues, sites, reservations }, lead) {
    const unsaid = { placeholder: _("Default") };
    const name = input(unsaid);
    const [cpus, nodes, gpus] = [1, 1, 0].map((min) => countInput({ ...unsaid, min }));
    const memory = memoryInput(unsaid);
    const time = durationInput(null, unsaid);
    const queue = select([["", _("Default")], ...named(queues)]);
    const site = select([["", _("Wherever it starts first")], ...named(sites)]);
    const account = select([["", me.account ?? _("Default")],
        ...named((me.accounts ?? []).map((granted) => ({ name: granted })))]);
    const booking = select([["", _("None")], ...reservations.map(({ id, name: title, start, end }) =>
        /** @type {[string, string]} */ ([id, `${title ?? id}, ${period(start ?? "", end ?? "")}`]))],
    query.get("booking"));

    const element = card(_("Resources"), [
        h("small", {}, lead),
        fieldRow(field(_("CPUs per node"), cpus), field(_("Nodes"), nodes),
            field(_("GPUs per node"), gpus)),
        fieldRow(field(_("Memory per node"), memory.element),
            field(_("Time limit"), time.element, _("A shorter limit often starts sooner."))),
        fieldRow(field(_("Queue"), queue), field(_("Site"), site),
            account.length > 1 && field(_("Account"), account),
            booking.length > 1 && field(_("Booking"), booking)),
        field(_("Job name"), name),
    ]);

    /**
     * @param {Spec} spec
     * @returns {Spec}
     */
    function apply(spec) {
        const request = spec.request ?? {};
        return {
            ...spec,
            name: name.value.trim() || spec.name,
            queue: queue.value || spec.queue,
            account: account.value || spec.account,
            request: {
                ...request,
                cpus: undefined,
                ...reshape(request, Number(nodes.value), Number(cpus.value)),
                ...(memory.value() && { memory_mib: memory.value(), memory_per: "node" }),
                ...(gpus.value && { gpus: Number(gpus.value), gpus_per: "node" }),
                ...(time.value() && { time_s: time.value() }),
                ...(site.value && { sites: [site.value] }),
                ...(booking.value && { reservation: booking.value }),
            },
        };
    }
    return { element, apply };
}

/**
 * Makes a function that submits a job with its files, and goes to its page.
 * @param {AbortSignal} signal
 * @returns {(spec: Spec, uploads: Upload[], report: (progress: Child) => void) => Promise<void>}
 */
export function submitter(signal) {
    const keyed = keyer();
    return async (spec, uploads, report) => {
        // What would be refused anyway is refused before a long upload.
        if (uploads.length) await insist("POST", "/v1/jobs", { jobs: [spec], dry_run: true }, signal);
        const inputs = await upload(uploads, report, signal);
        const { jobs: [{ id }] } = await insist("POST", "/v1/jobs", { jobs: [keyed({ ...spec, inputs })] });
        toast(_("Job %s is submitted", id));
        if (!signal.aborted) location.hash = url`#/jobs/${id}`;
    };
}
