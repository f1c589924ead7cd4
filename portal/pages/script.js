// The form for a script of one's own. The centre reads its directives.
import { Problem, insist, withQuery } from "../api.js";
import { fill, h } from "../dom.js";
import { field, fieldRow, form } from "../form.js";
import { bytes, said } from "../format.js";
import { _ } from "../i18n.js";
import { requestFacts } from "../job-facts.js";
import { jobOptions, loadChoices, submitter } from "../job-form.js";
import { live } from "../live.js";
import { card, errorNotice, facts, heading, notice, segments } from "../parts.js";
import { picker } from "../picker.js";
import { readBlob } from "../upload.js";

const MAX_SCRIPT_BYTES = 4 * 2 ** 20;
const DIALECTS = new Map([["slurm", "Slurm"], ["pbs", "PBS"], ["lsf", "LSF"], ["sge", "Grid Engine"]]);

/**
 * @typedef {object} Reading
 * @property {string | null} dialect
 * @property {string | null} name
 * @property {string | null} queue
 * @property {JobRequest} request
 * @property {boolean} unlimited_time
 * @property {string[]} notes
 * @property {string[]} unsupported
 * @property {Spec | null} spec
 */

/**
 * @param {File} file
 * @param {AbortSignal} signal
 * @returns {Promise<Reading>}
 */
async function inspect(file, signal) {
    if (file.size > MAX_SCRIPT_BYTES) {
        throw new Problem("too_large", _("A script can have at most %s", bytes(MAX_SCRIPT_BYTES)),
            [_("Add a program or data as one of the job's files instead.")]);
    }
    const characters = Array.from(await readBlob(file, file.name), (byte) => String.fromCharCode(byte));
    return insist("POST", "/v1/scripts/inspect",
        { file: file.name, script_base64: btoa(characters.join("")) }, signal);
}

/** @param {Reading} reading */
function unsupported(reading) {
    return new Problem("unsupported", _("The script asks for something that Gridspan cannot do"),
        reading.unsupported.map(said));
}

/** @param {Reading} reading */
function summary(reading) {
    const dialect = DIALECTS.get(reading.dialect ?? "");
    if (!reading.spec) return errorNotice(unsupported(reading));
    return [
        dialect && h("div", { class: "notice busy" }, h("div", { class: "stack" },
            h("strong", {}, _("Its %s directives ask for", dialect)),
            facts([[_("Job name"), reading.name], ...requestFacts(reading.request),
                [_("Queue"), reading.queue]]))),
        reading.notes.length > 0 && notice("warn", _("Please note"), ...reading.notes.map(said)),
    ];
}

/**
 * The script, from a file or typed, and what the centre reads in it.
 * @param {AbortSignal} signal
 */
function scriptSource(signal) {
    const chooser = picker({ changed: preview });
    const editor = h("textarea", { rows: 9, spellcheck: "false", autocapitalize: "off",
        placeholder: "#!/bin/bash\necho Hello", onchange: preview });
    const [fromFile, typed] = [field(_("Script file"), chooser.element), field(_("Script text"), editor)];
    const reading = h("div", { class: "stack", "aria-live": "polite" });
    let latest = 0;
    typed.hidden = true;

    /** @returns {File | undefined} */
    function file() {
        if (typed.hidden) return chooser.uploads()[0]?.file;
        return editor.value.trim() ? new File([editor.value], "script.sh") : undefined;
    }

    async function preview() {
        const [mine, script] = [++latest, file()];
        const content = await (script && inspect(script, signal).then(summary,
            (error) => !signal.aborted && errorNotice(error)));
        if (mine === latest) fill(reading, content);
    }

    const ways = segments(_("Source"), [["file", _("Upload")], ["text", _("Type")]], "file", (way) => {
        fromFile.hidden = way !== "file";
        typed.hidden = way !== "text";
        preview();
    });
    return { element: card(_("Script"), [fromFile, typed, reading], ways), file };
}

/**
 * @param {Visit} visit
 * @param {import("../job-form.js").Choices} choices
 */
function scriptForm(visit, choices) {
    const source = scriptSource(visit.signal);
    const [files, folders] = [picker({ several: true }), picker({ several: true, folder: true })];
    const options = jobOptions(visit, choices,
        _("What you leave empty comes from the script's directives, or else from the queue."));
    const submit = submitter(visit.signal);
    return form([
        source.element,
        card(_("Its files"), [
            h("small", {},
                _("They are put in the job's folder. What the script writes there comes back as its results.")),
            fieldRow(field(_("Files"), files.element), field(_("Folders"), folders.element))]),
        options.element,
    ], _("Submit job"), async (report) => {
        const script = source.file();
        if (!script) throw new Problem("invalid_input", _("Choose or type a script first"));
        const reading = await inspect(script, visit.signal);
        if (!reading.spec) throw unsupported(reading);
        const spec = options.apply(reading.spec);
        if (reading.unlimited_time && !spec.request?.time_s)
            throw new Problem("invalid_input", _("The script asks for unlimited time, so enter a time limit"));
        await submit(spec, [...files.uploads(), ...folders.uploads()], report);
    });
}

/** @param {Visit} visit */
export function scriptPage(visit) {
    const back = withQuery("#/new", { booking: visit.query.get("booking") });
    return h("div", { class: "stack narrow" },
        heading(_("Run a script"), { back: [back, _("New job")] }),
        live(visit.signal, loadChoices, (choices) => scriptForm(visit, choices)).element);
}
