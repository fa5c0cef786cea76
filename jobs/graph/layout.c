#include "graph/layout.h"

#include "graph/formats.h"

enum {
    SAMPLE_LINES = 200,
    MOST_TITLE_LINES = 5
};

#define COLUMN_NAME(words)                                                                         \
    "?(@(node|id)?([ _.]))@(" words ")?([ _.])?(node|vertex|page|user)?([ "                        \
    "_.])?(id|name|url|label)"
#define FROM_NAMES COLUMN_NAME("from|src|source|origin|start|sender|follower|citing|parent|subject")
#define TO_NAMES                                                                                   \
    COLUMN_NAME("to|dst|dest|destination|target|tgt|end|receiver|recipient|followe[ed]|following|" \
                "cited|child|object")
#define NO_NUMBER "@(na|n/a|nan|null|none|inf)"
#define NODE_WORD                                                                                  \
    "@(node|vertex|id|name|user|person|protein|gene|author|item|city|character)?([ _.])"
#define PAIRED_NAMES NODE_WORD "?(id)?([ _.])[12ab]"
#define ID_NAME "[a-z]*[ _]id"
#define PUNCTUATED_NAME "*?[,;]?*"

typedef struct sample {
    mr_bytes lines[SAMPLE_LINES];
    size_t count;
    /* What the other lines say. */
    mr_bytes banner;
    bool has_comments;
    bool is_undirected;
    bool is_bipartite;
} sample;

static void read_matrix(mr_task *task, mr_bytes banner, const sample *seen, graph_layout *layout)
{
    mr_bytes words[5];
    mr_bytes sizes[4];
    uint64_t columns = 0;
    if (graph_split(banner, ' ', words, 5) < 5 || !graph_matches("matrix", words[1]) ||
        !graph_matches("coordinate", words[2]) ||
        !graph_matches("@(pattern|integer|real|double)", words[3]) ||
        !graph_matches("@(general|?(skew-)symmetric)", words[4])) {
        mr_refuse(task,
                  "%s is \"%.*s\", and of Matrix Market only coordinate matrices of pattern,"
                  " integer or real entries are read",
                  mr_path(task), GRAPH_SHOW(banner));
    } else if (graph_matches("skew*", words[4]) && layout->columns[GRAPH_WEIGHT] >= 0) {
        mr_refuse(task, "%s is skew-symmetric, so it has negative weights", mr_path(task));
    } else if (seen->count == 0 || graph_split(seen->lines[0], ' ', sizes, 4) != 3 ||
               !graph_parse_count(sizes[0], &layout->nodes) ||
               !graph_parse_count(sizes[1], &columns) ||
               !graph_parse_count(sizes[2], &layout->entries)) {
        mr_refuse(task, "%s lacks Matrix Market's line of ROWS COLUMNS ENTRIES", mr_path(task));
    } else if (columns != layout->nodes) {
        mr_refuse(task, "%s is not a square matrix, so its rows and columns are not the same nodes",
                  mr_path(task));
    } else {
        layout->is_matrix = true;
        layout->preamble = 1;
        layout->undirected |= !graph_matches("general", words[4]);
        layout->width = graph_matches("pattern", words[3]) ? 2 : 3;
        layout->columns[GRAPH_WEIGHT] = layout->width == 3 ? layout->columns[GRAPH_WEIGHT] : -1;
    }
}

/* The first column that matches `pattern`, or is `name`; or -1. */
static int find_column(mr_bytes line, char separator, const char *pattern, const char *name)
{
    mr_bytes fields[GRAPH_MOST_COLUMNS];
    size_t count = graph_split(line, separator, fields, GRAPH_MOST_COLUMNS);
    for (size_t i = 0; i < count; i++) {
        if (name != NULL ? mr_equal(fields[i], mr_string(name))
                         : graph_matches(pattern, fields[i])) {
            return (int)i;
        }
    }
    return -1;
}

/* How many lines after `line` have a field in `column` that matches. */
static size_t count_below(const sample *seen, size_t line, char separator, int column,
                          const char *pattern)
{
    size_t count = 0;
    for (size_t i = line + 1; i < seen->count; i++) {
        count += graph_matches(pattern, graph_field(seen->lines[i], separator, column));
    }
    return count;
}

