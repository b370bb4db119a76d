/* The notes of a read-back, as the file that takes them leaves them for the one that checks them. */
#ifndef PL_H5_READ_BACK_STATE_H
#define PL_H5_READ_BACK_STATE_H

#include "core/map.h"
#include "file/spool.h"
#include "h5/read_back/notes.h"

enum {
    PL_NOTED_CHUNKS = 512 /* at most in one note */
};

typedef struct pl_touched {
    const char *path;
    bool opens, lists; /* what is to be tried */
    bool known;        /* whether the next two are */
    pl_object_kind kind;
    int64_t rows;
} pl_touched;

typedef enum pl_note_kind {
    PL_NOTE_ATTRIBUTE, /* followed by its name */
    PL_NOTE_VALUES,    /* followed by the box's starts, then its counts */
    PL_NOTE_CHUNKS,    /* followed by a pl_noted_chunk for each */
    PL_NOTE_BYTES      /* followed by their range; its object is the root */
} pl_note_kind;

typedef struct pl_note {
    pl_note_kind kind;
    uint32_t checksum;
    int64_t object; /* among the touched */
    int64_t size;   /* of what follows */
} pl_note;

typedef struct pl_noted_chunk {
    int64_t index;
    uint32_t size, mask;
    int64_t checksum;
} pl_noted_chunk;

struct pl_read_back {
    plait_context *context;
    const char *path;
    pl_arena arena;
    PL_LIST(pl_touched) touched;
    pl_map numbers;  /* of the touched, by path */
    pl_spool *spool; /* of notes, whose number grows with the data */
    int64_t written; /* bytes of chunks, for progress reports */
    /* The latest chunks, all of one dataset, which will be one note. */
    int64_t pending_object, pending_count;
    pl_noted_chunk pending[PL_NOTED_CHUNKS];
};

uint32_t pl_attribute_checksum(const pl_attribute *attribute);

/* Checks the touched objects and the notes in the spool against the file. */
void pl_read_back_check(pl_read_back *notes);

#endif
