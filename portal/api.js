// Calls the API with the session's cookie.
import { _, fromCentre } from "./i18n.js";

const RETRY_PAUSES_MS = [300, 1200];
const PASSING = ["unreachable", "unavailable", "rate_limited"];

/** A refusal or failure, in the user's language. */
export class Problem extends Error {
    /**
     * @param {string} code
     * @param {string} message
     * @param {string[]} [notes] Its detail and hint
     */
    constructor(code, message, notes = []) {
        super(message);
        this.code = code;
        this.notes = notes;
    }

    /** @param {Refusal} refusal */
    static from({ code, message, detail, hint }) {
        // For what is missing the hint is a command that lists such things, which the menu does here.
        const notes = [detail, code !== "not_found" && hint].flatMap((note) => (note ? [fromCentre(note)] : []));
        return new Problem(code, fromCentre(message), notes);
    }
}

/**
 * Whether the same request may succeed later.
 * @param {unknown} error
 */
export function isPassing(error) {
    return error instanceof Problem && PASSING.includes(error.code);
}

/**
 * Resolves after a time, or as soon as `signal` ends.
 * @param {number} ms
 * @param {AbortSignal} [signal]
 * @returns {Promise<void>}
 */
export function pause(ms, signal) {
    return new Promise((resolve) => {
        const end = () => {
            clearTimeout(timer);
            signal?.removeEventListener("abort", end);
            resolve();
        };
        const timer = setTimeout(end, ms);
        signal?.addEventListener("abort", end);
    });
}

/**
 * @param {string} path
 * @param {Query} [query] What is empty is left out
 */
export function withQuery(path, query = {}) {
    const pairs = Object.entries(query)
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
    return pairs.length ? `${path}?${pairs.join("&")}` : path;
}

/**
 * A tag for templates, which escapes each value as one part of a path.
 * @param {TemplateStringsArray} fixed
 * @param {...string} values
 */
export function url(fixed, ...values) {
    return String.raw(fixed, ...values.map(encodeURIComponent));
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body] A Blob goes as it is, and the rest as JSON
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function call(method, path, body, signal) {
    const raw = body instanceof Blob;
    const type = raw ? "application/octet-stream" : "application/json";
    let response, reply;
    try {
        response = await fetch(path, {
            method,
            signal,
            headers: { "Gridspan-Portal": "1", ...(body && { "Content-Type": type }) },
            body: raw ? body : JSON.stringify(body),
        });
        reply = await response.json();
    } catch (error) {
        if (signal?.aborted) throw error;
        throw new Problem("unreachable", _("Gridspan could not be reached"),
            [_("Check your connection. Jobs that were submitted carry on.")]);
    }
    if (response.ok) return reply;
    if (reply.error.code === "unauthenticated") dispatchEvent(new Event("unauthenticated"));
    throw Problem.from(reply.error);
}

/**
 * As call(), for a request that is safe to repeat: it rides out a short outage.
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @param {AbortSignal} [signal]
 */
export async function insist(method, path, body, signal) {
    for (const ms of RETRY_PAUSES_MS) {
        try {
            return await call(method, path, body, signal);
        } catch (error) {
            if (!isPassing(error)) throw error;
        }
        await pause(ms, signal);
    }
    return call(method, path, body, signal);
}

/**
 * @param {string} path
 * @param {Query} [query]
 * @param {AbortSignal} [signal]
 */
export function get(path, query, signal) {
    return insist("GET", withQuery(path, query), undefined, signal);
}

/**
 * Every page of /v1/reservations.
 * @param {AbortSignal} signal
 */
export async function getReservations(signal) {
    /** @type {Reservation[]} */
    const reservations = [];
    let after;
    do {
        /** @type {{ reservations: Reservation[], next: string | null }} */
        const page = await get("/v1/reservations", { after }, signal);
        reservations.push(...page.reservations);
        after = page.next;
    } while (after);
    return { reservations };
}

/**
 * Makes a function that adds a `key` to a request. The same request gets the same key again, so
 * that sending it once more after a lost reply makes nothing twice.
 */
export function keyer() {
    /** @type {Map<string, string>} */
    const keys = new Map();
    return (/** @type {object} */ request) => {
        const text = JSON.stringify(request);
        const key = keys.get(text) ?? crypto.randomUUID();
        keys.set(text, key);
        return { ...request, key };
    };
}
