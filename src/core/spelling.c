/* Puts the options and commands that a message names into the words of the program that will show it. */
#include "core/collective.h"

#include <stdio.h>
#include <string.h>

/* For a program that gives none of its own: the names in the public headers. */
static const char *const C_SPELLINGS[] = {
    "-f=the option `replace`",
    "--append=`append`",
    "--axis=`axis`",
    "--contiguous=`contiguous`",
    "--dimension=`dimension`",
    "--exclude=`exclude`",
    "--first-attr=`first_attributes`",
    "--force=the option `replace`",
    "--format=`format`",
    "--ids=`ids`",
    "--include=`include`",
    "--indptr=`indptr`",
    "--key=`key`",
    "--key-counts=`key_counts`",
    "--missing=`missing`",
    "--nest=`nest`",
    "--new-dimension=`new_dimension`",
    "--offsets=`offsets`",
    "--once=`once`",
    "--overlap=`overlap`",
    "--rebase=`rebase`",
    "--renumber=`renumber`",
    "--set-attr=`set_attributes`",
    "--skip=`skip`",
    "--sort-by=`sort_by`",
    "--source-column=`source_column`",
    "--stack=`stack`",
    "--sum=`sum`",
    "--sum-attr=`sum_attributes`",
    "--through-hdf5=`through_hdf5`",
    "--tile-offset=`tile_offset`",
    "--tiles=`tiles`",
    "--verify=`verify`",
    "`plait concat`=plait_concat",
    "`plait key add`=plait_key_add",
    "`plait key add --force`=plait_key_add with `replace`",
    "`plait key add --force --counts`=plait_key_add with `replace` and PLAIT_KEY_BOTH",
    "`plait recover`=plait_file_recover",
    "`plait sonata index --force`=plait_population_index with `replace`",
    NULL};

void pl_spellings_check(plait_context *context) {
    for (const char *const *entry = context->options.spellings; entry && *entry; entry++) {
        /* A spelling becomes part of a format. */
        if (!strchr(*entry, '=') || strchr(*entry, '%'))
            pl_fail(context, PLAIT_ERROR_ARGUMENT, "a spelling is NAME=TEXT, without a percent sign, not '%s'", *entry);
        pl_match_text(context, *entry);
    }
}

/* The length of the quoted span or the option that starts at `at` in `text`, or 0. */
static size_t mark_length(const char *text, const char *at) {
    const char *closing = *at == '`' ? strchr(at + 1, '`') : NULL;
    if (closing)
        return (size_t)(closing - at) + 1;
    bool starts_word = at == text || at[-1] == ' ' || at[-1] == '(';
    return starts_word && *at == '-' ? strspn(at, "-abcdefghijklmnopqrstuvwxyz0123456789") : 0;
}

static const char *spelling_of(const plait_context *context, const char *mark, size_t length) {
    const char *const *entry = context->options.spellings ? context->options.spellings : C_SPELLINGS;
    for (; *entry; entry++)
        if (strncmp(*entry, mark, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

const char *pl_spell(const plait_context *context, const char *text, char room[PL_SPELLED_SIZE]) {
    size_t used = 0;
    room[0] = '\0';
    for (const char *at = text; *at;) {
        size_t length = mark_length(text, at);
        const char *spelling = length ? spelling_of(context, at, length) : NULL;
        if (length && !spelling && strncmp(at, "--", 2) == 0) {
            length = strlen("--");
            spelling = spelling_of(context, at, length);
        }
        length = length ? length : 1;
        size_t size = spelling ? strlen(spelling) : length;
        if (used + size >= PL_SPELLED_SIZE)
            return text;
        memcpy(room + used, spelling ? spelling : at, size);
        used += size;
        room[used] = '\0';
        at += length;
    }
    return room;
}

void pl_compose(const plait_context *context, char message[PL_MESSAGE_SIZE], const char *format, va_list arguments) {
    (void)vsnprintf(message, PL_MESSAGE_SIZE, PL_SPELL(context, format), arguments);
}
