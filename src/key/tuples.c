/* Tuples of key values. */
#include "key/tuples.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool pl_tuple_add_column(pl_tuple_spec *spec, const pl_spec *column) {
    int64_t width = column->rank == 2 ? column->shape[1] : 1;
    if (column->type->kind != PL_INTEGER || column->rank > 2 || width < 1 || spec->width + width > PL_MOST_KEY_VALUES)
        return false;
    while (width--)
        spec->is_unsigned[spec->width++] = !column->type->is_signed;
    return true;
}

const char *pl_tuple_text(const pl_tuple_spec *spec, const int64_t *tuple, char text[PL_TUPLE_TEXT_SIZE]) {
    bool several = spec->width > 1;
    int used = snprintf(text, PL_TUPLE_TEXT_SIZE, "%s", several ? "(" : "");
    for (int at = 0; at < spec->width; at++) {
        const char *after = at + 1 < spec->width ? ", " : several ? ")" : "";
        used += snprintf(text + used, (size_t)(PL_TUPLE_TEXT_SIZE - used),
                         spec->is_unsigned[at] ? "%" PRIu64 "%s" : "%" PRId64 "%s", tuple[at], after);
    }
    return text;
}

bool pl_is_usual_master(const char *group) {
    return !strcmp(group, "/spill") || !strcmp(group, "/event_table");
}
