#include "data/sources/archives.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/meter.h"
#include "base/patient_files.h"
#include "data/sources/tar.h"

#include <inttypes.h>
#include <stdlib.h>

#define DIGITS "0123456789"

/* ---- Whole archives ---- */

/* Threads read the archives from `first` on, and add what they found in turn. If labels are wanted, every
 * member gets one. */
static bool add_members(Listing *listing, int64_t first, LabelRequest request, bool *has_labels,
                        Error *error) {
    Meter meter = meter_start("listing", listing->archives.count - first, "archives");
    bool ok = true;
#pragma omp parallel for ordered schedule(dynamic)
    for (int64_t archive = first; archive < listing->archives.count; archive++) {
        Listing own = {0};
        Error own_error;
        const bool listed =
            list_tar((Tar){listing->archives.items[archive], 1 + archive, listing->is_scanned}, request, &own,
                     &own_error);
#pragma omp ordered
        {
            if (ok && !listed)
                *error = own_error;
            ok = ok && listed;
            *has_labels |= own.labels.count > 0;
            for (int64_t i = 0; i < own.count; i++) {
                ListedFile entry = listing_entry(&own, i);
                entry.name = keep_name(listing, entry.name);
                entry.label = wants_labels(request) && !entry.label ? NO_LABEL : entry.label;
                listing_add(listing, entry);
            }
            meter_show(&meter, archive + 1 - first);
        }
        listing_free(&own);
    }
    meter_stop();
    return ok;
}

bool open_archives(Listing *listing, bool all_are_archives, LabelRequest request, Error *error) {
    const int64_t all = listing->count, first = listing->archives.count;
    int64_t plain = 0;
    while (!all_are_archives && plain < all && !has_extension(listing->names[plain], "tar"))
        plain++;
    if (plain == all)
        return true;
    const Listing before = *listing; /* its columns are shared, and close up in place */
    StringList labels = listing->labels;
    bool has_labels = labels.count > 0;
    listing->labels = (StringList){0};
    listing->count = 0;
    for (int64_t i = 0; i < all; i++) {
        ListedFile entry = listing_entry(&before, i);
        entry.label = wants_labels(request) && !entry.label ? NO_LABEL : entry.label;
        if (all_are_archives || has_extension(entry.name, "tar"))
            string_list_take(&listing->archives, path_join(listing->root, entry.name));
        else
            listing_add(listing, entry);
    }
    string_list_free(&labels);
    const bool ok = add_members(listing, first, request, &has_labels, error);
    if (!has_labels)
        string_list_free(&listing->labels);
    return ok;
}

/* ---- Members that a manifest names ---- */

enum { IN_SHARD = -1, IN_TAR = -3, IN_ZIP = -2 }; /* as Member.archive */

Member member_of_shard(int64_t number) {
    return (Member){IN_SHARD, number};
}

int64_t parse_zip_slice(const char *name, Member *member) {
    const char *extension = strchr(name, ':') ? strcasestr(name, ".zip:") : NULL;
    if (!extension)
        return 0;
    enum { MOST_DIGITS = 15 };
    const char *offset = extension + strlen(".zip:");
    const size_t digits = strspn(offset, DIGITS);
    if (digits == 0 || digits > MOST_DIGITS || offset[digits] != ':')
        return 0;
    const char *size = offset + digits + 1;
    if (!*size || strlen(size) > MOST_DIGITS || size[strspn(size, DIGITS)] || strtoll(offset, NULL, 10) == 0)
        return 0;
    *member = (Member){IN_ZIP, strtoll(offset, NULL, 10), strtoll(size, NULL, 10)};
    return offset - 1 - name;
}

/* Where the member's own name begins, or NULL. */
static const char *name_in_tar(const char *name) {
    const char *extension = strchr(name, ':') ? strcasestr(name, ".tar:") : NULL;
    return extension ? extension + strlen(".tar:") : NULL;
}

void parse_tar_member(const char *name, Member *member) {
    if (name_in_tar(name))
        *member = (Member){IN_TAR};
}

/* For Member.archive. `numbers` has those that are known, by path. */
static int64_t archive_number(Listing *listing, json_t *numbers, const char *path) {
    if (!json_object_get(numbers, path)) {
        string_list_take(&listing->archives, copy_string(path));
        json_object_set_new_nocheck(numbers, path, json_integer(listing->archives.count));
    }
    return json_integer_value(json_object_get(numbers, path));
}

