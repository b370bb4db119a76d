/* Turning a group's columns into tuples. */
#include "key/tuples.h"

#include <inttypes.h>
#include <stdio.h>

static bool add_column(pl_tuple_spec *tuple, const pl_spec *column) {
    int64_t width = pl_spec_row_elements(column);
    if (column->type->kind != PL_INTEGER || column->rank > 2 || width < 1 || tuple->width + width > PL_MOST_KEY_VALUES)
        return false;
    while (width--)
        tuple->is_unsigned[tuple->width++] = !column->type->is_signed;
    return true;
}

plait_status pl_key_require_tuples(const pl_key_file *file, pl_key_group *group, const pl_key_group *master) {
    int64_t rows = pl_key_group_rows(group);
    group->tuple = (pl_tuple_spec){0};
    for (int at = 0; at < group->column_count; at++) {
        const pl_key_dataset *column = &group->columns[at];
        if (column->rows != rows)
            return pl_key_refuse(file, PLAIT_ERROR_DATA, column->path,
                                 "has %" PRId64 " rows, but the key's other columns have %" PRId64, column->rows, rows);
        if (rows && !add_column(&group->tuple, column->spec))
            return pl_key_refuse(file, PLAIT_ERROR_DATA, column->path,
                                 "a key needs columns of integers, at most %d in all", PL_MOST_KEY_VALUES);
    }
    int expected = master ? master->tuple.width : 0;
    if (rows && expected && group->tuple.width != expected)
        return pl_key_refuse(file, PLAIT_ERROR_DATA, group->columns[0].path,
                             "has %d values in a key, but the master group has %d", group->tuple.width, expected);
    return PLAIT_OK;
}

void pl_tuples_create(plait_context *context, const pl_key_group *group, int64_t most_rows, pl_tuples *out) {
    int64_t *room = pl_allocate(context, most_rows * group->tuple.width, sizeof *room);
    *out = (pl_tuples){.values = room};
    for (const pl_key_dataset *column = group->columns; room && out->width < group->tuple.width; column++) {
        int64_t width = pl_spec_row_elements(column->spec);
        plait_type type = group->tuple.is_unsigned[out->width] ? PLAIT_TYPE_UINT64 : PLAIT_TYPE_INT64;
        out->requests[out->request_count++] = (pl_request){column->path, pl_type_native(type), .values = room};
        for (int64_t at = 0; at < width; at++, out->width++) {
            out->members[out->width].first = room + at;
            out->members[out->width].stride = width;
        }
        room += most_rows * width;
    }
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
