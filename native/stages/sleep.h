/* Whether anything is happening. Quiet is most of a day, so it must cost little. */

#define WAKING_RATIO 3.0f   /* 5 dB above the recent floor */
#define NEVER_QUIET_DB -42  /* a steady sound above this may be a held vowel */
#define SILENT_POWER 1e-14f /* below any microphone's own noise */
enum { HANGOVER_BLOCKS = 8 };

/* Mean square of the newest block's x[n] - tilt x[n - lag]. */
INLINE float newest_power(const row *rows, int hop, int lag, float tilt) {
    vec sums[2] = {0};
    for (int column = NEWEST; column < SPAN; column += LANES)
        for (int n = lag; n < hop; n += 2)
            UNROLL for (int i = 0; i < 2; i++) {
                vec x = load(&rows[n + i][column]) - tilt * load(&rows[n + i - lag][column]);
                sums[i] += x * x;
            }
    return lane_sum(sums[0] + sums[1]) / (VSE_BLOCK * (hop - lag));
}

static bool stays_awake(vse_core *core) {
    /* Differences ignore rumble. One peaks at 500 Hz, for vowels; one at 4 kHz, for fricatives. */
    float powers[2] = {newest_power(core->signal.low, LOW_HOP, 4, 1),
                       newest_power(core->signal.wide, VSE_HOP, 2, 1)};
    core->level_db = 10 * log10f(newest_power(core->signal.wide, VSE_HOP, 0, 0) + SILENT_POWER);

    /* A stream may begin in mid-word, with no floor to stand above. */
    bool active = core->blocks == 0 || core->level_db > NEVER_QUIET_DB;
    for (int i = 0; i < 2; i++) {
        float floor = recent_least(core->activity[i], core->blocks, powers[i]);
        active |= powers[i] > WAKING_RATIO * floor + SILENT_POWER;
    }
    if (active)
        core->blocks_to_sleep = HANGOVER_BLOCKS;
    else if (core->blocks_to_sleep > 0)
        core->blocks_to_sleep--;
    return core->blocks_to_sleep > 0;
}
