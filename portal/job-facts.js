// What is said of a job, in a list and on its page.
import { duration, mebibytes } from "./format.js";
import { _, ngettext, pgettext } from "./i18n.js";

/**
 * Null unless it has started.
 * @param {Job} job
 */
export function runTime({ started_at: start, finished_at: end }) {
    return start && duration(((end ? Date.parse(end) : Date.now()) - Date.parse(start)) / 1000);
}

/**
 * Changes while any of the jobs runs, so that its run time is drawn anew.
 * @param {Job[]} jobs
 */
export function runningClock(jobs) {
    return jobs.some((job) => job.started_at && !job.finished_at) && Date.now();
}

/** @param {JobRequest} request */
function processors({ cpus = 1, nodes }) {
    const count = ngettext("%d CPU", "%d CPUs", cpus, cpus);
    return nodes && nodes > 1 ? _("%s on %d nodes", count, nodes) : count;
}

/**
 * @param {JobRequest} request
 * @returns {[string, Child][]}
 */
export function requestFacts(request) {
    const { memory_mib: memory, memory_per: memoryPer, gpus, gpus_per: gpusPer, time_s: time } = request;
    const each = (/** @type {string | undefined} */ unit, /** @type {string} */ text) => ({
        node: _("%s per node", text),
        cpu: _("%s per CPU", text),
        gpu: _("%s per GPU", text),
        task: _("%s per task", text),
    }[unit ?? "node"] ?? text);
    return [
        [pgettext("resources", "Size"), processors(request)],
        [_("Memory"), memory ? each(memoryPer, mebibytes(memory)) : null],
        [_("GPUs"), gpus ? each(gpusPer, String(gpus)) : null],
        [_("Time limit"), time ? duration(time) : null],
    ];
}
