/* Manifests. The form is recognised from the content; docs/data.md lists them. */
#pragma once

#include "data/sources/listing.h"

bool read_manifest(const char *path, Listing *listing, Error *error);

/* Whether the text is meant as JSON lines, well formed or not. */
bool looks_like_json(const char *text);

/* ---- For readers of rows ---- */

/* On failure it sets *line. */
bool read_table(char *text, const char *manifest, Listing *listing, int64_t *line, Error *error);

/* Checks the name, and tidies its start. */
bool add_manifest_entry(Listing *listing, ListedFile entry, Error *error);

/* A field of seconds, with a decimal point or comma, as samples at 16 kHz; or else a count of samples. False
 * if it is negative or absurd. The comma is mended in place. */
bool parse_position(char *field, bool in_seconds, int64_t *samples);
