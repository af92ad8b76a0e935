# `make demo`, `make test` and `make install` are for users. docs/architecture.md lists the rest.
# It is for GNU make 3.81 or later.

# The binaries of commands/ that are installed and packaged.
COMMANDS := clean-speech room-report

CARGO ?= cargo
TARGET := $(or $(CARGO_TARGET_DIR),target)
SYSTEM := $(or $(CARGO_BUILD_TARGET),$(shell uname -s))
LIBRARY := $(if $(findstring apple,$(SYSTEM))$(findstring Darwin,$(SYSTEM)),dylib,so)
PLUGIN := libgstspeechacoustics.$(LIBRARY)
# Links to what Cargo has built, wherever it is set up to put that. With these, `sudo make install` needs no Cargo.
BUILT := $(TARGET)/built/$(SYSTEM)
PRODUCTS := $(addprefix $(BUILT)/,$(PLUGIN) $(COMMANDS))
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

.PHONY: all demo test test-arm lint install uninstall deb bench soak tools

all: $(BUILT)/ready

$(BUILT)/ready: $(SOURCES) $(PRODUCTS)
	@packaging/prerequisites.sh build
	packaging/build.sh $(BUILT) $(CARGO) build $(BUILD)
	@ls -L $(PRODUCTS) >/dev/null && touch $@

# One that is missing makes the rule above run.
$(PRODUCTS):

demo:
	@packaging/prerequisites.sh demo
	packaging/build.sh $(BUILT) $(CARGO) build $(BUILD) --example demo
	$(BUILT)/demo $${INPUT:+"$$INPUT"}

test:
	@packaging/prerequisites.sh test
	$(CARGO) test $(BUILD)
	packaging/build.sh $(BUILT) $(CARGO) build $(BUILD) --examples
	$(MAKE) all
	tests/makefile.sh
	tests/installed.sh $(BUILT)

test-arm:
	@packaging/prerequisites.sh arm
	CARGO="$(CARGO)" tests/arm.sh

lint: $(VENV)/ready
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	$(VENV)/bin/pytest --quiet

install: all
	umask 022 && mkdir -p "$(DESTDIR)$(PLUGINDIR)" "$(DESTDIR)$(BINDIR)"
	install -m 644 $(BUILT)/$(PLUGIN) "$(DESTDIR)$(PLUGINDIR)"
	install -m 755 $(addprefix $(BUILT)/,$(COMMANDS)) "$(DESTDIR)$(BINDIR)"
	@echo "Installed. $(HINT)"

uninstall:
	rm -f "$(DESTDIR)$(PLUGINDIR)/$(PLUGIN)" $(foreach command,$(COMMANDS),"$(DESTDIR)$(BINDIR)/$(command)")

deb: all
	@packaging/prerequisites.sh deb
	CARGO="$(CARGO)" packaging/deb.sh

bench:
	@packaging/prerequisites.sh bench
	$(CARGO) bench --locked --workspace --bench elements -- $(ARGS)

soak:
	@packaging/prerequisites.sh demo
	$(CARGO) bench --locked --workspace --bench soak

# What the evaluations need: Python's packages, and this plugin and `audiornnoise` in target/plugins.
tools: $(VENV)/ready all
	@packaging/prerequisites.sh bench
	packaging/build.sh target/plugins $(CARGO) build --release --locked --manifest-path tools/peers/Cargo.toml --target-dir $(TARGET)/peers --package gst-plugin-audiofx
	ln -sf "$(abspath $(BUILT)/$(PLUGIN))" target/plugins/

$(VENV)/ready: tools/requirements.txt
	@packaging/prerequisites.sh python
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@
