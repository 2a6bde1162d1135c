/* Both sides run the same code, so they agree on the order of the parts. */
#include "data/sources/listing.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    bool is_sender;
    void (*carry)(void *bytes, int64_t size);
} Channel;

/* Of `count` items, or NULL if the sender's is. */
static void *carry_column(Channel channel, void *column, int64_t count, size_t size) {
    bool exists = column != NULL;
    channel.carry(&exists, sizeof exists);
    if (!exists)
        return NULL;
    column = channel.is_sender ? column : allocate(count, size);
    channel.carry(column, count * (int64_t)size);
    return column;
}

/* Returns the sender's strings in one block, each after the other's end. The caller frees it. */
static char *carry_packed(Channel channel, const char *const *strings, int64_t count) {
    int64_t size = 0;
    for (int64_t i = 0; channel.is_sender && i < count; i++)
        size += (int64_t)strlen(strings[i]) + 1;
    channel.carry(&size, sizeof size);
    char *block = NEW(char, size), *end = block;
    for (int64_t i = 0; channel.is_sender && i < count; i++)
        end = stpcpy(end, strings[i]) + 1;
    channel.carry(block, size);
    return block;
}

static void carry_list(Channel channel, StringList *list) {
    int64_t count = list->count;
    channel.carry(&count, sizeof count);
    char *block = carry_packed(channel, (const char *const *)list->items, count);
    for (const char *next = block; list->count < count; next += strlen(next) + 1)
        string_list_take(list, copy_string(next));
    free(block);
}

static void carry_names(Channel channel, Listing *listing) {
    char *block = carry_packed(channel, listing->names, listing->count);
    if (channel.is_sender) {
        free(block);
        return;
    }
    string_list_take(&listing->blocks, block);
    listing->names = NEW(const char *, listing->count);
    for (int64_t i = 0; i < listing->count; i++, block += strlen(block) + 1)
        listing->names[i] = block;
}

void carry_listing(Listing *listing, bool is_sender, void (*carry)(void *bytes, int64_t size)) {
    const Channel channel = {is_sender, carry};
    Listing sent = *listing; /* its pointers mean nothing to the receiver */
    carry(&sent, sizeof sent);
    if (!is_sender)
        *listing = (Listing){.count = sent.count,
                             .capacity = sent.count,
                             .in_frames = sent.in_frames,
                             .lengths_cut = sent.lengths_cut,
                             .is_scanned = sent.is_scanned,
                             .mixes_two = sent.mixes_two,
                             .shared = sent.shared};
    char *root = carry_packed(channel, (const char *const *)&listing->root, 1);
    free(listing->root);
    listing->root = root;
    carry_names(channel, listing);
    listing->starts = carry_column(channel, listing->starts, sent.count, sizeof *listing->starts);
    listing->lengths = carry_column(channel, listing->lengths, sent.count, sizeof *listing->lengths);
    listing->members = carry_column(channel, listing->members, sent.count, sizeof *listing->members);
    listing->channels = carry_column(channel, listing->channels, sent.count, sizeof *listing->channels);
    carry_list(channel, &listing->labels);
    carry_list(channel, &listing->archives);
}
