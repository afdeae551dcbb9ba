// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Limiting stack walks to a number of frames a second, by making each stand for more.
#pragma once

#include "types.h"

#define WALK_WINDOW 100000000LL
// Starting and counting a walk costs about as much as this many frames.
#define WALK_OVERHEAD 4

static __always_inline u64 random_below(u64 limit) {
    return ((u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32()) % limit;
}

// relax raises the sampling rate after a window that had few walks.
static __always_inline void relax(struct thinning *thinning, nanoseconds_t now) {
    // Another CPU may have started a window since our clock was read.
    s64 age = now - thinning->window_start;
    if (age <= WALK_WINDOW)
        return;
    if (age > 10 * WALK_WINDOW)
        thinning->interval /= 16, thinning->run_left = 0;
    else if (thinning->window_frames * WALK_WINDOW < (u64)thinning->frames_per_window * age / 2)
        thinning->interval -= (thinning->interval + 3) / 4;
    thinning->window_start = now;
    thinning->window_frames = 0;
}

// one_of_a_run samples hits that all have the same weight. It picks one hit at random from each run of hits,
// and returns the run's length as its weight. Unlike with thin_out, the total is then exact, except when two
// CPUs hit at the same moment.
__noinline u64 one_of_a_run(struct thinning *thinning, nanoseconds_t now) {
    if (!thinning)
        return 0;
    relax(thinning, now);
    if (thinning->run_left <= 0) {
        u32 length = thinning->interval ?: 1;
        thinning->run = thinning->run_left = length;
        thinning->run_pick = bpf_get_prandom_u32() % length;
    }
    return --thinning->run_left == thinning->run_pick ? thinning->run : 0;
}

// thin_out keeps a hit with probability weight / interval, and returns the weight that the hit then
// represents, or 0. That is unbiased whatever the interval is, so CPUs may race here.
__noinline u64 thin_out(struct thinning *thinning, u64 weight, nanoseconds_t now) {
    if (!thinning)
        return 0;
    relax(thinning, now);
    u64 interval = thinning->interval;
    if (weight < interval) {
        if (random_below(interval) >= weight)
            return 0;
        weight = interval;
    }
    return weight;
}

// A sample of waiting represents at least this long, so that many tiny waits need few walks.
#define FINEST_TIME 4000000

// A thread's next sample comes after `left` more nanoseconds of waiting, and represents `gap` nanoseconds.
struct countdown {
    s64 left;
    nanoseconds_t gap;
};

// thin_out_time returns the time that a wait represents, or 0 if it is not sampled. A wait at least as long
// as the interval represents itself. Shorter ones count down to the next sample, so that a thread's total is
// right to within one gap.
static __always_inline nanoseconds_t thin_out_time(struct thinning *thinning, struct countdown *countdown,
                                                   nanoseconds_t wait, nanoseconds_t now) {
    relax(thinning, now);
    if (thinning->interval < FINEST_TIME)
        thinning->interval = FINEST_TIME;
    nanoseconds_t interval = thinning->interval;
    if (wait >= interval)
        return wait;
    // Starting at a random point makes up, on average, for the time after the last sample.
    if (countdown->gap < interval / 4 || countdown->gap > 8 * interval)
        *countdown = (struct countdown){random_below(interval), interval};
    countdown->left -= wait;
    if (countdown->left > 0)
        return 0;
    nanoseconds_t weight = countdown->gap;
    // Gaps of a fixed length could synchronise with the program.
    countdown->gap = interval + random_below(interval);
    countdown->left += countdown->gap;
    return weight;
}

// note_walk lowers the sampling rate when a window has reached its limit of frames. Deep stacks thus get
// fewer walks.
static __always_inline void note_walk(struct thinning *thinning, u32 depth, u64 weight) {
    thinning->window_frames += WALK_OVERHEAD + depth;
    if (thinning->window_frames > thinning->frames_per_window) {
        u64 interval = thinning->interval;
        thinning->interval = interval ? interval + interval / 2 + 1 : weight;
        thinning->window_frames = thinning->frames_per_window / 2;
    }
}
