/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The model tells the keeper of each command as it takes effect, so one that is refused touches
 * nothing, and the store works while the modelled time passes.
 *
 * A zone's jobs end in the order that they came. Each moves the zone's mark, and only then may its
 * command complete. So a mark is never past its data, and never behind what a host has been told.
 * Writes run side by side, and any other job alone. A job for many zones waits for all of them.
 *
 * Nothing in a zone is overwritten, so a volatile buffer needs no overlay here: a power cut moves
 * the write pointers back, and the keeper zeroes what is then above them.
 */

#include "zone_keeper.h"

#include "follow.h"

#include "cachessd/zones.h"

#include "spdk/string.h"

STAILQ_HEAD(jobs, host_io);

struct zone_lane {
	struct jobs jobs;
	struct host_io *unstarted; /* the first that is */
};

struct zone_keeper {
	struct cachessd_device *model;
	struct cachessd_zone_shape shape;
	uint32_t zone_shift; /* of an offset, for its zone */
	struct store_channel store;
	uint64_t *marks;     /* little-endian */
	uint64_t *own_marks; /* those, unless they are a file's */

	struct jobs arrivals;
	struct io_chain ended; /* after the model was through with them */
	uint32_t busy;	       /* jobs that are in a lane, or are being synced */
	uint32_t rewound;      /* zones since the last power cut */
	bool helped;	       /* since the last poll */
	struct store_io rewinding;
	struct zone_lane lanes[]; /* one for each zone, and the last for all */
};

static inline uint64_t
mark_of(const struct zone_keeper *keeper, uint32_t zone)
{
	return le64toh(keeper->marks[zone]);
}

/* In one store, since the process may be killed at any moment. */
static inline void
set_mark(struct zone_keeper *keeper, uint32_t zone, uint64_t mark)
{
	__atomic_store_n(&keeper->marks[zone], htole64(mark), __ATOMIC_RELEASE);
}

static inline uint32_t
lane_of(const struct zone_keeper *keeper, const struct cachessd_request *request)
{
	return request->op == CACHESSD_OP_TRIM || request->op >= CACHESSD_OP_ZONE_OPEN_ALL
		       ? keeper->shape.count
		       : (uint32_t)(request->offset >> keeper->zone_shift);
}

static void
on_written(void *arg, const struct cachessd_request *request, uint32_t unit)
{
	struct host_io *io = SPDK_CONTAINEROF(request, struct host_io, request);
	struct zone_keeper *keeper = arg;

	if (unit == request->first_unit || unit == UINT32_MAX) {
		io->kept_state = KEPT_BUSY;
		io->kept.keeper = keeper;
		io->kept.stored = false;
		STAILQ_INSERT_TAIL(&keeper->arrivals, io, kept.link);
	}
}

static void
let_go(struct zone_keeper *keeper, struct host_io *io)
{
	keeper->busy--;
	if (io->kept_state == KEPT_AWAITED) {
		io_chain_append(&keeper->ended, io);
	}
	io->kept_state = KEPT_IDLE;
}

struct host_io *
zone_keeper_reap(struct zone_keeper *keeper)
{
	return io_chain_take(&keeper->ended);
}

static void
on_synced(struct store_io *data, int status)
{
	struct host_io *io = SPDK_CONTAINEROF(data, struct host_io, job.store);

	io->store_status = status ?: io->store_status;
	let_go(io->kept.keeper, io);
}

/* A write that the store has failed moves the mark too, as it has moved the write pointer. */
static void
end(struct zone_keeper *keeper, struct host_io *io, uint32_t zone)
{
	const struct cachessd_request *request = &io->request;

	if (request->op == CACHESSD_OP_WRITE || request->op == CACHESSD_OP_WRITE_ZEROES) {
		set_mark(keeper, zone,
			 request->offset + request->length - zone * keeper->shape.zone_bytes);
	}
	if (!request->fua || io->store_status < 0) {
		let_go(keeper, io);
		return;
	}
	io->job.store.op = CACHESSD_OP_FLUSH;
	io->job.store.done = on_synced;
	store_submit(&keeper->store, &io->job.store);
}

