// For those who are not signed in: the providers, and how to get a link.
import { readAddress } from "../address.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { _ } from "../i18n.js";
import { live } from "../live.js";
import { copyable, linkButton, notice } from "../parts.js";
import { brand, preferences } from "../shell.js";

/** A provider's sign-in that fails comes back to #/sign-in-failed/CODE. */
function providerFailure() {
    const { name, id: code } = readAddress();
    if (name !== "sign-in-failed") return null;
    history.replaceState(null, "", "/");
    if (code === "unauthenticated") {
        return notice("bad", _("That sign-in was refused"),
            _("If this is your first visit, ask an operator to link your identity to a user."));
    }
    return notice("bad", _("The sign-in could not be completed"), _("Try again in a moment."));
}

/** @param {{ providers: { title: string, sign_in_url: string }[] }} reply */
function ways({ providers }) {
    return [
        providers.map(({ title, sign_in_url: href }) =>
            linkButton(_("Sign in with %s", title), href, { kind: "primary" })),
        h("p", { class: "quiet-text" }, providers.length
            ? _("Or run this command, and open the link that it prints.")
            : _("Run this command, and open the link that it prints.")),
        copyable("grid portal"),
    ];
}

/**
 * @param {AbortSignal} signal
 * @param {Child} [message]
 */
export function signInPage(signal, message) {
    document.title = `${_("Sign in")} · Gridspan`;
    return h("main", { class: "splash door" },
        brand(),
        h("div", { class: "card" },
            h("h1", {}, _("Sign in")),
            message ?? providerFailure(),
            live(signal, (ended) => get("/v1/providers", {}, ended), ways).element),
        preferences());
}
