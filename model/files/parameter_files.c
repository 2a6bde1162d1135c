#include "model/files/parameter_files.h"

#include "base/activity.h"
#include "base/alloc.h"

#include <stdlib.h>

/* Where element (output, input, tap) of a filter in a file lies in memory. */
static int64_t place_in_memory(const ParameterEntry *entry, int64_t index) {
    if (!entry->taps_last)
        return index;
    const int64_t inputs = entry->shape[1], taps = entry->shape[2], within = index % (inputs * taps);
    return index - within + within % taps * inputs + within / taps;
}

void put_parameter(FileWriter *writer, const ParameterEntry *entry, const float *flat) {
    const float *values = flat + entry->offset;
    float *reordered = entry->taps_last ? NEW(float, entry->count) : NULL;
    for (int64_t i = 0; reordered && i < entry->count; i++)
        reordered[i] = values[place_in_memory(entry, i)];
    writer_put(writer, reordered ? reordered : values, entry->count * (int64_t)sizeof(float));
    free(reordered);
}

bool write_parameter_file(const char *path, const Parameters *parameters, const FlatSection *sections,
                          int64_t count, Error *error) {
    SafetensorsPlan plan = {0};
    for (int64_t s = 0; s < count; s++)
        for (int64_t i = 0; i < parameters->entry_count; i++) {
            const ParameterEntry *entry = &parameters->entries[i];
            if (!is_in_section(sections[s], entry))
                continue;
            char *name = format_string("%s%s", sections[s].prefix, entry->name);
            safetensors_declare(&plan, name, entry->shape, entry->axes);
            free(name);
        }
    FileWriter writer = safetensors_begin(&plan, path);
    for (int64_t s = 0; s < count; s++)
        for (int64_t i = 0; i < parameters->entry_count; i++)
            if (is_in_section(sections[s], &parameters->entries[i]))
                put_parameter(&writer, &parameters->entries[i], sections[s].flat);
    return writer_commit(&writer, error);
}

void place_parameter(const ParameterEntry *entry, const StoredTensor *stored, float *flat) {
    if (stored->type == STORED_F32 && !entry->taps_last) {
        copy_in_parallel(flat + entry->offset, stored->bytes, entry->count * (int64_t)sizeof(float));
        return;
    }
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < entry->count; i++)
        flat[entry->offset + place_in_memory(entry, i)] = (float)stored_value(stored, i);
}

static bool read_entry(const Safetensors *file, const char *name, const ParameterEntry *entry, float *flat,
                       Error *error) {
    StoredTensor stored;
    if (!safetensors_get(file, name, &stored, error))
        return false;
    if (!check_stored_floats(&stored, name, entry->shape, entry->axes, error))
        return FAIL_IN(error, "%s", file->path);
    place_parameter(entry, &stored, flat);
    return true;
}

bool read_parameter_file(const char *path, const Parameters *parameters, const FlatSection *sections,
                         int64_t count, Error *error) {
    Safetensors file;
    bool ok = safetensors_open(path, &file, error);
    for (int64_t s = 0; ok && s < count; s++)
        for (int64_t i = 0; ok && i < parameters->entry_count; i++) {
            if (!is_in_section(sections[s], &parameters->entries[i]))
                continue;
            char *name = format_string("%s%s", sections[s].prefix, parameters->entries[i].name);
            activity_pulse();
            ok = read_entry(&file, name, &parameters->entries[i], sections[s].flat, error);
            free(name);
        }
    safetensors_close(&file);
    return ok;
}
