/* `grid portal`: signing browsers in and out. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/view.h"

#include <stdio.h>

int portal_run(const struct command *command, int argc, char **argv, GError **error)
{
    gboolean sign_out = false;
    bool json;
    const GOptionEntry options[] = {
        {"sign-out", 0, 0, G_OPTION_ARG_NONE, &sign_out,
         N_("End your sessions in all browsers, and your unused links")},
        {NULL},
    };
    const struct command_syntax syntax = {options, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);

    if (!arguments)
        return COMMAND_FAILED;
    g_autoptr(json_t) reply =
        sign_out ? client_call("DELETE", "/v1/sessions", NULL, REPEAT_SAFE, error)
                 : client_call("POST", "/v1/sign-in-links", NULL, REPEAT_SAFE, error);
    g_autofree char *expiry = view_time(reply, "expires_at");

    if (!reply)
        return COMMAND_FAILED;
    if (json) {
        print_json(reply);
    } else if (sign_out) {
        print_note(_("you are signed out in every browser"));
    } else {
        puts(json_get_text(reply, "url"));
        print_note(_("this signs one browser in as you, once, until %s; keep it to yourself"),
                   expiry);
    }
    return EXIT_DONE;
}
