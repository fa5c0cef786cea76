/* Parsing one JSON object, by simdjson. json_parser.cpp needs nothing else of Millrace, so that it
 * can be a module that is loaded on demand. */
#ifndef INPUT_PARSER_JSON_PARSER_H
#define INPUT_PARSER_JSON_PARSER_H

#include <millrace/types.h>

enum {
    JSON_PADDING = 64, /* bytes after the text that must be readable */
    JSON_MOST_DEPTH = 100
};

typedef enum json_kind {
    JSON_NULL,
    JSON_BOOL,
    JSON_INTEGER, /* of any length */
    JSON_DOUBLE,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT
} json_kind;

typedef struct json_member {
    mr_bytes name;
    mr_bytes text; /* a string decoded; any other value as it is written */
    double real;   /* for JSON_DOUBLE */
    json_kind kind;
    uint32_t nested; /* how many of the members that follow lie within this object */
} json_member;

typedef struct json_parser json_parser;

typedef struct json_parser_module {
    json_parser *(*create)(void); /* NULL without memory */
    void (*destroy)(json_parser *parser);
    /* Lists the members, which last until the next call. Otherwise it says what is wrong, and
     * returns MR_REFUSED, or MR_FAILED without memory. */
    mr_status (*parse)(json_parser *parser, mr_bytes text, const json_member **members,
                       size_t *count, const char **problem);
} json_parser_module;

#endif
