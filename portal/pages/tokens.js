// One's own API tokens.
import { call, get, url } from "../api.js";
import { ask, confirmFirst, tell } from "../dialog.js";
import { h } from "../dom.js";
import { field, input, select } from "../form.js";
import { moment } from "../format.js";
import { _ } from "../i18n.js";
import { live } from "../live.js";
import { button, copyable, empty, heading } from "../parts.js";
import { stateBadge } from "../states.js";
import { table } from "../table.js";

/** @typedef {{ name: string, scope: string, state: string, expires_at: string, used_at: string | null }} Token */

/** @returns {[scope: string, label: string][]} The first two are for everyone */
function scopes() {
    return [["read", _("Read")], ["submit", _("Read, submit and book")],
        ["monitor", _("Read metrics and status")], ["admin", _("Everything an operator may do")]];
}

/**
 * @param {Me} me
 * @param {() => Promise<void>} reload
 */
async function addToken(me, reload) {
    const name = input({ required: true });
    const scope = select(me.role === "operator" ? scopes() : scopes().slice(0, 2));
    const made = await ask(_("New token"), [
        field(_("Name"), name, _("What it is for, in one word")),
        field(_("Rights"), scope),
        h("small", {}, _("It ends with this session. For one that lasts, run \"grid token add\".")),
    ], _("Make token"), () => call("POST", "/v1/tokens", { name: name.value.trim(), scope: scope.value }));
    if (!made) return;
    await Promise.all([reload(), tell(_("Token %s", made.name),
        h("p", {}, _("Copy it now, since it is not shown again. It works until %s.", moment(made.expires_at))),
        copyable(made.token))]);
}

/** @param {Visit} visit */
export function tokensPage({ me, signal }) {
    const remove = (/** @type {string} */ name) => confirmFirst(_("Revoke %s?", name),
        _("Programs that use this token are refused from now on."), _("Revoke"),
        () => call("DELETE", url`/v1/tokens/${name}`).then(list.reload));

    /** @type {(reply: { tokens: Token[] }) => Child} */
    const render = ({ tokens }) => h("div", { class: "card" }, !tokens.length
        ? empty("key", _("No tokens"), _("You need one only for a program that calls the API."))
        : table(_("API tokens"), [
            { label: _("Name"), kind: "main", cell: ({ name }) => name },
            { label: _("State"), cell: ({ state }) => stateBadge(state) },
            { label: _("Rights"), cell: ({ scope }) => new Map(scopes()).get(scope) },
            { label: _("Last used"), cell: ({ used_at: used }) => (used ? moment(used) : _("Never")) },
            { label: _("Expires"), cell: ({ expires_at: end }) => moment(end) },
            { label: _("Actions"), kind: "buttons", cell: ({ name }) =>
                button(_("Revoke"), () => remove(name), { kind: "small wary", name: _("Revoke %s", name) }) },
        ], tokens));

    const list = live(signal, (ended) => get("/v1/tokens", {}, ended), render);
    return [
        heading(_("API tokens"), { lead: _("A token lets a program act as you, with no more rights than you give it."),
            actions: button(_("New token"), () => addToken(me, list.reload), { icon: "plus" }) }),
        list.element,
    ];
}
