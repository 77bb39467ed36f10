# SPDX-License-Identifier: BSD-3-Clause
#
#   make run      serve the default drive     make          build both programs
#   make test     run every test              make replay   build the CLI alone, without SPDK
#   make lint     check format and style      make bench    run the benchmarks
#   make install  into PREFIX                 make deb      build a Debian package
#   make check    run the quick tests, without SPDK
#   make library  build libcachessd.so alone  make bdev     build the bdev for your own SPDK application
#   make conformance  run other projects' suites on the drive
#
# Each installs what it lacks. docs/building.md has the details.

BUILD := build
MAKEFLAGS += --check-symlink-times --no-builtin-rules --no-print-directory
ifeq ($(filter -j%,$(MAKEFLAGS))$(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif
export SPDK_DIR

CFLAGS ?= -O3 -g -flto=auto
LANGUAGE := -std=gnu11 -fno-strict-aliasing -D_GNU_SOURCE -Ilib/include -Ilib -Iapp/cachessd
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers -Wno-format-truncation -Wno-unknown-warning-option
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) -MMD -MP
# Plug-ins call back into the program that loads them.
EXPORTS := -Wl,--export-dynamic-symbol='cachessd_*'
# At a fixed address, no start has to relocate the sanitizers' megabytes of tables.
LINK_SANITIZED = $(CC) $(SANITIZE) -no-pie $(EXPORTS)
LIB_LIBS := -larchive -lz -lm -ldl
CLI_LIBS := -ljson-c -linih -lresolv -lpthread
# docs/library.md says when the number changes.
SONAME := libcachessd.so.0

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
LIB_SRCS := $(call sources,lib)
CLI_SRCS := $(call sources,app/cachessd)
TGT_SRCS := $(call sources,app/cachessd_tgt bdev_cachessd)
BDEV_TEST_SRCS := $(call sources,test/bdev bdev_cachessd)
SPDK_SRCS := $(sort $(TGT_SRCS) $(BDEV_TEST_SRCS) $(call sources,examples/spdk_app test/conformance))
FIO_SHIM_SRCS := $(call sources,app/fio_shim)
UNIT_SRCS := $(filter %_ut.c,$(call sources,test/unit))
UNIT_HELPERS := $(filter-out %_ut.c,$(call sources,test/unit))

objects = $(1:%.c=$(BUILD)/obj/%.o)
sanitized = $(1:%.c=$(BUILD)/asan/%.o)
say = @printf '  %-5s %s\n' $(1) $(2) >&2 && { [ -d $(@D) ] || mkdir -p $(@D); }
Q := $(if $(V),,@)

.PHONY: all replay library lab dask run check test unit golden e2e lint format bench spdk-dir clean FORCE
.SECONDARY: $(call sanitized,$(UNIT_SRCS) $(UNIT_HELPERS))
.PRECIOUS: $(BUILD)/packages/%
.DELETE_ON_ERROR:

all: replay $(BUILD)/bin/cachessd_tgt $(BUILD)/lib/cachessd/spdk_bdev library

replay: $(BUILD)/bin/cachessd $(BUILD)/lib/cachessd/python.so $(BUILD)/lib/cachessd/python.h

library: $(BUILD)/lib/libcachessd.so

# With what `cachessd report` and policies in Python need, and `cachessd sweep --scheduler`.
lab: replay $(BUILD)/packages/lab
dask: lab $(BUILD)/packages/dask

run: all
	@exec $(BUILD)/bin/cachessd serve

clean:
	rm -rf $(BUILD)

# Dependencies

$(BUILD)/packages/%: scripts/deps/packages
	@scripts/deps/packages $*
	@mkdir -p $(@D) && touch $@

# Holds the path of the SPDK tree, and is rewritten only when that changes.
$(BUILD)/spdk-dir: FORCE $(BUILD)/packages/cli $(BUILD)/packages/spdk
	@dir=$$(scripts/deps/spdk) && { [ "$$dir" = "$$(cat $@ 2>/dev/null)" ] || echo "$$dir" > $@; }

spdk-dir: $(BUILD)/spdk-dir
	@cat $<

SPDK = $(shell cat $(BUILD)/spdk-dir)
SPDK_CFLAGS = -isystem $(SPDK)/include -Ibdev_cachessd
spdk_libs = $(shell PKG_CONFIG_PATH=$(SPDK)/build/lib/pkgconfig pkg-config --libs $(1))
# SPDK's modules register themselves, so nothing refers to them. Its .pc files omit libvfio-user.
# Its own FTL is left out, since it uses the same names as ours.
SPDK_LIBS = -Wl,--whole-archive,-Bstatic \
	$(filter-out %_ftl,$(call spdk_libs,spdk_event spdk_event_nvmf spdk_keyring_file spdk_env_dpdk)) \
	-Wl,--no-whole-archive $(addprefix -L,$(wildcard $(SPDK)/build/libvfio-user/usr/local/lib*)) \
	-lvfio-user -Wl,-Bdynamic $(filter-out -lvfio-user,$(call spdk_libs,--static spdk_syslibs))

# Programs

$(BUILD)/obj/%.o: %.c Makefile | $(BUILD)/packages/cli
	$(call say,CC,$<)
	$(Q)$(COMPILE) $(CFLAGS) $(EXTRA) -c $< -o $@

$(BUILD)/asan/%.o: %.c Makefile | $(BUILD)/packages/cli $(BUILD)/packages/test
	$(call say,CC,"$< (sanitized)")
	$(Q)scripts/deps/cached $(COMPILE) $(SANITIZE) -Itest/unit $(EXTRA) -c $< -o $@

$(call objects,$(SPDK_SRCS)) $(call sanitized,$(SPDK_SRCS)): $(BUILD)/spdk-dir
$(call objects,$(SPDK_SRCS)) $(call sanitized,$(SPDK_SRCS)): private EXTRA = $(SPDK_CFLAGS)

$(BUILD)/bin/cachessd: $(call objects,$(CLI_SRCS) $(LIB_SRCS))
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $(EXPORTS) $^ $(CLI_LIBS) $(LIB_LIBS) -o $@

# heap.c, numa.c and attach_log.c in app/cachessd_tgt say why.
$(BUILD)/bin/cachessd_tgt $(BUILD)/asan/bin/cachessd_tgt: private EXPORTS += -Wl,--wrap=spdk_free \
	-Wl,--wrap=eal_cpu_socket_id,--wrap=nvmf_subsystem_add_ctrlr,--wrap=nvmf_subsystem_remove_ctrlr
$(BUILD)/bin/cachessd_tgt $(BUILD)/asan/bin/cachessd_tgt: private CLI_LIBS += -lfuse3 -lmicrohttpd

$(BUILD)/bin/cachessd_tgt: $(call objects,$(TGT_SRCS) $(LIB_SRCS))
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $(EXPORTS) $^ $(SPDK_LIBS) $(CLI_LIBS) $(LIB_LIBS) -o $@

# The shared objects are made of the same objects that the programs link statically.
$(call objects,$(LIB_SRCS) $(CLI_SRCS)): private EXTRA = -fPIC -fno-semantic-interposition

$(BUILD)/lib/$(SONAME): $(call objects,$(LIB_SRCS)) lib/libcachessd.map
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),-Bsymbolic-functions,-z,defs \
		-Wl,--version-script=lib/libcachessd.map $(filter %.o,$^) $(LIB_LIBS) -o $@

