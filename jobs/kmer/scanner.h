/* Reads a source's lines in pieces, so that a line of any length needs no more memory. */
#ifndef JOBS_KMER_SCANNER_H
#define JOBS_KMER_SCANNER_H

#include <millrace/reader.h>

enum {
    SCANNER_SIZE = 64 * 1024,
    SCANNER_END = -1
};

typedef struct scanner {
    mr_source *source;
    size_t next;
    size_t size;
    size_t step; /* reads start small, since a seek may follow */
    char data[SCANNER_SIZE];
} scanner;

/* Part of a line, without its LF or CRLF. The text lasts until the next call. */
typedef struct line_piece {
    mr_bytes text;
    uint64_t offset;
    bool ends_line; /* the end of the file does too */
} line_piece;

void scanner_start(scanner *in, mr_source *source);
uint64_t scanner_tell(const scanner *in);
void scanner_seek(scanner *in, uint64_t offset);

/* The next byte, which stays unread, or SCANNER_END. */
int scanner_peek(scanner *in);

/* Passes `text` if that comes next. */
bool scanner_accept(scanner *in, const char *text);

line_piece scanner_piece(scanner *in);

/* Passes the rest of the line, or gives up somewhere past `limit`. Returns the bytes passed, less
 * the line end. */
uint64_t scanner_skip_line(scanner *in, uint64_t limit);

/* Where the line that holds `offset` begins; false if that is over `reach` bytes before. It moves
 * the scanner. */
bool scanner_find_line_start(scanner *in, uint64_t offset, uint64_t reach, uint64_t *start);

#endif
