#include "src/eval/options.h"

#include "src/ngrams/ngram_model.h"

#include <stdio.h>
#include <string.h>

#define ABOUT_MODEL                                                                      \
    "MODEL is a run folder, a checkpoint, a Hugging Face folder or a file of weights.\n" \
    "A fine-tuned run means its best checkpoint, and any other its last.\n"
#define ABOUT_DATA "DATA is a folder, a manifest, a tar archive or an audio file.\n"
#define ABOUT_LABELS "LABELS is a CSV or TSV of path and label, or any other source that has labels.\n"
#define ABOUT_OUT \
    "FILE is a TSV or .jsonl for data.train; for one recording, it may be .srt, .vtt or .TextGrid.\n"

const CommandInfo COMMANDS[COMMAND_COUNT] = {
    {"score", "MODEL... [--data DATA]", "score one model, or compare several",
     "Prints the loss and other statistics, the effective rank of each layer, and a verdict.\n"
     "A fine-tuned model gets its loss, WER and CER. Without --data, it uses the run's validation set.\n"
     "You may leave out the word score.\n\n" ABOUT_MODEL ABOUT_DATA},
    {"features", "MODEL --data DATA --out DIR", "write hidden states as .npy files",
     "Writes the hidden states of a/b.wav to DIR/a/b.wav.npy, as float32 [frames, dim].\n"
     "--layer defaults to the last. It also takes all, logits (of a fine-tuned model)\n"
     "and codes (the discrete units of a pretrained model).\n\n" ABOUT_MODEL ABOUT_DATA},
    {"probe", "MODEL --train LABELS --test LABELS", "train a linear head on each layer",
     "Trains a linear head on the frozen features of each layer, or of one --layer.\n"
     "For comparison, it does the same for a model with random weights.\n\n" ABOUT_MODEL ABOUT_LABELS},
    {"transcribe", "MODEL --data DATA", "turn speech into text, and give the WER",
     "Prints the path and the text of each recording. If DATA has transcripts, it also gives WER and CER.\n"
     "The model must be a recogniser. With --out FILE or --srt, the same command resumes a stopped "
     "job.\n" ABOUT_OUT "\n" ABOUT_MODEL ABOUT_DATA ABOUT_LABELS},
    {"align", "MODEL --data DATA --out FILE", "cut long recordings into clips, by their texts",
     "Finds each line of a recording's text in its audio, and writes a row with its times and its score.\n"
     "The text is in a table, or beside the audio in a file of the same name, such as talk.txt for "
     "talk.wav.\n"
     "Rows that do not match are listed apart: for clips.tsv, in clips.rejected.tsv.\n" ABOUT_OUT
     "\n" ABOUT_MODEL ABOUT_DATA},
    {"lm", "MODEL --text FILE --out FILE.arpa", "estimate an n-gram language model",
     "Estimates a model for transcribe --lm, in the spelling of the recogniser MODEL. Add .gz to pack it.\n"
     "FILE is plain text with a sentence on each line, or LABELS. Separate several with "
     "commas.\n\n" ABOUT_MODEL ABOUT_LABELS},
    {"compare", "ANSWERS [ANSWERS] --data LABELS", "score saved transcripts of any system",
     "Gives the WER and CER of each system. For two, it also gives their difference, with a paired "
     "bootstrap.\n"
     "ANSWERS is what transcribe printed, or any table of path and text.\n\n" ABOUT_LABELS},
    {"report", "RUN... --out FILE.html", "draw the charts of runs on one page",
     "Writes one HTML page with the curves, the times and the settings of one or several run folders.\n"
     "A run may still be training.\n"},
    {"convert", "MODEL --out DIR", "write a Hugging Face folder",
     "Writes the model as a folder for transformers, in float32 and without the optimizer.\n"
     "With --lm, it also packs that language model. DIR must be new or empty, unless you give "
     "--overwrite.\n\n" ABOUT_MODEL},
};

