#include "data/sources/converters.h"

#include "base/files.h"
#include "base/numbers.h"
#include "data/audio/audio_file.h"
#include "data/sources/media_names.h"

#include <ctype.h>
#include <fnmatch.h>

/* Moves through a program's arguments. A reader that fails leaves it on the one at fault. */
typedef struct {
    const char *const *word;
    Conversion *conversion;
    bool has_input;
} Arguments;

static bool is(const char *word, const char *choices) {
    const size_t size = word ? strlen(word) : 0;
    for (size_t length; size > 0 && *choices; choices += length + (choices[length] == ' ')) {
        length = strcspn(choices, " ");
        if (length == size && memcmp(word, choices, size) == 0)
            return true;
    }
    return false;
}

static bool matches(const char *word, const char *pattern) {
    return word && fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

/* Of an option in one of these spellings: the next word, or the rest of this one, as in -c1 and --rate=8k.
 * NULL for another option. */
static const char *value_of(Arguments *arguments, const char *letter, const char *name) {
    const char *word = *arguments->word;
    if (is(word, letter) || is(word, name))
        return arguments->word[1] ? *++arguments->word : "";
    if (starts_with(word, letter))
        return word + strlen(letter);
    return *name && starts_with(word, name) && word[strlen(name)] == '=' ? word + strlen(name) + 1 : NULL;
}

/* One whose header gives the rate and the channels, as raw samples do not. */
static bool is_container(const char *type) {
    return is(type, "wav sox wavpcm matroska") || has_audio_extension(phrase("a.%s", type).chars);
}

/* The first program reads one file, and each other reads the pipe. */
static bool take_input(Arguments *arguments, const char *word, const char *names_of_pipe) {
    Conversion *conversion = arguments->conversion;
    const bool is_pipe = is(word, names_of_pipe);
    if (arguments->has_input || is_pipe != (conversion->file != NULL) || (!is_pipe && strchr("-|", *word)))
        return false;
    conversion->file = is_pipe ? conversion->file : word;
    arguments->has_input = true;
    return true;
}

static bool pick_channel(Conversion *conversion, const char *number, int64_t first) {
    int64_t channel;
    if (!parse_integer(number, &channel) || channel < first ||
        channel >= first + (conversion->is_mono ? 1 : MAX_CHANNELS))
        return false;
    conversion->channel = conversion->is_mono ? conversion->channel : (uint8_t)(1 + channel - first);
    conversion->is_mono = true;
    return true;
}

static bool set_channel_count(Conversion *conversion, const char *count) {
    conversion->is_mono |= is(count, "1");
    return is(count, "1 2");
}

/* ---- Decoders ---- */

static bool read_cat(Arguments *arguments) {
    for (; *arguments->word; arguments->word++)
        if (!take_input(arguments, *arguments->word, "-"))
            return false;
    return true;
}

/* flac -c -d -s FILE */
static bool read_flac(Arguments *arguments) {
    bool decodes = false;
    for (const char *word; (word = *arguments->word); arguments->word++)
        if (word[0] == '-' && word[1] && strspn(word + 1, "cdsf") == strlen(word + 1))
            decodes |= strchr(word, 'd') != NULL;
        else if (is(word, "--decode"))
            decodes = true;
        else if (!is(word, "--stdout --silent --totally-silent") && !take_input(arguments, word, "-"))
            return false;
    return decodes;
}

/* sph2pipe -f wav -p -c 1 FILE */
static bool read_sph2pipe(Arguments *arguments) {
    for (const char *value; *arguments->word; arguments->word++) {
        bool ok;
        if ((value = value_of(arguments, "-c", "")))
            ok = is(value, "1 2") && pick_channel(arguments->conversion, value, 1);
        else if ((value = value_of(arguments, "-f", "")))
            ok = is(value, "rif") || is_container(value);
        else
            ok = is(*arguments->word, "-p") || take_input(arguments, *arguments->word, "");
        if (!ok)
            return false;
    }
    return true;
}

/* ---- sox [OPTIONS] INPUT [OPTIONS] - [EFFECTS] ---- */

/* Before the input, a rate or a count of channels overrides the header. */
static bool read_sox_option(Arguments *arguments, const char **channels) {
    const char *word = *arguments->word, *value;
    if (is(word, "-R -D -G -q --no-dither --guard --no-show-progress -V -V0 -V1 -V2 -V3 -V4"))
        return true;
    if ((value = value_of(arguments, "-t", "--type")))
        return is_container(value);
    if (!arguments->has_input)
        return false;
    if ((value = value_of(arguments, "-c", "--channels")))
        return is(*channels = value, "1 2");
    if ((value = value_of(arguments, "-e", "--encoding")))
        return starts_with(value, "si") || starts_with(value, "un") || starts_with(value, "fl") ||
               is(value, "a-law u-law mu-law");
    return value_of(arguments, "-r", "--rate") || value_of(arguments, "-b", "--bits") || is(word, "-L -s -2");
}

static bool read_remix(Conversion *conversion, const char *channels) {
    if (!is(channels, "- 1- 1,2 1-2 2,1"))
        return pick_channel(conversion, channels, 1);
    conversion->mixes_two |= !conversion->is_mono && !is(channels, "- 1-");
    conversion->is_mono = true;
    return true;
}

static bool read_sox_effect(Arguments *arguments) {
    const char *effect = *arguments->word;
    if (is(effect, "remix channels") && arguments->word[1]) {
        const char *value = *++arguments->word;
        return is(effect, "remix") ? read_remix(arguments->conversion, value)
                                   : set_channel_count(arguments->conversion, value);
    }
    if (!is(effect, "rate dither downsample"))
        return false;
    while (arguments->word[1] && (*arguments->word[1] == '-' || isdigit((unsigned char)*arguments->word[1])))
        arguments->word++;
    return true;
}

/* The output gets its count of channels after the effects. */
static bool read_sox(Arguments *arguments) {
    const char *channels = NULL;
    bool has_output = false;
    for (const char *word; (word = *arguments->word); arguments->word++) {
        bool ok = true;
        if (has_output)
            ok = read_sox_effect(arguments);
        else if (arguments->has_input && is(word, "- -p /dev/stdout"))
            has_output = true;
        else if (*word == '-' && !is(word, "- -p"))
            ok = read_sox_option(arguments, &channels);
        else
            ok = take_input(arguments, word, "- -p /dev/stdin");
        if (!ok)
            return false;
    }
    return has_output && (!channels || set_channel_count(arguments->conversion, channels));
}

/* ---- ffmpeg [OPTIONS] -i INPUT [OPTIONS] - ---- */

/* Of filters, only those that are another way to write -ar and -map_channel. */
static bool read_filter(Conversion *conversion, const char *filter) {
    if (matches(filter, "pan=@(mono|1c)[|]@(c0|FC)=@(c+([0-9])|FL|FR)")) {
        const char *source = strrchr(filter, '=') + 1;
        return pick_channel(conversion, *source == 'c' ? source + 1 : is(source, "FL") ? "0" : "1", 0);
    }
    return matches(filter, "aresample=+([0-9])");
}

static bool read_ffmpeg_option(Arguments *arguments, const char *option, const char *value,
                               const char **channels) {
    if (is(option, "-i")) /* a colon may name a protocol, such as concat: */
        return (starts_with(value, "pipe:") || value[strcspn(value, ":/")] != ':') &&
               take_input(arguments, value, "- pipe: pipe:0 /dev/stdin");
    if (is(option, "-f"))
        return is_container(value);
    if (is(option, "-v -loglevel -threads"))
        return true;
    if (!arguments->has_input)
        return false;
    if (is(option, "-ac"))
        return is(*channels = value, "1 2");
    if (is(option, "-acodec -c:a -codec:a -c -codec"))
        return starts_with(value, "pcm_") || is(value, "flac copy");
    if (is(option, "-map_channel"))
        return starts_with(value, "0.0.") && !arguments->conversion->channel &&
               pick_channel(arguments->conversion, value + strlen("0.0."), 0);
    if (is(option, "-af -filter:a"))
        return read_filter(arguments->conversion, value);
    return is(option, "-ar -ab -b:a -sample_fmt -map_metadata") ||
           (is(option, "-flags -flags:a -fflags") && is(value, "bitexact +bitexact"));
}

static bool read_ffmpeg(Arguments *arguments) {
    const char *channels = NULL;
    bool has_output = false;
    for (const char *word; (word = *arguments->word); arguments->word++) {
        if (is(word, "-y -n -nostdin -hide_banner -nostats -vn -sn -dn -bitexact"))
            continue;
        if (has_output)
            return false;
        has_output = arguments->has_input && is(word, "- pipe: pipe:1 /dev/stdout");
        if (!has_output &&
            (!arguments->word[1] || !read_ffmpeg_option(arguments, word, arguments->word[1], &channels)))
            return false;
        arguments->word += !has_output;
    }
    return has_output && (!channels || set_channel_count(arguments->conversion, channels));
}

const char *follow_converter(const char *const *words, Conversion *conversion) {
    static const struct {
        const char *names;
        bool (*read)(Arguments *arguments);
    } PROGRAMS[] = {{"cat", read_cat},
                    {"flac", read_flac},
                    {"sph2pipe", read_sph2pipe},
                    {"sox", read_sox},
                    {"ffmpeg avconv", read_ffmpeg}};
    for (int64_t i = 0; i < COUNT_OF(PROGRAMS); i++) {
        Arguments arguments = {words + 1, conversion};
        if (!is(path_name(words[0]), PROGRAMS[i].names))
            continue;
        if (PROGRAMS[i].read(&arguments) && arguments.has_input)
            return NULL;
        return *arguments.word ? *arguments.word : words[0];
    }
    return words[0];
}
