/* Converting, comparing and packing values of a pl_type, at any alignment and on any thread. */
#ifndef PL_TYPE_VALUES_H
#define PL_TYPE_VALUES_H

#include "type/type.h"

/* Converts between buffers that do not overlap, as pl_type_converts allows. Beside a number an enum counts as its
 * integer, and two enums are matched by their labels. Returns the index of the first value that does not fit (out of
 * range, or a fraction or NaN for an integer; rounding to a narrower float fits), or `count`. Padding becomes zeros.
 * What the results point to is copied into `arena`, which may be NULL for flat types; a failure there is recorded. */
int64_t pl_convert(plait_context *context, pl_arena *arena, int64_t count, const pl_type *from_type, const void *from,
                   const pl_type *to_type, void *to);

/* Whether pl_convert takes values of one type to the other, if they fit. Members are matched by name, and those that
 * `to` lacks are left out. */
bool pl_type_converts(const pl_type *from, const pl_type *to);
/* The end of a message that names the member which is in the way, from a colon on; or "". */
const char *pl_type_describe_obstacle(const pl_type *from, const pl_type *to, char text[PL_TYPE_TEXT_SIZE]);

/* pl_convert for numeric types, on values that lie `step` bytes apart. An enum counts as its integer. */
int64_t pl_convert_numbers(int64_t count, const pl_type *from_type, const void *from, int64_t from_step,
                           const pl_type *to_type, void *to, int64_t to_step);
/* The index of the first value that differs, or `count`. Numbers compare by their bits; padding is ignored. */
int64_t pl_values_compare(const pl_type *type, int64_t count, const void *a, const void *b);

/* Visits every object or region reference among the values, at any depth. */
void pl_values_each_reference(const pl_type *type, int64_t count, void *values,
                              void (*visit)(void *state, const pl_type *type, void *reference), void *state);

/* Puts "" in place of each null string, but for those in sequences. */
void pl_values_replace_null_texts(const pl_type *type, int64_t count, void *values);

/* Packs values together with what they point to. */
void pl_values_pack(plait_context *context, const pl_type *type, int64_t count, const void *values, pl_buffer *bytes);
void pl_values_unpack(plait_context *context, pl_arena *arena, const pl_type *type, int64_t count, pl_cursor *bytes,
                      void *values);

/* A CRC-32 that continues `checksum`, which starts at 0, so values may come in parts. Padding between members is left
 * out. Of a reference it tells only whether it leads anywhere, since an object may have several paths. */
uint32_t pl_values_checksum(uint32_t checksum, const pl_type *type, int64_t count, const void *values);

/* Writes a short text for messages, such as `0.01`, `"GeV"` or `[1, 2, ...]`, and returns it. */
const char *pl_values_describe(const pl_type *type, int64_t count, const void *values, char text[PL_TYPE_TEXT_SIZE]);

#endif
