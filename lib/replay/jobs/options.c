/* SPDX-License-Identifier: BSD-3-Clause */

/* fio's options: those that a replay follows, and those that cannot matter to it. */

#include "replay/jobs/job.h"

#include "base/util.h"
#include "replay/jobs/take.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DEPTH 65536

/* They concern files, engines, the host, the data's content or fio's report. */
static const char g_passed_over[] =
	" description ioengine directory filename_format unique_filename lockfile opendir"
	" nrfiles nr_files openfiles file_service_type fallocate fadvise_hint invalidate overwrite"
	" create_serialize create_fsync create_on_open allow_file_create allow_mounted_write unlink"
	" unlink_each_loop direct buffered atomic thread io_submit_mode iodepth_batch"
	" iodepth_batch_submit iodepth_batch_complete_max softrandommap allrandrepeat thinktime_spin"
	" rate_cycle ratecycle new_group ioscheduler cgroup cgroup_nodelete cgroup_weight uid gid nice"
	" prio prioclass cpumask cpus_allowed cpus_allowed_policy numa_cpu_nodes numa_mem_policy mem"
	" iomem iomem_align mem_align hugepage-size lockmem clocksource gtod_reduce gtod_cpu"
	" zero_buffers refill_buffers scramble_buffers buffer_pattern buffer_compress_percentage"
	" buffer_compress_chunk dedupe_percentage dedupe_global dedupe_mode"
	" dedupe_working_set_percentage verify_fatal verify_dump verify_interval verify_offset"
	" verify_async verify_async_cpus verify_state_save continue_on_error ignore_error error_dump"
	" exitall_on_error stats disk_util disable_lat disable_clat disable_slat disable_bw"
	" disable_bw_measurement clat_percentiles lat_percentiles slat_percentiles percentile_list"
	" significant_figures unified_rw_reporting unit_base per_job_logs log_entries log_avg_msec"
	" log_hist_msec log_hist_coarseness log_max_value log_offset log_prio log_compression"
	" log_compression_cpus log_store_compressed log_unix_epoch log_alternate_epoch"
	" log_alternate_epoch_clock_id bwavgtime iopsavgtime eta eta-newline eta-interval"
	" output-format minimal status-interval replay_redirect userspace_reap nowait hipri"
	" hipri_percentage fixedbufs registerfiles sqthread_poll sqthread_poll_cpu nonvectored"
	" force_async uncached cmd_type cmdprio cmdprio_percentage cmdprio_class cmdprio_hint"
	" cmdprio_bssplit thp xnvme_be xnvme_async xnvme_sync xnvme_admin"
	" xnvme_dev_subnqn xnvme_mem xnvme_iovec spdk_conf spdk_json_conf spdk_mem spdk_single_seg"
	" spdk_rpc_listen_addr env_context log_flags shm_id mem_size_mb hostnqn enable_sgl sge_size"
	" enable_vmd ";

#define AT(field) offsetof(struct job, field)
#define EACH(field) .stride = sizeof(((struct job *)NULL)->field[0])

/* An example that starts with a space is a list of all the choices. */
static const char g_flag[] = "0, 1 or no value";
static const char g_count[] = "a whole number";
static const char g_size[] = "a whole size such as 64k";
static const char g_amount[] = "a whole size such as 512m, or a percentage such as 25%";
static const char g_percent[] = "a whole number from 0 to 100";
static const char g_share[] = "a number from 0 to 1";
static const char g_zones[] = "a number from 0 to 4096";
static const char g_time[] = "a whole time such as 30s (us, ms, s, m, h or d), of a year at most";

