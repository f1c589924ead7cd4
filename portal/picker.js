// Chooses files or folders, by the browser's dialog or by dropping them, and lists the choice.
import { fill, h } from "./dom.js";
import { bytes } from "./format.js";
import { _, ngettext } from "./i18n.js";
import { icon } from "./icons.js";
import { button } from "./parts.js";

/**
 * @param {string} name
 * @param {Upload[]} uploads
 * @param {() => void} remove
 */
function line(name, uploads, remove) {
    const size = bytes(uploads.reduce((sum, { file }) => sum + file.size, 0));
    const count = uploads.length;
    const isFolder = uploads[0].path !== name;
    return h("li", {}, icon(isFolder ? "folder" : "file"), h("span", {}, name),
        h("small", {}, isFolder ? ngettext("%d file, %s", "%d files, %s", count, count, size) : size),
        button("", remove, { kind: "quiet small", icon: "close", name: _("Remove %s", name) }));
}

/**
 * @param {{ folder?: boolean, several?: boolean, required?: boolean, accept?: string,
 *   changed?: () => unknown }} options
 */
export function picker({ folder, several, required, accept, changed }) {
    /** @type {Map<string, Upload[]>} By the name of the file or folder */
    const chosen = new Map();
    const list = h("ul", { class: "picked" });
    const control = h("input",
        { type: "file", multiple: several, webkitdirectory: folder, accept, required, onchange: add });
    const prompt = folder ? _("Choose a folder")
        : several ? _("Choose files, or drop them here") : _("Choose a file, or drop it here");
    const zone = h("div", { class: "drop" }, icon(folder ? "folder" : "upload"), prompt, control);
    for (const type of ["dragenter", "dragleave", "drop"])
        zone.addEventListener(type, () => zone.classList.toggle("over", type === "dragenter"));

    function add() {
        /** @type {Map<string, Upload[]>} */
        const added = new Map();
        for (const file of control.files ?? []) {
            const path = file.webkitRelativePath || file.name;
            const [name] = path.split("/");
            if (!added.has(name)) added.set(name, []);
            added.get(name)?.push({ path, file });
        }
        if (!several && added.size) chosen.clear();
        added.forEach((uploads, name) => chosen.set(name, uploads));
        control.value = "";
        show();
    }

    function show() {
        control.required = Boolean(required) && !chosen.size;
        fill(list, [...chosen].map(([name, uploads]) => line(name, uploads, () => {
            chosen.delete(name);
            show();
            control.focus();
        })));
        changed?.();
    }

    return {
        element: h("div", {}, zone, list),
        names: () => [...chosen.keys()],
        uploads: () => [...chosen.values()].flat(),
    };
}