const char *const OUTPUT_NAMES[OUTPUT_COUNT] = {NULL, "all", "logits", "codes"};

#define FIELD(name) offsetof(Request, name)

const Option OPTIONS[] = {
    {"--data", "DATA", NULL, TEXT, FIELD(data), SCORE | JOBS | COMPARE, FEATURES | ALIGN | COMPARE},
    {"--out", "PATH", "where to write the results", TEXT, FIELD(out), JOBS | LM | REPORT | CONVERT,
     FEATURES | ALIGN | LM | REPORT | CONVERT},
    {"--text", "FILE", NULL, TEXT, FIELD(text), LM, LM},
    {"--train", "LABELS", NULL, TEXT, FIELD(train), PROBE, PROBE},
    {"--test", "LABELS", NULL, TEXT, FIELD(test), PROBE, PROBE},
    {"--layer", "N", "a layer, counted like hidden_states in transformers", INDEX, FIELD(layer),
     FEATURES | PROBE, 0, 0, MAX_LAYERS},
    {"--ctc", "", "the labels are transcripts, and the result is CER and WER", FLAG, FIELD(ctc), PROBE},
    {"--hours", "H", "train on at most this much audio (default: 1 with --ctc, or else all)", AMOUNT,
     FIELD(hours), PROBE, 0, 1e-4, 1e6},
    {"--min-seconds", "S", "skip shorter files (default: as in the run)", AMOUNT, FIELD(min_seconds), SCORE,
     0, 0.01, 600},
    {"--max-seconds", "S", "the longest clip (default: 15, or for a score as in the run)", AMOUNT,
     FIELD(max_seconds), SCORE | TRANSCRIBE | ALIGN, 0, 0.01, 600},
    {"--lm", "FILE", "an n-gram model: an ARPA file, or a Hugging Face folder that has one", TEXT, FIELD(lm),
     TRANSCRIBE | CONVERT},
    {"--beam", "N", "the beam size (default: 100 with --lm, or else greedy decoding)", INDEX, FIELD(beam),
     TRANSCRIBE, 0, 1, 100000},
    {"--alpha", "A", "the weight of the language model (default: 0.5, or the folder's own)", AMOUNT,
     FIELD(alpha), TRANSCRIBE | CONVERT, 0, 0, 100},
    {"--beta", "B", "the bonus for each word (default: 1.5, or the folder's own)", AMOUNT, FIELD(beta),
     TRANSCRIBE | CONVERT, 0, -100, 100},
    {"--tune", "LABELS", "find alpha and beta on this set, print them, and use them on any DATA", TEXT,
     FIELD(tune), TRANSCRIBE},
    {"--words", "", "give the start, the end and the confidence of each word", FLAG, FIELD(words),
     TRANSCRIBE},
    {"--segments", "", "give a row for each stretch of speech, not for each recording", FLAG, FIELD(segments),
     TRANSCRIBE},
    {"--min-confidence", "C", "leave out the rows with a lower confidence, from 0 to 1", AMOUNT,
     FIELD(min_confidence), TRANSCRIBE, 0, 0, 1},
    {"--min-score", "S", "set apart the rows with a lower score, from 0 to 1 (default: 0.5)", AMOUNT,
     FIELD(min_score), ALIGN, 0, 0, 1},
    {"--srt", "DIR", "write subtitles to DIR/a/b.wav.srt; one recording may go to FILE.srt", TEXT, FIELD(srt),
     TRANSCRIBE},
    {"--worst", "N", "show the N clips with the most errors, aligned with their transcripts", INDEX,
     FIELD(worst), TRANSCRIBE, 0, 0, 10000},
    {"--column", "NAME", "the column or key that holds the labels", TEXT, FIELD(column), SPELLING},
    {"--tier", "NAME", "the tier of a TextGrid or an ELAN file that holds the labels", DATA_SETTING, 0,
     READING},
    {"--answer-column", "NAME", "the column or key of a table that holds the answers", TEXT,
     FIELD(answer_column), COMPARE},
    {"--verbatim", "", "keep the case and the punctuation of transcripts", FLAG, FIELD(verbatim), SPELLING},
    {"--keep", "MARKS", "characters that stay in transcripts as they are written", TEXT, FIELD(keep),
     SPELLING},
    {"--phones", "", "the transcripts are phones, with spaces between them", FLAG, FIELD(phones), COMPARE},
    {"--order", "N", "the longest n-grams (default: 3 for words, 5 for characters or phones)", INDEX,
     FIELD(order), LM, 0, 1, MAX_NGRAM_ORDER},
    {"--overwrite", "", "also replace files that were changed, or that w2v-eval did not write", FLAG,
     FIELD(overwrite), JOBS | LM | REPORT | CONVERT},
    {"--window", "S", "the most seconds that the model hears at once (default: 30)", AMOUNT, FIELD(window),
     JOBS | PROBE, 0, 0.1, 600},
    {"--json", "", "print only JSON on standard output, one object per line", FLAG, FIELD(json), READING},
    {"--channel", "C", "mix, each, or one channel, counted from 0 (default: mix, or as in the run)", CHANNEL,
     0, COMPUTING | COMPARE},
    {"--encoding", "NAME", "of the text files given here, as iconv names it (default: UTF-8)", ENCODING, 0,
     READING | CONVERT},
    {"--device", "NAME", "auto, cpu or cuda", RUN_SETTING, 0, COMPUTING},
    {"--precision", "NAME", "fp32, bf16, on a CPU int8, or auto (the default): bf16 where that is faster",
     PRECISION, 0, COMPUTING},
    {"--cudnn", "USE", "what cuDNN computes on a GPU: all, conv, attention or none", RUN_SETTING, 0,
     COMPUTING},
    {"--threads", "N", "threads of each rank", RUN_SETTING, 0, READING},
    {"--outage-patience", "TIME", "how long to wait when the storage of the audio is down (default: 10m)",
     DATA_SETTING, 0, COMPUTING},
    {"--timeout", "TIME", "end the job if a rank makes no progress for so long (default: 10m)", RUN_SETTING,
     0, JOBS},
};

