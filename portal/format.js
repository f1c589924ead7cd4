// Numbers, sizes and times as people read them, in the page's language and the browser's zone.
import { _, fromCentre } from "./i18n.js";

export const NONE = "–";
export const HOUR_MS = 3600 * 1000;

/** @type {Map<string, Intl.NumberFormat | Intl.DateTimeFormat>} */
const formats = new Map();

/** The browser's own variant of the page's language, which knows whether a day has 24 hours. */
function locale() {
    const language = document.documentElement.lang;
    return navigator.languages.find((tag) => tag.startsWith(language)) ?? language;
}

/**
 * Making a format costs far more than using it.
 * @template {object} O
 * @param {new (locale: string, options: O) => Intl.NumberFormat | Intl.DateTimeFormat} Format
 * @param {O} options
 * @param {number} value
 */
function format(Format, options, value) {
    const key = JSON.stringify([Format.name, locale(), options]);
    const made = formats.get(key) ?? new Format(locale(), options);
    formats.set(key, made);
    return made.format(value);
}

/**
 * @param {number} value
 * @param {number} [decimals] At most
 */
export function number(value, decimals = 0) {
    return format(Intl.NumberFormat, { maximumFractionDigits: decimals }, value);
}

/**
 * With as many decimals as its size deserves.
 * @param {number} value
 */
export function amount(value) {
    return number(value, value < 1 ? 3 : value < 100 ? 1 : 0);
}

/** @param {number} fraction */
export function percent(fraction) {
    return format(Intl.NumberFormat, { style: "percent", maximumFractionDigits: 1 }, fraction);
}

/** @param {number} count */
export function bytes(count) {
    const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
    const power = Math.min(Math.floor(Math.log2(count || 1) / 10), units.length - 1);
    return `${number(count / 1024 ** power, 1)} ${units[power]}`;
}

/** @param {number} count */
export function mebibytes(count) {
    return bytes(count * 2 ** 20);
}

/**
 * In its two largest units.
 * @param {number} seconds
 */
export function duration(seconds) {
    const all = Math.max(0, Math.round(seconds));
    const [d, h, m, s] = [all / 86400, (all / 3600) % 24, (all / 60) % 60, all % 60].map(Math.floor);
    if (d) return h ? _("%d d %d h", d, h) : _("%d d", d);
    if (h) return m ? _("%d h %d min", h, m) : _("%d h", h);
    if (m) return s ? _("%d min %d s", m, s) : _("%d min", m);
    return _("%d s", s);
}

/**
 * @param {string | number | Date} time
 * @param {Intl.DateTimeFormatOptions} options
 */
export function timeAs(time, options) {
    return format(Intl.DateTimeFormat, options, new Date(time).getTime());
}

/** @param {string | number | Date} time */
export function clock(time) {
    return timeAs(time, { hour: "2-digit", minute: "2-digit" });
}

/** @param {string | number | Date} time */
export function day(time) {
    return timeAs(time, { month: "short", day: "numeric" });
}

/**
 * A date and time, with the year unless it is this one.
 * @param {string | number | Date | null | undefined} time
 */
export function moment(time) {
    if (!time) return NONE;
    const year = new Date(time).getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    return timeAs(time, { year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
}

/**
 * A booking that is yet to be decided has no start and end.
 * @param {string | null} start
 * @param {string | null} end
 */
export function period(start, end) {
    if (!start || !end) return NONE;
    const oneDay = new Date(start).toDateString() === new Date(end).toDateString();
    return `${moment(start)} – ${oneDay ? clock(end) : moment(end)}`;
}

/**
 * Local time, as an input of the type datetime-local has it.
 * @param {Date} time
 */
export function inputTime(time) {
    const shifted = new Date(time.getTime() - time.getTimezoneOffset() * 60000);
    return shifted.toISOString().slice(0, "YYYY-MM-DDTHH:MM".length);
}

/**
 * The centre's messages and reasons begin in lower case.
 * @param {string} text
 */
export function sentence(text) {
    return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * A reason or a message of the centre's, as a sentence in the user's language.
 * @param {string | null | undefined} text
 */
export function said(text) {
    return text ? sentence(fromCentre(text)) : "";
}
