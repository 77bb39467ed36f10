/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The event queue: events run by time, and in the order they were scheduled within one time.
 *
 * Nearly all events are due within milliseconds, and few in the same microsecond. Those go in a
 * timing wheel (Varghese and Lauck 1987), where two levels of bitmaps find the next without a
 * search. An event that is too far off, or earlier than the last in its bucket, goes in a heap.
 */

#ifndef BASE_EVENT_H
#define BASE_EVENT_H

#include "base/util.h"

#define EVENT_NEVER UINT64_MAX
#define EVENT_BUCKET_NS 1024
#define EVENT_BUCKETS (64 * 64)

/* One word of buckets short of a turn, so that the present's word holds nothing of the next. */
#define EVENT_HORIZON_NS ((EVENT_BUCKETS - 64ULL) * EVENT_BUCKET_NS)

struct event;
typedef void (*event_fn)(struct event *event);

/* Embed it in whatever waits. It may be pending once at a time. */
struct event {
	uint64_t time_ns;
	struct event *next; /* in its bucket */
	uint64_t sequence;
	struct event *last; /* of its bucket, if it is the first; NULL in the heap */
	event_fn run;
};

struct event_queue {
	uint64_t now_ns;
	uint64_t next_ns; /* of the earliest event, or EVENT_NEVER */
	uint64_t sequence;

	struct event **heap;
	uint32_t heap_count;
	uint64_t heap_ns; /* of its earliest, or EVENT_NEVER */

	uint64_t used_words;
	uint64_t used_buckets[EVENT_BUCKETS / 64];
	struct event *buckets[EVENT_BUCKETS]; /* the first of each that is used */
};

/* `capacity` is the most events that can be pending at once. Returns 0 or -ENOMEM. */
int event_queue_init(struct event_queue *queue, uint32_t capacity);
void event_queue_fini(struct event_queue *queue);

/* Withdraw a pending event. It searches, so it is not for the common path. */
void event_cancel(struct event_queue *queue, struct event *event);

/* Show each pending event to `visit`, in no particular order. It must not change the queue. */
void event_each(const struct event_queue *queue, void (*visit)(struct event *event, void *arg),
		void *arg);

/* The rare halves of event_schedule() and event_take(). */
void event_heap_add(struct event_queue *queue, struct event *event);
struct event *event_take_contested(struct event_queue *queue);

static inline uint64_t
event_bucket(uint64_t time_ns)
{
	return time_ns / EVENT_BUCKET_NS % EVENT_BUCKETS;
}

static ALWAYS_INLINE void
event_schedule(struct event_queue *queue, struct event *event, uint64_t delay_ns, event_fn run)
{
	uint64_t time_ns = queue->now_ns + delay_ns, bucket = event_bucket(time_ns);
	uint64_t used = queue->used_buckets[bucket / 64];

	*event = (struct event){time_ns, NULL, queue->sequence++, event, run};
	queue->next_ns = MIN(queue->next_ns, time_ns);

	if (likely(delay_ns < EVENT_HORIZON_NS && !(used >> bucket % 64 & 1))) {
		queue->buckets[bucket] = event;
		queue->used_buckets[bucket / 64] = used | 1ULL << bucket % 64;
		queue->used_words |= 1ULL << bucket / 64;
	} else if (likely(delay_ns < EVENT_HORIZON_NS &&
			  queue->buckets[bucket]->last->time_ns <= time_ns)) {
		struct event *first = queue->buckets[bucket];

		first->last->next = event;
		first->last = event;
	} else {
		event_heap_add(queue, event);
	}
}

/* The earliest event is in `word` of buckets, which is `used`, unless the heap has it. */
static inline void
event_first_in(struct event_queue *queue, uint64_t word, uint64_t used)
{
	const struct event *first = queue->buckets[word * 64 + (unsigned)__builtin_ctzll(used)];

	queue->next_ns = MIN(first->time_ns, queue->heap_ns);
}

/* Look for the earliest event. `word` is that of the present's bucket. */
static inline void
event_find_first(struct event_queue *queue, uint64_t word)
{
	uint64_t words = queue->used_words;

	if (words == 0) {
		queue->next_ns = queue->heap_ns;
		return;
	}
	word = (word + __builtin_ctzll(words >> word | words << -word % 64)) % 64;
	event_first_in(queue, word, queue->used_buckets[word]);
}

/* Move the clock to the earliest event, which must exist, and hand it over to be run. */
static ALWAYS_INLINE struct event *
event_take(struct event_queue *queue)
{
	uint64_t bucket = event_bucket(queue->next_ns), word = bucket / 64, used;
	struct event *event = queue->buckets[bucket], *next;

	queue->now_ns = queue->next_ns;
	if (unlikely(queue->heap_ns == queue->next_ns)) {
		return event_take_contested(queue);
	}
	next = event->next;
	if (next != NULL) {
		next->last = event->last;
		queue->buckets[bucket] = next;
		queue->next_ns = MIN(next->time_ns, queue->heap_ns);
		return event;
	}
	/* Its bucket is the word's lowest. */
	used = queue->used_buckets[word];
	queue->used_buckets[word] = used &= used - 1;
	if (used != 0) {
		event_first_in(queue, word, used);
	} else {
		bit_clear(&queue->used_words, word);
		event_find_first(queue, word);
	}
	return event;
}

#endif
