/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/replace/common/groups.h"

#include "base/util.h"

#include <errno.h>

int
groups_init(struct groups *groups, const struct cachessd_view *view, uint32_t size)
{
	uint32_t most = MIN(view->slots, view->units / size + 1);

	groups->view = view;
	groups->size = size;
	groups->all = cachessd_alloc(view, most, sizeof(*groups->all));
	groups->links = cachessd_alloc(view, most, sizeof(*groups->links));
	groups->group_of = cachessd_alloc(view, view->slots, sizeof(*groups->group_of));
	groups->member_links = cachessd_alloc(view, view->slots, sizeof(*groups->member_links));
	cachessd_list_init(&groups->order);
	cachessd_list_init(&groups->spare);
	if (groups->all == NULL || groups->links == NULL || groups->group_of == NULL ||
	    groups->member_links == NULL) {
		return -ENOMEM;
	}
	return hash_init(&groups->index, most);
}

void
groups_fini(struct groups *groups)
{
	hash_fini(&groups->index);
}

static uint32_t
open_group(struct groups *groups, uint32_t block)
{
	uint32_t group = groups->order.count; /* the first unused one, if none is spare */

	if (groups->spare.count > 0) {
		group = groups->spare.tail;
		cachessd_list_remove(&groups->spare, groups->links, group);
	}
	groups->all[group] = (struct group){.block = block};
	cachessd_list_init(&groups->all[group].members);
	cachessd_list_append(&groups->order, groups->links, group);
	hash_put(&groups->index, block, group);
	return group;
}

uint32_t
groups_add(struct groups *groups, uint32_t slot, uint32_t unit)
{
	uint32_t block = unit / groups->size, group = hash_get(&groups->index, block);

	if (group == CACHESSD_NONE) {
		group = open_group(groups, block);
	}
	cachessd_list_append(&groups->all[group].members, groups->member_links, slot);
	groups->group_of[slot] = group;
	groups->held++;
	return group;
}

void
groups_remove(struct groups *groups, uint32_t slot)
{
	uint32_t group = groups->group_of[slot];

	cachessd_list_remove(&groups->all[group].members, groups->member_links, slot);
	groups->held--;
	if (groups->all[group].members.count == 0) {
		hash_remove(&groups->index, groups->all[group].block);
		cachessd_list_remove(&groups->order, groups->links, group);
		cachessd_list_append(&groups->spare, groups->links, group);
	}
}

uint32_t
groups_evict(struct groups *groups, uint32_t die)
{
	const struct cachessd_list *members = &groups->all[groups->order.head].members;
	uint32_t count = members->count;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t slot = members->head;

		/* Evicting takes a channel as its hint, and only cleaning a die. */
		if (die != CACHESSD_NONE) {
			cachessd_clean(groups->view, slot, die);
		}
		cachessd_evict(groups->view, slot, CACHESSD_NONE);
	}
	return count;
}

uint32_t
groups_name(const struct groups *groups, uint32_t *group, uint32_t *slots, uint32_t named,
	    uint32_t count)
{
	const struct cachessd_list *members = &groups->all[*group].members;

	*group = groups->links[*group].next;
	return cachessd_list_copy(members, groups->member_links, slots, named, count);
}

uint64_t
groups_bytes(const struct groups *groups)
{
	return groups->order.count *
	       (sizeof(uint32_t) + sizeof(struct cachessd_link) + DIV_ROUND_UP(groups->size, 8));
}
