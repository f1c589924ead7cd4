/* User value: the arithmetic, the sheets as people save them, and the order. */
#include "metasched/value/appraisal.h"
#include "metasched/value/criteria.h"
#include "metasched/value/scores.h"
#include "tests/unit/world.h"

static json_t *accepted(const char *csv)
{
    g_autoptr(GError) error = NULL;
    json_t *criteria = criteria_read(csv, &error);

    assert_string_equal(error ? error->message : "", "");
    return criteria;
}

/* Such as "value 0.022, a 0.750": the consistency ratio of a matrix, or the weight of a leaf. */
static char *weighed(const char *csv)
{
    g_autoptr(json_t) criteria = accepted(csv);
    GString *text = g_string_new(NULL);
    const json_t *item;
    size_t index;

    json_array_foreach (criteria, index, item) {
        const char *field = json_get_text(item, "better") ? "weight" : "consistency_ratio";

        g_string_append_printf(text, "%s%s %.3f", index ? ", " : "", json_get_text(item, "name"),
                               json_number_value(json_object_get(item, field)));
    }
    return g_string_free(text, FALSE);
}

static void refused(const char *csv, const char *words)
{
    GError *error = NULL;

    assert_null(criteria_read(csv, &error));
    assert_refused(&error, words);
}

/* Both are worked examples in the README of AHPy (https://pypi.org/project/ahpy/), which has the
 * first from Saaty's "Decision making with the analytic hierarchy process" (2008). */
TEST(weights_and_consistency_are_those_of_published_examples)
{
    assert_text(weighed(",Coffee,Wine,Tea,Beer,Soda,Milk,Water\n"
                        "Coffee,1,9,5,2,1,1,1/2\n"
                        "Wine,1/9,1,1/3,1/9,1/9,1/9,1/9\n"
                        "Tea,1/5,3,1,1/3,1/4,1/3,1/9\n"
                        "Beer,1/2,9,3,1,1/2,1,1/3\n"
                        "Soda,1,9,4,2,1,2,1/2\n"
                        "Milk,1,9,3,1,1/2,1,1/3\n"
                        "Water,2,9,9,3,2,3,1\n"),
                "value 0.022, coffee 0.177, wine 0.019, tea 0.042, beer 0.116, soda 0.190, "
                "milk 0.129, water 0.327");
    assert_text(weighed(",Experience,Education,Charisma,Age\n"
                        "Experience,,4,3,7\nEducation,,,1/3,3\nCharisma,,,,5\nAge\n"),
                "value 0.044, experience 0.548, education 0.127, charisma 0.270, age 0.056");
}

TEST(weights_multiply_down_the_hierarchy)
{
    assert_text(weighed("goal,a,b\na,1,3\nb,,1\n\nb,c,d\nc,1,4\nd,,1\nd,e,f\ne,1,1\nf,1,1\n"),
                "value 0.000, a 0.750, b 0.000, c 0.200, d 0.000, e 0.025, f 0.025");
}

/* Weights of 8:4:2:1 with one comparison turned round, in each place and in either triangle. */
TEST(the_comparison_at_fault_is_named_with_a_value_that_fits)
{
    for (int wrong = 0; wrong < 16; wrong++) {
        const int row = wrong / 4, column = wrong % 4, right = 1 << ABS(row - column);
        g_autoptr(GString) csv = g_string_new(",a,b,c,d");
        g_autoptr(GError) error = NULL;

        if (row == column)
            continue;
        for (int i = 0; i < 16; i++) {
            g_string_append_printf(csv, i % 4 ? "," : "\n%c,", 'a' + i / 4);
            if (i == wrong)
                g_string_append(csv, row < column ? "1/5" : "5");
            else if (i != column * 4 + row)
                g_string_append_printf(csv, "%d/%d", 1 << i % 4, 1 << i / 4);
        }
        assert_null(criteria_read(csv->str, &error));
        g_autoptr(json_t) reply = error_to_json(error);
        const json_t *said = json_object_get(reply, "error");

        assert_text(g_strdup_printf(
                        "Most at fault is cell %c%d, which has \"%c\" against \"%c\" as %s.",
                        'B' + column, row + 2, 'a' + row, 'a' + column, row < column ? "1/5" : "5"),
                    json_get_text(said, "detail"));
        assert_text(g_strdup_printf("With %s%d there, the ratio would be 0.000.",
                                    row < column ? "" : "1/", right),
                    json_get_text(said, "hint"));
    }
}

