#include "src/settings/definitions.h"

#include "base/alloc.h"
#include "data/sampling/buckets.h"
#include "model/objectives/registry.h"

#include <stdlib.h>
#include <string.h>

#define RUN(key) "run." #key, offsetof(Settings, run.key)
#define DATA(key) "data." #key, offsetof(Settings, data.key)
#define MODEL(key) "model." #key, offsetof(Settings, model.key)
#define SHARED(key) "objective." #key, offsetof(Settings, model.key)
#define OBJECTIVE(key) "objective." #key, offsetof(Settings, model.objective.key)
#define OPTIMIZER(key) "optimizer." #key, offsetof(Settings, optimizer.key)

#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})
#define MANY 1e9
#define WIDEST 65536
#define DROPOUT_RANGE 0, 1, BELOW_HIGH

/* Defaults are fairseq's BASE recipe. */
const Setting SETTINGS[] = {
    {RUN(dir), VALUE_PATH, "runs/default",
     "Folder for checkpoints and metrics. If it holds a run, that run is resumed."},
    {RUN(device), VALUE_CHOICE, "auto",
     "Where to compute. auto is the GPU if there is one, and a GPU that cannot be used is an error. With "
     "cuda, so is having none.",
     CHOICES("auto", "cpu", "cuda")},
    {RUN(precision), VALUE_CHOICE, "auto",
     "What the factors of multiplications are rounded to. auto is bf16 on a GPU or a CPU where that is "
     "faster, and otherwise fp32. On a CPU, auto keeps a resumed run in fp32 if it was.",
     CHOICES("auto", "fp32", "bf16")},
    {RUN(deterministic), VALUE_FLAG, "true",
     "On a GPU, use only deterministic cuDNN engines and NCCL algorithms. Exact resume needs this."},
    {RUN(cudnn), VALUE_CHOICE, "all",
     "What cuDNN computes on a GPU: attention and the positional convolution (all), only the convolution "
     "(conv), only attention (attention), or nothing (none). The rest runs as matrix multiplications, which "
     "is slower.",
     CHOICES("all", "conv", "attention", "none")},
    {RUN(batches_per_pass), VALUE_INTEGER, "auto",
     "The most micro-batches that go through the network together. This changes results only by rounding. "
     "auto is as many as fit on a GPU, and 1 on a CPU.",
     1, 65536, OR_AUTO},
    {RUN(tuning_time), VALUE_DURATION, "1m",
     "On a GPU, the most time to spend on finding the fastest kernels for shapes that are new to this "
     "machine; 0 takes the libraries' first choices.",
     0, MANY},
    {RUN(recompute), VALUE_CHOICE, "auto",
     "Compute the layers again in the backward pass, to save memory. auto does this only if the run would "
     "not fit.",
     CHOICES("auto", "true", "false")},
    {RUN(shard_optimizer), VALUE_CHOICE, "auto",
     "Divide Adam's moments among the ranks, to save memory. auto does this only if the run would not fit. "
     "Muon is always sharded.",
     CHOICES("auto", "true", "false")},
    {RUN(keep_features), VALUE_FLAG, "true",
     "Keep the output of a frozen feature extractor for later epochs, in at most half of the free memory. "
     "This does not change the results."},
    {RUN(all_reduce_type), VALUE_CHOICE, "fp32",
     "Type of the gradients in the all-reduce. bf16 halves the traffic.", CHOICES("fp32", "bf16")},
    {RUN(threads), VALUE_INTEGER, "auto",
     "Threads of each rank. auto divides a host's cores among its ranks.", 1, 1024, OR_AUTO},
    {RUN(seed), VALUE_INTEGER, "1", "The seed of all random numbers.", 0, 0x1p53, FIXED},
    {RUN(init), VALUE_PATH, "",
     "A run, a checkpoint or a published model. A new run starts from its architecture and weights. A "
     "fine-tuned run means its best checkpoint."},
    {RUN(resume_from), VALUE_PATH, "",
     "A checkpoint to continue in an empty run.dir, with its optimizer state and its position in the data."},
    {RUN(stop_after), VALUE_INTEGER, "0", "Save and stop once this many updates are done; 0 runs to the end.",
     0, MANY},
    {RUN(patience), VALUE_INTEGER, "0",
     "Finish after this many validations in a row with no new best; 0 runs to the end. Those before the "
     "encoder learns do not count.",
     0, MANY},
    {RUN(time_limit), VALUE_DURATION, "0", "Save and stop before the job has run this long; 0 sets no limit.",
     0, MANY},
    {RUN(timeout), VALUE_DURATION, "10m",
     "The job ends if a rank makes no progress for this long; 0 waits for ever.", 0, MANY},
    {RUN(log_interval), VALUE_INTEGER, "200",
     "Updates between lines of progress and metrics. auto follows the length of the run.", 1, MANY, FITTED},
    {RUN(validate_interval_updates), VALUE_INTEGER, "5000",
     "Updates between validations; 0 validates only at the end. auto follows the length of the run.", 0, MANY,
     FITTED},
    {RUN(save_interval_updates), VALUE_INTEGER, "5000",
     "Updates between checkpoints; 0 turns this off. A new best is always saved.", 0, MANY},
    {RUN(save_interval_time), VALUE_DURATION, "30m",
     "Also save when the last checkpoint is this old; 0 turns this off.", 0, MANY},
    {RUN(keep_checkpoints), VALUE_INTEGER, "3",
     "How many of the newest checkpoints to keep; 0 keeps all. The best is always kept.", 0, MANY},
    {RUN(max_skipped_updates), VALUE_INTEGER, "10",
     "The run ends after this many updates in a row with a gradient that is not finite.", 1, MANY},
    {RUN(collapse_patience), VALUE_INTEGER, "100",
     "The run ends after this many updates in a row with a collapsed codebook; 0 turns this off.", 0, MANY},
    {RUN(trace), VALUE_PATH, "",
     "Write a few updates of all ranks to this file, as a trace for Chrome or Perfetto."},

    {DATA(train), VALUE_SOURCES, "",
     "The training audio: a folder, a manifest or a tar archive. Separate several with commas."},
    {DATA(valid), VALUE_SOURCES, "",
     "The validation audio, which is left out of training. If empty, some of data.train is held out. A "
     "resumed run keeps its own."},
    {DATA(encoding), VALUE_NAME, "",
     "The encoding of manifests, labels and a list of tokens, as iconv names it, such as WINDOWS-1251 or "
     "CP932. If empty, it is UTF-8. A byte-order mark overrides it."},
    {DATA(label_column), VALUE_NAME, "",
     "The column or key that holds the transcripts. If empty, the usual names are tried.", .used_by = "ctc"},
    {DATA(tier), VALUE_NAME, "",
     "The tier to read from TextGrids and ELAN's files, or a shell pattern for several, such as tx@*. If "
     "empty, only one tier may have text."},
    {DATA(verbatim), VALUE_FLAG, "false", "Keep the case and the punctuation of transcripts.", .flags = FIXED,
     .used_by = "ctc"},
    {DATA(keep), VALUE_NAME, "",
     "Characters that stay in transcripts as they are written, such as : for a long vowel. A run takes this "
     "and verbatim from run.init, unless they are given.",
     .flags = FIXED, .used_by = "ctc"},
    {DATA(weights), VALUE_WEIGHTS, "",
     "Each corpus's share of the training audio, such as 3, 1. If empty, mix_exponent decides.", 0, 1e9,
     ABOVE_LOW | ORDERS_CLIPS},
    {DATA(mix_exponent), VALUE_REALS, "1",
     "A corpus's share is proportional to its hours to this power. XLS-R uses 0.5.", 0, 1, ORDERS_CLIPS},
    {DATA(valid_fraction), VALUE_REALS, "0.01", "Share of data.train to hold out; 0 turns validation off.", 0,
     1, BELOW_HIGH | FIXED},
    {DATA(valid_max_hours), VALUE_REALS, "5", "Hold out at most this many hours.", 0, 1e6, ABOVE_LOW | FIXED},
    {DATA(channel), VALUE_CHANNEL, "mix",
     "What to read from a file with several channels, unless its manifest says: their mean (mix), each as a "
     "recording of its own (each), or one channel, counted from 0.",
     0, MAX_CHANNELS - 1, FIXED},
    {DATA(min_speech), VALUE_REALS, "0",
     "Leave out clips with a smaller share of speech, judged by energy; 0 keeps all.", 0, 1, SELECTS_AUDIO,
     .used_by = "wav2vec2"},
    {DATA(min_seconds), VALUE_REALS, "2", "Shorter files are skipped. With ctc, the default is 0.", 0, 600,
     SELECTS_AUDIO},
    {DATA(max_seconds), VALUE_REALS, "15.625",
     "The longest clip. Longer files are cut into windows. With ctc they are skipped, and the default is "
     "auto, which is what fits a micro-batch.",
     0, LONGEST_CLIP_SECONDS, ABOVE_LOW | SELECTS_AUDIO | FITTED},
    {DATA(batch_seconds), VALUE_REALS, "87.5",
     "The most seconds of audio in one micro-batch. With ctc, a longer clip has one to itself.", 0,
     MOST_BATCH_SECONDS, ABOVE_LOW | ORDERS_CLIPS},
    {DATA(quadratic_duration), VALUE_REALS, "0",
     "If this is q, a clip of d seconds counts as d + d*d/q in batch_seconds; 0 turns this off.", 0, 1e6,
     ORDERS_CLIPS},
    {DATA(max_clips), VALUE_INTEGER, "0", "The most clips in one micro-batch; 0 sets no limit.", 0, 1e6,
     ORDERS_CLIPS},
    {DATA(buckets), VALUE_INTEGER, "12",
     "How many different clip lengths batches may have. More buckets need less cropping or padding, but "
     "start more slowly on a GPU. With ctc, the default is 20.",
     1, MAX_BUCKETS, ORDERS_CLIPS},
    {DATA(batches_per_update), VALUE_INTEGER, "64",
     "Micro-batches in an update, over all ranks together. With ctc, auto follows the hours of labels.", 1,
     65536, ORDERS_CLIPS | FITTED},
    {DATA(sync_buckets), VALUE_CHOICE, "auto",
     "Take all micro-batches of an update from one bucket, so that no rank waits for another. auto does this "
     "unless it would repeat clips or separate the corpora.",
     .flags = ORDERS_CLIPS, CHOICES("auto", "true", "false")},
    {DATA(normalize), VALUE_FLAG, "false", "Give each clip zero mean and unit variance before it is cropped.",
     .flags = SCORED},
    {DATA(max_bad_fraction), VALUE_REALS, "0.5",
     "The run stops, or does not resume, if a larger share of the files of any corpus is missing or damaged.",
     0, 1},
    {DATA(max_dropped_share), VALUE_REALS, "0.3",
     "A run does not start if a larger share of the audio of any corpus is too short, too long, or does not "
     "suit its transcripts.",
     0, 1},
    {DATA(outage_patience), VALUE_DURATION, "10m",
     "How long to wait when the storage of the audio is down. Then the run saves and stops.", 0, MANY},
    {DATA(index_cache), VALUE_PATH, "",
     "A folder for the cache of audio headers, which runs and dry runs can share. If empty, the cache is in "
     "run.dir."},
    {DATA(workers), VALUE_INTEGER, "auto", "Loader threads of each rank; 0 loads in the training thread.", 0,
     256, OR_AUTO},

    {MODEL(normalize_epsilon), VALUE_REALS, "1e-7",
     "With data.normalize, it is added to a clip's variance. The default is that of transformers, and "
     "fairseq has 1e-5.",
     0, 1, ABOVE_LOW | FIXED, .if_not_stored = "1e-5"},
    {MODEL(extractor_mode), VALUE_CHOICE, "group_norm",
     "A group norm in the first block (fairseq's \"default\"), or a layer norm in every block.",
     .flags = FIXED, CHOICES("group_norm", "layer_norm")},
    {MODEL(conv_dim), VALUE_INTEGER, "512", "Channels of the feature extractor.", 1, 2048, FIXED},
    {MODEL(conv_kernel), VALUE_SIZES, "10, 3, 3, 3, 3, 2, 2",
     "Kernel size of each block of the feature extractor.", 1, 64, FIXED},
    {MODEL(conv_stride), VALUE_SIZES, "5, 2, 2, 2, 2, 2, 2", "Stride of each block of the feature extractor.",
     1, 64, FIXED},
    {MODEL(conv_bias), VALUE_FLAG, "false", "Give the convolutions of the feature extractor a bias.",
     .flags = FIXED},
    {MODEL(layer_norm_first), VALUE_FLAG, "false", "Pre-norm layers (LARGE) in place of post-norm (BASE).",
     .flags = FIXED},
    {MODEL(encoder_layers), VALUE_INTEGER, "12", "Number of transformer layers.", 1, MAX_LAYERS, FIXED},
    {MODEL(encoder_embed_dim), VALUE_INTEGER, "768", "Width of the transformer layers.", 1, 4096, FIXED},
    {MODEL(encoder_ffn_embed_dim), VALUE_INTEGER, "3072", "Inner width of the feed-forward networks.", 1,
     WIDEST, FIXED},
    {MODEL(encoder_attention_heads), VALUE_INTEGER, "12", "Attention heads in each layer.", 1, 1024, FIXED},
    {MODEL(conv_pos), VALUE_INTEGER, "128", "Kernel size of the positional convolution.", 1, 1024, FIXED},
    {MODEL(conv_pos_groups), VALUE_INTEGER, "16", "Groups of the positional convolution.", 1, 4096, FIXED},
    {MODEL(dropout), VALUE_REALS, "0.1",
     "Dropout before the first layer, and after each attention and feed-forward network.", DROPOUT_RANGE},
    {MODEL(attention_dropout), VALUE_REALS, "0.1", "Dropout of attention probabilities.", DROPOUT_RANGE},
    {MODEL(activation_dropout), VALUE_REALS, "0", "Dropout inside the feed-forward networks.", DROPOUT_RANGE},
    {MODEL(dropout_input), VALUE_REALS, "0.1", "Dropout of the projected features.", DROPOUT_RANGE},
    {MODEL(dropout_features), VALUE_REALS, "0.1", "Dropout of the quantizer's input.", 0, 1, BELOW_HIGH,
     .used_by = "wav2vec2"},
    {MODEL(final_dropout), VALUE_REALS, "0", "Dropout before the CTC head.", 0, 1, BELOW_HIGH,
     .used_by = "ctc"},
    {MODEL(encoder_layerdrop), VALUE_REALS, "0.05", "Probability that a micro-batch skips a layer.",
     DROPOUT_RANGE},
    {MODEL(feature_grad_mult), VALUE_REALS, "0.1",
     "Multiplies the gradients of the feature extractor; 0 freezes it.", 0, 1000},

    {OBJECTIVE(type), VALUE_CHOICE, "wav2vec2", "What the model learns.", .flags = FIXED,
     .choices = OBJECTIVE_NAMES},
    {OBJECTIVE(final_dim), VALUE_INTEGER, "256", "Width of predictions and targets.", 1, WIDEST, FIXED,
     .used_by = "wav2vec2"},
    {OBJECTIVE(latent_groups), VALUE_INTEGER, "2", "Number of codebooks.", 1, 64, FIXED,
     .used_by = "wav2vec2"},
    {OBJECTIVE(latent_vars), VALUE_INTEGER, "320", "Entries in each codebook.", 2, 8192, FIXED,
     .used_by = "wav2vec2"},
    {OBJECTIVE(latent_dim), VALUE_INTEGER, "0", "Width of the chosen entries together; 0 means final_dim.", 0,
     WIDEST, FIXED, .used_by = "wav2vec2"},
    {OBJECTIVE(latent_temp), VALUE_REALS, "2, 0.5, 0.999995",
     "Gumbel temperature: the first value, the lowest value, and the factor for each update.", 0, 1000,
     ABOVE_LOW, 3, .used_by = "wav2vec2"},
    {OBJECTIVE(logit_temp), VALUE_REALS, "0.1",
     "Temperature of the contrastive loss: cosine similarities are divided by it.", 0, 1000,
     ABOVE_LOW | SCORED, .used_by = "wav2vec2"},
    {SHARED(mask_prob), VALUE_REALS, "0.65",
     "How much to mask: a clip of T frames gets about mask_prob*T/mask_length spans. Spans overlap, so 0.65 "
     "masks about half of the frames. With ctc, 0 masks nothing, and auto follows the number of epochs.",
     0, 1, SCORED | FITTED},
    {SHARED(mask_length), VALUE_INTEGER, "10", "Frames in a masked span.", 1, 1000, SCORED},
    {SHARED(mask_channel_prob), VALUE_REALS, "0",
     "Like mask_prob, for spans of channels. They become zero in every frame of a clip.", 0, 1,
     .used_by = "ctc"},
    {SHARED(mask_channel_length), VALUE_INTEGER, "64", "Channels in a masked span.", 1, 4096,
     .used_by = "ctc"},
    {"objective.vocabulary", offsetof(Settings, vocabulary), VALUE_PATH, "",
     "A dict.ltr.txt or vocab.json, of letters, phones or pieces. If empty, the vocabulary of run.init is "
     "used, and grows by what it lacks. For another alphabet, the transcripts' characters are used.",
     .used_by = "ctc"},
    {"objective.tokens", offsetof(Settings, tokens), VALUE_CHOICE, "auto",
     "What the transcripts are made of: letters, or phones with spaces between them. auto tells from the "
     "name of the labels, from the vocabulary, or from the transcripts.",
     .flags = FIXED, CHOICES("auto", "letters", "phones"), .used_by = "ctc"},
    {SHARED(error_rate), VALUE_CHOICE, "auto",
     "The error rate that chooses the best checkpoint, and is shown first. auto is cer for a script without "
     "spaces, and otherwise wer.",
     .flags = SCORED, CHOICES("auto", "wer", "cer"), .used_by = "ctc"},
    {OBJECTIVE(num_negatives), VALUE_INTEGER, "100", "Negatives from the same clip.", 0, 2048, SCORED,
     .used_by = "wav2vec2"},
    {OBJECTIVE(cross_sample_negatives), VALUE_INTEGER, "0", "More negatives, from the whole micro-batch.", 0,
     2048, SCORED, .used_by = "wav2vec2"},
    {OBJECTIVE(diversity_weight), VALUE_REALS, "0.1", "Weight of the codebook diversity loss.", 0, 1e6,
     SCORED, .used_by = "wav2vec2"},
    {OBJECTIVE(penalty_weight), VALUE_REALS, "10",
     "Weight of the L2 penalty on the output of the feature extractor.", 0, 1e6, SCORED,
     .used_by = "wav2vec2"},

    {OPTIMIZER(type), VALUE_CHOICE, "adam",
     "adam is fairseq's. muon steps the network's hidden matrices with Muon, and the rest with Adam at the "
     "same rate.",
     .flags = FIXED, CHOICES("adam", "muon")},
    {OPTIMIZER(lr), VALUE_REALS, "5e-4",
     "Peak learning rate. With ctc, auto follows the head and the width of the model.", 0, 1e38, FITTED},
    {OPTIMIZER(head_lr), VALUE_REALS, "auto",
     "Peak learning rate of a first stage, in which only the head learns; 0 leaves that stage out. auto is "
     "for a new head on the encoder of run.init: 0.01, but from 1 to 200 times optimizer.lr.",
     0, 1e38, FITTED, .used_by = "ctc", .if_not_stored = "0"},
    {OPTIMIZER(head_updates), VALUE_INTEGER, "auto",
     "Updates in that stage. The schedule of optimizer.lr starts after them. auto is 80, or less in a short "
     "run.",
     0, MANY, FITTED, .used_by = "ctc", .if_not_stored = "0"},
    {OPTIMIZER(schedule), VALUE_CHOICE, "linear",
     "The learning rate schedule. linear rises from 0 to the peak, then falls to 0. tri_stage rises from 1% "
     "of the peak, stays at the peak, then decays exponentially to 5%.",
     CHOICES("linear", "tri_stage")},
    {OPTIMIZER(warmup_updates), VALUE_INTEGER, "32000",
     "With linear: the updates in which the learning rate rises.", 0, MANY},
    {OPTIMIZER(phase_ratio), VALUE_REALS, "0.1, 0.4, 0.5",
     "With tri_stage: the shares of max_update in which the learning rate rises, stays and decays. They add "
     "up to 1.",
     0, 1, .count = 3},
    {OPTIMIZER(max_update), VALUE_INTEGER, "400000",
     "The last update, where the schedule ends. With ctc, auto follows the head and the hours of labels.", 1,
     MANY, FITTED},
    {OPTIMIZER(max_epochs), VALUE_REALS, "0",
     "The length of the run in epochs, in place of max_update; 0 leaves it to that.", 0, MANY},
    {OPTIMIZER(freeze_finetune_updates), VALUE_INTEGER, "0",
     "Updates at the start in which only the head learns.", 0, MANY, .used_by = "ctc"},
    {OPTIMIZER(adam_betas), VALUE_REALS, "0.9, 0.98", "Decay factors of Adam's two moments.", 0, 1,
     BELOW_HIGH, 2},
    {OPTIMIZER(adam_eps), VALUE_REALS, "1e-6", "Added to the square root of Adam's second moment.", 1e-30, 1},
    {OPTIMIZER(muon_momentum), VALUE_REALS, "0.95", "Decay factor of Muon's momentum.", 0, 1, BELOW_HIGH},
    {OPTIMIZER(weight_decay), VALUE_REALS, "0.01",
     "Decoupled weight decay, as in AdamW. It applies to every tensor.", 0, 1000},
    {OPTIMIZER(clip_norm), VALUE_REALS, "0", "Clip the gradient to this norm; 0 does not clip.", 0, 1e9},
};

