// Shows an invitation, which the centre gives only once.
import { tell } from "./dialog.js";
import { h } from "./dom.js";
import { moment } from "./format.js";
import { _ } from "./i18n.js";
import { copyable } from "./parts.js";

/**
 * @param {Invitation} invitation
 * @param {string} command That redeems it
 */
export function showInvitation({ name, invitation, expires_at: end }, command) {
    return tell(_("Invitation for %s", name),
        h("p", {}, _("Pass this command on in private. It works once, until %s, and is not shown again.",
            moment(end))),
        copyable(`${command} ${invitation}`));
}