TEST(the_limit_is_a_tenth)
{
    assert_text(weighed(",a,b,c\na,,2,2\nb,,,2.6\nc"), "value 0.098, a 0.488, b 0.335, c 0.177");
    refused(",a,b,c\na,,2,2\nb,,,2.7\nc", "their consistency ratio is 0.107, and may be at most");
}

TEST(a_matrix_reads_alike_however_it_was_saved)
{
    static const char *const forms[] = {
        "\xef\xbb\xbfvalue;a;b c;d\r\na;1;3;7\r\nb c;0,33;1;2\r\nd;0,14;0,5;1\r\n",
        "Criteria, 2026;;;\n;;;\n;A;B_C;D\n\nA;1;3;7\n;;;\nb  c;;1;2\nD;;;1\n;;;\nAgreed in May",
        "\"\",\"a\",\"b c\",\"d\"\n\"a\",\"1\"\n\"b c\",\"0,333\",\"1\"\n\"d\",\"1/7\",\" 1 / 2\"",
        "\ta\tb-c\td\rd\t=1/7\t0 1/2\t1\ra\t1.00\t3.00\t7.0E+00\rb c\t'1/3\t1\t2\r",
        "sep=|\n||a|b c|d||\n|a|-|3|7||\n|b c|⅓|-|2\n|d|0.142857142857143|½|-\n",
        ",a,b\u00a0c,d\na,,３,7\nb c,1:3,,2\nd,,,\n"};
    g_autofree char *clean = weighed("value,a,b c,d\na,1,3,7\nb c,1/3,1,2\nd,1/7,1/2,1\n");

    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        assert_text(weighed(forms[i]), clean);
}

TEST(a_fraction_that_became_a_date_is_refused_by_its_cell)
{
    static const char *const dates[] = {"03-Jan",   "1-Mar",      "Jan-03", "01. Mrz", "01.03.2026",
                                        "1/3/2026", "2026-01-03", "1月3日", "01/03",   "46025",
                                        "3-janv.",  "01.03.",     "Mar 1",  "01.03"};

    for (size_t i = 0; i < G_N_ELEMENTS(dates); i++) {
        g_autofree char *csv = g_strdup_printf(";a;b\n\na;1;%s\nb;3;1\n", dates[i]);
        g_autofree char *words = g_strdup_printf("cell C3: \"%s\" is a date", dates[i]);

        refused(csv, words);
    }
}

TEST(a_faulty_matrix_is_refused_by_its_cell)
{
    refused("", "has no matrix");
    refused("1,3\n1/3,1", "cell B1: the name of a criterion");
    refused(",a,b\na,1,\nb,,1", "cell C2: it is empty, and so is B3");
    refused(",a,b\na,1,3\nb,3,1", "cell B3: \"3\" is not the reciprocal of \"3\" in cell C2");
    refused(",a,b\na,1,8\nb,1/9,1", "cell B3: \"1/9\" is not the reciprocal");
    refused(",a,b\na,2,3\nb,,1", "cell B2: it compares \"a\" with itself");
    refused(",a,b\na,1,12\nb,,1", "cell C2: \"12\" is outside the scale");
    refused(",a,b\na,1,0\nb,,1", "cell C2: \"0\" is outside the scale");
    refused(",a,b\na,1,#DIV/0!\nb,,1", "cell C2: \"#DIV/0!\" is not a comparison");
    refused(",a,b\na,1,0,33\nb,,1", "cell D2: it has no heading");
    refused(",a,b\na,1,3\nc,,1", "cell A3: \"c\" is not one of the headings");
    refused(",a,b\na,1,3", "cell C1: \"b\" has no row");
    refused("v,a,A\n", "cell C1: there is already a criterion");
    refused(",a,b\na,1,3\nb\nz,c\nc,1", "cell A4: \"z\" is not a criterion");
    refused(",a,b\na,1,3\nb\nb,a\na,1", "cell B4: there is already a criterion");
    refused(",a (lower),b\na (higher),1,3\nb", "cell A2: it contradicts cell B1");
    refused(",a,\"b\na,1,3", "cell C1: its quote is never closed");
    refused(",a,qualit\xe9", "cell C1: it is not UTF-8");
    refused("v,a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p", "cell Q1: there can be at most 15");
}