static bool has_usual_names(const sample *seen, size_t line, char separator)
{
    mr_bytes text = seen->lines[line];
    return (find_column(text, separator, FROM_NAMES, NULL) >= 0 &&
            find_column(text, separator, TO_NAMES, NULL) >= 0) ||
           (graph_matches(ID_NAME, graph_field(text, separator, 0)) &&
            graph_matches(ID_NAME, graph_field(text, separator, 1)) &&
            count_below(seen, line, separator, 0, ID_NAME) == 0) ||
           (graph_matches(PAIRED_NAMES, graph_field(text, separator, 0)) &&
            graph_matches(PAIRED_NAMES, graph_field(text, separator, 1)) &&
            count_below(seen, line, separator, 0, NODE_WORD "@(+([0-9])|?)") == 0);
}

/* How many lines lead to a name that some line starts from, and that matches. */
static size_t count_links(const sample *seen, char separator, const char *pattern)
{
    mr_bytes sources[SAMPLE_LINES];
    for (size_t i = 0; i < seen->count; i++) {
        sources[i] = graph_field(seen->lines[i], separator, 0);
    }
    size_t links = 0;
    for (size_t i = 0; i < seen->count; i++) {
        mr_bytes target = graph_field(seen->lines[i], separator, 1);
        size_t source = 0;
        while (source < seen->count && !mr_equal(target, sources[source])) {
            source++;
        }
        links += source < seen->count && graph_matches(pattern, target);
    }
    return links;
}

/* Names such as "Austin,_TX" and "3,4" hold what looks like a separator. */
static bool may_be_in_names(const sample *seen, char separator)
{
    bool may_be = separator == ',' || separator == ';';
    for (size_t i = 0; may_be && i < seen->count; i++) {
        may_be = graph_field(seen->lines[i], ' ', 1).size > 0;
    }
    return may_be;
}

/* The first that parts the most lines in two. "1 2" is never one name. */
static char choose_separator(const sample *seen)
{
    char best = ' ';
    size_t most = 0;
    for (const char *candidate = "\t;, |"; *candidate != '\0' && most < seen->count; candidate++) {
        size_t parted = 0;
        bool has_header = seen->count > 1 && has_usual_names(seen, 0, *candidate);
        for (size_t i = 0; i < seen->count; i++) {
            mr_bytes from = graph_field(seen->lines[i], *candidate, 0);
            mr_bytes to = graph_field(seen->lines[i], *candidate, 1);
            parted += (from.size > 0 || has_header) && to.size > 0 &&
                      !mr_equal(to, mr_string("|")) &&
                      !(graph_is_number(graph_field(from, ' ', 1)) &&
                        graph_is_number(graph_field(from, ' ', 0)));
        }
        /* Names and titles may hold spaces, so those must part more lines than a title has. */
        if (parted > most &&
            (*candidate != ' ' || parted >= 2 * most ||
             (best != '\t' && parted == seen->count && parted > most + MOST_TITLE_LINES))) {
            most = parted;
            best = *candidate;
        }
    }
    if (may_be_in_names(seen, best) &&
        count_links(seen, ' ', PUNCTUATED_NAME) > count_links(seen, best, "*")) {
        return ' ';
    }
    return best;
}

/* "a,b c,d" is two names or three fields, unless a name comes again. */
static void check_separator(mr_task *task, const graph_options *options, const sample *seen,
                            char separator)
{
    bool is_unclear = options->columns[GRAPH_TO] == NULL && may_be_in_names(seen, separator);
    for (size_t i = 0; is_unclear && i < seen->count; i++) {
        is_unclear = graph_field(graph_field(seen->lines[i], separator, 1), ' ', 1).size > 0 &&
                     graph_matches(PUNCTUATED_NAME, graph_field(seen->lines[i], ' ', 0)) &&
                     graph_matches(PUNCTUATED_NAME, graph_field(seen->lines[i], ' ', 1));
    }
    if (is_unclear && count_links(seen, separator, "*") == 0) {
        mr_refuse(task,
                  "%s: either '%c' or the space may part the names in \"%.*s\": put tabs between"
                  " them, or give --sep, and --no-header if there is none",
                  mr_path(task), separator, GRAPH_SHOW(seen->lines[0]));
    }
}

