/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/replace/auto/cleaner.h"

/* Due units wait for a lull while they and the kept ones are below this share of the room... */
#define URGENT_DIRTY 0.75F
/* ...or they alone are below this share. */
#define PATIENT_DUE 0.1F

/* Writes may be held from this many stripes before that. */
#define PRESSED_STRIPES 4

/* Also as shares of the room: what leeway adds to the first, and what a bout programs. */
#define LEEWAY_DIRTY 0.2F
#define BOUT_DIRTY 0.25F

/* The risks that are taken with next to nothing due, and with the most. */
#define LEAST_RISK 0.002F
#define MOST_RISK 0.5F

/* In program times: what each lull that does not come adds to the lag, and the most. */
#define LAG_PARTS 16
#define LONGEST_LAG 4

static void
update_times(struct cleaner *cleaner, const struct cachessd_view *view)
{
	cleaner->lulls.program_ns = MAX(cachessd_program_time(view), NS_PER_US);
	cleaner->holds.program =
		(float)cleaner->lulls.program_ns / (float)(cachessd_read_time(view) + 1);
}

void
cleaner_init(struct cleaner *cleaner, const struct cachessd_view *view)
{
	cleaner->stripe = view->planes * view->units_per_page;
	cleaner->since_write = CLEANER_IDLE_READS;
	cleaner->timer_ns = UINT64_MAX;
	update_times(cleaner, view);
}

/* Whether writes can be left to take the waits, so that reads are spared even if room is short. */
static inline bool
spares_reads(const struct cleaner *cleaner)
{
	return holds_afforded(&cleaner->holds) && !cleaner->in_bulk;
}

/* Work out how much risk the due units call for, and so how long after a request they may go. */
static void
plan(struct cleaner *cleaner, const struct stock *stock)
{
	float room = (float)stock_room(stock), due = (float)stock->due.count;
	float dirty = URGENT_DIRTY + LEEWAY_DIRTY * cleaner->leeway;
	float stripe = (float)cleaner->stripe;
	float patience = MAX(dirty * room - (float)stock->kept.count, PATIENT_DUE * room);
	float pressure = due < patience ? due / patience : 1;
	float risk = LEAST_RISK + MOST_RISK * pressure * pressure * MIN(due / stripe, 1);

	cleaner->urgent = due + (cleaner->in_bout ? BOUT_DIRTY * room : 0) >= patience;
	cleaner->in_bout = cleaner->in_bulk && cleaner->urgent && due >= stripe;
	cleaner->pressed = due + PRESSED_STRIPES * stripe >= patience;
	for (enum lulls_scene scene = 0; scene < LULLS_SCENES; scene++) {
		bool patient =
			!cleaner->urgent || (scene == LULLS_AFTER_READ && spares_reads(cleaner));

		cleaner->waits_ns[scene] = cleaner->use_lulls && patient
						   ? lulls_wait(&cleaner->lulls, scene, risk)
						   : 0;
	}
}

/* Look again at the lull after the last request, but no sooner than `soonest_ns`. */
static inline void
await_lull(struct cleaner *cleaner, const struct cachessd_view *view, uint64_t soonest_ns)
{
	uint64_t wait_ns = cleaner->waits_ns[cleaner->lulls.scene];
	uint64_t lull_ns =
		cleaner->lulls.request_ns + wait_ns + (wait_ns > 0 ? cleaner->lag_ns : 0);

	cleaner_wake(cleaner, view, MAX(lull_ns, MAX(cleaner->busy_ns, soonest_ns)));
}

void
cleaner_request(struct cleaner *cleaner, const struct stock *stock,
		const struct cachessd_request *request)
{
	const struct cachessd_view *view = stock->view;
	uint64_t now_ns = cachessd_now(view);
	bool reading = request->op == CACHESSD_OP_READ;

	if (reading) {
		holds_note_read(&cleaner->holds, now_ns);
	}
	if (cleaner_idle(cleaner)) {
		/* It has not heard of the last reads, so it takes one to have just come. */
		cleaner->lulls.request_ns = cleaner->lulls.read_ns = now_ns;
	}
	lulls_note(&cleaner->lulls, now_ns, reading);
	cleaner->progress_ns = now_ns;
	if (stock->due.count >= view->units_per_page) {
		cleaner->since_write = 0;
		await_lull(cleaner, view, now_ns + 1);
	} else {
		cleaner->since_write = reading ? cleaner->since_write + 1 : 0;
	}
}

