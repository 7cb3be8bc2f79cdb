/* A 256-point complex transform in each lane: radix 4, decimation in frequency. */

typedef struct {
    vec re, im;
} pair;

/* x exp(-2 pi i k / 512) */
INLINE pair rotate(const struct tables *t, pair x, int k) {
    return (pair){x.re * t->cos[k] + x.im * t->sin[k], x.im * t->cos[k] - x.re * t->sin[k]};
}

INLINE vec power_of(pair x) {
    return x.re * x.re + x.im * x.im;
}

INLINE void fft_pass(const struct tables *t, pair *x, int quarter) {
    for (int j = 0; j < quarter; j++) {
        int k = j * (FFT / 2 / quarter);
        for (pair *p = x + j; p < x + FFT; p += 4 * quarter) {
            pair a = p[0], b = p[quarter], c = p[2 * quarter], d = p[3 * quarter];
            pair sum = {a.re + c.re, a.im + c.im}, gap = {a.re - c.re, a.im - c.im};
            pair odd = {b.re + d.re, b.im + d.im}, turn = {b.im - d.im, d.re - b.re};
            pair y1 = {gap.re + turn.re, gap.im + turn.im};
            pair y2 = {sum.re - odd.re, sum.im - odd.im};
            pair y3 = {gap.re - turn.re, gap.im - turn.im};
            p[0] = (pair){sum.re + odd.re, sum.im + odd.im};
            p[quarter] = quarter > 1 ? rotate(t, y1, k) : y1;
            p[2 * quarter] = quarter > 1 ? rotate(t, y2, 2 * k) : y2;
            p[3 * quarter] = quarter > 1 ? rotate(t, y3, 3 * k) : y3;
        }
    }
}

static void fft(const struct tables *restrict t, pair x[restrict FFT]) {
    UNROLL for (int quarter = FFT / 4; quarter >= 1; quarter /= 4) fft_pass(t, x, quarter);
}

/* Twice bin k of the two real signals that went in as the real and the imaginary parts. */
INLINE void split_bin(const struct tables *t, const pair *x, int k, pair *real, pair *imaginary) {
    pair up = x[t->place[k]], down = x[t->place[(FFT - k) % FFT]];
    *real = (pair){up.re + down.re, up.im - down.im};
    *imaginary = (pair){up.im + down.im, down.re - up.re};
}
