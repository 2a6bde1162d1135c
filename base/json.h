/* What jansson leaves to its callers. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdint.h>

/* JSON has no NaN or infinity; they become null. */
json_t *json_number_or_null(double value);
double json_number_or_nan(const json_t *json);

/* Bytes that are not UTF-8, as a file name's may be, are spelled \xNN. */
json_t *json_text(const char *text);
char *from_json_text(const char *string); /* the other way; the caller frees it */

/* 64-bit hashes do not fit JSON's numbers, so they are stored as hexadecimal strings. */
json_t *json_hash(uint64_t hash);
bool json_hash_value(const json_t *json, uint64_t *hash);

bool json_read_object(const char *path, json_t **object, Error *error);

/* These three release `json`. */
bool json_write_file(const char *path, json_t *json, Error *error);
char *json_line(json_t *json); /* with its newline */
void json_print_line(json_t *json);
