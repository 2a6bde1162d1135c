#include "model/files/safetensors.h"

#include "base/alloc.h"
#include "base/bf16.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "files are read and written in the host's byte order");

enum { LENGTH_BYTES = 8, MAX_HEADER_BYTES = 100 << 20 };

static const struct {
    const char *name;
    int64_t size;
} TYPES[STORED_TYPE_COUNT] = {
    [STORED_F32] = {"F32", 4}, [STORED_F16] = {"F16", 2}, [STORED_BF16] = {"BF16", 2},
    [STORED_F64] = {"F64", 8}, [STORED_I64] = {"I64", 8}, [STORED_I32] = {"I32", 4},
    [STORED_I16] = {"I16", 2}, [STORED_U8] = {"U8", 1},
};

static double half_value(uint16_t bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                             : exponent == 0 ? ldexp(fraction, -24)
                                             : ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

double stored_value(const StoredTensor *tensor, int64_t index) {
    union {
        float f32;
        double f64;
        int64_t i64;
        int32_t i32;
        int16_t i16;
        uint16_t u16;
        uint8_t u8;
    } value = {.i64 = 0};
    if (tensor->type == STORED_F32) { /* nearly always, so with a copy of constant size */
        memcpy(&value, tensor->bytes + 4 * index, 4);
        return value.f32;
    }
    memcpy(&value, tensor->bytes + index * TYPES[tensor->type].size, (size_t)TYPES[tensor->type].size);
    switch (tensor->type) {
    case STORED_F16:
        return half_value(value.u16);
    case STORED_BF16:
        return float_from_bf16(value.u16);
    case STORED_F64:
        return value.f64;
    case STORED_I64:
        return (double)value.i64;
    case STORED_I32:
        return value.i32;
    case STORED_I16:
        return value.i16;
    default:
        return value.u8;
    }
}

Label describe_shape(const int64_t *shape, int64_t rank) {
    Text text = {0};
    text_append(&text, "[");
    for (int64_t i = 0; i < rank; i++)
        text_append(&text, "%s%" PRId64, i ? ", " : "", shape[i]);
    Label label;
    snprintf(label.chars, sizeof label.chars, "%s]", text.chars);
    free(text.chars);
    return label;
}

static bool parse_header(Safetensors *file, Error *error) {
    uint64_t length = 0;
    if (file->file.size > LENGTH_BYTES)
        memcpy(&length, file->file.bytes, LENGTH_BYTES);
    if (length == 0 || length > MAX_HEADER_BYTES)
        return FAIL(error, "not a safetensors file");
    file->data_start = LENGTH_BYTES + (int64_t)length;
    if (file->data_start > file->file.size)
        return FAIL(error, "cut short inside its header");
    json_error_t problem;
    file->header =
        json_loadb((const char *)file->file.bytes + LENGTH_BYTES, length, JSON_REJECT_DUPLICATES, &problem);
    if (!json_is_object(file->header))
        return FAIL(error, "its header is not a JSON object: %s",
                    file->header ? "it is a list" : problem.text);
    return true;
}

bool safetensors_open(const char *path, Safetensors *file, Error *error) {
    *file = (Safetensors){0};
    if (!map_file(path, &file->file, error))
        return false;
    file->path = copy_string(path);
    if (parse_header(file, error))
        return true;
    safetensors_close(file);
    return FAIL_IN(error, "%s", path);
}

void safetensors_close(Safetensors *file) {
    json_decref(file->header);
    unmap_file(&file->file);
    free(file->path);
    *file = (Safetensors){0};
}

bool safetensors_has(const Safetensors *file, const char *name) {
    return json_object_get(file->header, name) != NULL;
}

static bool parse_shape(const json_t *shape, StoredTensor *tensor) {
    tensor->rank = (int64_t)json_array_size(shape);
    tensor->count = 1;
    if (!json_is_array(shape) || tensor->rank > MAX_STORED_RANK)
        return false;
    for (int64_t i = 0; i < tensor->rank; i++) {
        const json_t *extent = json_array_get(shape, (size_t)i);
        tensor->shape[i] = json_integer_value(extent);
        if (!json_is_integer(extent) || tensor->shape[i] < 0 ||
            __builtin_mul_overflow(tensor->count, tensor->shape[i], &tensor->count))
            return false;
    }
    return tensor->count <= INT64_MAX / 8;
}

static bool parse_entry(const Safetensors *file, json_t *entry, StoredTensor *tensor, Error *error) {
    const char *type;
    json_t *shape;
    json_int_t begin, end;
    if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &shape, "data_offsets", &begin,
                    &end) != 0 ||
        !parse_shape(shape, tensor))
        return FAIL(error, "its entry in the header is malformed");
    for (tensor->type = 0; strcmp(TYPES[tensor->type].name, type) != 0;)
        if (++tensor->type == STORED_TYPE_COUNT)
            return FAIL(error, "the type %s is not supported", type);
    if (begin < 0 || end < begin || end - begin != tensor->count * TYPES[tensor->type].size)
        return FAIL(error, "its offsets do not match its shape");
    if (end > file->file.size - file->data_start)
        return FAIL(error, "it lies past the end of the file, which may be cut short");
    tensor->bytes = file->file.bytes + file->data_start + begin;
    return true;
}

bool safetensors_get(const Safetensors *file, const char *name, StoredTensor *tensor, Error *error) {
    json_t *entry = json_object_get(file->header, name);
    if (!entry)
        return FAIL(error, "%s has no tensor %s", file->path, name);
    return parse_entry(file, entry, tensor, error) || FAIL_IN(error, "%s: %s", file->path, name);
}

void safetensors_declare(SafetensorsPlan *plan, const char *name, const int64_t *shape, int64_t rank) {
    if (!plan->header)
        plan->header = json_pack("{s:{s:s}}", "__metadata__", "format", "pt");
    json_t *extents = json_array();
    int64_t bytes = TYPES[STORED_F32].size;
    for (int64_t i = 0; i < rank; i++) {
        json_array_append_new(extents, json_integer(shape[i]));
        bytes *= shape[i];
    }
    json_object_set_new(plan->header, name,
                        json_pack("{s:s, s:o, s:[II]}", "dtype", TYPES[STORED_F32].name, "shape", extents,
                                  "data_offsets", (json_int_t)plan->size, (json_int_t)plan->size + bytes));
    plan->size += bytes;
}

FileWriter safetensors_begin(SafetensorsPlan *plan, const char *path) {
    char *header = json_dumps(plan->header, JSON_COMPACT);
    REQUIRE(header);
    const int64_t length = (int64_t)strlen(header), padded = round_up(length, 8);
    FileWriter writer = writer_open(path);
    writer_put(&writer, &padded, LENGTH_BYTES);
    writer_put(&writer, header, length);
    writer_put(&writer, "        ", padded - length);
    free(header);
    json_decref(plan->header);
    *plan = (SafetensorsPlan){0};
    return writer;
}
