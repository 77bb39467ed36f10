/* SPDX-License-Identifier: BSD-3-Clause */

/* cachessd verify: the property tests, for a plug-in or any combination of policies. */

#include "cachessd/policy.h"
#include "cachessd/verify.h"
#include "common/device_flags.h"
#include "seed.h"

#define SEEDS 100
#define SEEDS_A_PAIR 4
#define TIMEOUT_NS (10 * NS_PER_S)

/* A policy of the catalogue. */
struct candidate {
	const struct cachessd_policy *policy;
	bool built_in;
	bool failed; /* by itself, so it is no company for another */
};

struct job {
	struct cachessd_config *config;
	uint64_t seeds;
	uint64_t seed;
	bool one_seed;
	uint64_t timeout_ns;
	struct candidate *candidates;
	size_t count;
};

/* With --seed, that one stands for any range. Returns 0 or a negative errno. */
static int
try_seeds(const struct job *job, struct cachessd_config *config, uint64_t first, uint64_t count,
	  struct cachessd_error *error)
{
	if (job->one_seed) {
		return verify_seed(config, (uint32_t)job->seed, job->timeout_ns, error);
	}
	for (uint64_t seed = first; seed < first + count; seed++) {
		int rc = verify_seed(config, (uint32_t)seed, job->timeout_ns, error);

		if (rc != 0) {
			cachessd_error_append(error, "; --seed %u runs it again", (uint32_t)seed);
			return rc;
		}
	}
	return 0;
}

static int
choose(struct cachessd_config *config, const struct cachessd_policy *policy,
       struct cachessd_error *error)
{
	return cachessd_config_set(config, CACHESSD_LAYER_SET,
				   cachessd_policy_kind_option(policy->kind), policy->name, error);
}

/* These three report a failure themselves, and return whether all is well. */

static bool
verify_alone(const struct job *job, const struct cachessd_policy *policy)
{
	struct cachessd_config *config = cli_must(cachessd_config_copy(job->config));
	struct cachessd_error error;
	bool ok = choose(config, policy, &error) == 0 &&
		  try_seeds(job, config, 0, job->seeds, &error) == 0;

	cachessd_config_destroy(config);
	return ok || cli_fail(false, "%s alone: %s", policy->name, error.message);
}

/* Beside each policy of another kind, for a few seeds. */
static bool
verify_in_pairs(const struct job *job, const struct cachessd_policy *policy)
{
	for (size_t i = 0; i < job->count; i++) {
		const struct cachessd_policy *other = job->candidates[i].policy;
		struct cachessd_config *pair;
		struct cachessd_error error;
		bool ok;

		if (other->kind == policy->kind || job->candidates[i].failed) {
			continue;
		}
		pair = cli_must(cachessd_config_copy(job->config));
		ok = choose(pair, policy, &error) == 0 && choose(pair, other, &error) == 0 &&
		     try_seeds(job, pair, i * SEEDS_A_PAIR, SEEDS_A_PAIR, &error) == 0;
		cachessd_config_destroy(pair);
		if (!ok) {
			return cli_fail(false, "%s with %s: %s", policy->name, other->name,
					error.message);
		}
	}
	printf("ok  policy %s\n", policy->name);
	return true;
}

static bool
verify_scheme(const struct job *job, const char *name)
{
	struct cachessd_config *config = cli_must(cachessd_config_copy(job->config));
	struct cachessd_error error;
	bool ok = cachessd_config_use_scheme(config, name, &error) == 0 &&
		  try_seeds(job, config, 0, job->seeds, &error) == 0;

	cachessd_config_destroy(config);
	if (!ok) {
		return cli_fail(false, "scheme %s: %s", name, error.message);
	}
	printf("ok  scheme %s\n", name);
	return true;
}

static bool
is_built_in(const struct cachessd_policy *policy)
{
	const struct cachessd_policy_entry *entry = __start_cachessd_policies;

	while (entry != __stop_cachessd_policies && entry->policy != policy) {
		entry++;
	}
	return entry != __stop_cachessd_policies;
}

