/* Checked allocation, growing arrays, arenas and byte buffers. Each records its failure in the context, and may be
 * used on worker threads. Release with free() unless a type has its own call. */
#ifndef PL_CORE_MEMORY_H
#define PL_CORE_MEMORY_H

#include "core/context.h"
#include "core/sizes.h"

#include <stdlib.h>

/* NULL only on failure, also for a count of zero. */
void *pl_allocate(plait_context *context, int64_t count, size_t size);
void *pl_allocate_zeroed(plait_context *context, int64_t count, size_t size);
char *pl_format(plait_context *context, const char *format, ...) PL_PRINTF(2);

/* Makes room for `count` items in the array that `*items` points to. A failure leaves the array as it was. */
bool pl_reserve(plait_context *context, void *items, int64_t *capacity, int64_t count, size_t size);

#define PL_LIST(type)                                                                                                  \
    struct {                                                                                                           \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                                          \
        int64_t count, capacity;                                                                                       \
    }
#define PL_RESERVE(context, list, total)                                                                               \
    pl_reserve(context, &(list)->items, &(list)->capacity, total, sizeof(__typeof__(*(list)->items)))
/* Appends a value to a PL_LIST; false on failure. */
#define PL_PUSH(context, list, ...)                                                                                    \
    (PL_RESERVE(context, list, (list)->count + 1)                                                                      \
         ? ((list)->items[(list)->count] = (__VA_ARGS__), (list)->count++, true)                                       \
         : false)
/* Declares `item` as a pointer to each item of a PL_LIST in turn. */
#define PL_EACH(item, list)                                                                                            \
    for (__typeof__(*(list).items) *(item) = (list).items; (item) && (item) < (list).items + (list).count; (item)++)

/* Starts zeroed; free `items`. */
typedef PL_LIST(pl_range) pl_ranges;

/* Adds a range, or lengthens the last one if this continues it. Leaves out an empty one. False on failure. */
static inline bool pl_ranges_add(plait_context *context, pl_ranges *list, pl_range range) {
    if (range.start >= range.end)
        return true;
    if (!list->count || list->items[list->count - 1].end != range.start)
        return PL_PUSH(context, list, range);
    list->items[list->count - 1].end = range.end;
    return true;
}

/* Many small allocations with one lifetime, for one thread at a time. Starts zeroed. */
typedef struct pl_arena {
    struct pl_arena_block *newest;
    int64_t total; /* bytes handed out */
} pl_arena;

/* Zeroed and aligned for any type. */
void *pl_arena_allocate(plait_context *context, pl_arena *arena, int64_t count, size_t size);
/* Unset bytes, aligned for any type. */
void *pl_arena_reserve(plait_context *context, pl_arena *arena, int64_t size);
/* A copy with a NUL after it. */
void *pl_arena_copy(plait_context *context, pl_arena *arena, const void *bytes, int64_t size);
/* NULL gives NULL. */
char *pl_arena_text(plait_context *context, pl_arena *arena, const char *text);
char *pl_arena_format(plait_context *context, pl_arena *arena, const char *format, ...) PL_PRINTF(3);
/* Takes over all that `other` holds, and leaves it empty. */
void pl_arena_adopt(pl_arena *arena, pl_arena *other);
/* Frees everything; the arena can be used again. */
void pl_arena_clear(pl_arena *arena);

/* Bytes written in order, to be read back through a cursor. Starts zeroed; free `items`. */
typedef PL_LIST(unsigned char) pl_buffer;

/* Adds `size` unset bytes and returns them, or NULL. */
void *pl_buffer_extend(plait_context *context, pl_buffer *buffer, int64_t size);
/* Makes it `size` unset bytes long and returns them, or NULL. */
void *pl_buffer_reuse(plait_context *context, pl_buffer *buffer, int64_t size);
void pl_put(plait_context *context, pl_buffer *buffer, const void *bytes, int64_t size);
void pl_put_int(plait_context *context, pl_buffer *buffer, int64_t value);
/* `text` may be NULL. */
void pl_put_text(plait_context *context, pl_buffer *buffer, const char *text);

/* Reading past the end gives NULL or 0, and sets `overrun`. */
typedef struct pl_cursor {
    const unsigned char *at;
    int64_t left;
    bool overrun;
} pl_cursor;

/* These point into the buffer, at any alignment. */
const void *pl_take(pl_cursor *cursor, int64_t size);
const char *pl_take_text(pl_cursor *cursor);
int64_t pl_take_int(pl_cursor *cursor);

#endif