/* Note what a zone command has made of a zone's state, unless later ones have changed it again. */
static void
copy_mark(struct zone_keeper *keeper, uint32_t zone)
{
	uint64_t mark = cachessd_device_zone_mark(keeper->model, zone);

	if (cachessd_zone_mark_bytes(mark) == cachessd_zone_mark_bytes(mark_of(keeper, zone))) {
		set_mark(keeper, zone, mark);
	}
}

/* Change the marks, and give `data` what must be zeroed after that. */
static void
manage(struct zone_keeper *keeper, enum cachessd_op op, uint32_t lane, struct store_io *data)
{
	bool resets = op == CACHESSD_OP_ZONE_RESET || op == CACHESSD_OP_ZONE_RESET_ALL;
	bool all = lane == keeper->shape.count;
	uint32_t first = all ? 0 : lane, count = all ? keeper->shape.count : 1;

	data->op = CACHESSD_OP_TRIM;
	data->refills = !all;
	data->offset = first * keeper->shape.zone_bytes;
	data->length = resets ? count * keeper->shape.zone_bytes : 0;
	for (uint32_t zone = first; zone < first + count; zone++) {
		if (resets) {
			set_mark(keeper, zone, mark_of(keeper, zone) & CACHESSD_ZONE_MARK_OFFLINE);
		} else {
			copy_mark(keeper, zone);
		}
	}
}

static void on_stored(struct store_io *data, int status);

static void
begin(struct zone_keeper *keeper, struct host_io *io, uint32_t lane)
{
	const struct cachessd_request *request = &io->request;
	struct store_io *data = &io->job.store;

	data->op = request->op;
	data->fua = false; /* since the mark must be synced too */
	data->offset = request->offset;
	data->done = io->stored = on_stored;
	if (cachessd_op_is_zoned(request->op)) {
		manage(keeper, request->op, lane, data);
	}
	if (data->op == CACHESSD_OP_WRITE && io->damage.from != io->damage.to &&
	    !follow_damage_a_copy(io)) {
		io->store_status = -ENOMEM;
		io->kept.stored = true;
	} else if (data->op == CACHESSD_OP_WRITE) {
		store_submit(&keeper->store, data);
	} else if (data->length > 0) {
		store_submit_trim(&keeper->store, data);
	} else {
		io->kept.stored = true;
	}
}

static void
run_lane(struct zone_keeper *keeper, uint32_t index)
{
	struct zone_lane *lane = &keeper->lanes[index];
	struct host_io *first, *io;

	while ((first = STAILQ_FIRST(&lane->jobs)) != NULL) {
		io = lane->unstarted;
		if (first->kept.stored) {
			STAILQ_REMOVE_HEAD(&lane->jobs, kept.link);
			end(keeper, first, index);
		} else if (io == first || (io != NULL && io->request.op == CACHESSD_OP_WRITE &&
					   first->request.op == CACHESSD_OP_WRITE)) {
			lane->unstarted = STAILQ_NEXT(io, kept.link);
			begin(keeper, io, index);
		} else {
			break;
		}
	}
}

static void
on_stored(struct store_io *data, int status)
{
	struct host_io *io = SPDK_CONTAINEROF(data, struct host_io, job.store);

	io->store_status = status ?: io->store_status;
	io->kept.stored = true;
	run_lane(io->kept.keeper, lane_of(io->kept.keeper, &io->request));
}

static void
take_arrivals(struct zone_keeper *keeper)
{
	const uint32_t all = keeper->shape.count;
	struct host_io *io;

	while ((io = STAILQ_FIRST(&keeper->arrivals)) != NULL) {
		uint32_t index = lane_of(keeper, &io->request);
		struct zone_lane *lane = &keeper->lanes[index];

		if (index == all ? keeper->busy > 0 : !STAILQ_EMPTY(&keeper->lanes[all].jobs)) {
			break;
		}
		STAILQ_REMOVE_HEAD(&keeper->arrivals, kept.link);
		STAILQ_INSERT_TAIL(&lane->jobs, io, kept.link);
		lane->unstarted = lane->unstarted ?: io;
		keeper->busy++;
		run_lane(keeper, index);
	}
}

static void
on_rewound(struct store_io *data, int status)
{
	SPDK_CONTAINEROF(data, struct zone_keeper, rewinding)->busy--;
}

