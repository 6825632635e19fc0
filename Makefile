# `make run` and `make test` work on a fresh machine that has Rust 1.100: they install the system packages that they lack.

FIRST_FLOW := flows/big-orders.toml
BUILD_PACKAGES := build-essential ca-certificates git
TEST_PACKAGES := python3-venv util-linux
BENCH_PACKAGES := python3 wrk iproute2
LINTERS := target/python-linters
WINDOW_PACKAGES := libxkbcommon-x11-0 libxcursor1 libxi6 libxrandr2 libx11-xcb1 libvulkan1 mesa-vulkan-drivers
HAS_DISPLAY := $(or $(DISPLAY),$(WAYLAND_DISPLAY),$(filter-out Linux,$(shell uname)))

# Installs whichever of the named Debian packages are missing. Other systems are expected to have a C compiler.
define install
	@if command -v apt-get >/dev/null; then \
		missing=$$(for package in $(1); do dpkg-query -W -f '$${Status}' $$package 2>/dev/null | grep -q 'ok installed' || echo $$package; done); \
		if [ -n "$$missing" ]; then \
			echo Installing $$missing; \
			as_root=$$([ "$$(id -u)" = 0 ] || echo sudo); \
			$$as_root apt-get update -qq && $$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $$missing; \
		fi; \
	fi
endef

.PHONY: run test bench soak bench-all docs packages

run: packages
ifneq ($(HAS_DISPLAY),)
	$(call install,$(WINDOW_PACKAGES))
	cargo run --release --locked -- $(FIRST_FLOW)
else
	cargo run --release --locked -- run $(FIRST_FLOW) --dry-run
endif

test: packages $(LINTERS)/ready
	cd benches/peers && ../../$(LINTERS)/bin/ruff check --no-cache . && ../../$(LINTERS)/bin/mypy --cache-dir ../../$(LINTERS)/cache .
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo test --workspace --locked

# Tadka beside Node-RED, which needs Node.js 26.
bench soak: packages
	$(call install,$(BENCH_PACKAGES))
	cargo build --release --locked
	python3 benches/peers/compare.py target/release/tadka $(if $(filter soak,$@),--soak)

bench-all: bench
	cargo bench --locked --bench parts --bench commands --bench host

$(LINTERS)/ready:
	$(call install,$(TEST_PACKAGES))
	python3 -m venv $(LINTERS)
	$(LINTERS)/bin/pip install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0
	touch $@

docs:
	cargo run --quiet --locked -- nodes --markdown > docs/nodes.md

packages:
	$(call install,$(BUILD_PACKAGES))
