# `make demo`, `make test` and `make install` are for users. docs/architecture.md lists the rest.

CARGO ?= cargo
TARGET := $(or $(CARGO_TARGET_DIR),target)
PLUGIN := $(TARGET)/release/libgstspeechacoustics.so
REPORT := $(TARGET)/release/room-report
SOURCES := Cargo.toml Cargo.lock build.rs commands/Cargo.toml $(shell find src commands/src -type f)
# Everything is built as one workspace, so that all targets share their dependencies' builds.
BUILD := --release --locked --workspace

# GStreamer looks in the user's data folder by itself, so the default needs no root and no variables.
PREFIX ?= $(HOME)/.local
ifeq ($(abspath $(PREFIX)),$(abspath $(HOME)/.local))
PLUGINDIR ?= $(or $(XDG_DATA_HOME),$(PREFIX)/share)/gstreamer-1.0/plugins
else
PLUGINDIR ?= $(shell pkg-config --define-variable=prefix="$(PREFIX)" --variable=pluginsdir gstreamer-1.0)
HINT = $(if $(filter /usr,$(abspath $(PREFIX))),,Add $(PLUGINDIR) to GST_PLUGIN_PATH.)
endif
BINDIR ?= $(PREFIX)/bin
VENV ?= .venv

.PHONY: all demo test lint install uninstall deb bench soak tools

all: $(PLUGIN) $(REPORT)

$(PLUGIN) $(REPORT) &: $(SOURCES)
	@packaging/prerequisites.sh build
	$(CARGO) build $(BUILD)
	@touch $(PLUGIN) $(REPORT)

demo:
	@packaging/prerequisites.sh demo
	$(CARGO) build $(BUILD) --example demo
	$(TARGET)/release/examples/demo $${INPUT:+"$$INPUT"}

test:
	@packaging/prerequisites.sh test
	$(CARGO) test $(BUILD)
	$(MAKE) all
	tests/installed.sh

lint: $(VENV)/ready
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	$(VENV)/bin/pytest --quiet

install: $(PLUGIN) $(REPORT)
	install -Dm644 $(PLUGIN) "$(DESTDIR)$(PLUGINDIR)/$(notdir $(PLUGIN))"
	install -Dm755 $(REPORT) "$(DESTDIR)$(BINDIR)/room-report"
	@echo "Installed. $(HINT)"

uninstall:
	rm -f "$(DESTDIR)$(PLUGINDIR)/$(notdir $(PLUGIN))" "$(DESTDIR)$(BINDIR)/room-report"

deb: all
	packaging/deb.sh

bench:
	@packaging/prerequisites.sh bench
	$(CARGO) bench --locked --workspace --bench elements -- $(ARGS)

soak:
	@packaging/prerequisites.sh demo
	$(CARGO) bench --locked --workspace --bench soak

# What the evaluations need: Python's packages, and this plugin and `audiornnoise` in target/plugins.
tools: $(VENV)/ready $(PLUGIN)
	@packaging/prerequisites.sh bench
	$(CARGO) build --release --locked --manifest-path tools/peers/Cargo.toml --target-dir $(TARGET)/peers --package gst-plugin-audiofx
	mkdir -p target/plugins
	ln -sf $(abspath $(PLUGIN) $(TARGET)/peers/release/libgstrsaudiofx.so) target/plugins/

$(VENV)/ready: tools/requirements.txt
	@packaging/prerequisites.sh python
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@
