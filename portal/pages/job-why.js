// Why a job waits, site by site.
import { get, url } from "../api.js";
import { h } from "../dom.js";
import { moment, number, said } from "../format.js";
import { _ } from "../i18n.js";
import { live } from "../live.js";
import { badge, card, figures } from "../parts.js";
import { table, twoLines } from "../table.js";

const REFRESH_MS = 10000; // each question costs the scheduler a forecast

/** @param {Forecast["sites"][number]} site */
function verdict({ verdict: when, room_at: room }) {
    if (when === "now") return badge(_("Has room"), "good");
    if (when === "later") return badge(room ? _("Room by %s", moment(room)) : _("Later"), "warn");
    return when === "away" ? badge(_("Away")) : badge(_("Cannot run it"), "bad");
}

/** @param {{ reason: string | null, forecast: Forecast | null }} answer */
function explain({ reason, forecast }) {
    if (!forecast) return h("p", {}, said(reason) || _("The scheduler has yet to look at it."));
    const { expected_start: start, expected_site: site, jobs_ahead: ahead, policies, sites } = forecast;
    return [
        figures([
            [_("Expected start"), start ? moment(start) : _("Not known")],
            [_("Expected site"), site ?? _("Not known")],
            [_("Jobs ahead"), number(ahead)],
        ]),
        h("small", {}, _("This assumes that every job takes its whole time limit, and that no new job comes.")),
        reason && h("strong", {}, said(reason)),
        policies.map((policy) => h("p", {}, twoLines(said(policy.reason), said(policy.advice)))),
        table(_("Sites"), [
            { label: _("Site"), kind: "main", cell: ({ name }) => name },
            { label: _("Outlook"), cell: verdict },
            { label: _("Reason"), kind: "wide", cell: (one) =>
                (one.reason ? twoLines(said(one.reason), said(one.advice)) : null) },
        ], sites),
    ];
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
export function whyCard(id, signal) {
    const load = (/** @type {AbortSignal} */ ended) => get(url`/v1/jobs/${id}/why`, {}, ended);
    return card(_("Why it waits"), live(signal, load, explain, REFRESH_MS).element);
}
