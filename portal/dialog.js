// Modal dialogs. The browser keeps the focus inside, closes them on Escape and gives it back.
import { h, newId } from "./dom.js";
import { form } from "./form.js";
import { _ } from "./i18n.js";
import { button } from "./parts.js";

/**
 * Resolves when the dialog has closed.
 * @param {string} title
 * @param {(close: () => void) => Child} content
 * @returns {Promise<void>}
 */
function open(title, content) {
    const id = newId();
    const dialog = h("dialog", { "aria-labelledby": id });
    const close = () => dialog.close();
    dialog.append(h("div", { class: "stack" }, h("h2", { id }, title), content(close)));
    document.body.append(dialog);
    dialog.showModal();
    return new Promise((resolve) => dialog.addEventListener("close", () => {
        dialog.remove();
        resolve();
    }));
}

/**
 * @param {string} title
 * @param {...Child} content
 */
export function tell(title, ...content) {
    return open(title, (close) => [content,
        h("div", { class: "actions" }, button(_("Done"), close, { kind: "primary" }))]);
}

/**
 * A form that stays open until `act` succeeds. Resolves to its result, or undefined if dismissed.
 * @template T
 * @param {string} title
 * @param {Child} fields
 * @param {string} verb
 * @param {() => Promise<T>} act
 * @param {"primary" | "danger"} [kind]
 * @returns {Promise<T | undefined>}
 */
export async function ask(title, fields, verb, act, kind = "primary") {
    let result;
    await open(title, (close) => {
        const back = button(_("Go back"), close);
        back.autofocus = kind === "danger";
        return form(fields, verb, async () => {
            result = await act();
            close();
        }, { kind, beside: back });
    });
    return result;
}

/**
 * For what cannot be undone.
 * @template T
 * @param {string} question
 * @param {string} consequence
 * @param {string} verb
 * @param {() => Promise<T>} act
 */
export function confirmFirst(question, consequence, verb, act) {
    return ask(question, h("p", {}, consequence), verb, act, "danger");
}
