/* A label's key is a byte for its kind, and then its text or its number. */
#include "concat/plan/label_keys.h"

#include "type/scalars.h"
#include "type/values.h"

#include <math.h>

static const int64_t BLOCK_SIZE = PL_MIB;

typedef enum key_kind {
    TEXT,
    SIGNED,   /* any whole number that fits, also a float's */
    UNSIGNED, /* a larger one */
    REAL
} key_kind;

static const plait_type NUMBER_TYPES[] = {
    [SIGNED] = PLAIT_TYPE_INT64, [UNSIGNED] = PLAIT_TYPE_UINT64, [REAL] = PLAIT_TYPE_FLOAT64};

const pl_type *pl_column_type(const pl_type *element, const char *member, int64_t *offset) {
    const pl_member *found = member && element->kind == PL_COMPOUND ? pl_type_member(element, member, 0) : NULL;
    if (member && !found)
        return NULL;
    const pl_type *type = found ? found->type : element;
    *offset = found ? found->offset : 0;
    return type->kind == PL_ARRAY && type->size == type->base->size ? type->base : type;
}

/* PyTables' booleans are bit fields of one byte. */
const pl_type *pl_type_of_label_value(const pl_type *type) {
    return type->kind == PL_OTHER && type->size == 1 ? pl_type_native(PLAIT_TYPE_UINT8) : type;
}

const pl_type *pl_label_type(const pl_object *dataset, const char *member) {
    int64_t offset = 0;
    const pl_type *type = dataset->spec->rank == 1 ? pl_column_type(dataset->spec->type, member, &offset) : NULL;
    pl_kind kind = type ? pl_type_of_label_value(type)->kind : PL_UNSUPPORTED;
    bool is_number = kind == PL_INTEGER || kind == PL_FLOAT || kind == PL_ENUM;
    return is_number || kind == PL_STRING || kind == PL_FIXED_STRING ? type : NULL;
}

static void put_key(plait_context *context, key_kind kind, const void *bytes, int64_t size, pl_buffer *key) {
    pl_put(context, key, &(unsigned char){(unsigned char)kind}, 1);
    pl_put(context, key, bytes, size);
}

void pl_put_label_key(plait_context *context, const pl_type *type, const void *label, pl_buffer *key) {
    type = pl_type_of_label_value(type);
    if (type->kind == PL_FIXED_STRING) {
        put_key(context, TEXT, label, pl_fixed_length(type, label), key);
    } else if (type->kind == PL_STRING) {
        const char *text = pl_load_text(label);
        put_key(context, TEXT, text, text ? (int64_t)strlen(text) : 0, key);
    } else {
        int64_t number = 0;
        key_kind kind = SIGNED;
        while (!pl_convert_numbers(1, type, label, 0, pl_type_native(NUMBER_TYPES[kind]), &number, 0) && kind < REAL)
            kind++;
        put_key(context, kind, &number, sizeof number, key);
    }
}

bool pl_is_key_of_nan(const pl_buffer *key) {
    double number = 0;
    if (key->items[0] == REAL)
        memcpy(&number, key->items + 1, sizeof number);
    return isnan(number);
}

bool pl_label_from_key(plait_context *context, pl_arena *arena, pl_cursor key, const pl_type *type, void *label) {
    key_kind kind = *key.at;
    const unsigned char *bytes = key.at + 1;
    if (kind == TEXT) {
        pl_type text = {.kind = PL_FIXED_STRING, .size = key.left - 1, .padding = PL_NUL_PADDED};
        return pl_convert(context, arena, 1, &text, bytes, type, label) == 1;
    }
    const pl_type *wide = pl_type_native(NUMBER_TYPES[kind]);
    int64_t back = 0;
    type = pl_type_of_label_value(type);
    return pl_convert_numbers(1, wide, bytes, 0, type, label, 0) &&
           pl_convert_numbers(1, type, label, 0, wide, &back, 0) && !memcmp(&back, bytes, sizeof back);
}

void pl_each_label_key(plait_context *context, pl_h5_file *file, const pl_object *dataset, const char *member,
                       void (*visit)(void *state, pl_buffer *key), void *state) {
    int64_t offset = 0, size = dataset->spec->type->size, step = pl_max(BLOCK_SIZE / size, 1);
    const pl_type *type = pl_column_type(dataset->spec->type, member, &offset);
    pl_buffer key = {0};
    for (int64_t row = 0; row < dataset->rows && pl_ok(context); row += step) {
        pl_arena arena = {0};
        pl_box box = {.rank = 1, .start = {row}, .count = {pl_min(step, dataset->rows - row)}};
        char *values = pl_arena_allocate(context, &arena, box.count[0], (size_t)size);
        if (values)
            pl_h5_read(file, dataset->path, &box, &arena, values);
        for (int64_t at = 0; values && at < box.count[0] && pl_ok(context); at++) {
            key.count = 0;
            pl_put_label_key(context, type, values + at * size + offset, &key);
            if (pl_ok(context))
                visit(state, &key);
        }
        pl_arena_clear(&arena);
    }
    free(key.items);
}
