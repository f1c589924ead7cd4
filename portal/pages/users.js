// Users, their invitations, and the outside identities that sign them in.
import { call, get, url } from "../api.js";
import { ask, confirmFirst } from "../dialog.js";
import { fill, h } from "../dom.js";
import { countInput, field, fieldRow, input, named, select } from "../form.js";
import { number } from "../format.js";
import { _ } from "../i18n.js";
import { icon } from "../icons.js";
import { showInvitation } from "../invitation.js";
import { live } from "../live.js";
import { badge, button, empty, heading } from "../parts.js";
import { stateBadge } from "../states.js";
import { table, twoLines } from "../table.js";

/**
 * @typedef {{ id: string, user: string, provider: string | null, authority: string | null, value: string }} Identity
 * @typedef {object} Directory
 * @property {User[]} users
 * @property {{ name: string }[]} accounts
 * @property {{ name: string, title: string }[]} providers
 * @property {Identity[]} identities
 * @typedef {() => Promise<void>} Reload
 */

/**
 * @param {User | null} user Null for a new one
 * @param {Directory} directory
 */
function termFields(user, { accounts }) {
    const description = input({ value: user?.description, placeholder: _("Optional") });
    const account = select([["", _("None")], ...named(accounts)], user?.account);
    const shares = countInput({ value: user?.shares ?? 1, required: true });
    return {
        fields: [field(_("Description"), description),
            fieldRow(field(_("Account"), account), field(_("Shares"), shares))],
        value: () => ({ description: description.value.trim(), account: account.value, shares: Number(shares.value) }),
    };
}

/**
 * @param {Directory} directory
 * @param {Reload} reload
 */
async function addUser(directory, reload) {
    const name = input({ required: true, autocapitalize: "off" });
    const terms = termFields(null, directory);
    const invitation = await ask(_("Invite a user"),
        [field(_("Name"), name, _("Letters, digits and . _ - @")), terms.fields], _("Invite"),
        () => call("POST", "/v1/users", { name: name.value.trim(), ...terms.value() }));
    if (invitation) await Promise.all([showInvitation(invitation, "grid login"), reload()]);
}

/**
 * Lets someone who has no terminal sign in through a provider.
 * @param {User} user
 * @param {Directory} directory
 * @param {Reload} reload
 */
function linkIdentity({ name }, { providers }, reload) {
    const provider = select(providers.map((one) => [one.name, one.title]));
    const claim = select([["email", _("Email address")], ["sub", _("Subject")]]);
    const value = input({ required: true, autocapitalize: "off" });
    return ask(_("Link an identity to %s", name), [
        h("p", {}, _("Whoever signs in with this identity becomes this user, and needs no terminal.")),
        fieldRow(field(_("Provider"), provider), field(_("Known by"), claim)),
        field(_("Address or subject"), value),
    ], _("Link"), () => call("POST", "/v1/identities",
        { user: name, provider: provider.value, claim: claim.value, value: value.value.trim() }).then(reload));
}

/**
 * @param {Identity} identity
 * @param {Reload} reload
 */
function identityLine({ id, user, provider, authority, value }, reload) {
    const unlink = () => confirmFirst(_("Unlink %s?", value), _("It no longer signs anyone in as %s.", user),
        _("Unlink"), () => call("DELETE", url`/v1/identities/${id}`).then(reload));
    return h("div", { class: "branch" }, `${provider ?? authority}: ${value}`,
        button("", unlink, { kind: "quiet small", icon: "close", name: _("Unlink %s", value) }));
}

/**
 * A session cannot make lasting credentials for an operator, so those are not offered.
 * @param {User} user
 * @param {Directory} directory
 * @param {Reload} reload
 */
function actions(user, directory, reload) {
    const { name, role, state } = user;
    const path = url`/v1/users/${name}`;
    function change() {
        const terms = termFields(user, directory);
        return ask(_("Change %s", name), terms.fields, _("Save"),
            () => call("PATCH", path, terms.value()).then(reload));
    }
    async function invite() {
        await Promise.all([showInvitation(await call("POST", `${path}/invite`), "grid login"), reload()]);
    }
    const revoke = () => confirmFirst(_("Revoke %s?", name),
        _("They are refused from their next request on, until you invite them again."), _("Revoke"),
        () => call("POST", `${path}/revoke`).then(reload));
    const kind = "small";
    return [
        role === "user" && [
            directory.providers.length > 0 && button(_("Link"), () => linkIdentity(user, directory, reload),
                { kind, name: _("Link an identity to %s", name) }),
            button(_("Invite"), invite, { kind, name: _("Invite %s", name) }),
            button(_("Revoke"), revoke,
                { kind: "small wary", name: _("Revoke %s", name), disabled: state === "revoked" }),
        ],
        button(_("Change"), change, { kind, name: _("Change %s", name) }),
    ];
}

/**
 * @param {Directory} directory
 * @param {string} search
 * @param {Reload} reload
 */
function userTable(directory, search, reload) {
    const users = directory.users.filter(({ name, description, account }) =>
        [name, description, account].some((text) => text?.toLowerCase().includes(search)));
    const identities = (/** @type {User} */ { name }) => directory.identities.filter(({ user }) => user === name)
        .map((identity) => identityLine(identity, reload));
    if (!users.length) return empty("search", _("No users match"));
    return table(_("Users"), [
        { label: _("Name"), kind: "main", cell: ({ name, role, description }) =>
            twoLines([name, role === "operator" && badge(_("Operator"), "busy")], description) },
        { label: _("State"), cell: ({ state }) => stateBadge(state) },
        { label: _("Account"), cell: ({ account }) => account },
        { label: _("Shares"), kind: "number", cell: ({ shares }) => number(shares) },
        directory.identities.length > 0 && { label: _("Identities"), kind: "wide", cell: identities },
        { label: _("Actions"), kind: "buttons", cell: (user) => actions(user, directory, reload) },
    ], users);
}

/** @param {Visit} visit */
export function usersPage({ me, signal }) {
    const search = input({ type: "search", placeholder: _("Search users"), "aria-label": _("Search users") });
    const rows = h("div", { class: "card" });
    /** @type {Directory} */
    let directory = { users: [], accounts: [], providers: [], identities: [] };

    /** @type {(ended: AbortSignal) => Promise<Directory>} */
    const load = async (ended) => Object.assign({}, ...await Promise.all(
        ["users", "accounts", "providers", "identities"].map((name) => get(`/v1/${name}`, {}, ended))));
    /** @type {() => HTMLElement} */
    const show = () => fill(rows, userTable(directory, search.value.trim().toLowerCase(), list.reload));
    const list = live(signal, load, (loaded) => {
        directory = loaded;
        return show();
    });
    search.addEventListener("input", show);
    const operator = me.role === "operator";
    return [
        heading(_("Users"), { actions: operator
            && button(_("Invite a user"), () => addUser(directory, list.reload), { icon: "plus" }) }),
        operator
            && h("div", { class: "toolbar", role: "search" }, h("div", { class: "search" }, icon("search"), search)),
        list.element,
    ];
}
