/* Enums, compounds and other element types of HDF5 files. docs/types.md shows how they are used.
 *
 * A description is turned into a plait_type, which the table reader and the writer then take wherever they take one,
 * as do plait_type_size and PLAIT_TYPE_SEQUENCE_OF:
 *
 *     plait_member members[] = {{"id", PLAIT_TYPE_INT64, offsetof(hit, id)},
 *                               {"energy", PLAIT_TYPE_FLOAT32, offsetof(hit, energy)}};
 *     plait_datatype hits = {.size = sizeof hits, .kind = PLAIT_KIND_COMPOUND, .element_size = sizeof(hit),
 *                            .member_count = 2, .members = members};
 *     plait_type_define(context, &hits, &type);
 *
 * Such a type is valid in every context until the process ends, and there is nothing to destroy. Defining it again
 * gives the same one, and takes no more memory. Do not store or send its number, which may differ in another process:
 * ranks that must pass the same type each define it alike. */
#ifndef PLAIT_DATATYPE_H
#define PLAIT_DATATYPE_H

#include <plait/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each kind names the fields of plait_datatype that it uses. Later releases may add kinds. */
typedef enum plait_type_kind {
    PLAIT_KIND_BASIC = 1,    /* `base` itself: a number, a boolean or PLAIT_TYPE_STRING */
    PLAIT_KIND_SWAPPED = 2,  /* `base`, an integer or a float of up to 8 bytes, in the other byte order */
    PLAIT_KIND_TEXT = 3,     /* `element_size` bytes of text, padded with NULs; and `utf8` */
    PLAIT_KIND_ENUM = 4,     /* `base`, an integer in either byte order, with `labels` */
    PLAIT_KIND_COMPOUND = 5, /* `members` within `element_size` bytes */
    PLAIT_KIND_ARRAY = 6,    /* `base` in C order, with a `shape` */
    PLAIT_KIND_SEQUENCE = 7, /* a plait_sequence of `base`, which holds no pointers */
    PLAIT_KIND_OPAQUE = 8,   /* bytes that are not converted; a bitfield may have a `base`. Only files define these */
    PLAIT_KIND_OTHER = 9     /* what cannot be read, such as a reference. Only files define these */
} plait_type_kind;

typedef struct plait_member {
    const char *name;
    plait_type type;
    int64_t offset; /* in bytes */
} plait_member;

typedef struct plait_label {
    const char *name;
    int64_t value; /* of an unsigned integer, its bits */
} plait_label;

typedef struct plait_datatype {
    size_t size;
    plait_type_kind kind;
    plait_type base;
    int64_t element_size; /* in bytes; plait_type_describe sets it for every kind */
    int64_t member_count;
    const plait_member *members; /* their names differ, and they do not overlap */
    int64_t label_count;
    const plait_label *labels; /* their names differ, and so do their values */
    const int64_t *shape;      /* `rank` lengths of at least 1 */
    int rank;                  /* from 1 to 32 */
    int utf8;                  /* the file calls the text UTF-8; default: ASCII. No bytes are checked or changed */
} plait_datatype;

/* Not collective. Nothing that `description` points to is needed after the call. An element takes at most 1 GiB. A
 * failure sets `*out` to a type that every call refuses, so a collective call that is given it fails on all ranks. */
PLAIT_API plait_status plait_type_define(plait_context *context, const plait_datatype *description, plait_type *out);

/* Not collective. Set `out->size` first. What the result points to is never freed. */
PLAIT_API plait_status plait_type_describe(plait_context *context, plait_type type, plait_datatype *out);

#ifdef __cplusplus
}
#endif
#endif
