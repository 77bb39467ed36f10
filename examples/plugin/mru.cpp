/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A replacement policy in C++: evict what was used most recently. On a loop over more data than
 * the buffer holds, this keeps most of it, where LRU never has a hit.
 */

#include <cachessd/policy.h>

#include <list>
#include <new>
#include <vector>

namespace
{

/* No exception may leave a hook. So all memory is taken at the start, and nodes only move. */
class Mru
{
      public:
	explicit Mru(uint32_t slots)
	{
		for (uint32_t slot = 0; slot < slots; slot++) {
			nodes.push_back(unused.insert(unused.end(), slot));
		}
	}

	void
	insert(uint32_t slot)
	{
		used.splice(used.end(), unused, nodes[slot]);
	}

	void
	hit(uint32_t slot)
	{
		used.splice(used.end(), used, nodes[slot]);
	}

	void
	remove(uint32_t slot)
	{
		unused.splice(unused.end(), used, nodes[slot]);
	}

	uint32_t
	newest() const
	{
		return used.back();
	}

      private:
	std::list<uint32_t> used, unused;
	std::vector<std::list<uint32_t>::iterator> nodes;
};

/* A hook's `self` is zeroed bytes, on which no constructor has run. */
struct State {
	const cachessd_view *view;
	Mru *mru;
};

State &
state(void *self)
{
	return *static_cast<State *>(self);
}

int
init(void *self, const cachessd_view *view, cachessd_error *)
{
	try {
		state(self) = {view, new Mru(view->slots)};
	} catch (const std::bad_alloc &) {
		return -ENOMEM;
	}
	return 0;
}

cachessd_policy
describe()
{
	cachessd_policy policy{};

	policy.kind = CACHESSD_POLICY_REPLACE;
	policy.name = "mru";
	policy.summary = "evicts the most recently used";
	policy.state_size = sizeof(State);
	policy.init = init;
	policy.fini = [](void *self) { delete state(self).mru; };
	policy.replace.insert = [](void *self, uint32_t slot, const cachessd_access *) {
		state(self).mru->insert(slot);
	};
	policy.replace.hit = [](void *self, uint32_t slot, const cachessd_access *) {
		state(self).mru->hit(slot);
	};
	policy.replace.remove = [](void *self, uint32_t slot, cachessd_reason) {
		state(self).mru->remove(slot);
	};
	policy.replace.evict = [](void *self, const cachessd_access *) {
		cachessd_evict(state(self).view, state(self).mru->newest(), CACHESSD_NONE);
	};
	return policy;
}

const cachessd_policy g_mru = describe();

} // namespace

CACHESSD_POLICY_REGISTER(g_mru);
