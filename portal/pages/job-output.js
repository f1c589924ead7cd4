// Follows a job's stdout and stderr. Only the end of a long stream stays in the page.
import { get, isPassing, pause, url } from "../api.js";
import { fill, h } from "../dom.js";
import { _ } from "../i18n.js";
import { badge, card, errorNotice, segments } from "../parts.js";
import { FINAL, STARTED } from "../states.js";

const KEPT_CHARACTERS = 200000;
const KEPT_BYTES = 4 * KEPT_CHARACTERS;
const WAIT_S = 20;
const PACE_MS = 200;
const RETRY_MS = 2000;
// eslint-disable-next-line no-control-regex
const TERMINAL_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;

/**
 * As a terminal leaves it: without colours, and with only the last state of a progress bar.
 * @param {string} text
 */
function plain(text) {
    return text.replace(TERMINAL_CODES, "").split("\n")
        .map((line) => line.split("\r").filter(Boolean).pop() ?? "").join("\n");
}

class Stream {
    /** @param {string} label */
    constructor(label) {
        this.element = h("pre", { class: "output", tabindex: 0, role: "region", "aria-label": label,
            "data-empty": _("Nothing has been written.") });
        this.decoder = new TextDecoder();
        this.offset = 0;
        this.text = "";
        this.cut = false;
    }

    /** @param {number} offset Of the next bytes, when those before are not to be shown */
    restart(offset) {
        Object.assign(this, { offset, text: "", cut: offset > 0, decoder: new TextDecoder() });
        fill(this.element);
    }

    /** @param {string} base64 */
    add(base64) {
        if (!base64) return;
        const data = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
        const { scrollHeight, scrollTop, clientHeight } = this.element;
        const text = this.text + this.decoder.decode(data, { stream: true });
        this.offset += data.length;
        this.cut = this.cut || text.length > KEPT_CHARACTERS;
        this.text = text.slice(-KEPT_CHARACTERS);
        const [before, after] = [this.element.textContent ?? "", plain(this.text)];
        // Adding to the end leaves a selection alone.
        if (after.startsWith(before)) this.element.append(after.slice(before.length));
        else fill(this.element, after);
        if (scrollHeight - scrollTop - clientHeight < 8) this.scrollToEnd();
    }

    scrollToEnd() {
        this.element.scrollTop = this.element.scrollHeight;
    }
}

/**
 * Skips all but the end of a finished job's streams, which may have gigabytes.
 * @param {string} id
 * @param {Record<string, Stream>} streams
 * @param {AbortSignal} signal
 */
async function skipAhead(id, streams, signal) {
    /** @type {{ results: { files: StoredFile[] }[] }} */
    const { results } = await get(url`/v1/jobs/${id}/results`, {}, signal);
    for (const { kind = "file", size } of results[0]?.files ?? []) {
        const stream = streams[kind];
        if (stream && size - KEPT_BYTES > stream.offset) stream.restart(size - KEPT_BYTES);
    }
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {() => unknown} ended Called when the job's last output has come
 */
export function outputCard(id, signal, ended) {
    const streams = { stdout: new Stream(_("Output")), stderr: new Stream(_("Error output")) };
    const { stdout, stderr } = streams;
    const status = h("span");
    const note = h("div", { class: "stack" });
    const choice = segments(_("Stream"), [["stdout", _("Output")], ["stderr", _("Errors")]], "stdout", show);
    const [, errorsButton] = choice.querySelectorAll("button");
    let attempt = 0;
    let begun = false; // the first answer does not wait

    /** @param {string} chosen */
    function show(chosen) {
        for (const [name, stream] of Object.entries(streams)) {
            stream.element.hidden = name !== chosen;
            stream.scrollToEnd();
        }
    }

    async function readOn() {
        /** @type {Output} */
        const output = await get(url`/v1/jobs/${id}/output`, { attempt, stdout: stdout.offset,
            stderr: stderr.offset, follow: begun, wait_s: begun && WAIT_S }, signal);
        begun = true;
        if (output.attempt !== attempt) [stdout, stderr].forEach((stream) => stream.restart(0));
        attempt = output.attempt;
        stdout.add(output.stdout);
        stderr.add(output.stderr);
        if (FINAL.includes(output.state) && !output.done) await skipAhead(id, streams, signal);
        errorsButton.classList.toggle("marked", stderr.offset > 0);
        if (output.done && stderr.offset && !stdout.offset) errorsButton.click();
        fill(status, STARTED.includes(output.state) && badge(_("Live"), "good"));
        fill(note, (stdout.cut || stderr.cut) && h("small", {},
            _("Only the end is shown. All of it can be downloaded once the job has finished.")));
        return !output.done;
    }

    async function follow() {
        while (!signal.aborted) {
            try {
                // A browser has few connections to a server, and a hidden tab should hold none.
                if (!document.hidden && !await readOn()) break;
                await pause(PACE_MS, signal);
            } catch (error) {
                if (signal.aborted) return;
                fill(status, isPassing(error) && badge(_("Reconnecting…"), "warn"));
                if (!isPassing(error)) {
                    fill(note, errorNotice(error));
                    return;
                }
                await pause(RETRY_MS, signal);
            }
        }
        ended();
    }

    show("stdout");
    follow();
    return card(_("Output"), [stdout.element, stderr.element, note], [status, choice]);
}
