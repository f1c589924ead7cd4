// Booking CPUs ahead on a calendar of free capacity, and the bookings that stand.
import { Problem, get, getReservations, insist, keyer, url, withQuery } from "../api.js";
import { confirmFirst } from "../dialog.js";
import { fill, h, refill, styled } from "../dom.js";
import { checkbox, countInput, durationInput, field, fieldRow, form, input, named, select } from "../form.js";
import { HOUR_MS, day, inputTime, period, said } from "../format.js";
import { _, ngettext, pgettext } from "../i18n.js";
import { live } from "../live.js";
import { button, card, empty, heading, linkButton, toast } from "../parts.js";
import { stateBadge } from "../states.js";
import { table, twoLines } from "../table.js";
import { DAYS, calendar } from "./calendar.js";

const REFRESH_MS = 15000;

/**
 * Local midnight, some days from today.
 * @param {number} days
 */
function midnight(days) {
    const now = new Date();
    return new Date(now.getFullYear(), now.getMonth(), now.getDate() + days);
}

/**
 * @param {Reservation[]} reservations
 * @param {Me} me
 * @param {() => Promise<unknown>} reload
 */
function bookingTable(reservations, me, reload) {
    const title = (/** @type {Reservation} */ { id, name }) => name ?? _("Booking %s", id);
    const cancel = (/** @type {Reservation} */ booking) => confirmFirst(_("Cancel \"%s\"?", title(booking)),
        _("Its CPUs go to others, and the jobs in it are cancelled."), _("Cancel booking"),
        () => insist("DELETE", url`/v1/reservations/${booking.id}`).then(reload));
    const repeats = { daily: _("Every day"), weekly: _("Every week") };
    return table(_("Bookings"), [
        { label: _("Name"), kind: "main", cell: (booking) =>
            twoLines(title(booking), said(booking.reason)) },
        { label: _("State"), cell: ({ state }) => stateBadge(state) },
        { label: _("When"), cell: ({ start, end, repeat }) =>
            start && end && twoLines(period(start, end), repeat && repeats[repeat]) },
        { label: pgettext("resources", "Size"), cell: ({ parts }) => parts.map(({ site, cpus }) =>
            ngettext("%d CPU at %s", "%d CPUs at %s", cpus, cpus, site)).join(", ") },
        me.role === "operator" && { label: _("User"), cell: ({ user }) => user },
        { label: _("Actions"), kind: "buttons", cell: (booking) => [
            linkButton(_("Run a job in it"), withQuery("#/new", { booking: booking.id }), { kind: "small" }),
            (me.role === "operator" || booking.user === me.name) && button(_("Cancel"), () => cancel(booking),
                { kind: "small wary", name: _("Cancel \"%s\"", title(booking)) })] },
    ], reservations);
}

/**
 * @param {Site[]} sites
 * @param {() => void} changed
 * @param {() => Promise<unknown>} booked
 */
function bookingForm(sites, changed, booked) {
    const nextHour = new Date(new Date().setMinutes(60, 0, 0));
    const site = select([["", _("Any site")], ...named(sites)]);
    const cpus = countInput({ value: 1, required: true });
    const start = input({ type: "datetime-local", value: inputTime(nextHour), required: true });
    const earliest = checkbox(_("As soon as there is room"), false);
    const length = durationInput(3600, { required: true });
    const name = input({ placeholder: _("Optional") });
    let keyed = keyer();

    /** @returns {[number, number]} Not numbers while the start is open */
    function span() {
        const from = earliest.box.checked ? NaN : new Date(start.value).getTime();
        return [from, from + 1000 * (length.value() ?? 0)];
    }

    async function book() {
        const [from] = span();
        const thisHour = from <= Date.now() && from > Date.now() - HOUR_MS;
        /** @type {Reservation} */
        const booking = await insist("POST", "/v1/reservations", keyed({
            name: name.value.trim() || undefined,
            parts: [{ site: site.value || undefined, cpus: Number(cpus.value) }],
            start: earliest.box.checked ? "earliest" : thisHour ? "now" : new Date(from).toISOString(),
            duration_s: length.value(),
            zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
        }));
        keyed = keyer(); // it is decided, so the same wish again is a new one
        if (booking.refusal) throw Problem.from(booking.refusal);
        toast(booking.state === "pending" ? _("Booking %s waits for its site to confirm it", booking.id)
            : _("Booked for %s", period(booking.start, booking.end)));
        await booked();
    }

    const element = form([
        styled(fieldRow(field(_("CPUs"), cpus), field(_("Site"), site)), { least: "7rem" }),
        field(_("Start"), start, _("In your time zone, %s", Intl.DateTimeFormat().resolvedOptions().timeZone)),
        earliest.element,
        field(_("Length"), length.element),
        field(_("Name"), name),
    ], _("Book"), book);
    earliest.box.addEventListener("change", () => start.toggleAttribute("disabled", earliest.box.checked));
    element.addEventListener("input", changed);
    element.addEventListener("change", changed);

    /** @type {(from: number, to?: number) => void} */
    function choose(from, to) {
        if (earliest.box.checked) earliest.box.click();
        start.value = inputTime(new Date(Math.max(from, Date.now())));
        if (to) length.set((to - from) / 1000);
        changed();
    }
    return { element, site, cpus, span, choose };
}

