/* Reads a list of input files on rank 0, and gives it to every rank. */
#include "frame.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_SIZE = 64 * 1024,
    LIST_LIMIT = 1 << 30
};

typedef struct list_text {
    char *bytes;
    int size;
} list_text;

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static int refuse_binary(const char *name, const char *start) {
    if (starts_with(start, "\x89HDF"))
        return cli_fail("%s: this is an HDF5 file, not a list of files; give inputs without -i", name);
    if (starts_with(start, "\xff\xfe") || starts_with(start, "\xfe\xff"))
        return cli_fail("%s: the list is saved as UTF-16 or UTF-32; save it as UTF-8", name);
    return cli_fail("%s: the list holds NUL bytes, as UTF-16 does; save it as UTF-8, with one path a line", name);
}

static int read_stream(FILE *stream, const char *name, list_text *text) {
    size_t capacity = 0, got = 0;
    do {
        if (text->size >= LIST_LIMIT)
            return cli_fail("%s: the list is larger than %s", name, cli_size(LIST_LIMIT).text);
        if ((size_t)text->size + BLOCK_SIZE >= capacity) {
            capacity = 2 * capacity + BLOCK_SIZE + 1;
            text->bytes = cli_resize(text->bytes, capacity, 1);
        }
        char *block = text->bytes + text->size;
        got = fread(block, 1, BLOCK_SIZE, stream);
        if (ferror(stream))
            return cli_fail("%s: cannot read the list: %s", name, strerror(errno));
        block[got] = '\0';
        if (strlen(block) != got)
            return refuse_binary(name, text->bytes);
        text->size += (int)got;
    } while (got == BLOCK_SIZE);
    return CLI_OK;
}

static int read_text(const char *path, list_text *text) {
    if (strcmp(path, "-") == 0)
        return read_stream(stdin, "standard input", text);
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return cli_fail("%s: cannot open the list: %s", path, strerror(errno));
    int code = read_stream(stream, path, text);
    fclose(stream);
    return code;
}

static void add_line(const char *start, const char *end, cli_list *list) {
    /* Not only on the first line: lists are often made by joining others. */
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (starts_with(start, byte_order_mark))
        start += strlen(byte_order_mark);
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    if (start == end || *start == '#')
        return;
    /* File managers and spreadsheets put a copied path in quotes. */
    if (end - start > 2 && (*start == '"' || *start == '\'') && end[-1] == *start) {
        start++;
        end--;
    }
    cli_list_add(list, start, (size_t)(end - start));
}

int cli_read_list(const char *path, cli_list *list) {
    list_text text = {0};
    int code = cli_agree(cli_rank() == 0 ? read_text(path, &text) : CLI_OK);
    if (code == CLI_OK) {
        cli_broadcast(&text.size, sizeof text.size);
        text.bytes = cli_resize(text.bytes, (size_t)text.size + 1, 1);
        cli_broadcast(text.bytes, text.size + 1);
        for (const char *line = text.bytes; *line;) {
            const char *end = line + strcspn(line, "\r\n");
            add_line(line, end, list);
            line = end + (*end != '\0');
        }
    }
    free(text.bytes);
    return code;
}
