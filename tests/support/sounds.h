/* Audio that the tests make for themselves. */
#pragma once

typedef struct {
    double seconds;
    int rate, channels;
    int format; /* libsndfile's */
    int voice;  /* each number sounds different */
} Sound;

/* A few gliding tones under 2 kHz, so that any rate holds the same signal. */
float voice_at(int voice, double seconds);

/* The channels differ, and their mean is the voice. */
void write_sound(const char *path, Sound sound);

/* As a 16 kHz float WAV. */
void write_samples(const char *path, const float *samples, int count);
