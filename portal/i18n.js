// Texts for people. A text's %s and %d take the further arguments, in order.

/**
 * @param {string} text
 * @param {...(string | number)} values
 */
export function _(text, ...values) {
    let next = 0;
    return text.replace(/%[sd%]/g, (mark) => (mark === "%%" ? "%" : String(values[next++])));
}

/**
 * @param {string} one
 * @param {string} several
 * @param {number} count Only chooses the text. Give it again to show it
 * @param {...(string | number)} values
 */
export function ngettext(one, several, count, ...values) {
    return _(count === 1 ? one : several, ...values);
}

/**
 * For English text that the centre made: errors, reasons and events.
 * @param {string} text
 */
export function fromCentre(text) {
    return text;
}
