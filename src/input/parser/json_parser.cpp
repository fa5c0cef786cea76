#include "input/parser/json_parser.h"

#include <cmath>
#include <cstring>
#include <endian.h>
#include <new>
#include <vector>

#include <simdjson.h>

extern "C" {
#include "base/module.h"
}

namespace json = simdjson::ondemand;

static_assert(JSON_PADDING >= simdjson::SIMDJSON_PADDING, "simdjson reads past the text");

struct json_parser {
    json::parser parser;
    json::document document;
    std::vector<json_member> members;
    bool has_escapes = false; /* if not, strings need no decoding */
};

namespace
{

mr_bytes trimmed(const char *start, const char *end)
{
    while (end > start && (end[-1] == ' ' || end[-1] == '\t' || end[-1] == '\r')) {
        end--;
    }
    return mr_bytes_of(start, static_cast<size_t>(end - start));
}

bool is_integer(std::string_view token)
{
    token.remove_prefix(!token.empty() && token[0] == '-');
    for (char byte : token) {
        if (byte < '0' || byte > '9') {
            return false;
        }
    }
    return token.size() == 1 || (!token.empty() && token[0] != '0');
}

/* Integers stay text, as simdjson refuses long ones. NaN and Infinity are as Python writes them. */
void read_scalar(json::value value, json_member &member)
{
    std::string_view token(member.text.data, member.text.size);
    member.kind = JSON_DOUBLE;
    if (is_integer(token)) {
        member.kind = JSON_INTEGER;
    } else if (token == "null") {
        member.kind = JSON_NULL;
    } else if (token == "true" || token == "false") {
        member.kind = JSON_BOOL;
    } else if (token == "NaN") {
        member.real = NAN;
    } else if (token == "Infinity" || token == "-Infinity") {
        member.real = token[0] == '-' ? -HUGE_VAL : HUGE_VAL;
    } else {
        member.real = value.get_double();
    }
}

/* Most strings are short, and the text is padded. */
std::string_view as_written(json::raw_json_string string)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    for (size_t size = 0;; size += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, string.raw() + size, sizeof word);
        word = le64toh(word) ^ ones * '"';
        uint64_t quotes = (word - ones) & ~word & ones << 7;
        if (quotes != 0) {
            return {string.raw(), size + static_cast<size_t>(__builtin_ctzll(quotes)) / 8};
        }
    }
}

[[gnu::noinline]] void read_container(json_parser &state, json::value value, const char *start,
                                      int depth);

/* Visits every value, since simdjson checks only those that are visited. */
[[gnu::always_inline]] inline void read_value(json_parser &state, std::string_view name,
                                              json::value value, int depth)
{
    std::string_view token = value.raw_json_token();
    json_member &member = state.members.emplace_back();
    member.name = mr_bytes_of(name.data(), name.size());
    char first = token.empty() ? '\0' : token[0];
    if (first == '"') {
        std::string_view text = state.has_escapes ? value.get_string().value()
                                                  : as_written(value.get_raw_json_string());
        member.text = mr_bytes_of(text.data(), text.size());
        member.kind = JSON_STRING;
    } else if (first == '{' || first == '[') {
        read_container(state, value, token.data(), depth + 1);
    } else {
        member.text = trimmed(token.data(), token.data() + token.size());
        read_scalar(value, member);
    }
}

[[gnu::flatten]] void read_object(json_parser &state, json::object object, int depth)
{
    for (json::field field : object) {
        std::string_view name =
            state.has_escapes ? field.unescaped_key().value() : as_written(field.key());
        read_value(state, name, field.value(), depth);
    }
}

/* Completes the last member. */
void read_container(json_parser &state, json::value value, const char *start, int depth)
{
    if (depth > JSON_MOST_DEPTH) {
        throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
    }
    size_t at = state.members.size() - 1;
    if (*start == '{') {
        read_object(state, value.get_object(), depth);
    } else {
        for (json::value element : value.get_array()) {
            read_value(state, {}, element, depth);
            state.members.resize(at + 1);
        }
    }
    json_member &container = state.members[at];
    container.kind = *start == '{' ? JSON_OBJECT : JSON_ARRAY;
    container.text = trimmed(start, state.document.current_location());
    container.nested = static_cast<uint32_t>(state.members.size() - at - 1);
}

json_parser *create()
{
    return new (std::nothrow) json_parser;
}

void destroy(json_parser *parser)
{
    delete parser;
}

mr_status parse(json_parser *state, mr_bytes text, const json_member **members, size_t *count,
                const char **problem)
{
    try {
        state->members.clear();
        state->has_escapes = memchr(text.data, '\\', text.size) != nullptr;
        state->document = state->parser.iterate(text.data, text.size, text.size + JSON_PADDING);
        read_object(*state, state->document.get_object(), 1);
        if (state->document.current_location().error() == simdjson::SUCCESS) {
            *problem = "More text follows the object.";
            return MR_REFUSED;
        }
        *members = state->members.data();
        *count = state->members.size();
        return MR_OK;
    } catch (const simdjson::simdjson_error &error) {
        *problem = error.what();
        return error.error() == simdjson::MEMALLOC ? MR_FAILED : MR_REFUSED;
    } catch (const std::bad_alloc &) {
        return MR_FAILED;
    }
}

} // namespace

MODULE_EXPORT const json_parser_module millrace_module = {create, destroy, parse};
