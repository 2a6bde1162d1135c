#include "data/sources/tar.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"
#include "base/numbers.h"
#include "base/outage.h"
#include "data/audio/byte_range.h"
#include "data/sources/folder_scan.h"
#include "data/sources/forms.h"
#include "data/sources/sidecars.h"
#include "data/sources/tar_samples.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 512, MAX_EXTENSION_BYTES = 1 << 16, MAX_NAME_BYTES = 4096 };

/* Types of header. */
enum { REGULAR = '0', OLD_REGULAR = '\0', CONTIGUOUS = '7', FOLDER = '5' };
enum { GNU_LONG_NAME = 'L', GNU_LONG_LINK = 'K', PAX_NEXT = 'x', PAX_GLOBAL = 'g' };

typedef struct {
    char name[100], owner[24], size[12], time[12], checksum[8], type, link[100], magic[8], user[80],
        prefix[155], rest[12];
} Header;
_Static_assert(sizeof(Header) == BLOCK, "a header is one block");

/* Octal, or after a byte of 0x80 binary. −1 if it is absurd. */
static int64_t number_in(const char *field, int64_t size) {
    const bool binary = (unsigned char)field[0] == 0x80;
    int64_t value = 0, i = binary;
    while (!binary && i < size && field[i] == ' ')
        i++;
    for (; i < size && (binary || (field[i] >= '0' && field[i] <= '7')); i++) {
        if (value >> 48)
            return -1;
        value = binary ? value << 8 | (unsigned char)field[i] : value << 3 | (field[i] - '0');
    }
    return value;
}

static bool is_valid(Header header) {
    const int64_t stated = number_in(header.checksum, sizeof header.checksum);
    memset(header.checksum, ' ', sizeof header.checksum);
    int64_t sum = 0;
    for (int i = 0; i < BLOCK; i++)
        sum += ((const unsigned char *)&header)[i];
    return sum == stated && number_in(header.size, sizeof header.size) >= 0;
}

static Header first_block(const char *path) {
    ByteRange file;
    Header header = {0};
    Wait wait = {0};
    do {
        if (range_open(&file, (AudioFile){path}) == AUDIO_OK)
            range_peek(&file, 0, &header, BLOCK);
    } while (range_close(&file, AUDIO_OK) == AUDIO_READ_ERROR &&
             wait_for_storage(&wait, path, file.seen.cause));
    wait_end(&wait);
    return header;
}

bool is_tar(const char *path) {
    return is_valid(first_block(path));
}

bool is_compressed(const char *path) {
    static const char *const MAGICS[] = {"BZh9", "\3757zXZ", "\x28\xb5\x2f\xfd", "PK\x03\x04"};
    const Header header = first_block(path);
    for (int64_t i = 0; i < COUNT_OF(MAGICS); i++)
        if (memcmp(header.name, MAGICS[i], strlen(MAGICS[i])) == 0)
            return true;
    return false;
}

/* What an extension header says of the member after it. */
typedef struct {
    char name[MAX_NAME_BYTES];
    int64_t size;
} Override;

/* Records of the form "LENGTH key=value\n". */
static void parse_pax(char *records, int64_t size, Override *next) {
    for (char *record = records, *key; record < records + size;) {
        const int64_t length = strtoll(record, &key, 10);
        if (length <= key - record || length > records + size - record)
            return;
        record += length;
        record[-1] = '\0';
        if (starts_with(key, " path="))
            snprintf(next->name, sizeof next->name, "%s", key + strlen(" path="));
        else if (starts_with(key, " size="))
            next->size = min64(strtoll(key + strlen(" size="), NULL, 10), INT64_C(1) << 56);
    }
}

static void read_extension(ByteRange *file, char type, Member data, Override *next) {
    const int64_t size = min64(data.size, MAX_EXTENSION_BYTES);
    char *text = NEW(char, size + 1);
    range_peek(file, data.offset, text, size);
    if (type == GNU_LONG_NAME)
        snprintf(next->name, sizeof next->name, "%s", text);
    else
        parse_pax(text, size, next);
    free(text);
}

typedef struct {
    Tar tar;
    LabelRequest request;
    ByteRange file;
    Listing *listing;
    Samples samples; /* with the members that are not audio only if labels are wanted */
} TarReader;