/* Words, where all lines below have numbers: in the first two columns, or in the third. */
static bool stands_above_numbers(const sample *seen, size_t line, char separator)
{
    bool differs[3];
    for (int column = 0; column < 3; column++) {
        mr_bytes field = graph_field(seen->lines[line], separator, column);
        differs[column] = graph_matches("[!0-9.+#{-]*", field) &&
                          !graph_matches(NO_NUMBER, field) && line + 1 < seen->count &&
                          count_below(seen, line, separator, column,
                                      "?([-+.])[0-9]*([-+.,:0-9e ])") == seen->count - line - 1;
    }
    mr_bytes first = graph_field(seen->lines[line], separator, 0);
    return (differs[0] && differs[1]) || (differs[2] && !graph_is_number(first));
}

/* Whether either of the line's first two fields is a node further down. */
static bool names_a_node(const sample *seen, size_t line, char separator)
{
    bool found = false;
    for (size_t i = line + 1; i < seen->count; i++) {
        for (int pair = 0; pair < 4 && !mr_equal(seen->lines[i], seen->lines[line]); pair++) {
            mr_bytes name = graph_field(seen->lines[line], separator, pair / 2);
            found |=
                name.size > 0 && mr_equal(name, graph_field(seen->lines[i], separator, pair % 2));
        }
    }
    return found;
}

static bool has_named_column(const graph_options *options, mr_bytes line, char separator)
{
    bool found = false;
    for (graph_role role = 0; role < GRAPH_ROLES; role++) {
        const char *name = options->columns[role];
        found |= name != NULL && !graph_is_number(mr_string(name)) &&
                 find_column(line, separator, NULL, name) >= 0;
    }
    return found;
}

/* Returns how many lines the header and any title above it take. */
static size_t find_header(mr_task *task, const graph_options *options, const sample *seen,
                          char separator)
{
    for (size_t i = 0; i < seen->count && i <= MOST_TITLE_LINES; i++) {
        bool may_be = !names_a_node(seen, i, separator);
        if (has_named_column(options, seen->lines[i], separator) ||
            (may_be && has_usual_names(seen, i, separator))) {
            return i + 1;
        }
        if (may_be && stands_above_numbers(seen, i, separator)) {
            mr_warn(task, "graph header",
                    "%s: \"%.*s\" is taken for a header; if it is an edge, give --no-header",
                    mr_path(task), GRAPH_SHOW(seen->lines[i]));
            return i + 1;
        }
        /* A line that could be an edge is a title only above a table of numbers. */
        mr_bytes second = graph_field(seen->lines[i], separator, 1);
        if (second.size > 0 &&
            (graph_is_number(second) ||
             graph_is_number(graph_field(seen->lines[i], separator, 0)) ||
             !graph_is_number(graph_field(seen->lines[seen->count - 1], separator, 0)))) {
            break;
        }
    }
    if (seen->count > 2 && options->columns[GRAPH_FROM] == NULL &&
        graph_matches("+([![:digit:]])", seen->lines[0]) && separator != ' ' &&
        !names_a_node(seen, 0, separator)) {
        mr_warn(task, "graph header",
                "%s: \"%.*s\" is read as an edge; if it is a header, name its columns with --from"
                " and --to",
                mr_path(task), GRAPH_SHOW(seen->lines[0]));
    }
    return 0;
}