#define PAYMENT_AND_RANK ",payment,rank (lower is better)\npayment,1,3\nrank,,1"

static char *imported(const char *csv)
{
    g_autoptr(json_t) criteria = accepted(PAYMENT_AND_RANK);
    g_autoptr(json_t) known = json_pack("{s:[s, s], s:[s]}", "user", "ada", "bo", "account", "hep");
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) sheet = scores_read(csv, criteria, known, &error);

    return sheet ? g_strdelimit(
                       json_dumps(json_object_get(sheet, "scores"), JSON_COMPACT | JSON_SORT_KEYS),
                       "\"", '\'')
                 : g_strdup(error->message);
}

TEST(scores_read_alike_however_they_were_saved)
{
    static const char *const forms[] = {
        "user,payment,rank\nada,12000,1\nbo,4500.5,\n",
        "\xef\xbb\xbfPayments;;\r\n\r\nUser;Payment (EUR);RANK\r\nAda;12.000;1\r\n;;\r\n"
        "bo;4.500,50 €;-\r\nTotal;16.500,50;#DIV/0!\r\n",
        "Rank,Account,Note,User name,Payment\n1,hep,\"a \"\"b\"\",\nc\",ada,\"$12,000\"\n"
        ",hep,,bo,\"$4,500.50\"",
        "user\tpayment\trank\nada\t1,2E+04\t100%\nbo\t4\u202f500,5\n"};

    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        assert_text(imported(forms[i]),
                    "{'ada':{'payment':12000.0,'rank':1.0},'bo':{'payment':4500.5}}");
    assert_text(imported("account;rank\nhep;2"), "{'hep':{'rank':2.0}}");
}

TEST(faulty_scores_are_refused_by_their_cell)
{
    static const char *const cases[][2] = {
        {"name,payment\nada,1", "no heading \"user\""},
        {"user,colour\nada,1", "no heading in row 1 is a criterion"},
        {"user,payment,Payment\n", "cell C1: \"payment\" already has a column"},
        {"user,payment\n\neve,1", "cell A3: there is no user \"eve\""},
        {"user,payment\nada,1\nADA,2", "cell A3: \"ada\" already has a row"},
        {"user,payment\nada,1\n,1", "cell A3: its row has scores but no name"},
        {"user,payment\nada,-5", "cell B2: \"-5\" is not a number"},
        {"user,payment\nada,12,50", "cell C2: it has no heading"},
        {"user,payment\nada,1e400", "cell B2: \"1e400\" is too large"},
        {"user;payment\nada;1.200", "cell B2: \"1.200\" may have thousands or decimals"},
        {"user,payment\nada,\"1,200\"", "cell B2: \"1,200\" may have thousands or decimals"},
        {"user,payment\nada,$5\nbo,£5", "cell B3: \"£5\" is in another currency"}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *message = imported(cases[i][0]);

        if (!strstr(message, cases[i][1]))
            assert_string_equal(message, cases[i][1]);
    }
}

TEST(a_value_is_the_weighted_sum_of_scores)
{
    g_autoptr(json_t) criteria = accepted(PAYMENT_AND_RANK);
    g_autoptr(json_t) users = json_loads("[{\"measures\": {\"payment\": 200, \"rank\": 4}},"
                                         " {\"measures\": {\"payment\": 50, \"rank\": 1}},"
                                         " {\"measures\": {}}]",
                                         0, NULL);
    const double values[] = {0.75 + 0.25 * 0.25, 0.75 * 0.25 + 0.25, 0};

    appraise(criteria, users);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        assert_float_equal(json_real_value(json_object_get(json_array_get(users, i), "value")),
                           values[i], 1e-6);
}

TEST(where_all_measures_are_zero_only_lower_is_better_scores)
{
    g_autoptr(json_t) criteria = accepted(PAYMENT_AND_RANK);
    g_autoptr(json_t) users = json_pack("[{s:{s:i, s:i}}]", "measures", "payment", 0, "rank", 0);

    appraise(criteria, users);
    assert_float_equal(json_real_value(json_object_get(json_array_get(users, 0), "value")), 0.25,
                       1e-6);
}