/* A link has no bytes of its own. It is listed, so that it is reported and not lost. */
static void add_member(TarReader *reader, const Header *header, Member member, Override *next) {
    const bool has_prefix = header->prefix[0] && memcmp(header->magic, "ustar", 6) == 0;
    if (!next->name[0])
        snprintf(next->name, sizeof next->name, "%.*s%s%.100s", has_prefix ? 155 : 0, header->prefix,
                 has_prefix ? "/" : "", header->name);
    const char *name = next->name + (starts_with(next->name, "./") ? 2 : 0);
    if (header->type != REGULAR && header->type != OLD_REGULAR && header->type != CONTIGUOUS)
        member.size = -1;
    const bool is_visible = header->type != FOLDER && !starts_with(path_name(name), "._"),
               is_audio = is_visible && has_audio_extension(name);
    if (is_audio)
        listing_add(reader->listing, (ListedFile){keep_name(reader->listing, name), .member = member});
    if (is_audio || (is_visible && wants_labels(reader->request) && member.size >= 0))
        add_to_samples(&reader->samples, name, member);
    *next = (Override){0};
}

static bool list_members(TarReader *reader, Error *error) {
    static const Header BLANK;
    ByteRange *file = &reader->file;
    const char *path = reader->tar.path;
    Override next = {0};
    Header header;
    bool ended = false;
    for (int64_t offset = 0; range_peek(file, offset, &header, BLOCK) == BLOCK; offset += BLOCK) {
        activity_pulse();
        ended = memcmp(&header, &BLANK, BLOCK) == 0; /* but read on: archives may be joined end to end */
        if (ended)
            continue;
        if (!is_valid(header))
            return FAIL(error, "%s is not an uncompressed tar archive, or is damaged at byte %" PRId64, path,
                        offset);
        Member member = {reader->tar.number, offset + BLOCK, number_in(header.size, sizeof header.size)};
        if (header.type == GNU_LONG_NAME || header.type == PAX_NEXT) {
            read_extension(file, header.type, member, &next);
        } else if (header.type != PAX_GLOBAL && header.type != GNU_LONG_LINK) {
            member.size = next.size > 0 ? next.size : member.size;
            add_member(reader, &header, member, &next);
        }
        offset += round_up(member.size, BLOCK);
    }
    if (!ended && !file->seen.cause)
        log_warning("%s is cut short, so members may be missing", path);
    return true;
}

static bool read_other_member(void *context, ListedFile recording, const char *name, Text *content,
                              Error *error) {
    TarReader *reader = context;
    const Member *member = member_beside(&reader->samples, recording, name);
    if (!member || member->size < 0)
        return true;
    if (member->size > MAX_ROW_BYTES)
        return FAIL(error, "%s is larger than the limit of 1 MiB", name);
    *content = (Text){NEW(char, member->size + 1), 0, member->size + 1};
    content->length = range_peek(&reader->file, member->offset, content->chars, member->size);
    return decode_file(name, content, error);
}

static bool read_members(TarReader *reader, Error *error) {
    bool ok = list_members(reader, error);
    if (ok && reader->samples.count > reader->listing->count &&
        !add_sidecar_labels(reader->listing, reader->request, read_other_member, reader, error))
        ok = FAIL_IN(error, "%s", reader->tar.path);
    rename_repeats(&reader->samples, reader->listing);
    samples_free(&reader->samples);
    return ok;
}

/* Whether the folder that an archive was found in is now missing or empty, as a vanished mount leaves it. */
static bool has_lost_its_folder(const char *path) {
    char *folder = path_parent(path);
    StringList names;
    Error ignored;
    const bool lost = !list_folder(folder, &names, &ignored) || names.count == 0;
    string_list_free(&names);
    free(folder);
    return lost;
}

bool list_tar(Tar tar, LabelRequest request, Listing *listing, Error *error) {
    TarReader reader = {tar, request, .listing = listing};
    const char *path = tar.path;
    Wait wait = {0};
    AudioProblem problem;
    bool ok;
    do {
        listing_free(listing);
        problem = range_open(&reader.file, (AudioFile){path});
        ok = !problem && read_members(&reader, error);
        problem = range_close(&reader.file, problem);
    } while ((problem == AUDIO_READ_ERROR ||
              (problem == AUDIO_MISSING && tar.was_seen && has_lost_its_folder(path))) &&
             wait_for_storage(&wait, path, reader.file.seen.cause));
    wait_end(&wait);
    return problem ? FAIL(error, "cannot read %s: %s", path, problem_name(problem)) : ok;
}
