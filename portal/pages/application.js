// The form that is made from an application's template.
import { get, url, withQuery } from "../api.js";
import { fill, h } from "../dom.js";
import { checkbox, field, fieldRow, form, input, select } from "../form.js";
import { _, fromTemplate } from "../i18n.js";
import { jobOptions, loadChoices, submitter } from "../job-form.js";
import { live } from "../live.js";
import { card, heading, notice } from "../parts.js";
import { picker } from "../picker.js";

/**
 * @typedef {object} Control
 * @property {HTMLElement} element
 * @property {() => string | boolean | string[] | undefined} value Undefined if none is given
 * @property {() => Upload[]} [uploads]
 */

/** @param {Parameter} parameter */
function labelOf({ name, label = name, unit, required, default: usual, type }) {
    const text = unit ? `${fromTemplate(label)} (${unit})` : fromTemplate(label);
    return required || usual !== undefined || type === "flag" ? text : _("%s, optional", text);
}

/** @param {Parameter} parameter */
function helpOf({ help, min, max, repeat, type, choices }) {
    const range = min !== undefined && max !== undefined ? _("From %s to %s", min, max)
        : min !== undefined ? _("At least %s", min) : max !== undefined && _("At most %s", max);
    const lines = repeat && !["file", "folder"].includes(type) && _("One on each line");
    return [help && fromTemplate(help), range, lines, repeat && choices?.join(", ")].filter(Boolean).join(" · ");
}

/**
 * @param {Parameter} parameter
 * @returns {Control}
 */
function fileControl(parameter) {
    const { type, repeat, required, extension } = parameter;
    const { element, names, uploads } =
        picker({ folder: type === "folder", several: repeat, required, accept: extension });
    return {
        element: field(labelOf(parameter), element, helpOf(parameter)),
        value: () => (repeat && names().length ? names() : names()[0]),
        uploads,
    };
}

/** @param {Parameter} parameter */
function valueInput({ type, repeat, required, min, max, choices = [], default: usual }) {
    const value = usual === undefined ? "" : String(usual);
    if (repeat) return h("textarea", { rows: 3, required, spellcheck: "false" }, value);
    if (type === "text") return input({ value, required });
    if (type !== "choice")
        return input({ type: "number", value, required, min, max, step: type === "number" ? "any" : 1 });
    return select([...(value ? [] : [""]), ...choices].map((choice) => [choice, choice]), value,
        { required });
}

/**
 * @param {Parameter} parameter
 * @returns {Control}
 */
function control(parameter) {
    if (["file", "folder"].includes(parameter.type)) return fileControl(parameter);
    if (parameter.type === "flag") {
        const { element, box } = checkbox(labelOf(parameter), parameter.default === true,
            parameter.help && fromTemplate(parameter.help));
        return { element, value: () => box.checked };
    }
    const element = valueInput(parameter);
    return {
        element: field(labelOf(parameter), element, helpOf(parameter)),
        value: () => (!element.value ? undefined
            : parameter.repeat ? element.value.split("\n").filter(Boolean) : element.value),
    };
}

/**
 * Files first and flags last, with the short fields side by side.
 * @param {Parameter[]} parameters
 * @param {Control[]} controls
 */
function layOut(parameters, controls) {
    const group = (/** @type {Parameter} */ { type, repeat }) =>
        (type === "flag" ? "flags" : repeat || ["file", "folder"].includes(type) ? "wide" : "short");
    const [wide, short, flags] = ["wide", "short", "flags"].map((name) =>
        controls.filter((_control, i) => group(parameters[i]) === name).map(({ element }) => element));
    return [wide, short.length > 0 && fieldRow(short), flags];
}

/**
 * For the files and folders that the template names itself.
 * @param {Application} application
 */
function furtherInputs({ inputs = [] }) {
    const pickers = inputs.length ? [picker({ several: true }), picker({ folder: true, several: true })] : [];
    const help = _("It also reads %s", inputs.map(({ path }) => path).join(", "));
    return {
        element: pickers.length > 0 && fieldRow(field(_("Further files"), pickers[0].element, help),
            field(_("Further folders"), pickers[1].element)),
        uploads: () => pickers.flatMap((one) => one.uploads()),
    };
}

/**
 * @param {Visit} visit
 * @param {Application} application
 * @param {import("../job-form.js").Choices} choices
 */
function applicationForm(visit, application, choices) {
    const { name, version, parameters, sites } = application;
    const controls = parameters.map(control);
    const further = furtherInputs(application);
    const options = jobOptions(visit,
        { ...choices, sites: choices.sites.filter((site) => sites.includes(site.name)) },
        _("What you leave empty comes from the application, or else from the queue."), application.resources);
    const submit = submitter(visit.signal);
    return form([
        !sites.length && notice("warn", _("No site has it yet"), _("It can run once a site offers it.")),
        (controls.length > 0 || further.element)
            && card(_("Parameters"), [layOut(parameters, controls), further.element]),
        options.element,
    ], _("Submit job"), (report) => {
        const given = parameters.map((parameter, i) => [parameter.name, controls[i].value()]);
        const uploads = [...controls, further].flatMap((one) => one.uploads?.() ?? []);
        const spec = { application: { name, version, parameters: Object.fromEntries(given) } };
        return submit(options.apply(spec), uploads, report);
    });
}

/**
 * @param {Visit} visit
 * @param {Application} application
 * @param {ApplicationVersion[]} all
 */
function versionChoice({ query }, { name, version }, all) {
    const choice = select(all.filter((one) => one.name === name)
        .map((one) => [one.version, _("Version %s", one.version)]), version, { "aria-label": _("Version") });
    choice.addEventListener("change", () => location.replace(
        withQuery(url`#/new/${name}`, { version: choice.value, booking: query.get("booking") })));
    return choice.length > 1 && choice;
}

/** @param {Visit} visit */
export function applicationPage(visit) {
    /** @type {[string, string]} */
    const back = [withQuery("#/new", { booking: visit.query.get("booking") }), _("New job")];
    const top = h("div", {}, heading(visit.id, { back }));
    const load = (/** @type {AbortSignal} */ signal) => Promise.all([
        get(url`/v1/applications/${visit.id}`, { version: visit.query.get("version") }, signal),
        get("/v1/applications", {}, signal),
        loadChoices(signal)]);
    const body = live(visit.signal, load, ([application, { applications }, choices]) => {
        fill(top, heading(fromTemplate(application.title ?? application.name),
            { back, lead: application.help && fromTemplate(application.help),
                actions: versionChoice(visit, application, applications) }));
        return applicationForm(visit, application, choices);
    });
    return h("div", { class: "stack narrow" }, top, body.element);
}
