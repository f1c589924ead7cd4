// What the two forms for a new job share: resources, placement, and sending it.
import { get, getReservations, insist, keyer, url } from "./api.js";
import { h, styled } from "./dom.js";
import { countInput, durationInput, field, fieldRow, input, memoryInput, named, select } from "./form.js";
import { period, said } from "./format.js";
import { _ } from "./i18n.js";
import { card, toast } from "./parts.js";
import { reshape } from "./shape.js";
import { upload } from "./upload.js";

/** @typedef {{ queues: Queue[], sites: Site[], reservations: Reservation[], destinations: unknown[] }} Choices */

/**
 * @param {AbortSignal} signal
 * @returns {Promise<Choices>}
 */
export async function loadChoices(signal) {
    const replies = await Promise.all([getReservations(signal),
        ...["queues", "sites", "destinations"].map((name) => get(`/v1/${name}`, {}, signal))]);
    return Object.assign({}, ...replies);
}

/**
 * Fields that outrank a template or a script where they are filled in.
 * @param {Visit} visit
 * @param {Choices} choices
 * @param {string} lead What an empty field means
 * @param {Record<string, string>} [usual] A template's resources
 */
export function jobOptions({ me, query }, { queues, sites, reservations, destinations }, lead, usual = {}) {
    const unsaid = (/** @type {string | undefined} */ value) =>
        ({ placeholder: value && !value.includes("$") ? _("Default: %s", value) : _("Default") });
    const name = input({ placeholder: _("Optional") });
    const [cpus, nodes] = [countInput(unsaid(usual.cpus)), countInput(unsaid(usual.nodes))];
    const gpus = countInput({ ...unsaid(usual.gpus), min: 0 });
    const memory = memoryInput(unsaid(usual.memory));
    const time = durationInput(null, unsaid(usual.time));
    const queue = select([["", _("Default")], ...named(queues)]);
    const site = select([["", _("Wherever it starts first")], ...named(sites)]);
    const account = select([["", me.account ?? _("Default")],
        ...named((me.accounts ?? []).map((granted) => ({ name: granted })))]);
    const booking = select([["", _("None")], ...reservations.map(({ id, name: title, start, end }) =>
        /** @type {[string, string]} */ ([id, `${title ?? id}, ${period(start, end)}`]))],
    query.get("booking"));

    const notify = select([["", _("Default")], ["end", _("When it ends")], ["fail", _("If it fails")],
        ["begin,end", _("When it starts and ends")]]);

    const element = card(_("Resources"), [
        h("small", {}, lead),
        styled(fieldRow(field(_("CPUs per node"), cpus), field(_("Nodes"), nodes), field(_("GPUs per node"), gpus)),
            { least: "5.75rem" }),
        fieldRow(field(_("Memory per node"), memory.element),
            field(_("Time limit"), time.element, _("A shorter limit often starts sooner."))),
        fieldRow(field(_("Queue"), queue), field(_("Site"), site),
            account.length > 1 && field(_("Account"), account),
            booking.length > 1 && field(_("Booking"), booking)),
        fieldRow(field(_("Job name"), name), destinations.length > 0 && field(_("Notify me"), notify)),
    ]);

    /**
     * @param {Spec} spec
     * @returns {Spec}
     */
    function apply(spec) {
        return {
            ...spec,
            name: name.value.trim() || spec.name,
            queue: queue.value || spec.queue,
            account: account.value || spec.account,
            notify: notify.value ? { ...spec.notify, on: notify.value.split(",") } : spec.notify,
            request: {
                ...reshape(spec.request ?? {}, Number(nodes.value), Number(cpus.value)),
                cpus: undefined,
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
        const { jobs: [{ id, note }], notes = [] } =
            await insist("POST", "/v1/jobs", { jobs: [keyed({ ...spec, inputs })] });
        toast(_("Job %s is submitted", id));
        for (const text of [note, ...notes].filter(Boolean)) toast(said(text), "warn");
        if (!signal.aborted) location.hash = url`#/jobs/${id}`;
    };
}
