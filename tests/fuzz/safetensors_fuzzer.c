#include "model/files/tensor_names.h"
#include "model/formats/tensor_set.h"
#include "tests/fuzz/input.h"

#include <stdlib.h>

/* Every tensor of a file that is accepted lies inside it. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    TensorSet set;
    Error error;
    const bool accepted = tensor_set_open(input_file(bytes, size), &set, &error);
    for (int64_t i = 0; accepted && i < set.count && !set.items[i].pickled; i++) {
        const StoredTensor *tensor = &set.items[i].stored;
        const int64_t start = tensor->bytes - set.items[i].file->safetensors.file.bytes;
        REQUIRE(start > 0 && tensor->count * STORED_TYPES[tensor->type].size <= (int64_t)size - start);
        if (tensor->count > 0)
            stored_value(tensor, tensor->count - 1);
        char *prefix = network_prefix(set.items[i].name);
        free(standard_name(set.items[i].name, (Naming){prefix ? prefix : "", "wav2vec2.", i % 2}));
        free(prefix);
    }
    tensor_set_close(&set);
    return 0;
}
