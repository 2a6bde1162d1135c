#include "model/formats/tensor_set.h"

#include "base/alloc.h"
#include "base/files.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TENSORS = 1 << 15, MAX_NAME = 512 };

static bool add_tensor(TensorSet *set, NamedTensor tensor, Error *error) {
    if (set->count == MAX_TENSORS)
        return FAIL(error, "it has more than %d tensors", MAX_TENSORS);
    if (strnlen(tensor.name, MAX_NAME) == MAX_NAME)
        return FAIL(error, "the name of the tensor %.60s... is too long", tensor.name);
    APPEND(set, tensor);
    return true;
}

static bool add_safetensors(TensorSet *set, WeightFile *file, Error *error) {
    if (!safetensors_open(file->path, &file->safetensors, error))
        return false;
    const char *name;
    const json_t *entry;
    json_object_foreach (file->safetensors.header, name, entry) {
        NamedTensor tensor = {.name = name, .file = file};
        if (strcmp(name, SAFETENSORS_METADATA) == 0)
            continue;
        if (!safetensors_get(&file->safetensors, name, &tensor.stored, error))
            return false;
        if (!add_tensor(set, tensor, error))
            return FAIL_IN(error, "%s", file->path);
    }
    return true;
}

/* transformers saves the dictionary of tensors itself; fairseq puts it under "model". */
static bool add_torch(TensorSet *set, WeightFile *file, Error *error) {
    if (!torch_open(file->mapped.bytes, file->mapped.size, &file->torch, error))
        return false;
    const PickleValue *root = file->torch.pickle.root, *inner = pickle_get(root, "model");
    const PickleValue *dict = inner ? inner : root;
    const int64_t before = set->count;
    for (int64_t i = 0; i + 1 < dict->count; i += 2) {
        NamedTensor tensor = {pickle_text(dict->items[i]), .file = file, .pickled = dict->items[i + 1]};
        if (!tensor.name || !is_torch_tensor(tensor.pickled))
            continue;
        if (!torch_describe_tensor(&file->torch, tensor.pickled, &tensor.stored, error))
            return FAIL_IN(error, "%.200s", tensor.name);
        if (!add_tensor(set, tensor, error))
            return false;
    }
    return set->count > before || FAIL(error, "it holds no dictionary of tensors, as state_dict() gives");
}

/* What a failed download leaves in place of the weights. */
static const char *name_impostor(const MappedFile *file) {
    static const char *const STARTS[][2] = {
        {"version https://git-lfs", "a Git LFS pointer, not the weights; fetch them with `git lfs pull`"},
        {"<!doctype html", "a web page, not the weights; download them again"},
        {"<html", "a web page, not the weights; download them again"},
    };
    if (file->size == 0)
        return "empty";
    for (size_t i = 0; i < sizeof STARTS / sizeof *STARTS; i++) {
        const size_t length = strlen(STARTS[i][0]);
        if ((size_t)file->size >= length && strncasecmp((const char *)file->bytes, STARTS[i][0], length) == 0)
            return STARTS[i][1];
    }
    return NULL;
}

static bool add_file(TensorSet *set, char *path, Error *error) {
    WeightFile *file = &set->files[set->file_count++];
    file->path = path;
    if (!map_file(path, &file->mapped, error))
        return false;
    const char *impostor = name_impostor(&file->mapped);
    if (impostor)
        return FAIL(error, "%s is %s", path, impostor);
    if (is_torch_file(file->mapped.bytes, file->mapped.size))
        return add_torch(set, file, error) || FAIL_IN(error, "%s", path);
    const bool has_header = file->mapped.size > 8 && file->mapped.bytes[8] == '{';
    unmap_file(&file->mapped);
    return has_header || has_extension(path, "safetensors")
               ? add_safetensors(set, file, error)
               : FAIL(error, "%s is neither a safetensors file nor one of torch's", path);
}

/* The shards' names, as the keys of an object. */
static bool list_shards(const json_t *index, json_t *shards, Error *error) {
    json_t *map = json_object_get(index, "weight_map");
    const char *tensor;
    const json_t *value;
    json_object_foreach (map, tensor, value) {
        const char *name = json_string_value(value);
        if (!name)
            return FAIL(error, "the shard of %.200s is not a file name", tensor);
        if (strchr(name, '/') || strcmp(name, "..") == 0)
            return FAIL(error, "the shard \"%.200s\" leaves the model's folder", name);
        json_object_set_new(shards, name, json_null());
    }
    return json_object_size(shards) > 0 ||
           FAIL(error, "it has no weight_map, so it is not an index of shards");
}

static bool add_shards(TensorSet *set, const char *path, Error *error) {
    json_t *index, *shards = json_object();
    bool ok = json_read_object(path, &index, error);
    if (ok && !list_shards(index, shards, error))
        ok = FAIL_IN(error, "%s", path);
    set->files = NEW(WeightFile, (int64_t)json_object_size(shards));
    char *folder = path_parent(path);
    const char *name;
    const json_t *unused;
    json_object_foreach (shards, name, unused)
        ok = ok && add_file(set, path_join(folder, name), error);
    free(folder);
    json_decref(shards);
    json_decref(index);
    return ok;
}

bool tensor_set_open(const char *path, TensorSet *set, Error *error) {
    *set = (TensorSet){0};
    if (has_extension(path, "json"))
        return add_shards(set, path, error);
    set->files = NEW(WeightFile, 1);
    return add_file(set, copy_string(path), error);
}

void tensor_set_close(TensorSet *set) {
    for (int64_t i = 0; i < set->file_count; i++) {
        WeightFile *file = &set->files[i];
        safetensors_close(&file->safetensors);
        torch_close(&file->torch);
        unmap_file(&file->mapped);
        free(file->path);
    }
    free(set->files);
    free(set->items);
    *set = (TensorSet){0};
}

bool load_tensor(const NamedTensor *tensor, StoredTensor *stored, Error *error) {
    *stored = tensor->stored;
    return !tensor->pickled || torch_load_tensor(&tensor->file->torch, tensor->pickled, stored, error) ||
           FAIL_IN(error, "%s: %s", tensor->file->path, tensor->name);
}

void release_tensor(const NamedTensor *tensor) {
    release_pages(tensor->pickled ? &tensor->file->mapped : &tensor->file->safetensors.file);
}
