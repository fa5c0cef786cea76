#include "support.h"

#include "checkpoint/file_header.h"

#define BODY "the body after a header"

enum {
    VERSION_OFFSET = 8,
    HEADER_SIZE = 32
};

static buffer wrapped(void)
{
    buffer contents = {0};
    file_header_wrap(mr_string(BODY), &contents);
    assert_ok(buffer_check(&contents, &cause));
    return contents;
}

static file_header_state state_of(const buffer *contents, size_t size)
{
    buffer body = {0};
    write_file("file", mr_bytes_of(contents->data, size));
    file_header_state state = file_header_load("file", &body, NULL, &cause);
    buffer_free(&body);
    return state;
}

START_TEST(the_body_comes_back_without_what_follows_it)
{
    buffer contents = wrapped();
    buffer body = {0};
    uint64_t size = 0;
    buffer_append(&contents, "more", 4);
    write_file("file", buffer_bytes(&contents));
    ck_assert_int_eq(file_header_load("file", &body, &size, &cause), FILE_HEADER_WHOLE);
    ck_assert(mr_equal(buffer_bytes(&body), mr_string(BODY)));
    ck_assert_uint_eq(size, HEADER_SIZE + strlen(BODY));
    ck_assert_mem_eq(contents.data, "MRCKPT\r\n\1\0\0\0\376\377\377\377", 16);
    buffer_free(&body);
    buffer_free(&contents);
}
END_TEST

START_TEST(every_truncation_and_every_flipped_bit_is_torn)
{
    buffer contents = wrapped();
    for (size_t at = 0; at < contents.size; at++) {
        assert_quietly(state_of(&contents, at) == FILE_HEADER_TORN);
        unsigned char *byte = (unsigned char *)contents.data + at;
        for (unsigned bit = 0; bit < 8; bit++) {
            *byte ^= (unsigned char)(1U << bit);
            assert_quietly(state_of(&contents, contents.size) == FILE_HEADER_TORN);
            *byte ^= (unsigned char)(1U << bit);
        }
    }
    ck_assert_int_eq(state_of(&contents, contents.size), FILE_HEADER_WHOLE);
    buffer_free(&contents);
}
END_TEST

START_TEST(a_newer_format_is_refused)
{
    buffer contents = wrapped();
    const uint32_t version[] = {2, ~2U};
    memcpy(contents.data + VERSION_OFFSET, version, sizeof version);
    assert_fails(state_of(&contents, contents.size) != FILE_HEADER_FAILED, "checkpoint format 2");
    buffer_free(&contents);
}
END_TEST

START_TEST(a_missing_file_is_torn_but_an_unreadable_one_fails)
{
    buffer body = {0};
    ck_assert_int_eq(file_header_load("missing", &body, NULL, &cause), FILE_HEADER_TORN);
    write_file("file", mr_string(""));
    assert_fails(file_header_load("file/below", &body, NULL, &cause) != FILE_HEADER_FAILED,
                 "file/below");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_body_comes_back_without_what_follows_it);
    tcase_add_test(tests, every_truncation_and_every_flipped_bit_is_torn);
    tcase_add_test(tests, a_newer_format_is_refused);
    tcase_add_test(tests, a_missing_file_is_torn_but_an_unreadable_one_fails);
}
