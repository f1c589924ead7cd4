// Where one is told of one's jobs and bookings, and what has been sent there.
import { Problem, call, get, url } from "../api.js";
import { ask, confirmFirst, tell } from "../dialog.js";
import { h } from "../dom.js";
import { field, input, select } from "../form.js";
import { moment, said } from "../format.js";
import { _, fromCentre } from "../i18n.js";
import { live } from "../live.js";
import { badge, button, card, copyable, empty, heading, toast } from "../parts.js";
import { table, twoLines } from "../table.js";

const REFRESH_MS = 15000;
const RECENT = 20;

/**
 * @typedef {{ name: string, to: string, about: string, failure: string | null }} Destination
 * @typedef {object} Message
 * @property {string} to
 * @property {"pending" | "sent" | "failed"} state
 * @property {string} summary
 * @property {string | null} error
 * @property {string} created_at
 * @typedef {() => Promise<void>} Reload
 */

/** @returns {[string, string][]} */
function subjects() {
    return [["all", _("Jobs and bookings")], ["jobs", _("Jobs")], ["reservations", _("Bookings")]];
}

/** @param {Reload} reload */
async function add(reload) {
    const to = input({ required: true, autocapitalize: "off" });
    const about = select(subjects());
    const made = await ask(_("Add an address"), [
        field(_("Address"), to, _("An email address, or the https URL of a webhook")),
        field(_("About"), about),
    ], _("Add"), () => call("POST", "/v1/destinations", { to: to.value.trim(), about: about.value }));
    if (!made) return;
    await Promise.all([reload(), made.secret && tell(_("The webhook's secret"),
        h("p", {}, _("Each call is signed with it. Copy it now, since it is not shown again.")),
        copyable(made.secret))]);
}

/**
 * @param {Destination} destination
 * @param {Reload} reload
 */
function actions({ name, to }, reload) {
    const path = url`/v1/destinations/${name}`;
    async function test() {
        /** @type {Message} */
        const { state, error } = await call("POST", `${path}/test`);
        await reload();
        if (state === "failed") throw new Problem("unreachable", fromCentre(error ?? ""));
        toast(state === "sent" ? _("The test was delivered") : _("The test is on its way"));
    }
    const remove = () => confirmFirst(_("Remove %s?", to), _("Nothing more is sent there."), _("Remove"),
        () => call("DELETE", path).then(reload));
    return [button(_("Send a test"), test, { kind: "small", name: _("Send a test to %s", to) }),
        button(_("Remove"), remove, { kind: "small wary", name: _("Remove %s", to) })];
}

/** @param {Message[]} messages */
function recent(messages) {
    return card(_("Recent messages"), table(_("Recent messages"), [
        { label: _("Message"), kind: "main", cell: ({ summary, error }) =>
            twoLines(said(summary), said(error)) },
        { label: _("State"), cell: ({ state }) => (state === "sent" ? badge(_("Sent"), "good")
            : state === "failed" ? badge(_("Failed"), "bad") : badge(_("Waiting"), "warn")) },
        { label: _("Address"), kind: "wide", cell: ({ to }) => to },
        { label: _("When"), kind: "number", cell: ({ created_at: at }) => moment(at) },
    ], messages));
}

/** @param {Visit} visit */
export function notificationsPage({ me, signal }) {
    /** @type {(ended: AbortSignal) => Promise<[{ destinations: Destination[] }, { notifications: Message[] }]>} */
    const load = (ended) => Promise.all([get("/v1/destinations", {}, ended),
        get("/v1/notifications", { user: me.name, limit: RECENT }, ended)]);

    /** @type {import("../live.js").Live} */
    const list = live(signal, load, ([{ destinations }, { notifications }]) => [
        h("div", { class: "card" }, !destinations.length
            ? empty("bell", _("No addresses yet"), _("Add one, and you need not keep checking on your jobs."))
            : table(_("Addresses"), [
                { label: _("Address"), kind: "main", cell: ({ to, failure }) =>
                    twoLines(to, said(failure)) },
                { label: _("About"), cell: ({ about }) => new Map(subjects()).get(about) },
                { label: _("Actions"), kind: "buttons", cell: (destination) => actions(destination, list.reload) },
            ], destinations)),
        notifications.length > 0 && recent(notifications),
    ], REFRESH_MS);
    return [
        heading(_("Notifications"), { lead: _("Hear by email or webhook when a job ends or a booking changes."),
            actions: button(_("Add an address"), () => add(list.reload), { icon: "plus" }) }),
        list.element,
    ];
}
