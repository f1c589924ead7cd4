// The choice between the applications and a script of one's own.
import { get, url, withQuery } from "../api.js";
import { h } from "../dom.js";
import { _, fromTemplate } from "../i18n.js";
import { icon } from "../icons.js";
import { live } from "../live.js";
import { empty, heading } from "../parts.js";

/**
 * @param {string} href
 * @param {import("../icons.js").IconName} symbol
 * @param {string} title
 * @param {string} text
 * @param {string} note
 */
function tile(href, symbol, title, text, note) {
    return h("a", { class: "card", href },
        icon(symbol), h("strong", {}, title), h("p", {}, text), h("small", {}, note));
}

/** @param {Visit} visit */
export function newJobPage({ query, signal }) {
    const passed = { booking: query.get("booking") };

    /** @param {{ applications: ApplicationVersion[] }} reply */
    function catalogue({ applications }) {
        if (!applications.length) {
            return h("div", { class: "card" }, empty("application", _("No applications yet"),
                _("When an operator adds one, you can run it here from a form.")));
        }
        return h("div", { class: "tiles" }, applications.filter((one) => one.default)
            .map(({ name, version, title, sites }) => tile(withQuery(url`#/new/${name}`, passed),
                "application", fromTemplate(title ?? name), `${name} ${version}`,
                sites.length ? _("Runs at %s", sites.join(", ")) : _("No site has it yet"))));
    }

    return [
        heading(_("New job"), { lead: _("What would you like to run?") }),
        h("h2", {}, _("An application")),
        live(signal, (ended) => get("/v1/applications", {}, ended), catalogue).element,
        h("h2", {}, _("Your own work")),
        h("div", { class: "tiles" }, tile(withQuery("#/script", passed), "script", _("A script"),
            _("Upload or type it, and add its files"),
            _("Directives for Slurm, PBS, LSF and Grid Engine are read"))),
    ];
}
