/* Tells plait.Struct where the fields of C's structs lie, and what they hold. */
#include "native.h"

#include <stdio.h>

/* An option's kind is flag, int, long, text, texts, longs, or its choices in the order of their values. Any other field
 * is "own": the binding sets or reads it. The field `size` gives the struct's size in place of an offset. */
typedef struct field {
    const char *owner, *name, *kind;
    size_t offset;
} field;

#define STRUCT(owner)                                                                                                  \
    { #owner, "size", "own", sizeof(plait_##owner) }
#define FIELD(owner, name, kind)                                                                                       \
    { #owner, #name, kind, offsetof(plait_##owner, name) }
#define COMPRESSIONS "default,none,gzip,zstd"

static const field fields[] = {
    STRUCT(options),
    FIELD(options, memory, "long"),
    FIELD(options, threads, "int"),
    FIELD(options, io, "auto,posix,mpiio"),
    FIELD(options, hints, "texts"),

    STRUCT(file_options),
    FIELD(file_options, replace, "flag"),
    FIELD(file_options, keep_previous, "flag"),
    FIELD(file_options, no_sync, "flag"),

    STRUCT(file_block),
    FIELD(file_block, axes, "own"),
    FIELD(file_block, element_size, "own"),
    FIELD(file_block, shape, "own"),
    FIELD(file_block, start, "own"),
    FIELD(file_block, count, "own"),

    STRUCT(writer_options),
    FIELD(writer_options, replace, "flag"),
    FIELD(writer_options, no_sync, "flag"),

    STRUCT(dataset_options),
    FIELD(dataset_options, row_shape, "own"),
    FIELD(dataset_options, row_rank, "own"),
    FIELD(dataset_options, string_size, "long"),
    FIELD(dataset_options, chunk_size, "long"),
    FIELD(dataset_options, compression, COMPRESSIONS),
    FIELD(dataset_options, level, "int"),
    FIELD(dataset_options, chunk_shape, "longs"),

    STRUCT(dataset_info),
    FIELD(dataset_info, rows, "own"),
    FIELD(dataset_info, row_elements, "own"),
    FIELD(dataset_info, element_size, "own"),
    FIELD(dataset_info, type, "own"),
    FIELD(dataset_info, rank, "own"),
    FIELD(dataset_info, shape, "own"),
    FIELD(dataset_info, type_name, "own"),
    FIELD(dataset_info, stored_type, "own"),

    STRUCT(table_entry),
    FIELD(table_entry, path, "own"),
    FIELD(table_entry, kind, "own"),

    STRUCT(concat_options),
    FIELD(concat_options, compression, COMPRESSIONS),
    FIELD(concat_options, level, "int"),
    FIELD(concat_options, no_shuffle, "flag"),
    FIELD(concat_options, contiguous, "flag"),
    FIELD(concat_options, contiguous_below, "long"),
    FIELD(concat_options, chunk_size, "long"),
    FIELD(concat_options, replace, "flag"),
    FIELD(concat_options, append, "flag"),
    FIELD(concat_options, no_sync, "flag"),
    FIELD(concat_options, dry_run, "flag"),
    FIELD(concat_options, include, "texts"),
    FIELD(concat_options, exclude, "texts"),
    FIELD(concat_options, once, "texts"),
    FIELD(concat_options, stack, "texts"),
    FIELD(concat_options, offsets, "texts"),
    FIELD(concat_options, indptr, "texts"),
    FIELD(concat_options, rebase, "texts"),
    FIELD(concat_options, sum_attributes, "texts"),
    FIELD(concat_options, first_attributes, "texts"),
    FIELD(concat_options, dimension, "text"),
    FIELD(concat_options, key, "texts"),
    FIELD(concat_options, key_counts, "flag"),
    FIELD(concat_options, sort_by, "texts"),
    FIELD(concat_options, axis, "texts"),
    FIELD(concat_options, new_dimension, "text"),
    FIELD(concat_options, tiles, "flag"),
    FIELD(concat_options, tile_offset, "text"),
    FIELD(concat_options, format, "auto,plain"),
    FIELD(concat_options, missing, "refuse,skip,fill,drop"),
    FIELD(concat_options, overlap, "all,first,last"),
    FIELD(concat_options, nest, "flag"),
    FIELD(concat_options, renumber, "texts"),
    FIELD(concat_options, ids, "texts"),
    FIELD(concat_options, sum, "texts"),
    FIELD(concat_options, set_attributes, "texts"),
    FIELD(concat_options, source_column, "texts"),
    FIELD(concat_options, verify, "flag"),
    FIELD(concat_options, through_hdf5, "flag"),

    STRUCT(concat_summary),
    FIELD(concat_summary, inputs, "own"),
    FIELD(concat_summary, groups, "own"),
    FIELD(concat_summary, datasets, "own"),
    FIELD(concat_summary, input_bytes, "own"),
    FIELD(concat_summary, output_bytes, "own"),
    FIELD(concat_summary, value_bytes, "own"),
    FIELD(concat_summary, warnings, "own"),
    FIELD(concat_summary, format, "own"),
};

jstring NATIVE(field, jint number) {
    if ((size_t)number >= sizeof fields / sizeof *fields)
        return NULL;
    const field *it = &fields[number];
    char line[128];
    (void)snprintf(line, sizeof line, "%s %s %s %zu", it->owner, it->name, it->kind, it->offset);
    return (*env)->NewStringUTF(env, line);
}
