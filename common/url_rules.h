/* Which servers a site's gateway may reach for a job. Pure: the centre judges names by these rules
 * to choose a site, and the gateway judges every request and every connection again. */
#pragma once

#include "common/json.h"
#include "common/url.h"

enum { URL_RULES_MAX_ITEMS = 1000 };

/* Lists may be NULL. A host is NAME, *.DOMAIN or an address, with or without :PORT. A network is
 * ADDRESS or ADDRESS/BITS. What is denied stays so, whatever else lists it. */
struct url_rules {
    GStrv schemes;
    GStrv hosts; /* none: any */
    GStrv denied_hosts;
    GStrv networks; /* allowed although they are not public */
    GStrv denied_networks;
};

enum url_list { URL_SCHEMES, URL_HOSTS, URL_NETWORKS };

void url_rules_copy(struct url_rules *to, const struct url_rules *from);
void url_rules_clear(struct url_rules *rules);

/* Replaces `*list` by the items of a setting. The schemes may be "none". */
bool url_rules_parse(enum url_list kind, const char *text, GStrv *list, GError **error);

/* Why the rules bar the URL or origin, as a clause about the site; or NULL. */
char *url_rules_refusal(const struct url_rules *rules, const char *text);

/* Whether a connection to the numeric address is allowed. `own`: it is one of this machine's. */
bool url_rules_allow_address(const struct url_rules *rules, const char *address, bool own);

json_t *url_rules_to_json(const struct url_rules *rules);

/* NULL allows nothing. Clear the rules afterwards, also on failure. */
bool url_rules_from_json(const json_t *json, struct url_rules *rules, GError **error);