static const struct option g_options[] = {
	{" kb_base ", take_kb_base, AT(kb_base), " 1024 1000 "},
	{" numjobs ", take_number, AT(copies), "a number from 1 to 4096", 1, JOB_MAX_TASKS},
	{" stonewall wait_for_previous ", take_flag, AT(stonewall), g_flag},
	{" group_reporting ", take_flag, AT(group_reporting), g_flag},
	{" exitall ", take_flag, AT(exit_all), g_flag},

	{" rw readwrite ", take_rw, 0,
	 "read, write, trim, rw, trimwrite, randread, randwrite, randtrim, randrw or randtrimwrite"},
	{" rwmixread ", take_number, AT(read_percent), g_percent, 0, 100},
	{" rwmixwrite ", take_other_percent, AT(read_percent), g_percent, 0, 100},
	{" bs blocksize ", take_number, AT(block_bytes),
	 "a whole size such as 4k, or 4k,64k for reads and writes", 1, EACH(block_bytes)},
	{" bsrange blocksize_range ", take_range, AT(block_range), "a range such as 4k-64k",
	 EACH(block_range)},
	{" bssplit ", take_block_split, AT(block_split),
	 "up to 64 sizes whose percentages add up to 100, such as 4k/90:64k/10", EACH(block_split)},
	{" fsync ", take_number, AT(fsync_writes), g_count},
	{" fdatasync ", take_number, AT(fdatasync_writes), g_count},
	{" sync ", take_choice, AT(sync), " 0 none 1 sync dsync ", 2},
	{" end_fsync ", take_flag, AT(end_fsync), g_flag},
	{" fsync_on_close ", take_flag, AT(fsync_on_close), g_flag},

	{" nsid xnvme_dev_nsid ", take_number, AT(nsid), "a namespace's number", 0, UINT16_MAX},
	{" filename ", take_filename, AT(file_nsid)},
	{" offset fileoffset ", take_amount, AT(offset), g_amount, 0, 100},
	{" offset_increment ", take_amount, AT(offset_increment), g_amount, 0, 100},
	{" offset_align ", take_number, AT(offset_align), g_size},
	{" size ", take_amount, AT(size), g_amount, 0, 100},
	{" rw_sequencer ", take_choice, AT(run_in_place), " sequential identical ", 1},
	{" percentage_random ", take_number, AT(random_percent), g_percent, 0, 100,
	 EACH(random_percent)},
	{" blockalign ba ", take_number, AT(align_bytes), g_size, 1, EACH(align_bytes)},
	{" random_distribution ", take_distribution, 0,
	 "random, zipf:1.2 (not 1), pareto:0.8 (below 1), normal:10, or zoned:80/20:20/80 (the "
	 "first of each pair add up to 100)"},
	{" norandommap ", take_flag, AT(no_map), g_flag},
	{" random_generator ", take_choice, AT(lfsr), " tausworthe tausworthe64 lfsr ", 2},
	{" randrepeat ", take_flag, AT(repeatable), g_flag},
	{" randseed ", take_seed, 0, g_count},
	{" zonemode ", take_zone_mode, 0, " none strided zbd "},
	{" zonesize ", take_number, AT(zone_bytes), g_size},
	{" zonerange ", take_number, AT(zone_range_bytes), g_size},
	{" zoneskip ", take_amount, AT(zone_skip), "a whole size such as 64k, or zones such as 1z"},
	{" zonecapacity ", take_number, AT(zbd.capacity_bytes), g_size},
	{" max_open_zones ", take_number, AT(zbd.max_open), g_zones, 0, 4096},
	{" job_max_open_zones ", take_number, AT(zbd.job_max_open), g_zones, 0, 4096},
	{" ignore_zone_limits ", take_flag, AT(zbd.ignore_limits), g_flag},
	{" read_beyond_wp ", take_flag, AT(zbd.read_beyond), g_flag},
	{" zone_reset_threshold ", take_share, AT(zbd.reset_threshold), g_share},
	{" zone_reset_frequency ", take_share, AT(zbd.reset_frequency), g_share},
	{" fdp ", take_flag, AT(placement.fdp), g_flag},
	{" dataplacement data_placement ", take_interface, 0, " none fdp streams "},
	{" plids fdp_pli ", take_handles, AT(placement),
	 "up to 128 numbers from 0 to 255, such as 1 or 0,2-5"},
	{" plid_select fdp_pli_select ", take_choice, AT(placement.random), " roundrobin random ",
	 1},

	{" iodepth ", take_number, AT(depth), "a number from 1 to 65536", 1, MAX_DEPTH},
	{" iodepth_low ", take_number, AT(low_depth), g_count},
	{" iodepth_batch_complete_min iodepth_batch_complete ", take_number, AT(least_reaped),
	 g_count},
	{" rate ", take_number, AT(rate_bytes),
	 "bytes a second such as 100m, or 100m,10m for reads and writes", EACH(rate_bytes)},
	{" rate_iops ", take_number, AT(rate_iops),
	 "a number such as 5000, or 5000,100 for reads and writes", EACH(rate_iops)},
	{" rate_process ", take_choice, AT(poisson), " linear poisson ", 1},
	{" thinktime ", take_time, AT(think_ns), g_time, NS_PER_US},
	{" thinktime_blocks ", take_number, AT(think_blocks), g_count},
	{" thinktime_blocks_type ", take_choice, AT(think_by_issue), " complete issue ", 1},
	{" startdelay ", take_delay, 0, g_time},

	{" io_size io_limit ", take_amount, AT(io_size), g_amount, 0, 100},
	{" number_ios ", take_number, AT(requests), g_count},
	{" loops ", take_number, AT(loops), g_count},
	{" runtime timeout ", take_time, AT(runtime_ns), g_time, NS_PER_S},
	{" ramp_time ", take_time, AT(ramp_ns), g_time, NS_PER_S},
	{" time_based ", take_flag, AT(time_based), g_flag},
	{" steadystate ss ", take_steady, 0,
	 "iops, iops_slope, bw or bw_slope with a limit, such as iops:10%"},
	{" steadystate_duration ss_dur ", take_time, AT(steady.duration_ns), g_time, NS_PER_S},
	{" steadystate_ramp_time ss_ramp ", take_time, AT(steady.ramp_ns), g_time, NS_PER_S},

	{" verify ", take_unless_none, AT(verify)},
	{" do_verify ", take_flag, AT(do_verify), g_flag},
	{" write_iolog write_bw_log write_lat_log write_iops_log write_hist_log output ",
	 take_unless_none, AT(logs)},
};

