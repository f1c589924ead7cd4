// Texts for people, in the language that the user has chosen in this browser, or else the browser's.
// The catalogue is the command line's, and a reader of English fetches none.
import { makeTranslator, piecesOf } from "./translator.js";

/** @type {[tag: string, name: string][]} */
export const LANGUAGES = [["en", "English"], ["zh-CN", "简体中文"]];

/** @type {Map<string, string>} */
let phrases = new Map();
let translate = (/** @type {string} */ text) => text;

/** @param {string} tag */
function offeredFor(tag) {
    const { language, script } = new Intl.Locale(tag).maximize();
    return LANGUAGES.map(([offered]) => offered).find((offered) => {
        const known = new Intl.Locale(offered).maximize();
        return known.language === language && known.script === script;
    });
}

/**
 * Reads a .po file as common/locale/update lays it out. Its strings are also JSON's.
 * @param {string} file
 */
function readCatalogue(file) {
    return new Map(file.split("\n\n").slice(1).flatMap((entry) => {
        const fields = Object.fromEntries([...entry.replace(/"\n"/g, "").matchAll(/^msg(\w+)\S* (".*")$/gm)]
            .map(([, name, text]) => [name, JSON.parse(text)]));
        const context = fields.ctxt ? `${fields.ctxt}\u0004` : "";
        return [fields.id, fields.id_plural].filter((english) => english && fields.str)
            .map((english) => /** @type {[string, string]} */ ([context + english, fields.str]));
    }));
}

/** Before anything is shown. If the catalogue does not come, the page is in English. */
export async function loadLanguage() {
    const chosen = LANGUAGES.map(([tag]) => tag).find((tag) => tag === localStorage.getItem("language"));
    const tag = chosen ?? navigator.languages.map(offeredFor).find(Boolean) ?? "en";
    if (tag === "en") return;
    const file = await fetch(`/portal/${tag.replace("-", "_")}.po`)
        .then((reply) => (reply.ok ? reply.text() : "")).catch(() => "");
    if (!file) return;
    phrases = readCatalogue(file);
    translate = makeTranslator(phrases);
    document.documentElement.lang = tag;
}

/** @param {string} tag */
export function switchLanguage(tag) {
    localStorage.setItem("language", tag);
    location.reload();
}

/**
 * @param {string} text Its %s and %d take the further arguments
 * @param {...(string | number)} values
 */
export function _(text, ...values) {
    return piecesOf(phrases.get(text) ?? text).map(({ words, argument }) => words || values[argument - 1]).join("");
}

/**
 * For a word that means something else elsewhere.
 * @param {string} context
 * @param {string} text
 */
export function pgettext(context, text) {
    return phrases.get(`${context}\u0004${text}`) ?? text;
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
 * For English text that the centre made: errors, reasons and events. A single word is a name.
 * @param {string} text
 */
export function fromCentre(text) {
    return text.includes(" ") ? translate(text) : text;
}

/**
 * For a template's title, label or help. Only those that come with Gridspan have a translation.
 * @param {string} text
 */
export function fromTemplate(text) {
    return pgettext("template", text);
}
