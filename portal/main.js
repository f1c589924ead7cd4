// Finds out who is signed in, and shows the page that the address names.
import { readAddress } from "./address.js";
import { Problem, call, get } from "./api.js";
import { fill, h } from "./dom.js";
import { _, loadLanguage } from "./i18n.js";
import { applicationPage } from "./pages/application.js";
import { auditPage } from "./pages/audit.js";
import { bookingsPage } from "./pages/bookings.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { newJobPage } from "./pages/new-job.js";
import { notificationsPage } from "./pages/notifications.js";
import { queuesPage } from "./pages/queues.js";
import { scriptPage } from "./pages/script.js";
import { sharesPage } from "./pages/shares.js";
import { signInPage } from "./pages/sign-in.js";
import { sitesPage } from "./pages/sites.js";
import { tokensPage } from "./pages/tokens.js";
import { usagePage } from "./pages/usage.js";
import { usersPage } from "./pages/users.js";
import { button, empty, errorNotice, heading, linkButton, notice, toast } from "./parts.js";
import { shell } from "./shell.js";
import { applyTheme } from "./theme.js";

/** @type {Map<string, (visit: Visit) => Child>} */
const PAGES = new Map(Object.entries({
    audit: auditPage,
    bookings: bookingsPage,
    jobs: (/** @type {Visit} */ visit) => (visit.id ? jobPage(visit) : jobsPage(visit)),
    new: (/** @type {Visit} */ visit) => (visit.id ? applicationPage(visit) : newJobPage(visit)),
    notifications: notificationsPage,
    queues: queuesPage,
    script: scriptPage,
    shares: sharesPage,
    sites: sitesPage,
    tokens: tokensPage,
    usage: usagePage,
    users: usersPage,
}));

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
/** @type {{ me: Me, frame: ReturnType<typeof shell> } | undefined} */
let session;
let visiting = new AbortController();

function leavePage() {
    visiting.abort();
    visiting = new AbortController();
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

function missingPage() {
    return [heading(_("Page not found")), h("div", { class: "card" },
        empty("search", _("There is no page at this address"), null,
            linkButton(_("Go to your jobs"), "#/jobs")))];
}

/** @param {Child} [message] Why */
function showSignIn(message) {
    session = undefined;
    leavePage();
    fill(app, signInPage(visiting.signal, message));
}

async function signOut() {
    await call("DELETE", "/v1/session");
    history.replaceState(null, "", "/");
    showSignIn(notice("good", _("You are signed out")));
}

/**
 * Resolves to why it was refused, if it was.
 * @param {string} link Its secret leaves the address before it is used
 */
async function redeem(link) {
    history.replaceState(null, "", "#/jobs");
    session = undefined;
    try {
        const { name } = await call("POST", "/v1/session", { link });
        toast(_("You are signed in as %s", name));
        return null;
    } catch (error) {
        return errorNotice(error);
    }
}

/** @param {Child} refusal Of a link. One that is opened twice does no harm while its session lasts */
async function openSession(refusal) {
    try {
        /** @type {Me} */
        const me = await get("/v1/whoami");
        session = { me, frame: shell(me, signOut) };
        fill(app, session.frame.element);
        if (refusal) toast(_("That link no longer works. You are still signed in as %s.", me.name), "warn");
    } catch (error) {
        if (error instanceof Problem && error.code === "unauthenticated") showSignIn(refusal);
        else fill(app, h("main", { class: "splash" }, errorNotice(error), button(_("Try again"), show)));
    }
}

async function show() {
    leavePage();
    const { signal } = visiting;
    const first = readAddress();
    const refusal = first.name === "sign-in" && first.id ? await redeem(first.id) : null;
    if (!session) await openSession(refusal);
    if (signal.aborted || !session) return;
    const { name, id, query } = readAddress();
    const { me, frame } = session;
    const page = ["", "sign-in", "sign-in-failed"].includes(name) ? "jobs" : name;
    frame.markCurrent(page);
    fill(frame.main, (PAGES.get(page) ?? missingPage)({ me, id, query, signal }));
    frame.main.focus({ preventScroll: true });
    scrollTo(0, 0);
}

addEventListener("unauthenticated", () => {
    if (session) showSignIn(notice("warn", _("Your session has ended"), _("Sign in again to go on.")));
});
applyTheme();
loadLanguage().then(() => {
    addEventListener("hashchange", show);
    return show();
});
