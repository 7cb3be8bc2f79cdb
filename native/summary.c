/* From frames to the features of a segment or a clip. */
#include <math.h>
#include <string.h>

#include "segment.h"

enum { FEWEST_VOICED = 3, SHORTEST_I = 3 };
#define FRAME_S ((float)VSE_HOP / VSE_RATE_HZ)
#define LN_PER_DB 0.23025851f

/* A mean that skips what was not measured. Doubles, since a clip may last hours. */
struct mean {
    double sum, weight;
};

static void add(struct mean *mean, float value, float weight) {
    if (!isnan(value))
        mean->sum += (double)value * weight, mean->weight += weight;
}

static float mean_of(struct mean mean) {
    return mean.weight > 0 ? (float)(mean.sum / mean.weight) : NAN;
}

/* Percentiles of any number of frames in fixed memory, to within a bin of 0.16 semitones. */
enum { PITCH_BINS_PER_OCTAVE = 75, PITCH_HISTOGRAM_BINS = 4 * PITCH_BINS_PER_OCTAVE };
struct pitches {
    struct mean bins[PITCH_HISTOGRAM_BINS];
    double count;
};

static void add_pitch(struct pitches *pitches, float f0) {
    float bin = log2f(f0 / 50) * PITCH_BINS_PER_OCTAVE;
    bin = bin > 0 ? bin : 0;
    add(&pitches->bins[bin < PITCH_HISTOGRAM_BINS ? (int)bin : PITCH_HISTOGRAM_BINS - 1], f0, 1);
    pitches->count++;
}

static float percentile(const struct pitches *pitches, double share) {
    double seen = 0;
    for (int bin = 0; bin < PITCH_HISTOGRAM_BINS; bin++)
        if ((seen += pitches->bins[bin].weight) > share * pitches->count)
            return mean_of(pitches->bins[bin]);
    return NAN;
}

static float semitones(float hz) {
    return 12 * log2f(hz / 27.5f);
}

/* In the reference tables F2 / F1 is above 6.3 for /i/ and below 4.9 for its neighbours, for men
 * and women alike. The limit is the geometric middle. */
static bool sounds_like_i(const vse_frame *frame) {
    return frame->f2 > 5.6f * frame->f1 && frame->f2 > 1900 && frame->f2 < 3400;
}

static bool is_in_i_vowel(const vse_frame *frames, size_t count, size_t at) {
    if (!sounds_like_i(&frames[at]))
        return false;
    size_t first = at, end = at + 1;
    while (end - first < SHORTEST_I && first > 0 && sounds_like_i(&frames[first - 1]))
        first--;
    while (end - first < SHORTEST_I && end < count && sounds_like_i(&frames[end]))
        end++;
    return end - first == SHORTEST_I;
}

void vse_mark_i_vowels(const vse_frame *frames, size_t count, bool *marks) {
    for (size_t i = 0; i < count; i++)
        marks[i] = is_in_i_vowel(frames, count, i);
}

vse_features vse_summarise(const vse_frame *frames, size_t count) {
    struct {
        struct mean mcep0, slope, h1_h2, cog, f1, f2, i_h1_h2, i_cog, power, level, alpha, far;
        struct mean noisy, voiced_vad, vad, clipped;
    } m = {0};
    struct pitches pitches = {0}, i_pitches = {0};
    size_t first = count, end = 0, speech = 0;
    for (size_t i = 0; i < count; i++) {
        const vse_frame *f = &frames[i];
        bool voiced = !isnan(f->f0), spoken = f->vad > SPEECH_PROBABILITY;
        speech += spoken;
        if (voiced || spoken)
            first = first < i ? first : i, end = i + 1;
        if (!voiced)
            continue;
        float power = expf(LN_PER_DB * f->level_db);
        add_pitch(&pitches, f->f0);
        add(&m.mcep0, f->mcep0, 1);
        add(&m.slope, f->peak_slope, 1);
        add(&m.h1_h2, f->h1_h2, 1);
        add(&m.f1, f->f1, 1);
        add(&m.f2, f->f2, 1);
        add(&m.alpha, f->alpha_db, 1);
        add(&m.level, f->level_db, 1);
        add(&m.power, power, 1);
        add(&m.far, f->far, sqrtf(power));
        add(&m.voiced_vad, f->vad, 1);
        add(&m.noisy, f->noisy, 1);
        add(&m.cog, f->cog, power); /* as one spectrum of the whole would weigh it */
        if (is_in_i_vowel(frames, count, i)) {
            add_pitch(&i_pitches, f->f0);
            add(&m.i_h1_h2, f->h1_h2, 1);
            add(&m.i_cog, f->cog, power);
        }
    }
    if (pitches.count < FEWEST_VOICED) {
        vse_features unknown;
        memset(&unknown, 0xff, sizeof unknown); /* NaN in every field */
        return unknown;
    }
    /* Silence around a clip is left out, so that a clip and its segment agree. */
    for (size_t i = first; i < end; i++) {
        add(&m.vad, frames[i].vad, 1);
        add(&m.clipped, frames[i].clipped, 1);
    }

    float f0 = percentile(&pitches, 0.5);
    return (vse_features){
        .mcep0 = mean_of(m.mcep0),
        .peak_slope = mean_of(m.slope),
        .vad = mean_of(m.vad),
        .f0 = f0,
        .f0_st = semitones(f0),
        .h1_h2 = mean_of(m.h1_h2),
        .cog = mean_of(m.cog),
        .f1 = mean_of(m.f1),
        .f2 = mean_of(m.f2),
        .i_f0 = percentile(&i_pitches, 0.5),
        .i_h1_h2 = mean_of(m.i_h1_h2),
        .i_cog = mean_of(m.i_cog),
        .f0_low_st = semitones(percentile(&pitches, 0.1)),
        .f0_high_st = semitones(percentile(&pitches, 0.9)),
        .level_db = 10 * log10f(mean_of(m.power)),
        .alpha_db = mean_of(m.alpha),
        .effort = mean_of(m.mcep0) - LN_PER_DB / 2 * mean_of(m.level),
        .far = mean_of(m.far),
        .noisy = mean_of(m.noisy),
        .clipped = mean_of(m.clipped),
        .voiced_vad = mean_of(m.voiced_vad),
        .voiced_s = (float)pitches.count * FRAME_S,
        .speech_s = speech * FRAME_S,
    };
}