void
job_init(struct job *job)
{
	*job = (struct job){
		.kb_base = 1024,
		.copies = 1,
		.goes[JOB_READ] = true,
		.read_percent = 50,
		.block_bytes = {4096, 4096, 4096},
		.run_length = 1,
		.random_percent = {100, 100, 100},
		.repeatable = true,
		.depth = 1,
		.think_blocks = 1,
		.do_verify = true,
	};
}

int
job_set(struct job *job, const char *where, const char *name, const char *value,
	struct cachessd_error *error)
{
	const struct option *option = g_options;
	char *text;
	bool valid;

	if (take_find_word(g_passed_over, name) >= 0) {
		return 0;
	}
	while (take_find_word(option->names, name) < 0) {
		if (++option == g_options + COUNT_OF(g_options)) {
			return CACHESSD_FAIL(
				error, -EINVAL,
				"%s: replay does not follow the fio option '%.60s'; check its "
				"spelling, remove it, or run the job live with `cachessd fio`",
				where, name);
		}
	}
	if ((text = strdup(value)) == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	valid = option->stride != 0 ? take_directions(job, option, text)
				    : option->take(job, option, (char *)job + option->offset, text);
	free(text);
	if (valid) {
		return 1;
	}
	cachessd_error_set(error, "%s: %s=%.100s will not do; give ", where, name, value);
	if (*option->example == ' ') {
		cachessd_error_append(error, "one of%.*s", (int)strlen(option->example) - 1,
				      option->example);
	} else {
		cachessd_error_append(error, "%s", option->example);
	}
	return -EINVAL;
}

void
job_set_for_fio(struct job *job, struct job_extras *extras, const char *name, const char *value)
{
	static const char demanding[] = " iodepth numjobs bs blocksize bsrange blocksize_range"
					" bssplit rw readwrite fsync fdatasync sync ";
	struct cachessd_error error;
	struct job changed = *job;

	if (strcmp(name, "read_iolog") == 0) {
		snprintf(extras->iolog, sizeof(extras->iolog), "%s", value);
	} else if (job_set(&changed, "", name, value, &error) >= 0) {
		*job = changed;
	} else {
		extras->unsure |= take_find_word(demanding, name) >= 0;
	}
}
