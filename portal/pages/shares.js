// The share tree: what each account and user is entitled to, against what they have received.
import { get } from "../api.js";
import { h, styled } from "../dom.js";
import { amount, duration, number, percent } from "../format.js";
import { _ } from "../i18n.js";
import { icon } from "../icons.js";
import { live } from "../live.js";
import { badge, heading, meter } from "../parts.js";
import { table } from "../table.js";

const REFRESH_MS = 30000;

/**
 * @param {{ shares: Share[], half_life_s: number, value_weight: number }} tree
 * @param {Me} me
 */
function render({ shares, half_life_s: halfLife, value_weight: valueWeight }, me) {
    const scale = shares.reduce((most, node) => Math.max(most, node.entitled, node.received), 0) || 1;
    const branch = (/** @type {Share} */ { name, kind, depth }) => styled(h("span", { class: "branch" },
        icon(kind === "account" ? "folder" : "user"),
        h("span", { class: "unseen" },
            kind === "account" ? _("Account at level %d", depth) : _("User at level %d", depth)),
        name, kind === "user" && name === me.name && badge(_("You"), "busy")), { depth: depth - 1 });
    return [
        h("div", { class: "card" }, table(_("Shares"), [
            { label: _("Account or user"), kind: "main", cell: branch },
            { label: _("Shares"), kind: "number", cell: (node) => number(node.shares) },
            valueWeight > 0 && { label: _("Favour by user value"), kind: "number",
                cell: ({ favour }) => (favour ? `× ${number(favour, 2)}` : null) },
            { label: _("Entitled"), kind: "number", cell: (node) => percent(node.entitled) },
            { label: _("Received"), kind: "number", cell: (node) => percent(node.received) },
            { label: _("Received against entitled"), kind: "wide",
                cell: (node) => meter(node.received / scale, node.entitled / scale) },
            { label: _("Recent CPU hours"), kind: "number", cell: (node) => amount(node.usage_s / 3600) },
            { label: _("Running jobs"), kind: "number", cell: (node) => number(node.running_jobs) },
        ], shares)),
        h("small", {}, _("The bar is what was received, and the line what is due. Past use counts half after %s.",
            duration(halfLife))),
    ];
}

/** @param {Visit} visit */
export function sharesPage({ me, signal }) {
    return [
        heading(_("Shares"), { lead: _("Those who have received less than their share go first.") }),
        live(signal, (ended) => get("/v1/shares", {}, ended), (tree) => render(tree, me), REFRESH_MS).element,
    ];
}