_Static_assert(COUNT_OF(OPTIONS) == OPTION_COUNT, "OPTION_COUNT must be the length of the table");

/* Those that all of the commands take. */
static void print_options(const char *heading, int commands) {
    for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++)
        if (option->help && (option->allowed_in & commands) == commands) {
            printf("%s  %-22s  %s\n", heading, phrase("%s %s", option->name, option->value_name).chars,
                   option->help);
            heading = "";
        }
}

static void print_overview(void) {
    printf("Measures and uses wav2vec 2.0 models. Runs alone or under mpirun.\n\n");
    for (const CommandInfo *command = COMMANDS; command < COMMANDS + COMMAND_COUNT; command++)
        printf("  w2v-eval %-42s  %s\n", phrase("%s %s", command->name, command->arguments).chars,
               command->summary);
    printf("  w2v-eval %-42s  %s\n", "COMMAND --help", "explain a command and its options");
    printf("  w2v-eval --version\n\nWithout a command, it scores.\n" ABOUT_MODEL ABOUT_DATA ABOUT_LABELS);
    print_options("\nOptions of score, features, probe, transcribe and align:\n", COMPUTING);
}

void print_eval_help(int argc, char **argv) {
    for (int i = 0; argc > 1 && i < COMMAND_COUNT; i++)
        if (strcmp(argv[1], COMMANDS[i].name) == 0) {
            printf("Usage: w2v-eval %s %s\n\n%s", COMMANDS[i].name, COMMANDS[i].arguments,
                   COMMANDS[i].description);
            print_options("\nOptions:\n", 1 << i);
            return;
        }
    print_overview();
}