const int64_t SETTING_COUNT = COUNT_OF(SETTINGS);
_Static_assert(COUNT_OF(SETTINGS) <= MAX_SETTINGS, "Settings.given is too short");

bool is_in_model_config(const Setting *setting) {
    const size_t start = offsetof(Settings, model);
    return setting->offset >= start && setting->offset < start + sizeof(ModelConfig);
}

bool is_used_with(const Setting *setting, const ModelConfig *config) {
    return !setting->used_by ||
           strstr(phrase(" %s ", setting->used_by).chars, phrase(" %s ", objective_name(config)).chars);
}

bool has_default_value(const Setting *setting, const Settings *settings) {
    char *value = format_value(setting, settings);
    const bool is_default = strcmp(value, setting->default_value) == 0;
    free(value);
    return is_default;
}

Phrase describe_meaning(const Setting *setting) {
    Phrase meaning = setting->used_by ? phrase("Only with %s. %s", setting->used_by, setting->meaning)
                                      : phrase("%s", setting->meaning);
    for (int i = 0; setting->choices == OBJECTIVE_NAMES && OBJECTIVES[i]; i++)
        meaning = phrase("%s %s %s.", meaning.chars, OBJECTIVE_NAMES[i], OBJECTIVES[i]->help);
    return meaning;
}

Setting within_model_config(const Setting *setting) {
    Setting moved = *setting;
    moved.offset -= offsetof(Settings, model);
    return moved;
}

const Setting *setting_named(const char *name) {
    const Setting *setting = SETTINGS;
    while (strcmp(setting->name, name) != 0) {
        setting++;
        REQUIRE(setting < SETTINGS + SETTING_COUNT);
    }
    return setting;
}
