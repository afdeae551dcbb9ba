// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which hits of a probe become samples of a profile, and what each stands for.
#pragma once

#include "alloc.h"
#include "thinning.h"

// weigh decides whether a hit is sampled for the alloc or exceptions profile, and with what weight.
static __noinline bool weigh(struct walker *walker, struct task_struct *task, struct site *site,
                             struct sample_total *total) {
    const struct event_header *event = &walker->walk->event;
    u64 each = 1;
    if (site->purpose == PURPOSE_EXCEPTIONS) {
        total->value = one_of_a_run(&site->thinning, event->end);
    } else {
        u64 weight = alloc_weight(walker, task, site);
        each = event->arguments[ALLOC_SIZE];
        if (!each || !weight)
            return false;
        __sync_fetch_and_add(&site->weight, weight);
        total->value = thin_out(&site->thinning, weight, event->end);
        if (!total->value)
            return false;
        // One sample cannot be split, so it is assigned at random to one part of the weight, in proportion.
        walker->walk->stack.key.labels.in_tlab = random_below(weight) >= each;
    }
    total->count = total->value * COUNT_UNIT / each;
    return total->value;
}
