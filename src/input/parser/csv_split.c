#include "input/parser/csv_split.h"

#include "base/array.h"

enum {
    GUESS_SIZE = 32 * 1024,
    COST_OF_ERROR = 4 /* a stray quote, which is legal, costs 1 */
};

/* How unlikely the text is, if it starts in this state. Stops counting at `enough`. */
static size_t cost_of_state(const csv_layout *layout, mr_bytes text, bool to_end, csv_state state,
                            size_t enough)
{
    size_t cost = 0;
    size_t fields = 0;      /* of the record; 0 in the first, whose start is unseen */
    size_t line_fields = 0; /* the same for a line within quotes */
    bool closed = state != CSV_QUOTED;
    bool blank = true;
    for (size_t at = 0; at < text.size && cost < enough; at++) {
        char byte = text.data[at];
        csv_state next = csv_step(layout->syntax, state, byte);
        bool separates = byte == layout->syntax.separator;
        if (next == CSV_QUOTED && is_line_end(byte)) {
            cost += line_fields > 1 && line_fields == layout->width;
            line_fields = 1;
        } else if (next == CSV_QUOTED) {
            line_fields += separates && line_fields > 0;
        } else if (is_line_end(byte)) {
            bool ragged = fields < layout->columns.count || fields > layout->width;
            cost += fields > 0 && !blank && ragged ? COST_OF_ERROR : 0;
            fields = 1;
            blank = true;
        } else {
            cost += csv_step_is_error(state, next) ? COST_OF_ERROR : 0;
            cost += byte == '"' && state == CSV_UNQUOTED && !layout->stray_quotes;
            fields += separates && fields > 0;
            line_fields = 0;
            closed = true;
            blank &= separates || byte == ' ';
        }
        state = next;
    }
    return cost + (state == CSV_QUOTED && (to_end || !closed) ? COST_OF_ERROR : 0);
}

static csv_state guess_state(const csv_layout *layout, mr_bytes view)
{
    static const csv_state CHOICES[] = {CSV_UNQUOTED, CSV_FIELD_START, CSV_QUOTED};
    mr_bytes text = mr_bytes_of(view.data, min_u64(view.size, GUESS_SIZE));
    csv_state best = CSV_UNQUOTED;
    size_t least = layout->syntax.quotes && memchr(text.data, '"', text.size) ? SIZE_MAX : 0;
    for (size_t i = 0; i < COUNT_OF(CHOICES) && least > 0; i++) {
        size_t cost = cost_of_state(layout, text, view.size <= GUESS_SIZE, CHOICES[i], least);
        if (cost < least) {
            least = cost;
            best = CHOICES[i];
        }
    }
    return best;
}

bool csv_find_record(const table_request *request, const csv_layout *layout, table_window *window,
                     uint64_t offset, uint8_t state, uint64_t *start, failure *why)
{
    if (offset <= layout->data_start) {
        *start = layout->data_start;
        return true;
    }
    mr_bytes view;
    csv_state now = state;
    if (state == TABLE_STATE_UNKNOWN) {
        if (!table_window_view(window, --offset, GUESS_SIZE + 1, &view, why)) {
            return false;
        }
        now = guess_state(layout, view);
    }
    /* The range in which an overlong record starts refuses it, and knows its line. */
    uint64_t stop = offset + table_record_limit(request->options) + 2;
    for (*start = offset; *start <= stop;) {
        if (!table_window_view(window, *start, 1, &view, why)) {
            return false;
        }
        for (size_t at = 0; at < view.size; at++, ++*start) {
            if (now == CSV_RECORD_START || (now == CSV_AFTER_RETURN && view.data[at] != '\n')) {
                return true;
            }
            now = csv_step(layout->syntax, now, view.data[at]);
        }
        if (view.size == 0) {
            return true;
        }
    }
    *start = UINT64_MAX;
    return true;
}

bool csv_summarize(const csv_layout *layout, table_window *window, table_range range,
                   table_summary *summary, failure *why)
{
    /* A state is a shift, and a byte's word holds the next state at the place of each. */
    uint64_t steps[256] = {0};
    uint64_t shifts[TABLE_STATES] = {0};
    for (csv_state state = CSV_RECORD_START; state <= CSV_CLOSED; state++) {
        for (size_t byte = 0; byte < COUNT_OF(steps); byte++) {
            steps[byte] |= (uint64_t)csv_step(layout->syntax, state, (char)byte) * 8 << state * 8;
        }
        shifts[state] =
            (uint64_t)(range.start <= layout->data_start ? CSV_RECORD_START : state) * 8;
    }
    mr_bytes view = mr_string("any");
    for (uint64_t at = max_u64(range.start, layout->data_start); at < range.end && view.size > 0;
         at += view.size) {
        if (!table_window_view(window, at, 1, &view, why)) {
            return false;
        }
        view.size = min_u64(view.size, range.end - at);
        for (size_t i = 0; i < view.size; i++) {
            uint64_t step = steps[(uint8_t)view.data[i]];
#pragma GCC unroll 8
            for (size_t state = CSV_RECORD_START; state <= CSV_CLOSED; state++) {
                shifts[state] = step >> (shifts[state] & 63);
            }
        }
    }
    for (size_t state = 0; state < TABLE_STATES; state++) {
        summary->after[state] = (uint8_t)((shifts[max_u64(state, CSV_RECORD_START)] & 63) / 8);
    }
    return true;
}
