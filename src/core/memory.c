/* Checked allocation, growing arrays, arenas and byte buffers. */
#include "core/memory.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct pl_arena_block {
    struct pl_arena_block *older;
    int64_t used, size;
    alignas(max_align_t) unsigned char bytes[];
};

static bool byte_count(plait_context *context, int64_t count, size_t size, int64_t *bytes) {
    if (count >= 0 && size <= INT64_MAX && pl_multiply(count, (int64_t)size, bytes) && *bytes < INT64_MAX / 4)
        return true;
    pl_fail(context, PLAIT_ERROR_LIMIT, "%" PRId64 " items of %zu bytes overflow a size", count, size);
    return false;
}

static void *checked(plait_context *context, void *memory, int64_t bytes) {
    if (!memory)
        pl_fail(context, PLAIT_ERROR_MEMORY, "out of memory: cannot allocate %" PRId64 " bytes", bytes);
    return memory;
}

void *pl_allocate(plait_context *context, int64_t count, size_t size) {
    int64_t bytes = 0;
    return byte_count(context, count, size, &bytes) ? checked(context, malloc((size_t)pl_max(bytes, 1)), bytes) : NULL;
}

void *pl_allocate_zeroed(plait_context *context, int64_t count, size_t size) {
    int64_t bytes = 0;
    return byte_count(context, count, size, &bytes) ? checked(context, calloc((size_t)pl_max(bytes, 1), 1), bytes)
                                                    : NULL;
}

__attribute__((format(printf, 2, 0))) static char *format_text(plait_context *context, const char *format,
                                                               va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, arguments);
    char *text = pl_allocate(context, length < 0 ? -1 : (int64_t)length + 1, 1);
    if (text)
        (void)vsnprintf(text, (size_t)length + 1, format, again);
    va_end(again);
    return text;
}

char *pl_format(plait_context *context, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text(context, format, arguments);
    va_end(arguments);
    return text;
}

bool pl_reserve(plait_context *context, void *items, int64_t *capacity, int64_t count, size_t size) {
    if (count <= *capacity && *capacity > 0)
        return true;
    int64_t grown = pl_max(pl_max(count, 4), *capacity + *capacity / 2), bytes = 0;
    if (!byte_count(context, grown, size, &bytes))
        return false;
    void *memory = NULL;
    memcpy(&memory, items, sizeof memory);
    memory = checked(context, realloc(memory, (size_t)pl_max(bytes, 1)), bytes);
    if (!memory)
        return false;
    memcpy(items, &memory, sizeof memory);
    *capacity = grown;
    return true;
}

void *pl_arena_allocate(plait_context *context, pl_arena *arena, int64_t count, size_t size) {
    int64_t bytes = 0;
    if (!byte_count(context, count, size, &bytes))
        return NULL;
    bytes = pl_round_up(bytes, alignof(max_align_t));
    struct pl_arena_block *block = arena->newest;
    if (!block || block->size - block->used < bytes) {
        int64_t room = pl_max(bytes, pl_clamp(arena->total, PL_KIB, PL_MIB));
        block = pl_allocate_zeroed(context, (int64_t)sizeof *block + room, 1);
        if (!block)
            return NULL;
        block->older = arena->newest;
        block->size = room;
        arena->newest = block;
    }
    block->used += bytes;
    arena->total += bytes;
    return block->bytes + block->used - bytes;
}

void *pl_arena_reserve(plait_context *context, pl_arena *arena, int64_t size) {
    if (size <= PL_KIB)
        return pl_arena_allocate(context, arena, size, 1);
    struct pl_arena_block *block = pl_allocate(context, (int64_t)sizeof *block + size, 1);
    if (!block)
        return NULL;
    /* It goes behind the newest block, which may still have room. */
    struct pl_arena_block **link = arena->newest ? &arena->newest->older : &arena->newest;
    block->older = *link;
    block->used = block->size = size;
    *link = block;
    arena->total += size;
    return block->bytes;
}

void *pl_arena_copy(plait_context *context, pl_arena *arena, const void *bytes, int64_t size) {
    void *copy = pl_arena_allocate(context, arena, size + 1, 1);
    if (copy && size > 0)
        memcpy(copy, bytes, (size_t)size);
    return copy;
}

char *pl_arena_text(plait_context *context, pl_arena *arena, const char *text) {
    return text ? pl_arena_copy(context, arena, text, (int64_t)strlen(text)) : NULL;
}

char *pl_arena_format(plait_context *context, pl_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text(context, format, arguments), *kept = pl_arena_text(context, arena, text);
    va_end(arguments);
    free(text);
    return kept;
}

void pl_arena_adopt(pl_arena *arena, pl_arena *other) {
    struct pl_arena_block **end = &other->newest;
    while (*end)
        end = &(*end)->older;
    *end = arena->newest;
    *arena = (pl_arena){other->newest, arena->total + other->total};
    *other = (pl_arena){0};
}

void pl_arena_clear(pl_arena *arena) {
    while (arena->newest) {
        struct pl_arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
    arena->total = 0;
}

void *pl_buffer_extend(plait_context *context, pl_buffer *buffer, int64_t size) {
    int64_t bytes = 0;
    if (!byte_count(context, size, 1, &bytes) || !PL_RESERVE(context, buffer, buffer->count + size))
        return NULL;
    buffer->count += size;
    return buffer->items + buffer->count - size;
}

void *pl_buffer_reuse(plait_context *context, pl_buffer *buffer, int64_t size) {
    buffer->count = 0;
    return pl_buffer_extend(context, buffer, size);
}

void pl_put(plait_context *context, pl_buffer *buffer, const void *bytes, int64_t size) {
    void *room = pl_buffer_extend(context, buffer, size);
    if (room && size > 0)
        memcpy(room, bytes, (size_t)size);
}

void pl_put_int(plait_context *context, pl_buffer *buffer, int64_t value) {
    pl_put(context, buffer, &value, sizeof value);
}

void pl_put_text(plait_context *context, pl_buffer *buffer, const char *text) {
    int64_t size = text ? (int64_t)strlen(text) + 1 : 0;
    pl_put_int(context, buffer, size);
    if (text)
        pl_put(context, buffer, text, size);
}

const void *pl_take(pl_cursor *cursor, int64_t size) {
    if (cursor->overrun || size < 0 || size > cursor->left) {
        cursor->overrun = true;
        return NULL;
    }
    const unsigned char *bytes = cursor->at;
    if (size > 0)
        cursor->at += size;
    cursor->left -= size;
    return bytes;
}

const char *pl_take_text(pl_cursor *cursor) {
    int64_t size = pl_take_int(cursor);
    const char *text = size ? pl_take(cursor, size) : NULL;
    if (text && text[size - 1])
        cursor->overrun = true;
    return cursor->overrun ? NULL : text;
}

int64_t pl_take_int(pl_cursor *cursor) {
    int64_t value = 0;
    const void *bytes = pl_take(cursor, sizeof value);
    if (bytes)
        memcpy(&value, bytes, sizeof value);
    return value;
}
