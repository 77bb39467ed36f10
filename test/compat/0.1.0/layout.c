/* SPDX-License-Identifier: BSD-3-Clause */

/* What code built with this release's headers relies on, where a pointer has 64 bits. */

#include <cachessd/activity.h>
#include <cachessd/config.h>
#include <cachessd/device.h>
#include <cachessd/error.h>
#include <cachessd/histogram.h>
#include <cachessd/list.h>
#include <cachessd/option.h>
#include <cachessd/policy.h>
#include <cachessd/power.h>
#include <cachessd/request.h>
#include <cachessd/results.h>
#include <cachessd/trace.h>
#include <cachessd/verify.h>

#define AT(type, member, offset) _Static_assert(offsetof(struct type, member) == (offset), #member)
#define MEMBER(type, member, offset, size)                                                         \
	AT(type, member, offset);                                                                  \
	_Static_assert(sizeof(__typeof__(((struct type *)0)->member)) == (size), #member)
#define VALUE(name, value) _Static_assert((name) == (value), #name)

/* A structure may grow at its end, unless it has this: plug-ins hold arrays of it, or embed it. */
#define SIZE(type, size) _Static_assert(sizeof(struct type) == (size), #type)

MEMBER(cachessd_error, message, 0, 1024);
SIZE(cachessd_error, 1024);

VALUE(CACHESSD_OPTION_SWITCH, 0);
VALUE(CACHESSD_OPTION_COUNT, 1);
VALUE(CACHESSD_OPTION_SIZE, 2);
VALUE(CACHESSD_OPTION_TIME, 3);
VALUE(CACHESSD_OPTION_SHARE, 4);
VALUE(CACHESSD_OPTION_REAL, 5);
VALUE(CACHESSD_OPTION_CHOICE, 6);
VALUE(CACHESSD_OPTION_RATE, 7);
VALUE(CACHESSD_OPTION_FINE_TIME, 8);
VALUE(CACHESSD_OPTION_TIMES, 9);
VALUE(CACHESSD_OPTION_SHARES, 10);
VALUE(CACHESSD_OPTION_WORD, 11);

MEMBER(cachessd_times, count, 0, 4);
MEMBER(cachessd_times, ns, 8, 128);
SIZE(cachessd_times, 136);

MEMBER(cachessd_shares, count, 0, 4);
MEMBER(cachessd_shares, share, 8, 128);
SIZE(cachessd_shares, 136);

MEMBER(cachessd_option, name, 0, 8);
MEMBER(cachessd_option, type, 8, 4);
MEMBER(cachessd_option, offset, 12, 4);
MEMBER(cachessd_option, fallback, 16, 8);
MEMBER(cachessd_option, range, 24, 8);
MEMBER(cachessd_option, help, 32, 8);
MEMBER(cachessd_option, flags, 40, 4);
SIZE(cachessd_option, 48);

VALUE(CACHESSD_LAYER_DEFAULT, 0);
VALUE(CACHESSD_LAYER_SCHEME_DEFAULT, 1);
VALUE(CACHESSD_LAYER_PRESET, 2);
VALUE(CACHESSD_LAYER_FILE, 3);
VALUE(CACHESSD_LAYER_SCHEME, 4);
VALUE(CACHESSD_LAYER_SET, 5);

MEMBER(cachessd_profile, name, 0, 8);
MEMBER(cachessd_profile, summary, 8, 8);
MEMBER(cachessd_profile, settings, 16, 8);
SIZE(cachessd_profile, 24);

VALUE(CACHESSD_OP_READ, 0);
VALUE(CACHESSD_OP_WRITE, 1);
VALUE(CACHESSD_OP_FLUSH, 2);
VALUE(CACHESSD_OP_TRIM, 3);
VALUE(CACHESSD_OP_WRITE_ZEROES, 4);

MEMBER(cachessd_label, next_use, 0, 8);
MEMBER(cachessd_label, next_write, 8, 8);
SIZE(cachessd_label, 16);

MEMBER(cachessd_request, op, 0, 4);
MEMBER(cachessd_request, fua, 4, 1);
MEMBER(cachessd_request, stream, 8, 4);
MEMBER(cachessd_request, offset, 16, 8);
MEMBER(cachessd_request, length, 24, 8);
MEMBER(cachessd_request, arrival_ns, 32, 8);
MEMBER(cachessd_request, labels, 40, 8);
MEMBER(cachessd_request, status, 48, 4);
MEMBER(cachessd_request, first_unit, 52, 4);
MEMBER(cachessd_request, units, 56, 4);
MEMBER(cachessd_request, misses, 60, 4);
MEMBER(cachessd_request, complete_ns, 64, 8);
AT(cachessd_request, internal, 72);

MEMBER(cachessd_histogram, count, 0, 8);
MEMBER(cachessd_histogram, max, 8, 8);
MEMBER(cachessd_histogram, inverted_min, 16, 8);
MEMBER(cachessd_histogram, sum, 24, 8);
MEMBER(cachessd_histogram, buckets, 32, 59392);

MEMBER(cachessd_writer, arg, 0, 8);
MEMBER(cachessd_writer, begin, 8, 8);
MEMBER(cachessd_writer, end, 16, 8);
MEMBER(cachessd_writer, string, 24, 8);
MEMBER(cachessd_writer, number, 32, 8);

MEMBER(cachessd_device_info, capacity_bytes, 0, 8);
MEMBER(cachessd_device_info, block_bytes, 8, 4);
MEMBER(cachessd_device_info, unit_bytes, 12, 4);
MEMBER(cachessd_device_info, page_bytes, 16, 4);
MEMBER(cachessd_device_info, queue_depth, 20, 4);
MEMBER(cachessd_device_info, volatile_buffer, 24, 1);

MEMBER(cachessd_activity, busy_ns, 0, 8);
MEMBER(cachessd_activity, requests, 8, 8);
MEMBER(cachessd_activity, latency_ns, 16, 8);

MEMBER(cachessd_link, prev, 0, 4);
MEMBER(cachessd_link, next, 4, 4);
SIZE(cachessd_link, 8);

MEMBER(cachessd_list, head, 0, 4);
MEMBER(cachessd_list, tail, 4, 4);
MEMBER(cachessd_list, count, 8, 4);
SIZE(cachessd_list, 12);

VALUE(CACHESSD_POLICY_REPLACE, 0);
VALUE(CACHESSD_POLICY_ADMIT, 1);
VALUE(CACHESSD_POLICY_PREFETCH, 2);
VALUE(CACHESSD_POLICY_PARTITION, 3);

MEMBER(cachessd_view, slots, 0, 4);
MEMBER(cachessd_view, units, 4, 4);
MEMBER(cachessd_view, unit_bytes, 8, 4);
MEMBER(cachessd_view, units_per_page, 12, 4);
MEMBER(cachessd_view, units_per_block, 16, 4);
MEMBER(cachessd_view, channels, 20, 4);
MEMBER(cachessd_view, dies, 24, 4);

VALUE(CACHESSD_CAUSE_READ, 0);
VALUE(CACHESSD_CAUSE_WRITE, 1);
VALUE(CACHESSD_CAUSE_PREFETCH, 2);
VALUE(CACHESSD_CAUSE_ADOPT, 3);

MEMBER(cachessd_access, unit, 0, 4);
MEMBER(cachessd_access, cause, 4, 4);
MEMBER(cachessd_access, request, 8, 8);
MEMBER(cachessd_access, label, 16, 16);

VALUE(CACHESSD_REASON_EVICTED, 0);
VALUE(CACHESSD_REASON_TRIMMED, 1);
VALUE(CACHESSD_REASON_BYPASSED, 2);

VALUE(CACHESSD_OUTCOME_USED, 0);
VALUE(CACHESSD_OUTCOME_LATE, 1);
VALUE(CACHESSD_OUTCOME_UNUSED, 2);

MEMBER(cachessd_replace_ops, miss, 0, 8);
MEMBER(cachessd_replace_ops, evict, 8, 8);
MEMBER(cachessd_replace_ops, insert, 16, 8);
MEMBER(cachessd_replace_ops, hit, 24, 8);
MEMBER(cachessd_replace_ops, remove, 32, 8);
MEMBER(cachessd_replace_ops, cleaned, 40, 8);

MEMBER(cachessd_admit_ops, admit, 0, 8);

MEMBER(cachessd_prefetch_ops, predict, 0, 8);

MEMBER(cachessd_partition_ops, quota, 0, 8);
MEMBER(cachessd_partition_ops, limit, 8, 8);

MEMBER(cachessd_counter, name, 0, 8);
MEMBER(cachessd_counter, help, 8, 8);
MEMBER(cachessd_counter, offset, 16, 4);
MEMBER(cachessd_counter, derive, 24, 8);
SIZE(cachessd_counter, 32);

MEMBER(cachessd_policy, kind, 0, 4);
MEMBER(cachessd_policy, flags, 4, 4);
MEMBER(cachessd_policy, name, 8, 8);
MEMBER(cachessd_policy, summary, 16, 8);
MEMBER(cachessd_policy, citation, 24, 8);
MEMBER(cachessd_policy, state_size, 32, 8);
MEMBER(cachessd_policy, options, 40, 8);
MEMBER(cachessd_policy, counters, 48, 8);
MEMBER(cachessd_policy, schemes, 56, 8);
MEMBER(cachessd_policy, init, 64, 8);
MEMBER(cachessd_policy, fini, 72, 8);
MEMBER(cachessd_policy, metadata_bytes, 80, 8);
MEMBER(cachessd_policy, request, 88, 8);
MEMBER(cachessd_policy, timer, 96, 8);
MEMBER(cachessd_policy, die_idle, 104, 8);
MEMBER(cachessd_policy, outcome, 112, 8);
AT(cachessd_policy, replace, 120);
AT(cachessd_policy, admit, 120);
AT(cachessd_policy, prefetch, 120);
AT(cachessd_policy, partition, 120);
AT(cachessd_policy, reserved, 120);

MEMBER(cachessd_policy_entry, policy, 0, 8);
MEMBER(cachessd_policy_entry, abi, 8, 8);
SIZE(cachessd_policy_entry, 16);

MEMBER(cachessd_policy_table, first, 0, 8);
MEMBER(cachessd_policy_table, end, 8, 8);
SIZE(cachessd_policy_table, 16);

MEMBER(cachessd_lifetime, reads, 0, 8);
MEMBER(cachessd_lifetime, writes, 8, 8);
MEMBER(cachessd_lifetime, read_bytes, 16, 8);
MEMBER(cachessd_lifetime, write_bytes, 24, 8);
MEMBER(cachessd_lifetime, flash_read_bytes, 32, 8);
MEMBER(cachessd_lifetime, flash_write_bytes, 40, 8);
MEMBER(cachessd_lifetime, busy_ns, 48, 8);
MEMBER(cachessd_lifetime, powered_ns, 56, 8);
MEMBER(cachessd_lifetime, power_cycles, 64, 8);
MEMBER(cachessd_lifetime, unsafe_shutdowns, 72, 8);
MEMBER(cachessd_lifetime, erase_min, 80, 4);
MEMBER(cachessd_lifetime, erase_max, 84, 4);
MEMBER(cachessd_lifetime, life_used, 88, 8);
MEMBER(cachessd_lifetime, spare_left, 96, 8);
MEMBER(cachessd_lifetime, free_share, 104, 8);

MEMBER(cachessd_observer, arg, 0, 8);
MEMBER(cachessd_observer, written, 8, 8);
MEMBER(cachessd_observer, captured, 16, 8);
MEMBER(cachessd_observer, durable, 24, 8);

MEMBER(cachessd_state_info, uuid, 0, 16);
MEMBER(cachessd_state_info, power_cycles, 16, 8);
MEMBER(cachessd_state_info, capacity_bytes, 24, 8);

VALUE(CACHESSD_RECORD_REQUEST, 0);
VALUE(CACHESSD_RECORD_RECORDING, 1);
VALUE(CACHESSD_RECORD_PLUGIN, 2);
VALUE(CACHESSD_RECORD_CONFIG, 3);
VALUE(CACHESSD_RECORD_UNTIMED, 4);
VALUE(CACHESSD_RECORD_COLUMNS, 5);
VALUE(CACHESSD_RECORD_SET, 6);
VALUE(CACHESSD_RECORD_RESET, 7);
VALUE(CACHESSD_RECORD_POWER_CUT, 8);
VALUE(CACHESSD_RECORD_LOST, 9);
VALUE(CACHESSD_RECORD_END, 10);

MEMBER(cachessd_record, kind, 0, 4);
MEMBER(cachessd_record, op, 4, 4);
MEMBER(cachessd_record, stream, 8, 4);
MEMBER(cachessd_record, fua, 12, 1);
MEMBER(cachessd_record, time_ns, 16, 8);
MEMBER(cachessd_record, device, 24, 8);
MEMBER(cachessd_record, offset, 32, 8);
MEMBER(cachessd_record, length, 40, 8);
MEMBER(cachessd_record, text, 24, 8);
MEMBER(cachessd_record, count, 32, 8);
MEMBER(cachessd_record, line, 40, 8);

VALUE(CACHESSD_COMBINE_CONCAT, 0);
VALUE(CACHESSD_COMBINE_MERGE, 1);
VALUE(CACHESSD_COMBINE_PARTS, 2);

MEMBER(cachessd_trace_options, format, 0, 8);
MEMBER(cachessd_trace_options, columns, 8, 8);
MEMBER(cachessd_trace_options, ops, 16, 8);
MEMBER(cachessd_trace_options, device, 24, 8);
MEMBER(cachessd_trace_options, time_unit_ns, 32, 8);
MEMBER(cachessd_trace_options, offset_unit_bytes, 40, 4);
MEMBER(cachessd_trace_options, length_unit_bytes, 44, 4);
MEMBER(cachessd_trace_options, skip_bad, 48, 1);
MEMBER(cachessd_trace_options, combine, 52, 4);
MEMBER(cachessd_trace_options, from_ns, 56, 8);
MEMBER(cachessd_trace_options, until_ns, 64, 8);
MEMBER(cachessd_trace_options, skip, 72, 8);
MEMBER(cachessd_trace_options, limit, 80, 8);
MEMBER(cachessd_trace_options, exact, 88, 1);
MEMBER(cachessd_trace_options, rewindable, 89, 1);
MEMBER(cachessd_trace_options, notice, 96, 8);
MEMBER(cachessd_trace_options, arg, 104, 8);

MEMBER(cachessd_trace_info, name, 0, 8);
MEMBER(cachessd_trace_info, format, 8, 8);
MEMBER(cachessd_trace_info, timed, 16, 1);
MEMBER(cachessd_trace_info, exact, 17, 1);
MEMBER(cachessd_trace_info, header, 24, 8);
MEMBER(cachessd_trace_info, header_count, 32, 8);

VALUE(CACHESSD_FIT_AUTO, 0);
VALUE(CACHESSD_FIT_KEEP, 1);
VALUE(CACHESSD_FIT_PACK, 2);
VALUE(CACHESSD_FIT_WRAP, 3);

VALUE(CACHESSD_POLICY_ABI, 1);
VALUE(CACHESSD_POLICY_OFFLINE, 1);
VALUE(CACHESSD_OPTION_LIVE, 1);
VALUE(CACHESSD_OPTION_AUTO, 2);
VALUE(CACHESSD_LIST_MAX, 16);
VALUE(CACHESSD_WORD_SIZE, 48);
VALUE(CACHESSD_VALUE_SIZE, 400);
VALUE(CACHESSD_NONE, UINT32_MAX);
VALUE(CACHESSD_NEVER, UINT64_MAX);
VALUE(CACHESSD_AUTO, UINT64_MAX);

/* Declaring a function again is an error if its type has changed. */

void cachessd_error_set(struct cachessd_error *, const char *, ...);
void cachessd_error_append(struct cachessd_error *, const char *, ...);
int cachessd_option_parse(const struct cachessd_option *, const char *, void *,
			  struct cachessd_error *);
void cachessd_option_format(const struct cachessd_option *, const void *, char *);
const char *cachessd_option_type_name(enum cachessd_option_type);
struct cachessd_config *cachessd_config_create(void);
struct cachessd_config *cachessd_config_copy(const struct cachessd_config *);
void cachessd_config_destroy(struct cachessd_config *);
int cachessd_config_set(struct cachessd_config *, enum cachessd_layer, const char *, const char *,
			struct cachessd_error *);
int cachessd_config_assign(struct cachessd_config *, enum cachessd_layer, const char *,
			   struct cachessd_error *);
int cachessd_config_assign_all(struct cachessd_config *, enum cachessd_layer, const char *,
			       struct cachessd_error *);
int cachessd_config_load_plugin(struct cachessd_config *, const char *, struct cachessd_error *);
int cachessd_config_use_preset(struct cachessd_config *, const char *, struct cachessd_error *);
int cachessd_config_use_scheme(struct cachessd_config *, const char *, struct cachessd_error *);
void cachessd_config_yield_to_scheme(struct cachessd_config *);
int cachessd_config_resolve(struct cachessd_config *, cachessd_notice_fn, void *,
			    struct cachessd_error *);
void cachessd_config_each(const struct cachessd_config *, cachessd_setting_fn, void *);
const char *cachessd_config_preset(const struct cachessd_config *);
const char *cachessd_config_scheme(const struct cachessd_config *);
void cachessd_config_each_given(const struct cachessd_config *, enum cachessd_layer,
				cachessd_setting_fn, void *);
const char *cachessd_config_offline_policy(const struct cachessd_config *);
bool cachessd_option_is_live(const struct cachessd_option *);
const char *cachessd_plugin_at(const struct cachessd_config *, size_t);
const struct cachessd_profile *cachessd_preset_at(size_t);
const struct cachessd_profile *cachessd_scheme_at(const struct cachessd_config *, size_t);
const struct cachessd_policy *cachessd_policy_at(const struct cachessd_config *, size_t);
const struct cachessd_option *cachessd_option_at(const struct cachessd_config *, size_t);
const struct cachessd_option *cachessd_option_find(const struct cachessd_config *, const char *);
void cachessd_histogram_merge(struct cachessd_histogram *, const struct cachessd_histogram *);
uint64_t cachessd_histogram_percentile(const struct cachessd_histogram *, double);
void cachessd_write_count(const struct cachessd_writer *, const char *, uint64_t);
void cachessd_write_real(const struct cachessd_writer *, const char *, double);
void cachessd_write_latency(const struct cachessd_writer *, const char *,
			    const struct cachessd_histogram *);
int cachessd_device_create(const struct cachessd_config *, struct cachessd_device **,
			   struct cachessd_error *);
void cachessd_device_destroy(struct cachessd_device *);
const struct cachessd_device_info *cachessd_device_info(const struct cachessd_device *);
const struct cachessd_config *cachessd_device_config(const struct cachessd_device *);
bool cachessd_device_needs_labels(const struct cachessd_device *);
void cachessd_device_submit(struct cachessd_device *, struct cachessd_request *, uint64_t);
void cachessd_device_advance(struct cachessd_device *, uint64_t);
void cachessd_device_wait(struct cachessd_device *, uint64_t);
struct cachessd_request *cachessd_device_reap(struct cachessd_device *);
uint64_t cachessd_device_now(const struct cachessd_device *);
uint64_t cachessd_device_next_event(const struct cachessd_device *);
bool cachessd_device_full(const struct cachessd_device *);
void cachessd_device_expect(const struct cachessd_device *, uint64_t);
int cachessd_device_reconfigure(struct cachessd_device *, const struct cachessd_config *, uint64_t,
				struct cachessd_error *);
void cachessd_device_reset_results(struct cachessd_device *, uint64_t);
void cachessd_device_results(const struct cachessd_device *, const struct cachessd_writer *);
const char *cachessd_device_failure(const struct cachessd_device *);
const char *cachessd_device_audit(struct cachessd_device *);
struct cachessd_activity cachessd_device_activity(const struct cachessd_device *, uint64_t);
const char *cachessd_policy_kind_name(enum cachessd_policy_kind);
const char *cachessd_policy_kind_option(enum cachessd_policy_kind);
uint64_t cachessd_now(const struct cachessd_view *);
uint32_t cachessd_lookup(const struct cachessd_view *, uint32_t);
uint32_t cachessd_slot_unit(const struct cachessd_view *, uint32_t);
bool cachessd_slot_dirty(const struct cachessd_view *, uint32_t);
uint32_t cachessd_next_dirty(const struct cachessd_view *, uint32_t);
uint32_t cachessd_used_slots(const struct cachessd_view *);
uint32_t cachessd_free_slots(const struct cachessd_view *);
uint32_t cachessd_dirty_slots(const struct cachessd_view *);
uint32_t cachessd_prefetched_slots(const struct cachessd_view *);
uint32_t cachessd_prefetch_quota(const struct cachessd_view *);
uint64_t cachessd_prefetches_issued(const struct cachessd_view *);
uint64_t cachessd_evictions(const struct cachessd_view *);
bool cachessd_die_idle(const struct cachessd_view *, uint32_t);
bool cachessd_channel_idle(const struct cachessd_view *, uint32_t);
uint64_t cachessd_read_bandwidth(const struct cachessd_view *);
void *cachessd_alloc(const struct cachessd_view *, size_t, size_t);
uint64_t cachessd_random(const struct cachessd_view *);
void cachessd_set_timer(const struct cachessd_view *, uint64_t);
void cachessd_charge(const struct cachessd_view *, uint64_t);
void cachessd_evict(const struct cachessd_view *, uint32_t, uint32_t);
void cachessd_clean(const struct cachessd_view *, uint32_t, uint32_t);
int cachessd_prefetch(const struct cachessd_view *, uint64_t, uint32_t);
struct cachessd_policy_table cachessd_policy_table(void);
void cachessd_device_lifetime(const struct cachessd_device *, struct cachessd_lifetime *);
void cachessd_device_power_cut(struct cachessd_device *, uint64_t);
void cachessd_device_observe(struct cachessd_device *, const struct cachessd_observer *);
int cachessd_state_write_new(FILE *, const struct cachessd_config *, const uint8_t *,
			     struct cachessd_error *);
int cachessd_state_write(FILE *, struct cachessd_device *, const uint8_t *,
			 struct cachessd_error *);
int cachessd_state_read_config(FILE *, struct cachessd_config *, struct cachessd_state_info *,
			       struct cachessd_error *);
int cachessd_state_restore(FILE *, const struct cachessd_config *, uint64_t,
			   struct cachessd_device **, struct cachessd_error *);
size_t cachessd_record_format(const struct cachessd_record *, char *, size_t);
int cachessd_trace_open(const char *const *, size_t, const struct cachessd_trace_options *,
			struct cachessd_trace **, struct cachessd_error *);
void cachessd_trace_close(struct cachessd_trace *);
const struct cachessd_trace_info *cachessd_trace_info(const struct cachessd_trace *);
int cachessd_trace_read(struct cachessd_trace *, struct cachessd_record *, int,
			struct cachessd_error *);
int cachessd_trace_rewind(struct cachessd_trace *, struct cachessd_error *);
double cachessd_trace_progress(const struct cachessd_trace *);
int cachessd_trace_fit(struct cachessd_trace *, enum cachessd_fit, uint64_t, uint32_t,
		       struct cachessd_error *);
int cachessd_labels_create(struct cachessd_trace *, uint32_t, struct cachessd_labels **,
			   struct cachessd_error *);
void cachessd_labels_destroy(struct cachessd_labels *);
void cachessd_labels_begin_pass(struct cachessd_labels *, bool);
const struct cachessd_label *cachessd_labels_next(struct cachessd_labels *,
						  const struct cachessd_record *);
int cachessd_trace_stat(struct cachessd_trace *, uint32_t, const struct cachessd_writer *,
			struct cachessd_error *);
int cachessd_trace_convert(struct cachessd_trace *, const char *, const char *, cachessd_output_fn,
			   void *, struct cachessd_error *);
int cachessd_verify(const struct cachessd_config *, uint32_t, uint32_t, struct cachessd_error *);