$(BUILD)/lib/libcachessd.so: $(BUILD)/lib/$(SONAME)
	@ln -sf $(SONAME) $@

# The CLI and the library, for Python to load; and their declarations, as cffi reads them: without
# the system's, inline functions, attributes, or any macro but a plain number. Neither needs Python.
$(BUILD)/lib/cachessd/python.so: $(call objects,$(CLI_SRCS) $(LIB_SRCS)) lib/libcachessd.map
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-Bsymbolic-functions,-z,defs \
		-Wl,--version-script=lib/libcachessd.map $(filter %.o,$^) $(CLI_LIBS) $(LIB_LIBS) -o $@

$(BUILD)/lib/cachessd/python.h: app/cachessd/common/host.h $(wildcard lib/include/cachessd/*.h) Makefile
	@mkdir -p $(@D)
	$(Q)$(CC) $(LANGUAGE) -E -dD -fno-pic '-D__attribute__(x)=' $< -o $@.i
	$(Q)awk '/^# [0-9]/ { ours = $$3 ~ /^"(lib|app)\//; next } \
		/^static inline/, /^}/ { next } \
		ours && NF && (!/^#/ || /^#define [A-Z_]+ (0x)?[0-9]+$$/)' $@.i > $@ && rm $@.i

# For setup.py, which may install nothing.
.PHONY: system-libraries
system-libraries:
	@echo $(CLI_LIBS) $(LIB_LIBS)

# The bdev as one object, for other SPDK applications. Its inner names could collide with theirs.
.PHONY: bdev
bdev: $(BUILD)/bdev/bdev_cachessd.o library
$(BUILD)/bdev/bdev_cachessd.o: $(call objects,$(call sources,bdev_cachessd))
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) -r -flinker-output=nolto-rel $^ -o $@
	@objcopy --wildcard --keep-global-symbol='bdev_cachessd_*' $@
	@cp bdev_cachessd/bdev_cachessd.h $(@D)

# `cachessd fio` finds SPDK's fio plug-in here.
$(BUILD)/lib/cachessd/spdk_bdev $(BUILD)/asan/lib/cachessd/spdk_bdev: $(BUILD)/spdk-dir
	@mkdir -p $(@D) && ln -sf $(SPDK)/build/fio/spdk_bdev $@

# Beside it is our own code that runs inside fio, built with the same headers as the plug-in.
FIO_DIR = $(shell sed -n 's/^CONFIG_FIO_SOURCE_DIR?\?=//p' $(SPDK)/mk/config.mk)
FIO_CFLAGS = -isystem $(FIO_DIR) -include config-host.h
all: $(BUILD)/lib/cachessd/fio_shim
$(BUILD)/asan/lib/cachessd/spdk_bdev: | $(BUILD)/asan/lib/cachessd/fio_shim
$(BUILD)/lib/cachessd/fio_shim $(BUILD)/asan/lib/cachessd/fio_shim: $(FIO_SHIM_SRCS) \
		$(wildcard app/*.h app/fio_shim/*.h) Makefile $(BUILD)/spdk-dir
	$(call say,LINK,$@)
	$(Q)[ ! -e $(SPDK)/build/fio/spdk_bdev ] || $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) \
		$(FIO_CFLAGS) $(LDFLAGS) -shared -fPIC -fvisibility=hidden $(FIO_SHIM_SRCS) -ldl -o $@

# The CLI finds the lab and the examples here, as it does once installed.
$(BUILD)/bin/cachessd: | $(BUILD)/share/cachessd/lab/main.py
$(BUILD)/asan/bin/cachessd: | $(BUILD)/asan/share/cachessd/lab/main.py
$(BUILD)/share/cachessd/lab/main.py $(BUILD)/asan/share/cachessd/lab/main.py: %/lab/main.py:
	@mkdir -p $* && ln -sfr examples $* && ln -sfrT scripts/python $*/lab

# The same two under ASan and UBSan, for the end-to-end tests.
$(BUILD)/asan/bin/cachessd: $(call sanitized,$(CLI_SRCS) $(LIB_SRCS))
	$(call say,LINK,$@)
	$(Q)$(LINK_SANITIZED) $^ $(CLI_LIBS) $(LIB_LIBS) -o $@

$(BUILD)/asan/bin/cachessd_tgt: $(call sanitized,$(TGT_SRCS) $(LIB_SRCS))
$(BUILD)/asan/bin/bdev_test: $(call sanitized,$(BDEV_TEST_SRCS) $(LIB_SRCS))
$(BUILD)/asan/bin/cachessd_tgt $(BUILD)/asan/bin/bdev_test:
	$(call say,LINK,$@)
	$(Q)$(LINK_SANITIZED) $^ $(SPDK_LIBS) -lcunit $(CLI_LIBS) $(LIB_LIBS) -o $@

# Packaging

PREFIX ?= /usr/local
.PHONY: install install-replay uninstall deb
install install-replay uninstall: export PREFIX := $(PREFIX)
install install-replay uninstall: export DESTDIR := $(DESTDIR)

# Under sudo, what the user has built is taken as it is: root's cache would need an SPDK of its own.
unless_built = $(if $(and $(SUDO_USER),$(shell find $(1) -prune ! -user $$(id -u) 2>/dev/null)),,$(2))

install: $(call unless_built,$(BUILD)/bin/cachessd_tgt,all $(BUILD)/packages/lab \
		$(BUILD)/packages/guest)
	@packaging/install $(BUILD) all

install-replay: $(call unless_built,$(BUILD)/bin/cachessd,lab) \
		$(call unless_built,$(BUILD)/lib/$(SONAME),library)
	@packaging/install $(BUILD) replay

# After `make replay`, root may be the one to link the library. Its folder must stay the user's.
$(BUILD)/bin/cachessd: | $(BUILD)/lib
$(BUILD)/lib:
	@mkdir -p $@

uninstall:
	@packaging/install $(BUILD) none

deb: all $(BUILD)/packages/deb
	@packaging/deb $(BUILD)

# Tests. "make unit/ftl/gc" runs test/unit/ftl/gc_ut.c alone.

UNIT_RUNS := $(UNIT_SRCS:test/%_ut.c=%)
.PHONY: $(UNIT_RUNS)

# test/unit/sanitizer.c says why.
$(BUILD)/asan/%_ut: private EXPORTS += -static-libasan -static-libubsan \
	-Wl,--wrap=_ZN11__sanitizer16internal_madviseEmmi
$(BUILD)/asan/%_ut: $(BUILD)/asan/%_ut.o $(call sanitized,$(UNIT_HELPERS) $(LIB_SRCS))
	$(Q)$(LINK_SANITIZED) $^ -lcunit $(CLI_LIBS) $(LIB_LIBS) -o $@

$(UNIT_RUNS): %: $(BUILD)/asan/test/%_ut
	@$(UNIT_PRIORITY) $< > $<.log 2>&1; status=$$?; echo "== $@$$(sed '1,5d; /^$$/d; s/^/\n/' $<.log | tr -s '\n')"; \
		exit $$status

unit: $(UNIT_RUNS)

# Fuzzing. "make fuzz/msr FUZZ=-max_total_time=600" gives one trace reader a longer run.

FUZZ ?= -runs=1500 -seed=1
FUZZ_RUNS := $(addprefix fuzz/,any $(sort $(basename $(notdir $(wildcard test/fuzz/seeds/*)))))
FUZZ_SRCS := test/fuzz/reader.c $(call sources,lib/base lib/trace)
.PHONY: fuzz $(FUZZ_RUNS)

$(BUILD)/fuzz/obj/%.o: %.c Makefile | $(BUILD)/packages/cli $(BUILD)/packages/test
	$(call say,CC,"$< (for fuzzing)")
	$(Q)scripts/deps/cached clang $(LANGUAGE) -MMD -MP $(SANITIZE) -fsanitize=fuzzer-no-link \
		-c $< -o $@

$(BUILD)/fuzz/reader: $(FUZZ_SRCS:%.c=$(BUILD)/fuzz/obj/%.o)
	$(Q)clang $(SANITIZE) -fsanitize=fuzzer $^ $(CLI_LIBS) $(LIB_LIBS) -o $@

$(FUZZ_RUNS): %: $(BUILD)/fuzz/reader
	@ln -f $< $(BUILD)/$@ && mkdir -p $(BUILD)/$@.corpus
	@$(FUZZ_PRIORITY) $(BUILD)/$@ $(FUZZ) -timeout=20 -artifact_prefix=$(BUILD)/$@- $(BUILD)/$@.corpus \
		test/fuzz/seeds > $(BUILD)/$@.log 2>&1 && echo "== $@: $$(tail -1 $(BUILD)/$@.log)" || \
		{ tail -50 $(BUILD)/$@.log; exit 1; }

fuzz: $(FUZZ_RUNS)

E2E_NEEDS := all bdev $(BUILD)/asan/bin/cachessd $(BUILD)/asan/bin/cachessd_tgt \
	$(BUILD)/asan/bin/bdev_test $(BUILD)/asan/lib/cachessd/spdk_bdev $(BUILD)/packages/guest \
	$(BUILD)/packages/lab

# Lanes, which test/conftest.py fills; then the tests that need both cores. Tests often wait, so it
# takes four lanes to keep two cores busy.
LANES ?= 4
.PHONY: e2e-lanes e2e-alone
e2e-lanes: private ARGUMENTS := -m 'not alone' --numprocesses=$(LANES) --no-loadscope-reorder
e2e-alone: private ARGUMENTS := -m alone
e2e-lanes e2e-alone:
	@venv=$$(scripts/deps/python) && "$$venv/bin/pytest" $(ARGUMENTS)

# PYTEST gives the arguments of one plain run instead, as in: make e2e PYTEST='-k guest'
# The lab starts hundreds of times, and under PYTHONDONTWRITEBYTECODE each would compile it again.
e2e: $(E2E_NEEDS)
	@scripts/deps/guest > /dev/null
	@/usr/bin/python3 -m compileall -q scripts/python
ifneq ($(PYTEST),)
	@venv=$$(scripts/deps/python) && "$$venv/bin/pytest" $(PYTEST)
else
	@$(MAKE) -k e2e-lanes $(BESIDE) FUZZ_PRIORITY=nice UNIT_PRIORITY='chrt --idle 0'; first=$$?; \
		$(MAKE) e2e-alone && exit $$first
endif

# Kill the target under writes, again and again. "make soak ROUNDS=20" is a short one.
ROUNDS ?= 1000
.PHONY: soak
soak: all $(BUILD)/packages/test
	@venv=$$(scripts/deps/python) && "$$venv/bin/python" test/e2e/soak.py --rounds $(ROUNDS) $(SOAK)

golden: replay $(BUILD)/packages/test
	@venv=$$(scripts/deps/python) && "$$venv/bin/pytest" -q test/golden

check: golden unit

# The fuzzers time each input, so they need some share of a core. The unit tests fill the gaps that
# the lanes leave, most of all at their end.
test: $(UNIT_RUNS:%=$(BUILD)/asan/test/%_ut) $(BUILD)/fuzz/reader $(E2E_NEEDS)
	@$(MAKE) e2e BESIDE='fuzz unit'

# SPDK's own load generator with our module in it, for I/O that starts on the reactors.
$(BUILD)/bin/bdevperf: $(call objects,$(call sources,bdev_cachessd) $(LIB_SRCS))
	$(call say,LINK,$@)
	$(Q)$(CC) $(LANGUAGE) $(CFLAGS) $(LDFLAGS) $(SPDK_CFLAGS) -w $^ \
		$(SPDK)/examples/bdev/bdevperf/bdevperf.c $(SPDK)/build/lib/libspdk_conf.a \
		$(SPDK_LIBS) $(CLI_LIBS) $(LIB_LIBS) -o $@

bench: all $(BUILD)/bin/bdevperf $(BUILD)/packages/bench $(BUILD)/packages/guest
	@cd scripts && /usr/bin/python3 -m bench $(BENCH)

# Other projects' suites. SPDK's two are compiled from its tree; test/conformance/env.c says how they run.

SUITES := $(BUILD)/conformance/bin
link_suite = $(CC) $(LANGUAGE) $(CFLAGS) $(LDFLAGS) $(SPDK_CFLAGS) -w -Wl,--wrap=spdk_env_init $^

$(SUITES)/nvme_compliance: $(call objects,test/conformance/env.c)
	$(call say,LINK,$@)
	$(Q)$(link_suite) $(SPDK)/test/nvme/compliance/nvme_compliance.c $(SPDK)/lib/ut/ut.c \
		$(SPDK_LIBS) -lcunit $(CLI_LIBS) -o $@

$(SUITES)/bdevio: $(call objects,$(call sources,bdev_cachessd test/conformance) $(LIB_SRCS))
	$(call say,LINK,$@)
	$(Q)$(link_suite) -I$(SPDK)/lib/bdev $(SPDK)/test/bdev/bdevio/bdevio.c \
		$(SPDK_LIBS) -lcunit $(CLI_LIBS) $(LIB_LIBS) -o $@

.PHONY: conformance
conformance: all $(SUITES)/nvme_compliance $(SUITES)/bdevio $(BUILD)/packages/guest
	@PYTHONPATH=scripts /usr/bin/python3 -m conformance $(CONFORMANCE)

# Lint

# A release's files in test/compat stay as they were.
C_FILES := $(filter-out test/compat/%, \
	$(sort $(shell find lib app bdev_cachessd test examples -name '*.[ch]' -o -name '*.cpp')))
SHELL_FILES = $(shell grep -rlE '^\#(!.*[/ ](ba)?sh$$| shellcheck shell=)' scripts test packaging examples .ci)

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(filter %.h,$(C_FILES)) | $(BUILD)/packages/lint
	$(call say,TIDY,$<)
	$(Q)clang-tidy --quiet $< -- $(LANGUAGE) $(WARNINGS) -Itest/unit $(EXTRA) > $@.log 2>&1 || \
		{ cat $@.log; exit 1; }
	@touch $@

$(patsubst %.c,$(BUILD)/tidy/%.ok,$(SPDK_SRCS) $(FIO_SHIM_SRCS)): $(BUILD)/spdk-dir
$(FIO_SHIM_SRCS:%.c=$(BUILD)/tidy/%.ok): private EXTRA = $(FIO_CFLAGS)
$(SPDK_SRCS:%.c=$(BUILD)/tidy/%.ok): private EXTRA = $(SPDK_CFLAGS)

# Both hold the tree to the layout: what a folder may include, and that calls form no circle.
.PHONY: lint-includes lint-calls
lint-includes: | $(BUILD)/packages/lint
	@/usr/bin/python3 scripts/layout.py $(filter-out test/%,$(C_FILES))

lint-calls: $(call objects,$(LIB_SRCS) $(CLI_SRCS) $(TGT_SRCS)) | $(BUILD)/packages/lint
	@/usr/bin/python3 scripts/layout.py $^

lint: lint-includes lint-calls $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES))) \
		$(BUILD)/packages/lint
	@clang-format --dry-run --Werror $(C_FILES)
	@shellcheck -x $(SHELL_FILES)
	@venv=$$(scripts/deps/python) && PATH="$$venv/bin:$$PATH" && \
		ruff check -q . && ruff format -q --diff . && mypy

format: $(BUILD)/packages/lint
	@clang-format -i $(C_FILES)
	@"$$(scripts/deps/python)/bin/ruff" format -q .

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
