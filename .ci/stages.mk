# The order of `.ci/run`, two stages at a time: each alone leaves a core idle for much of its time.
# Of the stages that can meet, only one uses apt.

STAGES := image-builders lint images programs test test-live

.PHONY: all $(STAGES)
all: test test-live

lint images: image-builders
programs: lint
test: programs
test-live: programs images

# These files start every `openflows` afresh, to show what a fork of a loaded one cannot.
test: private OPTIONS := ARGS="--cold-in=tests/scenarios/test_ticket_lifecycle.py --cold-in=tests/scenarios/test_review.py"

# The two runs of pytest share the cores.
$(STAGES):
	env -u MAKEFLAGS make $@ WORKERS=$$(((3 * $$(nproc) + 1) / 2)) $(OPTIONS)
