// The audit log: what operators did, and the sign-ins that were refused.
import { get } from "../api.js";
import { h } from "../dom.js";
import { moment, said } from "../format.js";
import { _ } from "../i18n.js";
import { PAGE_SIZE, paged } from "../paging.js";
import { badge, empty, heading, segments } from "../parts.js";
import { table, twoLines } from "../table.js";

const REQUEST_CHARACTERS = 300;

/**
 * @typedef {object} Entry
 * @property {string} at
 * @property {string | null} actor
 * @property {string | null} address
 * @property {string | null} action
 * @property {object | string | null} request
 * @property {"unknown" | "done" | "failed" | "refused"} outcome
 * @property {string | null} cause
 * @property {number} count
 */

/** @param {Entry} entry */
function outcomeBadge({ outcome, count }) {
    if (outcome === "refused") return badge(count > 1 ? _("Refused %d times", count) : _("Refused"), "bad");
    if (outcome === "unknown") return badge(_("Not known"));
    return outcome === "done" ? badge(_("Done"), "good") : badge(_("Failed"), "warn");
}

/** @param {Entry} entry */
function what({ action, request, cause }) {
    const text = typeof request === "string" ? request
        : Object.entries(request ?? {}).map(([name, value]) => `${name}: ${JSON.stringify(value)}`).join(", ");
    const short = text.length > REQUEST_CHARACTERS ? `${text.slice(0, REQUEST_CHARACTERS)}…` : text;
    return [action ?? _("Several requests"),
        text && h("small", {}, h("code", {}, short)),
        cause && h("small", {}, said(cause))];
}

/** @param {Entry[]} entries */
function render(entries) {
    if (!entries.length) return empty("audit", _("No records match"));
    return table(_("Audit log"), [
        { label: _("Action"), kind: "main", cell: what },
        { label: _("Outcome"), cell: outcomeBadge },
        { label: _("Who"), cell: ({ actor, address }) => twoLines(actor ?? _("Not known"), address) },
        { label: _("When"), kind: "number", cell: ({ at }) => moment(at) },
    ], entries);
}

/** @param {Visit} visit */
export function auditPage(visit) {
    const { query } = visit;
    const list = paged(visit, async (after, signal) => {
        const { records, next } = await get("/v1/audit",
            { kind: query.get("kind"), search: query.get("search"), after, limit: PAGE_SIZE }, signal);
        return { rows: records, next };
    }, render);
    return [
        heading(_("Audit log"), { lead: _("Every action of an operator, and every sign-in that was refused.") }),
        h("div", { class: "toolbar", role: "search" },
            list.searchBox(_("Search the log")),
            segments(_("Kind"), [["", _("All")], ["action", _("Actions")], ["refusal", _("Refusals")]],
                query.get("kind") ?? "", (kind) => list.filter({ kind }))),
        list.element,
    ];
}
