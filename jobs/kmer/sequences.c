#include "kmer/sequences.h"

#include <inttypes.h>
#include <stdlib.h>

#include <millrace/task.h>

#include "kmer/scanner.h"

enum {
    BASE_INVALID = 8,
    /* A share of FASTA looks back this far to learn whether it starts within a header. */
    LONGEST_HEADER = 1024 * 1024,
    /* The start of a FASTQ file, which shows whether its reads are wrapped. */
    FASTQ_HEAD = 16 * 1024,
};

typedef struct reader {
    mr_task *task;
    size_t k;
    uint64_t start; /* of the share */
    uint64_t end;
    bool stopped;
    int64_t sequences;
    uint8_t code_of[256];
    size_t size;
    uint8_t codes[SEQUENCE_RECORD_SIZE];
    scanner in;
} reader;

static void fill_code_table(uint8_t *code_of)
{
    memset(code_of, BASE_INVALID, 256);
    memset(&code_of['A'], BASE_GAP, 26);
    memset(&code_of['a'], BASE_GAP, 26);
    for (const char *gap = "-.*=? \t"; *gap != '\0'; gap++) {
        code_of[(uint8_t)*gap] = BASE_GAP;
    }
    for (uint8_t code = 0; code < 4; code++) {
        code_of[(uint8_t) "ACGT"[code]] = code_of[(uint8_t) "acgt"[code]] = code;
    }
    code_of['U'] = code_of['u'] = code_of['T'];
}

static void refuse_at(reader *reading, uint64_t offset, const char *fault)
{
    mr_refuse(reading->task, "%s, offset %" PRIu64 ": %s", mr_source_path(reading->in.source),
              offset, fault);
    reading->stopped = true;
}

static bool has_more(reader *reading)
{
    return !reading->stopped && scanner_peek(&reading->in) != SCANNER_END;
}

/* Keeps the last k - 1 codes, with which the next record begins. */
static void deliver(reader *reading)
{
    if (reading->size < reading->k || reading->stopped) {
        return;
    }
    reading->stopped =
        !mr_source_deliver(reading->in.source, mr_bytes_of(reading->codes, reading->size));
    memmove(reading->codes, reading->codes + reading->size - (reading->k - 1), reading->k - 1);
    reading->size = reading->k - 1;
}

static void add_bases(reader *reading, mr_bytes text, uint64_t offset)
{
    for (size_t done = 0; done < text.size && !reading->stopped;) {
        size_t room = SEQUENCE_RECORD_SIZE - reading->size;
        size_t count = text.size - done < room ? text.size - done : room;
        uint8_t *codes = reading->codes + reading->size;
        unsigned seen = 0;
        for (size_t i = 0; i < count; i++) {
            codes[i] = reading->code_of[(uint8_t)text.data[done + i]];
            seen |= codes[i];
        }
        if ((seen & BASE_INVALID) != 0) {
            const uint8_t *invalid = memchr(codes, BASE_INVALID, count);
            refuse_at(reading, offset + done + (size_t)(invalid - codes),
                      "a sequence holds a character that is no base");
        }
        done += count;
        reading->size += count;
        if (count == room) {
            deliver(reading);
        }
    }
}

static void begin_sequence(reader *reading)
{
    add_bases(reading, mr_string("N"), 0);
    reading->sequences++;
}

static void skip_blank_lines(scanner *in)
{
    while (scanner_accept(in, "\n") || scanner_accept(in, "\r\n")) {
    }
}

static void read_fasta_header(reader *reading)
{
    uint64_t start = scanner_tell(&reading->in);
    line_piece piece;
    do {
        piece = scanner_piece(&reading->in);
        if (memchr(piece.text.data, '\r', piece.text.size) != NULL) {
            refuse_at(reading, start, "a header holds a CR: lines must end in LF or CRLF");
        } else if (piece.offset + piece.text.size - start >= LONGEST_HEADER - sizeof "\r\n") {
            refuse_at(reading, start, "a header has 1 MiB or more");
        }
    } while (!piece.ends_line && !reading->stopped);
    begin_sequence(reading);
}

/* Moves to the share's first byte that is not in an earlier share's header. Returns whether that
 * begins a line. */
static bool enter_fasta(reader *reading, uint64_t first_header)
{
    scanner *in = &reading->in;
    if (reading->start <= first_header) {
        return true;
    }
    uint64_t line = 0;
    if (scanner_find_line_start(in, reading->start, LONGEST_HEADER, &line)) {
        scanner_seek(in, line > first_header ? line : first_header);
        if (line == reading->start) {
            return true;
        }
        if (scanner_peek(in) == '>') {
            scanner_skip_line(in, UINT64_MAX);
            return true;
        }
    }
    scanner_seek(in, reading->start);
    return false;
}

/* A share has the k-mers that begin in it, so it takes up to k - 1 bases beyond its end. */
static void read_fasta(reader *reading)
{
    scanner *in = &reading->in;
    bool at_line_start = enter_fasta(reading, scanner_tell(in));
    size_t beyond = reading->k - 1;
    while (has_more(reading)) {
        uint64_t offset = scanner_tell(in);
        bool at_header = at_line_start && scanner_peek(in) == '>';
        if (offset >= reading->end && (at_header || beyond == 0 || reading->size == 0)) {
            return;
        }
        if (at_header) {
            read_fasta_header(reading);
            continue;
        }
        line_piece piece = scanner_piece(in);
        uint64_t own = offset < reading->end ? reading->end - offset : 0;
        if (piece.text.size > own) {
            size_t taken = piece.text.size - own < beyond ? piece.text.size - own : beyond;
            piece.text.size = own + taken;
            beyond -= taken;
        }
        add_bases(reading, piece.text, offset);
        at_line_start = piece.ends_line;
    }
}

