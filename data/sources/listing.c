#include "data/sources/listing.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/numbers.h"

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
    listing->channels = fit_column(listing->channels, listing, grown, entry.channel != 0, sizeof(uint8_t));
    listing->places = fit_column(listing->places, listing, grown, entry.place.line != 0, sizeof(Place));
    listing->supervisions =
        fit_column(listing->supervisions, listing, grown, entry.supervision != 0, sizeof(uint64_t));
    listing->names[index] = entry.name;
    listing->lengths[index] = entry.length;
    if (listing->starts)
        listing->starts[index] = entry.start;
    if (listing->members)
        listing->members[index] = entry.member;
    if (listing->channels)
        listing->channels[index] = entry.channel;
    if (listing->places)
        listing->places[index] = entry.place;
    if (listing->supervisions)
        listing->supervisions[index] = entry.supervision;
    if (entry.label)
        string_list_take(&listing->labels, copy_string(entry.label));
}

ListedFile listing_entry(const Listing *listing, int64_t index) {
    return (ListedFile){.name = listing->names[index],
                        .start = listing->starts ? listing->starts[index] : 0,
                        .length = listing->lengths ? listing->lengths[index] : 0,
                        .member = listing->members ? listing->members[index] : (Member){0},
                        .label = listing->labels.count ? listing->labels.items[index] : NULL,
                        .channel = listing->channels ? listing->channels[index] : 0,
                        .place = listing->places ? listing->places[index] : (Place){0},
                        .supervision = listing->supervisions ? listing->supervisions[index] : 0};
}

Phrase file_of(const Listing *listing, ListedFile entry) {
    if (entry.member.archive)
        return phrase("%s", listing->archives.items[entry.member.archive - 1]);
    char *path = path_join(listing->root, entry.name);
    const Phrase file = phrase("%s", path);
    free(path);
    return file;
}

Phrase written_at(const Listing *listing, ListedFile entry) {
    if (!entry.place.line)
        return file_of(listing, entry);
    return phrase("%s:%u", listing->manifests.items[entry.place.manifest], entry.place.line);
}

void forget_places(Listing *listing) {
    free(listing->places);
    listing->places = NULL;
}

void explain_column(Listing *listing, const char *name, const char *meaning) {
    enum { MOST_EXPLAINED = 1000 }; /* JSON may have new keys on every line */
    listing->columns = listing->columns ? listing->columns : json_object();
    if (json_object_size(listing->columns) < MOST_EXPLAINED || json_object_get(listing->columns, name))
        json_object_set_new_nocheck(listing->columns, name, json_string(meaning));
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

void listing_free(Listing *listing) {
    free(listing->root);
    free(listing->names);
    free(listing->starts);
    free(listing->lengths);
    free(listing->members);
    free(listing->channels);
    free(listing->supervisions);
    free(listing->places);
    string_list_free(&listing->manifests);
    json_decref(listing->columns);
    string_list_free(&listing->labels);
    string_list_free(&listing->archives);
    string_list_free(&listing->blocks);
    *listing = (Listing){0};
}
