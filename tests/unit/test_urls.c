/* URLs and a site's rules for them. Nothing here opens a connection. */
#include "cli/submit/urls.h"
#include "common/url_rules.h"
#include "tests/unit/check.h"

#define ANY_HASH "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static GStrv list(enum url_list kind, const char *text)
{
    GStrv items = NULL;

    assert_true(url_rules_parse(kind, text, &items, NULL));
    return items;
}

static void assert_addresses(const struct url_rules *rules, const char *text, bool allowed)
{
    g_auto(GStrv) addresses = g_strsplit(text, " ", -1);

    for (char **address = addresses; *address; address++)
        if (url_rules_allow_address(rules, *address, false) != allowed)
            assert_string_equal(*address, allowed ? "allowed" : "barred");
}

TEST(only_public_addresses_are_allowed_at_first)
{
    const struct url_rules rules = {0};

    assert_addresses(
        &rules,
        "0.0.0.0 10.255.255.255 100.64.0.1 127.0.0.1 127.9.9.9 169.254.1.1 172.16.0.1 "
        "172.31.255.255 192.168.0.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 "
        "::127.0.0.1 ::ffff:127.0.0.1 ::ffff:a00:1 64:ff9b::a00:1 64:ff9b:1::1 fc00::1 "
        "fd12::1 fe80::1 fe80::1%eth0 fec0::1 ff02::1 2002:a00:1:: 2001::1 name",
        false);
    assert_addresses(&rules,
                     "9.255.255.255 11.0.0.0 100.128.0.0 172.15.255.255 172.32.0.0 223.0.0.1 "
                     "::ffff:11.0.0.1 64:ff9b::b00:1 2a00::1",
                     true);
    assert_false(url_rules_allow_address(&rules, "11.0.0.1", true));
}

TEST(listed_networks_are_allowed_unless_they_are_denied)
{
    struct url_rules rules = {.networks = list(URL_NETWORKS, "10.1.0.0/17; FD00::/8 11.0.0.1"),
                              .denied_networks = list(URL_NETWORKS, "10.1.2.3,12.0.0.0/8")};

    assert_addresses(&rules, "10.1.127.255 ::ffff:10.1.0.1 fd99::1", true);
    assert_addresses(&rules, "10.1.128.0 10.1.2.3 ::ffff:10.1.2.3 12.0.0.1 64:ff9b::c00:1", false);
    assert_true(url_rules_allow_address(&rules, "11.0.0.1", true));
    url_rules_clear(&rules);
}

TEST(schemes_and_hosts_are_judged_as_libcurl_reads_them)
{
    struct url_rules rules = {list(URL_SCHEMES, "HTTPS, s3"),
                              list(URL_HOSTS, "*.Example.org, lab.test:8443, [::1], 127.0.0.1"),
                              list(URL_HOSTS, "admin.example.org")};
    const char *const cases[][2] = {
        {"HTTPS://A.b.example.org./x", "(null)"},
        {"s3://lab.test:8443", "(null)"},
        {"http://a.example.org", "it allows no http:// URLs"},
        {"file://a.example.org/x", "it allows no such URL"},
        {"https://lab.test", "it allows no URLs of lab.test:443"},
        {"https://badexample.org", "it allows no URLs of badexample.org:443"},
        {"https://a.example.org@b.test/", "it allows no URLs of b.test:443"},
        {"https://ADMIN.example.org.:1", "it allows no URLs of admin.example.org.:1"},
        {"https://0x7f.1/", "it allows no connections to 127.0.0.1"},
        {"https://[::1]/", "it allows no connections to [::1]"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_text(url_rules_refusal(&rules, cases[i][0]), cases[i][1]);
    url_rules_clear(&rules);
}

TEST(bad_settings_are_named)
{
    const struct {
        enum url_list kind;
        const char *text;
    } cases[] = {{URL_SCHEMES, "file"},         {URL_HOSTS, "https://a.test"},
                 {URL_HOSTS, "a*.test"},        {URL_NETWORKS, "10.0.0.0/33"},
                 {URL_NETWORKS, "example.org"}, {URL_NETWORKS, "10.0.0.0/"}};
    GError *error = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) items = NULL;

        assert_false(url_rules_parse(cases[i].kind, cases[i].text, &items, &error));
        assert_refused(&error, cases[i].text);
    }
}