static void choose_columns(mr_task *task, const graph_options *options, mr_bytes header,
                           graph_layout *layout)
{
    static const char *const OPTIONS[] = {"from", "to", "weight"};
    int from = find_column(header, layout->separator, FROM_NAMES, NULL);
    int to = find_column(header, layout->separator, TO_NAMES, NULL);
    if (from >= 0 && to >= 0) {
        layout->columns[GRAPH_FROM] = from;
        layout->columns[GRAPH_TO] = to;
    } else if (header.size > 0 && graph_field(header, layout->separator, 0).size == 0) {
        /* The unnamed index column of pandas or R. */
        layout->columns[GRAPH_FROM] = 1;
        layout->columns[GRAPH_TO] = 2;
    }
    for (graph_role role = 0; role < GRAPH_ROLES; role++) {
        const char *name = options->columns[role];
        uint64_t number = 0;
        if (name != NULL) {
            layout->columns[role] = graph_parse_count(mr_string(name), &number)
                                        ? (number <= GRAPH_MOST_COLUMNS ? (int)number - 1 : -1)
                                        : find_column(header, layout->separator, NULL, name);
        }
        if (name != NULL && layout->columns[role] < 0) {
            mr_refuse(task, "--%s: %s has no column %s among its first %d", OPTIONS[role],
                      mr_path(task), name, GRAPH_MOST_COLUMNS);
        } else if (layout->columns[role] >= (int)layout->width) {
            layout->width = (size_t)layout->columns[role] + 1;
        }
    }
    if (layout->columns[GRAPH_FROM] == layout->columns[GRAPH_TO]) {
        mr_refuse(task, "%s: --from and --to are the same column: give both", mr_path(task));
    }
}

/* In "subject, relation, object" and after a row number, the third column holds nodes. */
static void check_third_column(mr_task *task, const sample *seen, const graph_layout *layout)
{
    mr_bytes nodes[2 * SAMPLE_LINES];
    size_t count = 0;
    for (size_t i = 2 * layout->preamble; i < 2 * seen->count; i++) {
        nodes[count++] = graph_field(seen->lines[i / 2], layout->separator, (int)(i % 2));
    }
    for (size_t i = layout->preamble; i < seen->count; i++) {
        mr_bytes third = graph_field(seen->lines[i], layout->separator, 2);
        size_t node = third.size > 0 && !graph_is_number(third) ? 0 : count;
        while (node < count && !mr_equal(third, nodes[node])) {
            node++;
        }
        if (node < count) {
            mr_refuse(task,
                      "%s has nodes in three columns, as in \"%.*s\": choose two with --from and"
                      " --to",
                      mr_path(task), GRAPH_SHOW(seen->lines[i]));
            return;
        }
    }
}

/* Tells of columns that are left out, and refuses lines whose words may belong to names. */
static void check_other_columns(mr_task *task, const graph_options *options, const sample *seen,
                                graph_layout *layout)
{
    size_t fewest = SIZE_MAX;
    size_t most = 0;
    bool has_words = false;
    mr_bytes example = mr_string("");
    for (size_t i = layout->preamble; i < seen->count; i++) {
        mr_bytes fields[GRAPH_MOST_COLUMNS];
        size_t count = graph_split(seen->lines[i], layout->separator, fields, GRAPH_MOST_COLUMNS);
        size_t plain = 0; /* fields before a comment, a date or NetworkX's attributes */
        while (plain < count &&
               (plain < 2 || !graph_matches("@([#%{]*|[0-9]*[-/:]*)", fields[plain]))) {
            has_words |= plain >= 2 && !graph_is_number(fields[plain]);
            layout->has_spaced_names |= plain < 2 && graph_field(fields[plain], ' ', 1).size > 0;
            plain++;
        }
        layout->expects_pairs |=
            count == 2 && layout->width == 2 && options->columns[GRAPH_TO] == NULL;
        fewest = plain < fewest ? plain : fewest;
        most = plain > most ? plain : most;
        for (int column = 0; column < (int)count && example.size == 0; column++) {
            if (column != layout->columns[GRAPH_FROM] && column != layout->columns[GRAPH_TO] &&
                (layout->separator == ' '
                     ? column < (int)plain || graph_matches("@(*weight*|*e-*)", fields[column])
                     : options->uses_weights &&
                           graph_matches("?([-+.])[0-9]*([.,0-9])?(e*)", fields[column]))) {
                example = seen->lines[i];
            }
        }
    }
    layout->has_further_columns = most > 2;
    if (options->columns[GRAPH_TO] != NULL || options->columns[GRAPH_WEIGHT] != NULL) {
        return;
    }
    if (layout->separator == ' ' && fewest >= 2 && most > fewest &&
        (has_words || most > fewest + 1)) {
        mr_refuse(task,
                  "%s has lines of %zu to %zu words, such as \"%.*s\". Names with spaces need tabs"
                  " or commas between them, or quotes and --sep ' '. Adjacency lists (METIS) are "
                  "not read. To ignore the further words, give --from 1 --to 2",
                  mr_path(task), fewest, most, GRAPH_SHOW(example));
    } else if (example.size > 0) {
        mr_warn(task, "graph columns",
                "%s: only columns %d and %d of lines such as \"%.*s\" are read; %s", mr_path(task),
                layout->columns[GRAPH_FROM] + 1, layout->columns[GRAPH_TO] + 1, GRAPH_SHOW(example),
                options->uses_weights ? "if another is a weight, name it with --weight"
                                      : "a weight plays no part in components");
    }
}

