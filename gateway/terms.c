/* What the site offers now. Reports tell it to the centre, and admission holds every order to it.
 */
#include "gateway/gateway.h"

enum { DEFAULT_MAX_WAITING = 2 };

struct terms {
    struct gateway *gateway;
    struct offer offer;
    bool known;
};

static int64_t max_waiting(const struct config *config)
{
    if (config->rules.max_waiting >= 0)
        return config->rules.max_waiting;
    return config->adapter->abilities & ABLE_TO_QUEUE ? DEFAULT_MAX_WAITING : 0;
}

void terms_refresh(struct terms *terms)
{
    struct gateway *gateway = terms->gateway;
    const struct config *config = gateway->config;
    const struct site_view *view = survey_view(gateway->survey);

    offer_clear(&terms->offer);
    terms->offer =
        (struct offer){.max_waiting = max_waiting(config),
                       .partitions = rules_offer_partitions(&config->rules, view->partitions)};
    if (!terms->known && view->ready)
        gateway_touch_all(gateway);
    terms->known = view->ready;
    report_soon(gateway->reporter);
}

bool terms_are_known(const struct terms *terms)
{
    return terms->known;
}

const struct offer *terms_offer(const struct terms *terms)
{
    return &terms->offer;
}

struct terms *terms_new(struct gateway *gateway)
{
    struct terms *terms = g_new0(struct terms, 1);

    terms->gateway = gateway;
    return terms;
}

void terms_free(struct terms *terms)
{
    offer_clear(&terms->offer);
    g_free(terms);
}
