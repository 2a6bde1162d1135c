/* A device: its memory, its streams and events, and its table of ops. */
#pragma once

#include "base/text.h"
#include "kernels/ops.h"
#include "kernels/precision.h"

typedef struct Arena Arena;
typedef struct Device Device;
typedef struct Event Event;
typedef struct Observer Observer;

/* Work on one stream runs in order; events order it between streams. */
typedef enum { STREAM_COMPUTE, STREAM_COPY, STREAM_REDUCE, STREAM_COUNT } Stream;

#define DECLARE_OP(name, Arguments) void (*name)(Device * device, const Arguments *op);
typedef struct {
    FOR_EACH_OP(DECLARE_OP)
} OpTable;
#undef DECLARE_OP

#define DECLARE_OP(name, Arguments) OP_##name,
typedef enum { FOR_EACH_OP(DECLARE_OP) OP_COUNT } OpKind;
#undef DECLARE_OP

extern const char *const OP_NAMES[OP_COUNT];

/* Called around every op, to time or check it. `op` points to the arguments of that kind. */
struct Observer {
    void (*before)(Observer *observer, OpKind kind, const void *op);
    void (*after)(Observer *observer, OpKind kind, const void *op);
};

typedef struct {
    /* Aligned to 256 bytes and not cleared; NULL if there is too little. */
    void *(*allocate)(Device *device, int64_t bytes);
    void (*release)(Device *device, void *memory);
    int64_t (*available_memory)(Device *device);
    int64_t (*peak_memory)(Device *device);

    /* Allocates the working memory that the planning so far has called for. */
    bool (*commit_plans)(Device *device, Error *error);

    /* Host memory that can be copied while the host goes on. */
    void *(*allocate_pinned)(Device *device, int64_t bytes);
    void (*release_pinned)(Device *device, void *memory);

    /* The host side must be left alone until the stream has passed the copy. */
    void (*upload)(Device *device, Stream stream, void *to, const void *from, int64_t bytes);
    void (*download)(Device *device, Stream stream, void *to, const void *from, int64_t bytes);

    /* Within the device's memory. */
    void (*copy)(Device *device, Stream stream, void *to, const void *from, int64_t bytes);

    Event *(*create_event)(Device *device);
    void (*destroy_event)(Device *device, Event *event);
    void (*record)(Device *device, Stream stream, Event *event);
    void (*stream_wait)(Device *device, Stream stream, Event *event);
    double (*seconds_between)(Device *device, Event *start, Event *end); /* once both have passed */

    /* These block the host: until the stream is empty, and until the event has passed. */
    void (*finish)(Device *device, Stream stream);
    void (*host_wait)(Device *device, Event *event);

    /* Labels what follows for a profiler; NULL ends the label. */
    void (*name_range)(Device *device, const char *name);

    /* Optional: measures the rate of arithmetic that no op can pass. */
    double (*peak_flops)(const Device *device);

    /* Optional: a weight [outputs, inputs] that will not change, rounded and laid out for GemmOp.packed_b.
     * NULL if there is too little memory. Release it like any other. */
    PackedWeight *(*pack_weight)(Device *device, Tensor weight);

    void (*close)(Device *device);
} Runtime;

typedef struct {
    char bytes[128];
} InterconnectId;

/* All are in place. The last two cut the tensor into equal slices, one for each rank in turn. */
typedef enum {
    ALL_REDUCE,     /* every rank gets the sum */
    REDUCE_SCATTER, /* each gets the sum of its own slice, and the rest of its tensor is void */
    ALL_GATHER,     /* every rank gets each slice from its owner */
} ExchangeKind;

/* How devices that are not the host exchange tensors. One rank creates an id, and all join with it. */
typedef struct {
    const char *name;
    bool (*create_id)(Device *device, InterconnectId *id, Error *error);
    bool (*join)(Device *device, const InterconnectId *id, int rank, int size, Error *error);
    void (*exchange)(Device *device, ExchangeKind kind, Tensor tensor); /* on STREAM_REDUCE */
    bool is_joined;
} Interconnect;

/* Which of its two implementations an op has taken, in planning or in running, since this was zeroed: the
 * vendor's fused kernels, or separate GEMMs. Both are false on a device that has no such choice. */
typedef struct {
    bool fused, unfused;
    bool no_engine;   /* the vendor's library was asked, and had nothing */
    char reason[512]; /* for the first call that was not fused */
} OpPath;

/* Which of a library's kernels should serve an op? Only timing can tell. An answer is text that means the
 * same to every device of this make; the empty one stands for the library's first choice. */
typedef struct Question Question;
struct Question {
    char name[256]; /* ops that should get one answer have one name */
    OpKind kind;
    const void *op;      /* as in planning */
    const void *subject; /* the back end's */
    bool is_slow_to_try; /* each answer must be compiled */

    /* All but the empty one. */
    StringList (*list_answers)(Device *device, const Question *question);

    /* False if it cannot be used. It may need other scratch, so the op must be planned again. */
    bool (*adopt)(Device *device, const Question *question, const char *answer);
};

typedef struct {
    void (*call)(void *context, const Question *question);
    void *context;
} QuestionListener;

struct Device {
    char description[256];
    char software[256];    /* versions, for bug reports */
    char make[192];        /* of a GPU and the libraries that answers depend on; see Question */
    uint64_t kernels_hash; /* tells builds of a GPU's back end apart */
    int sharing_ranks;     /* that use this very GPU; 0 stands for 1 */
    char identity[16];     /* tells a host's GPUs apart */
    DataType compute_type;
    Precision precision;  /* a CPU rounds only while it multiplies, so its compute type is always fp32 */
    bool is_host;         /* its memory is the host's, and every call is done when it returns */
    bool compiles_shapes; /* each new shape of batch takes it a second or so to plan */
    Runtime runtime;
    Interconnect interconnect;
    OpTable ops;

    /* While `planning` is set, ops go to `plans` and compute nothing. Their tensors then have shapes and
     * alignment but no memory. A back end fills the entries for which it must prepare something. */
    OpTable plans;
    bool planning;

    Arena *scratch;       /* the ops' working memory, where a back end plans it */
    bool poisons_scratch; /* fills it with NaN before each use, for the self-test */
    OpPath attention_path, group_conv_path;

    /* While it is on trial, a library's failure to run an op is noted here, and does not end the job. */
    bool is_on_trial;
    char failure[256];

    QuestionListener questions; /* optional: hears them while the device is planning */

    Observer *observer; /* optional */
};

/* For a device that multiplies its tensors as they are. */
static inline void set_compute_type(Device *device, DataType type) {
    device->compute_type = type;
    device->precision = type == TYPE_BF16 ? PRECISION_BF16 : PRECISION_FP32;
}

#define DECLARE_OP(name, Arguments) void op_##name(Device *device, const Arguments *op);
FOR_EACH_OP(DECLARE_OP)
#undef DECLARE_OP

/* A tensor with memory of its own. The second zeroes it. */
bool tensor_allocate(Device *device, DataType type, int64_t rows, int64_t cols, Tensor *tensor, Error *error);
bool tensor_create(Device *device, DataType type, int64_t rows, int64_t cols, Tensor *tensor, Error *error);
void tensor_destroy(Device *device, Tensor *tensor);

/* Copies of dense tensors that wait for the device: for files and tests, not for updates. */
void tensor_write(Device *device, Tensor to, const void *from);
void tensor_read(Device *device, void *to, Tensor from);

/* The same for any type, as doubles: every element from the tensor's first to its last. The caller frees
 * them. */
double *tensor_values(Device *device, Tensor tensor);

void device_close(Device *device);
