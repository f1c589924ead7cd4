/* The centre's recipe, with this attempt's size and this site's commands put in. Parameters go into
 * a record and from there to exec(). The shell that runs a site's set-up line never sees them. */
#include "gateway/recipe.h"

#include "common/placeholder.h"
#include "gateway/runner/record.h"
#include "gateway/runner/steps.h"

#include <stdlib.h>

struct recipe {
    struct order order; /* a shallow copy, like the next */
    struct spec spec;   /* but it owns its command, setup and env */
    GBytes *steps;
};

struct translation {
    const struct installed *installed;
    const char *label;
    const json_t *at_site; /* what the template says of this site; or NULL */
    json_t *facts;         /* for the placeholders */
    struct record_writer writer;
};

static json_t *facts_of(const struct order *order)
{
    static const char *const names[] = {JOB_PLACEHOLDERS};
    const struct request *request = &order->spec->request;
    const int64_t values[G_N_ELEMENTS(names)] = {request_cpus(request), MAX(request->nodes, 1),
                                                 request->tasks, request->cpus_per_task,
                                                 MAX(order->job.element, 0)};
    json_t *facts = json_object();

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        json_object_set_new(facts, names[i], json_sprintf("%" G_GINT64_FORMAT, values[i]));
    return facts;
}

static const json_t *find_named(const json_t *parent, const char *field, const char *name)
{
    const json_t *item;
    size_t index;

    json_array_foreach (json_object_get(parent, field), index, item)
        if (g_strcmp0(json_get_text(item, "name"), name) == 0)
            return item;
    return NULL;
}

static void put_filled(struct translation *work, const char *key, const json_t *text)
{
    g_autofree char *filled = placeholders_fill(json_string_value(text), work->facts);

    record_put(&work->writer, key, filled);
}

static void put_program(struct translation *work, const char *key, const char *program)
{
    char *const *own = installed_program(work->installed, work->label, program);
    const json_t *known =
        json_object_get(find_named(work->at_site, "programs", program), "command");

    for (char *const *word = own; word && *word; word++)
        record_put(&work->writer, key, *word);
    for (size_t i = 0; !own && i < json_array_size(known); i++)
        record_put(&work->writer, key, json_string_value(json_array_get(known, i)));
    if (!own && !known)
        record_put(&work->writer, key, program);
}

static void put_signs(struct translation *work, const char *key, const json_t *signs)
{
    const json_t *sign;
    size_t index;

    json_array_foreach (signs, index, sign) {
        const char *pattern = json_get_text(sign, "matches");

        if (json_get_text(sign, "file"))
            put_filled(work, key, json_object_get(sign, "file"));
        else
            record_put(&work->writer, key, "");
        record_put(&work->writer, "text", pattern ? pattern : json_get_text(sign, "contains"));
        record_put_number(&work->writer, "is_pattern", pattern != NULL);
    }
}

enum { KEY_SIZE = 32 };

static const char *key_of(size_t number, const char *field, char key[static KEY_SIZE])
{
    g_snprintf(key, KEY_SIZE, "%zu.%s", number, field);
    return key;
}

static void put_step(struct translation *work, size_t number, const json_t *step)
{
    const json_t *command = json_object_get(step, "command");
    g_autofree char *program =
        placeholders_fill(json_string_value(json_array_get(command, 0)), work->facts);
    char key[KEY_SIZE];

    record_put(&work->writer, key_of(number, "name", key), program);
    put_program(work, key_of(number, "arg", key), program);
    for (size_t i = 1; i < json_array_size(command); i++)
        put_filled(work, key, json_array_get(command, i));
    put_filled(work, key_of(number, "folder", key), json_object_get(step, "folder"));
    put_filled(work, key_of(number, "stdin", key), json_object_get(step, "stdin"));
    put_signs(work, key_of(number, SIGN_FAIL_ON, key), json_object_get(step, "fail_on"));
    put_signs(work, key_of(number, SIGN_REQUIRE, key), json_object_get(step, "require"));
}

static GBytes *make_steps(struct translation *work, const json_t *application)
{
    const json_t *steps = json_object_get(application, "steps"), *item;
    size_t index;

    record_begin(&work->writer);
    record_put_number(&work->writer, "count", (int64_t)json_array_size(steps));
    json_array_foreach (json_object_get(application, "inputs"), index, item)
        if (!json_get_bool(item, "optional"))
            put_filled(work, "input", json_object_get(item, "path"));
    json_array_foreach (json_object_get(application, "outputs"), index, item) {
        put_filled(work, "output", item);
    }
    json_array_foreach (steps, index, item) {
        put_step(work, index, item);
    }
    record_end(&work->writer);
    return g_bytes_new_with_free_func(work->writer.text, work->writer.size, free,
                                      work->writer.text);
}

/* Leaves those of `kept`, which may be NULL. Otherwise a later one outranks an earlier. */
static GStrv set_variables(const struct translation *work, GStrv env, const json_t *parent,
                           GStrv kept)
{
    const json_t *item;
    size_t index;

    json_array_foreach (json_object_get(parent, "env"), index, item) {
        g_autofree char *text = placeholders_fill(json_string_value(item), work->facts);
        g_auto(GStrv) halves = g_strsplit(text ? text : "", "=", 2);

        if (g_strv_length(halves) == 2 && !g_environ_getenv(kept, halves[0]))
            env = g_environ_setenv(env, halves[0], halves[1], TRUE);
    }
    return env;
}

/* The user's outrank the template's, and what is said of this site outranks both. */
static GStrv make_env(const struct translation *work, const struct spec *spec)
{
    GStrv env = set_variables(work, g_strdupv(spec->env), spec->application, spec->env);

    return installed_set_variables(work->installed, work->label,
                                   set_variables(work, env, work->at_site, NULL));
}

/* The site's line for the application goes before the user's own. */
static GStrv make_setup(const char *line, char *const *users)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    g_autofree char *entry = line ? g_strconcat("*:", line, NULL) : NULL;

    if (entry)
        g_strv_builder_add(lines, entry);
    for (; *users; users++)
        g_strv_builder_add(lines, *users);
    return g_strv_builder_end(lines);
}

struct recipe *recipe_new(const struct order *order, const struct recipe_place *place)
{
    const json_t *application = order->spec->application;

    if (!application)
        return NULL;
    g_autofree char *label = g_strjoin("/", json_get_text(application, "name"),
                                       json_get_text(application, "version"), NULL);
    g_autofree char *folder = g_build_filename(place->spool, order->token, NULL);
    g_autoptr(json_t) facts = facts_of(order);
    struct translation work = {place->installed, label,
                               find_named(application, "site_commands", place->site), facts};
    struct recipe *recipe = g_new(struct recipe, 1);

    *recipe = (struct recipe){*order, *order->spec};
    recipe->order.spec = &recipe->spec;
    recipe->spec.command = g_strdupv((char *[]){(char *)place->runner, STEPS_OPTION, folder, NULL});
    recipe->spec.setup = make_setup(installed_setup(place->installed, label), order->spec->setup);
    recipe->spec.env = make_env(&work, order->spec);
    recipe->steps = make_steps(&work, application);
    return recipe;
}

const struct order *recipe_order(const struct recipe *recipe)
{
    return &recipe->order;
}

GBytes *recipe_steps(const struct recipe *recipe)
{
    return recipe->steps;
}

void recipe_free(struct recipe *recipe)
{
    g_strfreev(recipe->spec.command);
    g_strfreev(recipe->spec.setup);
    g_strfreev(recipe->spec.env);
    g_bytes_unref(recipe->steps);
    g_free(recipe);
}
