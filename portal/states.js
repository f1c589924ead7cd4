// What the API's states are called.
import { _ } from "./i18n.js";
import { badge } from "./parts.js";

export const WAITING = ["pending", "held", "dispatched"];
export const STARTED = ["running", "suspended"];
export const FINAL = ["completed", "failed", "timeout", "cancelled"];

/** @returns {Record<string, [string, Tone]>} Those of jobs, then sites, bookings and users */
function states() {
    return {
        pending: [_("Waiting"), "warn"],
        held: [_("On hold"), "plain"],
        dispatched: [_("Starting"), "busy"],
        running: [_("Running"), "busy"],
        suspended: [_("Suspended"), "warn"],
        completed: [_("Completed"), "good"],
        failed: [_("Failed"), "bad"],
        timeout: [_("Timed out"), "bad"],
        cancelled: [_("Cancelled"), "plain"],

        up: [_("Up"), "good"],
        draining: [_("Draining"), "warn"],
        paused: [_("Paused"), "warn"],
        quarantined: [_("Quarantined"), "bad"],
        unreachable: [_("Unreachable"), "bad"],

        confirmed: [_("Confirmed"), "good"],
        active: [_("Active"), "good"],
        degraded: [_("Degraded"), "bad"],
        deleting: [_("Being cancelled"), "plain"],

        invited: [_("Invited"), "busy"],
        revoked: [_("Revoked"), "bad"],
        expired: [_("Expired"), "plain"],
    };
}

/** @param {string} state */
export function stateName(state) {
    return states()[state]?.[0] ?? state;
}

/** @param {string} state */
export function stateBadge(state) {
    return badge(stateName(state), states()[state]?.[1]);
}