/* Returns how many bases the line has. */
static uint64_t read_fastq_bases(reader *reading, bool wanted)
{
    uint64_t bases = 0;
    line_piece piece;
    do {
        piece = scanner_piece(&reading->in);
        bases += piece.text.size;
        if (wanted) {
            add_bases(reading, piece.text, piece.offset);
        }
    } while (!piece.ends_line && !reading->stopped);
    return bases;
}

/* Passes one read, and takes its bases if they are `wanted`. Returns whether it is
 * wrapped over several lines. */
static bool read_fastq_record(reader *reading, bool wanted)
{
    scanner *in = &reading->in;
    uint64_t start = scanner_tell(in);
    if (scanner_peek(in) != '@') {
        refuse_at(reading, start, "a FASTQ read must begin with @");
        return false;
    }
    scanner_skip_line(in, UINT64_MAX);
    if (wanted) {
        begin_sequence(reading);
    }
    uint64_t bases = 0;
    uint64_t lines = 0;
    for (; has_more(reading) && scanner_peek(in) != '+' && scanner_peek(in) != '@'; lines++) {
        bases += read_fastq_bases(reading, wanted);
    }
    if (scanner_peek(in) != '+' || lines == 0) {
        refuse_at(reading, start, "a FASTQ read lacks its bases or its + line");
        return false;
    }
    scanner_skip_line(in, UINT64_MAX);
    uint64_t qualities = scanner_skip_line(in, UINT64_MAX);
    bool wrapped = lines > 1;
    while (wrapped && qualities < bases && has_more(reading)) {
        qualities += scanner_skip_line(in, UINT64_MAX);
    }
    if (qualities != bases) {
        refuse_at(reading, start, "a FASTQ read has more or fewer qualities than bases");
    }
    skip_blank_lines(in);
    return wrapped;
}

static bool starts_wrapped(reader *reading)
{
    uint64_t first = scanner_tell(&reading->in);
    bool wrapped = false;
    while (!wrapped && has_more(reading) && scanner_tell(&reading->in) < first + FASTQ_HEAD) {
        wrapped = read_fastq_record(reading, false);
    }
    scanner_seek(&reading->in, first);
    return wrapped;
}

/* Moves to the share's first read; false if it has none. Qualities may begin with @ too, but two
 * lines after them come bases, which never begin with +. */
static bool enter_fastq(reader *reading)
{
    scanner *in = &reading->in;
    if (reading->start <= scanner_tell(in)) {
        return scanner_tell(in) < reading->end;
    }
    scanner_seek(in, reading->start - 1);
    scanner_skip_line(in, reading->end);
    for (uint64_t line; (line = scanner_tell(in)) < reading->end && has_more(reading);) {
        if (scanner_peek(in) == '@') {
            scanner_skip_line(in, UINT64_MAX);
            scanner_skip_line(in, UINT64_MAX);
            bool is_header = scanner_peek(in) == '+';
            scanner_seek(in, line);
            if (is_header) {
                return true;
            }
        }
        scanner_skip_line(in, reading->end);
    }
    return false;
}

/* A share has the reads that begin in it. Nothing tells where a wrapped read begins, so the first
 * share reads all of such a file. */
static void read_fastq(reader *reading)
{
    scanner *in = &reading->in;
    bool is_whole = reading->start == 0 && reading->end == mr_source_size(in->source);
    if (is_whole || starts_wrapped(reading)) {
        while (reading->start == 0 && has_more(reading)) {
            read_fastq_record(reading, true);
        }
        return;
    }
    /* It also checks the read after its last, which the next share would pass by if malformed. */
    for (bool is_own = enter_fastq(reading); is_own && has_more(reading);) {
        uint64_t start = scanner_tell(in);
        is_own = start < reading->end;
        if (read_fastq_record(reading, is_own)) {
            refuse_at(reading, start,
                      "a FASTQ read is wrapped over several lines, unlike the first ones: give a "
                      "--split-size that holds the whole file");
        }
    }
}

void sequences_read(mr_task *task, mr_source *source, size_t k)
{
    reader *reading = calloc(1, sizeof *reading);
    if (reading == NULL) {
        mr_fail(task, "out of memory");
        return;
    }
    reading->task = task;
    reading->k = k;
    reading->start = mr_source_start(source);
    reading->end = mr_source_end(source);
    fill_code_table(reading->code_of);

    scanner *in = &reading->in;
    scanner_start(in, source);
    scanner_seek(in, 0);
    scanner_accept(in, "\xef\xbb\xbf");
    skip_blank_lines(in);
    int first = scanner_peek(in);
    if (first == '>') {
        read_fasta(reading);
    } else if (first == '@') {
        read_fastq(reading);
    } else if (first != SCANNER_END) {
        refuse_at(reading, scanner_tell(in), "FASTA must begin with >, and FASTQ with @");
    }
    deliver(reading);
    mr_count(task, "sequences", reading->sequences);
    free(reading);
}