/* Units that must be read first go first, so that their reads do not queue behind the programs. */
static void
start_programs(struct cleaner *cleaner, struct stock *stock, uint32_t count)
{
	uint32_t slot = stock->due.head, whole = 0;

	if (cleaner->pressed) {
		/* The host would have had this wait, with a hold or without. */
		float wait = lulls_risk_at_once(&cleaner->lulls) * cleaner->holds.program;

		holds_earn(&cleaner->holds, wait * (float)count / (float)cleaner->stripe);
	}
	cleaner->progress_ns = cachessd_now(stock->view);
	while (count-- > 0) {
		uint32_t next = stock->links[slot].next;

		if (cachessd_slot_partial(stock->view, slot)) {
			cachessd_clean(stock->view, slot, CACHESSD_NONE);
		} else {
			whole++;
		}
		slot = next;
	}
	while (whole-- > 0) {
		cachessd_clean(stock->view, stock->due.head, CACHESSD_NONE);
	}
}

/* Pages on their way. If every die is idle, they only wait for more units to fill them. */
static uint32_t
pages_programming(const struct cachessd_view *view)
{
	uint32_t pages = cachessd_programming_units(view) / view->units_per_page;

	for (uint32_t die = 0; pages > 0 && die < view->dies; die++) {
		if (!cachessd_die_idle(view, die)) {
			return pages;
		}
	}
	return 0;
}

/* The stripe goes first, so that the held write is the last to end. */
bool
cleaner_holds(struct cleaner *cleaner, struct stock *stock)
{
	float risk = lulls_risk_at_once(&cleaner->lulls);

	if (!cleaner->pressed || risk < HOLDS_LEAST_RISK || !spares_reads(cleaner) ||
	    stock->due.count < cleaner->stripe ||
	    cachessd_programming_units(stock->view) > cleaner->stripe / 4) {
		return false;
	}
	cleaner->with_holds += cleaner->stripe - 1;
	start_programs(cleaner, stock, cleaner->stripe - 1);
	holds_begin(&cleaner->holds, risk, cleaner->progress_ns + cleaner->lulls.program_ns / 2);
	plan(cleaner, stock);
	return true;
}

/* A second stripe keeps the dies busy, but would hold up reads for twice as long. */
static uint32_t
pages_to_start(const struct cleaner *cleaner, const struct stock *stock)
{
	uint32_t planes = stock->view->planes, pages = pages_programming(stock->view);
	bool risky =
		spares_reads(cleaner) && lulls_risk_at_once(&cleaner->lulls) >= HOLDS_LEAST_RISK;

	if ((cleaner->urgent && !risky) || cleaner->lulls.scene == LULLS_AFTER_WRITE) {
		return 2 * planes - MIN(pages, 2 * planes);
	}
	return pages <= planes / 4 ? planes - pages : 0;
}

void
cleaner_work(struct cleaner *cleaner, struct stock *stock)
{
	const struct cachessd_view *view = stock->view;
	const struct lulls *lulls = &cleaner->lulls;
	uint32_t page = view->units_per_page, count;
	uint64_t now_ns = cachessd_now(view), wait_ns;

	cleaner->timer_ns = UINT64_MAX;
	plan(cleaner, stock);
	if (stock->due.count < page) {
		return;
	}
	wait_ns = cleaner->waits_ns[lulls->scene];
	if (now_ns < lulls->request_ns + wait_ns) {
		cleaner->lag_ns = MIN(cleaner->lag_ns + lulls->program_ns / LAG_PARTS,
				      LONGEST_LAG * lulls->program_ns);
		await_lull(cleaner, view, now_ns + 1);
		return;
	}
	cleaner->lag_ns = wait_ns > 0 ? 0 : cleaner->lag_ns;
	count = MIN(pages_to_start(cleaner, stock), stock->due.count / page) * page;
	if (count > 0) {
		*(cleaner->urgent ? &cleaner->urgently : &cleaner->in_lulls) += count;
		update_times(cleaner, view);
		start_programs(cleaner, stock, count);
		plan(cleaner, stock);
	}
	if (stock->due.count >= page) {
		/* Look again soon; less often if flash is held up, as by an erase. */
		cleaner->busy_ns =
			now_ns + MAX(lulls->program_ns / 4, (now_ns - cleaner->progress_ns) / 8);
		await_lull(cleaner, view, now_ns + 1);
	}
}