/* Users 3 and 4, of one account, keep a site of one CPU busy with jobs of a minute. User 3 has full
 * value. Returns how many of `turns` user 4 gets. */
static int turns_of_the_least(const char *settings, int turns)
{
    owned(world) world = world_new(settings);
    const struct request request = {.tasks = 1, .cpus_per_task = 1, .time_s = 60};
    int64_t next[] = {2, 3}; /* the ids of their waiting jobs are even and odd */
    int least = 0;

    g_array_index(world->charter->users, struct holder, 2).value = 1;
    engine_revalue(world->engine);
    engine_put_site(world->engine, named_site(1, 1));
    for (int turn = -2; turn < turns; turn++) {
        g_autofree char *started = turn < 0 ? NULL : cycle(world);
        const int64_t user = started ? g_ascii_strtoll(started, NULL, 10) % 2 != 0 : turn == -1;

        if (started) {
            least += (int)user;
            pass(world, 60);
            end(world, 1, next[user]);
            next[user] += 2;
        }
        const struct job_facts job = facts_of(world, next[user], 3 + user, NORMAL);

        engine_put_job(world->engine, &job, &request);
    }
    return least;
}

TEST(the_weight_sets_how_much_more_a_valued_user_gets)
{
    assert_int_equal(turns_of_the_least(NULL, 100), 50);
    assert_in_range(turns_of_the_least("value.weight=3", 100), 19, 21);
    assert_in_range(turns_of_the_least("value.weight=9", 100), 8, 10);
}

TEST(nobody_starves_in_any_order_at_any_weight)
{
    static const char *const orders[] = {"fairshare", "fcfs", "priority", "shortest"};

    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++) {
        g_autofree char *settings = g_strdup_printf(
            "value.weight=1000000 scheduler.ageing=10m scheduler.order=%s", orders[i]);

        assert_in_range(turns_of_the_least(settings, 110), 9, 11);
    }
}

/* Job 2 holds all of the first site. Job 3 is behind it and needs all of the second, where job 5
 * would fit now but delay it. */
static char *second_in_line(const char *settings)
{
    owned(world) world = world_new(settings);
    const struct {
        int64_t id, user;
        int cpus;
        int64_t time_s;
    } jobs[] = {{1, 3, 4, 100}, {6, 3, 1, 200}, {2, 3, 4, 900}, {3, 3, 2, 900}, {5, 4, 1, 900}};

    g_array_index(world->charter->users, struct holder, 2).value = 1;
    engine_revalue(world->engine);
    engine_put_site(world->engine, named_site(1, 4));
    engine_put_site(world->engine, named_site(2, 2));
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++) {
        const struct job_facts job = facts_of(world, jobs[i].id, jobs[i].user, NORMAL);

        engine_put_job(
            world->engine, &job,
            &(struct request){.tasks = 1, .cpus_per_task = jobs[i].cpus, .time_s = jobs[i].time_s});
        if (i < 2)
            g_free(cycle(world));
    }
    return cycle(world);
}

TEST(a_much_favoured_job_is_not_delayed_by_backfill)
{
    assert_text(second_in_line("scheduler.order=fcfs value.weight=8"), "5@2");
    assert_text(second_in_line("scheduler.order=fcfs value.weight=9"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_and_consistency_are_those_of_published_examples),
        cmocka_unit_test(weights_multiply_down_the_hierarchy),
        cmocka_unit_test(the_comparison_at_fault_is_named_with_a_value_that_fits),
        cmocka_unit_test(the_limit_is_a_tenth),
        cmocka_unit_test(a_matrix_reads_alike_however_it_was_saved),
        cmocka_unit_test(a_fraction_that_became_a_date_is_refused_by_its_cell),
        cmocka_unit_test(a_faulty_matrix_is_refused_by_its_cell),
        cmocka_unit_test(scores_read_alike_however_they_were_saved),
        cmocka_unit_test(faulty_scores_are_refused_by_their_cell),
        cmocka_unit_test(a_value_is_the_weighted_sum_of_scores),
        cmocka_unit_test(where_all_measures_are_zero_only_lower_is_better_scores),
        cmocka_unit_test(the_weight_sets_how_much_more_a_valued_user_gets),
        cmocka_unit_test(nobody_starves_in_any_order_at_any_weight),
        cmocka_unit_test(a_much_favoured_job_is_not_delayed_by_backfill),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
