// Line icons on a grid of 24. They adorn a label, so screen readers skip them.
import { svg } from "./dom.js";

const RING = "M12 3a9 9 0 1 0 0 18a9 9 0 1 0 0-18";
const PATHS = {
    alert: `${RING}M12 7.5v5.5M12 16.4v.1`,
    application: "M12 3l8 4.5v9l-8 4.5l-8-4.5v-9zM4 7.5l8 4.5l8-4.5M12 12v9",
    audit: "M12 3l7.5 3v6c0 4-3 7.3-7.5 9c-4.5-1.7-7.5-5-7.5-9v-6zM9 12l2 2l4-4",
    bell: "M5 17h14l-1.5-2.5v-4.5a5.5 5.5 0 0 0-11 0v4.5zM10 20.5h4",
    calendar: "M4 6h16v14h-16zM4 10.5h16M8.5 3.5v4M15.5 3.5v4",
    check: "M5 12.5l4.5 4.5l9.5-10",
    close: "M6 6l12 12M18 6l-12 12",
    copy: "M9 9h11v11h-11zM15 5v-1h-11v11h1",
    download: "M12 4v11M7.5 11l4.5 4.5l4.5-4.5M4.5 20h15",
    file: "M6 3h8l5 5v13h-13zM13.5 3v5.5h5.5",
    folder: "M3 5h6.5l2 3h9.5v11h-18z",
    jobs: "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1",
    key: "M8 12a4 4 0 1 0 0 8a4 4 0 1 0 0-8M11 13l9-9M16.5 7.5l3 3",
    left: "M14.5 6l-6 6l6 6",
    menu: "M4 7h16M4 12h16M4 17h16",
    plus: "M12 5v14M5 12h14",
    queues: "M12 4l9 4.5l-9 4.5l-9-4.5zM3 12.5l9 4.5l9-4.5M3 16.5l9 4.5l9-4.5",
    right: "M9.5 6l6 6l-6 6",
    script: "M3.5 5h17v14h-17zM7.5 9.5l3 2.5l-3 2.5M13 15h3.5",
    search: "M10.5 4a6.5 6.5 0 1 0 0 13a6.5 6.5 0 1 0 0-13M15.5 15.5l4.5 4.5",
    shares: `${RING}M12 3v9l7.5 5M12 12l-8.5 3`,
    signOut: "M10 4h-5.5v16h5.5M10 12h10M16 8l4 4l-4 4",
    sites: "M4 4h16v6.5h-16zM4 13.5h16v6.5h-16zM7.5 7.25h.1M7.5 16.75h.1",
    upload: "M12 16v-11M7.5 9l4.5-4.5l4.5 4.5M4.5 20h15",
    usage: "M4 4v16h16M9 16v-4M13.5 16v-9M18 16v-6",
    user: "M12 4a4 4 0 1 0 0 8a4 4 0 1 0 0-8M4.5 20.5c0-7 15-7 15 0",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
    return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" },
        svg("path", { d: PATHS[name] }));
}
