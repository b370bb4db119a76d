/* HDF5's datatypes as plain trees, which any thread can inspect and any rank can be sent.
 *
 * A value lies in memory as it does in the file, but for the three kinds that point elsewhere. Types never change once
 * made, and live in an arena. */
#ifndef PL_TYPE_TYPE_H
#define PL_TYPE_TYPE_H

#include "core/memory.h"

enum {
    PL_MAX_NESTING = 64 /* types within types */
};

#define PL_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

typedef enum pl_kind {
    PL_INTEGER, /* 1, 2, 4 or 8 bytes, every bit used */
    PL_FLOAT,   /* IEEE 754 of 2, 4 or 8 bytes */
    PL_FIXED_STRING,
    PL_ENUM,
    PL_COMPOUND,
    PL_ARRAY,
    PL_OTHER,      /* any other fixed-size type: moved as bytes, and joined only with its equal */
    PL_STRING,     /* in memory a char *, which may be NULL */
    PL_SEQUENCE,   /* in memory a pl_sequence */
    PL_REFERENCE,  /* in memory a char *: the path of the object, a region (see region.h), or NULL */
    PL_UNSUPPORTED /* named in `description`; its values cannot be read */
} pl_kind;

typedef enum pl_padding {
    PL_NUL_TERMINATED,
    PL_NUL_PADDED,
    PL_SPACE_PADDED
} pl_padding;

typedef struct pl_sequence {
    size_t count;
    void *items;
} pl_sequence;

typedef struct pl_type pl_type;

typedef struct pl_member {
    const char *name;
    const pl_type *type; /* compound */
    int64_t offset;      /* compound */
    int64_t value;       /* enum; an unsigned one by its bits */
} pl_member;

struct pl_type {
    pl_kind kind;
    int64_t size; /* in memory */
    bool big_endian, is_signed;
    bool utf8;
    pl_padding padding;
    const pl_type *base; /* enum, array, sequence */
    int member_count;    /* compound, enum */
    const pl_member *members;
    int rank; /* array */
    const int64_t *shape;
    const char *description; /* other, unsupported */
    int64_t encoded_size;    /* other: HDF5's own encoding of it; none for the machine's long double */
    const void *encoded;
};

/* The booleans of h5py. */
extern const pl_type PL_H5PY_BOOLEAN;

/* A constant, also for a code from codes.h; NULL for PLAIT_TYPE_STORED, a sequence or an unknown type. */
const pl_type *pl_type_native(plait_type type);
/* A constant; NULL unless it is PLAIT_TYPE_SEQUENCE_OF a flat type. */
const pl_type *pl_type_sequence(plait_type type);
/* Whichever of the two there is. */
const pl_type *pl_type_of_code(plait_type type);
/* The type of release 1.0 that holds the same values, in whatever byte order, or PLAIT_TYPE_STORED. */
plait_type pl_type_public(const pl_type *type);

/* An integer or float of the machine's byte order, as a constant. */
const pl_type *pl_type_number(pl_kind kind, int64_t size, bool is_signed);
bool pl_type_is_long_double(const pl_type *type);
/* An integer, a float, the machine's long double or an enum. */
bool pl_type_is_numeric(const pl_type *type);
/* A string of fixed or variable length. */
bool pl_type_is_text(const pl_type *type);
/* The member with this name, or NULL. It is looked for first at position `hint`. */
const pl_member *pl_type_member(const pl_type *type, const char *name, int hint);

bool pl_type_equal(const pl_type *a, const pl_type *b);
/* Whether it is, or holds at any depth, this kind. */
bool pl_type_holds(const pl_type *type, pl_kind kind);
/* Whether its values are plain bytes, the same in memory and in the file. */
bool pl_type_is_flat(const pl_type *type);

enum {
    PL_TYPE_TEXT_SIZE = 256
};
/* Writes a short text for people, such as "int32", "float64 big-endian" or "{n: int16, e: float32}", and returns it. */
const char *pl_type_describe(const pl_type *type, char text[PL_TYPE_TEXT_SIZE]);

/* Equal types give equal bytes. */
void pl_type_pack(plait_context *context, const pl_type *type, pl_buffer *bytes);
const pl_type *pl_type_unpack(plait_context *context, pl_arena *arena, pl_cursor *bytes);

/* Copy what pl_put and pl_put_text wrote into the arena. NULL or false after recording a failure. */
const void *pl_unpack_bytes(plait_context *context, pl_arena *arena, pl_cursor *bytes, int64_t size);
bool pl_unpack_text(plait_context *context, pl_arena *arena, pl_cursor *bytes, const char **out);

/* The narrowest type that holds every value of all of them; the first one itself if it does. NULL, with no failure
 * recorded, if there is none. It may share parts with them, so they must live as long. */
const pl_type *pl_type_unify(plait_context *context, pl_arena *arena, const pl_type *const *types, int64_t count);
/* Whether `type` holds every value of `other`. */
bool pl_type_covers(plait_context *context, const pl_type *type, const pl_type *other);

#endif
