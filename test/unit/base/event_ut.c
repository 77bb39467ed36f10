/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/event.h"
#include "base/random.h"
#include "ut.h"

#define EVENTS 200

struct probe {
	struct event event;
	uint64_t due_ns;
	uint64_t order;
	bool pending;
};

static void
count_probe(struct event *event, void *count)
{
	CU_ASSERT(CONTAINER_OF(event, struct probe, event)->pending);
	++*(uint64_t *)count;
}

static struct probe *
earliest(struct probe *probes)
{
	struct probe *best = NULL;

	for (struct probe *p = probes; p < probes + EVENTS; p++) {
		if (p->pending && (best == NULL || p->due_ns < best->due_ns ||
				   (p->due_ns == best->due_ns && p->order < best->order))) {
			best = p;
		}
	}
	return best;
}

static void
compare_with_a_plain_scan(uint64_t delays, uint64_t grain_ns)
{
	struct probe probes[EVENTS] = {0};
	struct event_queue queue;
	uint64_t seed = delays + grain_ns, pending = 0, seen = 0;

	UT_REQUIRE(event_queue_init(&queue, EVENTS) == 0);
	for (uint64_t step = 0; step < 10000; step++) {
		/* Fewer probes at times, so that the queue runs empty. */
		struct probe *probe = &probes[random_below(&seed, step & 1024 ? 2 : EVENTS)];
		struct probe *first = earliest(probes);

		UT_EQUAL(queue.next_ns, first == NULL ? EVENT_NEVER : first->due_ns);
		if (!probe->pending) {
			uint64_t delay_ns = random_below(&seed, delays) * grain_ns;

			*probe = (struct probe){{0}, queue.now_ns + delay_ns, step, true};
			event_schedule(&queue, &probe->event, delay_ns, NULL);
			pending++;
			continue;
		}
		if (random_below(&seed, 4) == 0) {
			event_cancel(&queue, &probe->event);
			probe->pending = false;
		} else {
			UT_REQUIRE(first != NULL && event_take(&queue) == &first->event);
			UT_EQUAL(queue.now_ns, first->due_ns);
			first->pending = false;
		}
		pending--;
	}
	event_each(&queue, count_probe, &seen);
	UT_EQUAL(seen, pending);
	event_queue_fini(&queue);
}

/* Few delays make ties. The grains crowd a bucket, sweep the wheel, and straddle its horizon. */
static void
runs_by_time_then_order_like_a_plain_scan(void)
{
	static const uint64_t grains_ns[] = {7, 4200, EVENT_HORIZON_NS / 8, EVENT_HORIZON_NS - 1};

	for (uint64_t delays = 1; delays <= 1000; delays *= 10) {
		for (size_t i = 0; i < COUNT_OF(grains_ns); i++) {
			compare_with_a_plain_scan(delays, grains_ns[i]);
		}
	}
}

UT_MAIN(UT_TEST(runs_by_time_then_order_like_a_plain_scan))
