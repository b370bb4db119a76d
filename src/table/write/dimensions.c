/* In a reopened file, datasets that share a dimension scale, as netCDF's variables do, must grow together. */
#include "table/write/old_file.h"

#include "h5/names.h"
#include "type/scalars.h"
#include "type/values.h"

#include <inttypes.h>
#include <string.h>

typedef struct check {
    plait_writer *writer;
    pl_h5_file *file;
    const pl_writer_object *grown;
    pl_arena arena;
    pl_map checked; /* scales, each with the rows before and after of a dataset that it was checked for */
} check;

static int64_t final_rows(const pl_writer_object *dataset) {
    return dataset->rows + dataset->loose_rows;
}

static bool find_dataset(check *now, const char *path, pl_object *out) {
    return path && !pl_h5_find(now->file, path, out) && out->kind == PL_DATASET;
}

/* A copy, which outlasts the next search. False if there is none of this kind of type. */
static bool copy_attribute(check *now, const pl_object *dataset, const char *name, pl_kind kind, pl_attribute *out) {
    const pl_attribute *found = pl_find_attribute(dataset->attributes, name);
    return found && found->type->kind == kind && found->count && found->values &&
           pl_attribute_copy(now->writer->context, &now->arena, found, out);
}

/* One that fell short before, as netCDF allows, may be left alone. */
static void compare(const check *now, const pl_object *other, int64_t axis) {
    const plait_writer *writer = now->writer;
    if (axis < 0 || axis >= other->spec->rank)
        return;
    int64_t number = axis ? -1 : pl_map_get(&writer->old->datasets, &other->header, sizeof other->header);
    int64_t before = pl_spec_length(other->spec, other->rows, (int)axis);
    int64_t after = number < 0 ? before : final_rows(&writer->objects.items[number]);
    if (after != final_rows(now->grown) && (after != before || before >= now->grown->old_rows))
        pl_fail(writer->context, PLAIT_ERROR_DATA,
                "%s: %s would have %" PRId64 " rows, but %s, which shares its dimension, %" PRId64 "; append to both",
                writer->old->path, now->grown->path, final_rows(now->grown), other->path, after);
}

/* netCDF takes the length of such a dimension from its variables. */
static bool has_no_values(const pl_object *scale) {
    static const char START[] = "This is a netCDF dimension but not";
    const pl_attribute *name = pl_find_attribute(scale->attributes, "NAME");
    const char *text = NULL;
    size_t length = 0;
    return name && pl_attribute_text(name, &text, &length) && length >= strlen(START) &&
           !memcmp(text, START, strlen(START));
}

/* Hundreds of variables may share a scale, and they grow alike. */
static bool is_first_check(check *now, const char *path) {
    plait_context *context = now->writer->context;
    char *key = pl_format(context, "%" PRId64 " %" PRId64 " %s", now->grown->old_rows, final_rows(now->grown), path);
    bool is_first = key && pl_map_get(&now->checked, key, strlen(key)) < 0 &&
                    pl_map_set(context, &now->checked, key, strlen(key), 0);
    free(key);
    return is_first;
}

static void check_scale(check *now, const char *path) {
    pl_object found;
    pl_attribute users;
    if (!path || !is_first_check(now, path) || !find_dataset(now, path, &found))
        return;
    /* One value that cannot grow is a spacing, such as a pixel's size. */
    if (found.rows == 1 && !(found.spec->unlimited & 1U))
        return;
    if (!has_no_values(&found) || !(found.spec->unlimited & 1U))
        compare(now, &found, 0);
    if (!copy_attribute(now, &found, "REFERENCE_LIST", PL_COMPOUND, &users))
        return;
    const pl_member *members = users.type->members;
    if (users.type->member_count != 2 || members[0].type->kind != PL_REFERENCE || members[1].type->kind != PL_INTEGER)
        return;
    for (int64_t at = 0; at < users.count; at++) {
        const char *user = (const char *)users.values + at * users.type->size;
        int64_t axis = -1;
        pl_convert_numbers(1, members[1].type, user + members[1].offset, 0, pl_type_native(PLAIT_TYPE_INT64), &axis, 0);
        if (find_dataset(now, pl_load_text(user + members[0].offset), &found))
            compare(now, &found, axis);
    }
}

/* It may be a scale, and have some. */
static void check_dataset(check *now) {
    pl_object found;
    pl_attribute axes;
    check_scale(now, now->grown->path);
    if (!find_dataset(now, now->grown->path, &found) ||
        !copy_attribute(now, &found, "DIMENSION_LIST", PL_SEQUENCE, &axes) || axes.type->base->kind != PL_REFERENCE)
        return;
    pl_sequence scales = pl_load_sequence(axes.values);
    for (size_t at = 0; at < scales.count; at++)
        check_scale(now, pl_load_text((const char *)scales.items + at * sizeof(char *)));
}

void pl_check_old_dimensions(plait_writer *writer) {
    check now = {writer, .file = pl_open_input(&writer->old->files, 0)};
    PL_EACH(object, writer->objects) {
        now.grown = object;
        if (now.file && object->is_old && object->spec && final_rows(object) > object->old_rows)
            check_dataset(&now);
        pl_arena_clear(&now.arena);
    }
    pl_map_clear(&now.checked);
}
