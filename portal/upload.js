// Sends a job's files. They are read a chunk at a time, and only what the centre lacks travels.
import { Problem, insist } from "./api.js";
import { h } from "./dom.js";
import { bytes } from "./format.js";
import { _ } from "./i18n.js";

const CHUNK_BYTES = 2 ** 20;
const BUNDLE_BYTES = 6 * CHUNK_BYTES; // one more chunk still keeps it under the API's 8 MiB
const BUNDLE_CHUNKS = 10000;
const FILES_AT_ONCE = 16; // each read waits for the browser's own process
const MAX_FILES = 100000;
const MAX_BYTES = 64 * 2 ** 30;
const ELF = "\x7fELF";

/** @typedef {(label: string, done: number, total: number) => void} Progress */

/**
 * @param {Blob} blob
 * @param {string} path
 */
export async function readBlob(blob, path) {
    try {
        return new Uint8Array(await blob.arrayBuffer());
    } catch {
        throw new Problem("file_error", _("Could not read \"%s\"", path),
            [_("It may have changed since you chose it. Choose it again.")]);
    }
}

/**
 * A file's entry in the manifest. A browser is not told which files are executable, so scripts
 * and programs are known by how they begin.
 * @param {Upload} upload
 * @param {(hash: string, chunk: Blob) => void} found
 */
async function describe({ path, file }, found) {
    const chunks = [];
    let head = "";
    for (let start = 0; start < file.size; start += CHUNK_BYTES) {
        const chunk = file.slice(start, start + CHUNK_BYTES);
        const data = await readBlob(chunk, path);
        const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", data));
        const hash = [...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("");
        head = head || String.fromCharCode(...data.subarray(0, ELF.length));
        chunks.push(hash);
        found(hash, chunk);
    }
    return { path, size: file.size, chunks, executable: head === ELF || head.startsWith("#!") };
}

/**
 * @param {Blob[]} chunks
 * @param {Progress} progress
 * @param {AbortSignal} signal
 */
async function send(chunks, progress, signal) {
    const total = chunks.reduce((sum, chunk) => sum + chunk.size, 0);
    for (let done = 0; chunks.length;) {
        progress(_("Sending files: %s of %s", bytes(done), bytes(total)), done, total);
        const parts = [];
        let room = BUNDLE_BYTES;
        for (let chunk, count = 0; room > 0 && count < BUNDLE_CHUNKS && (chunk = chunks.pop()); count++) {
            const length = new DataView(new ArrayBuffer(4));
            length.setUint32(0, chunk.size);
            parts.push(length, chunk);
            room -= chunk.size + length.byteLength;
            done += chunk.size;
        }
        await insist("POST", "/v1/chunks", new Blob(parts), signal);
    }
}

/**
 * A file that was chosen twice goes once, and two different ones cannot share a path.
 * @param {Upload[]} uploads
 */
function distinct(uploads) {
    /** @type {Map<string, Upload>} */
    const byPath = new Map();
    for (const { path, file } of uploads) {
        const other = byPath.get(path)?.file ?? file;
        if (other.size !== file.size || other.lastModified !== file.lastModified) {
            throw new Problem("invalid_input", _("Two different files are called \"%s\"", path),
                [_("Rename one of them, and choose it again.")]);
        }
        byPath.set(path, { path, file });
    }
    return [...byPath.values()];
}

/**
 * Resolves to the id of their file set, or undefined if there are none.
 * @param {Upload[]} chosen
 * @param {(progress: Child) => void} report
 * @param {AbortSignal} signal
 * @returns {Promise<string | undefined>}
 */
export async function upload(chosen, report, signal) {
    const uploads = distinct(chosen);
    const total = uploads.reduce((sum, { file }) => sum + file.size, 0);
    if (!uploads.length) return undefined;
    if (uploads.length > MAX_FILES || total > MAX_BYTES) {
        throw new Problem("too_large",
            _("A job can be sent at most %d files and %s", MAX_FILES, bytes(MAX_BYTES)));
    }
    /** @type {Progress} */
    const progress = (label, value, max) =>
        report(h("label", { "aria-live": "off" }, label, h("progress", { value, max })));
    /** @type {Map<string, Blob>} */
    const chunks = new Map();
    const files = [];
    let read = 0;
    const found = (/** @type {string} */ hash, /** @type {Blob} */ chunk) => {
        if (signal.aborted) throw signal.reason;
        chunks.set(hash, chunk);
        progress(_("Reading files…"), read += chunk.size, total);
    };
    for (let first = 0; first < uploads.length; first += FILES_AT_ONCE) {
        const some = uploads.slice(first, first + FILES_AT_ONCE);
        files.push(...await Promise.all(some.map((one) => describe(one, found))));
    }
    for (;;) {
        /** @type {{ id: string | null, missing: string[] }} */
        const { id, missing } = await insist("POST", "/v1/filesets", { files }, signal);
        if (id) return id;
        await send(missing.flatMap((hash) => chunks.get(hash) ?? []), progress, signal);
    }
}
