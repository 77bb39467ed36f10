/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Doubly linked lists of small integers, such as slot numbers. The links live in an array
 * indexed by item, which several lists can share if an item is in one of them at a time.
 * Items join at the tail, so the head is the oldest.
 */

#ifndef CACHESSD_LIST_H
#define CACHESSD_LIST_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* No item, slot, unit or channel. */
#define CACHESSD_NONE UINT32_MAX

struct cachessd_link {
	uint32_t prev;
	uint32_t next;
};

struct cachessd_list {
	uint32_t head;
	uint32_t tail;
	uint32_t count;
};

#define CACHESSD_LIST_FOREACH(item, list, links)                                                   \
	for (uint32_t(item) = (list)->head; (item) != CACHESSD_NONE; (item) = (links)[item].next)

static inline void
cachessd_list_init(struct cachessd_list *list)
{
	list->head = CACHESSD_NONE;
	list->tail = CACHESSD_NONE;
	list->count = 0;
}

/* Put `item` between two neighbours, either of which may be CACHESSD_NONE. */
static inline void
cachessd_list_link(struct cachessd_list *list, struct cachessd_link *links, uint32_t item,
		   uint32_t prev, uint32_t next)
{
	links[item].prev = prev;
	links[item].next = next;
	*(prev == CACHESSD_NONE ? &list->head : &links[prev].next) = item;
	*(next == CACHESSD_NONE ? &list->tail : &links[next].prev) = item;
	list->count++;
}

static inline void
cachessd_list_append(struct cachessd_list *list, struct cachessd_link *links, uint32_t item)
{
	cachessd_list_link(list, links, item, list->tail, CACHESSD_NONE);
}

static inline void
cachessd_list_prepend(struct cachessd_list *list, struct cachessd_link *links, uint32_t item)
{
	cachessd_list_link(list, links, item, CACHESSD_NONE, list->head);
}

static inline void
cachessd_list_remove(struct cachessd_list *list, struct cachessd_link *links, uint32_t item)
{
	uint32_t prev = links[item].prev, next = links[item].next;

	*(prev == CACHESSD_NONE ? &list->head : &links[prev].next) = next;
	*(next == CACHESSD_NONE ? &list->tail : &links[next].prev) = prev;
	list->count--;
}

/* Move an item that is in the list to its tail. */
static inline void
cachessd_list_refresh(struct cachessd_list *list, struct cachessd_link *links, uint32_t item)
{
	cachessd_list_remove(list, links, item);
	cachessd_list_append(list, links, item);
}

/* Put the list's items, from its head, after the `used` in `items`, up to `room`. Returns the
 * total. */
static inline uint32_t
cachessd_list_copy(const struct cachessd_list *list, const struct cachessd_link *links,
		   uint32_t *items, uint32_t used, uint32_t room)
{
	for (uint32_t item = list->head; item != CACHESSD_NONE && used < room;
	     item = links[item].next) {
		items[used++] = item;
	}
	return used;
}

#ifdef __cplusplus
}
#endif

#endif
