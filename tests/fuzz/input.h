/* What the fuzz targets share. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The path of a file in memory that holds the bytes, until the next call. It also silences the log. */
const char *input_file(const uint8_t *bytes, size_t size);
