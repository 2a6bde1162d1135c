#include "data/sources/listing.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/meter.h"
#include "base/numbers.h"
#include "data/sources/folder_scan.h"
#include "data/sources/manifest.h"
#include "data/sources/tar.h"

#include <stdlib.h>
#include <string.h>

/* Gives an optional column the listing's capacity, if it exists or is now needed. */
static void *fit_column(void *column, const Listing *listing, bool grown, bool needed, size_t size) {
    int64_t capacity = 0;
    if (!column)
        return needed ? allocate(listing->capacity, size) : NULL;
    return grown ? reserve(column, &capacity, listing->capacity, size) : column;
}

void listing_add(Listing *listing, ListedFile entry) {
    const int64_t index = listing->count++;
    const bool grown = index == listing->capacity;
    RESERVE(listing->names, listing->capacity, listing->count);
    listing->lengths = fit_column(listing->lengths, listing, grown, true, sizeof(int64_t));
    listing->starts = fit_column(listing->starts, listing, grown, entry.start != 0, sizeof(int64_t));
    listing->members =
        fit_column(listing->members, listing, grown, entry.member.archive != 0, sizeof(Member));
    listing->names[index] = entry.name;
    listing->lengths[index] = entry.length;
    if (listing->starts)
        listing->starts[index] = entry.start;
    if (listing->members)
        listing->members[index] = entry.member;
}

ListedFile listing_entry(const Listing *listing, int64_t index) {
    return (ListedFile){listing->names[index], listing->starts ? listing->starts[index] : 0,
                        listing->lengths[index], listing->members ? listing->members[index] : (Member){0}};
}

const char *keep_name(Listing *listing, const char *name) {
    enum { BLOCK_BYTES = 1 << 20 };
    const int64_t size = (int64_t)strlen(name) + 1;
    if (size > listing->room_left) {
        listing->room_left = max64(size, BLOCK_BYTES);
        listing->room = NEW(char, listing->room_left);
        string_list_take(&listing->blocks, listing->room);
    }
    const char *kept = memmove(listing->room, name, (size_t)size);
    listing->room += size;
    listing->room_left -= size;
    return kept;
}

static bool list_folder_source(const char *folder, Listing *listing, Error *error) {
    listing->root = copy_string(folder);
    const bool ok = scan_folder(folder, &listing->blocks, error);
    for (int64_t i = 0; i < listing->blocks.count; i++)
        listing_add(listing, (ListedFile){listing->blocks.items[i]});
    return ok;
}

/* Threads read the archives, and add what they found in turn. */
static bool add_members(Listing *listing, Error *error) {
    Meter meter = meter_start("listing", listing->archives.count, "archives");
    bool ok = true;
#pragma omp parallel for ordered schedule(dynamic)
    for (int64_t archive = 0; archive < listing->archives.count; archive++) {
        Listing own = {0};
        Error own_error;
        const bool listed = list_tar(listing->archives.items[archive], &own, &own_error);
#pragma omp ordered
        {
            if (ok && !listed)
                *error = own_error;
            ok = ok && listed;
            for (int64_t i = 0; i < own.count; i++) {
                own.members[i].archive += archive;
                listing_add(listing,
                            (ListedFile){keep_name(listing, own.names[i]), .member = own.members[i]});
            }
            meter_show(&meter, archive + 1);
        }
        listing_free(&own);
    }
    meter_stop();
    return ok;
}

/* Replaces each archive with its members. */
static bool open_archives(Listing *listing, bool all_are_archives, Error *error) {
    for (int64_t i = 0; i < listing->count; i++)
        if (all_are_archives || has_extension(listing->names[i], "tar")) {
            string_list_take(&listing->archives, path_join(listing->root, listing->names[i]));
            listing->names[i] = NULL;
        }
    if (listing->archives.count > 0 && !add_members(listing, error))
        return false;
    const int64_t all = listing->archives.count ? listing->count : 0;
    listing->count -= all;
    for (int64_t i = 0; i < all; i++)
        if (listing->names[i])
            listing_add(listing, listing_entry(listing, i));
    return true;
}

bool list_source(const char *source, Listing *listing, Error *error) {
    *listing = (Listing){0};
    const bool is_file = is_regular_file(source), is_archive = is_file && is_tar(source);
    if (is_archive || (is_file && has_audio_extension(source))) {
        listing->root = path_parent(source);
        listing_add(listing, (ListedFile){keep_name(listing, path_name(source))});
    } else if (is_file && is_compressed(source)) {
        return FAIL(error, "%s is compressed, and audio is read in place; unpack it, or make it a plain tar",
                    source);
    } else if (!(is_folder(source) ? list_folder_source(source, listing, error)
                                   : read_manifest(source, listing, error))) {
        return false;
    }
    if (!open_archives(listing, is_archive, error))
        return false;
    if (listing->count == 0)
        return FAIL(error, "%s holds no audio files (.wav, .flac, .ogg, .opus, .mp3, .sph and the like)",
                    source);
    if (listing->count > MAX_FILES)
        return FAIL(error, "%s holds more than the limit of %s files", source, with_commas(MAX_FILES).chars);
    sort_listing(listing);
    return true;
}

void listing_free(Listing *listing) {
    free(listing->root);
    free(listing->names);
    free(listing->starts);
    free(listing->lengths);
    free(listing->members);
    string_list_free(&listing->archives);
    string_list_free(&listing->blocks);
    *listing = (Listing){0};
}
