/* An input is a byte that chooses how it is read, then a manifest and up to two files that lie beside it,
 * with a form feed between them. */
#include "base/files.h"
#include "base/log.h"
#include "base/numbers.h"
#include "data/sources/manifest.h"
#include "data/sources/supervisions.h"
#include "tests/fuzz/input.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FILES = 3 };

static const char *const NAMES[][FILES] = {{"train.tsv", "train.ltr", "train.wrd"},
                                           {"wav.scp", "segments", "text"},
                                           {"supervisions.jsonl", "recordings.jsonl", "unused"},
                                           {"recordings.jsonl", "supervisions.jsonl", "unused"}};

static char folder[] = "/tmp/manifest-fuzzer-XXXXXX";

static void remove_folder(void) {
    Error ignored;
    remove_tree(folder, &ignored);
}

static FILE *create(const char *name) {
    FILE *file = fopen(in_folder(folder, name).chars, "wb");
    REQUIRE(file);
    return file;
}

static void write_padded(const char *name, const char *head, size_t head_size, int zeros) {
    FILE *file = create(name);
    fwrite(head, 1, head_size, file);
    for (int i = 0; i < zeros; i++)
        fputc(0, file);
    fclose(file);
}

/* With four seconds of two channels at 1 kHz, against which units are checked, and an empty shard. */
static void make_folder(void) {
    static const char WAV[] =
        "RIFF\x64\x1f\0\0WAVEfmt \x10\0\0\0\1\0\2\0\xe8\3\0\0\xd0\7\0\0\2\0\x08\0data\x40\x1f\0\0";
    REQUIRE(mkdtemp(folder));
    atexit(remove_folder);
    setenv("HOME", folder, true);
    log_configure((LogOptions){.silent = true});
    write_padded("a.wav", WAV, sizeof WAV - 1, 8000);
    write_padded("audio_0.tar", "", 0, 1024);
}

/* The reader opens files that a manifest names, so a slash that could lead out of the folder is changed, and
 * so is a tilde before the name of a user. */
static void write_files(const char *const *names, const uint8_t *bytes, const uint8_t *end) {
    for (int i = 0; i < FILES; i++) {
        remove(in_folder(folder, names[i]).chars);
        if (i > 0 && bytes == end)
            continue;
        FILE *file = create(names[i]);
        for (; bytes < end && *bytes != '\f'; bytes++)
            fputc((*bytes == '/' && !isalnum(bytes[-1])) || (bytes[-1] == '~' && isalnum(*bytes)) ? '_'
                                                                                                  : *bytes,
                  file);
        bytes += bytes < end;
        fclose(file);
    }
}

static void check_listing(Listing *listing) {
    REQUIRE(listing->labels.count == 0 || listing->labels.count == listing->count);
    join_supervisions(listing);
    sort_listing(listing);
    for (int64_t i = 0; i < listing->count; i++) {
        const ListedFile file = listing_entry(listing, i);
        REQUIRE((int64_t)strlen(file.name) >= listing->shared && file.start >= 0 && file.length >= 0);
        REQUIRE(file.member.archive >= 0 && file.member.archive <= listing->archives.count &&
                file.place.line > 0);
        REQUIRE(i == 0 || strcmp(listing->names[i - 1], file.name) <= 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static bool has_folder;
    if (!has_folder)
        make_folder();
    has_folder = true;
    if (size == 0 || isalnum(bytes[0]))
        return 0;
    const char *const *names = NAMES[bytes[0] % COUNT_OF(NAMES)];
    write_files(names, bytes + 1, bytes + size);
    for (LabelKind labels = LABELS_NONE; labels <= LABELS_ANY_TRANSCRIPTS; labels++) {
        Listing listing = {0};
        Error error;
        if (read_manifest(in_folder(folder, names[0]).chars, (LabelRequest){labels}, &listing, &error) &&
            listing.count > 0)
            check_listing(&listing);
        listing_free(&listing);
    }
    return 0;
}
