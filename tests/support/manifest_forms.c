#include "tests/support/manifest_forms.h"

#include "base/numbers.h"
#include "tests/support/sounds.h"

#include <sndfile.h>

static void write_part(const char *path, int format, int channel, double start, double end) {
    const int channels = channel < 0 ? 2 : 1;
    SF_INFO info = {.samplerate = 16000, .channels = channels, .format = format | SF_FORMAT_PCM_16};
    SNDFILE *file = sf_open(path, SFM_WRITE, &info);
    static short samples[4 * 16000 * 2];
    int count = 0;
    for (int i = start * 16000; i < end * 16000; i++)
        for (int c = 0; c < channels; c++)
            samples[count++] = 30000 * voice_at(channel < 0 ? c : channel, i / 16000.0);
    cr_assert(file && sf_write_short(file, samples, count) == count);
    sf_close(file);
}

void record_call(void) {
    enter_workspace();
    must_run("mkdir clips m");
    write_part("call.wav", SF_FORMAT_WAV, -1, 0, 4);
    write_part("call.flac", SF_FORMAT_FLAC, -1, 0, 4);
    write_part("call.sph", SF_FORMAT_NIST, -1, 0, 4);
    write_part("clips/u.wav", SF_FORMAT_WAV, 0, 1, 2);
    write_part("clips/v.wav", SF_FORMAT_WAV, 1, 2, 4);
    write_file("clips.csv", "clips/u.wav,b b\nclips/v.wav,bé b a\n");
}

void write_form(const Form *form) {
    must_run("rm -rf m && mkdir m");
    for (int i = 0; i < COUNT_OF(form->files) && form->files[i]; i += 2)
        write_file(form->files[i], form->files[i + 1]);
    if (form->command)
        must_run("%s", form->command);
}

/* Into a file: each clip's text with its reference, the error rates, and a checksum of each clip's features.
 */
static void describe(const char *source, bool with_features, const char *file) {
    must_run("set -o pipefail; { w2v-eval transcribe" MODEL "--data '%s' --json |"
             "grep -o '\"text\": \"[^\"]*\\|\"reference\".*\\|\"wer\".*\"words\"' | sort && if %s; then "
             "rm -rf out && w2v-eval features" MODEL "--data '%s' --out out >&2 &&"
             "find out -name '*.npy' -exec md5sum {} + | cut -c-32 | sort; fi; } >%s",
             source, with_features ? "true" : "false", source, file);
}

static void expect_same(const Form *forms, int64_t count, bool with_features) {
    describe("clips.csv", with_features, "expected");
    must_run("[ $(sort -u expected | wc -l) = %d ] && grep -q 'bé b a' expected", with_features ? 7 : 5);
    for (const Form *form = forms; form < forms + count; form++) {
        write_form(form);
        describe(form->source, with_features, "found");
        expect_not_printed("warning");
        cr_expect(shell("diff expected found").status == 0, "form %d:\n%s", (int)(form - forms),
                  last_output());
    }
}

void expect_same_clips(const Form *forms, int64_t count) {
    expect_same(forms, count, true);
}

void expect_same_labelled_clips(const Form *forms, int64_t count) {
    expect_same(forms, count, false);
}

void expect_complaints(int status, const Complaint *complaints, int64_t count) {
    for (const Complaint *complaint = complaints; complaint < complaints + count; complaint++) {
        write_form(&complaint->form);
        expect_status(status, DRY_RUN "'%s'", complaint->form.source);
        expect_printed_once(complaint->message);
    }
}
