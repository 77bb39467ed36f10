/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/reference.h"

/* The four cases of Megiddo and Modha 2003, step for step. */
struct model {
	struct reference_queue t1, t2, b1, b2;
	double p;
};

static void
replace(struct reference *ref, bool in_b2)
{
	struct model *m = ref->state;
	bool from_t1 = m->t1.count > 0 && (m->t1.count > m->p || (in_b2 && m->t1.count == m->p));
	uint32_t victim;

	if (ref->count < ref->slots) {
		return;
	}
	victim = reference_pop(from_t1 ? &m->t1 : &m->t2);
	reference_push(from_t1 ? &m->b1 : &m->b2, victim);
	reference_evict(ref, victim);
}

static bool
miss(struct reference *ref, const struct cachessd_access *access)
{
	struct model *m = ref->state;
	uint32_t c = ref->slots, b1 = m->b1.count, b2 = m->b2.count;

	if (reference_take(&m->b1, access->unit)) {
		m->p = MIN(m->p + (b1 >= b2 ? 1 : (double)b2 / b1), c);
		replace(ref, false);
		reference_push(&m->t2, access->unit);
		return true;
	}
	if (reference_take(&m->b2, access->unit)) {
		m->p = MAX(m->p - (b2 >= b1 ? 1 : (double)b1 / b2), 0);
		replace(ref, true);
		reference_push(&m->t2, access->unit);
		return true;
	}
	if (m->t1.count == c) {
		reference_evict(ref, reference_pop(&m->t1));
	} else if (m->t1.count + b1 == c) {
		reference_pop(&m->b1);
	} else if (m->t1.count + m->t2.count + b1 + b2 == 2 * c) {
		reference_pop(&m->b2);
	}
	replace(ref, false);
	reference_push(&m->t1, access->unit);
	return true;
}

static void
forget(struct reference *ref, uint32_t unit)
{
	struct model *m = ref->state;

	reference_take(&m->t1, unit);
	reference_take(&m->t2, unit);
}

static void
hit(struct reference *ref, const struct cachessd_access *access)
{
	forget(ref, access->unit);
	reference_push(&((struct model *)ref->state)->t2, access->unit);
}

static void
it_matches_its_model(void)
{
	const struct reference_model model = {sizeof(struct model), miss, .hit = hit,
					      .trimmed = forget};

	reference_check(&model, "arc", "");
}

static void
a_scan_leaves_reused_units_alone_until_a_ghost_returns(void)
{
	struct cachessd_device *device = reference_open("arc", 4, "");

	drive_write(device, 0, 2);
	drive_write(device, 0, 2);
	drive_write(device, 100, 50);
	CU_ASSERT_STRING_EQUAL(reference_contents(device), "0 1 148 149");

	drive_write(device, 146, 2);
	CU_ASSERT_STRING_EQUAL(reference_contents(device), "1 146 147 149");
	UT_EQUAL(drive_result(device, "policy.replace.b1_hits"), 2);
	UT_EQUAL(drive_result(device, "policy.replace.t1_target"), 2);
	drive_write(device, 0, 1);
	UT_EQUAL(drive_result(device, "policy.replace.b2_hits"), 1);
	UT_EQUAL(drive_result(device, "policy.replace.t1_target"), 1);
	drive_close(device);
}

static void
it_holds_every_property(void)
{
	drive_verify(10, 3000, "scheme=arc");
}

/* With every slot in T2, new units take turns in the one that T1 gets. */
static void
a_burst_is_programmed_in_parallel(void)
{
	struct cachessd_device *device =
		drive_open(DRIVE_SMALL "buffer.size=16KiB buffer.replace=arc");

	drive_write(device, 0, 4);
	drive_write(device, 0, 4);
	UT_EQUAL(drive_write(device, 8, 4), 2 * DRIVE_TRANSFER_NS + DRIVE_PROGRAM_NS + 1000);
	drive_close(device);
}

UT_MAIN(UT_TEST(it_matches_its_model), UT_TEST(a_burst_is_programmed_in_parallel),
	UT_TEST(a_scan_leaves_reused_units_alone_until_a_ghost_returns),
	UT_TEST(it_holds_every_property))