/* One policy's failure does not keep the others from being tested. */
static int
verify_plugins(struct job *job)
{
	const struct cachessd_policy *policy;
	bool ok = true;

	for (; (policy = cachessd_policy_at(job->config, job->count)) != NULL; job->count++) {
		struct candidate candidate = {policy, is_built_in(policy)};

		candidate.failed = !candidate.built_in && !verify_alone(job, policy);
		ok &= !candidate.failed;
		job->candidates =
			cli_must(reallocarray(job->candidates, job->count + 1, sizeof(candidate)));
		job->candidates[job->count] = candidate;
	}
	for (size_t i = 0; i < job->count; i++) {
		const struct candidate *candidate = &job->candidates[i];
		const struct cachessd_profile *scheme = candidate->policy->schemes;

		if (candidate->built_in || candidate->failed) {
			continue;
		}
		ok &= verify_in_pairs(job, candidate->policy);
		for (; scheme != NULL && scheme->name != NULL; scheme++) {
			ok &= verify_scheme(job, scheme->name);
		}
	}
	free(job->candidates);
	return ok ? 0 : EXIT_FAILURE;
}

static int
verify_as_given(const struct job *job)
{
	struct cachessd_error error;
	int rc = try_seeds(job, job->config, 0, job->seeds, &error);

	if (rc != 0) {
		return cli_fail_with(rc, &error);
	}
	puts("ok  policies as given");
	return 0;
}

static int
take_count(const char *name, uint64_t least, uint64_t *value)
{
	int status = cli_flag_number(name, optarg, CACHESSD_UNITS_COUNT, least, value);

	if (status == 0 && *value > UINT32_MAX) {
		return cli_fail(EXIT_USAGE, "--%s: '%s' is too large; give %u or less", name,
				optarg, UINT32_MAX);
	}
	return status;
}

static int
parse_flags(struct job *job, int argc, char **argv)
{
	static const struct option options[] = {
		DEVICE_FLAG("plugin", DEVICE_FLAG_PLUGIN),
		DEVICE_FLAG("scheme", DEVICE_FLAG_SCHEME),
		DEVICE_FLAG("set", DEVICE_FLAG_SET),
		{"seeds", required_argument, NULL, 'n'},
		{"seed", required_argument, NULL, 's'},
		{"timeout", required_argument, NULL, 't'},
		{NULL},
	};
	struct device_flags flags = {0};
	int flag, status = 0;

	while (status == 0 && (flag = cli_getopt(argc, argv, options)) != -1) {
		switch (flag) {
		case 'n':
			status = take_count("seeds", 1, &job->seeds);
			break;
		case 's':
			job->one_seed = true;
			status = take_count("seed", 0, &job->seed);
			break;
		case 't':
			status = cli_flag_number("timeout", optarg, CACHESSD_UNITS_TIME, NS_PER_MS,
						 &job->timeout_ns);
			break;
		default:
			status = device_flags_take(&flags, flag, optarg) ? 0 : EXIT_USAGE;
		}
	}
	if (status == 0) {
		status = cli_no_arguments(argc, argv);
	}
	return status != 0 ? status : device_flags_apply(&flags, job->config);
}

static int
verify(struct job *job)
{
	struct cachessd_error settings, error;
	int rc = cachessd_verify_drive(job->config, 0, &settings, &error);

	if (rc != 0) {
		return cli_fail_with(rc, &error); /* the flags are at fault, not a policy */
	}
	return cachessd_plugin_at(job->config, 0) != NULL &&
			       cachessd_config_scheme(job->config) == NULL
		       ? verify_plugins(job)
		       : verify_as_given(job);
}

static int
run_verify(int argc, char **argv)
{
	struct job job = {
		.config = cli_must(cachessd_config_create()),
		.seeds = SEEDS,
		.timeout_ns = TIMEOUT_NS,
	};
	int status = parse_flags(&job, argc, argv);

	if (status == 0) {
		status = verify(&job);
	}
	cachessd_config_destroy(job.config);
	return status;
}

const struct cli_command g_verify_command = {
	"verify", "run the property tests on a plug-in or a scheme",
	"[--plugin FILE]... [--scheme NAME] [--set KEY=VALUE]... [OPTIONS]\n\n"
	"Run policies on small random drives under random requests, and check that no hook crashes,\n"
	"no read is stale, nothing is stuck, and results do not depend on polling. With a plug-in\n"
	"and no scheme, test each of its policies and schemes, also beside every other policy.\n"
	"--set takes the policies' options; the drives' own are chosen at random.\n\n"
	"  --seeds N          how many drives (100)\n"
	"  --seed N           only this one, as a failure names it\n"
	"  --timeout T        the CPU time after which a plug-in's hook counts as hung (10s)\n",
	run_verify, .python_plugins = true};