/* Shards lie beside their manifest, or above a folder of manifests, one for each. */
static char *folder_of_shards(const Listing *listing, ListedFile entry, Error *error) {
    const Phrase name = phrase("audio_%" PRId64 ".tar", entry.member.offset);
    char *manifest = path_absolute(listing->manifests.items[0]), *beside = path_parent(manifest),
         *above = path_parent(beside);
    const char *found = finds_regular_file(in_folder(beside, name.chars).chars)  ? beside
                        : finds_regular_file(in_folder(above, name.chars).chars) ? above
                                                                                 : NULL;
    if (!found)
        error_set(
            error,
            "%s: \"shard_id\" puts the audio in the tar archive %s, which is neither in %s nor above it",
            written_at(listing, entry).chars, name.chars, beside);
    char *folder = found ? copy_string(found) : NULL;
    free(manifest);
    free(beside);
    free(above);
    return folder;
}

static Phrase exact_key(int64_t archive, const char *name) {
    return phrase("%" PRId64 ":%s", archive, name);
}

/* Without the extension, which NeMo changes in the archive alone when it converts the audio. */
static Phrase member_key(int64_t archive, const char *name) {
    const char *dot = strrchr(path_name(name), '.');
    return phrase("%" PRId64 "/%.*s", archive, (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
}

/* NeMo calls further segments of a member NAME-sub1, NAME-sub2 and so on. */
static const json_t *look_up_member(const json_t *members, int64_t archive, const char *name) {
    const json_t *exact = json_object_get(members, exact_key(archive, name).chars);
    if (exact)
        return exact;
    Phrase key = member_key(archive, name);
    char *suffix = strrchr(key.chars, '-');
    if (!json_object_get(members, key.chars) && suffix && starts_with(suffix, "-sub") &&
        !suffix[4 + strspn(suffix + 4, DIGITS)])
        *suffix = '\0';
    return json_object_get(members, key.chars);
}

/* An entry with an archive and no offset gets its member, or else becomes a file that is missing. */
static bool find_in_shards(Listing *listing, Error *error) {
    Listing held = {.archives = listing->archives};
    bool has_labels = false;
    const bool ok = add_members(&held, 0, (LabelRequest){LABELS_NONE}, &has_labels, error);
    held.archives = (StringList){0};
    json_t *members = json_object();
    for (int64_t i = 0; i < held.count; i++) {
        const int64_t archive = held.members[i].archive;
        json_object_set_new_nocheck(members, member_key(archive, held.names[i]).chars, json_integer(i));
        json_object_set_new_nocheck(members, exact_key(archive, held.names[i]).chars, json_integer(i));
    }
    for (int64_t i = 0; listing->members && i < listing->count; i++) {
        Member *member = &listing->members[i];
        if (!member->archive || member->offset)
            continue;
        const json_t *index = look_up_member(members, member->archive, listing->names[i]);
        *member = index ? held.members[json_integer_value(index)] : (Member){0};
        if (index)
            listing->names[i] = keep_name(listing, held.names[json_integer_value(index)]);
    }
    json_decref(members);
    listing_free(&held);
    return ok;
}

bool find_members(Listing *listing, bool found_files, Error *error) {
    json_t *numbers = json_object();
    char *shards = NULL;
    bool ok = true, names_tars = false;
    for (int64_t i = 0; ok && listing->members && i < listing->count; i++) {
        Member *member = &listing->members[i];
        if (member->archive == IN_ZIP) {
            member->archive =
                archive_number(listing, numbers, in_folder(listing->root, listing->names[i]).chars);
            listing->names[i] =
                keep_name(listing, phrase("%" PRId64 ":%" PRId64, member->offset, member->size).chars);
        } else if (member->archive == IN_TAR) {
            const char *whole = listing->names[i], *name = name_in_tar(whole);
            const Phrase archive = phrase("%.*s", (int)(name - 1 - whole), whole);
            *member =
                (Member){archive_number(listing, numbers, in_folder(listing->root, archive.chars).chars)};
            listing->names[i] = name;
            names_tars = true;
        } else if (member->archive == IN_SHARD && found_files) {
            *member = (Member){0};
        } else if (member->archive == IN_SHARD) {
            shards = shards ? shards : folder_of_shards(listing, listing_entry(listing, i), error);
            ok = shards != NULL;
            if (ok)
                *member = (Member){archive_number(
                    listing, numbers, phrase("%s/audio_%" PRId64 ".tar", shards, member->offset).chars)};
        }
    }
    ok = ok && (!(shards || names_tars) || find_in_shards(listing, error));
    free(shards);
    json_decref(numbers);
    return ok;
}
