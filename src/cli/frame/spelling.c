/* Spells out the bytes of a name that a terminal would obey, or that JSON cannot hold. */
#include "frame.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEL = 0x7f,
    LAST_C1 = 0x9f,
    C1_LEAD = 0xc2 /* in UTF-8, before the character's own number */
};

/* The length of the UTF-8 character that `text` starts with, as Jansson judges it, or 0. */
static size_t character_length(const char *text) {
    if ((unsigned char)*text <= DEL)
        return 1;
    for (size_t length = 2; length <= strnlen(text, 4); length++) {
        json_t *character = json_stringn(text, length);
        if (character) {
            json_decref(character);
            return length;
        }
    }
    return 0;
}

/* C0, DEL or C1. A terminal may obey C1 in UTF-8, or as a byte that is part of no character. */
static bool is_control(const char *character, size_t length) {
    const unsigned char *bytes = (const unsigned char *)character;
    if (length > 1)
        return bytes[0] == C1_LEAD && bytes[1] <= LAST_C1;
    return bytes[0] < ' ' || (bytes[0] >= DEL && bytes[0] <= LAST_C1);
}

static bool is_not_utf8(const char *character, size_t length) {
    return length == 1 && (unsigned char)*character > DEL;
}

/* Jansson has escaped C0, so a line break is part of its layout. */
static bool is_control_in_json(const char *character, size_t length) {
    return *character != '\n' && is_control(character, length);
}

static int write_bytes(char *out, const char *character, size_t length) {
    int written = 0;
    for (size_t i = 0; i < length; i++)
        written += sprintf(out + written, "\\x%02x", (unsigned char)character[i]);
    return written;
}

static int write_json_escape(char *out, const char *character, size_t length) {
    return sprintf(out, "\\u%04x", (unsigned char)character[length - 1]);
}

/* A copy of `text`, in which `write` has replaced the characters that are `chosen`. */
static char *spell(const char *text, bool (*chosen)(const char *character, size_t length),
                   int (*write)(char *out, const char *character, size_t length)) {
    char *spelled = cli_resize(NULL, strlen(text) + 1, sizeof "\\uNNNN"), *end = spelled;
    while (*text) {
        size_t length = character_length(text);
        length = length ? length : 1;
        end = chosen(text, length) ? end + write(end, text, length) : mempcpy(end, text, length);
        text += length;
    }
    *end = '\0';
    return spelled;
}

char *cli_printable(const char *text) {
    return spell(text, is_control, write_bytes);
}

char *cli_printable_json(const char *json) {
    return spell(json, is_control_in_json, write_json_escape);
}

json_t *cli_json_text(const char *text) {
    json_t *value = json_string(text);
    if (value || !text)
        return value;
    char *spelled = spell(text, is_not_utf8, write_bytes);
    value = json_string(spelled);
    free(spelled);
    return value;
}