/* Spreadsheets and pandas write some integers as floats, and a missing one as a word. */
static void check_numbers(mr_task *task, const sample *seen, const graph_layout *layout)
{
    size_t integers = 0;
    mr_bytes other = mr_string("");
    bool is_respelled = false;
    for (size_t i = 2 * layout->preamble; i < 2 * seen->count; i++) {
        mr_bytes line = seen->lines[i / 2];
        mr_bytes name = graph_field(line, layout->separator, layout->columns[i % 2]);
        uint64_t unused = 0;
        if (graph_parse_count(name, &unused) || graph_matches("-+([0-9])", name)) {
            integers++;
        } else if (!is_respelled &&
                   !mr_equal(line, mr_bytes_of(layout->header, layout->header_size))) {
            other = name;
            is_respelled = graph_matches("+([0-9]).@(+(0)|+([0-9])e[+]+([0-9]))", name);
        }
    }
    if (integers > 0 && is_respelled) {
        mr_refuse(task, "%s names nodes by integers, but one as %.*s: write them all alike",
                  mr_path(task), GRAPH_SHOW(other));
    } else if (other.size > 0 && 2 * integers >= 3 * (seen->count - layout->preamble)) {
        mr_warn(task, "graph names",
                "%s: most nodes are integers, but \"%.*s\" is read as one more node", mr_path(task),
                GRAPH_SHOW(other));
    }
}

/* `seen` must be zeroed. */
static void take_sample(mr_bytes head, sample *seen)
{
    const char *end = head.data + head.size;
    for (const char *at = head.data, *next; at < end && seen->count < SAMPLE_LINES; at = next + 1) {
        next = memchr(at, '\n', (size_t)(end - at));
        if (next == NULL && seen->count > 0) {
            break;
        }
        next = next != NULL ? next : end - 1;
        mr_bytes line = mr_bytes_of(at, (size_t)(next - at));
        if (graph_is_data(line)) {
            seen->lines[seen->count++] = line;
            continue;
        }
        seen->has_comments |= graph_trim(line).size > 0;
        seen->banner = graph_matches(GRAPH_MATRIX_BANNER, line) ? line : seen->banner;
        /* As SNAP and KONECT say it. */
        seen->is_bipartite |= graph_matches("% bip?( *)", line);
        seen->is_undirected |= graph_matches("@([#%]*( )undirected?([ :,]*)|% sym?( *))", line);
    }
}

bool graph_names_sources(mr_bytes name)
{
    return graph_matches(FROM_NAMES, name);
}

bool graph_names_targets(mr_bytes name)
{
    return graph_matches(TO_NAMES, name);
}

bool graph_names_pair(mr_bytes first, mr_bytes second)
{
    return (graph_matches(ID_NAME, first) && graph_matches(ID_NAME, second)) ||
           (graph_matches(PAIRED_NAMES, first) && graph_matches(PAIRED_NAMES, second));
}