/**
 * A booking lies at one site, so without a choice the roomiest counts.
 * @param {Timeline} timeline
 * @param {string} chosen
 */
function capacity(timeline, chosen) {
    const sites = timeline.sites.filter(({ name }) => !chosen || name === chosen);
    const free = (/** @type {number} */ time) => Math.max(0, ...sites.map(({ steps }) =>
        steps[Math.floor((time - Date.parse(steps[0].start)) / HOUR_MS)]?.free ?? 0));
    return { free, capacity: Math.max(0, ...sites.map(({ cpus }) => cpus)) };
}

/**
 * @param {Visit} visit
 * @param {Site[]} sites
 */
function planner({ me, signal }, sites) {
    const wish = bookingForm(sites, () => paint(), () => plan.reload());
    const list = h("div", { class: "stack" });
    const range = h("span", { class: "quiet-text", role: "status" });
    const earlier = button("", () => turn(-DAYS), { kind: "small", icon: "left", name: _("Previous week") });
    const later = button("", () => turn(DAYS), { kind: "small", icon: "right", name: _("Next week") });
    let offset = 0;
    let week = calendar(midnight(0), wish.choose);
    let paint = () => {};

    /** @param {number} days */
    async function turn(days) {
        offset = Math.max(0, offset + days);
        week = calendar(midnight(offset), wish.choose);
        await plan.reload();
    }

    /** @type {(ended: AbortSignal) => Promise<[Timeline, { reservations: Reservation[] }]>} */
    const load = (ended) => Promise.all([
        get("/v1/timeline", { step_s: 3600, steps: DAYS * 24 + 1, from: new Date(Math.max(
            midnight(offset).getTime(), new Date().setMinutes(0, 0, 0))).toISOString() }, ended),
        getReservations(ended)]);

    const plan = live(signal, load, ([timeline, { reservations }]) => {
        paint = () => week.paint({
            ...capacity(timeline, wish.site.value),
            wanted: Number(wish.cpus.value) || 1,
            chosen: wish.span(),
            booked: reservations.filter(({ user }) => user === me.name)
                .map(({ start, end }) => [Date.parse(start ?? ""), Date.parse(end ?? "")]),
        });
        paint();
        earlier.disabled = offset === 0;
        fill(range, `${day(midnight(offset))} – ${day(midnight(offset + DAYS - 1))}`);
        refill(list, reservations.length > 0
            && card(_("Upcoming"), bookingTable(reservations, me, plan.reload)));
        return week.element;
    }, REFRESH_MS);

    return [list, h("div", { class: "columns" },
        card(_("Free CPUs"), [plan.element, h("div", { class: "legend" },
            h("span", { class: "key room" }, _("Enough")),
            h("span", { class: "key full" }, _("Too few")),
            h("span", { class: "key chosen" }, _("Your choice")),
            h("span", { class: "key booked" }, _("Booked by you")))], [range, earlier, later]),
        card(_("New booking"), [
            h("small", {}, _("Pick an hour in the calendar, or drag over several.")), wish.element]))];
}

/** @param {Visit} visit */
export function bookingsPage(visit) {
    return [
        heading(_("Bookings"), { lead: _("Book CPUs for a set time, and your jobs start without waiting.") }),
        live(visit.signal, (signal) => get("/v1/sites", {}, signal), ({ sites }) => (sites.length
            ? planner(visit, sites)
            : h("div", { class: "card" }, empty("calendar", _("There is nothing to book yet"),
                _("No site has joined the federation."))))).element,
    ];
}