/* Give the zones the model's marks, up to the next one that has lost data. */
static void
rewind_zones(struct zone_keeper *keeper)
{
	while (keeper->busy == 0 && keeper->rewound < keeper->shape.count) {
		uint32_t zone = keeper->rewound++;
		uint64_t mark = cachessd_device_zone_mark(keeper->model, zone);
		uint64_t kept = cachessd_zone_mark_bytes(mark);
		uint64_t stored = cachessd_zone_mark_bytes(mark_of(keeper, zone));

		set_mark(keeper, zone, mark);
		if (stored > kept) {
			keeper->rewinding = (struct store_io){
				.op = CACHESSD_OP_TRIM,
				.offset = zone * keeper->shape.zone_bytes + kept,
				.length = stored - kept,
				.done = on_rewound,
			};
			keeper->busy++;
			store_submit_trim(&keeper->store, &keeper->rewinding);
		}
	}
}

static bool
work(struct zone_keeper *keeper, struct store_meanwhile meanwhile)
{
	if (zone_keeper_is_idle(keeper)) {
		return false;
	}
	take_arrivals(keeper);
	if (spdk_unlikely(keeper->rewound < keeper->shape.count) &&
	    STAILQ_EMPTY(&keeper->arrivals)) {
		rewind_zones(keeper);
	}
	if (keeper->busy > 0) {
		keeper->store.meanwhile = meanwhile;
		keeper->store.store->ops->poll(&keeper->store);
	}
	return true;
}

bool
zone_keeper_poll(struct zone_keeper *keeper)
{
	if (keeper->helped) {
		keeper->helped = false;
		return !zone_keeper_is_idle(keeper);
	}
	return work(keeper, (struct store_meanwhile){0});
}

bool
zone_keeper_help(struct zone_keeper *keeper, struct store_meanwhile meanwhile)
{
	/* A way to the store that has a context, such as a bdev's channel, is for one thread. */
	keeper->helped = keeper->store.context == NULL;
	return keeper->helped && work(keeper, meanwhile);
}

bool
zone_keeper_is_idle(const struct zone_keeper *keeper)
{
	return keeper->busy == 0 && STAILQ_EMPTY(&keeper->arrivals) &&
	       keeper->rewound == keeper->shape.count;
}

void
zone_keeper_cut(struct zone_keeper *keeper)
{
	keeper->rewound = 0;
}

int
zone_keeper_create(struct cachessd_device *model, struct store *store,
		   const struct cachessd_drive_file *file, struct zone_keeper **made,
		   struct cachessd_error *error)
{
	const struct cachessd_zone_shape *shape = cachessd_device_zone_shape(model);
	struct zone_keeper *keeper =
		calloc(1, sizeof(*keeper) + (shape->count + 1) * sizeof(keeper->lanes[0]));
	int rc = -ENOMEM;

	if (keeper != NULL && file == NULL) {
		keeper->own_marks = calloc(shape->count, sizeof(*keeper->marks));
	}
	if (keeper == NULL || (file == NULL && keeper->own_marks == NULL) ||
	    (rc = store_channel_open(&keeper->store, store)) != 0) {
		free(keeper == NULL ? NULL : keeper->own_marks);
		free(keeper);
		return CACHESSD_FAIL(error, rc, "cannot give the zones a way to the store: %s",
				     spdk_strerror(-rc));
	}
	keeper->model = model;
	keeper->shape = *shape;
	keeper->zone_shift = spdk_u64log2(shape->zone_bytes);
	keeper->marks = file != NULL ? file->zone_marks : keeper->own_marks;
	keeper->rewound = shape->count;
	STAILQ_INIT(&keeper->arrivals);
	io_chain_init(&keeper->ended);
	for (uint32_t i = 0; i <= shape->count; i++) {
		STAILQ_INIT(&keeper->lanes[i].jobs);
	}
	for (uint32_t i = 0; file == NULL && i < shape->count; i++) {
		set_mark(keeper, i, cachessd_device_zone_mark(model, i));
	}
	cachessd_device_observe(model, &(struct cachessd_observer){keeper, on_written});
	*made = keeper;
	return 0;
}

void
zone_keeper_destroy(struct zone_keeper *keeper)
{
	cachessd_device_observe(keeper->model, NULL);
	store_channel_close(&keeper->store);
	free(keeper->own_marks);
	free(keeper);
}