bool graph_is_table(const graph_options *options, const char *path, mr_bytes head)
{
    sample seen = {.count = 0};
    take_sample(head, &seen);
    if (seen.count == 0 || seen.banner.size > 0 || seen.is_undirected || seen.is_bipartite) {
        return false;
    }
    mr_bytes first = graph_trim(seen.lines[0]);
    if (first.data[0] == '{') { /* a whole graph in JSON has lists */
        return graph_matches("{*( )\"*", first) && first.data[first.size - 1] == '}' &&
               (seen.count > 1 || memchr(first.data, '[', first.size) == NULL);
    }
    char separator = choose_separator(&seen);
    if (separator == ' ' || graph_other_format(path, seen.lines, seen.count) != NULL) {
        return false;
    }
    bool repeats_first = false;
    for (size_t i = 0; i < seen.count; i++) {
        mr_bytes line = seen.lines[i];
        if (line.data[0] == '"' ||
            memmem(line.data, line.size, (char[]){separator, '"'}, 2) != NULL) {
            return true;
        }
        repeats_first |= i > 0 && mr_equal(line, seen.lines[0]);
    }
    return !options->no_header && !seen.has_comments && !repeats_first &&
           (has_named_column(options, first, separator) ||
            (has_usual_names(&seen, 0, separator) && !names_a_node(&seen, 0, separator)));
}

graph_layout graph_layout_of(mr_task *task, const graph_options *options, mr_bytes head)
{
    sample seen = {.count = 0};
    take_sample(head, &seen);
    graph_layout layout = {.separator = ' ',
                           .columns = {0, 1, -1},
                           .width = 2,
                           .undirected = options->undirected || seen.is_undirected};
    mr_bytes banner = seen.banner;
    if (seen.is_bipartite) {
        mr_refuse(task, "%s is a bipartite KONECT graph, whose two sides reuse numbers",
                  mr_path(task));
    }
    const char *format =
        banner.size == 0 ? graph_other_format(mr_path(task), seen.lines, seen.count) : NULL;
    if (format != NULL) {
        mr_refuse(
            task,
            "%s is in %s format, and only edge lists, tables and Matrix Market files are read",
            mr_path(task), format);
    } else if (seen.count == 0 && head.size == MR_HEAD_SIZE) {
        mr_refuse(task, "%s has nothing but comments in its first 64 KiB", mr_path(task));
    } else if (banner.size > 0) {
        layout.columns[GRAPH_WEIGHT] = options->uses_weights ? 2 : -1;
        read_matrix(task, banner, &seen, &layout);
    } else if (seen.count > 0) {
        layout.separator = choose_separator(&seen);
        check_separator(task, options, &seen, layout.separator);
        layout.preamble =
            options->no_header ? 0 : find_header(task, options, &seen, layout.separator);
        mr_bytes header = layout.preamble > 0 ? seen.lines[layout.preamble - 1] : mr_string("");
        layout.header_size = header.size <= sizeof layout.header ? header.size : 0;
        if (layout.header_size > 0) {
            memcpy(layout.header, header.data, layout.header_size);
        }
        choose_columns(task, options, header, &layout);
        if (!mr_should_stop(task)) {
            check_other_columns(task, options, &seen, &layout);
            check_numbers(task, &seen, &layout);
        }
        if (!mr_should_stop(task) && options->columns[GRAPH_TO] == NULL &&
            layout.columns[GRAPH_FROM] == 0 && layout.columns[GRAPH_TO] == 1 &&
            find_column(header, layout.separator, TO_NAMES, NULL) != 1) {
            check_third_column(task, &seen, &layout);
        }
    }
    return layout;
}

graph_layout graph_layout_of_row(mr_task *task, const graph_options *options, mr_bytes line)
{
    sample seen;
    seen.lines[0] = line;
    seen.count = 1;
    graph_layout layout = {.separator = choose_separator(&seen),
                           .columns = {0, 1, -1},
                           .width = 2,
                           .undirected = options->undirected};
    if (may_be_in_names(&seen, layout.separator) &&
        (graph_field(graph_field(line, layout.separator, 0), ' ', 1).size > 0 ||
         graph_field(graph_field(line, layout.separator, 1), ' ', 1).size > 0)) {
        mr_refuse(task,
                  "%s: either '%c' or the space may part the names in \"%.*s\": put tabs between"
                  " them, or save the result as text",
                  mr_path(task), layout.separator, GRAPH_SHOW(line));
    }
    choose_columns(task, options, mr_string(""), &layout);
    if (graph_field(line, layout.separator, 2).size > 0) {
        check_other_columns(task, options, &seen, &layout);
    }
    return layout;
}
