// The frame around every page: the menu, and who is signed in.
import { h } from "./dom.js";
import { select } from "./form.js";
import { LANGUAGES, _, switchLanguage } from "./i18n.js";
import { icon } from "./icons.js";
import { button, linkButton } from "./parts.js";
import { themeChoice } from "./theme.js";

/** @typedef {[page: string, symbol: import("./icons.js").IconName, label: string]} Entry */

/**
 * @param {Me} me
 * @returns {[title: string, entries: Entry[]][]}
 */
function menu(me) {
    /** @type {ReturnType<typeof menu>} */
    const groups = [
        [_("Work"), [
            ["jobs", "jobs", _("Jobs")],
            ["bookings", "calendar", _("Bookings")],
            ["usage", "usage", _("Usage")],
            ["notifications", "bell", _("Notifications")],
            ["tokens", "key", _("API tokens")],
        ]],
        [_("Federation"), [
            ["sites", "sites", _("Sites")],
            ["queues", "queues", _("Queues")],
            ["shares", "shares", _("Shares")],
        ]],
    ];
    if (me.role === "operator") {
        groups.push([_("Administration"), [
            ["users", "user", _("Users")],
            ["audit", "audit", _("Audit log")],
        ]]);
    }
    return groups;
}

export function brand() {
    return h("a", { class: "brand", href: "#/jobs" },
        h("img", { src: "/portal/icon.svg", alt: "", width: 28, height: 28 }), "Gridspan");
}

export function preferences() {
    return h("div", { class: "preferences" }, themeChoice(), languageChoice());
}

function languageChoice() {
    const choice = select(LANGUAGES, document.documentElement.lang, { "aria-label": _("Language") });
    choice.addEventListener("change", () => switchLanguage(choice.value));
    return choice;
}

/**
 * @param {Me} me
 * @param {() => Promise<void>} signOut
 */
export function shell(me, signOut) {
    const main = h("main", { tabindex: -1 });
    const toggle = button("", () => setOpen(toggle.getAttribute("aria-expanded") !== "true"),
        { kind: "quiet", icon: "menu", name: _("Menu") });
    const nav = h("nav", { "aria-label": _("Pages") }, menu(me).map(([title, entries]) =>
        h("div", { role: "group", "aria-label": title },
            h("p", { "aria-hidden": "true" }, title),
            entries.map(([page, symbol, label]) =>
                h("a", { href: `#/${page}` }, icon(symbol), label)))));
    const side = h("aside", { class: "side" },
        h("div", { class: "top" }, brand(), toggle),
        h("div", { class: "drawer" },
            linkButton(_("New job"), "#/new", { kind: "primary", icon: "plus" }),
            nav,
            preferences(),
            h("div", { class: "me" },
                h("span", { class: "avatar", "aria-hidden": "true" }, me.name.charAt(0)),
                h("span", { class: "who" }, me.name,
                    h("small", {}, me.role === "operator" ? _("Operator") : me.account ?? _("User"))),
                button("", signOut, { kind: "quiet", icon: "signOut", name: _("Sign out") }))));

    /** @param {boolean} open On a phone, where the menu folds away */
    function setOpen(open) {
        toggle.setAttribute("aria-expanded", String(open));
        side.classList.toggle("open", open);
    }

    /** @param {string} page */
    function markCurrent(page) {
        setOpen(false);
        for (const link of nav.querySelectorAll("a"))
            link.setAttribute("aria-current", link.hash === `#/${page}` ? "page" : "false");
    }

    nav.addEventListener("click", () => setOpen(false));
    const skip = button(_("Skip to the content"), () => main.focus(), { kind: "skip" });
    return { element: h("div", { class: "shell" }, skip, side, main), main, markCurrent };
}
