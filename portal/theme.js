// Light or dark: as the system is, unless the user has chosen in this browser.
import { select } from "./form.js";
import { _ } from "./i18n.js";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

export function applyTheme() {
    document.documentElement.dataset.theme =
        localStorage.getItem("theme") || (systemIsDark.matches ? "dark" : "light");
}

systemIsDark.addEventListener("change", applyTheme);

export function themeChoice() {
    const choice = select([["", _("System theme")], ["light", _("Light")], ["dark", _("Dark")]],
        localStorage.getItem("theme"), { "aria-label": _("Theme") });
    choice.addEventListener("change", () => {
        localStorage.setItem("theme", choice.value);
        applyTheme();
    });
    return choice;
}
