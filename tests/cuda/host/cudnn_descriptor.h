/* A cuDNN descriptor is a bag of attributes. Graphs are evaluated from exactly what the back end put in them.
 */
#pragma once

#include "tests/cuda/host/host_gpu.h"

#include <cstring>
#include <cudnn.h>
#include <map>
#include <vector>

struct Bag {
    cudnnBackendDescriptorType_t type;
    bool finalized = false;
    std::map<cudnnBackendAttributeName_t, std::pair<cudnnBackendAttributeType_t, std::vector<char>>>
        attributes;

    template <typename T>
    std::vector<T> all(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t as) const {
        RULE(attributes.count(name) && attributes.at(name).first == as);
        const std::vector<char> &bytes = attributes.at(name).second;
        std::vector<T> values(bytes.size() /
                              sizeof(T)); // NOLINT(bugprone-sizeof-expression): T may be a pointer
        memcpy(values.data(), bytes.data(), bytes.size());
        return values;
    }
};

#define ALL(T, bag, name, type) (bag)->all<T>(CUDNN_ATTR_##name, CUDNN_TYPE_##type)
#define ONE(T, bag, name, type) ALL(T, bag, name, type).at(0)
#define LINKED(bag, name) ONE(Bag *, bag, name, BACKEND_DESCRIPTOR)
#define HAS(bag, name) (bag)->attributes.count(CUDNN_ATTR_##name)

/* Checks the pointers, by tensor id, and queues the evaluation. One that goes wrong loses the first row
 * of its last result. In cudnn_evaluator.cpp. */
void run_graph(const Bag *graph, const std::map<int64_t, void *> &pointers, cudaStream_t stream,
               bool goes_wrong);
