// Translates finished English text, by finding the formats that made it. common/translator.c says
// how, and one test holds both to the same answers.

const MAX_STEPS = 20000;
const MAX_DEPTH = 40;
const CHARACTER_COST = 64;
const FEW_LETTERS = 5;

/** @typedef {"words" | "number" | "text" | "phrase" | "message"} Kind */
/** @typedef {{ kind: Kind, words: string, argument: number }} Piece */
/** @typedef {{ english: Piece[], translation: Piece[], letters: number, kinds: Map<number, Kind> }} Rule */
/** @typedef {{ cost: number, translation?: string }} Reading */
/** @typedef {[start: number, end: number]} Span */

/**
 * A printf format, cut into its words and the places for its arguments, which count from 1.
 * @param {string} format
 * @returns {Piece[]}
 */
export function piecesOf(format) {
    let last = 0;
    return [...format.matchAll(/%(?:(\d\d?)\$)?([-+\d.*lz]*)([sdufg])|%%?|[^%]+/g)]
        .map(([whole, position, flags, letter]) => {
            if (!letter) return { kind: "words", words: whole === "%%" ? "%" : whole, argument: -1 };
            last = position ? Number(position) : last + 1;
            const kind = letter !== "s" ? "number"
                : flags[0] === "-" ? "message" : flags[0] === "+" ? "phrase" : "text";
            return { kind, words: "", argument: last };
        });
}

/**
 * @param {string} english
 * @param {string} translation
 * @param {string} fullStop
 * @returns {Rule}
 */
function makeRule(english, translation, fullStop) {
    const sentence = english !== "%s." && english.endsWith(".") && translation.endsWith(fullStop);
    /** @type {Piece} The message that a fragment is joined to */
    const joined = { kind: "message", words: "", argument: 0 };
    const complete = (/** @type {string} */ format) => (/^[ ,;]/.test(english) ? [joined, ...piecesOf(format)]
        : english.endsWith(" ") ? [...piecesOf(format), joined] : piecesOf(format));
    const from = complete(sentence ? english.slice(0, -1) : english);
    const to = complete(sentence ? translation.slice(0, -fullStop.length) : translation);
    return {
        english: from,
        translation: to,
        letters: from.map(({ words }) => words.replace(/[^a-z]/gi, "")).join("").length,
        kinds: new Map(to.map(({ argument, kind }) => [argument, kind])),
    };
}

class Search {
    /**
     * @param {string} text
     * @param {Rule[]} rules
     */
    constructor(text, rules) {
        this.text = text;
        this.rules = rules.filter(({ english }) => english.every(({ words }) => text.includes(words.slice(1))));
        /** @type {Map<string, Reading>} */
        this.readings = new Map();
        this.steps = 0;
        this.depth = 0;
        let inside = false;
        const quoted = [false, ...text.split("").map((character) => (inside = inside !== (character === "\"")))];
        this.quoted = inside ? [] : quoted;
    }

    /**
     * @param {Span} span
     * @returns {Reading}
     */
    read(span) {
        const known = this.readings.get(String(span));
        if (known) return known;
        const best = { cost: Infinity };
        this.readings.set(String(span), best);
        if (++this.depth <= MAX_DEPTH) for (const rule of this.rules) this.lay(rule, span, [], best);
        this.depth--;
        return best;
    }

    /**
     * Tries every way to lay the rule's further pieces over the rest of the span.
     * @param {Rule} rule
     * @param {Span} whole
     * @param {Span[]} spans Of the pieces so far
     * @param {Reading} best
     */
    lay(rule, whole, spans, best) {
        const { text } = this;
        const [start, end] = whole;
        const index = spans.length;
        const at = index ? spans[index - 1][1] : start;
        const piece = rule.english[index];
        if (!piece) {
            if (at === end && this.steps++ < MAX_STEPS) this.judge(rule, spans, best);
            return;
        }
        let [least, most] = [at, end];
        if (piece.kind === "words") {
            least = most = at + piece.words.length;
            const begins = most <= end
                && (text[at] === piece.words[0] || at === start && text[at].toLowerCase() === piece.words[0]);
            if (!begins || !text.startsWith(piece.words.slice(1), at + 1)) return;
            if (index && this.steps++ >= MAX_STEPS) return;
        } else if (piece.kind === "number") {
            least = most = at + (/^-?\d+(\.\d+)*/.exec(text.slice(at, end))?.[0].length ?? 0);
            if (most === at) return;
        } else if (["text", "message"].includes(rule.english[index - 1]?.kind)) {
            most = at;
        } else if (index + 1 === rule.english.length) {
            least = end;
        }
        for (let next = least; next <= most && this.steps < MAX_STEPS; next++) {
            this.lay(rule, whole, [...spans, [at, next]], best);
        }
    }

    /**
     * What a piece leaves unexplained, and its translation if it has one.
     * @param {Rule} rule
     * @param {number} index
     * @param {Span} span
     * @returns {Reading}
     */
    weigh({ english, letters, kinds }, index, span) {
        const { kind, words, argument } = english[index];
        const part = this.text.slice(...span);
        const before = english[index - 1]?.words ?? "";
        const unexplained = { cost: part.length * CHARACTER_COST };
        const spaced = part.includes(" ");
        if (kind === "words") return !letters && spaced ? unexplained : { cost: Number(words !== part) };
        if (kind === "number") return { cost: 0 };
        if (before.endsWith("\"") && this.text[span[1]] === "\"") {
            return part.includes("\"") ? unexplained : { cost: 0 };
        }
        if (span.some((edge) => this.quoted[edge])) return { cost: letters && !part.includes("\"") ? 0 : Infinity };
        if (kinds.get(argument) === "message" || kinds.get(argument) === "phrase" && spaced) {
            const inner = this.read(span);
            if (inner.translation !== undefined) return inner;
        }
        if (!letters || !part) return unexplained;
        if (/[,;:]$/.test(part) && this.text[span[1]] === " ") return { cost: Infinity };
        if (spaced && letters < FEW_LETTERS && !before.endsWith(": ")) return { cost: Infinity };
        return { cost: unexplained.cost + (index === 0 && part.includes(":") ? CHARACTER_COST : 0) };
    }

    /**
     * @param {Rule} rule
     * @param {Span[]} spans
     * @param {Reading} best
     */
    judge(rule, spans, best) {
        /** @type {Map<number, string>} */
        const values = new Map();
        let cost = 1;
        let translated = rule.letters > 0;
        for (const [index, span] of spans.entries()) {
            const { cost: more, translation } = this.weigh(rule, index, span);
            const { argument } = rule.english[index];
            cost += more;
            if (cost === Infinity || cost > best.cost - Number(rule.letters > 0)) return;
            if (!values.has(argument)) values.set(argument, translation ?? this.text.slice(...span));
            translated = translated || translation !== undefined;
        }
        if (!translated) return;
        best.cost = cost;
        best.translation = rule.translation.map(({ words, argument }) => words || values.get(argument)).join("");
    }
}

/**
 * @param {Map<string, string>} phrases
 * @returns {(text: string) => string}
 */
export function makeTranslator(phrases) {
    const fullStop = phrases.get("%s.")?.slice("%+s".length) ?? ".";
    const rules = [...phrases].map(([english, translation]) => makeRule(english, translation, fullStop))
        .sort((a, b) => b.letters - a.letters);
    return (text) => (!text.includes("%") && phrases.get(text))
        || (new Search(text, rules).read([0, text.length]).translation ?? text);
}
