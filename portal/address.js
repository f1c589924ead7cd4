// A page's choices live in its address, so that Back, a reload and a bookmark keep them.
import { withQuery } from "./api.js";

/**
 * Changes the query without visiting the page anew.
 * @param {Visit} visit
 * @param {Record<string, string>} changes An empty value removes its name
 */
export function remember(visit, changes) {
    for (const [name, value] of Object.entries(changes)) visit.query.set(name, value);
    const query = Object.fromEntries(visit.query);
    history.replaceState(history.state, "", withQuery(location.hash.split("?")[0] || "#/", query));
}

/** The address is #/NAME/ID?QUERY. */
export function readAddress() {
    const [path, ...query] = location.hash.split("?");
    const [, name = "", id = ""] = path.split("/");
    let plainId = id;
    try {
        plainId = decodeURIComponent(id);
    } catch {
        // A mangled link is looked up as it is, and its page says that nothing has that name.
    }
    return { name, id: plainId, query: new URLSearchParams(query.join("?")) };
}
