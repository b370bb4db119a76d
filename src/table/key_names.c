/* Recognises a key's datasets by their names, types and shapes. */
#include "table/key_names.h"

#include <string.h>

bool pl_has_key_suffix(const char *path) {
    const char *name = pl_last_name(path), *dot = strrchr(name, '.');
    return dot && dot > name && !strcmp(dot, pl_key_suffix(pl_key_kind(path)));
}

plait_key_datasets pl_key_kind(const char *path) {
    return strcmp(strrchr(path, '.'), pl_key_suffix(PLAIT_KEY_NUMBERS)) ? PLAIT_KEY_COUNTS : PLAIT_KEY_NUMBERS;
}

bool pl_fits_key(const char *path, const pl_spec *spec) {
    if (!pl_has_key_suffix(path) || spec->type->kind != PL_INTEGER || spec->rank < 1 || spec->rank > 2)
        return false;
    return pl_spec_row_elements(spec) == pl_key_width(pl_key_kind(path));
}

/* A name such as "gene.seq" alone makes no key. But the column that a key was made from may have been left out, so the
 * exact shape and size in which keys are written will do in its place. */
bool pl_is_key_dataset(const pl_map *paths, const char *path, const pl_spec *spec) {
    if (!pl_fits_key(path, spec))
        return false;
    bool has_column = pl_map_get(paths, path, (size_t)(strrchr(path, '.') - path)) >= 0;
    bool is_as_written = spec->rank == 2 && spec->type->size == sizeof(int64_t);
    return has_column || is_as_written;
}