TEST(secrets_leave_the_url_and_numbers_enter_it)
{
    owned(spec) spec = spec_new();

    assert_true(urls_add(spec, DIRECTION_IN,
                         "./in/=https://me:a%40b@H.test:443/{job}/s%20{index:3}?k=v", NULL));
    owned(remote) remote = remote_for_job(spec->remotes->pdata[0], (struct job_id){42, 7});
    assert_string_equal(remote->url, "https://h.test/42/s%20007");
    assert_string_equal(remote->path, "in/s 007");
    assert_string_equal(remote->details[REMOTE_PASSWORD], "a@b");
    assert_string_equal(remote->details[REMOTE_QUERY], "k=v");
}

TEST(s3_needs_its_endpoint_allowed)
{
    owned(spec) spec = spec_new();

    assert_true(urls_add(spec, DIRECTION_IN, "s3://bucket/a+b c", NULL));
    assert_true(urls_add(spec, DIRECTION_OUT, "*=s3://bucket/", NULL));
    remote_default(spec->remotes->pdata[1], REMOTE_ENDPOINT, "http://store.test:9000");
    assert_text(remote_locate(spec->remotes->pdata[0]),
                "https://s3.us-east-1.amazonaws.com/bucket/a%2Bb%20c");
    g_auto(GStrv) origins = remotes_origins(spec->remotes);
    assert_text(g_strjoinv(" ", origins),
                "http://store.test:9000 s3://s3.us-east-1.amazonaws.com:443 s3://store.test:9000");
}

TEST(a_bucket_may_be_called_by_a_number)
{
    owned(remote) remote = remote_new(DIRECTION_IN, "a", "s3://2024.10/a", NULL);

    assert_text(remote_locate(remote), "https://s3.us-east-1.amazonaws.com/2024.10/a");
}

TEST(elements_share_neither_an_output_nor_a_checksum)
{
    const struct {
        enum direction direction;
        bool of_array;
        const char *value;
        const char *cause;
    } cases[] = {
        {DIRECTION_OUT, true, "a{index}=https://h.test/{job}", "each element would overwrite"},
        {DIRECTION_OUT, true, "a=https://h.test/a?n={index}", "(no error)"},
        {DIRECTION_OUT, true, "a*=https://h.test/", "(no error)"},
        {DIRECTION_IN, true, "https://h.test/{index}#sha256=" ANY_HASH, "one SHA-256 cannot"},
        {DIRECTION_IN, true, "a{index}=https://h.test/a#sha256=" ANY_HASH, "(no error)"},
        {DIRECTION_IN, false, "https://h.test/a?n={index}", "{index} needs an array"},
    };
    GError *error = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        owned(spec) spec = spec_new();

        assert_true(urls_add(spec, cases[i].direction, cases[i].value, NULL));
        remotes_check(spec->remotes, cases[i].of_array, &error);
        assert_refused(&error, cases[i].cause);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_public_addresses_are_allowed_at_first),
        cmocka_unit_test(listed_networks_are_allowed_unless_they_are_denied),
        cmocka_unit_test(schemes_and_hosts_are_judged_as_libcurl_reads_them),
        cmocka_unit_test(bad_settings_are_named),
        cmocka_unit_test(secrets_leave_the_url_and_numbers_enter_it),
        cmocka_unit_test(s3_needs_its_endpoint_allowed),
        cmocka_unit_test(a_bucket_may_be_called_by_a_number),
        cmocka_unit_test(elements_share_neither_an_output_nor_a_checksum),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
