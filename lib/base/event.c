/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/event.h"

#include "base/heap.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

int
event_queue_init(struct event_queue *queue, uint32_t capacity)
{
	*queue = (struct event_queue){
		.next_ns = EVENT_NEVER,
		.heap = calloc(capacity, sizeof(struct event *)),
		.heap_ns = EVENT_NEVER,
	};
	return queue->heap == NULL ? -ENOMEM : 0;
}

void
event_queue_fini(struct event_queue *queue)
{
	free(queue->heap);
}

static inline bool
runs_before(const struct event *a, const struct event *b)
{
	/* As one number, so that it takes no branch. */
	return ((unsigned __int128)a->time_ns << 64 | a->sequence) <
	       ((unsigned __int128)b->time_ns << 64 | b->sequence);
}

static inline bool
entry_runs_before(const void *queue, const void *a, const void *b)
{
	return runs_before(*(struct event *const *)a, *(struct event *const *)b);
}

static const struct heap_kind g_event_heap = {sizeof(struct event *), entry_runs_before};

/* Fill the hole at `at` in the heap with `event`. */
static void
heap_place(struct event_queue *queue, uint32_t at, struct event *event)
{
	heap_settle(&g_event_heap, queue, queue->heap, queue->heap_count, at, &event);
	queue->heap_ns = queue->heap[0]->time_ns;
}

NOINLINE void
event_heap_add(struct event_queue *queue, struct event *event)
{
	event->last = NULL;
	heap_place(queue, queue->heap_count++, event);
}

static void
heap_remove(struct event_queue *queue, const struct event *event)
{
	uint32_t at = 0;

	for (; queue->heap[at] != event; at++) {
		assert(at + 1 < queue->heap_count);
	}
	if (at != --queue->heap_count) {
		heap_place(queue, at, queue->heap[queue->heap_count]);
	} else if (at == 0) {
		queue->heap_ns = EVENT_NEVER;
	}
}

static void
wheel_remove(struct event_queue *queue, const struct event *event)
{
	uint64_t bucket = event_bucket(event->time_ns);
	struct event *first = queue->buckets[bucket], *prev = first;

	if (first == event && event->next == NULL) {
		bit_clear(queue->used_buckets, bucket);
		if (queue->used_buckets[bucket / 64] == 0) {
			bit_clear(&queue->used_words, bucket / 64);
		}
		return;
	}
	if (first == event) {
		event->next->last = event->last;
		queue->buckets[bucket] = event->next;
		return;
	}
	for (; prev->next != event; prev = prev->next) {
		assert(prev->next != NULL);
	}
	prev->next = event->next;
	if (first->last == event) {
		first->last = prev;
	}
}

void
event_cancel(struct event_queue *queue, struct event *event)
{
	(event->last == NULL ? heap_remove : wheel_remove)(queue, event);
	event_find_first(queue, event_bucket(queue->now_ns) / 64);
}

/* The heap has an event at the earliest time, and the wheel may have one too. */
NOINLINE struct event *
event_take_contested(struct event_queue *queue)
{
	uint64_t bucket = event_bucket(queue->now_ns);
	struct event *event = queue->heap[0];

	if (bit_test(queue->used_buckets, bucket) && runs_before(queue->buckets[bucket], event)) {
		event = queue->buckets[bucket];
	}
	event_cancel(queue, event);
	return event;
}

void
event_each(const struct event_queue *queue, void (*visit)(struct event *event, void *arg),
	   void *arg)
{
	for (uint32_t bucket = 0; bucket < EVENT_BUCKETS; bucket++) {
		struct event *event =
			bit_test(queue->used_buckets, bucket) ? queue->buckets[bucket] : NULL;

		for (; event != NULL; event = event->next) {
			visit(event, arg);
		}
	}
	for (uint32_t at = 0; at < queue->heap_count; at++) {
		visit(queue->heap[at], arg);
	}
}
