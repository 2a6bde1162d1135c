/* What a source says that it holds, before any audio is opened. Built for tens of millions of entries: names
 * lie in a few large blocks, and a column that no entry uses is NULL. */
#pragma once

#include "base/json.h"
#include "base/keyed.h"
#include "base/text.h"

#include <string.h>

typedef struct {
    int64_t archive; /* 1 + its place in Listing.archives; 0 for a file of its own */
    int64_t offset, size;
} Member;

/* Where an entry is written. */
typedef struct {
    uint32_t manifest; /* its place in Listing.manifests */
    uint32_t line;     /* 0 if it is in none */
} Place;

/* In place of a label that is not there, which is not the same as an empty one. It reads as white space. */
#define NO_LABEL "\x1f"

typedef struct {
    const char *name;
    int64_t start, length; /* as the source claims; a length of 0 is unknown */
    Member member;
    const char *label; /* of every entry or of none; it may be empty, or NO_LABEL */
    uint8_t channel;   /* 1 + the index of the one that is picked; 0 if none is */
    Place place;
    uint64_t supervision; /* what it shares with its copies in lhotse's other cuts, or 0 */
} ListedFile;

typedef struct {
    char *root; /* names of files are relative to it, unless they are absolute */
    const char **names;
    int64_t *starts, *lengths;
    Member *members;
    uint8_t *channels;
    uint64_t *supervisions; /* until they have been joined */
    StringList labels;
    int64_t count, capacity;

    bool in_frames;   /* starts and lengths count frames at each file's own rate, not samples at 16 kHz */
    bool lengths_cut; /* a length short of the file's end asks for only that part */
    bool is_scanned;  /* its files were seen in a folder, and not merely named */
    bool mixes_two;   /* a command mixes channels 1 and 2, so no file that is mixed may have more */
    int64_t shared;   /* characters of a folder that all names begin with */

    /* For messages, so they stay with the process that made the listing. */
    Place *places;
    StringList manifests;
    bool marks_segments; /* so a length is not meant as the file's */
    const char *form;    /* such as "a Kaldi folder", or NULL */
    Label placeholder;   /* such as "$data_root", if the paths began with one */
    json_t *columns;     /* the meaning of each, under its name; or NULL */

    /* How its files are to be read. Whoever indexes them says. */
    uint8_t usual_channel; /* for an entry that picks none, in the same form */

    StringList archives;
    StringList blocks; /* that hold the names */
    char *room;        /* in the last block */
    int64_t room_left;
} Listing;

void listing_free(Listing *listing);

/* The label is copied. The name must last as long as the listing; keep_name() gives one that does. */
void listing_add(Listing *listing, ListedFile entry);
const char *keep_name(Listing *listing, const char *name);
ListedFile listing_entry(const Listing *listing, int64_t index);

/* MANIFEST:LINE, or else the entry's file. */
Phrase written_at(const Listing *listing, ListedFile entry);

/* Frees them, once nothing more is to be said of the manifest's lines. */
void forget_places(Listing *listing);

/* Notes what a column was taken for. */
void explain_column(Listing *listing, const char *name, const char *meaning);

static inline bool has_label(ListedFile entry) {
    return entry.label && strcmp(entry.label, NO_LABEL) != 0;
}

static inline bool in_same_file(ListedFile a, ListedFile b) {
    return a.member.archive == b.member.archive && a.member.offset == b.member.offset &&
           strcmp(a.name, b.name) == 0;
}

/* Moves the entries of another listing to the end of this one, which has its root. */
bool merge_listing(Listing *listing, Listing *part, Error *error);

/* The file that holds an entry's bytes: its own, or its archive. */
Phrase file_of(const Listing *listing, ListedFile entry);

/* By name, start and channel, with equal entries in the order in which they came. Also finds `shared`. */
void sort_listing(Listing *listing);

/* Entry i becomes the one that was at order[i].index. */
void reorder_listing(Listing *listing, const Keyed *order);

/* The others keep their order. */
void drop_entries(Listing *listing, const bool *is_dropped);

/* Copies a listing between processes, through a `carry` that sends bytes on the one side and receives them on
 * the other. The receiver starts from {0}. */
void carry_listing(Listing *listing, bool is_sender, void (*carry)(void *bytes, int64_t size));
