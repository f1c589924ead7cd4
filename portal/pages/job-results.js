// The files that a finished job made. Each is a plain link, so the browser streams it to disk.
import { get, url, withQuery } from "../api.js";
import { h } from "../dom.js";
import { bytes } from "../format.js";
import { _ } from "../i18n.js";
import { icon } from "../icons.js";
import { live } from "../live.js";
import { card } from "../parts.js";
import { table } from "../table.js";

/**
 * @param {string} id
 * @param {StoredFile[]} all
 */
function fileTable(id, all) {
    const name = (/** @type {StoredFile} */ { kind, path }) =>
        path ?? (kind === "stdout" ? _("Output") : _("Error output"));
    const files = [...all.filter(({ path, kind }) => path && kind !== "folder"),
        ...all.filter(({ path, size }) => !path && size > 0)];
    if (!files.length) return h("p", { class: "quiet-text" }, _("This job left no files."));
    return table(_("Results"), [
        { label: _("File"), kind: "main", cell: (file) =>
            h("span", { class: "branch" }, icon(file.path ? "file" : "script"), name(file)) },
        { label: _("Size"), kind: "number", cell: ({ size }) => bytes(size) },
        { label: _("Download"), kind: "buttons", cell: (file) => h("a", {
            class: "button small",
            download: "",
            href: withQuery(url`/v1/jobs/${id}/file`, file.path ? { path: file.path } : { stream: file.kind }),
            "aria-label": _("Download %s", name(file)),
        }, icon("download"), _("Download")) },
    ], files);
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
export function resultsCard(id, signal) {
    const load = (/** @type {AbortSignal} */ ended) => get(url`/v1/jobs/${id}/results`, {}, ended);
    return card(_("Results"),
        live(signal, load, ({ results }) => fileTable(id, results[0]?.files ?? [])).element);
}
